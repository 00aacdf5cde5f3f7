//! Users' SCRAM credentials.

use std::collections::BTreeMap;

use kafka_protocol::messages::alter_user_scram_credentials_request::{
    ScramCredentialDeletion, ScramCredentialUpsertion,
};
use kafka_protocol::messages::{AlterUserScramCredentialsRequest, DescribeUserScramCredentialsRequest};

use super::error::{check, only};
use super::{Client, Result, text};
use crate::model::Quoted;
use crate::security::scram::Hash;

impl Client {
    /// Each user's mechanisms, with their iteration counts.
    pub fn credentials(&mut self) -> Result<BTreeMap<String, BTreeMap<Hash, i32>>> {
        let request = DescribeUserScramCredentialsRequest::default().with_users(None);
        let reply = self.retry(|client| client.call_any(&request))?;
        check(reply.error_code, &reply.error_message, "describe users")?;
        let users = reply.results.into_iter().map(|user| {
            let held = Hash::ALL.into_iter().filter_map(|hash| {
                Some((hash, user.credential_infos.iter().find(|info| info.mechanism == hash as i8)?.iterations))
            });
            (user.user.to_string(), held.collect())
        });
        Ok(users.collect())
    }

    pub fn set_credential(&mut self, user: &str, hash: Hash, password: &str, iterations: u32) -> Result<()> {
        let salt = uuid::Uuid::new_v4().into_bytes().to_vec();
        let upsertion = ScramCredentialUpsertion::default()
            .with_name(text(user))
            .with_mechanism(hash as i8)
            .with_iterations(iterations as i32)
            .with_salted_password(hash.salt_password(password, &salt, iterations).into())
            .with_salt(salt.into());
        self.alter_credentials(user, &AlterUserScramCredentialsRequest::default().with_upsertions(vec![upsertion]))
    }

    pub fn delete_credential(&mut self, user: &str, hash: Hash) -> Result<()> {
        let deletion = ScramCredentialDeletion::default().with_name(text(user)).with_mechanism(hash as i8);
        self.alter_credentials(user, &AlterUserScramCredentialsRequest::default().with_deletions(vec![deletion]))
    }

    fn alter_credentials(&mut self, user: &str, request: &AlterUserScramCredentialsRequest) -> Result<()> {
        self.retry(|client| {
            let result = only(client.call_any(request)?.results, "AlterUserScramCredentials")?;
            check(
                result.error_code,
                &result.error_message,
                format_args!("change the credentials of user {}", Quoted(user)),
            )
        })
    }
}

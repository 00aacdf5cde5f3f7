use std::ops::RangeInclusive;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::alter_user_scram_credentials_request::ScramCredentialUpsertion;
use kafka_protocol::messages::alter_user_scram_credentials_response::AlterUserScramCredentialsResult;
use kafka_protocol::messages::describe_user_scram_credentials_response::{
    CredentialInfo, DescribeUserScramCredentialsResult,
};
use kafka_protocol::messages::{
    AlterUserScramCredentialsRequest, AlterUserScramCredentialsResponse, DescribeUserScramCredentialsRequest,
    DescribeUserScramCredentialsResponse,
};

use crate::api::{ApiError, Call, Handler, Status, distinct, finish, text};
use crate::security::scram::{Credential, Hash};
use crate::security::{CredentialEdit, CredentialError, Operation, Resource};

impl Handler for DescribeUserScramCredentialsRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=0;

    async fn handle(self, call: &Call<'_>) -> DescribeUserScramCredentialsResponse {
        let admitted = call.admit(Operation::Describe, Resource::CLUSTER);
        let mut response = DescribeUserScramCredentialsResponse::default()
            .with_error_code(admitted.code())
            .with_error_message(admitted.message());
        let known = if admitted.is_ok() { call.broker.scram_users() } else { Default::default() };
        let mut names: Vec<_> = self.users.into_iter().flatten().map(|user| user.name).collect();
        if names.is_empty() {
            names.extend(known.keys().map(text));
        }
        for (name, repeated) in distinct(names, Clone::clone) {
            let found = (admitted.clone().and_then(|()| user_named_once(repeated)))
                .and_then(|()| Ok(known.get(name.as_str()).ok_or(CredentialError::NotFound)?));
            let infos = found.iter().copied().flatten().map(|&(hash, iterations)| {
                CredentialInfo::default().with_mechanism(hash as i8).with_iterations(iterations as i32)
            });
            let result = DescribeUserScramCredentialsResult::default().with_user(name).with_error_code(found.code());
            response.results.push(result.with_error_message(found.message()).with_credential_infos(infos.collect()));
        }
        response
    }
}

impl Handler for AlterUserScramCredentialsRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=0;

    async fn handle(self, call: &Call<'_>) -> AlterUserScramCredentialsResponse {
        let admitted = call.admit(Operation::Alter, Resource::CLUSTER);
        let deletions = self.deletions.iter().map(|deletion| (&deletion.name, deletion.mechanism, None));
        let upsertions = self.upsertions.iter().map(|new| (&new.name, new.mechanism, Some(new)));
        let mut edits = Vec::new();
        for ((name, mechanism, new), repeated) in distinct(deletions.chain(upsertions), |(name, ..)| *name) {
            let edit =
                admitted.clone().and_then(|()| user_named_once(repeated)).and_then(|()| edit(name, mechanism, new));
            edits.push((name, edit.map(|edit| call.broker.edit_credential(edit))));
        }
        let mut response = AlterUserScramCredentialsResponse::default();
        for (name, started) in edits {
            let outcome = finish(started).await;
            let result = AlterUserScramCredentialsResult::default().with_user(name.clone());
            response.results.push(result.with_error_code(outcome.code()).with_error_message(outcome.message()));
        }
        response
    }
}

fn user_named_once(repeated: bool) -> Result<(), ApiError> {
    if repeated {
        return Err(ApiError::new(ResponseError::DuplicateResource, "the request names this user more than once"));
    }
    Ok(())
}

fn edit(user: &str, mechanism: i8, new: Option<&ScramCredentialUpsertion>) -> Result<CredentialEdit, ApiError> {
    let hash = Hash::ALL
        .into_iter()
        .find(|hash| *hash as i8 == mechanism)
        .ok_or_else(|| ApiError::new(ResponseError::UnsupportedSaslMechanism, "use SCRAM-SHA-256 or SCRAM-SHA-512"))?;
    let credential =
        new.map(|new| Credential::from_salted(hash, &new.salted_password, &new.salt, new.iterations as u32));
    Ok(CredentialEdit { user: user.into(), hash, credential })
}

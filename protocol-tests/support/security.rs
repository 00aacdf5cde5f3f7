//! Requests of the security APIs, and a client's side of SASL.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use hmac::{Hmac, KeyInit, Mac};
use kafka_protocol::messages::alter_client_quotas_request::{EntityData, EntryData, OpData};
use kafka_protocol::messages::alter_user_scram_credentials_request::ScramCredentialUpsertion;
use kafka_protocol::messages::create_acls_request::AclCreation;
use kafka_protocol::messages::delete_acls_request::DeleteAclsFilter;
use kafka_protocol::messages::describe_client_quotas_request::ComponentData;
use kafka_protocol::messages::describe_user_scram_credentials_request::UserName;
use sha2::{Digest, Sha256};

use super::*;

pub const ANY: i8 = 1;
pub const MATCH: i8 = 2;
pub const LITERAL: i8 = 3;
pub const PREFIXED: i8 = 4;
pub const DENY: i8 = 2;
const ALLOW: i8 = 3;
const SCRAM_SHA_256: i8 = 1;
const CLIENT_NONCE: &str = "abc123";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    All = 2,
    Read,
    Write,
    Create,
    Delete,
    Alter,
    Describe,
    ClusterAction,
    DescribeConfigs,
    AlterConfigs,
    IdempotentWrite,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum On {
    Topic = 2,
    Group,
    Cluster,
    Transaction,
}

pub fn allow(user: &str, operation: Operation, kind: On, name: &str) -> AclCreation {
    AclCreation::default()
        .with_resource_type(kind as i8)
        .with_resource_name(text(name))
        .with_principal(text(&format!("User:{user}")))
        .with_host(text("*"))
        .with_operation(operation as i8)
        .with_permission_type(ALLOW)
}

pub fn create_acls_request(acls: &[AclCreation]) -> CreateAclsRequest {
    CreateAclsRequest::default().with_creations(acls.to_vec())
}

/// Matches every ACL of a user.
pub fn acls_request(user: &str) -> DescribeAclsRequest {
    DescribeAclsRequest::default()
        .with_resource_type_filter(ANY)
        .with_resource_name_filter(None)
        .with_pattern_type_filter(ANY)
        .with_principal_filter(Some(text(&format!("User:{user}"))))
        .with_host_filter(None)
        .with_operation(ANY)
        .with_permission_type(ANY)
}

pub fn delete_acls_request(like: DescribeAclsRequest) -> DeleteAclsRequest {
    let filter = DeleteAclsFilter::default()
        .with_resource_type_filter(like.resource_type_filter)
        .with_resource_name_filter(like.resource_name_filter)
        .with_pattern_type_filter(like.pattern_type_filter)
        .with_principal_filter(like.principal_filter)
        .with_host_filter(like.host_filter)
        .with_operation(like.operation)
        .with_permission_type(like.permission_type);
    DeleteAclsRequest::default().with_filters(vec![filter])
}

pub fn set_password_request(user: &str, password: &str) -> AlterUserScramCredentialsRequest {
    let upsertion = ScramCredentialUpsertion::default()
        .with_name(text(user))
        .with_mechanism(SCRAM_SHA_256)
        .with_iterations(4096)
        .with_salt("salt".into())
        .with_salted_password(salted(password, b"salt", 4096).to_vec().into());
    AlterUserScramCredentialsRequest::default().with_upsertions(vec![upsertion])
}

pub fn credentials_request(users: &[&str]) -> DescribeUserScramCredentialsRequest {
    let users = users.iter().map(|user| UserName::default().with_name(text(user)));
    DescribeUserScramCredentialsRequest::default().with_users(Some(users.collect()))
}

/// A name of `None` is the default, and a limit of `None` removes the quota.
pub fn set_quota_request(entity: &[(&str, Option<&str>)], key: &str, limit: Option<f64>) -> AlterClientQuotasRequest {
    let parts = entity
        .iter()
        .map(|(kind, name)| EntityData::default().with_entity_type(text(kind)).with_entity_name(name.map(text)));
    let edit = OpData::default().with_key(text(key)).with_value(limit.unwrap_or(0.0)).with_remove(limit.is_none());
    let entry = EntryData::default().with_entity(parts.collect()).with_ops(vec![edit]);
    AlterClientQuotasRequest::default().with_entries(vec![entry])
}

pub fn quotas_request(kind: &str, name: &str) -> DescribeClientQuotasRequest {
    let component = ComponentData::default().with_entity_type(text(kind)).with_match(Some(text(name)));
    DescribeClientQuotasRequest::default().with_components(vec![component])
}

pub fn handshake_request(mechanism: &str) -> SaslHandshakeRequest {
    SaslHandshakeRequest::default().with_mechanism(text(mechanism))
}

/// The first message of OAUTHBEARER, with an unsecured token.
pub fn token_message(user: &str, lifetime_ms: i64) -> String {
    let claims = format!(r#"{{"sub":"{user}","exp":{}}}"#, (now_ms() + lifetime_ms) / 1000);
    let [header, claims] = [r#"{"alg":"none"}"#, &claims].map(|part| URL_SAFE_NO_PAD.encode(part));
    format!("n,,\x01auth=Bearer {header}.{claims}.\x01\x01")
}

fn salted(password: &str, salt: &[u8], iterations: u32) -> [u8; 32] {
    pbkdf2::pbkdf2_hmac_array::<Sha256, 32>(password.as_bytes(), salt, iterations)
}

fn sign(key: &[u8], message: &str) -> Vec<u8> {
    Hmac::<Sha256>::new_from_slice(key).unwrap().chain_update(message).finalize().into_bytes().to_vec()
}

/// Logs in by SCRAM-SHA-256 over `exchange`. `nonce_prefix` makes of the client's nonce what goes before the full one.
pub fn scram(
    user: &str,
    password: &str,
    nonce_prefix: fn(&str) -> &str,
    mut exchange: impl FnMut(&str) -> Result<Bytes, ResponseError>,
) -> Result<(), ResponseError> {
    let greeting = format!("n={},r={CLIENT_NONCE}", user.replace('=', "=3D").replace(',', "=2C"));
    let challenge = String::from_utf8(exchange(&format!("n,,{greeting}"))?.into()).unwrap();
    let parts: Vec<_> = challenge.split(',').map(|part| &part[2..]).collect();
    let salted = salted(password, &STANDARD.decode(parts[1]).unwrap(), parts[2].parse().unwrap());

    let answer = format!("c=biws,r={}{}", nonce_prefix(CLIENT_NONCE), parts[0]);
    let (transcript, key) = (format!("{greeting},{challenge},{answer}"), sign(&salted, "Client Key"));
    let proof: Vec<_> = sign(&Sha256::digest(&key), &transcript).iter().zip(key).map(|(a, b)| a ^ b).collect();
    let verdict = exchange(&format!("{answer},p={}", STANDARD.encode(proof)))?;
    assert_eq!(verdict, format!("v={}", STANDARD.encode(sign(&sign(&salted, "Server Key"), &transcript))));
    Ok(())
}

impl Client {
    #[track_caller]
    pub fn handshake(&mut self, mechanism: &str) -> &mut Self {
        assert_eq!(status(self.call(1, &handshake_request(mechanism)).error_code), Ok(()));
        self
    }

    #[track_caller]
    pub fn authenticate(&mut self, message: &str) -> Result<SaslAuthenticateResponse, ResponseError> {
        let reply = self.call(2, &SaslAuthenticateRequest::default().with_auth_bytes(message.to_owned().into()));
        status(reply.error_code).map(|()| reply)
    }

    pub fn log_in_by_scram(&mut self, user: &str, password: &str) -> Result<(), ResponseError> {
        self.handshake("SCRAM-SHA-256");
        scram(user, password, |_| "", |message| Ok(self.authenticate(message)?.auth_bytes))
    }

    /// Returns once the ACLs, all of one user, are in force.
    #[track_caller]
    pub fn grant(&mut self, acls: &[AclCreation]) {
        let Some(user) = acls.first().map(|acl| &acl.principal["User:".len()..]) else { return };
        let count = |client: &mut Self| client.acl_names(&acls_request(user)).len();
        let before = count(self);
        let results = self.call(3, &create_acls_request(acls)).results;
        assert!(results.iter().all(|result| result.error_code == 0), "{results:?}");
        self.settle("the ACLs are listed", |client| count(client) == before + acls.len());
    }

    /// The resource name of each ACL that matches, in order.
    pub fn acl_names(&mut self, request: &DescribeAclsRequest) -> Vec<String> {
        let resources = self.call(3, request).resources;
        let each =
            resources.iter().flat_map(|resource| resource.acls.iter().map(|_| resource.resource_name.to_string()));
        let mut names: Vec<_> = each.collect();
        names.sort();
        names
    }

    #[track_caller]
    pub fn set_password(&mut self, user: &str, password: &str) {
        assert_eq!(status(self.call(0, &set_password_request(user, password)).results[0].error_code), Ok(()));
        self.settle("the user is listed", |client| {
            client.call(0, &credentials_request(&[user])).results[0].error_code == 0
        });
    }

    #[track_caller]
    pub fn set_quota(&mut self, kind: &str, name: &str, key: &str, limit: Option<f64>) {
        let reply = self.call(1, &set_quota_request(&[(kind, Some(name))], key, limit));
        assert_eq!(status(reply.entries[0].error_code), Ok(()));
        self.settle("the quota is listed", |client| {
            let entries = client.call(1, &quotas_request(kind, name).with_strict(true)).entries.unwrap();
            entries.iter().flat_map(|entry| &entry.values).find(|it| it.key == *key).map(|it| it.value) == limit
        });
    }
}

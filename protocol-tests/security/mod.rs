//! Logins, ACLs and quotas. `compat/security` shows the same with stock clients, and every kind of key store.

mod acls;
mod credentials;
mod every_api;
mod quotas;
mod sasl;
mod start;
mod tls;

use std::ops::Deref;
use std::sync::LazyLock;

use crate::support::process::{Kind, Launch};
use crate::support::security::*;
use crate::support::*;

const HOUR_MS: i64 = 3_600_000;
const PLAIN_USERS: &str =
    r#"org.apache.kafka.common.security.plain.PlainLoginModule required user_ann="ann-secret" user_bo="bo-secret";"#;

/// The usual listener stays open, for an administrator. On `BRIEF`, sessions soon end.
const SETTINGS: &[(&str, &str)] = &[
    (
        "listener.security.protocol.map",
        "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SECURE:SASL_PLAINTEXT,BRIEF:SASL_PLAINTEXT",
    ),
    ("authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer"),
    ("super.users", "User:root;User:ANONYMOUS"),
    ("sasl.enabled.mechanisms", "PLAIN,SCRAM-SHA-256,OAUTHBEARER"),
    ("listener.name.secure.plain.sasl.jaas.config", PLAIN_USERS),
    (
        "listener.name.secure.scram-sha-256.sasl.jaas.config",
        "org.apache.kafka.common.security.scram.ScramLoginModule required;",
    ),
    (
        "listener.name.secure.oauthbearer.sasl.jaas.config",
        r#"org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";"#,
    ),
    ("listener.name.brief.sasl.enabled.mechanisms", "PLAIN"),
    ("listener.name.brief.plain.sasl.jaas.config", PLAIN_USERS),
    ("listener.name.brief.plain.connections.max.reauth.ms", "300"),
    ("connection.failed.authentication.delay.ms", "0"),
    ("quota.window.num", "2"),
];

fn secure_launch() -> Launch {
    launch(Kind::under_test()).listeners(&["SECURE", "BRIEF"]).settings(SETTINGS)
}

/// Kafka is slow to start, so the tests share one.
fn secured() -> Box<dyn Deref<Target = Broker>> {
    static KAFKA: LazyLock<Broker> = LazyLock::new(|| Broker::own(secure_launch().ephemeral()));
    match Kind::under_test() {
        Kind::Kafka => Box::new(&*KAFKA),
        Kind::Ottla => Box::new(Box::new(Broker::own(secure_launch()))),
    }
}

/// An unsecured token lets a test be anybody.
fn client_as(broker: &Broker, user: &str) -> Client {
    let mut client = broker.client_of("SECURE");
    client.handshake("OAUTHBEARER").authenticate(&token_message(user, HOUR_MS)).unwrap();
    client
}

fn new_user() -> StrBytes {
    unique("user")
}

//! The protection that the start settings ask for. What cannot be given stops the start.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use uuid::Uuid;

use super::authorizer::{self, Authorizer};
use super::jaas::{self, JaasError};
use super::sasl::{JaasFile, Sasl, User, Users};
use super::stores::StoreError;
use super::tls::{LocalAuthority, Tls};
use crate::config::{self, ListenerConfig, ListenerSettings, Settings};
use crate::model::Quoted;

const DEFAULT_PRINCIPAL_BUILDER: &str = "org.apache.kafka.common.security.authenticator.DefaultKafkaPrincipalBuilder";
/// Each names Java code that would decide who may do what.
const PLUG_INS: [&str; 3] =
    ["client.quota.callback.class", "create.topic.policy.class.name", "alter.config.policy.class.name"];

#[derive(Debug, thiserror::Error)]
pub enum PolicyError {
    #[error("listener {0}: {1}")]
    Listener(String, Box<Self>),
    #[error(
        "{name} is {}, which Ottla cannot honour, and it will not run more open than you asked\n  \
         To run without that protection, leave the setting out",
        Quoted(.value)
    )]
    Unsupported { name: &'static str, value: String },
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("TLS needs a certificate\n  Set ssl.keystore.location, or add --tls to have one made")]
    NoKeyStore,
    #[error("ssl.client.auth needs the certificates to trust\n  Set ssl.truststore.location")]
    NoTrustStore,
    #[error("the key store's key cannot be used\n  Use RSA with 2048 to 4096 bits, ECDSA P-256 or P-384, or Ed25519")]
    KeyType,
    #[error("the key store's first certificate is not that of its key\n  Put the broker's own certificate first")]
    KeyMismatch,
    #[error(
        "ssl.enabled.protocols and ssl.cipher.suites leave nothing to use\n  \
         Allow TLSv1.3, or TLSv1.2 with an ECDHE suite that uses GCM or ChaCha20"
    )]
    NoCommonCipher,
    #[error(
        "ssl.principal.mapping.rules cannot be read from {} on\n  \
         A rule is DEFAULT or RULE:pattern/replacement/, with no look-around in the pattern",
        Quoted(.0)
    )]
    MappingRule(String),
    #[error("cannot make a certificate: {0}")]
    Certificate(#[from] rcgen::Error),
    #[error("cannot read the key of the local authority\n  Remove {0} to have a new one made")]
    LocalKey(PathBuf),
    #[error("SASL needs a mechanism\n  Set sasl.enabled.mechanisms, or add --user NAME:PASSWORD")]
    NoMechanism,
    #[error(
        "sasl.enabled.mechanisms has {}, which Ottla does not\n  Use PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER",
        Quoted(.0)
    )]
    Mechanism(String),
    #[error(
        "PLAIN has no users\n  \
         Put user_NAME=\"PASSWORD\" in listener.name.{0}.plain.sasl.jaas.config, or add --user NAME:PASSWORD"
    )]
    NoPlainUsers(String),
    #[error("cannot read {0}: {1}")]
    Jaas(String, JaasError),
    #[error("cannot read the JAAS file {0}: {1}")]
    JaasFile(PathBuf, std::io::Error),
}

impl PolicyError {
    /// Refuses a property that is set to anything but one of `harmless`.
    pub(super) fn unless_among(
        settings: &ListenerSettings<'_>,
        name: &'static str,
        harmless: &[&str],
    ) -> Result<(), Self> {
        match settings.get(name) {
            Some(value) if !harmless.contains(&value) => Err(Self::Unsupported { name, value: value.into() }),
            _ => Ok(()),
        }
    }
}

#[derive(Default)]
pub struct ListenerPolicy {
    pub tls: Option<Tls>,
    pub sasl: Option<Arc<Sasl>>,
}

/// The default protects nothing.
#[derive(Default)]
pub struct Policy {
    pub authorizer: Option<Authorizer>,
    /// By name.
    pub listeners: BTreeMap<String, Arc<ListenerPolicy>>,
}

impl Policy {
    pub fn read(
        settings: &Settings,
        listeners: &[ListenerConfig],
        users: &Users,
        jaas_file: Option<&Path>,
        local: Option<&LocalAuthority>,
    ) -> Result<Self, PolicyError> {
        let general = settings.of_listener("");
        PolicyError::unless_among(&general, "authorizer.class.name", &authorizer::CLASSES)?;
        PLUG_INS.into_iter().try_for_each(|name| PolicyError::unless_among(&general, name, &[]))?;
        let authorizer = general.get("authorizer.class.name").map(|_| Authorizer {
            super_users: settings.super_users.split(';').map(|user| user.trim().to_owned()).collect(),
            open_by_default: settings.allow_everyone_if_no_acl_found,
        });

        let jaas_file = jaas_file.filter(|_| listeners.iter().any(|listener| listener.protocol.sasl));
        let jaas_file = jaas_file.map(read_jaas_file).transpose()?.unwrap_or_default();
        let protect = |ListenerConfig { name, protocol, .. }: &ListenerConfig| {
            let settings = settings.of_listener(name);
            PolicyError::unless_among(&settings, "principal.builder.class", &[DEFAULT_PRINCIPAL_BUILDER])?;
            if protocol.tls {
                PolicyError::unless_among(&settings, "ssl.engine.factory.class", &[])?;
            }
            let tls = protocol.tls.then(|| Tls::read(&settings, protocol.sasl, local)).transpose()?;
            let sasl = protocol.sasl.then(|| Sasl::read(&settings, &jaas_file, users)).transpose()?;
            Ok(Arc::new(ListenerPolicy { tls, sasl: sasl.map(Arc::new) }))
        };
        let listeners = listeners.iter().map(|listener| match protect(listener) {
            Ok(policy) => Ok((listener.name.clone(), policy)),
            Err(error) => Err(PolicyError::Listener(listener.name.clone(), Box::new(error))),
        });
        Ok(Self { authorizer, listeners: listeners.collect::<Result<_, _>>()? })
    }

    /// Makes up a super user, and the protection for a loopback port that lets in nobody else. The password stays in
    /// this process, and no other port knows the user.
    pub fn private_entrance(&mut self) -> (User, Arc<ListenerPolicy>) {
        let user = User { name: format!("ottla-{}", Uuid::new_v4()), password: Uuid::new_v4().to_string() };
        if let Some(authorizer) = &mut self.authorizer {
            authorizer.super_users.extend([format!("User:{}", user.name)]);
        }
        (user.clone(), Arc::new(ListenerPolicy { tls: None, sasl: Some(Arc::new(Sasl::only_for(user))) }))
    }
}

fn read_jaas_file(path: &Path) -> Result<JaasFile, PolicyError> {
    let text = config::read_text(path).map_err(|cause| PolicyError::JaasFile(path.into(), cause))?;
    jaas::parse_file(&text).map_err(|cause| PolicyError::Jaas(format!("the JAAS file {}", path.display()), cause))
}

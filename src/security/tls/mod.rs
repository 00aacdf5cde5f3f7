//! A listener's TLS, from Kafka's `ssl.*` properties.

mod client;
mod local;
mod principal;
mod verifier;

use std::sync::Arc;

use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::ClientCertVerifier;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ServerConfig, SupportedProtocolVersion, version};

pub use self::client::{Checks, client_config};
pub use self::local::LocalAuthority;
use self::principal::PrincipalRules;
use self::verifier::ClientVerifier;
use super::PolicyError;
use super::stores::{self, KeyPair};
use crate::config::ListenerSettings;

/// The first byte that a TLS client sends.
pub const HANDSHAKE_RECORD: u8 = 0x16;

pub struct Tls {
    pub config: Arc<ServerConfig>,
    /// The same, but a client without a certificate gets through, to pass a health check or be told what it lacks.
    pub lenient_config: Arc<ServerConfig>,
    pub requires_certificate: bool,
    /// Whether the local authority signed the listener's certificate.
    pub is_local: bool,
    verifier: Arc<dyn ClientCertVerifier>,
    rules: PrincipalRules,
}

impl Tls {
    /// `local` signs a certificate for a listener that has no key store.
    pub(super) fn read(
        settings: &ListenerSettings<'_>,
        has_sasl: bool,
        local: Option<&LocalAuthority>,
    ) -> Result<Self, PolicyError> {
        let provider = Arc::new(provider(settings));
        let (key_pair, is_local) = match (stores::key_pair(|name| settings.get(name))?, local) {
            (Some(key_pair), _) => (key_pair, false),
            (None, Some(local)) => (local.issue()?, true),
            (None, None) => return Err(PolicyError::NoKeyStore),
        };

        // Kafka asks a SASL listener's clients for certificates only if that listener's own setting says so.
        let demand = if has_sasl { settings.own("ssl.client.auth") } else { settings.get("ssl.client.auth") };
        let requires_certificate = demand.is_some_and(|demand| demand.eq_ignore_ascii_case("required"));
        let trusted = demand.filter(|demand| !demand.eq_ignore_ascii_case("none"));
        let trusted = trusted.map(|_| stores::trusted(|name| settings.get(name))?.ok_or(PolicyError::NoTrustStore));
        let trusted = trusted.transpose()?;
        let verifier = |is_mandatory| -> Result<Arc<dyn ClientCertVerifier>, PolicyError> {
            Ok(match &trusted {
                Some(trusted) => Arc::new(ClientVerifier::new(trusted.clone(), is_mandatory, &provider)?),
                None => WebPkiClientVerifier::no_client_auth(),
            })
        };
        let (strict, verifier) = (verifier(requires_certificate)?, verifier(false)?);

        let builder = ServerConfig::builder_with_provider(Arc::clone(&provider))
            .with_protocol_versions(&versions(settings))
            .map_err(|_| PolicyError::NoCommonCipher)?;
        let own = Arc::new(SingleCertAndKey::from(certified(key_pair, &provider)?));
        let [config, lenient_config] = [strict, Arc::clone(&verifier)].map(|verifier| {
            Arc::new(builder.clone().with_client_cert_verifier(verifier).with_cert_resolver(own.clone()))
        });
        let rules = settings.get("ssl.principal.mapping.rules").unwrap_or("DEFAULT").parse()?;
        Ok(Self { config, lenient_config, requires_certificate, is_local, verifier, rules })
    }

    /// The user name that a client's verified certificate stands for.
    pub fn user(&self, certificate: &CertificateDer<'_>) -> Result<String, String> {
        self.rules.user(certificate)
    }

    /// The user behind a chain that this listener would take.
    pub(super) fn holder(&self, chain: &[CertificateDer<'_>]) -> Option<String> {
        let (own, intermediates) = chain.split_first().filter(|_| self.verifier.offer_client_auth())?;
        self.verifier.verify_client_cert(own, intermediates, UnixTime::now()).ok()?;
        self.user(own).ok()
    }
}

#[expect(deprecated, reason = "it lacks post-quantum key exchange, but builds with a C compiler alone")]
fn algorithms() -> CryptoProvider {
    ring::default_provider()
}

fn provider(settings: &ListenerSettings<'_>) -> CryptoProvider {
    let mut provider = algorithms();
    let allowed = settings.list("ssl.cipher.suites");
    if !allowed.is_empty() {
        let java_name = |name: &str| name.replace("TLS13_", "TLS_");
        provider
            .cipher_suites
            .retain(|it| it.suite().as_str().is_some_and(|name| allowed.contains(&&*java_name(name))));
    }
    provider
}

fn versions(settings: &ListenerSettings<'_>) -> Vec<&'static SupportedProtocolVersion> {
    let allowed = settings.list("ssl.enabled.protocols");
    let known = [("TLSv1.3", &version::TLS13), ("TLSv1.2", &version::TLS12)].into_iter();
    known.filter(|(name, _)| allowed.is_empty() || allowed.contains(name)).map(|(_, version)| version).collect()
}

/// The library's own check that key and certificate belong together refuses X.509 version 1, which Kafka serves.
fn certified(KeyPair { chain, key }: KeyPair, provider: &CryptoProvider) -> Result<CertifiedKey, PolicyError> {
    let key = provider.key_provider.load_private_key(key).map_err(|_| PolicyError::KeyType)?;
    let certified_key =
        x509_parser::parse_x509_certificate(&chain[0]).ok().map(|(_, it)| it.tbs_certificate.subject_pki.raw);
    if key.public_key().as_deref() != certified_key {
        return Err(PolicyError::KeyMismatch);
    }
    Ok(CertifiedKey::new(chain, key))
}

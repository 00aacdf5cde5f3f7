//! A client's side of TLS. It trusts the same kinds of certificate as the broker does.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::SingleCertAndKey;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

use super::verifier::{Trust, parse};
use super::{algorithms, certified};
use crate::security::stores::KeyPair;

/// What a client checks of a broker's certificate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Checks {
    Nothing,
    Issuer,
    IssuerAndName,
}

pub fn client_config(
    trusted: Vec<CertificateDer<'static>>,
    checks: Checks,
    key_pair: Option<KeyPair>,
) -> anyhow::Result<ClientConfig> {
    let provider = Arc::new(algorithms());
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(trusted.iter().cloned());
    let trust = Trust { trusted, algorithms: provider.signature_verification_algorithms };
    let builder = ClientConfig::builder_with_provider(Arc::clone(&provider))
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(BrokerVerifier { trust, roots, checks }));
    Ok(match key_pair {
        Some(pair) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(certified(pair, &provider)?))),
        None => builder.with_no_client_auth(),
    })
}

#[derive(Debug)]
struct BrokerVerifier {
    trust: Trust,
    roots: RootCertStore,
    checks: Checks,
}

/// As in Java, the common name stands in for alternative names where a certificate has none.
fn verify_name(end_entity: &CertificateDer<'_>, name: &ServerName<'_>) -> Result<(), Error> {
    let certificate = parse(end_entity)?;
    if !matches!(certificate.subject_alternative_name(), Ok(None)) {
        return verify_server_name(&ParsedCertificate::try_from(end_entity)?, name);
    }
    let mut common_names = certificate.subject().iter_common_name().filter_map(|common| common.as_str().ok());
    let is_named = common_names.any(|common| common.eq_ignore_ascii_case(&name.to_str()));
    if is_named { Ok(()) } else { Err(CertificateError::NotValidForName.into()) }
}

impl ServerCertVerifier for BrokerVerifier {
    fn verify_server_cert(
        &self,
        end_entity: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.checks != Checks::Nothing && !self.trust.accepts_as_java_does(end_entity, now)? {
            let certificate = ParsedCertificate::try_from(end_entity)?;
            verify_server_cert_signed_by_trust_anchor(
                &certificate,
                &self.roots,
                intermediates,
                now,
                self.trust.algorithms.all,
            )?;
        }
        if self.checks == Checks::IssuerAndName {
            verify_name(end_entity, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.trust.verify_tls12(message, certificate, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.trust.verify_tls13(message, certificate, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.trust.algorithms.supported_schemes()
    }
}

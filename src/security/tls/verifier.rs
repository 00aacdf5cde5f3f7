//! Decides which certificates are trusted.
//!
//! The web's rules decide, except for two kinds that Java accepts and that Kafka's own guides produce: a certificate
//! that is itself in the trust store, and one of X.509 version 1 that a trusted authority signed directly.

use std::sync::Arc;

use rustls::client::danger::HandshakeSignatureValid;
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{CertificateError, DigitallySignedStruct, DistinguishedName, Error, RootCertStore, SignatureScheme};
use x509_parser::prelude::{X509Certificate, X509Version};

use crate::security::PolicyError;

/// The checks that brokers and clients share.
#[derive(Debug)]
pub(super) struct Trust {
    pub trusted: Vec<CertificateDer<'static>>,
    pub algorithms: WebPkiSupportedAlgorithms,
}

impl Trust {
    /// Judges a certificate of the two kinds. For any other it gives `false`, and the web's rules must decide.
    pub fn accepts_as_java_does(&self, end_entity: &CertificateDer<'_>, now: UnixTime) -> Result<bool, Error> {
        let certificate = parse(end_entity)?;
        let is_listed = self.trusted.contains(end_entity);
        if !is_listed && certificate.version() != X509Version::V1 {
            return Ok(false);
        }
        let validity = certificate.validity();
        if !(validity.not_before.timestamp()..=validity.not_after.timestamp()).contains(&(now.as_secs() as i64)) {
            Err(CertificateError::Expired.into())
        } else if is_listed || self.is_signed_by_authority(&certificate) {
            Ok(true)
        } else {
            Err(CertificateError::UnknownIssuer.into())
        }
    }

    fn is_signed_by_authority(&self, certificate: &X509Certificate<'_>) -> bool {
        self.trusted.iter().filter_map(|trusted| parse(trusted).ok()).any(|issuer| {
            (issuer.is_ca() || (issuer.version() == X509Version::V1 && issuer.subject() == issuer.issuer()))
                && matches!(issuer.name_constraints(), Ok(None))
                && issuer.subject() == certificate.issuer()
                && certificate.verify_signature(Some(issuer.public_key())).is_ok()
        })
    }

    pub fn verify_tls12(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let certificate = parse(certificate)?;
        let key = &certificate.public_key().subject_public_key.data;
        let of_scheme = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        let mut algorithms = of_scheme.flat_map(|(_, algorithms)| *algorithms);
        let is_valid = algorithms.any(|algorithm| algorithm.verify_signature(key, message, signed.signature()).is_ok());
        if is_valid { Ok(HandshakeSignatureValid::assertion()) } else { Err(CertificateError::BadSignature.into()) }
    }

    pub fn verify_tls13(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = parse(certificate)?.tbs_certificate.subject_pki.raw.into();
        verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
    }
}

#[derive(Debug)]
pub struct ClientVerifier {
    web: Arc<dyn ClientCertVerifier>,
    trust: Trust,
    mandatory: bool,
}

impl ClientVerifier {
    pub fn new(
        trusted: Vec<CertificateDer<'static>>,
        mandatory: bool,
        provider: &Arc<CryptoProvider>,
    ) -> Result<Self, PolicyError> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted.iter().cloned());
        let web = WebPkiClientVerifier::builder_with_provider(Arc::new(roots), Arc::clone(provider)).build();
        let web = web.map_err(|_| PolicyError::NoTrustStore)?;
        Ok(Self { web, trust: Trust { trusted, algorithms: provider.signature_verification_algorithms }, mandatory })
    }
}

pub(super) fn parse<'a>(certificate: &'a CertificateDer<'_>) -> Result<X509Certificate<'a>, Error> {
    Ok(x509_parser::parse_x509_certificate(certificate).map_err(|_| CertificateError::BadEncoding)?.1)
}

impl ClientCertVerifier for ClientVerifier {
    fn client_auth_mandatory(&self) -> bool {
        self.mandatory
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        self.web.root_hint_subjects()
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.trust.algorithms.supported_schemes()
    }

    fn verify_client_cert(
        &self,
        end_entity: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        if self.trust.accepts_as_java_does(end_entity, now)? {
            return Ok(ClientCertVerified::assertion());
        }
        self.web.verify_client_cert(end_entity, intermediates, now)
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
}

//! Keys and certificates from Kafka's `ssl.keystore.*` and `ssl.truststore.*` properties, for brokers and clients.
//!
//! A file's first bytes tell its format. The `type` properties are not consulted: Java itself reads a PKCS12 file as
//! type JKS, so many working set-ups name the wrong one.

use std::fmt::Display;

use p12_keystore::{Pkcs12Archive, Pkcs12ImportPolicy};
use pem::Pem;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::encrypted_key;
use crate::model::Quoted;

const JKS_MAGIC: [u8; 4] = [0xfe, 0xed, 0xfe, 0xed];
const DER_SEQUENCE: u8 = 0x30;

#[derive(Clone, Debug, thiserror::Error)]
#[error("cannot use {origin}: {cause}")]
pub struct StoreError {
    origin: String,
    cause: String,
}

pub struct KeyPair {
    /// The key's own certificate comes first.
    pub chain: Vec<CertificateDer<'static>>,
    pub key: PrivateKeyDer<'static>,
}

/// The key store, if the properties name one.
pub fn key_pair<'a>(property: impl Fn(&str) -> Option<&'a str>) -> Result<Option<KeyPair>, StoreError> {
    let store_password = property("ssl.keystore.password").unwrap_or_default();
    let key_password = property("ssl.key.password").unwrap_or(store_password);
    let inline = ["ssl.keystore.key", "ssl.keystore.certificate.chain"];
    read(&property, &inline, "ssl.keystore.location", |bytes| {
        let pair = match bytes {
            _ if bytes.starts_with(&JKS_MAGIC) => jks_key_pair(bytes, store_password, key_password)?,
            [DER_SEQUENCE, ..] => pkcs12_key_pair(bytes, store_password)?,
            _ => pem_key_pair(&pem_blocks(bytes)?, key_password)?,
        };
        pair.filter(|pair| !pair.chain.is_empty()).ok_or("it holds no private key with a certificate".into())
    })
}

/// The trust store, if the properties name one.
pub fn trusted<'a>(
    property: impl Fn(&str) -> Option<&'a str>,
) -> Result<Option<Vec<CertificateDer<'static>>>, StoreError> {
    let password = property("ssl.truststore.password");
    read(&property, &["ssl.truststore.certificates"], "ssl.truststore.location", |bytes| {
        let certificates = match bytes {
            _ if bytes.starts_with(&JKS_MAGIC) => jks_certificates(bytes, password)?,
            [DER_SEQUENCE, ..] => {
                let archive = Pkcs12Archive::from_pkcs12(bytes, password.unwrap_or_default());
                let bags = archive.map_err(check("ssl.truststore.password"))?.certs;
                bags.iter().map(|bag| bag.cert.as_der().to_vec().into()).collect()
            }
            _ => pem_certificates(&pem_blocks(bytes)?),
        };
        if certificates.is_empty() {
            Err("it holds no certificate in JKS, PKCS12 or PEM".into())
        } else {
            Ok(certificates)
        }
    })
}

fn read<'a, T>(
    property: impl Fn(&str) -> Option<&'a str>,
    inline: &[&str],
    location: &str,
    parse: impl Fn(&[u8]) -> Result<T, String>,
) -> Result<Option<T>, StoreError> {
    let texts: Vec<_> = inline.iter().filter_map(|name| property(name)).collect();
    let (origin, outcome) = match property(location) {
        _ if !texts.is_empty() => (inline.join(" with "), parse(texts.join("\n").as_bytes())),
        Some(path) => {
            let bytes = std::fs::read(path).map_err(|error| error.to_string());
            (format!("{location} {}", Quoted(path)), bytes.and_then(|bytes| parse(&bytes)))
        }
        None => return Ok(None),
    };
    outcome.map(Some).map_err(|cause| StoreError { origin, cause })
}

fn check<E: Display>(password_property: &str) -> impl Fn(E) -> String {
    move |cause| format!("{cause}. Check {password_property}")
}

/// The library widens each byte to a character, where Java takes the password's own characters.
fn latin1(password: &str) -> Vec<u8> {
    password.chars().map(|character| character as u8).collect()
}

fn jks_key_pair(bytes: &[u8], store_password: &str, key_password: &str) -> Result<Option<KeyPair>, String> {
    let mut store = jks::KeyStore::new();
    store.load(bytes, &latin1(store_password)).map_err(check("ssl.keystore.password"))?;
    let Some(alias) = store.aliases().into_iter().filter(|alias| store.is_private_key_entry(alias)).min() else {
        return Ok(None);
    };
    let entry = store.get_private_key_entry(&alias, &latin1(key_password)).map_err(check("ssl.key.password"))?;
    let chain = entry.certificate_chain.into_iter().map(|certificate| certificate.content.into()).collect();
    Ok(Some(KeyPair { chain, key: PrivateKeyDer::Pkcs8(entry.private_key.into()) }))
}

fn jks_certificates(bytes: &[u8], password: Option<&str>) -> Result<Vec<CertificateDer<'static>>, String> {
    let mut store = jks::KeyStore::new();
    match store.load(bytes, &latin1(password.unwrap_or_default())) {
        // The password only guards the checksum, which Java skips when there is none.
        Err(jks::KeyStoreError::InvalidDigest) if password.is_none() => {}
        loaded => loaded.map_err(check("ssl.truststore.password"))?,
    }
    let certificate = |alias: &String| match store.get_trusted_certificate_entry(alias) {
        Ok(entry) => Some(entry.certificate),
        Err(_) => store.get_private_key_entry_certificate_chain(alias).ok()?.into_iter().next(),
    };
    Ok(store.aliases().iter().filter_map(certificate).map(|certificate| certificate.content.into()).collect())
}

fn pkcs12_key_pair(bytes: &[u8], password: &str) -> Result<Option<KeyPair>, String> {
    let store = p12_keystore::KeyStore::from_pkcs12(bytes, password, Pkcs12ImportPolicy::Strict);
    Ok(store.map_err(check("ssl.keystore.password"))?.private_key_chain().map(|(_, entry)| KeyPair {
        chain: entry.certs().iter().map(|certificate| certificate.as_der().to_vec().into()).collect(),
        key: PrivateKeyDer::Pkcs8(entry.key().as_der().to_vec().into()),
    }))
}

fn pem_blocks(bytes: &[u8]) -> Result<Vec<Pem>, String> {
    pem::parse_many(bytes).map_err(|_| "its PEM is malformed".into())
}

fn pem_certificates(blocks: &[Pem]) -> Vec<CertificateDer<'static>> {
    blocks.iter().filter(|block| block.tag() == "CERTIFICATE").map(|block| block.contents().to_vec().into()).collect()
}

fn pem_key_pair(blocks: &[Pem], password: &str) -> Result<Option<KeyPair>, String> {
    let Some(block) = blocks.iter().find(|block| block.tag().ends_with("PRIVATE KEY")) else { return Ok(None) };
    let key = if block.tag().starts_with("ENCRYPTED") {
        encrypted_key::decrypt(block.contents(), password)
            .ok_or("its key cannot be decrypted. Check ssl.key.password")?
    } else {
        block.contents().to_vec()
    };
    Ok(Some(KeyPair { chain: pem_certificates(blocks), key: key.try_into()? }))
}

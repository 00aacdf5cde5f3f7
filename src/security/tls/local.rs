//! The certificates that `--tls` makes.
//!
//! Clients trust an authority that is kept, so they are set up once. The broker's own certificate is made at each
//! start, for the host names of that start.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyUsagePurpose};
use rustls::pki_types::PrivateKeyDer;
use tempfile::NamedTempFile;

use crate::security::PolicyError;
use crate::security::stores::KeyPair;

const CERTIFICATE_FILE: &str = "ca.pem";
const KEY_FILE: &str = "ca-key.pem";
const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "::1"];

pub struct LocalAuthority {
    folder: PathBuf,
    key: rcgen::KeyPair,
    hosts: Vec<String>,
}

impl LocalAuthority {
    /// Takes the authority that `folder` holds, or makes one. It writes nothing.
    pub fn open(folder: PathBuf, hosts: impl IntoIterator<Item = String>) -> Result<Self, PolicyError> {
        let key = match std::fs::read_to_string(folder.join(KEY_FILE)) {
            Ok(pem) => rcgen::KeyPair::from_pem(&pem).ok(),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Some(rcgen::KeyPair::generate()?),
            Err(_) => None,
        };
        let key = key.ok_or_else(|| PolicyError::LocalKey(folder.clone()))?;
        Ok(Self { folder, key, hosts: LOOPBACK.map(String::from).into_iter().chain(hosts).collect() })
    }

    /// The file for clients to trust.
    pub fn certificate_path(&self) -> PathBuf {
        self.folder.join(CERTIFICATE_FILE)
    }

    pub fn save(&self) -> io::Result<()> {
        std::fs::create_dir_all(&self.folder)?;
        let key_path = self.folder.join(KEY_FILE);
        let is_new = !key_path.exists();
        if is_new {
            write_private(&key_path, &self.key.serialize_pem())?;
        }
        if is_new || !self.certificate_path().exists() {
            let certificate = authority().self_signed(&self.key).map_err(io::Error::other)?;
            std::fs::write(self.certificate_path(), certificate.pem())?;
        }
        Ok(())
    }

    pub(super) fn issue(&self) -> Result<KeyPair, rcgen::Error> {
        let (mut params, key) = (CertificateParams::new(self.hosts.clone())?, rcgen::KeyPair::generate()?);
        params.distinguished_name.push(DnType::CommonName, "Ottla");
        params.use_authority_key_identifier_extension = true;
        let certificate = params.signed_by(&key, &Issuer::new(authority(), &self.key))?;
        Ok(KeyPair { chain: vec![certificate.into()], key: PrivateKeyDer::Pkcs8(key.serialize_der().into()) })
    }
}

fn authority() -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, "Ottla local authority");
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    params
}

/// A temporary file is its owner's alone, and appears under its final name whole.
fn write_private(path: &Path, text: &str) -> io::Result<()> {
    let mut file = NamedTempFile::new_in(path.parent().expect("it is in a folder"))?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    Ok(file.persist(path).map(drop)?)
}

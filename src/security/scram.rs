//! SCRAM (RFC 5802) as Kafka speaks it: no channel binding, and passwords taken as they are.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use hmac::{Hmac, KeyInit, Mac};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256, Sha512};
use subtle::ConstantTimeEq;
use uuid::Uuid;

pub const MIN_ITERATIONS: u32 = 4096;
pub const MAX_ITERATIONS: u32 = 16384;

/// The numbers are Kafka's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Hash {
    Sha256 = 1,
    Sha512 = 2,
}

impl Hash {
    pub const ALL: [Self; 2] = [Self::Sha256, Self::Sha512];

    pub fn mechanism(self) -> &'static str {
        match self {
            Self::Sha256 => "SCRAM-SHA-256",
            Self::Sha512 => "SCRAM-SHA-512",
        }
    }

    pub fn salt_password(self, password: &str, salt: &[u8], iterations: u32) -> Vec<u8> {
        match self {
            Self::Sha256 => pbkdf2::pbkdf2_hmac_array::<Sha256, 32>(password.as_bytes(), salt, iterations).into(),
            Self::Sha512 => pbkdf2::pbkdf2_hmac_array::<Sha512, 64>(password.as_bytes(), salt, iterations).into(),
        }
    }

    fn hmac(self, key: &[u8], message: &str) -> Vec<u8> {
        fn sign<M: Mac + KeyInit>(key: &[u8], message: &str) -> Vec<u8> {
            let mac = M::new_from_slice(key).expect("HMAC takes a key of any length");
            mac.chain_update(message).finalize().into_bytes().to_vec()
        }
        match self {
            Self::Sha256 => sign::<Hmac<Sha256>>(key, message),
            Self::Sha512 => sign::<Hmac<Sha512>>(key, message),
        }
    }

    fn digest(self, bytes: &[u8]) -> Vec<u8> {
        match self {
            Self::Sha256 => Sha256::digest(bytes).to_vec(),
            Self::Sha512 => Sha512::digest(bytes).to_vec(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ScramError {
    #[error("the SCRAM message is malformed")]
    Malformed,
    #[error("the SCRAM message has the wrong nonce")]
    Nonce,
    #[error("the SCRAM proof is wrong")]
    Proof,
    #[error("the authorization id must be empty or the user name")]
    OtherUser,
    #[error("delegation tokens are not supported")]
    DelegationToken,
    #[error("the server asks for {0} SCRAM iterations, which is outside {MIN_ITERATIONS} to {MAX_ITERATIONS}")]
    Iterations(u32),
}

/// What a server keeps of a password. It cannot be used to log in.
#[derive(Clone, Serialize, Deserialize)]
pub struct Credential {
    pub iterations: u32,
    salt: Vec<u8>,
    stored_key: Vec<u8>,
    server_key: Vec<u8>,
}

impl Credential {
    pub fn from_salted(hash: Hash, salted_password: &[u8], salt: &[u8], iterations: u32) -> Self {
        let stored_key = hash.digest(&hash.hmac(salted_password, "Client Key"));
        Self { iterations, salt: salt.into(), stored_key, server_key: hash.hmac(salted_password, "Server Key") }
    }

    pub fn from_password(hash: Hash, password: &str) -> Self {
        let salt = Uuid::new_v4().into_bytes();
        Self::from_salted(hash, &hash.salt_password(password, &salt, MIN_ITERATIONS), &salt, MIN_ITERATIONS)
    }

    pub fn is_of(&self, hash: Hash, password: &str) -> bool {
        let salted = hash.salt_password(password, &self.salt, self.iterations);
        Self::from_salted(hash, &salted, &self.salt, self.iterations).stored_key.ct_eq(&self.stored_key).into()
    }
}

fn new_nonce() -> String {
    Uuid::new_v4().simple().to_string()
}

fn xor(left: &[u8], right: &[u8]) -> Vec<u8> {
    left.iter().zip(right).map(|(left, right)| left ^ right).collect()
}

/// The values of the attributes that a message starts with, such as `["r=", "s="]`.
fn attributes<'a, const N: usize>(message: &'a str, names: [&str; N]) -> Result<[&'a str; N], ScramError> {
    let mut parts = message.split(',');
    let values: Option<Vec<_>> = names.iter().map(|name| parts.next()?.strip_prefix(name)).collect();
    values.and_then(|values| values.try_into().ok()).ok_or(ScramError::Malformed)
}

fn decode(text: &str) -> Result<Vec<u8>, ScramError> {
    BASE64.decode(text).map_err(|_| ScramError::Malformed)
}

fn unescape(name: &str) -> String {
    name.replace("=2C", ",").replace("=3D", "=")
}

/// Splits the header that SCRAM and OAUTHBEARER share into its authorization id and what follows.
pub(super) fn split_header(message: &str) -> Option<(Option<String>, &str)> {
    let (authorization, rest) = message.strip_prefix("n,")?.split_once(',')?;
    let id = if authorization.is_empty() { None } else { Some(unescape(authorization.strip_prefix("a=")?)) };
    Some((id, rest))
}

/// A client's first message.
pub struct Greeting<'a> {
    pub user: String,
    nonce: &'a str,
    bare: &'a str,
}

impl<'a> Greeting<'a> {
    pub fn parse(message: &'a str) -> Result<Self, ScramError> {
        let (authorization_id, bare) = split_header(message).ok_or(ScramError::Malformed)?;
        let [user, nonce] = attributes(bare, ["n=", "r="])?;
        let user = unescape(user);
        if authorization_id.is_some_and(|id| id != user) {
            return Err(ScramError::OtherUser);
        }
        if bare.split(',').any(|extension| extension == "tokenauth=true") {
            return Err(ScramError::DelegationToken);
        }
        Ok(Self { user, nonce, bare })
    }

    /// Gives the server's first message.
    pub fn answer(&self, hash: Hash, credential: Credential) -> (ServerExchange, String) {
        let nonce = format!("{}{}", self.nonce, new_nonce());
        let challenge = format!("r={nonce},s={},i={}", BASE64.encode(&credential.salt), credential.iterations);
        let transcript = format!("{},{challenge}", self.bare);
        (ServerExchange { hash, credential, client_nonce: self.nonce.into(), nonce, transcript }, challenge)
    }
}

pub struct ServerExchange {
    hash: Hash,
    credential: Credential,
    client_nonce: String,
    nonce: String,
    transcript: String,
}

impl ServerExchange {
    /// Checks the client's proof, and gives the server's.
    pub fn finish(&self, message: &str) -> Result<String, ScramError> {
        let (without_proof, proof) = message.rsplit_once(",p=").ok_or(ScramError::Malformed)?;
        let [_, nonce] = attributes(without_proof, ["c=", "r="])?;
        // librdkafka before 2.6.1 repeats its own nonce in front.
        if nonce != self.nonce && nonce.strip_prefix(&self.client_nonce) != Some(&self.nonce) {
            return Err(ScramError::Nonce);
        }
        let Credential { stored_key, server_key, .. } = &self.credential;
        let (transcript, proof) = (format!("{},{without_proof}", self.transcript), decode(proof)?);
        let client_key = xor(&proof, &self.hash.hmac(stored_key, &transcript));
        if proof.len() != stored_key.len() || !bool::from(self.hash.digest(&client_key).ct_eq(stored_key)) {
            return Err(ScramError::Proof);
        }
        Ok(format!("v={}", BASE64.encode(self.hash.hmac(server_key, &transcript))))
    }
}

/// The client's side: send [`Self::first`], answer the reply with [`Self::last`], and [`Self::verify`] the next.
pub struct ClientExchange {
    hash: Hash,
    password: String,
    nonce: String,
    bare: String,
    server_proof: Option<Vec<u8>>,
}

impl ClientExchange {
    pub fn new(hash: Hash, user: &str, password: &str) -> Self {
        let nonce = new_nonce();
        let bare = format!("n={},r={nonce}", user.replace('=', "=3D").replace(',', "=2C"));
        Self { hash, password: password.into(), nonce, bare, server_proof: None }
    }

    pub fn first(&self) -> String {
        format!("n,,{}", self.bare)
    }

    pub fn last(&mut self, challenge: &str) -> Result<String, ScramError> {
        let [nonce, salt, iterations] = attributes(challenge, ["r=", "s=", "i="])?;
        let (salt, iterations) = (decode(salt)?, iterations.parse().map_err(|_| ScramError::Malformed)?);
        if !nonce.starts_with(&self.nonce) {
            return Err(ScramError::Nonce);
        }
        if !(MIN_ITERATIONS..=MAX_ITERATIONS).contains(&iterations) {
            return Err(ScramError::Iterations(iterations));
        }
        let salted = self.hash.salt_password(&self.password, &salt, iterations);
        let Credential { stored_key, server_key, .. } = Credential::from_salted(self.hash, &salted, &salt, iterations);
        let without_proof = format!("c={},r={nonce}", BASE64.encode("n,,"));
        let transcript = format!("{},{challenge},{without_proof}", self.bare);
        self.server_proof = Some(self.hash.hmac(&server_key, &transcript));
        let proof = xor(&self.hash.hmac(&salted, "Client Key"), &self.hash.hmac(&stored_key, &transcript));
        Ok(format!("{without_proof},p={}", BASE64.encode(proof)))
    }

    pub fn verify(&self, message: &str) -> Result<(), ScramError> {
        let [proof] = attributes(message, ["v="])?;
        if Some(decode(proof)?) == self.server_proof { Ok(()) } else { Err(ScramError::Proof) }
    }
}

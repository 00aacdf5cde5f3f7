//! PKCS #8 private keys that have a password.

use cbc::cipher::block_padding::Pkcs7;
use cbc::cipher::{BlockModeDecrypt, KeyIvInit};
use pkcs8::EncryptedPrivateKeyInfoRef;
use pkcs8::der::Decode;
use pkcs12::kdf::{Pkcs12KeyType, derive_key_utf8};
use pkcs12::pbe_params::{EncryptedPrivateKeyInfo, Pkcs12PbeParams};

/// Besides today's scheme, it knows the triple DES one that Kafka's guides ask of `openssl pkcs8`.
pub fn decrypt(der: &[u8], password: &str) -> Option<Vec<u8>> {
    let info = EncryptedPrivateKeyInfo::from_der(der).ok()?;
    if info.encryption_algorithm.oid != pkcs12::PKCS_12_PBE_WITH_SHAAND3_KEY_TRIPLE_DES_CBC {
        return Some(EncryptedPrivateKeyInfoRef::try_from(der).ok()?.decrypt(password).ok()?.as_bytes().to_vec());
    }
    let Pkcs12PbeParams { salt, iterations } = info.encryption_algorithm.parameters?.decode_as().ok()?;
    let derive = |kind, bytes| derive_key_utf8::<sha1::Sha1>(password, salt.as_bytes(), kind, iterations, bytes).ok();
    let (key, vector) = (derive(Pkcs12KeyType::EncryptionKey, 24)?, derive(Pkcs12KeyType::Iv, 8)?);
    let cipher = cbc::Decryptor::<des::TdesEde3>::new_from_slices(&key, &vector).ok()?;
    cipher.decrypt_padded_vec::<Pkcs7>(info.encrypted_data.as_bytes()).ok()
}

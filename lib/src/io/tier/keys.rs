//! The keys of an encrypted tier. Each segment has its own AES-256-GCM key, wrapped with RSA-OAEP.

use std::fmt;
use std::path::PathBuf;

use crate::format::tier::Encryption;

/// RSA private keys, with the files that they came from.
#[derive(Default)]
pub(crate) struct Keys {
    pub(crate) files: Vec<PathBuf>,
    #[cfg(feature = "decryption")]
    keys: Vec<rsa::PrivateKey>,
}

/// Opens the chunks of one segment, and its indexes.
#[cfg(feature = "decryption")]
pub(super) struct Cipher {
    key: ring::aead::LessSafeKey,
    associated_data: Vec<u8>,
}

#[cfg(feature = "decryption")]
impl Keys {
    pub(crate) fn add(&mut self, file: &std::path::Path) -> Result<(), crate::base::Error> {
        use std::io::Read;

        use rsa::pkcs8::DecodePrivateKey;

        use crate::base::{Error, ErrorKind};

        /// A key of 16,384 bits takes a fifth of this.
        const MAX_KEY_BYTES: u64 = 64 << 10;

        let failed = |cause| Error::io(file, cause);
        let mut bytes = Vec::new();
        let text =
            encoding_rs_io::DecodeReaderBytes::new(std::fs::File::open(file).map_err(failed)?);
        text.take(MAX_KEY_BYTES).read_to_end(&mut bytes).map_err(failed)?;
        let key = rsa::PrivateKey::from_pkcs8_pem(String::from_utf8_lossy(&bytes).trim());
        let reason = "not an RSA private key as brokers read it, which begins with \
            -----BEGIN PRIVATE KEY-----. `openssl pkey` converts other forms";
        self.keys.push(key.map_err(|_| Error::new(ErrorKind::BadKey, file, reason))?);
        self.files.push(file.to_owned());
        Ok(())
    }

    pub(super) fn unwrap(&self, encryption: &Encryption) -> Option<Cipher> {
        use ring::aead::{AES_256_GCM, LessSafeKey, UnboundKey};

        let unwrap = |key: &rsa::PrivateKey| {
            key.oaep_decrypt::<sha3::Sha3_512>(&encryption.wrapped_key).ok()
        };
        let key = UnboundKey::new(&AES_256_GCM, &self.keys.iter().find_map(unwrap)?).ok()?;
        Some(Cipher {
            key: LessSafeKey::new(key),
            associated_data: encryption.associated_data.clone(),
        })
    }
}

#[cfg(feature = "decryption")]
impl Cipher {
    /// `None` if the chunk does not authenticate.
    pub(super) fn open(&self, mut chunk: Vec<u8>) -> Option<Vec<u8>> {
        use ring::aead::{Aad, Nonce};

        use crate::format::tier::manifest::IV_BYTES;

        let nonce = Nonce::assume_unique_for_key(*chunk.first_chunk::<IV_BYTES>()?);
        let data = Aad::from(&self.associated_data);
        let len = self.key.open_within(nonce, data, &mut chunk, IV_BYTES..).ok()?.len();
        chunk.truncate(len);
        Some(chunk)
    }
}

/// Without the feature there are no keys, and so no cipher.
#[cfg(not(feature = "decryption"))]
pub(super) enum Cipher {}

#[cfg(not(feature = "decryption"))]
impl Keys {
    pub(super) fn unwrap(&self, _: &Encryption) -> Option<Cipher> {
        None
    }
}

#[cfg(not(feature = "decryption"))]
impl Cipher {
    pub(super) fn open(&self, _: Vec<u8>) -> Option<Vec<u8>> {
        match *self {}
    }
}

impl fmt::Debug for Keys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Keys").field("files", &self.files).finish_non_exhaustive()
    }
}

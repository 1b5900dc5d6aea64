//! The token and the operator's key.

use std::{fmt, io};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};
use hmac::{Hmac, Mac};
use serde::{Deserialize, Serialize};
use sha2::Sha256;
use subtle::ConstantTimeEq;

/// Text that is never empty, fits in an HTTP header and stays out of logs.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Secret(String);

impl Secret {
    const MAX_BYTES: usize = 1024;

    pub fn random() -> io::Result<Self> {
        let mut bytes = [0; 32];
        getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
        Ok(Self(bytes.iter().map(|byte| format!("{byte:02x}")).collect()))
    }

    pub fn expose(&self) -> &str {
        &self.0
    }

    pub fn matches(&self, offered: &[u8]) -> bool {
        self.0.as_bytes().ct_eq(offered).into()
    }

    /// Shows that one holds the secret, without giving it away. The port and the process are part
    /// of the proof, so a program on another port cannot pass on a real deck's answer.
    pub(crate) fn prove(&self, challenge: &str, port: u16, pid: u32) -> Self {
        self.derive(&format!("{port}:{pid}:{challenge}"))
    }

    /// Another secret, for one purpose, from which this one cannot be told.
    pub fn derive(&self, purpose: &str) -> Self {
        let mut mac = Hmac::<Sha256>::new_from_slice(self.0.as_bytes()).expect("any key fits HMAC");
        mac.update(purpose.as_bytes());
        Self(BASE64_URL_SAFE_NO_PAD.encode(mac.finalize().into_bytes()))
    }
}

impl TryFrom<String> for Secret {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let text = text.trim();
        let is_printable = text.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ');
        if is_printable && (1..=Self::MAX_BYTES).contains(&text.len()) {
            Ok(Self(text.into()))
        } else {
            Err("must be 1 to 1024 printable ASCII characters")
        }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Secret(..)")
    }
}

#[cfg(test)]
mod tests {
    use super::Secret;

    #[test]
    fn only_the_whole_secret_matches() {
        let secret = Secret::try_from(String::from(" open sesame\r\n")).unwrap();
        assert!(secret.matches(b"open sesame"));
        for wrong in ["", "open", "open sesame!", "OPEN SESAME"] {
            assert!(!secret.matches(wrong.as_bytes()), "{wrong}");
        }
    }

    #[test]
    fn blank_and_unsendable_secrets_cannot_be_made() {
        for text in ["", " \n", "a\nb", "clé", "\0\0\0"] {
            assert!(Secret::try_from(String::from(text)).is_err(), "{text:?}");
        }
    }
}

//! Which configs and which records may hold a secret.

use super::layout::{Fields, Kind, Role};

/// Plugins define configs of their own, so this errs on the side of hiding.
const MARKS: [&str; 13] = [
    "password",
    "passwd",
    "passphrase",
    "pwd",
    "secret",
    "token",
    "credential",
    "jaas",
    "certificate",
    "private",
    "userinfo",
    "authorization",
    "connectionstring",
];

/// `key` is too common a word to count anywhere but at the end, as in `ssl.keystore.key`.
const ENDINGS: [&str; 5] = ["key", "keys", "keyid", "pass", "pem"];

/// Whether a config with this name is likely to hold a password, a key or a token.
pub(super) fn is_secret_config(name: &[u8]) -> bool {
    let letters = name.iter().filter(|byte| byte.is_ascii_alphabetic());
    let letters: String = letters.map(|byte| char::from(byte.to_ascii_lowercase())).collect();
    MARKS.iter().any(|mark| letters.contains(mark))
        || ENDINGS.iter().any(|ending| letters.ends_with(ending))
}

/// Whether bytes of this layout that cannot be told apart must be hidden as a whole.
pub(super) fn may_hold_secret(fields: Fields) -> bool {
    fields.iter().any(|field| {
        matches!(field.role, Role::Secret | Role::ConfigNamedBy(_))
            || matches!(field.kind, Kind::Struct(inner) if may_hold_secret(inner))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kafkas_passwords_and_those_of_plugins_are_secret() {
        for name in [
            "listener.name.external.ssl.key.password",
            "listener.name.sasl_ssl.plain.sasl.jaas.config",
            "ssl.keystore.key",
            "ssl.keystore.certificate.chain",
            "ssl.truststore.certificates",
            "delegation.token.secret.key",
            "password.encoder.old.secret",
            "sasl.oauthbearer.client.credentials.client.secret",
            "sasl.oauthbearer.assertion.private.key.passphrase",
            "rsm.config.storage.azure.connection.string",
            "rsm.config.storage.aws.access.key.id",
            "basic.auth.user.info",
            "metrics.API_KEY",
        ] {
            assert!(is_secret_config(name.as_bytes()), "{name}");
        }
    }

    #[test]
    fn ordinary_configs_are_not() {
        for name in ["retention.ms", "ssl.keystore.location", "confluent.key.schema.validation"] {
            assert!(!is_secret_config(name.as_bytes()), "{name}");
        }
    }
}

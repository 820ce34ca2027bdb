//! The credentials that the library does not find by itself, and keeping all of them out of messages.

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;

use configparser::ini::Ini;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};

use crate::runtime::text;

const SECRET_VARIABLES: [&str; 4] =
    ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "GOOGLE_SERVICE_ACCOUNT_KEY"];
/// Hiding anything shorter would garble the message, and protect nothing.
const MIN_SECRET_BYTES: usize = 4;

/// The strings that no message may hold.
#[derive(Default)]
pub struct Secrets {
    texts: Vec<String>,
}

impl Secrets {
    pub fn from_environment() -> Self {
        let mut secrets = Self::default();
        for variable in SECRET_VARIABLES {
            if let Ok(value) = env::var(variable) {
                secrets.add(&value);
            }
        }
        secrets
    }

    pub fn add(&mut self, secret: &str) {
        if secret.len() >= MIN_SECRET_BYTES {
            self.texts.push(secret.into());
        }
    }

    pub fn hide_in(&self, mut message: String) -> String {
        for secret in &self.texts {
            message = message.replace(secret, "***");
        }
        message
    }
}

#[derive(Debug, PartialEq)]
struct AwsSetting {
    key: AmazonS3ConfigKey,
    value: String,
}

/// Takes what the environment leaves open from the current profile in `~/.aws`.
pub fn with_aws_profile(mut builder: AmazonS3Builder, secrets: &mut Secrets) -> AmazonS3Builder {
    let profile = env::var("AWS_PROFILE").unwrap_or_else(|_| "default".into());
    let files =
        [aws_file("AWS_SHARED_CREDENTIALS_FILE", "credentials"), aws_file("AWS_CONFIG_FILE", "config")];
    let has_keys = builder.get_config_value(&AmazonS3ConfigKey::AccessKeyId).is_some();
    for file in files.into_iter().flatten() {
        for AwsSetting { key, value } in settings_in(file, &profile) {
            let is_credential = !matches!(key, AmazonS3ConfigKey::Region | AmazonS3ConfigKey::Endpoint);
            let is_set = builder.get_config_value(&key).is_some();
            // A profile's token must not be mixed with the environment's keys.
            if is_set || (is_credential && has_keys) {
                continue;
            }
            if is_credential {
                secrets.add(&value);
            }
            builder = builder.with_config(key, value);
        }
    }
    builder
}

/// The text of the file that a variable names, or else of the one with this name in `~/.aws`.
fn aws_file(variable: &str, name: &str) -> Option<String> {
    let path = match env::var_os(variable) {
        Some(path) => PathBuf::from(path),
        None => env::home_dir()?.join(".aws").join(name),
    };
    let bytes = std::fs::read(&path).ok()?;
    match text::decode(&bytes) {
        Ok(text) => Some(text.into()),
        Err(cause) => {
            log::warn!("{} is passed over: {cause}", text::shown(&path));
            None
        }
    }
}

fn settings_in(file: String, profile: &str) -> Vec<AwsSetting> {
    let mut parser = Ini::new_cs();
    // A key may hold `#` or `;`.
    parser.set_inline_comment_symbols(Some(&[]));
    let Ok(sections) = parser.read(file) else {
        // The parser's complaint is left out, because it might quote a key.
        log::warn!("an AWS credentials or config file is not valid INI, and is passed over");
        return Vec::new();
    };
    let mut settings = Vec::new();
    for (section, entries) in BTreeMap::from_iter(sections) {
        if section.trim_start_matches("profile ").trim() != profile {
            continue;
        }
        for (name, value) in BTreeMap::from_iter(entries) {
            if let Some(key) = config_key(&name)
                && let Some(value) = value
            {
                settings.push(AwsSetting { key, value });
            }
        }
    }
    settings
}

fn config_key(name: &str) -> Option<AmazonS3ConfigKey> {
    match name.to_lowercase().as_str() {
        "aws_access_key_id" => Some(AmazonS3ConfigKey::AccessKeyId),
        "aws_secret_access_key" => Some(AmazonS3ConfigKey::SecretAccessKey),
        "aws_session_token" => Some(AmazonS3ConfigKey::Token),
        "region" => Some(AmazonS3ConfigKey::Region),
        "endpoint_url" => Some(AmazonS3ConfigKey::Endpoint),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_named_profile_is_read_and_its_values_stay_whole() {
        let file = "# note\n[default]\nregion = a\n[profile Work]\n; region = b\nAWS_Session_Token = x#y;z==\n\
                    s3 =\n  max_queue_size = 1\n[profile work]\nregion = c\n";
        let token = AwsSetting { key: AmazonS3ConfigKey::Token, value: "x#y;z==".into() };
        assert_eq!(settings_in(file.into(), "Work"), [token]);
    }
}

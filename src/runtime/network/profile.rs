//! The current profile in `~/.aws`, which the library for object stores does not read.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use configparser::ini::Ini;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};

use super::settings::variable;
use crate::error::{Error, os_words};
use crate::runtime::text::{self, printable, shown};

const DEFAULT_PROFILE: &str = "default";

/// By their names in lower case.
type ProfileSettings = BTreeMap<String, String>;

#[derive(Clone)]
pub struct AwsProfile {
    name: String,
    /// The first that has a setting decides it. They are absolute, because a daemon leaves its folder.
    files: Vec<PathBuf>,
    /// None if no file has the profile.
    settings: Option<ProfileSettings>,
}

impl AwsProfile {
    pub fn current() -> Self {
        let name = variable("AWS_PROFILE").unwrap_or(DEFAULT_PROFILE.into());
        let files =
            [aws_file("AWS_SHARED_CREDENTIALS_FILE", "credentials"), aws_file("AWS_CONFIG_FILE", "config")];
        Self { name, files: files.into_iter().flatten().collect(), settings: None }.read_again()
    }

    /// The same profile, as its files have it now.
    pub fn read_again(&self) -> Self {
        let mut settings: Option<ProfileSettings> = None;
        for path in self.files.iter().rev() {
            match read_file(path, &self.name) {
                Ok(Some(found)) => settings.get_or_insert_default().extend(found),
                Ok(None) => {}
                Err(cause) => log::warn!("{} is passed over: {cause}", shown(path)),
            }
        }
        Self { settings, ..self.clone() }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.settings.as_ref()?.get(name).map(String::as_str)
    }

    /// An error about this profile.
    pub fn error(&self, cause: impl Into<String>) -> Error {
        Error::input(cause.into()).about(format!("AWS profile {}", printable(&self.name)))
    }

    /// The error, if the user has named a profile that does not exist.
    pub fn absence(&self) -> Option<Error> {
        if self.settings.is_some() || self.name == DEFAULT_PROFILE {
            return None;
        }
        Some(
            self.error("it is in neither the credentials file nor the config file")
                .advise("check AWS_PROFILE"),
        )
    }

    /// Sets what the environment has left open, except for keys.
    pub fn fill_in(&self, mut builder: AmazonS3Builder) -> AmazonS3Builder {
        let mut settings =
            vec![("region", AmazonS3ConfigKey::Region), ("endpoint_url", AmazonS3ConfigKey::Endpoint)];
        if self.get("web_identity_token_file").is_some() {
            settings.push(("web_identity_token_file", AmazonS3ConfigKey::WebIdentityTokenFile));
            settings.push(("role_arn", AmazonS3ConfigKey::RoleArn));
            settings.push(("role_session_name", AmazonS3ConfigKey::RoleSessionName));
        }
        for (name, key) in settings {
            if builder.get_config_value(&key).is_none()
                && let Some(value) = self.get(name)
            {
                builder = builder.with_config(key, value);
            }
        }
        builder
    }
}

/// The file that a variable names, or else the one with this name in `~/.aws`.
fn aws_file(variable_name: &str, file_name: &str) -> Option<PathBuf> {
    match variable(variable_name) {
        Some(path) => std::path::absolute(path).ok(),
        None => Some(std::env::home_dir()?.join(".aws").join(file_name)),
    }
}

fn read_file(path: &Path, profile: &str) -> Result<Option<ProfileSettings>, String> {
    let bytes = match std::fs::read(path) {
        Ok(bytes) => bytes,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(os_words(&error)),
    };
    let text = text::decode(&bytes)?;
    settings_in(text.into(), profile)
}

fn settings_in(file: String, profile: &str) -> Result<Option<ProfileSettings>, String> {
    let mut parser = Ini::new_cs();
    // A key may hold `#` or `;`.
    parser.set_inline_comment_symbols(Some(&[]));
    // The parser's complaint is left out, because it might quote a key.
    let sections = parser.read(file).map_err(|_| "it is not valid INI")?;
    let mut settings: Option<ProfileSettings> = None;
    for (section, entries) in BTreeMap::from_iter(sections) {
        if section.trim_start_matches("profile ").trim() != profile {
            continue;
        }
        let settings = settings.get_or_insert_default();
        for (name, value) in BTreeMap::from_iter(entries) {
            if let Some(value) = value
                && !value.is_empty()
            {
                settings.insert(name.to_lowercase(), value);
            }
        }
    }
    Ok(settings)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_named_profile_is_read_and_its_values_stay_whole() {
        let file = "# note\n[default]\nregion = a\n[profile Work]\n; region = b\nAWS_Session_Token = x#y;z==\n\
                    s3 =\n  max_queue_size = 1\n[profile work]\nregion = c\n";
        let settings = settings_in(file.into(), "Work").unwrap().unwrap();
        assert_eq!(settings["aws_session_token"], "x#y;z==");
        assert!(!settings.contains_key("region"));
    }
}

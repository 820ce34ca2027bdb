//! What the environment says about connections.

use std::env;
use std::time::Duration;

use object_store::{Certificate, ClientOptions};

use crate::error::{Error, Result};

/// Every variable whose value may reach a library, and so one of its messages.
const SECRET_VARIABLES: [&str; 5] = [
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "GOOGLE_SERVICE_ACCOUNT_KEY",
    "GOOGLE_BEARER_TOKEN",
];
/// Hiding anything shorter would garble the message, and protect nothing.
const MIN_SECRET_BYTES: usize = 4;
/// Any longer time means the same, and might overflow.
const MAX_SECONDS: f64 = 1e9;

/// A variable that is empty counts as not set.
pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

pub fn seconds(name: &str, default: Duration) -> Result<Duration> {
    let Some(text) = variable(name) else { return Ok(default) };
    match text.parse::<f64>() {
        Ok(seconds) if seconds > 0.0 => Ok(Duration::from_secs_f64(seconds.min(MAX_SECONDS))),
        _ => Err(Error::input(format!("{name} is not a number of seconds above zero"))),
    }
}

pub fn hide_secrets(mut message: String) -> String {
    for secret in SECRET_VARIABLES.into_iter().filter_map(variable) {
        if secret.len() >= MIN_SECRET_BYTES {
            message = message.replace(&secret, "***");
        }
    }
    message
}

/// Ours, and over them those of variables such as `AWS_PROXY_URL`, whose `prefix` is `AWS_`.
pub fn client_options(prefix: &str) -> Result<ClientOptions> {
    // A large range on a slow line may take any time, so only silence ends a request.
    let mut options = ClientOptions::new().with_allow_http(true).with_timeout_disabled();
    for (name, value) in env::vars_os() {
        if let Some(option) = name.to_string_lossy().strip_prefix(prefix)
            && let Ok(key) = option.to_lowercase().parse()
        {
            options = options.with_config(key, value.to_string_lossy());
        }
    }
    for certificate in certificates_in(&format!("{prefix}CA_BUNDLE"))? {
        options = options.with_root_certificate(certificate);
    }
    Ok(options)
}

fn certificates_in(name: &str) -> Result<Vec<Certificate>> {
    let Some(path) = variable(name) else { return Ok(Vec::new()) };
    let bundle = std::fs::read(path).map_err(|error| Error::input(error).about(name))?;
    match Certificate::from_pem_bundle(&bundle) {
        Ok(certificates) if !certificates.is_empty() => Ok(certificates),
        _ => Err(Error::input("the file holds no PEM certificate").about(name)),
    }
}

/// It must come before any client is built.
pub fn choose_cryptography() {
    // A program that embeds us may have chosen its own provider already, and that one stands.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, which docs/buckets.md says")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

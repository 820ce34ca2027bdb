//! The keys that an AWS profile holds or has a command print. Both kinds may expire, and be read again.

use std::process::{Command, Output, Stdio};
use std::sync::{Arc, mpsc};
use std::thread;

use object_store::StaticCredentialProvider;
use object_store::aws::{AwsCredential, AwsCredentialProvider};
use serde::Deserialize;

use super::profile::AwsProfile;
use crate::error::{Error, Result};
use crate::runtime::patience;

/// Each is a way to credentials that only Amazon's own tools can go.
const UNSUPPORTED_SETTINGS: [&str; 4] = ["role_arn", "sso_session", "sso_start_url", "login_session"];
const WAY_OUT: &str = "use a profile with `credential_process = aws configure export-credentials --profile NAME`, \
                       where NAME is this one";

/// Its fields are named as a `credential_process` prints them.
#[derive(Clone, PartialEq, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct AwsKeys {
    access_key_id: String,
    secret_access_key: String,
    session_token: Option<String>,
}

impl AwsKeys {
    pub fn as_provider(&self) -> AwsCredentialProvider {
        Arc::new(StaticCredentialProvider::new(AwsCredential {
            key_id: self.access_key_id.clone(),
            secret_key: self.secret_access_key.clone(),
            token: self.session_token.clone(),
        }))
    }

    fn stored_in(profile: &AwsProfile) -> Option<Self> {
        Some(Self {
            access_key_id: profile.get("aws_access_key_id")?.into(),
            secret_access_key: profile.get("aws_secret_access_key")?.into(),
            session_token: profile.get("aws_session_token").map(String::from),
        })
    }
}

pub enum KeySource {
    Files { profile: AwsProfile },
    Process { profile: AwsProfile, command: String },
}

impl KeySource {
    /// None if the profile leaves the search for credentials to the library.
    pub fn of(profile: &AwsProfile, has_web_identity: bool) -> Result<Option<Self>> {
        let has = |name: &str| profile.get(name).is_some();
        if has("aws_access_key_id") || has("aws_secret_access_key") {
            if has("role_arn") {
                log::warn!("{}", profile.error("its keys are used without its role_arn").advise(WAY_OUT));
            }
            return Ok(Some(Self::Files { profile: profile.clone() }));
        }
        if has_web_identity || (has("web_identity_token_file") && has("role_arn")) {
            return Ok(None);
        }
        if let Some(command) = profile.get("credential_process")
            && !has("role_arn")
        {
            return Ok(Some(Self::Process { profile: profile.clone(), command: command.into() }));
        }
        // Going on would use the machine's own role, which is not who the user means to be.
        match UNSUPPORTED_SETTINGS.into_iter().find(|name| has(name)) {
            Some(name) => Err(profile.error(format!("{name} is not supported")).advise(WAY_OUT)),
            None => Ok(None),
        }
    }

    pub fn read(&self) -> Result<AwsKeys> {
        match self {
            Self::Files { profile } => AwsKeys::stored_in(&profile.read_again())
                .ok_or_else(|| profile.error("it needs both aws_access_key_id and aws_secret_access_key")),
            Self::Process { profile, command } => keys_from_process(profile, command),
        }
    }
}

fn keys_from_process(profile: &AwsProfile, command: &str) -> Result<AwsKeys> {
    // Neither the command nor its output is quoted, because both may hold secrets.
    let refusal =
        |what: String| profile.error(format!("its credential_process {what}")).advise("run it to see why");
    let output = run_in_shell(command)?;
    if !output.status.success() {
        return Err(refusal(format!("failed ({})", output.status)));
    }
    serde_json::from_slice(&output.stdout).map_err(|_| refusal("printed no keys as JSON".into()))
}

/// It may wait for a person, so only this thread's patience ends the wait.
fn run_in_shell(command: &str) -> Result<Output> {
    let failure = |error| Error::io("running credential_process", error);
    let [shell, flag] = if cfg!(windows) { ["cmd", "/C"] } else { ["sh", "-c"] };
    let mut shell = Command::new(shell);
    shell.args([flag, command]).stdin(Stdio::null()).stderr(Stdio::inherit());
    let (sender, outcome) = mpsc::channel();
    thread::Builder::new().spawn(move || sender.send(shell.output())).map_err(failure)?;
    loop {
        patience::slow()?;
        if let Ok(output) = outcome.recv_timeout(patience::POLL) {
            return output.map_err(failure);
        }
    }
}

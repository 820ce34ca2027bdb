//! A bucket on S3, whose region and keys may turn out to be others than they were.

use std::sync::Arc;

use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey};
use object_store::client::HttpResponse;
use reqwest::StatusCode;
use reqwest::header::HeaderMap;

use super::failure::{Attempt, ErrorAnswer, RequestFailure};
use super::keys::{AwsKeys, KeySource};
use super::profile::AwsProfile;
use super::retry::Waiter;
use super::settings::client_options;
use super::signing::{HandingBack, Resource, no_retries, send_signed, unusable_settings};
use crate::error::Result;
use crate::runtime::Turns;
use crate::runtime::sync::Mutex;

const DEFAULT_REGION: &str = "us-east-1";
/// One for the region, and one for the keys.
const MAX_CORRECTIONS: usize = 2;

pub struct S3Bucket {
    /// All that stays the same.
    builder: AmazonS3Builder,
    /// None if the keys are the library's business.
    key_source: Option<KeySource>,
    signer: Mutex<Arc<Signer>>,
    correcting: Turns<()>,
}

struct Signer {
    store: AmazonS3,
    region: String,
    keys: Option<AwsKeys>,
}

impl Signer {
    fn build(builder: &AmazonS3Builder, region: String, keys: Option<AwsKeys>) -> Result<Arc<Self>> {
        let mut builder = builder.clone().with_region(&region);
        if let Some(keys) = &keys {
            builder = builder.with_credentials(keys.as_provider());
        }
        let store = builder.build().map_err(unusable_settings)?;
        Ok(Arc::new(Self { store, region, keys }))
    }
}

impl S3Bucket {
    pub fn connect(name: &str, anonymous: bool) -> Result<Self> {
        let from_environment = AmazonS3Builder::from_env();
        let is_set = |key| from_environment.get_config_value(&key).is_some();
        let needs_keys = !anonymous && !is_set(AmazonS3ConfigKey::AccessKeyId);
        let has_web_identity = is_set(AmazonS3ConfigKey::WebIdentityTokenFile);

        let profile = AwsProfile::current();
        if let Some(error) = profile.absence() {
            if needs_keys && !has_web_identity {
                return Err(error);
            }
            log::warn!("{error}");
        }
        let key_source = if needs_keys { KeySource::of(&profile, has_web_identity)? } else { None };
        let keys = key_source.as_ref().map(KeySource::read).transpose()?;

        let mut builder = profile
            .fill_in(from_environment)
            .with_bucket_name(name)
            .with_retry(no_retries())
            .with_client_options(client_options("AWS_")?)
            .with_http_connector(HandingBack);
        if anonymous {
            builder = builder.with_skip_signature(true);
        }
        let region = builder.get_config_value(&AmazonS3ConfigKey::Region).unwrap_or(DEFAULT_REGION.into());
        let signer = Mutex::new(Signer::build(&builder, region, keys)?);
        Ok(Self { builder, key_source, signer, correcting: Turns::default() })
    }

    pub fn send(&self, resource: Resource, headers: &HeaderMap, waiter: &Waiter) -> Attempt<HttpResponse> {
        for _ in 0..MAX_CORRECTIONS {
            let signer = self.signer();
            let outcome = send_signed(&signer.store, resource, headers, waiter);
            let Err(RequestFailure::Refused(answer)) = &outcome else { return outcome };
            if !self.correct(&signer, answer)? {
                return outcome;
            }
        }
        send_signed(&self.signer().store, resource, headers, waiter)
    }

    fn signer(&self) -> Arc<Signer> {
        self.signer.lock().clone()
    }

    /// Whether there now is another signer than the one that was refused.
    fn correct(&self, refused: &Arc<Signer>, answer: &ErrorAnswer) -> Result<bool> {
        let is_replaced = || !Arc::ptr_eq(refused, &self.signer());
        let Some(_turn) = self.correcting.take_unless(is_replaced)? else { return Ok(true) };

        let region = answer.region.as_ref().unwrap_or(&refused.region);
        let mut keys = refused.keys.clone();
        // An expired token is a bad request.
        let may_have_expired = answer.is_denial() || answer.status == StatusCode::BAD_REQUEST;
        if may_have_expired && let Some(source) = &self.key_source {
            keys = Some(source.read()?);
        }
        if *region == refused.region && keys == refused.keys {
            return Ok(false);
        }
        let corrected = Signer::build(&self.builder, region.clone(), keys)?;
        *self.signer.lock() = corrected;
        Ok(true)
    }
}

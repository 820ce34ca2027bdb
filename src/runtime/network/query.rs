//! Telling the part of a URL's query that chooses a file from the part that only grants access to it.

use url::Url;
use xxhash_rust::xxh3::xxh3_64;

/// Those of signed URLs of S3 and of Google Cloud Storage.
const ACCESS_PREFIXES: [&str; 2] = ["x-amz-", "x-goog-"];
/// Those of the older signatures, of CloudFront, of Azure, of OAuth and of Hugging Face's links.
#[rustfmt::skip]
const ACCESS_NAMES: [&str; 22] = [
    "signature", "expires", "awsaccesskeyid", "googleaccessid", "key-pair-id", "policy",
    "sig", "se", "si", "sp", "spr", "sr", "st", "sv", "skoid", "sktid", "skt", "ske", "sks", "skv",
    "access_token", "download",
];

/// A hash of the parameters that may choose a file. None if there are none.
pub(super) fn choice_of_file(url: &Url) -> Option<u64> {
    let choosing: Vec<&str> = url.query()?.split('&').filter(|parameter| may_choose(parameter)).collect();
    if choosing.is_empty() { None } else { Some(xxh3_64(choosing.join("&").as_bytes())) }
}

fn may_choose(parameter: &str) -> bool {
    let parameter = parameter.to_ascii_lowercase();
    let (name, value) = parameter.split_once('=').unwrap_or((&parameter, ""));
    // `download=true` is a flag, and `download=a.tfrecord` a choice.
    if name == "download" && !matches!(value, "" | "1" | "true") {
        return true;
    }
    let grants_access =
        ACCESS_NAMES.contains(&name) || ACCESS_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
    !parameter.is_empty() && !grants_access
}

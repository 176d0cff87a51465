//! The user and the password in a URL.

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use url::Url;

/// The value of an `Authorization` header, if the URL holds credentials.
pub fn basic(url: &Url) -> Option<String> {
    let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    (pair != ":").then(|| format!("Basic {}", BASE64_STANDARD.encode(percent_decode_str(&pair).collect::<Vec<u8>>())))
}

pub fn without_credentials(url: &Url) -> Url {
    let mut bare = url.clone();
    // These calls fail only for a URL that cannot hold credentials.
    let _ = (bare.set_username(""), bare.set_password(None));
    bare
}

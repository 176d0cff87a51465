//! The user and the password in a URL.

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use url::{Host, Url};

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

/// Whether credentials that are sent to this URL stay off the network, or cross it encrypted.
pub fn may_carry_credentials(url: &Url) -> bool {
    url.scheme() == "https"
        || url.host().is_some_and(|host| match host {
            Host::Domain(name) => name == "localhost",
            Host::Ipv4(address) => address.is_loopback(),
            Host::Ipv6(address) => address.is_loopback(),
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_https_and_loopback_may_carry_credentials() {
        let may = |url: &str| may_carry_credentials(&url.parse().unwrap());
        for url in ["https://a.test", "http://LOCALHOST:1", "http://127.1.2.3", "http://[::1]:1"] {
            assert!(may(url), "{url}");
        }
        for url in
            ["HTTP://a.test:443", "http://localhost.a.test", "http://127.0.0.1.a.test", "http://localhost@a.test"]
        {
            assert!(!may(url), "{url}");
        }
    }
}

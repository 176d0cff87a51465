//! One request, by way of the proxy and with the certificates that the environment names.

use std::sync::Arc;
use std::time::Duration;

use hyper_util::client::proxy::matcher::Matcher;
use percent_encoding::percent_decode_str;
use ureq::http::{Response, Uri};
use ureq::tls::{PemItem, RootCerts, TlsConfig};
use ureq::{Agent, Body, Proxy, ProxyProtocol};
use url::Url;

use crate::Error;
use crate::http_error::Cause;

/// A connection is given up when no byte moves for this long. A download that moves may take any time.
const SILENCE: Option<Duration> = Some(Duration::from_secs(15));

pub struct Client {
    agent: Agent,
    http_proxy: Option<String>,
    https_proxy: Option<String>,
    /// `NO_PROXY`
    exceptions: String,
    /// Matches the addresses that `NO_PROXY` does not name.
    proxied: Matcher,
}

impl Client {
    /// `variable` looks up the environment, and gives none for an empty value.
    pub fn new(variable: &dyn Fn(&str) -> Option<String>) -> Result<Self, Error> {
        let either_case = |name: &str| variable(name).or_else(|| variable(&name.to_lowercase()));
        let proxy = |name: &str| either_case(name).or_else(|| either_case("ALL_PROXY"));
        let exceptions = either_case("NO_PROXY").unwrap_or_default();
        #[allow(
            deprecated,
            reason = "ring has no post-quantum key exchange, but it cross-builds for all seven platforms"
        )]
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
            .root_certs(variable("SSL_CERT_FILE").map_or(Ok(RootCerts::WebPki), |path| read_roots(&path))?);
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .user_agent(concat!("tf-install/", env!("CARGO_PKG_VERSION")))
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            .timeout_resolve(SILENCE)
            .timeout_connect(SILENCE)
            .timeout_per_read(SILENCE)
            .timeout_per_write(SILENCE);
        Ok(Self {
            agent: config.build().new_agent(),
            http_proxy: proxy("HTTP_PROXY"),
            https_proxy: proxy("HTTPS_PROXY"),
            proxied: Matcher::builder().all("http://proxy").no(&exceptions).build(),
            exceptions,
        })
    }

    pub(super) fn call(&self, url: &Url, authorization: Option<&str>) -> Result<Response<Body>, Cause> {
        let uri: Uri = url.as_str().parse().map_err(|_| Cause::Refused("it is not a usable URL".into()))?;
        let proxy = if url.scheme() == "https" { &self.https_proxy } else { &self.http_proxy };
        // The matcher knows names and ranges, but neither ports nor a `*` for addresses.
        let with_port = format!("{}:{}", url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or(0));
        let is_excepted = self.exceptions.split(',').any(|entry| ["*", &with_port].contains(&entry.trim()));
        let proxy = proxy.as_deref().filter(|_| !is_excepted && self.proxied.intercept(&uri).is_some());
        let unusable =
            || Cause::Refused("the proxy variable must be a URL such as http://HOST:3128, and not SOCKS".into());
        let proxy = proxy.map(|address| parse_proxy(address).ok_or_else(unusable)).transpose()?;
        let mut request = self.agent.get(uri).config().proxy(proxy).build();
        if let Some(authorization) = authorization {
            request = request.header("authorization", authorization);
        }
        Ok(request.call()?)
    }
}

fn parse_proxy(address: &str) -> Option<Proxy> {
    let url = Url::parse(&if address.contains("://") { address.into() } else { format!("http://{address}") }).ok()?;
    let protocol = match url.scheme() {
        "http" => ProxyProtocol::Http,
        "https" => ProxyProtocol::Https,
        _ => return None,
    };
    let mut proxy = Proxy::builder(protocol).host(url.host_str()?).port(url.port_or_known_default()?);
    if !url.username().is_empty() {
        let decode = |text| percent_decode_str(text).decode_utf8_lossy();
        proxy = proxy.username(&decode(url.username())).password(&decode(url.password().unwrap_or_default()));
    }
    proxy.build().ok()
}

/// In place of the built-in roots, as for curl.
fn read_roots(path: &str) -> Result<RootCerts, Error> {
    let pem = std::fs::read(path).map_err(|error| Error::Invalid(format!("cannot read SSL_CERT_FILE: {error}")))?;
    let certificate = |item| if let PemItem::Certificate(certificate) = item { Some(certificate) } else { None };
    let roots: Vec<_> = ureq::tls::parse_pem(&pem).map_while(Result::ok).filter_map(certificate).collect();
    if roots.is_empty() {
        return Err(Error::Invalid("SSL_CERT_FILE holds no certificate in PEM".into()));
    }
    Ok(RootCerts::new_with_certs(&roots))
}

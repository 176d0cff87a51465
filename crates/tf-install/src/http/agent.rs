//! Sends one request, with the proxy and the certificates that the environment names.

use std::time::Duration;

use hyper_util::client::proxy::matcher::Matcher;
use percent_encoding::percent_decode_str;
use ureq::http::{Response, Uri};
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{ConnectProxyConnector, Connector, SocksConnector, TcpConnector};
use ureq::{Agent, Body, Proxy, ProxyProtocol};
use url::Url;

use super::error::Cause;
use super::roots::Sources;
use super::tls::TlsConnector;

/// A request times out after this long without data. A download that keeps receiving data may take any time.
const SILENCE: Option<Duration> = Some(Duration::from_secs(15));
const SOCKS_PORT: u16 = 1080;
/// As many as tfmesh has requests at once, so that no connection is closed and then opened again.
const IDLE_CONNECTIONS: usize = 16;
/// A reply's headers must fit in here, and ureq takes up to 64 kB of them.
const INPUT_BUFFER: usize = 64 << 10;
/// Each line of a request must fit in here. Servers refuse lines of half this length.
const OUTPUT_BUFFER: usize = 32 << 10;

pub struct Client<P = fn(String)> {
    agent: Agent,
    http_proxy: Option<String>,
    https_proxy: Option<String>,
    /// `NO_PROXY`
    exceptions: String,
    /// Matches the addresses that `NO_PROXY` does not name.
    proxied: Matcher,
    pub(super) progress: P,
}

impl<P> Client<P> {
    /// `variable` looks up an environment variable. It must return `None` for an empty value. `progress` gets a line
    /// whenever retries make a request wait for more than 2 s.
    pub fn new(variable: &dyn Fn(&str) -> Option<String>, progress: P) -> Self {
        let either_case = |name: &str| variable(name).or_else(|| variable(&name.to_lowercase()));
        // Terraform ignores ALL_PROXY. Users often set it to a SOCKS proxy for other programs, so such a value is
        // ignored here too.
        let for_all = either_case("ALL_PROXY")
            .filter(|address| !address.trim().to_lowercase().starts_with("socks") || !address.contains("://"));
        let proxy = |name: &str| either_case(name).or_else(|| for_all.clone());
        let exceptions = either_case("NO_PROXY").unwrap_or_default();
        let config = Agent::config_builder()
            .user_agent(concat!("tf-install/", env!("CARGO_PKG_VERSION")))
            .proxy(None)
            .max_redirects(0)
            .input_buffer_size(INPUT_BUFFER)
            .output_buffer_size(OUTPUT_BUFFER)
            .max_idle_connections(IDLE_CONNECTIONS)
            .max_idle_connections_per_host(IDLE_CONNECTIONS)
            .http_status_as_error(false)
            .timeout_resolve(SILENCE)
            .timeout_connect(SILENCE)
            .timeout_per_read(SILENCE)
            .timeout_per_write(SILENCE);
        let connector =
            ().chain(SocksConnector::default())
                .chain(ConnectProxyConnector::default())
                .chain(TcpConnector::default())
                .chain(TlsConnector::new(Sources::new(variable)));
        Self {
            agent: Agent::with_parts(config.build(), connector, DefaultResolver::default()),
            http_proxy: proxy("HTTP_PROXY"),
            https_proxy: proxy("HTTPS_PROXY"),
            proxied: Matcher::builder().all("http://proxy").no(exceptions.replace("*.", ".")).build(),
            exceptions,
            progress,
        }
    }

    pub(super) fn call(&self, url: &Url, authorization: Option<&str>) -> Result<Response<Body>, Cause> {
        let uri: Uri = url.as_str().parse().map_err(|_| Cause::Refused("the address is not a usable URL".into()))?;
        let proxy = if url.scheme() == "https" { &self.https_proxy } else { &self.http_proxy };
        // The matcher handles names and address ranges. It doesn't handle ports, nor a `*` when the host is an IP
        // address.
        let with_port = format!("{}:{}", url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or(0));
        let is_excepted = self.exceptions.split(',').any(|entry| ["*", &with_port].contains(&entry.trim()));
        // As in Terraform, `localhost` bypasses the proxy, because the proxy would connect to its own machine.
        let is_localhost = url.domain() == Some("localhost");
        // Credentials go over http only to loopback. A proxy would take them off this machine, in the clear.
        let stays_here = is_localhost || (authorization.is_some() && url.scheme() == "http");
        let proxy = proxy.as_deref().filter(|_| !is_excepted && !stays_here && self.proxied.intercept(&uri).is_some());
        let unusable =
            || Cause::Refused("the proxy variable must be a URL such as http://HOST:3128 or socks5://HOST:1080".into());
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
        // As in Terraform, the proxy resolves the host name under both schemes.
        "socks5" | "socks5h" => ProxyProtocol::Socks5h,
        _ => return None,
    };
    let mut proxy =
        Proxy::builder(protocol).host(url.host_str()?).port(url.port_or_known_default().unwrap_or(SOCKS_PORT));
    if !url.username().is_empty() {
        let decode = |text| percent_decode_str(text).decode_utf8_lossy();
        proxy = proxy.username(&decode(url.username())).password(&decode(url.password().unwrap_or_default()));
    }
    proxy.build().ok()
}

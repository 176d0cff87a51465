//! Proxies and certificate authorities, configured by the same rules as in gh.

use std::path::Path;

use anyhow::{Context, Result};
use reqwest::redirect::Policy;
use reqwest::{Client, NoProxy, Proxy};
use rustls::{ClientConfig, RootCertStore};
use url::Url;

use crate::system::environment;

pub fn client(api: &Url) -> Result<Client> {
    let (mut builder, exceptions) = (Client::builder().no_proxy(), exceptions(api)?);
    let for_https = proxy_in("HTTPS_PROXY")?.map(Proxy::https);
    for proxy in for_https.into_iter().chain(proxy_in("HTTP_PROXY")?.map(Proxy::http)) {
        builder = builder.proxy(proxy?.no_proxy(exceptions.clone()));
    }
    // octocrab follows redirects itself, and knows when to drop the token.
    Ok(builder.redirect(Policy::none()).tls_backend_preconfigured(tls()?).build()?)
}

fn in_either_case(name: &str) -> Result<Option<String>> {
    Ok(environment::variable(name)?.or(environment::variable(&name.to_lowercase())?))
}

fn proxy_in(name: &str) -> Result<Option<Url>> {
    let Some(text) = in_either_case(name)? else { return Ok(None) };
    let text = if text.contains("://") { text } else { format!("http://{}", text.trim()) };
    let url = Url::parse(&text).ok().filter(|url| ["http", "https", "socks5", "socks5h"].contains(&url.scheme()));
    // The value is never shown, since it may hold a password.
    url.map(Some).with_context(|| format!("{name} is not a proxy's URL, such as http://proxy.example:3128"))
}

/// Translates NO_PROXY for reqwest. gh accepts `*.example.com` and `example.com:443`, and lets `*` cover IP addresses.
/// reqwest understands none of those forms.
fn exceptions(api: &Url) -> Result<Option<NoProxy>> {
    let list = in_either_case("NO_PROXY")?.unwrap_or_default().to_lowercase();
    let port = format!(":{}", api.port_or_known_default().unwrap_or_default());
    let entries = list.split(',').map(str::trim).map(|entry| {
        let entry = entry.strip_suffix(&port).unwrap_or(entry);
        if entry == "*" { "*,0.0.0.0/0,::/0" } else { entry.strip_prefix("*.").unwrap_or(entry) }
    });
    // To reqwest, `localhost` would also cover the names below it, which gh does send through the proxy.
    let loopback = ["127.0.0.0/8", "::1"].into_iter().chain(api.domain().filter(|name| *name == "localhost"));
    Ok(NoProxy::from_string(&Vec::from_iter(entries.chain(loopback)).join(",")))
}

fn tls() -> Result<ClientConfig> {
    let mut trusted = rustls_native_certs::load_native_certs().certs;
    // SSL_CERT_FILE replaces the system's file of certificates, but gh still reads the system's folder.
    if environment::variable("SSL_CERT_FILE")?.is_some() && environment::variable("SSL_CERT_DIR")?.is_none() {
        let folder = Path::new("/etc/ssl/certs");
        trusted.extend(rustls_native_certs::load_certs_from_paths(None, Some(folder)).certs);
    }
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(trusted.iter().cloned());
    Ok(tls_verifier::client_config(roots, trusted)?)
}

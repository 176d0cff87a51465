//! Remembers a host's addresses. ureq asks for them before every request, even on a connection that is already open.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use ureq::Error;
use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::{ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::NextTimeout;

/// Long enough for a burst of requests, and short enough that the last retry looks the host up again.
const KEPT_FOR: Duration = Duration::from_secs(2);

#[derive(Debug, Default)]
pub struct Remembering<R> {
    inner: R,
    /// By scheme, host and port.
    known: Mutex<HashMap<String, (Instant, ResolvedSocketAddrs)>>,
}

impl<R: Resolver> Resolver for Remembering<R> {
    fn resolve(&self, uri: &Uri, config: &Config, timeout: NextTimeout) -> Result<ResolvedSocketAddrs, Error> {
        let known = || self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let origin = format!("{:?} {:?} {:?}", uri.scheme_str(), uri.host(), uri.port_u16());
        if let Some((_, addresses)) = known().get(&origin).filter(|(since, _)| since.elapsed() < KEPT_FOR) {
            return Ok(addresses.clone());
        }
        let addresses = self.inner.resolve(uri, config, timeout)?;
        known().insert(origin, (Instant::now(), addresses.clone()));
        Ok(addresses)
    }
}

#[cfg(test)]
mod tests {
    use ureq::unversioned::resolver::DefaultResolver;

    use super::*;

    #[test]
    fn each_scheme_host_and_port_keeps_its_own_address() {
        let resolver = Remembering::<DefaultResolver>::default();
        let timeout = NextTimeout::default();
        for (url, expected) in [
            ("http://127.0.0.1/a", "127.0.0.1:80"),
            ("https://127.0.0.1/a", "127.0.0.1:443"),
            ("https://127.0.0.1:8443/a", "127.0.0.1:8443"),
            ("https://127.0.0.2/a", "127.0.0.2:443"),
            ("https://127.0.0.1/b", "127.0.0.1:443"),
        ] {
            let addresses = resolver.resolve(&url.parse().unwrap(), &Config::default(), timeout).unwrap();
            assert_eq!(addresses[0].to_string(), expected);
        }
        assert_eq!(resolver.known.lock().unwrap().len(), 4);
    }
}

//! The HTTP client for every download. It retries, times out and limits sizes, and it uses the user's proxy and
//! certificates.
//!
//! Credentials are sent only to the origin of the first URL, and only over https or to loopback. They appear in no
//! message.

mod agent;
mod error;
mod roots;
mod tls;

use std::cell::Cell;
use std::io::{self, Read, Write};
use std::time::{Duration, Instant};

use backon::{BlockingRetryable, ExponentialBuilder};
use ureq::Body;
use ureq::http::Response;
use url::Url;

pub use self::agent::Client;
pub use self::error::{Cause, Error};
pub use crate::credentials::may_carry_credentials;
use crate::credentials::{basic, without_credentials};

const MAX_REDIRECTS: usize = 10;
/// The pause doubles with each retry, so three retries pause for 3.5 s in all.
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const RETRIES: usize = 3;
/// A request fails at once if the server's `Retry-After` asks for a longer wait.
const LONGEST_NAMED_WAIT: Duration = Duration::from_secs(60);
/// Once retries have delayed a request by this long, the user is told why.
const QUIET_WAIT: Duration = Duration::from_secs(2);

/// A request. The URL's own user and password, if it has any, are sent as Basic credentials.
pub struct Get<'a> {
    pub url: &'a Url,
    pub bearer_token: Option<&'a str>,
    /// The size limit of the reply's body, in bytes.
    pub limit: u64,
}

pub type HeaderAndBody = (Option<String>, Vec<u8>);

impl<P: Fn(String)> Client<P> {
    /// Writes the reply's body to a writer. Each attempt calls `open` for a new writer, with the body's announced
    /// length.
    ///
    /// Also returns the address that answered, after any redirects. Relative links in the reply start from there.
    pub fn fetch<W: Write>(
        &self,
        get: &Get<'_>,
        open: impl Fn(Option<u64>) -> io::Result<W>,
    ) -> Result<(W, Url), Error> {
        self.request(get, &[200], |response| save(response.into_body(), get, &open))
    }

    /// Returns one header of the reply, with the body. The reply may also be a 204.
    pub fn fetch_header(&self, get: &Get<'_>, name: &str) -> Result<(HeaderAndBody, Url), Error> {
        self.request(get, &[200, 204], |response| {
            let header = response.headers().get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into());
            Ok((header, save(response.into_body(), get, &|_| Ok(Vec::new()))?))
        })
    }

    fn request<T>(
        &self,
        get: &Get<'_>,
        successes: &[u16],
        read: impl Fn(Response<Body>) -> Result<T, Cause>,
    ) -> Result<(T, Url), Error> {
        let (mut silences, started, named_wait) = (0, Instant::now(), Cell::default());
        (|| self.follow(get, successes, &named_wait).and_then(|(response, url)| Ok((read(response)?, url))))
            .retry(ExponentialBuilder::new().with_min_delay(FIRST_PAUSE).with_max_times(RETRIES))
            .when(|cause: &Cause| match cause {
                Cause::Silence => {
                    silences += 1;
                    silences == 1
                }
                Cause::Status(status) => matches!(status, 408 | 429 | 500..),
                other => matches!(other, Cause::Connection(_)),
            })
            .notify(|cause, pause| {
                let wait = pause + named_wait.get();
                if started.elapsed() + wait > QUIET_WAIT {
                    let (tenths, url) = (wait.as_millis() / 100, without_credentials(get.url));
                    (self.progress)(format!(
                        "waiting {}.{} s to ask again for {url}: {}",
                        tenths / 10,
                        tenths % 10,
                        cause.in_short()
                    ));
                }
                std::thread::sleep(named_wait.take());
            })
            .call()
            .map_err(|cause| Error::new(get.url, cause))
    }

    /// Follows redirects. ureq cannot do that here, because each URL may need another proxy, and only the first origin
    /// may get the credentials. A reply's `Retry-After` is stored in `named_wait`.
    fn follow(
        &self,
        get: &Get<'_>,
        successes: &[u16],
        named_wait: &Cell<Duration>,
    ) -> Result<(Response<Body>, Url), Cause> {
        let authorization = get.bearer_token.map(|token| format!("Bearer {token}")).or_else(|| basic(get.url));
        if authorization.is_some() && !may_carry_credentials(get.url) {
            return Err(Cause::Refused(
                "a password or token is not sent in the clear, and the address uses http; change the address to https"
                    .into(),
            ));
        }
        let mut url = without_credentials(get.url);
        for _ in 0..=MAX_REDIRECTS {
            let response = self.call(&url, authorization.as_deref().filter(|_| url.origin() == get.url.origin()))?;
            let header = |name: &str| response.headers().get(name)?.to_str().ok();
            match (response.status().as_u16(), header("location").and_then(|location| url.join(location).ok())) {
                (status, _) if successes.contains(&status) => return Ok((response, url)),
                (300..400, Some(next)) if next.scheme() == "https" || next.scheme() == url.scheme() => {
                    url = without_credentials(&next);
                }
                (300..400, Some(_)) => {
                    return Err(Cause::Refused("the server redirects away from https, which is not allowed".into()));
                }
                (status, _) => {
                    let wait = header("retry-after").and_then(|seconds| seconds.parse().ok()).map(Duration::from_secs);
                    match wait.filter(|_| matches!(status, 429 | 503)) {
                        Some(wait) if wait > LONGEST_NAMED_WAIT => {
                            return Err(Cause::Refused(format!(
                                "the server asks for a wait of {} s before the next request; try again later",
                                wait.as_secs()
                            )));
                        }
                        wait => named_wait.set(wait.unwrap_or_default()),
                    }
                    return Err(Cause::Status(status));
                }
            }
        }
        Err(Cause::Refused(format!("the server redirects over {MAX_REDIRECTS} times")))
    }
}

fn save<W: Write>(body: Body, get: &Get<'_>, open: &impl Fn(Option<u64>) -> io::Result<W>) -> Result<W, Cause> {
    if body.content_length().is_some_and(|length| length > get.limit) {
        return Err(Cause::TooLarge(get.limit));
    }
    let mut sink = open(body.content_length()).map_err(Cause::Write)?;
    let (mut reader, mut buffer, mut received) = (body.into_reader(), vec![0; 64 << 10], 0);
    loop {
        let length = reader.read(&mut buffer).map_err(ureq::Error::from)?;
        received += length as u64;
        match length {
            0 => return Ok(sink),
            _ if received > get.limit => return Err(Cause::TooLarge(get.limit)),
            _ => sink.write_all(&buffer[..length]).map_err(Cause::Write)?,
        }
    }
}

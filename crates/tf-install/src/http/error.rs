//! Why a request failed.

use std::io;

use url::Url;

use crate::credentials::without_credentials;

#[derive(Debug, thiserror::Error)]
#[error("cannot get {url}: {cause}")]
pub struct Error {
    /// Without credentials.
    url: String,
    pub cause: Cause,
}

#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error("the server answered {0}{advice}", advice = advice(*.0))]
    Status(u16),
    #[error("the connection failed or was cut short ({0}); check the network and any proxy, and try again")]
    Connection(String),
    #[error("the server went silent, so the request timed out; try again")]
    Silence,
    #[error("the file is over the limit of {} MiB", .0 >> 20)]
    TooLarge(u64),
    #[error("{0}")]
    Refused(String),
    #[error("the file cannot be saved ({0}); check the free space")]
    Write(io::Error),
}

impl Error {
    pub(super) fn new(url: &Url, cause: Cause) -> Self {
        Self { url: without_credentials(url).into(), cause }
    }

    /// Object stores answer 403 for a file that they don't have.
    pub(crate) fn is_absent(&self) -> bool {
        matches!(self.cause, Cause::Status(403 | 404 | 410))
    }
}

impl Cause {
    /// The cause without advice on how to fix it, for a request that is about to be tried again.
    pub(super) fn in_short(&self) -> String {
        match self {
            Self::Status(status) => format!("the server answered {status}"),
            Self::Connection(cause) => format!("the connection failed ({cause})"),
            Self::Silence => "the server went silent".into(),
            other => other.to_string(),
        }
    }
}

fn advice(status: u16) -> &'static str {
    match status {
        203 => " with a sign-in page: the credentials are missing or malformed",
        401 => " Unauthorized: the credentials are missing, wrong or expired",
        403 => " Forbidden: the credentials don't allow access, or the address does not exist",
        404 => " Not Found: the address does not exist, or it is private and the credentials are missing",
        429 | 500.. => "; try again later",
        _ => "",
    }
}

impl From<ureq::Error> for Cause {
    fn from(error: ureq::Error) -> Self {
        match error {
            ureq::Error::Timeout(_) => Self::Silence,
            ureq::Error::Io(error) => match tls_verifier::tls_error(&error) {
                Some(cause) => Self::Refused(format!("TLS failed: {}", tls_verifier::explain(cause))),
                None => Self::Connection(error.to_string()),
            },
            ureq::Error::Other(cause) => Self::Refused(cause.to_string()),
            ureq::Error::Http(_) => {
                Self::Refused("the token holds characters that an HTTP header cannot hold, such as a line break".into())
            }
            other => Self::Connection(other.to_string()),
        }
    }
}

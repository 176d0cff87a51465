//! Which faults are worth another try, and for how long.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Result, anyhow};
use backon::{ExponentialBuilder, Retryable};
use http::{HeaderMap, StatusCode};

use crate::output::progress;

/// The pause doubles after each try, so six retries wait 31.5 s in all.
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const RETRIES: usize = 6;
/// GitHub's documentation asks for this wait when a rate limit does not say how long to wait.
const UNNAMED_WAIT: Duration = Duration::from_secs(60);
/// GitHub's rate limits reset every hour, so xtask does not wait any longer than that.
const LONGEST_WAIT: Duration = Duration::from_secs(61 * 60);

#[derive(Debug)]
pub struct Failure {
    pub status: Option<StatusCode>,
    pub retry: Retry,
    pub error: anyhow::Error,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Retry {
    Never,
    Soon,
    /// The server named this wait.
    After(Duration),
    /// Retry only once, because each try is slow: a connection that timed out, or a rate limit of unknown length.
    Once(Duration),
}

impl Failure {
    pub fn passing(error: anyhow::Error) -> Self {
        Self { status: None, retry: Retry::Soon, error }
    }
}

/// A local error, such as a full disk. A retry would not help.
impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self { status: None, retry: Retry::Never, error: error.into() }
    }
}

impl Retry {
    pub fn for_reply(status: StatusCode, headers: &HeaderMap, message: &str, now: SystemTime) -> Self {
        let number = |name: &str| headers.get(name)?.to_str().ok()?.parse::<u64>().ok();
        let may_be_limit = matches!(status, StatusCode::FORBIDDEN | StatusCode::TOO_MANY_REQUESTS);
        if !may_be_limit && !status.is_server_error() && status != StatusCode::REQUEST_TIMEOUT {
            return Self::Never;
        }
        if let Some(seconds) = number("retry-after") {
            return Self::After(Duration::from_secs(seconds));
        }
        if !may_be_limit {
            return Self::Soon;
        }
        if let (Some(0), Some(reset)) = (number("x-ratelimit-remaining"), number("x-ratelimit-reset")) {
            let now = now.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
            return Self::After(Duration::from_secs(reset.saturating_sub(now).saturating_add(1)));
        }
        if status == StatusCode::TOO_MANY_REQUESTS || message.to_lowercase().contains("rate limit") {
            return Self::Once(UNNAMED_WAIT);
        }
        Self::Never
    }
}

/// Runs `attempt` until it succeeds or no retry is left. `attempt` must not retry by itself.
pub async fn persist<T, F>(task: &str, attempt: impl FnMut() -> F) -> Result<T>
where
    F: Future<Output = Result<T, Failure>>,
{
    let mut has_waited_once = false;
    let mut tries = 1;
    let result = attempt
        .retry(ExponentialBuilder::new().with_min_delay(FIRST_PAUSE).with_max_times(RETRIES))
        .adjust(|failure: &Failure, pause: Option<Duration>| match failure.retry {
            Retry::Never => None,
            Retry::Soon => pause,
            Retry::After(wait) => pause.filter(|_| wait <= LONGEST_WAIT).map(|pause| pause.max(wait)),
            Retry::Once(wait) => pause.filter(|_| !std::mem::replace(&mut has_waited_once, true)).and(Some(wait)),
        })
        .notify(|failure: &Failure, pause: Duration| {
            tries += 1;
            progress::warn(format!(
                "cannot {task} yet: {:#}; trying again in {:.1} s",
                failure.error,
                pause.as_secs_f32()
            ));
        })
        .await;
    result.map_err(|Failure { retry, error, .. }| match retry {
        Retry::Never => anyhow!("cannot {task}: {error:#}"),
        Retry::After(wait) => anyhow!("cannot {task}: {error:#}. Run this command again in {} s", wait.as_secs()),
        _ => anyhow!("cannot {task} in {tries} tries: {error:#}. Run this command again later. Finished work is kept"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judge(status: u16, headers: &[(&'static str, &str)], message: &str) -> Retry {
        let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        Retry::for_reply(status.try_into().unwrap(), &headers, message, UNIX_EPOCH + Duration::from_secs(1000))
    }

    #[test]
    fn waits_follow_what_the_server_says() {
        let after = |seconds| Retry::After(Duration::from_secs(seconds));
        let spent = [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "1030")];
        assert_eq!(judge(429, &[("retry-after", "7"), spent[0], spent[1]], ""), after(7));
        assert_eq!(judge(403, &spent, ""), after(31));
        assert_eq!(judge(403, &[spent[0], ("x-ratelimit-reset", "5")], ""), after(1));
        assert_eq!(judge(403, &[], "You have exceeded a secondary rate limit"), Retry::Once(UNNAMED_WAIT));
        assert_eq!(judge(502, &[], ""), Retry::Soon);
    }

    #[test]
    fn refusals_are_final() {
        assert_eq!(judge(403, &[("x-ratelimit-remaining", "99"), ("x-ratelimit-reset", "1030")], "No"), Retry::Never);
        assert_eq!(judge(401, &[], ""), Retry::Never);
        assert_eq!(judge(404, &[], ""), Retry::Never);
    }
}

//! The ways in which GitHub and the network fail, and what each does to a request.

use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use crate::Route;
use crate::api::{Reply, Storing};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum When {
    /// This number of matching requests, starting with the next one.
    Times(usize),
    /// Every matching request for this long, from the first one.
    For(Duration),
    Always,
}

/// A request that meets a fault has no effect, unless the fault's description says otherwise.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Fault {
    /// The request is handled as usual. This lets some requests pass before a later fault.
    None,
    /// A proxy's error page, with this status.
    Html(u16),
    /// GitHub's form of error, with this status and message.
    Json(u16, String),
    /// 502. An upload leaves an asset in state `starter`, with its name and size but no bytes.
    BadGatewayLeavingStarter,
    /// The request takes effect, and the connection closes without a reply.
    DropAfterHandling,
    DropBeforeHandling,
    /// The request takes effect, and the connection closes halfway through the reply's body.
    CutBody,
    /// An upload succeeds, but with one byte changed; the digest is that of the stored bytes. Other kinds of request
    /// are not affected.
    CorruptStored,
    /// 429, with a `Retry-After` of this many seconds.
    RetryAfter(u64),
    /// 403, with no requests remaining until this many seconds from now.
    RateLimitReset(u64),
    /// 403 that names no wait.
    SecondaryRateLimit,
    /// No reply, for as long as the client waits.
    Hang,
}

/// What the client gets.
pub enum Delivery {
    Whole(Reply),
    Half(Reply),
    Disconnect,
    Silence,
}

#[derive(Default)]
pub struct Faults(Vec<Injected>);

struct Injected {
    route: Route,
    when: When,
    fault: Fault,
    first_met: Option<Instant>,
}

impl Injected {
    fn is_used_up(&self) -> bool {
        match self.when {
            When::Times(left) => left == 0,
            When::For(time) => self.first_met.is_some_and(|start| start.elapsed() >= time),
            When::Always => false,
        }
    }
}

impl Faults {
    pub fn add(&mut self, route: Route, when: When, fault: Fault) {
        self.0.push(Injected { route, when, fault, first_met: None });
    }

    pub fn take(&mut self, route: Route) -> Option<Fault> {
        let injected =
            self.0.iter_mut().find(|each| [route, Route::Any].contains(&each.route) && !each.is_used_up())?;
        injected.first_met.get_or_insert_with(Instant::now);
        if let When::Times(left) = &mut injected.when {
            *left -= 1;
        }
        Some(injected.fault.clone())
    }
}

pub fn deliver(fault: Option<Fault>, route: Route, handle: impl FnOnce(Storing) -> Reply) -> Delivery {
    const SECONDARY_LIMIT: &str = "You have exceeded a secondary rate limit. Please wait before you try again.";

    let Some(fault) = fault else { return Delivery::Whole(handle(Storing::Intact)) };
    Delivery::Whole(match fault {
        Fault::None => handle(Storing::Intact),
        Fault::Html(status) => error_page(status),
        Fault::Json(status, message) => Reply::error(status, &message),
        Fault::BadGatewayLeavingStarter => {
            if route == Route::Upload {
                handle(Storing::Starter);
            }
            error_page(502)
        }
        Fault::DropAfterHandling => {
            handle(Storing::Intact);
            return Delivery::Disconnect;
        }
        Fault::DropBeforeHandling => return Delivery::Disconnect,
        Fault::CutBody => return Delivery::Half(handle(Storing::Intact)),
        Fault::CorruptStored => handle(Storing::Corrupt),
        Fault::RetryAfter(seconds) => Reply::error(429, SECONDARY_LIMIT).with("retry-after", seconds),
        Fault::RateLimitReset(seconds) => {
            let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
            Reply::error(403, "API rate limit exceeded")
                .with("x-ratelimit-remaining", 0)
                .with("x-ratelimit-reset", now.saturating_add(seconds))
        }
        Fault::SecondaryRateLimit => Reply::error(403, SECONDARY_LIMIT),
        Fault::Hang => return Delivery::Silence,
    })
}

fn error_page(status: u16) -> Reply {
    let page =
        "<!DOCTYPE html>\n<html><head><title>Unicorn!</title></head><body>No server is available.</body></html>\n";
    Reply::new(status, page).with("content-type", "text/html")
}

//! Reads a list that comes in pages. GitHub can time out on a large page, and can fail on the late pages of a long list.

use std::cell::Cell;

use http::header::LINK;
use http::{Method, StatusCode};
use serde::de::{DeserializeOwned, IgnoredAny};

use super::retry::{Failure, Retry};
use super::transport::Transport;
use crate::output::progress;

/// Each size divides the one before it, so a list can go on in smaller pages from where it is.
const PAGE_SIZES: [usize; 3] = [100, 25, 5];
const MAX_ITEMS: usize = 10_000;

/// What one run has learnt about a server's lists.
#[derive(Default)]
pub struct Paging {
    /// How many of `PAGE_SIZES` are too large. GitHub takes 10 s to time out, so such a size is not tried again.
    too_large: Cell<usize>,
    has_warned: Cell<bool>,
}

struct Page<T> {
    items: Vec<T>,
    /// The offset of the next page, if there is one.
    next: Option<usize>,
}

impl Transport {
    /// Returns the items, and whether the list is complete.
    pub async fn get_pages<T: DeserializeOwned>(&self, url: &str) -> Result<(Vec<T>, bool), Failure> {
        let (mut all, mut offset) = (Vec::new(), 0);
        let cause = loop {
            let mut page = self.page_at(url, offset).await;
            if offset > 0 && page.as_ref().is_err_and(is_server_error) {
                // In an outage the list's start fails too, and the caller must wait instead of using a short list.
                self.get::<IgnoredAny>(&format!("{url}?per_page=1")).await?;
                page = self.page_at(url, offset).await;
            }
            let Page { items, next } = match page {
                Err(failure) if offset > 0 && ends_the_list(&failure) => break failure.error.to_string(),
                other => other?,
            };
            all.extend(items);
            match next {
                None => return Ok((all, true)),
                Some(next) if next >= MAX_ITEMS => break format!("xtask reads at most {MAX_ITEMS} entries"),
                Some(next) => offset = next,
            }
        };
        if !self.paging.has_warned.replace(true) {
            progress::warn(format!(
                "the list {url} could not be read to its end, so this run sees only the first {} entries: {cause}",
                all.len()
            ));
        }
        Ok((all, false))
    }

    async fn page_at<T: DeserializeOwned>(&self, url: &str, offset: usize) -> Result<Page<T>, Failure> {
        let mut too_large = self.paging.too_large.get();
        loop {
            let size = PAGE_SIZES[too_large];
            let page = format!("{url}?per_page={size}&page={}", offset / size + 1);
            match self.json(Method::GET, &page, None).await {
                Err(failure) if took_too_long(&failure) && too_large + 1 < PAGE_SIZES.len() => too_large += 1,
                other => {
                    let (items, headers) = other?;
                    // Another list may have found a smaller size meanwhile.
                    self.paging.too_large.update(|known| known.max(too_large));
                    let links = headers.get(LINK).and_then(|links| links.to_str().ok()).unwrap_or_default();
                    return Ok(Page { items, next: links.contains("\"next\"").then_some(offset + size) });
                }
            }
        }
    }
}

fn is_server_error(failure: &Failure) -> bool {
    failure.retry == Retry::Soon && failure.status.is_some_and(|status| status.is_server_error())
}

fn took_too_long(failure: &Failure) -> bool {
    is_server_error(failure) && matches!(failure.status, Some(StatusCode::GATEWAY_TIMEOUT | StatusCode::BAD_GATEWAY))
}

fn ends_the_list(failure: &Failure) -> bool {
    is_server_error(failure)
        || matches!(failure.status, Some(StatusCode::UNPROCESSABLE_ENTITY | StatusCode::BAD_REQUEST))
}

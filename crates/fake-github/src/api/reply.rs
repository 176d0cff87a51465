//! The forms of GitHub's replies: errors and pages.

use bytes::Bytes;
use serde_json::{Value, json};

use crate::call::Call;
use crate::store::Store;

const DEFAULT_PAGE_SIZE: usize = 30;
const MAX_PAGE_SIZE: usize = 100;
const MAX_LISTED: usize = 1000;
const DOCUMENTATION: &str = "https://docs.github.com/rest";

pub struct Reply {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Bytes,
}

impl Reply {
    pub fn new(status: u16, body: impl Into<Bytes>) -> Self {
        Self { status, headers: Vec::new(), body: body.into() }
    }

    pub fn with(mut self, header: &'static str, value: impl ToString) -> Self {
        self.headers.push((header, value.to_string()));
        self
    }

    pub fn json(status: u16, body: impl Into<Value>) -> Self {
        Self::new(status, body.into().to_string()).with("content-type", "application/json; charset=utf-8")
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::json(status, json!({ "message": message, "documentation_url": DOCUMENTATION }))
    }

    pub fn not_found() -> Self {
        Self::error(404, "Not Found")
    }

    pub fn invalid(resource: &str, field: &str, code: &str) -> Self {
        let errors = json!([{ "resource": resource, "code": code, "field": field }]);
        Self::json(422, json!({ "message": "Validation Failed", "errors": errors, "documentation_url": DOCUMENTATION }))
    }

    /// The page of `items` that `call` asks for.
    pub fn page<T>(call: &Call, store: &Store, items: impl Iterator<Item = T>, view: impl Fn(T) -> Value) -> Self {
        let number = |name: &str| call.query.get(name)?.parse::<usize>().ok().filter(|number| *number > 0);
        let size = number("per_page").unwrap_or(DEFAULT_PAGE_SIZE).min(MAX_PAGE_SIZE);
        let page = number("page").unwrap_or(1);
        let offset = (page - 1).saturating_mul(size);
        if store.largest_page.is_some_and(|largest| size > largest) {
            return Self::error(504, "We couldn't respond to your request in time.");
        }
        if store.readable_entries.is_some_and(|readable| offset >= readable) {
            return Self::error(500, "Server Error");
        }
        if offset >= MAX_LISTED {
            return Self::error(422, "Only the first 1000 results are available.");
        }
        let items: Vec<T> = items.collect();
        let last = items.len().div_ceil(size);

        let link = |page: usize, relation: &str| {
            format!("<{}{}?per_page={size}&page={page}>; rel=\"{relation}\"", call.origin, call.head.uri.path())
        };
        let mut links = Vec::new();
        if page < last {
            links.extend([link(page + 1, "next"), link(last, "last")]);
        }
        if page > 1 {
            links.extend([link(page - 1, "prev"), link(1, "first")]);
        }
        let shown: Value = items.into_iter().skip(offset).take(size).map(view).collect();
        let reply = Self::json(200, shown);
        if links.is_empty() { reply } else { reply.with("link", links.join(", ")) }
    }
}

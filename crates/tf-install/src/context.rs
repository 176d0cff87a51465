//! What the steps of an install share: the caller's options, the folder in the store and the HTTP client.

use std::cell::OnceCell;
use std::path::Path;

use tf_versions::Tool;
use url::Url;

use crate::http::{Client, Get};
use crate::store::Shelf;
use crate::{Error, Mirror, Progress, Store};

pub struct Options<'a> {
    pub tool: Tool,
    pub store: &'a Store,
    pub mirror: Option<&'a Mirror>,
    /// A certificate to trust in place of the vendor's.
    pub signing_key: Option<&'a Path>,
    pub offline: bool,
    /// Looks up an environment variable, such as HTTPS_PROXY or SSL_CERT_FILE.
    pub variable: &'a dyn Fn(&str) -> Option<String>,
    pub progress: Progress<'a>,
}

pub struct Context<'a> {
    pub options: Options<'a>,
    pub shelf: Shelf,
    client: OnceCell<Client>,
}

impl<'a> Context<'a> {
    pub fn new(options: Options<'a>, shelf: Shelf) -> Self {
        Self { options, shelf, client: OnceCell::new() }
    }

    /// Downloads a file of at most `limit` bytes into memory.
    pub fn fetch(&self, url: &Url, limit: u64) -> Result<Vec<u8>, Error> {
        let get = Get { url, bearer_token: None, limit };
        Ok(self.client()?.stream_with_progress(&get, |_| Ok(Vec::new()), self.options.progress)?)
    }

    /// The client is made on first use, because most runs download nothing.
    pub fn client(&self) -> Result<&Client, Error> {
        match self.client.get() {
            Some(client) => Ok(client),
            None => Client::new(self.options.variable).map(|client| self.client.get_or_init(|| client)),
        }
    }
}

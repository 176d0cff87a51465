//! What the steps of an install share: the caller's options, the folder in the store and the HTTP client.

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
    pub client: Client<Progress<'a>>,
}

impl<'a> Context<'a> {
    pub fn new(options: Options<'a>, shelf: Shelf) -> Self {
        Self { client: Client::new(options.variable, options.progress), options, shelf }
    }

    /// Downloads a file of at most `limit` bytes into memory.
    pub fn fetch(&self, url: &Url, limit: u64) -> Result<Vec<u8>, Error> {
        let get = Get { url, bearer_token: None, limit };
        Ok(self.client.fetch(&get, |_| Ok(Vec::new()))?.0)
    }
}

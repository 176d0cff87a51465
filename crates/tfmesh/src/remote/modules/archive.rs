//! Downloads a module's zip or tar.gz.

use std::fs::File;
use std::io::Seek;

use anyhow::{Context, Result, ensure};
use signed_sums::{Digest, HashingWriter};
use tf_install::http::{Client, Get, may_carry_credentials};
use url::Url;

use super::store::Store;
use super::unpack::MAX_DOWNLOAD;
use crate::remote::cache::emptied;

const FORMATS: [&str; 3] = ["zip", "tar.gz", "tgz"];
/// These parameters are for Terraform, and do not reach the server.
const FORMAT: &str = "archive";
const CHECKSUM: &str = "checksum";

/// This type has no `Debug`, because it holds a token.
pub struct Archive {
    pub url: Url,
    pub token: Option<String>,
    /// The SHA-256 that the source asks for, in lower case.
    pub checksum: Option<String>,
}

impl Archive {
    /// None for another format.
    pub fn of_source(address: &str) -> Result<Option<Self>> {
        let mut url = Url::parse(address).context("the source is not a valid URL")?;
        let parameter = |name: &str| url.query_pairs().find(|(key, _)| key == name).map(|(_, it)| it.to_lowercase());
        let is_supported = match parameter(FORMAT) {
            Some(format) => FORMATS.contains(&format.as_str()),
            None => FORMATS.iter().any(|format| url.path().ends_with(&format!(".{format}"))),
        };
        let is_sha256 = |text: &String| text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        let checksum = parameter(CHECKSUM).map(|text| text.trim_start_matches("sha256:").into()).filter(is_sha256);

        // The other parameters may be signed, so they keep their order and their spelling.
        let is_for_the_server = |pair: &&str| ![FORMAT, CHECKSUM, ""].contains(&pair.split('=').next().unwrap_or(pair));
        let query = Vec::from_iter(url.query().unwrap_or_default().split('&').filter(is_for_the_server)).join("&");
        url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
        Ok((is_supported && may_carry_credentials(&url)).then_some(Self { url, token: None, checksum }))
    }

    pub fn download(&self, client: &Client, store: &Store) -> Result<(File, Digest)> {
        ensure!(may_carry_credentials(&self.url), "tfmesh fetches a module only over https");
        let mut file = store.scratch_file()?;
        let get = Get { url: &self.url, bearer_token: self.token.as_deref(), limit: MAX_DOWNLOAD };
        let (_, digest) = client.fetch(&get, |_| emptied(&file).map(HashingWriter::new))?.0.finish();
        if let Some(expected) = &self.checksum {
            ensure!(
                *expected == digest.to_string(),
                "the archive's checksum is {digest}, but the source says {expected}"
            );
        }
        file.rewind()?;
        Ok((file, digest))
    }
}

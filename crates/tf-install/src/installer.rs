//! From a request to a binary in the store.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::time::Duration;

use signed_sums::Digest;
use tf_versions::{Request, Tool, Version};

use crate::download::Download;
use crate::http::{Client, without_credentials};
use crate::signer::Signer;
use crate::store::Shelf;
use crate::vendor::{Vendor, locate};
use crate::{Error, Mirror, Progress, Store, published};

/// How long `latest` keeps its meaning.
const LIST_LIFETIME: Duration = Duration::from_secs(60 * 60);

pub struct Options<'a> {
    pub tool: Tool,
    pub store: &'a Store,
    pub mirror: Option<&'a Mirror>,
    /// A certificate to trust in place of the vendor's.
    pub signing_key: Option<&'a Path>,
    pub offline: bool,
    /// Looks up the environment, for proxies and `SSL_CERT_FILE`.
    pub variable: &'a dyn Fn(&str) -> Option<String>,
    pub progress: Progress<'a>,
}

pub struct Installer<'a> {
    pub(crate) options: Options<'a>,
    pub(crate) shelf: Shelf,
    pub(crate) signer: Signer,
    client: OnceCell<Client>,
}

impl<'a> Installer<'a> {
    pub fn new(options: Options<'a>) -> Result<Self, Error> {
        let signer = options.signing_key.map_or(Ok(Signer::Vendor(Vendor::of(options.tool))), Signer::read)?;
        let shelf = options.store.shelf(&signer.fingerprint(), options.tool);
        Ok(Self { options, shelf, signer, client: OnceCell::new() })
    }

    /// Where the version is, or will be.
    pub fn program(&self, version: &Version) -> PathBuf {
        self.shelf.program(version)
    }

    /// Prefers what is installed, and then asks nobody.
    pub fn resolve(&self, request: &Request) -> Result<Version, Error> {
        if let Request::Exact(version) = request {
            return Ok(version.clone());
        }
        if (self.options.offline || matches!(request, Request::Range(_)))
            && let Some(installed) = request.select(&self.shelf.versions()?)
        {
            return Ok(installed.clone());
        }
        self.check_online(request)?;

        // Mirrors can differ in what they hold.
        let source = without_credentials(&locate(Vendor::of(self.options.tool).list, self.options.mirror)?);
        let name = format!("releases-{:.16}", Digest::of(source.as_str().as_bytes()));
        let from_memory = || {
            let (lines, _) = self.shelf.recall(&name).filter(|(_, age)| *age < LIST_LIFETIME)?;
            request.select(&Vec::from_iter(String::from_utf8_lossy(&lines).lines().flat_map(str::parse))).cloned()
        };
        if let Some(version) = from_memory() {
            return Ok(version);
        }
        let _lock = self.shelf.lock(&name, &drop)?;
        if let Some(version) = from_memory() {
            return Ok(version);
        }
        let versions = published(self.options.tool, self.options.mirror, self.client()?)?;
        self.shelf.remember(&name, String::from_iter(versions.iter().map(|each| format!("{each}\n"))).as_bytes())?;
        request.select(&versions).cloned().ok_or_else(|| {
            let newest = Request::Latest(None).select(&versions).map_or("none".into(), Version::to_string);
            let tool = self.options.tool;
            Error::Unavailable(format!(
                "no release of {tool} at {source} satisfies `{request}`; the newest is {newest}"
            ))
        })
    }

    /// Returns the binary's path, and downloads it first unless it is there.
    pub fn install(&self, version: &Version) -> Result<PathBuf, Error> {
        let program = self.program(version);
        if !program.is_file() {
            self.check_online(version)?;
            let _lock = self.shelf.lock(&version.to_string(), self.options.progress)?;
            if !program.is_file() {
                Download { installer: self, version }.install()?;
            }
        }
        #[cfg(unix)]
        crate::store::restore_mode(&program).map_err(Error::store(&program))?;
        Ok(program)
    }

    /// Made on first use, since most runs need none.
    pub(crate) fn client(&self) -> Result<&Client, Error> {
        match self.client.get() {
            Some(client) => Ok(client),
            None => Client::new(self.options.variable).map(|client| self.client.get_or_init(|| client)),
        }
    }

    fn check_online(&self, wanted: &dyn std::fmt::Display) -> Result<(), Error> {
        if !self.options.offline {
            return Ok(());
        }
        Err(Error::Unavailable(format!(
            "{} {wanted} is not installed in {}, and `offline` forbids a download; run `install` where there is a \
             network, with the same `signing_key` if any, and copy the store",
            self.options.tool,
            self.shelf.folder.display()
        )))
    }
}

//! Turns a request such as `~> 1.5.0` into a version, and installs that version in the store.

use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use signed_sums::Digest;
use tf_versions::{Request, Version};

use crate::context::{Context, Options};
use crate::credentials::without_credentials;
use crate::download::Download;
use crate::signer::Signer;
use crate::vendor::{Vendor, list, locate};
use crate::{Error, usage};

/// How long the list of releases is cached. `latest` means the same version for this long.
const LIST_LIFETIME: Duration = Duration::from_secs(60 * 60);

pub struct Installer<'a> {
    context: Context<'a>,
    signer: Signer,
}

impl<'a> Installer<'a> {
    pub fn new(options: Options<'a>) -> Result<Self, Error> {
        let signer = options.signing_key.map_or(Ok(Signer::Vendor(Vendor::of(options.tool))), Signer::read)?;
        let shelf = options.store.shelf(&signer.fingerprint(), options.tool);
        Ok(Self { context: Context::new(options, shelf), signer })
    }

    /// The path of the version's binary, whether or not the version is installed.
    pub fn program(&self, version: &Version) -> PathBuf {
        self.context.shelf.program(version)
    }

    /// The version for a request. If an installed version satisfies a range, that version is taken and no server is
    /// asked.
    pub fn resolve(&self, request: &Request) -> Result<Version, Error> {
        let Context { options, shelf, .. } = &self.context;
        if let Request::Exact(version) = request {
            return Ok(version.clone());
        }
        if (options.offline || matches!(request, Request::Range(_)))
            && let Some(installed) = request.select(&shelf.versions()?)
        {
            return Ok(installed.clone());
        }
        self.check_online(request)?;

        // Each mirror gets its own cached list, because mirrors can hold different releases.
        let source = without_credentials(&locate(Vendor::of(options.tool).list, options.mirror)?);
        let name = format!("releases-{:.16}", Digest::of(source.as_str().as_bytes()));
        let from_memory = || {
            let (lines, _) = shelf.recall(&name).filter(|(_, age)| *age < LIST_LIFETIME)?;
            request.select(&Vec::from_iter(String::from_utf8_lossy(&lines).lines().flat_map(str::parse))).cloned()
        };
        if let Some(version) = from_memory() {
            return Ok(version);
        }
        let _lock = shelf.lock(&name, options.progress)?;
        if let Some(version) = from_memory() {
            return Ok(version);
        }
        let versions = list(options.tool, options.mirror, &|url, limit| self.context.fetch(url, limit))?;
        shelf.remember(&name, String::from_iter(versions.iter().map(|each| format!("{each}\n"))).as_bytes())?;
        request.select(&versions).cloned().ok_or_else(|| {
            let newest = Request::Latest(None).select(&versions).map_or("none".into(), Version::to_string);
            let tool = options.tool;
            Error::Unavailable(format!(
                "no release of {tool} at {source} satisfies `{request}`; the newest is {newest}"
            ))
        })
    }

    /// Downloads the version unless it is installed, and returns the path of its binary.
    pub fn install(&self, version: &Version) -> Result<PathBuf, Error> {
        let Context { options, shelf, .. } = &self.context;
        let program = self.program(version);
        if !program.is_file() {
            self.check_online(version)?;
            let _lock = shelf.lock(&version.to_string(), options.progress)?;
            if !program.is_file() {
                Download { context: &self.context, signer: &self.signer, version }.install()?;
            }
        }
        #[cfg(unix)]
        crate::store::restore_mode(&program).map_err(Error::store(&program))?;
        Ok(program)
    }

    /// Like [`Self::install`], but also records the use. `prune` leaves the version alone while the returned file is
    /// open.
    pub fn install_and_hold(&self, version: &Version) -> Result<(PathBuf, Option<File>), Error> {
        self.install(version)?;
        let hold = usage::hold(&self.context.shelf, version);
        // A `prune` may have removed the version before the lock was taken.
        Ok((self.install(version)?, hold))
    }

    fn check_online(&self, wanted: &dyn std::fmt::Display) -> Result<(), Error> {
        let Context { options, shelf, .. } = &self.context;
        if !options.offline {
            return Ok(());
        }
        Err(Error::Unavailable(format!(
            "{} {wanted} is not installed in {}, and `offline` forbids a download. Run `install` on a machine with a \
             network, and copy its store here. If you set `signing_key`, use the same key on both machines",
            options.tool,
            shelf.folder.display()
        )))
    }
}

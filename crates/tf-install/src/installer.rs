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
use crate::vendor::{Vendor, locate, published};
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
        // The cache only saves requests, so a user who cannot write to the store goes without it.
        let lock = shelf.lock(&name, options.progress).ok();
        if let Some(version) = from_memory() {
            return Ok(version);
        }
        let versions = published(options.tool, options.mirror, &self.context.client)?;
        if lock.is_some() {
            let _ =
                shelf.remember(&name, String::from_iter(versions.iter().map(|each| format!("{each}\n"))).as_bytes());
        }
        request.select(&versions).cloned().ok_or_else(|| {
            let newest = Request::Latest(None).select(&versions).map_or("none".into(), Version::to_string);
            let tool = options.tool;
            Error::Unavailable(format!(
                "no release of {tool} at {source} satisfies `{request}`; the newest is {newest}"
            ))
        })
    }

    /// Whether the version can run without a download.
    pub fn has(&self, version: &Version) -> bool {
        self.context.shelf.is_whole(version)
    }

    /// Downloads the version unless it is installed and whole, and records the use. Returns the path of the binary, and
    /// a file that keeps `prune` from removing the version while the file is open.
    pub fn install(&self, version: &Version) -> Result<(PathBuf, Option<File>), Error> {
        let Context { options, shelf, .. } = &self.context;
        let program = self.program(version);
        if !self.has(version) {
            self.check_downloadable(version)?;
        }
        // The hold comes first, or `prune` could remove the binary between any two steps of the install.
        let hold = usage::hold(shelf, version);
        if !self.has(version) {
            // `prune` may have removed the version just before the hold.
            self.check_downloadable(version)?;
            let lock = shelf.lock(&version.to_string(), options.progress)?;
            if !self.has(version) {
                if program.is_file() {
                    (options.progress)(format!("{} is empty or cut short; installing it again", program.display()));
                }
                Download { context: &self.context, signer: &self.signer, version }.install(&lock)?;
            }
        }
        #[cfg(unix)]
        crate::store::restore_mode(&program).map_err(Error::store(&program))?;
        Ok((program, hold))
    }

    fn check_downloadable(&self, version: &Version) -> Result<(), Error> {
        let program = self.program(version);
        if self.context.options.offline && program.is_file() {
            return Err(Error::Unavailable(format!(
                "{} is empty or cut short, and `offline` forbids a download. Copy the store here again, or run \
                 `install {version}` without `offline`",
                program.display()
            )));
        }
        self.check_online(version)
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

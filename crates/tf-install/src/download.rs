//! Downloads one release. The steps are: fetch the checksums, verify their signature, check the archive against the
//! checksums, and only then unpack the binary.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use signed_sums::{Certificate, HashingWriter, VerifiedSums};
use tf_versions::Version;
use url::Url;

use crate::context::Context;
use crate::credentials::without_credentials;
use crate::http::Get;
use crate::signer::{MAX_SMALL_FILE, Signer};
use crate::store::{has_content, platform, record_size};
use crate::vendor::Vendor;
use crate::{Error, Progress, archive};

/// The archives are about 30 MB.
const MAX_ARCHIVE: u64 = 512 << 20;
const PROGRESS_INTERVAL: Duration = Duration::from_secs(2);

pub struct Download<'a> {
    pub context: &'a Context<'a>,
    pub signer: &'a Signer,
    pub version: &'a Version,
}

impl Download<'_> {
    /// `lock` is the version's lock file, which the caller holds.
    pub fn install(&self, lock: &File) -> Result<(), Error> {
        let Self { context: Context { options, shelf, .. }, signer, .. } = self;
        let (sums_url, sums) = self.fetch_sums()?;
        let sums = self.verify(&sums, &sums_url)?;
        let staging = shelf.stage(self.version)?;
        let archive = staging.folder.join("archive");
        let name = self.fetch_archive(&sums, &sums_url, &archive)?;
        let program = staging.folder.join(shelf.file_name());
        archive::extract(&archive, &name, &program)?;
        if !has_content(&program, 0) {
            return Err(Error::Invalid(format!("`{}` in {name} is empty; check the mirror", shelf.file_name())));
        }
        record_size(lock, &program);
        fs::remove_file(&archive).map_err(Error::store(&archive))?;
        staging.install()?;
        (options.progress)(format!("installed {} {}, signed by {}", options.tool, self.version, signer.fingerprint()));
        Ok(())
    }

    fn vendor(&self) -> &'static Vendor {
        Vendor::of(self.context.options.tool)
    }

    fn name(&self, end: &str) -> String {
        format!("{}_{}_{end}", self.context.options.tool.program(), self.version)
    }

    /// Returns the URL of the checksums too, because the release's other files are in the same folder.
    fn fetch_sums(&self) -> Result<(Url, Vec<u8>), Error> {
        let (name, version, options) = (self.name("SHA256SUMS"), self.version, &self.context.options);
        let (address, tofudl_path) =
            (format!("{}/{name}", (self.vendor().release)(version)), format!("/v{version}/{name}"));
        let found =
            self.vendor().find(&address, &tofudl_path, options.mirror, &|url| self.context.fetch(url, MAX_SMALL_FILE));
        found.map_err(|error| match error.is_absent() {
            true => Error::Unavailable(format!(
                "found no {} {version}; check the version, and the `mirror` setting if you use one ({error})",
                options.tool
            )),
            false => error,
        })
    }

    fn verify(&self, sums: &[u8], sums_url: &Url) -> Result<VerifiedSums, Error> {
        let name = self.name("SHA256SUMS");
        let mut refusal = None;
        for signature_name in self.vendor().signatures.iter().map(|end| format!("{name}{end}")) {
            let signature = match self.context.fetch(&beside(sums_url, &signature_name), MAX_SMALL_FILE) {
                Err(error) if error.is_absent() => continue,
                fetched => fetched?,
            };
            let check = |certificate: &Certificate| {
                let verified = certificate.verify_sums(sums, &signature);
                verified.map_err(|cause| Error::Unverified(format!("{signature_name} is refused: {cause}")))
            };
            match self.signer.with_certificate(self.context, check) {
                Ok(verified) => return Ok(verified),
                Err(error) => refusal = refusal.or(Some(error)),
            }
        }
        let (url, ends) = (without_credentials(sums_url), self.vendor().signatures.join(" or "));
        Err(refusal.unwrap_or_else(|| {
            Error::Unverified(format!("{url} has no signature: no file of that name followed by {ends} exists"))
        }))
    }

    /// Saves the archive at `path`, checks its checksum, and returns the archive's name.
    fn fetch_archive(&self, sums: &VerifiedSums, sums_url: &Url, path: &Path) -> Result<String, Error> {
        let (tool, progress) = (self.context.options.tool, self.context.options.progress);
        let platform = platform();
        let build = self.vendor().build_for(&platform, self.version);
        if build != platform {
            progress(format!(
                "{tool} {} has no build for {platform}; installing the build for {build}, which needs Rosetta",
                self.version
            ));
        }
        let mut absence = None;
        for name in self.vendor().archives.iter().map(|end| self.name(&format!("{build}{end}"))) {
            // `sha256sum --binary` writes `*` before a name, and `sha256sum ./*` writes `./`.
            let listed = ["", "*", "./", "*./"].iter().find_map(|before| sums.get(&format!("{before}{name}")));
            let Some(expected) = listed else { continue };
            let open = |length| Ok(Meter::start(HashingWriter::new(File::create(path)?), &name, length, progress));
            let get = Get { url: &beside(sums_url, &name), bearer_token: None, limit: MAX_ARCHIVE };
            let found = match self.context.client.fetch(&get, open).map(|(meter, _)| meter) {
                Err(error) if error.is_absent() => {
                    absence.get_or_insert(error);
                    continue;
                }
                saved => saved?.inner.finish().1,
            };
            if found != expected {
                let cause = format!("{name} has the checksum {found}, but the signed sums say {expected}");
                return Err(Error::Unverified(format!("{cause}, so the archive was altered or cut short")));
            }
            return Ok(name);
        }
        let unbuilt = match sums.names().next() {
            Some(_) => format!("{tool} {} has no build for {build}; choose another version", self.version),
            None => format!("the signed checksums of {tool} {} list no file; check the mirror", self.version),
        };
        Err(absence.map_or(Error::Unavailable(unbuilt), Error::Http))
    }
}

/// The URL of another file in the same folder.
fn beside(sibling: &Url, name: &str) -> Url {
    let (mut url, folder) = (sibling.clone(), sibling.path().rsplit_once('/').unwrap_or_default().0);
    url.set_path(&format!("{folder}/{name}"));
    url
}

/// Reports a download in plain lines, which suit a terminal, a log and Terragrunt's logger alike.
struct Meter<'a, W> {
    inner: W,
    received: u64,
    of: String,
    reported: Instant,
    progress: Progress<'a>,
}

impl<'a, W> Meter<'a, W> {
    fn start(inner: W, name: &str, length: Option<u64>, progress: Progress<'a>) -> Self {
        progress(format!("downloading {name}"));
        let of = length.map(|length| format!(" of {}", megabytes(length))).unwrap_or_default();
        Self { inner, received: 0, of, reported: Instant::now(), progress }
    }
}

impl<W: Write> Write for Meter<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.inner.write(bytes)?;
        self.received += written as u64;
        if self.reported.elapsed() >= PROGRESS_INTERVAL {
            self.reported = Instant::now();
            (self.progress)(format!("downloaded {}{}", megabytes(self.received), self.of));
        }
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

fn megabytes(bytes: u64) -> String {
    format!("{}.{} MB", bytes / 1_000_000, bytes / 100_000 % 10)
}

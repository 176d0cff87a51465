//! Downloads and verifies a provider's packages. No hash is accepted just because the registry states it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::io::{self, Seek};
use std::sync::{Arc, Once};

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use signed_sums::{Digest, Flaw, HashingWriter, KeyRing, Sums};
use tf_config::Provider;
use tf_install::http::{Cause, Get};
use tf_versions::{Tool, Version};
use url::Url;

use super::cache::{Cache, emptied};
use super::memo::Memo;
use super::registry::{Listed, Reply};
use super::{Remote, content_hash};
use crate::output;
use crate::pin::Address;

const MAX_SMALL_FILE: u64 = 1 << 20;
/// The one registry that may list no signing key. Not every provider's author has given it one.
const MAY_LIST_NO_KEY: &str = "registry.opentofu.org";
/// OpenTofu's own switches. Only the value `true` turns one on.
const ENFORCE_SIGNATURE: &str = "OPENTOFU_ENFORCE_GPG_VALIDATION";
const ENFORCE_EXPIRY: &str = "OPENTOFU_ENFORCE_GPG_EXPIRATION";

#[derive(Clone, PartialEq, Eq)]
pub struct Release {
    pub provider: Provider,
    pub version: Version,
}

impl Hash for Release {
    fn hash<H: Hasher>(&self, state: &mut H) {
        // Equal versions may be spelled differently, and a run locks few versions of one provider.
        self.provider.hash(state);
    }
}

/// One platform's zip, with its digest from the signed checksums. The zip itself may not be downloaded yet.
pub struct Package {
    pub digest: Digest,
    pub sums: Arc<SignedSums>,
    /// The hashes that the registry states for each platform. They are unsigned, so they only serve to recognize a
    /// platform, and are never written.
    pub claimed: BTreeMap<String, Claimed>,
    url: Url,
    token: Option<String>,
}

pub struct SignedSums {
    pub sums: Sums,
    /// The id of the signing key. None only for an unsigned provider from `MAY_LIST_NO_KEY`.
    pub signer: Option<String>,
    key_has_expired: bool,
    flaws: Vec<Flaw>,
}

/// A zip could not be written to disk. No choice of platforms helps with that.
#[derive(Clone, Debug)]
pub struct CannotSave(String);

impl fmt::Display for CannotSave {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

#[derive(Deserialize)]
struct Description {
    filename: String,
    download_url: String,
    shasum: String,
    shasums_url: String,
    shasums_signature_url: Option<String>,
    signing_keys: Option<Keys>,
    packages: Option<BTreeMap<String, Claimed>>,
}

#[derive(Clone, Deserialize)]
pub struct Claimed {
    #[serde(default)]
    pub hashes: Vec<String>,
}

#[derive(Deserialize)]
struct Keys {
    gpg_public_keys: Option<Vec<Key>>,
}

#[derive(Deserialize)]
struct Key {
    ascii_armor: String,
}

pub struct Packages<'a> {
    remote: &'a Remote<'a>,
    cache: Cache,
    /// The key has the tool, because the tools' `host` blocks may lead to different registries.
    packages: Memo<(Tool, Release, String), Arc<Package>>,
    sums: Memo<(Release, Url), Arc<SignedSums>>,
    /// A `Memo` keeps only the text of a failure, so `CannotSave` is part of the answer.
    hashes: Memo<[u8; 32], Result<String, CannotSave>>,
    warnings: Memo<String, ()>,
    cache_warning: Once,
}

impl<'a> Packages<'a> {
    pub fn new(remote: &'a Remote<'a>) -> Self {
        Self {
            remote,
            cache: Cache::new(&remote.network.variables),
            packages: Memo::default(),
            sums: Memo::default(),
            hashes: Memo::default(),
            warnings: Memo::default(),
            cache_warning: Once::new(),
        }
    }

    pub fn versions(&self, tool: Tool, provider: &Provider) -> Result<Arc<[Listed]>> {
        self.remote.registries.listed(tool, &Address::of_provider(provider))
    }

    pub fn is_removed(&self, tool: Tool, provider: &Provider, version: &Version) -> bool {
        self.remote.registries.has_removed(tool, &Address::of_provider(provider), version)
    }

    /// Looks up the package and verifies the release's checksums. This downloads no zip.
    pub fn package(&self, tool: Tool, release: &Release, platform: &str) -> Result<Arc<Package>> {
        self.packages.get((tool, release.clone(), platform.to_owned()), || {
            let path = format!("{}/download/{}", release.version.as_str(), platform.replacen('_', "/", 1));
            let reply: Reply<Description> = self
                .remote
                .registries
                .ask(tool, &Address::of_provider(&release.provider), &path)
                .with_context(|| format!("the registry offers no package for {platform}; check --platform"))?;
            let described = &reply.body;
            let link =
                |link: &str| reply.answered_at.join(link).context("the registry gave a link that is not a valid URL");
            let sums_url = link(&described.shasums_url)?;
            let sums =
                self.sums.get((release.clone(), sums_url.clone()), || self.signed_sums(release, &reply, &sums_url))?;

            let name = &described.filename;
            let digest = sums.sums.get(name).with_context(|| format!("the signed checksums do not list {name:?}"))?;
            ensure!(
                described.shasum.eq_ignore_ascii_case(&digest.to_string()),
                "the registry's checksum of {name:?} is not the one in the signed checksums"
            );
            let url = link(&described.download_url)?;
            let claimed = described.packages.clone().unwrap_or_default();
            Ok(Arc::new(Package { digest, sums, claimed, token: reply.token_for(&url).map(String::from), url }))
        })
    }

    /// A package whose hashes go into a lock file. Unlike the version that it replaces, it must also pass OpenTofu's
    /// switches, and the user hears of any flaw in its signature.
    pub fn package_to_lock(&self, tool: Tool, release: &Release, platform: &str) -> Result<Arc<Package>> {
        let package = self.package(tool, release, platform)?;
        let is_on = |name| self.remote.network.variables.get(name) == Some("true");
        let warn = |what: String| {
            let warning = format!("warning: {} {} {what}", release.provider, release.version);
            self.warnings.get(warning.clone(), || {
                output::note(&warning);
                Ok(())
            })
        };
        let Some(key) = &package.sums.signer else {
            ensure!(
                !is_on(ENFORCE_SIGNATURE),
                "the registry lists no signing key, and {ENFORCE_SIGNATURE}=true forbids an unsigned provider; ask the \
                 author to give the registry a key, or unset that variable"
            );
            warn("is unsigned, because its registry lists no signing key".into())?;
            return Ok(package);
        };
        ensure!(
            !(package.sums.key_has_expired && tool == Tool::OpenTofu && is_on(ENFORCE_EXPIRY)),
            "key {key} has expired, and {ENFORCE_EXPIRY}=true forbids an expired key; ask the author to give the \
             registry a current key, or unset that variable"
        );
        for flaw in &package.sums.flaws {
            warn(format!("was signed by key {key}, and {flaw}. tfmesh accepts that, as Terraform and OpenTofu do"))?;
        }
        Ok(package)
    }

    pub fn cached_hash(&self, zip: Digest) -> Option<String> {
        self.cache.get(zip)
    }

    /// The package's `h1:` hash. The zip is downloaded only if the hash is not cached.
    pub fn content_hash(&self, package: &Package) -> Result<String> {
        let answer = self.hashes.get(*package.digest.as_bytes(), || {
            if let Some(hash) = self.cache.get(package.digest) {
                return Ok(Ok(hash));
            }
            let name = package.url.path_segments().and_then(Iterator::last).unwrap_or_default();
            let hash = match self.download(package, name).map_err(anyhow::Error::downcast::<CannotSave>) {
                Ok(hash) => hash,
                Err(Ok(cannot_save)) => return Ok(Err(cannot_save)),
                Err(Err(other)) => return Err(other.context(format!("cannot use {name:?}"))),
            };
            if let Err(error) = self.cache.put(package.digest, &hash) {
                self.cache_warning.call_once(|| {
                    output::note(&format!(
                        "warning: cannot cache the hashes, so the next run will download the zips again: {error}"
                    ))
                });
            }
            Ok(Ok(hash))
        });
        answer?.map_err(anyhow::Error::msg)
    }

    fn download(&self, package: &Package, name: &str) -> Result<String> {
        let bar = output::Download::new(name);
        let get = Get { url: &package.url, bearer_token: package.token.as_deref(), limit: content_hash::MAX_SIZE };
        let (folder, zip) = self.cache.scratch_file();
        let cannot_save = |error: &io::Error| {
            anyhow::Error::msg(CannotSave(format!(
                "cannot save {name:?} in {}: {error}; check the free space on that disk",
                folder.display()
            )))
        };
        let mut zip = zip.map_err(|error| cannot_save(&error))?;
        let empty_file = |length| Ok(HashingWriter::new(bar.watch(length, emptied(&zip)?)));
        let fetched = self.remote.client().fetch(&get, empty_file).map_err(|error| match &error.cause {
            Cause::Write(cause) => cannot_save(cause),
            _ => error.into(),
        });
        let (_, digest) = fetched?.0.finish();
        ensure!(
            digest == package.digest,
            "the zip has the checksum {digest}, but the signed checksums say {}",
            package.digest
        );
        zip.rewind()?;
        content_hash::of_zip(zip)
    }

    fn signed_sums(&self, release: &Release, reply: &Reply<Description>, url: &Url) -> Result<Arc<SignedSums>> {
        let fetch = |url: &Url| {
            let get = Get { url, bearer_token: reply.token_for(url), limit: MAX_SMALL_FILE };
            self.remote.client().fetch(&get, |_| Ok(Vec::new())).map(|(bytes, _)| bytes)
        };
        let bytes = fetch(url)?;
        let keys =
            reply.body.signing_keys.as_ref().and_then(|keys| keys.gpg_public_keys.as_deref()).unwrap_or_default();
        if keys.is_empty() {
            ensure!(
                release.provider.host == MAY_LIST_NO_KEY,
                "the registry lists no signing key, so tfmesh cannot verify the provider's checksums"
            );
            return Ok(Arc::new(SignedSums {
                sums: Sums::parse(&bytes).context("the checksums file is malformed")?,
                signer: None,
                key_has_expired: false,
                flaws: Vec::new(),
            }));
        }
        let link = reply.body.shasums_signature_url.as_deref().filter(|link| !link.is_empty());
        let signature =
            fetch(&reply.answered_at.join(link.context("the registry gives no signature for the checksums")?)?)?;
        let (mut accepted, mut refusals) = (Vec::new(), BTreeSet::new());
        for key in keys {
            let ring = KeyRing::parse(&key.ascii_armor).map_err(|error| error.to_string());
            match ring.and_then(|ring| ring.verify_sums(&bytes, &signature).map_err(|error| error.to_string())) {
                Ok(verified) => accepted.push(verified),
                Err(refusal) => _ = refusals.insert(refusal),
            }
        }
        // A registry may list an old and a renewed copy of one key.
        let best = accepted.into_iter().min_by_key(|each| (each.has_expired, each.flaws.len())).ok_or_else(|| {
            anyhow!(
                "none of the keys that the registry lists verifies the signature of the checksums: {}",
                Vec::from_iter(refusals).join("; ")
            )
        })?;
        Ok(Arc::new(SignedSums {
            sums: Sums::clone(&best.sums),
            signer: Some(best.key_id),
            key_has_expired: best.has_expired,
            flaws: best.flaws,
        }))
    }
}

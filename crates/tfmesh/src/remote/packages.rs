//! Downloads and verifies a provider's packages. No hash is accepted just because the registry states it.

use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};
use std::io::Seek;
use std::sync::{Arc, Once};

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use signed_sums::{Certificate, Digest, HashingWriter, Sums};
use tf_config::Provider;
use tf_install::http::Get;
use tf_versions::{Tool, Version};
use url::Url;

use super::cache::Cache;
use super::memo::Memo;
use super::registry::{Listed, Reply};
use super::{Remote, content_hash};
use crate::output;
use crate::pin::Address;

const MAX_SMALL_FILE: u64 = 1 << 20;
/// The one registry that may list no signing key. Not every provider's author has given it one.
const MAY_LIST_NO_KEY: &str = "registry.opentofu.org";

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
    url: Url,
    token: Option<String>,
}

pub struct SignedSums {
    pub sums: Sums,
    /// The id of the signing key. None only for an unsigned provider from `MAY_LIST_NO_KEY`.
    pub signer: Option<String>,
}

#[derive(Deserialize)]
struct Description {
    filename: String,
    download_url: String,
    shasum: String,
    shasums_url: String,
    shasums_signature_url: Option<String>,
    signing_keys: Option<Keys>,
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
    hashes: Memo<[u8; 32], String>,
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
            cache_warning: Once::new(),
        }
    }

    pub fn versions(&self, tool: Tool, provider: &Provider) -> Result<Arc<[Listed]>> {
        self.remote.registries.listed(tool, &Address::of_provider(provider))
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
            Ok(Arc::new(Package { digest, sums, token: reply.token_for(&url).map(String::from), url }))
        })
    }

    pub fn cached_hash(&self, zip: Digest) -> Option<String> {
        self.cache.get(zip)
    }

    /// The package's `h1:` hash. The zip is downloaded only if the hash is not cached.
    pub fn content_hash(&self, package: &Package) -> Result<String> {
        self.hashes.get(*package.digest.as_bytes(), || {
            if let Some(hash) = self.cache.get(package.digest) {
                return Ok(hash);
            }
            let name = package.url.path_segments().and_then(Iterator::last).unwrap_or_default();
            let hash = self.download(package, name).with_context(|| format!("cannot use {name:?}"))?;
            if let Err(error) = self.cache.put(package.digest, &hash) {
                self.cache_warning.call_once(|| {
                    output::note(&format!(
                        "warning: cannot cache the hashes, so the next run will download the zips again: {error}"
                    ))
                });
            }
            Ok(hash)
        })
    }

    fn download(&self, package: &Package, name: &str) -> Result<String> {
        let bar = output::Download::new(name);
        let get = Get { url: &package.url, bearer_token: package.token.as_deref(), limit: content_hash::MAX_SIZE };
        let mut zip = self.cache.scratch_file()?;
        let empty_file = |length| {
            let mut file = zip.try_clone()?;
            file.set_len(0).and_then(|()| file.rewind())?;
            Ok(HashingWriter::new(bar.watch(length, file)))
        };
        let (_, digest) = self.remote.client().fetch(&get, empty_file)?.0.finish();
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
            output::note(&format!(
                "warning: {} {} is unsigned, because its registry lists no signing key",
                release.provider, release.version
            ));
            return Ok(Arc::new(SignedSums {
                sums: Sums::parse(&bytes).context("the checksums file is malformed")?,
                signer: None,
            }));
        }
        let link = reply.body.shasums_signature_url.as_deref().filter(|link| !link.is_empty());
        let signature =
            fetch(&reply.answered_at.join(link.context("the registry gives no signature for the checksums")?)?)?;
        let mut refusals = BTreeSet::new();
        for key in keys {
            let verified =
                Certificate::parse(key.ascii_armor.as_bytes()).map_err(anyhow::Error::new).and_then(|certificate| {
                    let sums = certificate.verify_sums(&bytes, &signature)?;
                    let fingerprint = certificate.fingerprint();
                    Ok(SignedSums {
                        sums: Sums::clone(&sums),
                        signer: Some(fingerprint[fingerprint.len() - 16..].to_owned()),
                    })
                });
            match verified {
                Ok(verified) => return Ok(Arc::new(verified)),
                Err(refusal) => refusals.insert(refusal.to_string()),
            };
        }
        Err(anyhow!(
            "none of the keys that the registry lists verifies the signature of the checksums: {}",
            Vec::from_iter(refusals).join("; ")
        ))
    }
}

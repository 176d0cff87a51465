//! Asks registries, git hosts and the vendors. Each answer is kept for the run, so nothing is asked twice.

mod cache;
mod content_hash;
mod git;
mod git_token;
mod memo;
mod modules;
mod packages;
pub mod platforms;
mod published;
mod registry;
mod threads;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use percent_encoding::percent_decode_str;
use rayon::prelude::*;
use tf_install::http::Client;
use tf_versions::Version;

use self::git::Git;
use self::memo::Memo;
pub use self::modules::{Modules, Unfetched, is_commit};
pub use self::packages::{Packages, Release};
pub use self::published::Published;
use self::registry::Registries;
pub use self::threads::side_by_side;
use crate::output::{Progress, note, redacted};
use crate::pin::{Pin, Service, Source};
use crate::settings::Network;

/// Hosts treat more requests than this at once as abuse.
pub const AT_ONCE: usize = 16;

/// What a pin's source has, or why the lookup failed.
pub type Answer = Result<Arc<Published>, String>;

/// A run has one of these.
pub struct Remote<'a> {
    pub network: &'a Network,
    registries: Registries<'a>,
    published: Memo<Source, Arc<Published>>,
}

impl<'a> Remote<'a> {
    pub fn new(network: &'a Network) -> Self {
        let variables = &network.variables;
        let client: Client = Client::new(&|name| variables.owned(name), |line| note(&redacted(&line)));
        Self { network, registries: Registries::new(client, variables), published: Memo::default() }
    }

    /// The answers in the pins' order. Several sources are asked at once, and one that fails affects only its own pins.
    pub fn published_for(&self, pins: &[&Pin]) -> Vec<Answer> {
        let registry = self.network.variables.terragrunt_registry();
        let by_pin: Vec<_> = pins.par_iter().map(|pin| Source::of(pin, &registry)).collect();
        let mut seen = HashSet::new();
        let sources = Vec::from_iter(by_pin.iter().flatten().filter(|source| seen.insert(*source)));

        let progress = Progress::new("Looking up sources", sources.len());
        let answers = side_by_side(&sources, AT_ONCE, |source| {
            let answer = self.published(source).map_err(|cause| cause.to_string());
            progress.advance();
            answer
        });
        let by_source = HashMap::<_, _>::from_iter(sources.into_iter().zip(answers));
        by_pin.iter().map(|source| by_source[source.as_ref().map_err(ToString::to_string)?].clone()).collect()
    }

    /// Whether the registry has removed this version of the pin's provider. A registry whose list only lags still has
    /// the download.
    pub fn has_removed(&self, pin: &Pin, version: &Version) -> bool {
        match Source::of(pin, &self.network.variables.terragrunt_registry()) {
            Ok(Source::Registry(tool, address)) if address.service == Service::Providers => {
                self.registries.has_removed(tool, &address, version)
            }
            _ => false,
        }
    }

    /// The commit that a tag of the pin's repository points to.
    pub fn commit_of(&self, pin: &Pin, tag: &str) -> Option<String> {
        let published = self.published(&Source::of(pin, &self.network.variables.terragrunt_registry()).ok()?).ok()?;
        let (name, commit) = published.find_ref(&percent_decode_str(tag).decode_utf8_lossy())?;
        name.starts_with("refs/tags/").then(|| commit.clone())
    }

    pub fn published(&self, source: &Source) -> Result<Arc<Published>> {
        self.published.get(source.clone(), || {
            Ok(Arc::new(match source {
                Source::Releases(tool) => {
                    let all = tf_install::published(*tool, self.network.mirror.as_ref(), self.client())?;
                    Published::Versions { all, unrunnable: Vec::new() }
                }
                Source::Registry(tool, address) => {
                    let listed = self.registries.listed(*tool, address)?;
                    let unrunnable = listed.iter().filter(|it| !it.can_run).map(|it| it.version.clone()).collect();
                    Published::Versions { all: listed.iter().map(|it| it.version.clone()).collect(), unrunnable }
                }
                Source::Git(repository) => Git::new(repository, &self.network.variables)?.refs()?,
            }))
        })
    }

    fn client(&self) -> &Client {
        &self.registries.client
    }
}

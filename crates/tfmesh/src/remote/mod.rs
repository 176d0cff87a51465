//! Asks registries, git hosts and the vendors. Each answer is kept for the run, so nothing is asked twice.

mod cache;
mod content_hash;
mod git;
mod git_token;
mod memo;
mod packages;
pub mod platforms;
mod published;
mod registry;
mod threads;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;
use tf_install::http::Client;
use tf_versions::{Tool, Version};

use self::memo::Memo;
pub use self::packages::{Packages, Release};
pub use self::published::Published;
use self::registry::Registries;
pub use self::threads::side_by_side;
use crate::output::{Progress, note, redacted};
use crate::pin::{Pin, Service, Source};
use crate::settings::Network;

/// Hosts treat more requests than this at once as abuse.
const AT_ONCE: usize = 16;

/// What a pin's source has, or why the lookup failed.
pub type Answer = Result<Arc<Published>, String>;

/// A run has one of these.
pub struct Remote<'a> {
    network: &'a Network,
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

    /// Whether the pin's provider has no download of this version. A registry whose list only lags still has one.
    pub fn lacks_download(&self, pin: &Pin, version: &Version) -> bool {
        match Source::of(pin, &self.network.variables.terragrunt_registry()) {
            Ok(Source::Registry(tool, address)) if address.service == Service::Providers => {
                self.registries.lacks_download(tool, &address, version)
            }
            _ => false,
        }
    }

    pub fn published(&self, source: &Source) -> Result<Arc<Published>> {
        let versions = |tool: Tool, address| {
            anyhow::Ok(self.registries.listed(tool, address)?.iter().map(|listed| listed.version.clone()).collect())
        };
        self.published.get(source.clone(), || {
            Ok(Arc::new(match source {
                Source::Releases(tool) => {
                    Published::Versions(tf_install::published(*tool, self.network.mirror.as_ref(), self.client())?)
                }
                Source::Registry(tool, address) => Published::Versions(versions(*tool, address)?),
                Source::Git(repository) => git::refs(repository, &self.network.variables)?,
            }))
        })
    }

    fn client(&self) -> &Client {
        &self.registries.client
    }
}

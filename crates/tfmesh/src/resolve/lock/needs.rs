//! What the roots of one lock file need from it, as far as that is known.

use std::collections::BTreeMap;
use std::sync::Arc;

use tf_config::{Module, Provider, Requirement, Root};

use super::clauses::Clauses;

type ByProvider = BTreeMap<Provider, Clauses>;

pub struct Needs {
    /// From every module that `init` loads.
    pub all: ByProvider,
    /// `providers lock` leaves out the modules that only test files call.
    pub without_tests: ByProvider,
}

impl Needs {
    pub fn of(roots: &[Arc<Root>]) -> Self {
        Self {
            all: by_provider(roots.iter().flat_map(|root| root.modules()), |_| true),
            without_tests: by_provider(roots.iter().flat_map(|root| root.modules_without_tests()), |_| true),
        }
    }

    /// Only what the roots' remote modules need.
    pub fn of_downloads(roots: &[Arc<Root>]) -> ByProvider {
        by_provider(roots.iter().flat_map(|root| root.modules()), |requirement| requirement.is_remote)
    }
}

fn by_provider<'a>(modules: impl Iterator<Item = &'a Module>, counts: fn(&&Requirement) -> bool) -> ByProvider {
    let mut all = ByProvider::new();
    for (provider, requirements) in modules.flat_map(|module| &module.providers) {
        let clauses = all.entry(provider.clone()).or_default();
        requirements.iter().filter(counts).for_each(|requirement| clauses.add(&requirement.constraint));
    }
    all
}

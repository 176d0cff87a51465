//! Remote modules are fetched from git hosts, registries and archives.
//!
//! Each root pins acme/null at 3.2.4, and its module requires a version below 4.0. So a move to 3.3.0, and not to 4.0.0,
//! shows that the module was read.

mod git;
mod guards;
mod registries;
mod reuse;

use std::fs;

use end_to_end::Outcome;
use end_to_end::modules::is_a_fetch;

use super::estate::{Estate, requires};
use crate::world::module;

const WAS_READ: &str = "// upgrade to latest allowed = 3.3.0";
const NOT_HELD: &str = "// upgrade to latest available = 4.0.0";
const ANY_MOVE: &str = "// upgrade to";
const NET: &str = "git::https://git.test/acme/net.git";

/// The module's main.tf.
fn below_4() -> String {
    requires("< 4.0")
}

fn versioned(name: &str, source: &str, version: &str) -> String {
    format!("module \"{name}\" {{\n  source = \"{source}\"\n  version = \"{version}\"\n}}\n")
}

/// Neither tool is on its PATH.
fn estate(program: &'static str) -> Estate {
    let estate = Estate::new(program, &requires("3.2.4"));
    fs::remove_file(estate.unit.path("bin/terraform")).unwrap();
    estate
}

/// With a lock file, the pin stays unless every module is known.
fn locked_estate(program: &'static str) -> Estate {
    let estate = estate(program);
    estate.lock_for_real();
    estate
}

impl Estate {
    fn commit_in(&self, repository: &str, files: &[(&str, &str)], script: &str) -> String {
        end_to_end::modules::commit(&self.unit.path("git").join(repository), files, script)
    }

    /// Starts main.tf anew, with these `module` blocks.
    fn set_calls(&self, calls: &str) {
        self.unit.write("main.tf", &(requires("3.2.4") + calls));
    }

    fn forget_cached_modules(&self) {
        let _ = fs::remove_dir_all(self.unit.path("home/.cache/tfmesh/modules"));
    }

    /// Plans a root that calls only this source, with an empty cache.
    fn plan_calling(&self, source: &str, variables: &[(&str, &str)]) -> Outcome {
        // This names the case of a test that fails.
        println!("{source}");
        self.forget_cached_modules();
        self.set_calls(&module("net", source));
        self.run_with("plan", variables)
    }

    /// How many packages were fetched since the last look at the requests.
    fn fetch_count(&self) -> usize {
        self.server.take_requests().iter().filter(|request| is_a_fetch(request)).count()
    }
}

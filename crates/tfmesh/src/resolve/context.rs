//! Everything beyond the pins that a decision depends on.

use std::collections::HashMap;
use std::path::PathBuf;

use tf_config::Package;

use super::lock::Providers;
use crate::remote::Unfetched;
use crate::workspace::{Roots, Scope};

pub struct Context<'a> {
    /// Loaded with the modules that the draft moves to.
    pub roots: &'a Roots,
    pub scope: &'a Scope<'a>,
    pub held: &'a Held,
    /// None under `--lock=false`. Lock files and the modules that are not on disk then count for nothing.
    pub proof: Option<Proof<'a>>,
}

pub struct Proof<'a> {
    /// The roots with the modules that they have today.
    pub before: &'a Roots,
    pub unfetched: &'a HashMap<Package, Unfetched>,
    pub providers: &'a dyn Providers,
    pub runs_init: bool,
}

/// What the lock files of earlier rounds have shown. Each value is the reason.
#[derive(Default)]
pub struct Held {
    /// The real folders of the lock files that have failed, and of their local modules.
    pub folders: HashMap<PathBuf, String>,
    /// The real paths of the lock files that only the real tool could bring up to date.
    pub lock_files: HashMap<PathBuf, String>,
}

//! One module: what its files declare, once override files are applied.

mod code;
mod code_file;
mod declarations;
mod merge;
mod pins;
mod requirement;
mod unknown;

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use self::code::Code;
pub use self::code_file::CodeFile;
pub(crate) use self::code_file::read_by;
pub(crate) use self::declarations::Declarations;
pub use self::pins::{Kind, Pin, Value};
pub use self::requirement::{Origin, Requirement};
pub use self::unknown::{Affects, Cause, Part, Unknown};
use crate::{ModuleSource, Place, Provider, Span};

/// A module as one tool reads it. All roots of one loader share each module, so `Arc::as_ptr` identifies it.
pub struct Module {
    /// The real path of the module's folder. For a unit, that is the unit's own folder.
    pub folder: PathBuf,
    pub tool_requirements: Vec<Requirement>,
    /// Each provider that the module declares or uses. One that nothing constrains has no requirement.
    pub providers: BTreeMap<Provider, Vec<Requirement>>,
    /// The provider that each local name stands for.
    pub provider_names: BTreeMap<String, Provider>,
    /// A call whose source is unknown is among `unknowns`, and not here.
    pub calls: Vec<Call>,
    pub unknowns: Vec<Unknown>,
    /// The real path of the package that the module was downloaded in. None for a module of the repository.
    pub package: Option<PathBuf>,
    /// Whether this module, or a local module below it, calls a remote one.
    pub(crate) calls_a_remote: bool,
}

pub struct Call {
    pub name: String,
    /// The source as it is written. It may hold a password.
    pub written: String,
    /// A registry's package has the call's `version`.
    pub source: ModuleSource,
    pub place: Place,
    /// The bytes that hold the end of `version`, or else the end of the source's `ref`.
    pub span: Option<Span>,
    /// The module that a local source names. What a remote source names depends on the root: see `Root::remotes`.
    pub module: Option<Arc<Module>>,
}

impl Module {
    /// These modules and the local modules below them. Each is listed once, after one of its callers.
    pub fn reachable<'a>(starts: impl Iterator<Item = &'a Arc<Self>>) -> Vec<&'a Self> {
        let mut seen = HashSet::new();
        let mut found: Vec<&Self> = starts.filter(|start| seen.insert(Arc::as_ptr(start))).map(Arc::as_ref).collect();
        let mut next = 0;
        while let Some(&module) = found.get(next) {
            let callees = module.calls.iter().filter_map(|call| call.module.as_ref());
            found.extend(callees.filter(|callee| seen.insert(Arc::as_ptr(callee))).map(Arc::as_ref));
            next += 1;
        }
        found
    }
}

/// Without this, dropping a long chain of modules would overflow the stack.
impl Drop for Module {
    fn drop(&mut self) {
        let mut calls = std::mem::take(&mut self.calls);
        while let Some(call) = calls.pop() {
            if let Some(mut module) = call.module.and_then(Arc::into_inner) {
                calls.append(&mut module.calls);
            }
        }
    }
}

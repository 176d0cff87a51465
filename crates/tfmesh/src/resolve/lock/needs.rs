//! What a root needs from its lock file.

use std::collections::{BTreeMap, BTreeSet};

use tf_config::{Cause, Package, Part, Provider, Remote, RemoteState, Root, Unknown};

use super::clauses::Clauses;
use crate::workspace::Base;

pub struct Needs {
    /// The clauses of each provider, from every module that `providers lock` reads.
    pub known: BTreeMap<Provider, Clauses>,
    /// Descriptions of the modules that are not on disk, and of anything else that could not be read.
    pub unread: BTreeSet<String>,
    /// An entry of `unread` that is on disk at another version.
    pub moved: Option<String>,
    /// An entry of `unread` that the real tool can evaluate. It could give any provider another source or constraint.
    pub computed: Option<String>,
}

impl Needs {
    pub fn of(root: &Root, base: &Base) -> Self {
        let mut known = BTreeMap::<Provider, Clauses>::new();
        for (provider, requirements) in root.modules_without_tests().into_iter().flat_map(|module| &module.providers) {
            let clauses = known.entry(provider.clone()).or_default();
            requirements.iter().for_each(|requirement| clauses.add(&requirement.constraint));
        }
        let has_moved = |remote: &&Remote| remote.state == RemoteState::Missing { has_another_version: true };
        let unknowns =
            Vec::from_iter(root.unknowns().filter(|it| it.affects.providers() && it.cause != Cause::NotFetched));
        let computed = unknowns.iter().find(|unknown| unknown.cause == Cause::Unevaluated);

        let mut unread = BTreeSet::from_iter(root.missing().map(describe_remote));
        unread.extend(unknowns.iter().map(|unknown| describe_unknown(unknown, base)));
        // `init` writes the clauses of these modules into the lock file, and `providers lock` does not.
        let test_calls = root.tests.iter().flat_map(|tests| &tests.calls);
        unread.extend(test_calls.map(|call| format!("a module that {} calls", base.path(&call.place.path).display())));
        Self {
            known,
            unread,
            moved: root.missing().find(has_moved).map(describe_remote),
            computed: computed.map(|unknown| describe_unknown(unknown, base)),
        }
    }
}

/// May hold a credential.
fn describe_remote(remote: &Remote) -> String {
    let source = match &remote.source.package {
        Package::Registry { version: Some(version), .. } if !remote.written.contains('?') => {
            format!("{} {version}", remote.written)
        }
        _ => remote.written.clone(),
    };
    if remote.name.is_empty() {
        format!("the unit's source {source}")
    } else {
        format!("module {} ({source})", remote.name)
    }
}

fn describe_unknown(unknown: &Unknown, base: &Base) -> String {
    let what = match unknown.part {
        Part::File | Part::RemoteFile => "the computed or invalid requirement",
        Part::Generate => "the files of a computed `generate` attribute or block",
        Part::Call => "a module",
        Part::Source => "the unit's source",
        Part::Include | Part::UnitConstraint | Part::VersionFile => "an include",
    };
    format!("{what} ({})", base.unknown(unknown))
}

//! The `prune` command.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use clap::ArgMatches;
use tf_install::{Entry, Error, Partial, Pruned, Store};
use tf_versions::{Tool, Version};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// Returns the text for stdout, and an error message for each version that could not be removed.
pub fn run(store: &Store, tool: Option<Tool>, arguments: &ArgMatches) -> Result<(String, Vec<String>)> {
    let named: Vec<&Version> = arguments.get_many("versions").into_iter().flatten().collect();
    let (days, dry_run) = (arguments.get_one::<u32>("unused-for").copied(), arguments.get_flag("dry-run"));

    let is_meant = |its_tool: Tool, version: Option<&Version>| {
        tool.is_none_or(|tool| tool == its_tool) && (named.is_empty() || version.is_some_and(|it| named.contains(&it)))
    };
    // Partial downloads are listed first, so that an install that finishes meanwhile is in one of the two lists.
    let (mut partials, mut entries) = (store.partials()?, store.entries()?);
    partials.retain(|partial| is_meant(partial.tool, partial.version.as_ref()));
    entries.retain(|entry| is_meant(entry.tool, Some(&entry.version)));

    let found = Vec::from_iter(entries.iter().map(|it| &it.version).chain(partials.iter().flat_map(|it| &it.version)));
    let of_tool = tool.map(|tool| format!("{tool} ")).unwrap_or_default();
    let mut failures = Vec::from_iter(named.iter().filter(|version| !found.contains(version)).map(|version| {
        format!("{of_tool}{version} is not installed; the `list` command shows the installed versions")
    }));

    let mut result = String::new();
    let mut report = |what: String, place: &Path, pruned: Result<Pruned, Error>| match pruned {
        Ok(Pruned::Removed) => {
            result += &format!("{} {what}: {}\n", if dry_run { "would remove" } else { "removed" }, place.display())
        }
        Ok(Pruned::InUse) if days.is_none() => {
            failures.push(format!("{what} is in use and was not removed; try again later"))
        }
        Ok(_) => {}
        Err(error) => failures.push(format!("cannot remove {what}: {:#}", anyhow::Error::new(error))),
    };
    for partial @ Partial { tool, version, path, .. } in &partials {
        let of_version = version.as_ref().map(|version| format!(" of {tool} {version}")).unwrap_or_default();
        report(format!("a partial download{of_version}"), path, partial.prune(dry_run));
    }
    for entry @ Entry { tool, version, program, .. } in &entries {
        let pruned = store.prune(entry, DAY * days.unwrap_or(0), dry_run);
        report(format!("{tool} {version}"), program.parent().unwrap_or(program), pruned);
    }
    if result.is_empty() && failures.is_empty() {
        result = "nothing to remove\n".into();
    }
    Ok((result, failures))
}

//! The `prune` command.

use std::time::Duration;

use anyhow::Result;
use clap::ArgMatches;
use tf_install::{Entry, Pruned, Store};
use tf_versions::{Tool, Version};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// Returns the text for stdout, and an error message for each version that could not be removed.
pub fn run(store: &Store, tool: Option<Tool>, arguments: &ArgMatches) -> Result<(String, Vec<String>)> {
    let named: Vec<&Version> = arguments.get_many("versions").into_iter().flatten().collect();
    let (days, dry_run) = (arguments.get_one::<u32>("unused-for").copied(), arguments.get_flag("dry-run"));

    let mut entries = store.entries()?;
    entries.retain(|entry| {
        tool.is_none_or(|tool| tool == entry.tool) && (named.is_empty() || named.contains(&&entry.version))
    });
    let absent = named.iter().filter(|version| entries.iter().all(|entry| entry.version != ***version));
    let mut failures: Vec<String> = absent
        .map(|version| format!("{version} is not installed; the `list` command shows the installed versions"))
        .collect();

    let mut result = String::new();
    for entry @ Entry { tool, version, program, .. } in &entries {
        let place = program.parent().unwrap_or(program).display();
        match store.prune(entry, DAY * days.unwrap_or(0), dry_run) {
            Ok(Pruned::Removed) => {
                result += &format!("{} {tool} {version}: {place}\n", if dry_run { "would remove" } else { "removed" })
            }
            Ok(Pruned::InUse) if days.is_none() => {
                failures.push(format!("{tool} {version} is in use and was not removed; try again later"))
            }
            Ok(_) => {}
            Err(error) => failures.push(format!("cannot remove {tool} {version}: {:#}", anyhow::Error::new(error))),
        }
    }
    if result.is_empty() && failures.is_empty() {
        result = "nothing to remove\n".into();
    }
    Ok((result, failures))
}

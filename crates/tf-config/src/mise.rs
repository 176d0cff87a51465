//! The `[tools]` of `mise.toml` and `.mise.toml`.

use std::env;
use std::path::Path;

use tf_versions::Tool;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::version_entry::{self, VersionEntry};
use crate::{Error, File, repository};

/// The entry of the nearest mise file that names the tool. A file above the repository holds personal settings, so it
/// is not read.
pub fn nearest(folder: &Path, tool: Tool) -> Result<Option<VersionEntry>, Error> {
    let root = repository::root(folder);
    for folder in folder.ancestors().take_while(|folder| root.is_none_or(|root| folder.starts_with(root))) {
        for name in [".mise.toml", "mise.toml"] {
            if let Some(file) = File::read_small_if_present(&folder.join(name))?
                && let Some(found) = read(&file, tool)?
            {
                return Ok(Some(found));
            }
        }
    }
    Ok(None)
}

pub fn read(file: &File, tool: Tool) -> Result<Option<VersionEntry>, Error> {
    let start = file.start()?;
    // Don't report a syntax error in a file that is only about other tools.
    if memchr::memmem::find(&file.bytes.to_ascii_lowercase(), tool.program().as_bytes()).is_none() {
        return Ok(None);
    }
    let text = &file.text()?[start..];
    let document = DeTable::parse(text).map_err(|error| {
        file.invalid(
            start + error.span().map_or(0, |span| span.start),
            format!("the file is not valid TOML: {}", error.message()),
        )
    })?;
    let tools = document.get_ref().get("tools").and_then(|tools| tools.get_ref().as_table());
    // A key may name a backend, as in "aqua:hashicorp/terraform".
    let is_ours = |key: &str| key.rsplit([':', '/']).next().is_some_and(|name| name.parse() == Ok(tool));
    let mut ours = tools.into_iter().flatten().filter(|(key, _)| is_ours(key.get_ref()));
    let Some(value) = ours.find_map(|(_, value)| version_of(value)) else { return Ok(None) };

    let (span, written) = (value.span(), &text[value.span()]);
    let quotes = if written.starts_with("\"\"\"") || written.starts_with("'''") { 3 } else { 1 };
    let invalid = |problem: &dyn std::fmt::Display| file.invalid(start + span.start, problem);
    let entry = value.get_ref().as_str().ok_or_else(|| invalid(&"write the version in quotes"))?.trim();
    if entry == "system" {
        return Ok(None);
    }
    let entry = entry.strip_prefix("prefix:").unwrap_or(entry);
    let request = version_entry::newest_beginning_with(entry).map_or_else(|| version_entry::request(entry), Ok);
    Ok(Some(VersionEntry {
        request: request.map_err(|error| invalid(&error))?,
        place: file.place(start + span.start),
        span: start + span.start + quotes..start + span.end - quotes,
    }))
}

/// If an entry lists several versions, mise runs the first. Returns None if the entry is for another operating system.
fn version_of<'a, 'i>(value: &'a Spanned<DeValue<'i>>) -> Option<&'a Spanned<DeValue<'i>>> {
    match value.get_ref() {
        DeValue::Array(versions) => versions.iter().find_map(version_of),
        DeValue::Table(options) if options.get("os").is_some_and(|systems| !names_this_system(systems)) => None,
        DeValue::Table(options) => Some(options.get("version").or(options.get("prefix")).unwrap_or(value)),
        _ => Some(value),
    }
}

/// `systems` is the value of an entry's `os` key, such as `"linux"` or `["macos/arm64"]`.
fn names_this_system(systems: &Spanned<DeValue<'_>>) -> bool {
    if let DeValue::Array(systems) = systems.get_ref() {
        return systems.iter().any(names_this_system);
    }
    let name = systems.get_ref().as_str().unwrap_or_default();
    name.split('/').all(|part| match part {
        "darwin" => env::consts::OS == "macos",
        "x64" | "amd64" => env::consts::ARCH == "x86_64",
        "arm64" => env::consts::ARCH == "aarch64",
        _ => [env::consts::OS, env::consts::ARCH].contains(&part),
    })
}

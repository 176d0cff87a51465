//! The `[tools]` of mise's files, and mise.lock.

use std::env;
use std::path::{Path, PathBuf};

use tf_versions::{Request, Tool, Version};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::entry::{self, VersionEntry, VersionFile};
use crate::{Error, File, Files, Place};

/// mise's files in one folder, from the strongest to the weakest. `conf.d` stands for each `.toml` file in it.
const PATHS: [&str; 17] = [
    ".mise.local.toml",
    "mise.local.toml",
    "mise/config.local.toml",
    ".mise/config.local.toml",
    ".config/mise.local.toml",
    ".config/mise/mise.local.toml",
    ".config/mise/config.local.toml",
    ".mise.toml",
    "mise.toml",
    "mise/config.toml",
    "mise/conf.d",
    ".mise/config.toml",
    ".mise/conf.d",
    ".config/mise.toml",
    ".config/mise/mise.toml",
    ".config/mise/config.toml",
    ".config/mise/conf.d",
];
const SUBFOLDERS: [&str; 3] = ["mise", ".mise", ".config"];
const FRAGMENTS: &str = "conf.d";

/// The paths that may hold one of mise's files for this folder, the strongest first.
pub fn paths_in(folder: &Path, files: &Files) -> Vec<PathBuf> {
    let present = Vec::from_iter(SUBFOLDERS.into_iter().filter(|name| files.is_folder(&folder.join(name))));
    let mut paths = Vec::new();
    for path in PATHS.iter().filter(|path| path.split_once('/').is_none_or(|(first, _)| present.contains(&first))) {
        let path = folder.join(path);
        if path.ends_with(FRAGMENTS) {
            paths.extend(files.paths_in(&path).into_iter().filter(|path| is_fragment(path)).rev());
        } else {
            paths.push(path);
        }
    }
    paths
}

/// The folder that one of mise's files applies to.
pub fn folder_of(path: &Path) -> Option<&Path> {
    path.extension().filter(|end| *end == "toml")?;
    let listed = if is_fragment(path) { path.parent()? } else { path };
    let depths = PATHS.iter().filter(|known| listed.ends_with(known)).map(|known| known.split('/').count());
    listed.ancestors().nth(depths.max()?)
}

fn is_fragment(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.ends_with(".toml") && !name.starts_with('.') && path.parent().is_some_and(|it| it.ends_with(FRAGMENTS))
}

pub fn read(file: &File, tool: Tool, files: &Files) -> Result<Option<VersionFile>, Error> {
    let Some((start, entries)) = entries_for(file, tool)? else { return Ok(None) };
    let Some(value) = entries.iter().find_map(version_of) else { return Ok(None) };
    let span = start + value.span().start..start + value.span().end;
    let text = value.get_ref().as_str().ok_or_else(|| file.invalid(span.start, "write the version in quotes"))?.trim();
    let text = text.strip_prefix("prefix:").unwrap_or(text);
    let written = &file.bytes[span.clone()];
    let quotes = if written.starts_with(b"\"\"\"") || written.starts_with(b"'''") { 3 } else { 1 };
    let inside = span.start + quotes..span.end - quotes;
    Ok(Some(match VersionFile::of(file, inside, text, entry::newest_beginning_with(text))? {
        VersionFile::Names(entry) => VersionFile::Names(match locked(file, tool, &entry.request, files)? {
            Some((version, place)) => VersionEntry { request: Request::Exact(version), fixed_by: Some(place), ..entry },
            None => entry,
        }),
        system => system,
    }))
}

/// The version that mise.lock records for the request. mise ignores a locked version that the request does not allow.
fn locked(config: &File, tool: Tool, request: &Request, files: &Files) -> Result<Option<(Version, Place)>, Error> {
    let is_local = config.path.to_string_lossy().ends_with(".local.toml");
    let beside = config.path.parent().filter(|_| is_fragment(&config.path)).unwrap_or(&config.path);
    let path = beside.with_file_name(if is_local { "mise.local.lock" } else { "mise.lock" });
    let Some(lock) = files.read_small_if_present(&path)? else { return Ok(None) };
    let Some((start, entries)) = entries_for(&lock, tool)? else { return Ok(None) };
    let records = entries.iter().flat_map(|entry| match entry.get_ref() {
        DeValue::Array(records) => records.iter().collect(),
        _ => vec![entry],
    });
    let mut versions = records.filter_map(|record| {
        let value = version_of(record)?;
        let version: Version = value.get_ref().as_str()?.parse().ok()?;
        Some((version, lock.place(start + value.span().start)))
    });
    Ok(versions.find(|(version, _)| request.allows(version)))
}

/// The offset that the values' spans start from, and the values.
type Entries<'a> = (usize, Vec<Spanned<DeValue<'a>>>);

/// The tool's values in `[tools]`.
fn entries_for(file: &File, tool: Tool) -> Result<Option<Entries<'_>>, Error> {
    let start = file.start()?;
    // Don't report a syntax error in a file that is only about other tools.
    if memchr::memmem::find(&file.bytes.to_ascii_lowercase(), tool.program().as_bytes()).is_none() {
        return Ok(None);
    }
    let document = DeTable::parse(&file.text()?[start..]).map_err(|error| {
        file.invalid(
            start + error.span().map_or(0, |span| span.start),
            format!("the file is not valid TOML: {}", error.message()),
        )
    })?;
    let tools = document.get_ref().get("tools").and_then(|tools| tools.get_ref().as_table());
    // A key may name a backend, as in "aqua:hashicorp/terraform".
    let is_ours = |key: &str| key.rsplit([':', '/']).next().is_some_and(|name| name.parse() == Ok(tool));
    let ours = tools.into_iter().flatten().filter(|(key, _)| is_ours(key.get_ref()));
    Ok(Some((start, ours.map(|(_, value)| value.clone()).collect())))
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

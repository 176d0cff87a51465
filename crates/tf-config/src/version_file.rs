//! `.terraform-version`, `.opentofu-version` and `.tool-versions`, and after them mise's files.

use std::path::Path;

use tf_versions::{Request, Tool};

use crate::version_entry::{self, VersionEntry};
use crate::{Error, File, mise, repository};

const SHARED: &str = ".tool-versions";

/// The entry of the nearest version file that names the tool, in `folder` or above it.
pub fn version_file(folder: &Path, tool: Tool) -> Result<Option<VersionEntry>, Error> {
    let own = format!(".{}-version", tool.name());
    for path in folder.ancestors().flat_map(|folder| [folder.join(&own), folder.join(SHARED)]) {
        if let Some(file) = File::read_small_if_present(&path)?
            && let Some(found) = read(&file, tool)?
        {
            return Ok(Some(found));
        }
    }
    mise::nearest(folder, tool)
}

/// Like [`version_file`], for a folder whose path may lead through a symbolic link. The files above the real folder
/// decide, so that every way into the folder gives one version. A file above the link counts if there is no such file.
pub fn version_file_behind_links(folder: &Path, tool: Tool) -> Result<Option<VersionEntry>, Error> {
    let real = folder.canonicalize().ok().filter(|real| real != folder);
    let Some(real) = real else { return version_file(folder, tool) };
    let Some(own) = version_file(&real, tool)? else { return version_file(folder, tool) };
    let Ok(Some(by_link)) = version_file(folder, tool) else { return Ok(Some(own)) };
    let Some(Ok(holder)) = by_link.place.path.parent().map(Path::canonicalize) else { return Ok(Some(own)) };
    if own.place.path.parent() == Some(&holder) {
        // This is the same file, under the name that the user knows.
        return Ok(Some(by_link));
    }
    // Within one repository, a file above the link was written for this folder just as much.
    let is_rival = !real.starts_with(&holder)
        && repository::root(&holder).is_some_and(|root| real.starts_with(root))
        && by_link.request.to_string() != own.request.to_string();
    if is_rival {
        return Err(Error::Conflict(
            [own, by_link].map(|entry| format!("`{}` at {}", entry.request, entry.place)).into(),
        ));
    }
    Ok(Some(own))
}

/// The names of the files that [`version_file`] reads.
pub const VERSION_FILES: [&str; 5] = [".terraform-version", ".opentofu-version", SHARED, ".mise.toml", "mise.toml"];

/// The tool's entry in one version file. The file's name decides its format.
pub fn version_in(file: &File, tool: Tool) -> Result<Option<VersionEntry>, Error> {
    match file.path.file_name().and_then(|name| name.to_str()).unwrap_or_default() {
        name if name.ends_with(".toml") => mise::read(file, tool),
        name if name == SHARED || name == format!(".{}-version", tool.name()) => read(file, tool),
        _ => Ok(None),
    }
}

fn read(file: &File, tool: Tool) -> Result<Option<VersionEntry>, Error> {
    let is_shared = file.path.ends_with(SHARED);
    let mut entries = file.bytes[file.start()?..].split(|byte| *byte == b'\n').filter_map(|line| {
        // A comment may be in any encoding.
        let code = line.split(|byte| *byte == b'#').next()?;
        let content = code.utf8_chunks().next()?.valid().trim();
        // Further versions on such a line are only fallbacks.
        let mut words = content.split_whitespace();
        let is_ours = words.next()?.parse() == Ok(tool);
        let entry = if is_shared { is_ours.then(|| words.next().unwrap_or(&content[..0]))? } else { content };
        Some((entry, entry.as_ptr().addr() - file.bytes.as_ptr().addr()))
    });
    let Some((entry, start)) = entries.next() else {
        return if is_shared {
            Ok(None)
        } else {
            Err(file.invalid(0, "the file is empty; write a version such as 1.5.7"))
        };
    };
    if let Some((_, second)) = entries.find(|(other, _)| *other != entry) {
        return Err(file.invalid(second, "this is a second version, but the file may name only one; remove the other"));
    }
    // In .tool-versions, `latest:1.9` means a prefix, as it does for asdf. As a regular expression, `1.9` would also
    // match 0.11.9.
    let by_prefix = entry.strip_prefix("latest:").filter(|_| is_shared).and_then(version_entry::newest_beginning_with);
    match by_prefix.map_or_else(|| version_entry::request(entry), Ok) {
        // Version managers disagree on what a partial version means.
        Ok(Request::Exact(version)) if version.numbers().len() < 3 => Err(file
            .invalid(start, format!("{entry} could mean {version} or the newest {entry}.x; write the whole version"))),
        Ok(request) => Ok(Some(VersionEntry { request, place: file.place(start), span: start..start + entry.len() })),
        Err(error) => Err(file.invalid(start, error)),
    }
}

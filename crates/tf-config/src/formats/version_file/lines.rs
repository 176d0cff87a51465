//! `.terraform-version`, `.opentofu-version` and `.tool-versions`.

use tf_versions::{Request, Tool};

use super::entry::{self, VersionEntry, VersionFile};
use crate::{Error, File};

pub const SHARED: &str = ".tool-versions";

pub fn own_name(tool: Tool) -> String {
    format!(".{}-version", tool.name())
}

pub fn read(file: &File, tool: Tool) -> Result<Option<VersionFile>, Error> {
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
    let Some((text, start)) = entries.next() else {
        return if is_shared {
            Ok(None)
        } else {
            Err(file.invalid(0, "the file is empty; write a version such as 1.5.7"))
        };
    };
    if let Some((_, second)) = entries.find(|(other, _)| *other != text) {
        return Err(file.invalid(second, "this is a second version, but the file may name only one; remove the other"));
    }
    // In .tool-versions, `latest:1.9` means a prefix, as it does for asdf. As a regular expression, `1.9` would also
    // match 0.11.9.
    let by_prefix = text.strip_prefix("latest:").filter(|_| is_shared).and_then(entry::newest_beginning_with);
    match VersionFile::of(file, start..start + text.len(), text, by_prefix)? {
        // Version managers disagree on what a partial version means.
        VersionFile::Names(VersionEntry { request: Request::Exact(version), .. }) if version.numbers().len() < 3 => {
            Err(file
                .invalid(start, format!("{text} could mean {version} or the newest {text}.x; write the whole version")))
        }
        found => Ok(Some(found)),
    }
}

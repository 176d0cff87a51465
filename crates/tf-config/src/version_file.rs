//! `.terraform-version`, `.opentofu-version` and `.tool-versions`.

use std::path::Path;

use tf_versions::{Request, Tool};

use crate::{Error, File, Place};

const SHARED: &str = ".tool-versions";

/// The nearest one that names the tool, from `folder` upwards.
pub fn nearest(folder: &Path, tool: Tool) -> Result<Option<(Request, Place)>, Error> {
    let own = format!(".{}-version", tool.name());
    for path in folder.ancestors().flat_map(|folder| [folder.join(&own), folder.join(SHARED)]) {
        if let Some(file) = File::read_if_present(&path)?
            && let Some(found) = read(&file, tool)?
        {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

fn read(file: &File, tool: Tool) -> Result<Option<(Request, Place)>, Error> {
    let text = String::from_utf8_lossy(&file.bytes[file.start()?..]);
    let is_shared = file.path.ends_with(SHARED);
    let mut entries = (1..).zip(text.lines()).filter_map(|(line, content)| {
        let content = content.split('#').next().unwrap_or_default().trim();
        // Further versions on such a line are only fallbacks.
        let mut words = content.split_whitespace();
        let is_ours = words.next()?.parse() == Ok(tool);
        let entry = if is_shared { is_ours.then(|| words.next().unwrap_or_default())? } else { content };
        Some((entry, Place { path: file.path.clone(), line }))
    });
    let invalid = |place, problem: String| Err(Error::Invalid { place, problem });
    let Some((entry, place)) = entries.next() else {
        return if is_shared { Ok(None) } else { Err(file.invalid(0, "it is empty; write a version such as 1.5.7")) };
    };
    if let Some((_, second)) = entries.find(|(other, _)| *other != entry) {
        return invalid(second, "this is a second version; keep one".into());
    }
    match if entry == "latest-allowed" { "latest" } else { entry }.parse() {
        // Version managers disagree on what this means.
        Ok(Request::Exact(version)) if version.numbers().len() < 3 => {
            invalid(place, format!("{entry} could mean {version} or the newest {entry}.x; write the whole version"))
        }
        Ok(request) => Ok(Some((request, place))),
        Err(error) => invalid(place, error.to_string()),
    }
}

//! The tool's version in `.terraform-version`, `.opentofu-version`, `.tool-versions` or mise.toml.

use std::sync::Arc;

use tf_config::{Error, File, VersionEntry};
use tf_versions::{Request, Tool};

use super::comment::Comment;
use super::line::Lines;
use super::{Pin, Scanned, Target, Written};

impl Pin {
    /// Returns one pin for each tool that the file names.
    pub fn of_version_file(file: &File) -> Vec<Self> {
        let scanned = Arc::new(Scanned::of(&file.path, file, false));
        let of_tool = |tool| {
            let pin = of_entry(tf_config::version_in(file, tool).transpose()?, file, scanned.clone());
            Some(Self { tool: Some(tool), is_version_file: true, ..pin })
        };
        Tool::BOTH.into_iter().filter_map(of_tool).collect()
    }
}

fn of_entry(entry: Result<VersionEntry, Error>, file: &File, scanned: Arc<Scanned>) -> Pin {
    let mut lines = Lines::of(file);
    let mut pin_at = |offset: usize, shown: &str| {
        let code = lines.around(offset).unwrap_or(offset..offset);
        let line = lines.at(offset, shown);
        Pin::new(Target::Terraform, Target::Terraform.to_string(), scanned.clone(), code, line)
    };
    let VersionEntry { request, span, .. } = match entry {
        Ok(entry) => entry,
        Err(Error::Invalid { place, problem }) => {
            let before = file.bytes.split_inclusive(|byte| *byte == b'\n').take(place.line.saturating_sub(1));
            return Pin { obstacle: Some(problem.into()), ..pin_at(before.map(<[u8]>::len).sum(), "") };
        }
        Err(error) => return Pin { obstacle: Some(error.to_string().into()), ..pin_at(0, "") },
    };
    let text = String::from_utf8_lossy(&file.bytes[span.clone()]).into_owned();
    let pin = pin_at(span.start, &text);
    if !matches!(request, Request::Exact(_)) {
        return Pin {
            written: Written::Computed(text),
            obstacle: Some("the entry is not an exact version".into()),
            ..pin
        };
    }
    let end = span.end + file.bytes[span.end..].iter().take_while(|byte| b"\"'".contains(byte)).count();
    let part = super::spelling::version_span(&text);
    let span = span.start + part.start..span.start + part.end;
    let written = Written::Text { text: text[part].into(), span, is_ref: false };
    Pin { written, comment: Comment::of(end, end, file), ..pin }
}

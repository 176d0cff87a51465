//! The tool's version in `.terraform-version`, `.opentofu-version`, `.tool-versions` or one of mise's files.

use std::sync::Arc;

use tf_config::{Error, File, Files, VersionEntry, VersionFile};
use tf_versions::{Request, Tool};

use super::comment::Comment;
use super::line::Lines;
use super::{Pin, Scanned, Target, Written};

impl Pin {
    /// Returns one pin for each tool that the file names.
    pub fn of_version_file(file: &File, scanned: &Arc<Scanned>, files: &Files) -> Vec<Self> {
        let of_tool = |tool| {
            let pin = of_entry(VersionFile::read(file, tool, files).transpose()?, file, scanned.clone());
            Some(Self { tool: Some(tool), is_version_file: true, ..pin })
        };
        Tool::BOTH.into_iter().filter_map(of_tool).collect()
    }
}

fn of_entry(entry: Result<VersionFile, Error>, file: &File, scanned: Arc<Scanned>) -> Pin {
    let mut lines = Lines::of(file);
    let mut pin_at = |offset: usize, shown: &str| {
        let code = lines.around(offset).unwrap_or(offset..offset);
        let line = lines.at(offset, shown);
        Pin::new(Target::Terraform, Target::Terraform.to_string(), scanned.clone(), code, line)
    };
    let start_of = |line: usize| {
        file.bytes.split_inclusive(|byte| *byte == b'\n').take(line.saturating_sub(1)).map(<[u8]>::len).sum()
    };
    let VersionEntry { request, span, fixed_by, .. } = match entry {
        Ok(VersionFile::Names(entry)) => entry,
        Ok(VersionFile::System(place)) => {
            let obstacle = Some("the entry selects the tool on PATH".into());
            return Pin {
                written: Written::Computed("system".into()),
                obstacle,
                ..pin_at(start_of(place.line), "system")
            };
        }
        Err(error) => {
            let own_place = error.place().filter(|place| place.path == file.path);
            let obstacle = Some(own_place.map_or_else(|| error.to_string(), |_| error.problem()).into());
            return Pin { obstacle, ..pin_at(own_place.map_or(0, |place| start_of(place.line)), "") };
        }
    };
    let text = String::from_utf8_lossy(&file.bytes[span.clone()]).into_owned();
    let pin = pin_at(span.start, &text);
    if let Some(lock) = fixed_by {
        let name = lock.path.file_name().unwrap_or_default().display();
        let obstacle = format!("{name} fixes this version at {request}, and only mise can update that file");
        return Pin { written: Written::Computed(text), obstacle: Some(obstacle.into()), ..pin };
    }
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

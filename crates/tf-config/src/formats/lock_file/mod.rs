//! Parses and edits a lock file. Only the blocks of providers that change are rewritten.

mod reader;
mod writer;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use tf_versions::{Constraint, Rules, Tool, Version};

use self::reader::Reader;
pub(crate) use self::writer::{writer_by_header, writer_by_hosts};
use crate::syntax::hcl::tokens::Kind;
use crate::syntax::tree::{Parsed, SyntaxError};
use crate::{Error, File, Provider};

pub const LOCK_FILE: &str = ".terraform.lock.hcl";

#[derive(Clone)]
pub struct Entry {
    pub version: Version,
    /// Empty if no module constrains the provider.
    pub constraints: String,
    pub hashes: BTreeSet<String>,
}

pub struct LockFile {
    pub text: String,
    entries: Entries,
}

/// Each entry with the span of its block.
type Entries = BTreeMap<Provider, (Entry, Range<usize>)>;

impl LockFile {
    pub fn parse(file: &File) -> Result<Self, Error> {
        let text = file.text()?;
        let entries = read_entries(&mut Reader::new(text, file.start()?));
        Ok(Self { text: text.into(), entries: entries.map_err(|error| file.invalid(error.offset, error.problem))? })
    }

    pub fn get(&self, provider: &Provider) -> Option<&Entry> {
        self.entries.get(provider).map(|(entry, _)| entry)
    }

    pub fn entries(&self) -> impl Iterator<Item = (&Provider, &Entry)> {
        self.entries.iter().map(|(provider, (entry, _))| (provider, entry))
    }

    /// The text with these entries in place of the old ones. A new provider goes where it sorts. None removes an entry.
    pub fn with(&self, changes: &BTreeMap<&Provider, Option<Entry>>, tool: Tool) -> String {
        let is_crlf = self.text.split('\n').next().is_some_and(|line| line.ends_with('\r'));
        let as_saved = |text: String| if is_crlf { text.replace('\n', "\r\n") } else { text };
        let mut splices = Vec::new();
        let mut appended = String::new();
        let stays = |(provider, _): &(&Provider, _)| !matches!(changes.get(provider), Some(None));
        for (provider, entry) in changes {
            let Some(entry) = entry else {
                // The blank line above the block goes with it.
                let with_gap = |span: &Range<usize>| self.text[..span.start].trim_end().len()..span.end;
                splices.extend(self.entries.get(provider).map(|(_, span)| (with_gap(span), String::new())));
                continue;
            };
            let block = entry.block(provider);
            // Insert a new block right after the previous block. A comment above the next block probably belongs to
            // that block.
            match (
                self.entries.get(provider),
                self.entries.range::<Provider, _>(..*provider).rfind(stays),
                self.entries.iter().filter(stays).map(|(_, (_, span))| span.start).min(),
            ) {
                (Some((_, span)), ..) => splices.push((span.clone(), block)),
                (None, Some((_, (_, before))), _) => splices.push((before.end..before.end, format!("\n\n{block}"))),
                (None, None, Some(first)) => splices.push((first..first, format!("{block}\n\n"))),
                (None, None, None) => appended += &format!("\n{block}\n"),
            }
        }
        splices.sort_by_key(|(span, _)| (span.start, span.end));
        let mut text = String::new();
        let mut copied = 0;
        for (span, block) in splices {
            text += &self.text[copied..span.start.max(copied)];
            text += &as_saved(block);
            copied = span.end.max(copied);
        }
        text += &self.text[copied..];
        if text.trim().is_empty() {
            let program = tool.program();
            text = format!(
                "# This file is maintained automatically by \"{program} init\".\n# Manual edits may be lost in future updates.\n"
            );
        }
        text + &as_saved(appended)
    }
}

impl Entry {
    fn read(reader: &mut Reader<'_>) -> Parsed<Self> {
        let mut version = None;
        let mut constraints = None;
        let mut hashes = None;
        reader.expect("{")?;
        while !reader.skip("}")? {
            let name = reader.take()?;
            if !["version", "constraints", "hashes"].contains(&name) {
                return Err(reader.unexpected("`version`, `constraints` or `hashes`", name));
            }
            reader.expect("=")?;
            let is_repeated = match name {
                "version" => version.replace(read_version(reader)?).is_some(),
                "constraints" => constraints.replace(read_constraints(reader)?).is_some(),
                _ => hashes.replace(read_hashes(reader)?).is_some(),
            };
            if !reader.is_at_line_end()? {
                return Err(reader.error(format!("expected a line break after the value of `{name}`")));
            }
            if is_repeated {
                return Err(reader.error(format!("`{name}` is given twice")));
            }
        }
        let version = version.ok_or_else(|| reader.error("the block has no `version`"))?;
        Ok(Self { version, constraints: constraints.unwrap_or_default(), hashes: hashes.unwrap_or_default() })
    }

    /// The `h1:` hashes, which cover the files in each platform's zip. The `zh:` hashes cover the zips themselves.
    pub fn content_hashes(&self) -> BTreeSet<&str> {
        self.hashes.iter().map(String::as_str).filter(|hash| hash.starts_with("h1:")).collect()
    }

    fn block(&self, provider: &Provider) -> String {
        let attributes = match self.constraints.as_str() {
            "" => format!("  version = \"{}\"\n", self.version.as_str()),
            constraints => {
                format!("  version     = \"{}\"\n  constraints = \"{constraints}\"\n", self.version.as_str())
            }
        };
        let hashes = match String::from_iter(self.hashes.iter().map(|hash| format!("    \"{hash}\",\n"))) {
            none if none.is_empty() => none,
            lines => format!("  hashes = [\n{lines}  ]\n"),
        };
        format!("provider \"{provider}\" {{\n{attributes}{hashes}}}")
    }
}

fn read_entries(reader: &mut Reader<'_>) -> Parsed<Entries> {
    let mut entries = Entries::new();
    while let first = reader.peek()?
        && first.kind != Kind::End
    {
        reader.expect("provider")?;
        let label = reader.string()?;
        let provider = Provider::parse(label, Tool::Terraform).ok().filter(|provider| provider.to_string() == label);
        let provider =
            provider.ok_or_else(|| reader.error(format!("{label:?} is not HOST/NAMESPACE/TYPE in lower case")))?;
        let entry = Entry::read(reader)
            .map_err(|error| SyntaxError { problem: format!("provider {label}: {}", error.problem), ..error })?;
        if entries.insert(provider, (entry, first.start..reader.offset)).is_some() {
            return Err(reader.error(format!("{label} is locked twice")));
        }
    }
    Ok(entries)
}

fn read_version(reader: &mut Reader<'_>) -> Parsed<Version> {
    match reader.string()?.parse::<Version>() {
        Ok(version) if version.numbers().len() == 3 && !version.as_str().starts_with('v') => Ok(version),
        Ok(_) => Err(reader.error("`version` must have three numbers and no `v`, such as 1.2.0")),
        Err(error) => Err(reader.error(format!("bad value for `version`: {error}"))),
    }
}

fn read_constraints(reader: &mut Reader<'_>) -> Parsed<String> {
    let text = reader.string()?;
    match Constraint::parse(text, Rules::Provider) {
        Err(error) if !text.is_empty() => Err(reader.error(format!("bad value for `constraints`: {error}"))),
        _ => Ok(text.into()),
    }
}

fn read_hashes(reader: &mut Reader<'_>) -> Parsed<BTreeSet<String>> {
    let mut hashes = BTreeSet::new();
    reader.expect("[")?;
    while !reader.skip("]")? {
        let hash = reader.string()?;
        if hash.find(':').is_none_or(|colon| colon == 0) {
            return Err(reader.error("a hash must start with its scheme, such as `h1:`"));
        }
        hashes.insert(hash.to_owned());
        if !reader.skip(",")? {
            reader.expect("]")?;
            break;
        }
    }
    Ok(hashes)
}

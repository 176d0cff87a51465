//! Edits a pin's bytes, and leaves the rest of the file unchanged.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use tf_config::terragrunt::Configs;
use tf_config::{File, Files, Kind, Move, VersionFile};
use tf_versions::Tool;

use super::Staging;
use crate::pin::{Commit, Pin, Written};
use crate::remote::is_commit;
use crate::settings::absolute;

pub struct Edit<'a> {
    pub pin: &'a Pin,
    splices: Vec<Splice>,
}

/// A span in the file, and the text that replaces it.
type Splice = (Range<usize>, String);

impl<'a> Edit<'a> {
    pub fn version(pin: &'a Pin, text: &str) -> Result<Self> {
        ensure_no_obstacle(pin)?;
        let Written::Text { text: old, span, is_ref } = &pin.written else {
            bail!("{}; edit it by hand", pin.version().err().unwrap_or_default())
        };
        // These characters would end the string, start a template or start another URL parameter.
        let is_plain =
            !text.contains(|each: char| each.is_control() || "\"\\{&#?".contains(each)) && !text.contains("//");
        ensure!(
            is_plain && !text.trim().is_empty(),
            "a version cannot be empty or hold `\"`, `\\`, `{{`, `&`, `#`, `?` or `//`"
        );
        // In a query, `+` would be read as a space.
        let is_in_query = *is_ref && pin.source.as_ref().is_some_and(|source| source.contains("ref="));
        let lead = &old[..old.len() - span.len()];
        let own = text.strip_prefix(lead).with_context(|| {
            format!("the version must start with {lead:?}, because that prefix is written in another place")
        })?;
        let own = (span.clone(), if is_in_query { own.replace('+', "%2B") } else { own.into() });
        let echo = pin.echo.clone().map(|span| (span, text.into()));
        Ok(Self { pin, splices: echo.into_iter().chain([own]).collect() })
    }

    /// For a pin that is the tag in the comment of a commit. `commit` is the commit of the new tag.
    pub fn commit(pin: &'a Pin, tag: &str, commit: &str) -> Result<Self> {
        ensure_no_obstacle(pin)?;
        let (Some(Commit::Followed { span, .. }), Written::Text { span: of_tag, .. }) =
            (pin.commit.as_deref(), &pin.written)
        else {
            bail!("the pin is not a commit")
        };
        ensure!(
            !tag.contains(char::is_control) && is_commit(commit),
            "the repository lists {tag:?} in a form that is not valid"
        );
        let of_commit = pin.echo.iter().chain([span]).map(|span| (span.clone(), commit.into()));
        Ok(Self { pin, splices: of_commit.chain([(of_tag.clone(), tag.into())]).collect() })
    }

    /// Each change of bytes, by the real path and the offset at which the old bytes end.
    pub fn moves(&self) -> impl Iterator<Item = ((PathBuf, usize), Move)> {
        let of_one = |(span, text): &Splice| {
            ((self.pin.file.real.clone(), span.end), Move { length: span.len(), text: text.clone() })
        };
        self.splices.iter().map(of_one)
    }

    /// Empty `text` removes the constraint. A remark in the comment is kept, after the constraint.
    pub fn constraint(pin: &'a Pin, text: &str) -> Result<Self> {
        ensure_no_obstacle(pin)?;
        ensure!(pin.version_text().is_some(), "the pin names no version to constrain; add a version first");
        ensure!(
            !pin.comment.is_elsewhere,
            "the constraint comment stands in another file than the version; edit it by hand"
        );
        ensure!(!pin.file.is_json(), "JSON has no comments, so a JSON file cannot hold a constraint");
        ensure!(
            !text.contains(char::is_control) && !text.contains("*/"),
            "a constraint must be one line, and cannot hold `*/`"
        );
        let code_end = pin.comment.code_end;
        let is_plain = pin.comment.constraint(pin.rules()).is_ok();
        ensure!(is_plain || !text.is_empty(), "the comment may be a remark and not a constraint; remove it by hand");
        let (span, text) = match (pin.comment.candidate.as_deref().filter(|_| is_plain), text) {
            (Some(old), "") => (code_end..old.end, String::new()),
            (Some(old), _) => (old.span.clone(), text.into()),
            (None, "") => (code_end..code_end, String::new()),
            (None, _) => (code_end..code_end, format!(" # {text}")),
        };
        Ok(Self { pin, splices: vec![(span, text)] })
    }
}

fn ensure_no_obstacle(pin: &Pin) -> Result<()> {
    pin.obstacle.as_ref().map_or(Ok(()), |obstacle| bail!("{obstacle}; edit it by hand"))
}

/// The edits of each file, checked and ready to be written.
pub struct Batch<'a>(BTreeMap<PathBuf, Vec<&'a Edit<'a>>>);

impl<'a> Batch<'a> {
    /// Fails if a file has changed since the scan, or would no longer parse after the edits.
    pub fn new(edits: &'a [Edit<'a>]) -> Result<Self> {
        let mut by_file: BTreeMap<PathBuf, Vec<&Edit<'_>>> = BTreeMap::new();
        for edit in edits {
            // Edit the link's target, so that a link stays a link and a file with several links is edited once.
            by_file.entry(edit.pin.file.real.clone()).or_default().push(edit);
        }
        for edits in by_file.values() {
            let (old, new) = spliced(edits)?;
            let path = old.path.clone();
            let is_evaluated = edits.iter().any(|edit| edit.pin.file.is_evaluated);
            let before = pin_count(old, is_evaluated);
            let after = pin_count(new, is_evaluated);
            ensure!(
                after.is_some() && after == before,
                "this edit would break {}; edit the file by hand",
                path.display()
            );
        }
        Ok(Self(by_file))
    }

    pub fn stage(&self, staging: &mut Staging) -> Result<()> {
        for (path, edits) in &self.0 {
            let (old, new) = spliced(edits).context("no file was changed")?;
            staging.add(path, &old.bytes, &new.bytes)?;
        }
        Ok(())
    }

    /// Each file's real path, with its contents before and after the edits.
    pub fn contents(&self) -> Result<Vec<(&PathBuf, File, File)>> {
        self.0.iter().map(|(path, edits)| spliced(edits).map(|(old, new)| (path, old, new))).collect()
    }

    /// The edited contents of each file, by the file's real path.
    pub fn new_bytes(&self) -> Result<HashMap<PathBuf, Vec<u8>>> {
        self.0.iter().map(|(path, edits)| Ok((path.clone(), spliced(edits)?.1.bytes))).collect()
    }
}

/// Returns the file before and after the edits.
fn spliced(edits: &[&Edit<'_>]) -> Result<(File, File)> {
    let old = edits.first().context("no edit")?.pin.file.read_again()?;
    let mut splices = Vec::from_iter(edits.iter().flat_map(|edit| &edit.splices));
    splices.sort_by_key(|(span, _)| span.start);
    splices.dedup();
    let room = old.bytes.len() + splices.iter().map(|(_, text)| text.len()).sum::<usize>();
    let mut new = File { path: old.path.clone(), bytes: Vec::with_capacity(room) };
    let mut copied = 0;
    for (span, text) in splices {
        let before = old.bytes.get(copied..span.start);
        new.bytes.extend(before.with_context(|| {
            format!("several links lead to {}, and their pins need different versions", old.path.display())
        })?);
        new.bytes.extend(text.as_bytes());
        copied = span.end;
    }
    new.bytes.extend(&old.bytes[copied..]);
    Ok((old, new))
}

/// Counts the pins with the same reader that the scan used. Returns None if the file doesn't parse.
fn pin_count(file: File, is_evaluated: bool) -> Option<usize> {
    if VersionFile::folder_of(&absolute(&file.path)).is_some() {
        let is_named = |tool: &Tool| matches!(VersionFile::read(&file, *tool, &Files::default()), Ok(Some(_)));
        return Some(Tool::BOTH.into_iter().filter(is_named).count());
    }
    let mut count = 0;
    file.each_pin(|_| count += 1).ok()?;
    if is_evaluated {
        let found = Configs::default().pins(&Arc::new(File { path: absolute(&file.path), ..file })).ok()?;
        count += found.findings.iter().filter(|finding| finding.kind != Kind::Unknown).count();
    }
    Some(count)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::pin::Scanned;

    /// `@` is the version, `¶` a line end, `·` a gap and `§` the rest of a line.
    const FORMS: [&str; 6] = [
        "terraform {¶·required_version·=·\"@\"§¶}¶",
        "terraform {¶required_providers {¶·a·=·{ version = \"= @\", source = \"a/b\" }§¶}¶}¶",
        "module \"m\" {¶·version·=·\"@\"§¶·source = \"a/b/c\"¶·tag = \"1.0.0\"¶}¶",
        "module m {¶·source·=·\"git::https://h.test/r.git//1.0.0?depth=1&ref=@&x=1.0.0\"§¶}¶",
        "terraform { source·=·\"tfr:///a/b/c?version=@\" }§¶",
        "# module \"m\" { version = \"1.0.0\" } é¶engine {¶source = \"github.com/a/b\"¶·version·=·\"@\"§¶}¶",
    ];

    fn change(path: &Path, index: usize, edit: impl for<'a> Fn(&'a Pin) -> Result<Edit<'a>>) -> String {
        let file = Arc::new(File::read(path).unwrap());
        let scanned = Arc::new(Scanned::new(path.into(), path.into(), path.into(), &file.bytes, true));
        let mut pins = Pin::of_module(&file, || scanned.clone()).unwrap();
        for finding in Configs::default().pins(&file).unwrap().findings {
            pins.extend(Pin::of_finding(&finding, &|_| (scanned.clone(), true)));
        }
        pins.sort_by_key(|pin| pin.line.number);
        let mut staging = Staging::new(path.parent().unwrap(), &[]).unwrap();
        Batch::new(&[edit(&pins[index]).unwrap()]).unwrap().stage(&mut staging).unwrap();
        staging.commit().unwrap();
        fs::read_to_string(path).unwrap()
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn setting_a_pin_changes_only_its_span_and_setting_it_back_restores_the_file(
            blocks in prop::collection::vec((0..FORMS.len(), "[ \t]{0,3}", "(| # é|\t// a 1.0.0| /\\* a \\*/|  )", any::<bool>()), 1..6),
            bom in "\u{feff}?",
            chosen: prop::sample::Index,
            version in "v?[0-9]{1,3}\\.[0-9]\\.[0-9](-rc1)?",
        ) {
            // Terragrunt reads only one `source` and one `engine`.
            let mut blocks = blocks;
            let mut seen = std::collections::HashSet::new();
            blocks.retain(|(form, ..)| *form < 4 || seen.insert(*form));
            let index = chosen.index(blocks.len());
            let with = |version: &str, constraint: &str| {
                let block = |(number, (form, gap, rest, crlf)): (usize, &(usize, String, String, bool))| {
                    let (version, constraint) = if number == index { (version, constraint) } else { ("1.0.0", "") };
                    let text = FORMS[*form].replace('@', version).replace('·', gap);
                    text.replace('§', &format!("{constraint}{rest}")).replace('¶', if *crlf { "\r\n" } else { "\n" })
                };
                bom.clone() + &blocks.iter().enumerate().map(block).collect::<String>()
            };
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("main.tf");
            fs::write(&path, with("1.0.0", "")).unwrap();

            prop_assert_eq!(change(&path, index, |pin| Edit::version(pin, &version)), with(&version, ""));
            prop_assert_eq!(change(&path, index, |pin| Edit::version(pin, "1.0.0")), with("1.0.0", ""));
            prop_assert_eq!(change(&path, index, |pin| Edit::constraint(pin, "<2")), with("1.0.0", " # <2"));
            prop_assert_eq!(change(&path, index, |pin| Edit::constraint(pin, "~>1.0")), with("1.0.0", " # ~>1.0"));
            prop_assert_eq!(change(&path, index, |pin| Edit::constraint(pin, "")), with("1.0.0", ""));
        }
    }
}

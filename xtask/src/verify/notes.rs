//! The section of the release page that tells users how to install and verify.

use anyhow::{Result, ensure};

use super::page::Page;
use crate::github::Release;
use crate::plan::{Artifact, CommitSha, Plan, Platform};
use crate::signing::Trust;

const START: &str = "<!-- xtask: start of the install section -->";
const END: &str = "<!-- xtask: end of the install section -->";
/// GitHub's limit for release notes, in characters.
pub const MAX_NOTES: usize = 125_000;
/// More than the install section needs with the longest names.
const ROOM: usize = 25_000;
/// Unpacks `$zip` only if the key `$fingerprint` signed its checksum in `$sums`. gpg's exit code is not enough: it is 0
/// for any key in the keyring, even an expired or a revoked one.
const CHECK_AND_UNPACK: &str = r#"  fail() { echo "FAILED: $1" >&2; exit 1; }
  keyring=$(mktemp -d)
  trap 'rm -rf "$keyring"' EXIT
  gpg --homedir "$keyring" --no-autostart --quiet --import cert.asc
  gpg --homedir "$keyring" --no-autostart --status-file "$keyring/status" --verify "$sums.sig" "$sums"
  grep -q "^\[GNUPG:\] VALIDSIG .* $fingerprint\$" "$keyring/status" || fail "the signer is not $fingerprint"
  ! grep -Eq '^\[GNUPG:\] (EXP|REV)KEYSIG' "$keyring/status" || fail "the key has expired or was revoked"
  sum=$(shasum -a 256 "$zip")
  grep -Fxq "$sum" "$sums" || fail "$zip does not have a signed checksum"
  unzip "$zip""#;

impl Page<'_> {
    /// The release's notes, with the install section. The section replaces an earlier one, or else goes at the end.
    pub fn notes(&self, release: &Release) -> Result<String> {
        let Self { plan, trust, report, .. } = self;
        let steps = match plan.tag.product() {
            None => self.install(release)?.to_markdown(),
            Some(product) => download_steps(product, plan, trust, release)?,
        };
        let commit = report.commit.as_ref().map_or("HEAD", CommitSha::as_str);
        let section = format!(
            "## Install and verify\n\n{steps}\n\nThe checksums are signed by the OpenPGP key `{}`. \
             [How to get that key, and to verify a release]({}/blob/{commit}/docs/verifying.md).",
            trust.identity.fingerprint,
            release.home_url()?
        );
        let new = replace_section(release.body.as_deref().unwrap_or_default(), &section);
        let excess = new.chars().count().saturating_sub(MAX_NOTES);
        ensure!(
            excess == 0,
            "the notes and the install section together exceed GitHub's limit of {MAX_NOTES} characters. Shorten the \
             notes by {excess} characters at {}",
            release.html_url
        );
        Ok(new)
    }

    /// Fails if the install section gives a platform another checksum than its zip has. A fork's users trust nothing
    /// else, so a fork's section must also have every platform.
    pub fn check_notes(&self, release: &Release) -> Result<()> {
        let notes = release.body.as_deref().unwrap_or_default();
        if !self.plan.is_engine() || !notes.contains(START) {
            return Ok(());
        }
        // Every copy counts, and so does one that has lost its end.
        let sections = notes.split(START).skip(1).flat_map(|rest| rest.split(END).next());
        let lines = Vec::from_iter(sections.flat_map(str::lines));
        let is_wrong = |artifact: &&Artifact| {
            let Ok(checksum) = self.checksum(artifact) else { return false };
            let own = Vec::from_iter(lines.iter().filter(|line| line.contains(&artifact.platform.to_string())));
            let is_missing = own.is_empty() && !self.trust.identity.is_terragrunts;
            is_missing || own.iter().any(|line| !has_only_checksum(line, checksum))
        };
        let wrong = Vec::from_iter(self.plan.artifacts.iter().filter(is_wrong).map(|artifact| artifact.platform));
        ensure!(
            wrong.is_empty(),
            "the install section of the notes does not have the checksums of the zips for {}. Either the notes or the \
             files have changed since publishing. If the files are right, `cargo xtask publish {}` writes the section \
             again",
            Platform::list(wrong),
            self.plan.tag
        );
        Ok(())
    }
}

/// Whether the line makes Terragrunt or the download steps enforce this checksum, and names no other.
fn has_only_checksum(line: &str, checksum: &str) -> bool {
    let places = [format!("?checksum=sha256:{checksum}\""), format!(" sum={checksum} ")];
    line.matches("sum=").count() == 1 && places.iter().any(|place| line.contains(place))
}

/// Shortens generated notes so that the install section fits. Their last line, which links to all changes, stays.
pub fn leave_room(notes: &str) -> String {
    const CUT: &str = "\n\nThe list is too long for this page.\n\n";
    const LONGEST_LINK: usize = 1000;

    let Some((end, _)) = notes.char_indices().nth(MAX_NOTES - ROOM) else { return notes.to_owned() };
    let kept = notes[..end].rsplit_once('\n').map_or(&notes[..end], |(whole_lines, _)| whole_lines);
    let last =
        notes[end..].trim_end().rsplit_once('\n').map(|(_, last)| last).filter(|last| last.len() <= LONGEST_LINK);
    format!("{kept}{CUT}{}", last.unwrap_or_default())
}

fn download_steps(product: &str, plan: &Plan, trust: &Trust, release: &Release) -> Result<String> {
    let link = |name: &str| anyhow::Ok(format!("[`{name}`]({})", release.download_url(&plan.tag, name)?));
    let zips = plan.artifacts.iter().map(|artifact| Ok(format!("- {}\n", link(&artifact.zip_name)?)));
    let Plan { sums_name, signature_name, .. } = plan;
    let (fingerprint, version) = (&trust.identity.fingerprint, &plan.tag.version);
    Ok(format!(
        "Download the zip for your platform into an empty folder:\n\n{}\nDownload {} and {} into the same folder, \
         and save the key that is named below there as `cert.asc`. Then run these commands in that folder:\n\n\
         ```sh\n(\n  set -e\n  fingerprint={fingerprint}\n  sums={sums_name}\n  zip=$(ls {product}_{version}_*.zip)\n\
         {CHECK_AND_UNPACK}\n)\n```\n\nFinally, move `{product}` into a folder on your PATH.",
        zips.collect::<Result<String>>()?,
        link(sums_name)?,
        link(signature_name)?
    ))
}

/// A marker without its partner is left alone, since the text beside it may be the maintainer's.
fn replace_section(notes: &str, section: &str) -> String {
    let marked = format!("{START}\n{section}\n{END}");
    let earlier = notes.rsplit_once(START).and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)));
    match earlier {
        Some((before, after)) => format!("{before}{marked}{after}"),
        None if notes.trim().is_empty() => marked,
        None => format!("{notes}\n\n{marked}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_maintainers_text_stays_whatever_became_of_the_markers() {
        for own in ["Mine\r\n".to_owned(), format!("{START} mine"), format!("mine {END} and mine")] {
            let twice = replace_section(&(replace_section(&own, "old") + "\nafter"), "new");
            assert_eq!(twice, format!("{own}\n\n{START}\nnew\n{END}\nafter"));
        }
    }
}

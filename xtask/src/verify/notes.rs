//! The section of the release page that tells users how to install and verify.

use anyhow::{Result, anyhow, ensure};

use super::page::Page;
use crate::github::{Release, notes};
use crate::plan::{Artifact, CommitSha, Plan, Platform};
use crate::signing::Trust;

/// A certificate that many people have signed can be far longer than a page allows.
const MAX_CERTIFICATE: usize = 16_000;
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
    /// The release's notes, with the install section.
    pub fn notes(&self, release: &Release) -> Result<String> {
        let Self { plan, trust, .. } = self;
        ensure!(release.withdrawal().is_none(), "{} has been withdrawn", plan.tag);
        let steps = match plan.tag.product() {
            None => self.install(release)?.to_markdown(),
            Some(product) => download_steps(product, plan, trust, release)?,
        };
        let section = format!(
            "## Install and verify\n\n{steps}\n\nTo install this version with mise, which does not check the \
             signature:\n\n```console\n$ {}\n```\n\n{}",
            self.mise_line(),
            self.about_the_key(release)?
        );
        let new = notes::with_section(release, &section)?;
        let mut edited = release.clone();
        edited.body = Some(new.clone());
        self.check_notes(&edited).map_err(|error| {
            anyhow!("{error}. That is an older copy of the section. Delete it and its markers at {}", release.html_url)
        })?;
        Ok(new)
    }

    /// mise knows a tool by its repository, so each of our programs needs an alias to be installed beside the other.
    fn mise_line(&self) -> String {
        let (tag, repository) = (&self.plan.tag, &self.plan.repository);
        let (name, mut options) = match tag.product() {
            Some(product) => (product.to_owned(), format!("version_prefix={product}-v")),
            None => (self.plan.engine_name(), format!("version_prefix=v,rename_exe={}", self.plan.engine_name())),
        };
        options.extend(self.own_api.map(|url| format!(",api_url={url}")));
        format!(
            "mise tool-alias set {name} 'github:{repository}[{options}]' && mise use --global {name}@{}",
            tag.version
        )
    }

    fn about_the_key(&self, release: &Release) -> Result<String> {
        let commit = self.report.commit.as_ref().map_or("HEAD", CommitSha::as_str);
        let manual = format!("{}/blob/{commit}/docs/reference/verifying.md", release.home_url()?);
        let signed = format!("The checksums are signed by the OpenPGP key `{}`.", self.trust.identity.fingerprint);
        if self.trust.identity.is_terragrunts {
            return Ok(format!("{signed} [How to get that key, and to verify a release]({manual})."));
        }
        // The comments repeat the user IDs, which could hold anything.
        let armored = self.trust.certificate.to_armored()?;
        let certificate = String::from_iter(armored.split_inclusive('\n').filter(|line| !line.starts_with("Comment:")));
        let certificate = match certificate.len() {
            ..=MAX_CERTIFICATE => format!("Its certificate is:\n\n```text\n{certificate}```"),
            _ => "Its certificate is too long for this page, so get it from the maintainer.".into(),
        };
        Ok(format!(
            "{signed} Whoever can change the files can also change this page, so confirm that fingerprint elsewhere, \
             for example with the maintainer. {certificate}\n\n[How to verify a release]({manual})."
        ))
    }

    /// Fails if the install section gives a platform another checksum than its zip has. A fork's users trust nothing
    /// else, so a fork's section must also have every platform.
    pub fn check_notes(&self, release: &Release) -> Result<()> {
        let Some(lines) = release.section_lines().filter(|_| self.plan.is_engine()) else { return Ok(()) };
        let is_wrong = |artifact: &&Artifact| {
            let Ok(checksum) = self.checksum(artifact) else { return false };
            let own = Vec::from_iter(lines.iter().filter(|line| line.contains(&artifact.platform.to_string())));
            let is_missing = !self.trust.identity.is_terragrunts
                && !own.iter().any(|line| self.is_private || line.contains("?checksum="));
            is_missing || own.iter().any(|line| !has_only_checksum(line, checksum))
        };
        let wrong = Vec::from_iter(self.plan.artifacts.iter().filter(is_wrong).map(|artifact| artifact.platform));
        ensure!(
            wrong.is_empty(),
            "the install section of the notes does not have the checksums of the zips for {}",
            Platform::list(wrong)
        );
        let platforms = self.plan.artifacts.iter().chain(&self.plan.omitted).map(|artifact| artifact.platform);
        let is_known = |line: &str| platforms.clone().any(|platform| line.contains(&platform.to_string()));
        ensure!(
            lines.iter().all(|line| !["checksum=", " sum="].iter().any(|key| line.contains(key)) || is_known(line)),
            "the install section of the notes has a checksum for a platform that the release does not have"
        );
        Ok(())
    }
}

/// Whether the line makes Terragrunt or the download steps enforce this checksum, and names no other.
fn has_only_checksum(line: &str, checksum: &str) -> bool {
    let places = [format!("?checksum=sha256:{checksum}\""), format!(" sum={checksum} ")];
    line.matches("sum=").count() == 1 && places.iter().any(|place| line.contains(place))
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

//! Finds a remote source that Terragrunt has downloaded into a unit's `.terragrunt-cache`.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

use crate::address::sorted_query;
use crate::{Files, ModuleSource};

const CACHE: &str = ".terragrunt-cache";
/// Terragrunt takes an https address on these hosts for a git repository, even without `git::`.
const GIT_HOSTS: [&str; 3] = ["github.com/", "gitlab.com/", "bitbucket.org/"];

/// The top folder of each of the unit's downloads, including those for an earlier version of the source.
pub fn downloads(unit: &Path, files: &Files) -> Vec<PathBuf> {
    files.paths_in(&unit.join(CACHE)).iter().flat_map(|folder| files.paths_in(folder)).collect()
}

/// Whether a download holds exactly this source. Terragrunt names the folder after a hash of the repository, and writes
/// a hash of the query into it. `version` is the attribute beside a `tfr://` source.
pub fn holds(download: &Path, source: &str, version: Option<&str>, files: &Files) -> bool {
    let (repository, _, query) = ModuleSource::split(source);
    let query = match version.filter(|_| query.is_empty()) {
        Some(version) => format!("version={version}"),
        None => query.to_owned(),
    };
    let recorded = || files.read_small(&download.join(".terragrunt-source-version"));
    download.ends_with(hash(&as_url(repository)))
        && recorded().is_ok_and(|recorded| recorded.bytes == hash(&sorted_query(&query)).as_bytes())
}

fn hash(text: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(sha1_smol::Sha1::from(text).digest().bytes())
}

/// Expands an address such as `github.com/acme/net` in the way that Terragrunt does.
fn as_url(repository: &str) -> String {
    let without_scheme = repository.strip_prefix("https://").or(repository.strip_prefix("http://"));
    let on_a_git_host = without_scheme.filter(|rest| GIT_HOSTS.iter().any(|host| rest.starts_with(host)));
    let rest = on_a_git_host.unwrap_or(repository.trim_start_matches("git::"));
    if rest.contains("://") {
        repository.to_owned()
    } else if rest.starts_with("git@") {
        format!("git::ssh://{}", rest.replacen(':', "/", 1))
    } else {
        format!("git::https://{}.git", rest.trim_end_matches(".git"))
    }
}

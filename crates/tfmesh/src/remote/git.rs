//! Runs git against a remote repository. Unlike a host's API, that works for every host, uses the user's own keys and
//! credential helpers, and needs no pagination.

use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use duct::Expression;

use super::git_token::Access;
use super::published::Published;
use crate::pin::Spelled;
use crate::process;
use crate::settings::variables::Variables;

const LIST_LIMIT: Duration = Duration::from_secs(60);
const SIGN_IN_PAGE: &str = "the host answered with a sign-in page (203), so the token is missing or malformed";
/// A git hook sets these. They would lead git from a scratch repository into the user's own.
const OF_A_REPOSITORY: [&str; 9] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_SHALLOW_FILE",
    "GIT_NAMESPACE",
    "GIT_QUARANTINE_PATH",
];

pub struct Git<'a> {
    access: Access,
    variables: &'a Variables,
}

/// What git printed, or its error message.
type Said = Result<String, String>;

impl<'a> Git<'a> {
    pub fn new(repository: &str, variables: &'a Variables) -> Result<Self> {
        Ok(Self { access: Access::to(repository, variables)?, variables })
    }

    pub fn refs(&self) -> Result<Published> {
        let mut commits = self.list(&["--tags", "--heads"], &[])?;
        // An annotated tag is listed twice. Its second line has the commit.
        let peeled = Vec::from_iter(commits.extract_if(|name, _| name.ends_with("^{}")));
        commits.extend(peeled.into_iter().map(|(name, commit)| (name.trim_end_matches("^{}").to_owned(), commit)));
        let mut names = Vec::from_iter(commits.keys().filter_map(|name| name.strip_prefix("refs/tags/")));
        names.sort_unstable();
        Ok(Published::Refs { tags: names.into_iter().filter_map(Spelled::tag).collect(), commits })
    }

    /// The commit of the default branch.
    pub fn head(&self) -> Result<String> {
        self.list(&[], &["HEAD"])?.remove("HEAD").with_context(|| format!("{} has no default branch", self.access.url))
    }

    fn list(&self, options: &[&str], patterns: &[&str]) -> Result<HashMap<String, String>> {
        let url = &self.access.url;
        let arguments = [&["ls-remote"], options, &["--", url], patterns].concat();
        let listing = self.talk(&duct::cmd("git", arguments), LIST_LIMIT, &|| Ok(()))?;
        let listing =
            listing.map_err(|complaint| anyhow!("cannot list {url}: {}", explain(&complaint, &self.access)))?;
        ensure!(!listing.is_empty(), "{url} is empty, or {SIGN_IN_PAGE}");
        let lines = listing.lines().filter_map(|line| line.split_once('\t'));
        Ok(lines.map(|(commit, name)| (name.into(), commit.into())).collect())
    }

    /// Fetches into the bare repository `into`. The inner error is git's refusal, after which another way may work.
    pub fn fetch(
        &self,
        into: &Path,
        options: &[&str],
        refspecs: &[&str],
        (limit, may_go_on): (Duration, &dyn Fn() -> Result<()>),
    ) -> Result<Result<()>> {
        let url = &self.access.url;
        let plain = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc"];
        let said =
            self.talk(&in_scratch(into, &[&plain, options, &["--", url], refspecs].concat()), limit, may_go_on)?;
        Ok(said.map(drop).map_err(|complaint| anyhow!("cannot fetch {url}: {}", explain(&complaint, &self.access))))
    }

    fn talk(&self, git: &Expression, limit: Duration, may_go_on: &dyn Fn() -> Result<()>) -> Result<Said> {
        let said = self.run(git, &self.access.settings(), limit, may_go_on)?;
        if !said.as_ref().is_err_and(|complaint| complaint.contains("returned error: 30")) {
            return Ok(said);
        }
        // git would send the token to wherever the host redirects. So follow a redirect only without the token.
        match self.run(git, &[], limit, may_go_on)? {
            Ok(output) => Ok(Ok(output)),
            Err(_) => bail!(
                "{} redirects, and tfmesh never sends a token through a redirect; put the new address in the source",
                self.access.url
            ),
        }
    }

    /// The settings are passed in the environment, where `ps` doesn't show them.
    fn run(
        &self,
        git: &Expression,
        settings: &[(String, String)],
        limit: Duration,
        may_go_on: &dyn Fn() -> Result<()>,
    ) -> Result<Said> {
        let variables = self.variables;
        let mut git =
            git.env("GIT_TERMINAL_PROMPT", "0").env("GIT_ALLOW_PROTOCOL", "https:http:ssh:git:file").env("LC_ALL", "C");
        let inherited: usize = variables.get("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0);
        for (number, (key, value)) in (inherited..).zip(settings) {
            git = git.env(format!("GIT_CONFIG_KEY_{number}"), key).env(format!("GIT_CONFIG_VALUE_{number}"), value);
        }
        for name in variables.names().filter(|name| name.starts_with("TFMESH_") || name.starts_with("TF_TOKEN_")) {
            git = git.env_remove(name);
        }
        let git = git.env("GIT_CONFIG_COUNT", (inherited + settings.len()).to_string());
        let running = git.stdin_null().stdout_capture().stderr_capture().unchecked().start();
        let started = Instant::now();
        let output = process::wait(&running.context("cannot run git; install git and put it on PATH")?, || {
            ensure!(started.elapsed() < limit, "{} did not answer within {} s", self.access.url, limit.as_secs());
            may_go_on()
        })?;
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Ok(if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) })
    }
}

/// A git command in a bare repository of tfmesh's own. No hook runs there.
pub fn in_scratch(repository: &Path, arguments: &[&str]) -> Expression {
    let own = ["--git-dir", ".", "-c", "core.hooksPath=none"];
    let git = duct::cmd("git", [&own, arguments].concat()).dir(repository);
    OF_A_REPOSITORY.into_iter().fold(git, |git, name| git.env_remove(name))
}

fn explain(complaint: &str, access: &Access) -> String {
    let says = |words: &[&str]| words.iter().any(|word| complaint.contains(word));
    let cause = match () {
        () if says(&["not valid: ", "redirection"]) => SIGN_IN_PAGE,
        () if says(&["Authentication failed", "could not read Username", "error: 401"]) => {
            "401 Unauthorized: the token is missing, wrong or expired"
        }
        () if says(&["error: 403"]) => "403 Forbidden: the token does not allow reading the repository",
        () if says(&["' not found", "error: 404"]) => {
            "404 Not Found: the repository does not exist, or it is private and the token is missing"
        }
        // Leave out the `remote:` lines, because a server can echo the token in them.
        () => {
            let own_lines = complaint.lines().filter(|line| !line.starts_with("remote:") && !line.trim().is_empty());
            return own_lines.take(2).collect::<Vec<_>>().join(" ").replace(char::is_control, "");
        }
    };
    format!("{cause}. For this host, tfmesh uses {}", access.variable)
}

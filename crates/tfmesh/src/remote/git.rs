//! Lists a repository's tags with `git ls-remote`. Unlike a host's API, that works for every host, uses the user's own
//! keys and credential helpers, and needs no pagination.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::git_token::Access;
use super::published::Published;
use crate::pin::Spelled;
use crate::settings::variables::Variables;

const TIME_LIMIT: Duration = Duration::from_secs(60);
const SIGN_IN_PAGE: &str = "the host answered with a sign-in page (203), so the token is missing or malformed";

pub fn refs(repository: &str, variables: &Variables) -> Result<Published> {
    let access = Access::to(repository, variables)?;
    let mut answer = list(&access.url, &access.settings(), variables)?;
    // git would send the token to wherever the host redirects. So follow a redirect only without the token.
    let has_moved = answer.as_ref().is_err_and(|complaint| complaint.contains("returned error: 30"));
    if has_moved {
        answer = list(&access.url, &[], variables)?;
    }
    let listing = match answer {
        Ok(listing) => listing,
        Err(_) if has_moved => {
            bail!(
                "{} redirects, and tfmesh never sends a token through a redirect; put the new address in the \
                 source",
                access.url
            )
        }
        Err(complaint) => bail!("cannot list {}: {}", access.url, explain(&complaint, &access)),
    };
    let names =
        |kind: &'static str| listing.lines().filter_map(move |line| line.split_once('\t')?.1.strip_prefix(kind));
    let branches: HashSet<String> = names("refs/heads/").map(String::from).collect();
    ensure!(!listing.is_empty(), "{} is empty, or {SIGN_IN_PAGE}", access.url);
    Ok(Published::Refs { tags: names("refs/tags/").filter_map(Spelled::tag).collect(), branches })
}

/// Returns git's output, or git's error message. The settings are passed in the environment, where `ps` doesn't show
/// them.
fn list(url: &str, settings: &[(String, String)], variables: &Variables) -> Result<Result<String, String>> {
    let mut git = duct::cmd!("git", "ls-remote", "--tags", "--heads", "--refs", "--", url)
        .env("GIT_TERMINAL_PROMPT", "0")
        .env("GIT_ALLOW_PROTOCOL", "https:http:ssh:git:file")
        .env("LC_ALL", "C");
    let inherited: usize = variables.get("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0);
    for (number, (key, value)) in (inherited..).zip(settings) {
        git = git.env(format!("GIT_CONFIG_KEY_{number}"), key).env(format!("GIT_CONFIG_VALUE_{number}"), value);
    }
    for name in variables.names().filter(|name| name.starts_with("TFMESH_") || name.starts_with("TF_TOKEN_")) {
        git = git.env_remove(name);
    }
    let git = git.env("GIT_CONFIG_COUNT", (inherited + settings.len()).to_string());
    let running = git
        .stdin_null()
        .stdout_capture()
        .stderr_capture()
        .unchecked()
        .start()
        .context("cannot run git; install git and put it on PATH")?;
    let Some(output) = running.wait_timeout(TIME_LIMIT)? else {
        running.kill()?;
        bail!("{url} did not answer within {} s", TIME_LIMIT.as_secs());
    };
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Ok(if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) })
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

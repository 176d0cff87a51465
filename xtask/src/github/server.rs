//! Which GitHub is meant, and which token it may be sent.

use anyhow::{Context, Result, ensure};
use secrecy::{ExposeSecret, SecretString};
use url::{Host, Url};

use crate::plan::{Repository, Request};
use crate::system::{environment, process, secrets};

pub struct Server {
    pub api: Url,
    pub token: Option<SecretString>,
}

impl Server {
    /// `GITHUB_API_URL`, else the origin remote's host if `GH_HOST` names it too, else github.com.
    pub fn find(request: &Request) -> Result<Self> {
        let (enterprise, usual) = (&secrets::ENTERPRISE_TOKENS[..], &secrets::TOKENS[..]);
        let (api, variables) = if let Some(text) = environment::variable("GITHUB_API_URL")? {
            let api = Url::parse(text.trim()).context("GITHUB_API_URL is not a URL, such as https://HOST/api/v3")?;
            // Actions sets the variable on github.com too, which must not see an Enterprise Server's token.
            let is_public = api.host_str() == Some("api.github.com");
            (api, if is_public { usual.to_vec() } else { [enterprise, usual].concat() })
        } else if let Some(host) = enterprise_host(request)? {
            let (api, variables) = enterprise_api(&host);
            (Url::parse(&api).context("GH_HOST must be a host name, such as github.example.com")?, variables)
        } else {
            check_origin_is_public(request)?;
            (Url::parse("https://api.github.com")?, usual.to_vec())
        };
        ensure!(
            api.scheme() == "https" || (api.scheme() == "http" && is_loopback(&api)),
            "GITHUB_API_URL must start with https://, so that the token is not sent unencrypted"
        );
        Ok(Self { token: token(&variables, &api)?, api })
    }
}

/// The API's URL on an enterprise host, and the variables that may hold its token.
fn enterprise_api(host: &str) -> (String, Vec<&'static str>) {
    // GitHub Enterprise Cloud has the URL layout of github.com, and gh sends GH_TOKEN to it.
    if host.ends_with(".ghe.com") {
        (format!("https://api.{host}"), [secrets::ENTERPRISE_TOKENS, secrets::TOKENS].concat())
    } else {
        (format!("https://{host}/api/v3"), secrets::ENTERPRISE_TOKENS.to_vec())
    }
}

/// A remote's host alone proves nothing, since it may be an ssh alias for github.com.
fn enterprise_host(request: &Request) -> Result<Option<String>> {
    let Some(named) = environment::variable("GH_HOST")?.map(|host| host.trim().to_ascii_lowercase()) else {
        return Ok(None);
    };
    if named == "github.com" {
        return Ok(None);
    }
    // The port is ignored, because an ssh remote's port differs from the API's.
    let is_the_remotes = host_of_origin(request)?.is_some_and(|remote| named.split(':').next() == Some(&remote));
    Ok(is_the_remotes.then_some(named))
}

fn host_of_origin(request: &Request) -> Result<Option<String>> {
    let Some(project) = &request.project else { return Ok(None) };
    Repository::host_of_origin(&project.root)
        .with_context(|| format!("cannot tell which GitHub holds {}", request.repository))
}

/// On github.com, the name of an Enterprise Server's repository may belong to a public mirror, or to a stranger.
fn check_origin_is_public(request: &Request) -> Result<()> {
    let is_public = |host: &str| {
        ["github.com", "ssh.github.com", "www.github.com"].iter().any(|name| host.trim().eq_ignore_ascii_case(name))
    };
    if environment::variable("GH_HOST")?.is_some_and(|named| is_public(&named)) {
        return Ok(());
    }
    let Some(host) = host_of_origin(request)? else { return Ok(()) };
    // `ssh -G` prints the host's settings, and connects to nothing.
    let is_alias = || {
        let settings = process::read(process::command("ssh", ["-G", "--", &host])).unwrap_or_default();
        settings.lines().filter_map(|line| line.strip_prefix("hostname ")).any(is_public)
    };
    ensure!(
        is_public(&host) || is_alias(),
        "the origin remote is on {host:?}, so xtask cannot tell which GitHub holds {}. For an Enterprise Server, set \
         GH_HOST={host:?}. For github.com, set GH_HOST=github.com",
        request.repository
    );
    Ok(())
}

/// The first of the variables that is set, else the token that gh has stored for this host.
fn token(variables: &[&str], api: &Url) -> Result<Option<SecretString>> {
    for name in variables {
        if let Some(token) = secrets::read(name)? {
            let token = token.expose_secret().trim();
            let is_plain = token.bytes().all(|byte| byte.is_ascii_graphic());
            ensure!(
                is_plain,
                "{name} contains spaces or other characters that a token cannot contain. Copy the token again"
            );
            return Ok(Some(token.into()));
        }
    }
    let host = api.host_str().unwrap_or_default();
    let host = host.strip_prefix("api.").unwrap_or(host);
    let hosts = api.port().map(|port| format!("{host}:{port}")).into_iter().chain([host.to_owned()]);
    let mut stored =
        hosts.filter_map(|host| process::read(process::command("gh", ["auth", "token", "--hostname", &host])).ok());
    Ok(stored.find(|token| !token.is_empty()).map(SecretString::from))
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gh_token_is_for_enterprise_cloud_but_not_for_an_enterprise_server() {
        for (host, api, gets_gh_token) in [
            ("acme.ghe.com", "https://api.acme.ghe.com", true),
            ("ghe.com.example.test", "https://ghe.com.example.test/api/v3", false),
        ] {
            let (found, variables) = enterprise_api(host);
            assert_eq!(
                (found.as_str(), variables[0], variables.contains(&"GH_TOKEN")),
                (api, "GH_ENTERPRISE_TOKEN", gets_gh_token)
            );
        }
    }
}

//! The repository in a module's address.

use std::path::Path;

use super::parts::{version_span, without_extras};

/// The hosts whose addresses need no scheme.
const SHORTHANDS: [&str; 3] = ["github.com/", "bitbucket.org/", "gitlab.com/"];

/// The address to pass to git, or None if this is not a git address. A relative address starts from `folder`.
pub fn repository(address: &str, folder: &Path) -> Option<String> {
    let (is_forced, rest) = address.strip_prefix("git::").map_or((false, address), |rest| (true, rest));
    let bare = without_extras(rest).trim_end_matches('/');
    let is_scp = bare
        .split_once(':')
        .is_some_and(|(host, path)| host.contains('@') && !host.contains('/') && !path.starts_with("//"));
    let has_git_scheme = ["ssh://", "git://"].iter().any(|scheme| bare.starts_with(scheme));
    let is_web_ref = bare.starts_with("http") && bare.contains("://") && version_span(rest).is_some();

    if let Some(host) = SHORTHANDS.iter().find(|host| bare.starts_with(**host)) {
        // GitLab's groups can nest. On the other hosts, anything after OWNER/REPOSITORY is a folder in the repository.
        let depth = if *host == "gitlab.com/" { usize::MAX } else { 3 };
        let parts: Vec<&str> = bare.split('/').take(depth).collect();
        // GitLab's own registry has addresses of this shape too, but they hold no ref.
        let is_registry = *host == "gitlab.com/" && !is_forced && !rest.contains('?') && parts.len() == 4;
        return (!is_registry).then(|| format!("https://{}.git", parts.join("/").trim_end_matches(".git")));
    }
    if !(is_forced || is_scp || has_git_scheme || is_web_ref) {
        return None;
    }
    Some(match bare.strip_prefix("ssh://").and_then(|rest| Some((rest, rest.split('/').next()?.split_once(':')?.1))) {
        // Terraform also accepts `ssh://HOST:PATH`, but git would read PATH as a port.
        Some((scp, port)) if port.parse::<u16>().is_err() && !port.contains(['@', ']']) => scp.into(),
        _ if bare.starts_with('.') => Path::new(".").join(folder).join(bare).to_string_lossy().into(),
        // GitLab redirects to this, and a request with a token follows no redirect.
        _ if bare.starts_with("https://gitlab.com/") => format!("{}.git", bare.trim_end_matches(".git")),
        _ => bare.into(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_address_gives_its_repository() {
        for (address, expected) in [
            ("github.com/acme/net/modules/vpc?ref=v1.0.0", Some("https://github.com/acme/net.git")),
            ("git::bitbucket.org/acme/net.git//vpc", Some("https://bitbucket.org/acme/net.git")),
            ("gitlab.com/acme/group/net//vpc?ref=v1.0.0", Some("https://gitlab.com/acme/group/net.git")),
            ("git@github.com:acme/net.git//vpc?ref=v1.0.0", Some("git@github.com:acme/net.git")),
            ("git::ssh://git@h.test:2222/net.git?depth=1", Some("ssh://git@h.test:2222/net.git")),
            ("git::ssh://git@h.test:acme/net.git", Some("git@h.test:acme/net.git")),
            ("git::https://dev.azure.com/a/My%20B/_git/c//d?ref=1.0", Some("https://dev.azure.com/a/My%20B/_git/c")),
            ("git::git@ssh.dev.azure.com:v3/a/b/c?ref=1.0", Some("git@ssh.dev.azure.com:v3/a/b/c")),
            ("git::file:///srv/net//vpc", Some("file:///srv/net")),
            ("gitlab.com/acme/net/aws", None),
            ("hashicorp/consul/aws", None),
            ("https://h.test/net.zip", None),
            ("s3::https://s3.test/net.zip?ref=1.0", None),
        ] {
            assert_eq!(repository(address, Path::new("")).as_deref(), expected, "{address}");
        }
    }
}

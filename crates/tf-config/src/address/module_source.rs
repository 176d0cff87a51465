//! The `source` of a `module` block, of a Terragrunt unit, or of a stack's member.

use std::ops::Range;
use std::path::Path;

use super::query;
use crate::files::paths;

/// The hosts whose git addresses need no scheme.
const SHORTHANDS: [&str; 3] = ["github.com/", "bitbucket.org/", "gitlab.com/"];
const BUCKETS: [&str; 2] = [".amazonaws.com/", "googleapis.com/storage/"];
const ARCHIVES: [&str; 9] = [".zip", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz", ".tar.zst", ".tar"];

/// Has no `Debug`, because an address may hold a password.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ModuleSource {
    pub package: Package,
    /// The module's folder in the package, which follows `//`. Empty for the top of the package.
    pub folder: String,
}

/// What one download brings. Two sources with equal packages need one download.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Package {
    /// A path on this machine, with slashes.
    Local(String),
    Registry {
        /// In lower case. None stands for the default registry.
        host: Option<String>,
        /// `NAMESPACE/NAME/SYSTEM`.
        path: String,
        /// A version or a constraint, from `?version=` or from the `version` beside the source.
        version: Option<String>,
        /// Whether the source starts with `tfr://`.
        is_terragrunts: bool,
    },
    Git {
        /// The address as git takes it.
        repository: String,
        /// The decoded value of `ref`.
        reference: Option<String>,
        /// The other parameters, such as `depth=1`, sorted and encoded.
        options: String,
    },
    /// The URL of an archive, with its query.
    Archive(String),
    /// Any other address that the tools take, with its query: a bucket, `oci://` or `hg::`, for example.
    Other(String),
    /// No tool takes this source.
    Invalid,
}

impl ModuleSource {
    /// The source of a `module` block.
    pub fn parse(text: &str) -> Self {
        let has_a_drive = text.get(1..3).is_some_and(|rest| rest == ":/" || rest == ":\\");
        let starts_as_a_path = ["./", "../", ".\\", "..\\", "/", "\\"].iter().any(|start| text.starts_with(start));
        if has_a_drive || starts_as_a_path || text == "." || text == ".." {
            return Self::local(text);
        }
        let (address, folder, query) = Self::split(text);
        let with_query = || if query.is_empty() { address.to_owned() } else { format!("{address}?{query}") };
        let is_archive = ARCHIVES.iter().any(|end| address.ends_with(end)) || query::value(query, "archive").is_some();
        let package = if let Some(rest) = address.strip_prefix("tfr://") {
            registry(rest.trim_start_matches('/'), query::value(query, "version"), true)
        } else if is_web_address(address) && is_archive {
            Package::Archive(with_query())
        } else if let Some((repository, inside)) = git_repository(address, query) {
            let reference = query::value(query, "ref");
            let package = Package::Git { repository, reference, options: query::sorted_without(query, "ref") };
            return Self { package, folder: [inside.as_str(), folder].join("/").trim_matches('/').into() };
        } else if ["://", "::"].iter().chain(&BUCKETS).any(|sign| address.contains(sign)) {
            Package::Other(with_query())
        } else {
            registry(address, None, false)
        };
        Self { package, folder: folder.into() }
    }

    /// The source of a unit or of a stack's member. There, `a/b/c` is a path, because a registry needs `tfr://`.
    pub fn parse_for_terragrunt(text: &str) -> Self {
        let source = Self::parse(text);
        match source.package {
            Package::Invalid if text.starts_with("tfr:") => source,
            Package::Invalid | Package::Local(_) | Package::Registry { is_terragrunts: false, .. } => {
                Self::local(text.split('?').next().unwrap_or_default())
            }
            _ => source,
        }
    }

    fn local(path: &str) -> Self {
        Self { package: Package::Local(path.replace('\\', "/")), folder: String::new() }
    }

    /// Adds the `version` that is written beside a registry's source, unless the source names its own.
    #[must_use]
    pub fn with_version(mut self, beside: Option<&str>) -> Self {
        if let Package::Registry { version: version @ None, .. } = &mut self.package {
            *version = beside.map(String::from);
        }
        self
    }

    /// Makes the relative address of a git repository start from `folder`.
    #[must_use]
    pub fn written_in(mut self, folder: &Path) -> Self {
        if let Package::Git { repository, .. } = &mut self.package
            && repository.starts_with('.')
        {
            *repository = Path::new(".").join(paths::resolve(folder, repository)).to_string_lossy().into();
        }
        self
    }

    /// Splits a source as it is written into the package's address, the folder in the package, and the query.
    pub fn split(text: &str) -> (&str, &str, &str) {
        let (address, query) = text.split_once('?').unwrap_or((text, ""));
        let after_scheme = address.find("://").map_or(0, |at| at + 3);
        if let Some(at) = address[after_scheme..].find("//").map(|at| after_scheme + at) {
            return (&address[..at], address[at..].trim_matches('/'), query);
        }
        // The folder is sometimes written after the query.
        match query.split_once("//").filter(|(before, _)| !before.ends_with(':')) {
            Some((query, folder)) if !folder.contains('&') => (address, folder, query),
            _ => (address, "", query),
        }
    }

    /// The bytes of `text` that hold the value of `ref`, or of `version` in a `tfr://` source. They may be encoded, as
    /// in `net%401.0.0`.
    pub fn version_span(text: &str) -> Option<Range<usize>> {
        Self::parameter_span(text, if text.starts_with("tfr:") { "version" } else { "ref" })
    }

    pub fn parameter_span(text: &str, name: &str) -> Option<Range<usize>> {
        let mut start = text.find('?')? + 1;
        for parameter in text[start..].split('&') {
            if let Some(value) = parameter.strip_prefix(name).and_then(|rest| rest.strip_prefix('=')) {
                let start = start + name.len() + 1;
                return Some(start..start + value.find("//").unwrap_or(value.len()));
            }
            start += parameter.len() + 1;
        }
        None
    }
}

impl Package {
    /// Names `default` as the registry's host, unless the source names one.
    #[must_use]
    pub fn on_host(mut self, default: &str) -> Self {
        if let Self::Registry { host: host @ None, .. } = &mut self {
            *host = Some(plain_host(default));
        }
        self
    }
}

fn registry(address: &str, version: Option<String>, is_terragrunts: bool) -> Package {
    let is_made_of = |part: &str, signs: &str| {
        !part.is_empty() && part.chars().all(|each| each.is_alphanumeric() || signs.contains(each))
    };
    let parts = Vec::from_iter(address.split('/'));
    let (host, names) = match &parts[..] {
        [_, _, _] => (None, &parts[..]),
        [host, names @ ..] if names.len() == 3 && is_made_of(host, "-.:") => (Some(plain_host(host)), names),
        _ => return Package::Invalid,
    };
    if !names.iter().all(|name| is_made_of(name, "-_")) {
        return Package::Invalid;
    }
    Package::Registry { host, path: names.join("/"), version, is_terragrunts }
}

fn plain_host(host: &str) -> String {
    host.trim_end_matches(":443").to_lowercase()
}

fn is_web_address(address: &str) -> bool {
    address.starts_with("https://") || address.starts_with("http://")
}

/// The address to pass to git, and any folder that a short address names after the repository.
fn git_repository(address: &str, query: &str) -> Option<(String, String)> {
    let is_forced = address.starts_with("git::");
    let bare = address.trim_start_matches("git::").trim_end_matches('/');
    let is_on = |text: &str| SHORTHANDS.into_iter().find(|host| text.starts_with(host));
    if let Some(host) = is_on(bare) {
        let parts = Vec::from_iter(bare.split('/'));
        // GitLab's own registry has addresses of this shape too, but they hold no ref.
        if host == "gitlab.com/" && !is_forced && query.is_empty() && parts.len() == 4 {
            return None;
        }
        // GitLab's groups can nest. On the other hosts, anything after OWNER/REPOSITORY is a folder in the repository.
        let (repository, inside) = parts.split_at(if host == "gitlab.com/" { parts.len() } else { parts.len().min(3) });
        return Some((format!("https://{}.git", repository.join("/").trim_end_matches(".git")), inside.join("/")));
    }
    let is_scp = bare
        .split_once(':')
        .is_some_and(|(host, path)| host.contains('@') && !host.contains('/') && !path.starts_with("//"));
    let has_git_scheme = bare.starts_with("ssh://") || bare.starts_with("git://");
    let is_on_the_web = is_web_address(bare)
        && (query::value(query, "ref").is_some() || bare.strip_prefix("https://").and_then(is_on).is_some());
    if !(is_forced || is_scp || has_git_scheme || is_on_the_web) {
        return None;
    }
    let after_host = bare.strip_prefix("ssh://").and_then(|rest| Some(rest.split('/').next()?.split_once(':')?.1));
    let repository = match after_host {
        // Terraform also accepts `ssh://HOST:PATH`, but git would read PATH as a port.
        Some(port) if port.parse::<u16>().is_err() && !port.contains(['@', ']']) => bare.replacen("ssh://", "", 1),
        // GitLab redirects to this, and a request with a token follows no redirect.
        _ if bare.starts_with("https://gitlab.com/") => format!("{}.git", bare.trim_end_matches(".git")),
        _ => bare.into(),
    };
    Some((repository, String::new()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn described(source: ModuleSource) -> String {
        let package = match source.package {
            Package::Local(path) => format!("local {path}"),
            Package::Registry { host, path, version, .. } => {
                format!("registry {}|{path}|{}", host.unwrap_or_default(), version.unwrap_or_default())
            }
            Package::Git { repository, reference, .. } => format!("git {repository}|{}", reference.unwrap_or_default()),
            Package::Archive(url) => format!("archive {url}"),
            Package::Other(address) => format!("other {address}"),
            Package::Invalid => "invalid".into(),
        };
        format!("{package} {}", source.folder).trim_end().into()
    }

    #[test]
    fn every_form_of_source_gives_its_package_and_its_folder() {
        for (text, expected) in [
            ("..\\net", "local ../net"),
            ("github.com/acme/net/modules/vpc?ref=v1.0.0", "git https://github.com/acme/net.git|v1.0.0 modules/vpc"),
            ("git::bitbucket.org/acme/net.git//vpc", "git https://bitbucket.org/acme/net.git| vpc"),
            ("gitlab.com/acme/group/net//vpc?ref=v1", "git https://gitlab.com/acme/group/net.git|v1 vpc"),
            ("git@github.com:acme/net.git?ref=net%401.0.0//vpc", "git git@github.com:acme/net.git|net@1.0.0 vpc"),
            ("https://github.com/acme/net//vpc", "git https://github.com/acme/net| vpc"),
            ("git::ssh://git@h.test:2222/net.git?depth=1", "git ssh://git@h.test:2222/net.git|"),
            ("git::ssh://git@h.test:acme/net.git", "git git@h.test:acme/net.git|"),
            ("git::https://h.test/My%20B/_git/c//d?ref=1.0", "git https://h.test/My%20B/_git/c|1.0 d"),
            ("git::file:///srv/net//vpc", "git file:///srv/net| vpc"),
            ("gitlab.com/acme/net/aws", "registry gitlab.com|acme/net/aws|"),
            ("hashicorp/consul/aws//modules/a", "registry |hashicorp/consul/aws| modules/a"),
            ("tfr:///a/b/c//d?version=1.0.0", "registry |a/b/c|1.0.0 d"),
            ("tfr://R.test:443/a/b/c", "registry r.test|a/b/c|"),
            ("https://github.com/acme/net/archive/v1.zip//*", "archive https://github.com/acme/net/archive/v1.zip *"),
            ("https://h.test/net?archive=tgz", "archive https://h.test/net?archive=tgz"),
            ("s3::https://s3.test/net.zip?ref=1.0", "other s3::https://s3.test/net.zip?ref=1.0"),
            ("modules/net", "invalid"),
        ] {
            assert_eq!(described(ModuleSource::parse(text)), expected);
        }
        assert_eq!(described(ModuleSource::parse_for_terragrunt("modules/aws/net")), "local modules/aws/net");
    }

    #[test]
    fn only_the_versions_own_parameter_is_its_span() {
        for (text, expected) in [
            ("git::https://h/r.git//sub?depth=1&ref=net%401.0.0&x=y", Some("net%401.0.0")),
            ("git::https://h/r.git?href=a&refs=b&ref=a/v1.0//sub", Some("a/v1.0")),
            ("tfr:///a/b/c?version=1.0.0", Some("1.0.0")),
            ("git::https://h/ref=1.0", None),
        ] {
            assert_eq!(ModuleSource::version_span(text).map(|span| &text[span]), expected);
        }
    }
}

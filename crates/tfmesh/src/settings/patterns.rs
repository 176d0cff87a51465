//! Choosing pins by their path or by their source.

use std::path::{self, Path, PathBuf};

use globset::{Glob, GlobSet};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use tf_config::{ModuleSource, clean_path};
use tf_versions::Tool;

use crate::pin::{Pin, Source, Target, TerragruntRegistry};

/// Patterns that work like the lines of a .gitignore in `folder`.
#[derive(Clone)]
pub struct Paths {
    folder: PathBuf,
    lines: Gitignore,
}

impl Paths {
    pub fn new<'a>(folder: &Path, lines: impl IntoIterator<Item = &'a str>) -> Result<Self, String> {
        let mut builder = GitignoreBuilder::new("");
        for line in lines {
            builder
                .add_line(None, &line.strip_prefix("./").map_or(line.into(), |rest| format!("/{rest}")))
                .map_err(|error| error.to_string())?;
        }
        Ok(Self { folder: absolute(folder), lines: builder.build().map_err(|error| error.to_string())? })
    }

    pub fn none() -> Self {
        Self { folder: PathBuf::new(), lines: Gitignore::empty() }
    }

    /// Whether the patterns match the path, or a folder above it.
    pub fn matches(&self, path: &Path, is_folder: bool) -> bool {
        let is_named = |inside: &Path| self.matches_relative(inside, is_folder);
        !self.lines.is_empty() && absolute(path).strip_prefix(&self.folder).is_ok_and(is_named)
    }

    /// Like [`Self::matches`], for a path that starts from the patterns' folder.
    pub fn matches_relative(&self, path: &Path, is_folder: bool) -> bool {
        self.lines.matched_path_or_any_parents(path, is_folder).is_ignore()
    }
}

/// The absolute path, without `.` and `..`. Links are not followed, so that patterns match the path as the user sees
/// it.
pub fn absolute(path: &Path) -> PathBuf {
    clean_path(&path::absolute(Path::new(".").join(path)).unwrap_or_else(|_| path.to_owned()))
}

/// A pattern for sources, such as `acme/net/aws` or `*github.com/acme/*`. A `*` also matches slashes, and letter case
/// is ignored.
pub struct SourceGlob {
    /// In lower case.
    pub text: String,
    /// A set needs no regular expression for a pattern without wildcards.
    glob: GlobSet,
    names_a_host: bool,
}

/// The names by which a pattern can select a pin's source, in lower case.
pub struct SourceNames {
    as_written: Vec<String>,
    /// The source with the registry's host that the pin leaves out.
    with_host: Vec<String>,
}

impl SourceGlob {
    pub fn new(text: &str) -> Result<Self, String> {
        let text = text.to_ascii_lowercase();
        let glob = Glob::new(&text).and_then(|glob| GlobSet::new([glob]));
        let names_a_host = text.split('/').next().is_some_and(|first| first.contains(['.', ':']));
        Ok(Self { glob: glob.map_err(|error| error.to_string())?, names_a_host, text })
    }

    /// Only a pattern that names a host sees the implied one. Otherwise `*terraform*` would match every provider.
    pub fn matches(&self, names: &SourceNames) -> bool {
        let with_host = names.with_host.iter().filter(|_| self.names_a_host);
        names.as_written.iter().chain(with_host).any(|name| self.glob.is_match(name))
    }
}

impl SourceNames {
    pub fn of(pin: &Pin, registry: &TerragruntRegistry) -> Self {
        let of_provider = format!("hashicorp/{}", pin.source.as_deref().unwrap_or(&pin.name));
        let source = match (pin.target, pin.source.as_deref()) {
            (Target::Terraform, _) => {
                return Self {
                    as_written: [Tool::OpenTofu, Tool::Terraform].map(|tool| tool.name().into()).into(),
                    with_host: Vec::new(),
                };
            }
            (Target::Provider, source) if source.is_none_or(|source| !source.contains('/')) => &of_provider,
            (_, source) => source.unwrap_or_default(),
        };
        let with_host = match Source::of(pin, registry) {
            Ok(Source::Registry(_, address)) => {
                Some(format!("{}/{}{}", address.host, address.path, &source[ModuleSource::split(source).0.len()..]))
            }
            _ => None,
        };
        Self::of_source(source, with_host.as_deref())
    }

    pub fn of_source(source: &str, with_host: Option<&str>) -> Self {
        let names = |source: &str| spellings(&source.to_ascii_lowercase());
        Self { as_written: names(source), with_host: with_host.map(names).unwrap_or_default() }
    }

    pub fn shortest(&self) -> &str {
        self.as_written.last().map_or("", String::as_str)
    }

    pub fn all(&self) -> impl Iterator<Item = &String> {
        self.as_written.iter().chain(&self.with_host)
    }
}

/// Pieces of text, in lower case, that occur in everything that the pattern matches.
pub fn plain_pieces(pattern: &str) -> Vec<String> {
    let before_choices = pattern.split(['[', '{']).next();
    let after_choices = pattern.rsplit_once([']', '}']).map(|(_, rest)| rest);
    let is_separator = |each: char| "*?/\\".contains(each) || each.is_whitespace();
    let pieces = before_choices.into_iter().chain(after_choices).flat_map(|part| part.split(is_separator));
    pieces.filter(|piece| !matches!(*piece, "" | ".")).map(str::to_ascii_lowercase).collect()
}

/// The forms of a source that a pattern may match, from the full address as it is written down to the bare name.
fn spellings(source: &str) -> Vec<String> {
    let without_query = source.split('?').next().unwrap_or_default();
    let mut spellings = vec![source.to_owned(), without_query.to_owned(), ModuleSource::split(source).0.to_owned()];
    for address in [without_query, ModuleSource::split(source).0] {
        let address = address.split_once("::").map_or(address, |(_, rest)| rest);
        let (has_scheme, rest) = address.split_once("://").map_or((false, address), |(_, rest)| (true, rest));
        let (has_user, rest) = rest.split_once('@').map_or((false, rest), |(_, rest)| (true, rest));
        // A password may hold an `@` of its own.
        let rest = rest.split('/').next().and_then(|host| host.rfind('@')).map_or(rest, |at| &rest[at + 1..]);
        let bare =
            if has_user && !has_scheme { rest.replacen(':', "/", 1) } else { rest.trim_start_matches('/').to_owned() };
        let bare = bare.strip_suffix(".git").unwrap_or(&bare).replacen(".git//", "//", 1);
        let is_public = |host: &&str| Tool::BOTH.iter().any(|tool| tool.registry() == *host);
        let short = bare.split_once('/').filter(|(host, _)| is_public(host)).map(|(_, name)| name.to_owned());
        spellings.extend([bare].into_iter().chain(short));
    }
    spellings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_write_a_source_has_its_bare_name() {
        for (source, bare) in [
            ("git::https://user:token@github.com/acme/net.git//vpc?ref=v1", "github.com/acme/net"),
            ("git::https://user:p@ss@github.com/acme/net.git", "github.com/acme/net"),
            ("git::git@github.com:acme/net.git//vpc?ref=v1", "github.com/acme/net//vpc"),
            ("git::ssh://git@github.com/acme/net", "github.com/acme/net"),
            ("tfr:///acme/net/aws?version=1.0.0", "acme/net/aws"),
            ("registry.terraform.io/acme/net/aws//modules/vpc", "acme/net/aws"),
        ] {
            assert!(spellings(source).iter().any(|spelling| spelling == bare), "{source}");
        }
    }
}

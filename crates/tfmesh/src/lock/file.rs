//! Parses and edits a lock file. Only the blocks of providers that change are rewritten.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use tf_versions::{Constraint, Rules, Tool, Version};

use super::tokens::{Token, Tokens};
use crate::source::{Address, Service};

/// The fields are in the order by which a lock file is sorted.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Provider {
    pub host: String,
    namespace: String,
    name: String,
}

#[derive(Clone)]
pub struct Entry {
    pub version: Version,
    /// Empty if no module constrains the provider.
    pub constraints: String,
    pub hashes: BTreeSet<String>,
}

pub struct LockFile {
    pub text: String,
    entries: BTreeMap<Provider, (Entry, Range<usize>)>,
}

impl Provider {
    /// `source` is spelled as in `required_providers`.
    pub fn parse(source: &str, tool: Tool) -> Result<Self> {
        let source = if source.contains('/') { source.to_owned() } else { format!("hashicorp/{source}") };
        let Address { host, path, .. } = Address::parse(&source, Service::Providers, tool.registry())?;
        let (namespace, name) = path.split_once('/').context("the source has no namespace")?;
        Ok(Self { host, namespace: namespace.into(), name: name.into() })
    }

    pub fn address(&self) -> Address {
        let path = format!("{}/{}", self.namespace, self.name);
        Address { host: self.host.clone(), service: Service::Providers, path, takes_terragrunt_token: false }
    }
}

impl fmt::Display for Provider {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}/{}", self.host, self.namespace, self.name)
    }
}

impl LockFile {
    /// The error starts with the line's number.
    pub fn parse(text: String) -> Result<Self> {
        let (mut tokens, mut entries) = (Tokens::new(&text), BTreeMap::new());
        let mut read_all = || {
            while let Some(start) = tokens.next_start()? {
                tokens.expect(Token::Word("provider"))?;
                let label = tokens.text()?;
                let provider =
                    Provider::parse(label, Tool::Terraform).ok().filter(|provider| provider.to_string() == label);
                let provider =
                    provider.with_context(|| format!("{label:?} is not HOST/NAMESPACE/TYPE in lower case"))?;
                let entry = Entry::read(&mut tokens).with_context(|| format!("provider {provider}"))?;
                ensure!(entries.insert(provider, (entry, start..tokens.offset())).is_none(), "{label} is locked twice");
            }
            Ok(())
        };
        read_all().map_err(|error| anyhow!("{}: {error:#}", text[..tokens.offset()].matches('\n').count() + 1))?;
        Ok(Self { text, entries })
    }

    pub fn get(&self, provider: &Provider) -> Option<&Entry> {
        self.entries.get(provider).map(|(entry, _)| entry)
    }

    pub fn entries(&self) -> impl Iterator<Item = (&Provider, &Entry)> {
        self.entries.iter().map(|(provider, (entry, _))| (provider, entry))
    }

    /// The text with these entries in place of the old ones. A new provider goes where it sorts.
    pub fn with(&self, changes: &BTreeMap<&Provider, Entry>, tool: Tool) -> String {
        let is_crlf = self.text.split('\n').next().is_some_and(|line| line.ends_with('\r'));
        let as_saved = |text: String| if is_crlf { text.replace('\n', "\r\n") } else { text };
        let (mut splices, mut appended) = (Vec::new(), String::new());
        for (provider, entry) in changes {
            let block = entry.block(provider);
            // Insert a new block right after the previous block. A comment above the next block probably belongs to
            // that block.
            match (
                self.entries.get(provider),
                self.entries.range::<Provider, _>(..*provider).next_back(),
                self.entries.values().map(|(_, span)| span.start).min(),
            ) {
                (Some((_, span)), ..) => splices.push((span.clone(), block)),
                (None, Some((_, (_, before))), _) => splices.push((before.end..before.end, format!("\n\n{block}"))),
                (None, None, Some(first)) => splices.push((first..first, format!("{block}\n\n"))),
                (None, None, None) => appended += &format!("\n{block}\n"),
            }
        }
        splices.sort_by_key(|(span, _)| (span.start, span.end));
        let (mut text, mut copied) = (String::new(), 0);
        for (span, block) in splices {
            text += &self.text[copied..span.start];
            text += &as_saved(block);
            copied = span.end;
        }
        text += &self.text[copied..];
        if text.trim().is_empty() {
            let program = tool.program();
            text = format!(
                "# This file is maintained automatically by \"{program} init\".\n# Manual edits may be lost in future updates.\n"
            );
        }
        text + &as_saved(appended)
    }
}

impl Entry {
    fn read(tokens: &mut Tokens<'_>) -> Result<Self> {
        let (mut version, mut constraints, mut hashes) = (None, None, None);
        tokens.expect(Token::Sign('{'))?;
        while !tokens.skip(Token::Sign('}'))? {
            let Token::Word(name) = tokens.take()? else { bail!("expected `version`, `constraints` or `hashes`") };
            tokens.expect(Token::Sign('='))?;
            let is_repeated = match name {
                "version" => {
                    version.replace(Version::from_str(tokens.text()?).context("bad value for `version`")?).is_some()
                }
                "constraints" => constraints.replace(tokens.text()?).is_some(),
                "hashes" => hashes.replace(read_hashes(tokens)?).is_some(),
                _ => bail!("expected `version`, `constraints` or `hashes`, found `{name}`"),
            };
            ensure!(tokens.is_at_line_end()?, "expected a line break after the value of `{name}`");
            ensure!(!is_repeated, "`{name}` is given twice");
        }
        let constraints = constraints.unwrap_or_default();
        if !constraints.is_empty() {
            Constraint::parse(constraints, Rules::Provider).context("bad value for `constraints`")?;
        }
        let version: Version = version.context("the block has no `version`")?;
        let is_whole = version.numbers().len() == 3 && !version.as_str().starts_with('v');
        ensure!(is_whole, "`version` must have three numbers and no `v`, such as 1.2.0");
        Ok(Self { version, constraints: constraints.into(), hashes: hashes.unwrap_or_default() })
    }

    /// The `h1:` hashes, which cover the files in each platform's zip. The `zh:` hashes cover the zips themselves.
    pub fn content_hashes(&self) -> BTreeSet<&str> {
        self.hashes.iter().map(String::as_str).filter(|hash| hash.starts_with("h1:")).collect()
    }

    fn block(&self, provider: &Provider) -> String {
        let attributes = match self.constraints.as_str() {
            "" => format!("  version = \"{}\"\n", self.version.as_str()),
            constraints => {
                format!("  version     = \"{}\"\n  constraints = \"{constraints}\"\n", self.version.as_str())
            }
        };
        let hashes = match String::from_iter(self.hashes.iter().map(|hash| format!("    \"{hash}\",\n"))) {
            none if none.is_empty() => none,
            lines => format!("  hashes = [\n{lines}  ]\n"),
        };
        format!("provider \"{provider}\" {{\n{attributes}{hashes}}}")
    }
}

fn read_hashes(tokens: &mut Tokens<'_>) -> Result<BTreeSet<String>> {
    let mut hashes = BTreeSet::new();
    tokens.expect(Token::Sign('['))?;
    while !tokens.skip(Token::Sign(']'))? {
        let hash = tokens.text()?;
        ensure!(hash.find(':').is_some_and(|colon| colon > 0), "a hash must start with its scheme, such as `h1:`");
        hashes.insert(hash.to_owned());
        if !tokens.skip(Token::Sign(','))? {
            tokens.expect(Token::Sign(']'))?;
            break;
        }
    }
    Ok(hashes)
}

//! The `[[rule]]` tables of `.tfmesh.toml`, and which of them apply to a pin.
//!
//! A generated file may have a rule for each of thousands of units. So each rule is indexed by a piece of plain text that
//! every match must contain, and a pin is compared only with the rules whose text occurs in the pin's paths or source.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use aho_corasick::AhoCorasick;
use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use tf_versions::{Constraint, Tool};

use super::file::Texts;
use super::patterns::{Paths, SourceGlob, SourceNames, absolute, plain_pieces};
use super::values::{MaxBump, Ranges};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct WrittenRule {
    #[serde(default)]
    source: Texts,
    #[serde(default)]
    path: Texts,
    max_bump: Option<MaxBump>,
    ranges: Option<Ranges>,
    constraint: Option<String>,
    ignore: Option<bool>,
}

/// A rule applies to a pin that matches both `sources` and `paths`. If either is empty, it matches every pin.
pub struct Rule {
    sources: Vec<SourceGlob>,
    paths: Option<Paths>,
    /// For the sources and for the paths, the plain pieces of each pattern.
    pieces: [Vec<Vec<String>>; 2],
    pub max_bump: Option<MaxBump>,
    pub ranges: Option<Ranges>,
    /// Kept as text, because providers and modules interpret a constraint differently.
    pub constraint: Option<String>,
    pub ignore: Option<bool>,
    /// `FILE:LINE`
    pub place: String,
}

#[derive(Default)]
pub struct Rules {
    /// The folder of `.tfmesh.toml`.
    folder: PathBuf,
    current_folder: PathBuf,
    all: Vec<Rule>,
    keywords: Option<AhoCorasick>,
    /// For each keyword, the positions of its rules in `all`.
    by_keyword: Vec<Vec<usize>>,
    /// The rules that have a pattern without plain text, such as `*`.
    without_keywords: Vec<usize>,
}

impl Rule {
    pub fn new(written: WrittenRule, folder: &Path, place: String) -> Result<Self> {
        let WrittenRule { source, path, max_bump, ranges, constraint, ignore } = written;
        let sources = source.list();
        let paths = path.list();
        ensure!(
            !sources.is_empty() || !paths.is_empty(),
            "a rule needs `source` or `path`, to select the pins that it applies to"
        );
        ensure!(
            max_bump.is_some() || ranges.is_some() || constraint.is_some() || ignore.is_some(),
            "a rule needs `max-bump`, `ranges`, `constraint` or `ignore`, to say what to do with its pins"
        );
        let rules = tf_versions::Rules::Module(Tool::OpenTofu);
        if let Some(Err(cause)) = constraint.as_ref().map(|text| Constraint::parse(text, rules)) {
            bail!("the rule's `constraint` is not valid: {cause}");
        }
        // A negated path only takes matches away.
        let selecting_paths = paths.iter().copied().filter(|path| !path.starts_with('!'));
        let pieces = [sources.iter().copied().map(plain_pieces).collect(), selecting_paths.map(plain_pieces).collect()];
        let sources = sources.into_iter().map(SourceGlob::new).collect::<Result<_, _>>().map_err(anyhow::Error::msg)?;
        let paths = (!paths.is_empty()).then(|| Paths::new(folder, paths)).transpose().map_err(anyhow::Error::msg)?;
        Ok(Self { sources, paths, pieces, max_bump, ranges, constraint, ignore, place })
    }

    fn matches(&self, names: &SourceNames, paths: &[PathBuf]) -> bool {
        (self.sources.is_empty() || self.sources.iter().any(|glob| glob.matches(names)))
            && self.paths.as_ref().is_none_or(|own| paths.iter().any(|path| own.matches_relative(path, false)))
    }

    /// The rarest piece of each source pattern, or of each path pattern. Every match contains one of these.
    fn keywords(&self, uses: &HashMap<&String, usize>) -> Option<Vec<&String>> {
        let choices = self.pieces.iter().filter(|patterns| !patterns.is_empty()).filter_map(|patterns| {
            let rarest = patterns.iter().map(|pieces| pieces.iter().min_by_key(|piece| uses[piece]));
            rarest.collect::<Option<Vec<_>>>()
        });
        choices.min_by_key(|keywords| keywords.iter().map(|keyword| uses[keyword]).sum::<usize>())
    }
}

impl Rules {
    pub fn new(all: Vec<Rule>, folder: &Path) -> Result<Self> {
        let mut uses = HashMap::new();
        for piece in all.iter().flat_map(|rule| &rule.pieces).flatten().flatten() {
            *uses.entry(piece).or_default() += 1;
        }
        let mut by_keyword = BTreeMap::<&String, Vec<usize>>::new();
        let mut without_keywords = Vec::new();
        for (position, rule) in all.iter().enumerate() {
            match rule.keywords(&uses) {
                Some(words) => words.into_iter().for_each(|word| by_keyword.entry(word).or_default().push(position)),
                None => without_keywords.push(position),
            }
        }
        let keywords = Some(AhoCorasick::new(by_keyword.keys()).map_err(anyhow::Error::msg)?);
        let by_keyword = by_keyword.into_values().collect();
        let current_folder = absolute(Path::new(""));
        Ok(Self { folder: folder.to_owned(), current_folder, all, keywords, by_keyword, without_keywords })
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// Each pattern in a rule's `source`, with that rule's `FILE:LINE`.
    pub fn sources(&self) -> impl Iterator<Item = (&SourceGlob, &str)> {
        self.all.iter().flat_map(|rule| rule.sources.iter().map(|glob| (glob, rule.place.as_str())))
    }

    /// The path from the folder of `.tfmesh.toml`. None if the path is outside that folder.
    pub fn relative(&self, path: &Path) -> Option<PathBuf> {
        absolute(&self.current_folder.join(path)).strip_prefix(&self.folder).ok().map(Path::to_owned)
    }

    /// The rules that match the source and one of the paths, in the file's order. The paths come from `relative`.
    pub fn matching(&self, names: &SourceNames, paths: &[PathBuf]) -> Vec<&Rule> {
        let paths_as_text = Vec::from_iter(paths.iter().map(|path| path.to_string_lossy().to_ascii_lowercase()));
        let mut candidates = BTreeSet::from_iter(&self.without_keywords);
        for text in names.all().chain(&paths_as_text) {
            let found = self.keywords.iter().flat_map(|keywords| keywords.find_overlapping_iter(text));
            candidates.extend(found.flat_map(|keyword| &self.by_keyword[keyword.pattern().as_usize()]));
        }
        candidates.into_iter().map(|position| &self.all[*position]).filter(|rule| rule.matches(names, paths)).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const PATTERN: &str = r"!?(\./)?(a|B|ab|\.|/|\*|\*\*|\?|\[aB\]|\{a,B/a\}|\\a| ){1,5}";

    proptest! {
        #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_index_finds_the_rules_that_trying_each_rule_finds(
            patterns in prop::collection::vec((prop::collection::vec(PATTERN, 1..3), any::<bool>()), 1..6),
            paths in prop::collection::vec("(a|B|ab){1,2}(/(a|B|ab)){0,2}", 8),
        ) {
            let folder = Path::new("/");
            let rule = |(patterns, is_path): (Vec<String>, bool)| {
                let key = if is_path { "path" } else { "source" };
                let written = toml::from_str(&format!("{key} = {patterns:?}\nignore = true")).unwrap();
                Rule::new(written, folder, String::new()).ok()
            };
            let rules = Rules::new(patterns.into_iter().filter_map(rule).collect(), folder).unwrap();
            for path in paths {
                let names = SourceNames::of_source(&path, None);
                let paths = [path.into()];
                let expected = rules.all.iter().filter(|rule| rule.matches(&names, &paths));
                prop_assert_eq!(rules.matching(&names, &paths).len(), expected.count());
            }
        }
    }
}

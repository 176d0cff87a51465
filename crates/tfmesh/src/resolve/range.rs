//! Rewrites a range such as `~> 4.0` so that it allows a newer release. The operators, spacing and order are kept.

use tf_versions::{Clause, Constraint, Operator, Rules, Version};

use crate::settings::Ranges;

pub struct Range {
    text: String,
    rules: Rules,
    constraint: Constraint,
}

impl Range {
    pub fn parse(text: &str, rules: Rules) -> Result<Self, tf_versions::Error> {
        Ok(Self { text: text.into(), rules, constraint: Constraint::parse(text, rules)? })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn admits(&self, version: &Version) -> bool {
        self.constraint.allows(version)
    }

    pub fn lower_bound(&self) -> Option<&Version> {
        let is_floor =
            |clause: &&Clause| !matches!(clause.operator, Operator::Less | Operator::LessOrEqual | Operator::NotEqual);
        self.constraint.clauses().iter().filter(is_floor).map(|clause| &clause.version).max()
    }

    /// Returns None if a lower bound or a `!=` excludes the release. Those clauses are never loosened.
    pub fn moved_to(&self, release: &Version, mode: Ranges) -> Option<String> {
        if release.is_prerelease() || self.lower_bound().is_some_and(|bound| release < bound) {
            return None;
        }
        let mut parts = Vec::new();
        for (part, clause) in self.text.split(',').zip(self.constraint.clauses()) {
            let admits = Constraint::parse(part, self.rules).ok()?.allows(release);
            parts.push(match new_bound(clause, admits, release, mode) {
                None => part.to_owned(),
                Some(numbers) => {
                    let old = clause.version.as_str().trim_start_matches('v');
                    part.replacen(old, &Vec::from_iter(numbers.iter().map(u64::to_string)).join("."), 1)
                }
            });
        }
        let text = parts.join(",");
        Constraint::parse(&text, self.rules).ok()?.allows(release).then_some(text)
    }
}

/// The numbers of the clause's new version, or None if the clause stays as it is.
fn new_bound(clause: &Clause, admits: bool, release: &Version, mode: Ranges) -> Option<Vec<u64>> {
    let old = clause.version.numbers();
    let number = |place: usize| release.numbers().get(place).copied().unwrap_or(0);
    // The release's first numbers, and then zeros up to the old bound's length.
    let first =
        |count: usize| Vec::from_iter((0..old.len()).map(|place| if place < count { number(place) } else { 0 }));
    match clause.operator {
        Operator::GreaterOrEqual | Operator::Pessimistic if mode == Ranges::Bump => {
            Some(first(old.len())).filter(|new| new.as_slice() > old || !admits)
        }
        _ if admits => None,
        Operator::Pessimistic => Some(first((old.len() - 1).max(1))),
        // `< 5.0` guards a major version, and `< 4.5` a minor one.
        Operator::Less => {
            let guarded = old.iter().rposition(|number| *number != 0).unwrap_or(0);
            let mut new = first(guarded + 1);
            new[guarded] += 1;
            Some(new)
        }
        Operator::LessOrEqual | Operator::Equal => Some(release.numbers().to_vec()),
        Operator::Greater | Operator::GreaterOrEqual | Operator::NotEqual => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use tf_versions::Tool;

    use super::*;

    const CLAUSE: &str = " ?(~>|>=|>|<|<=|!=) ?[0-4](\\.[0-4]){0,2}";

    proptest! {
            #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

            #[test]
            fn a_rewritten_range_admits_the_release_keeps_its_form_and_then_stays(
                clauses in prop::collection::vec(CLAUSE, 1..4),
                release in "[0-6]\\.[0-6]\\.[0-6]",
                rules in prop::sample::select(vec![Rules::Core, Rules::Provider, Rules::Module(Tool::Terraform)]),
                mode in prop::sample::select(vec![Ranges::Widen, Ranges::Bump]),
            ) {
    let old = Range::parse(&clauses.join(","), rules).unwrap();
    let release = release.parse().unwrap();
                let Some(text) = old.moved_to(&release, mode) else {
                    let is_named = old.constraint.clauses().iter().any(|clause| clause.version >= release);
                    prop_assert!(is_named && !old.admits(&release));
                    return Ok(());
                };
                let new = Range::parse(&text, rules).unwrap();
                let form = |text: &str| text.replace(|each: char| each.is_ascii_digit() || each == '.', "");
                prop_assert!(new.admits(&release));
                prop_assert!(new.lower_bound() >= old.lower_bound());
                prop_assert_eq!(form(&text), form(&old.text));
                prop_assert!(mode == Ranges::Bump || !old.admits(&release) || text == old.text);
                prop_assert_eq!(new.moved_to(&release, mode), Some(text));
            }
        }
}

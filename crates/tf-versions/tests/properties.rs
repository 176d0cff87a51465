#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tf_versions::{Constraint, Rules, Tool, Version};

const VERSION: &str = r"v?[0-2](\.[0-2]){0,3}(-(rc|beta)?[0-2](\.[a0-2])?)?(\+ent)?";
const CONSTRAINT: &str = r"((=|!=|>|>=|<|<=|~>) ?[0-2](\.[0-2]){0,2}, ){0,3}(!=|>|<=|~>)[0-2](\.[0-2]){0,2}";
const DIALECTS: [Rules; 3] = [Rules::Core, Rules::Module(Tool::Terraform), Rules::Provider];

fn version() -> impl Strategy<Value = Version> {
    VERSION.prop_map(|text| text.parse().unwrap())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn the_order_is_total(mut versions in prop::collection::vec(version(), 3)) {
        versions.sort();
        prop_assert!(versions[0] <= versions[2]);
        prop_assert_eq!(versions[0].cmp(&versions[1]), versions[1].cmp(&versions[0]).reverse());
    }

    #[test]
    fn equal_versions_and_no_others_are_shown_alike(one in version(), other in version()) {
        prop_assert_eq!(one.to_string().parse::<Version>().unwrap(), one.clone());
        prop_assert_eq!(one.to_string() == other.to_string(), one == other);
    }

    #[test]
    fn a_range_selects_its_newest_release(text in CONSTRAINT, published in prop::collection::vec(version(), 0..20)) {
        for rules in DIALECTS {
            let constraint = Constraint::parse(&text, rules).unwrap();
            let selected = constraint.select(&published);
            prop_assert!(selected.is_none_or(|version| !version.is_prerelease() && constraint.allows(version)));
            let mut releases = published.iter().filter(|other| !other.is_prerelease());
            prop_assert!(releases.all(|other| Some(other) <= selected || !constraint.allows(other)));
        }
    }

    #[test]
    fn the_lowest_allowed_is_what_a_search_finds(text in CONSTRAINT) {
        let constraint = Constraint::parse(&text, Rules::Core).unwrap();
        let mut all = (0..7 * 7 * 7).map(|n| format!("{}.{}.{}", n / 49, n / 7 % 7, n % 7).parse::<Version>().unwrap());
        prop_assert_eq!(constraint.lowest_allowed(), all.find(|version| constraint.allows(version)));
    }

    #[test]
    fn any_text_is_read_or_refused_and_what_is_read_is_safe_in_a_path(text in "[-v0-9a.+~><=!, \t/é]{0,12}") {
        for rules in DIALECTS {
            for clause in Constraint::parse(&text, rules).iter().flat_map(Constraint::clauses) {
                let shown = clause.version.to_string();
                prop_assert!(!shown.contains(['/', ' ', '+']) && !shown.contains(".."));
            }
        }
    }
}

//! The input is two constraints or requests, then the published versions, one a line.
#![no_main]

use tf_versions::{Constraint, Error, Request, Rules, Tool, Version};

const DIALECTS: [Rules; 4] =
    [Rules::Core, Rules::Provider, Rules::Module(Tool::Terraform), Rules::Module(Tool::OpenTofu)];

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut lines = text.lines();
    let (first, second) = (lines.next().unwrap_or_default(), lines.next().unwrap_or_default());
    let published: Vec<Version> = text.lines().take(10).flat_map(str::parse).collect();

    for version in &published {
        assert!(unless_too_long(version.to_string().parse::<Version>()).is_none_or(|again| again == *version));
    }
    for rules in DIALECTS {
        if let Ok(constraint) = Constraint::parse(first, rules) {
            check_constraint(&constraint, rules, &published);
        }
    }
    if let (Ok(request), Ok(bound)) = (Request::latest_matching(first), Constraint::parse(second, Rules::Core)) {
        let selected = request.within(&bound).and_then(|narrowed| narrowed.select(&published));
        assert!(selected.is_none_or(|version| bound.allows(version)));
    }
    if let (Ok(request), Ok(bound)) = (first.parse(), Constraint::parse(second, Rules::Core)) {
        check_request(request, &bound, &published);
    }
});

fn check_constraint(constraint: &Constraint, rules: Rules, published: &[Version]) {
    let selected = constraint.select(published);
    assert!(selected.is_none_or(|version| constraint.allows(version)));

    if let Some(again) = unless_too_long(Constraint::parse(&constraint.to_string(), rules)) {
        assert_eq!(again.to_string(), constraint.to_string());
        assert_eq!(again.select(published), selected);
    }

    let lowest = constraint.lowest_allowed();
    for release in published.iter().filter(|version| is_plain_release(version) && constraint.allows(version)) {
        assert!(lowest.as_ref().is_some_and(|lowest| lowest <= release), "{release} is allowed, but not {lowest:?}");
    }
}

fn check_request(request: Request, bound: &Constraint, published: &[Version]) {
    if let Some(again) = unless_too_long(request.to_string().parse::<Request>()) {
        assert_eq!(again.select(published), request.select(published));
    }

    let narrowed = request.clone().within(bound);
    for release in published.iter().filter(|version| is_plain_release(version)) {
        let is_taken_by = |request: &Request| request.select(std::slice::from_ref(release)).is_some();
        assert_eq!(narrowed.as_ref().is_some_and(is_taken_by), is_taken_by(&request) && bound.allows(release));
    }
}

/// `lowest_allowed` considers only versions of this shape.
fn is_plain_release(version: &Version) -> bool {
    !version.is_prerelease() && !version.has_metadata() && version.numbers().len() <= 3
}

/// What is shown must parse again, but its added zeros and spaces may take it over the limit.
fn unless_too_long<T>(parsed: Result<T, Error>) -> Option<T> {
    match parsed {
        Err(Error::TooLong) => None,
        parsed => Some(parsed.expect("what is shown parses again")),
    }
}

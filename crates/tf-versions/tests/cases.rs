//! The answers that Terraform 1.5.7 and OpenTofu 1.11.5 gave when they were run.
#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

use tf_versions::{Constraint, Error, Request, Rules, Tool, Version};

fn versions(list: &str) -> Vec<Version> {
    list.split_whitespace().map(|text| text.parse().unwrap()).collect()
}

#[test]
fn required_version() {
    let rows: Vec<&str> = include_str!("cases/required-version.tsv").lines().skip(1).collect();
    assert_eq!(rows.len(), 139);
    for row in rows {
        let [constraint, version, _, expected, _] = row.split('\t').collect::<Vec<_>>()[..] else { panic!("{row}") };
        let outcome = match Constraint::parse(&constraint.replace("\\t", "\t"), Rules::Core) {
            Ok(constraint) if constraint.allows(&version.parse().unwrap()) => "allowed",
            Ok(_) => "refused",
            Err(Error::Prerelease) => "prerelease-rejected",
            Err(_) => "invalid",
        };
        assert_eq!(outcome, expected, "{row}");
    }
}

#[test]
fn modules_and_providers() {
    let lines: Vec<&str> = include_str!("cases/module-and-provider-constraints.tsv").lines().collect();
    let published = versions(lines[0].strip_prefix("# published:").unwrap());
    assert_eq!(lines[2..].len(), 36);
    for row in &lines[2..] {
        let (constraint, expected) = row.split_once('\t').unwrap();
        let dialects =
            [Rules::Module(Tool::Terraform), Rules::Module(Tool::OpenTofu), Rules::Provider, Rules::Provider];
        let outcomes = dialects.map(|rules| match Constraint::parse(constraint, rules) {
            Ok(constraint) => constraint.select(&published).map_or("none", Version::as_str),
            Err(_) => "invalid",
        });
        assert_eq!(outcomes.join("\t"), expected, "{constraint}");
    }
}

#[test]
fn a_request_gets_a_prerelease_only_by_name_and_never_an_enterprise_build() {
    let published = versions("1.5.7 1.6.0+ent 1.6.0-rc1 1.4.0");
    for (request, expected) in [
        ("LATEST", Some("1.5.7")),
        (">= 1.0", Some("1.5.7")),
        ("= v1.6.0-rc1", Some("1.6.0-rc1")),
        ("1.4", Some("1.4.0")),
        ("1.6.0", None),
        ("!= 1.5.7", Some("1.4.0")),
    ] {
        assert_eq!(request.parse::<Request>().unwrap().select(&published).map(Version::as_str), expected, "{request}");
    }
    assert_eq!("1.6.0+ent".parse::<Request>().unwrap_err(), Error::Metadata);
}

#[test]
fn nothing_lies_beyond_the_highest_number() {
    let constraint = Constraint::parse(&format!(">1.0.{}, <1.1", i64::MAX), Rules::Core).unwrap();
    assert_eq!(constraint.lowest_allowed(), None);
}

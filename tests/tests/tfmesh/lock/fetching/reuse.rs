//! Only what is needed and new is fetched.

use std::fs;

use end_to_end::modules::is_a_fetch;
use serde_json::json;
use walkdir::WalkDir;

use super::{ANY_MOVE, NET, NOT_HELD, WAS_READ, below_4, estate, locked_estate, versioned};
use crate::lock::estate::{Estate, requires};
use crate::world::module;

const ADDRESS: &str = "registry.terraform.io/acme/net/aws";

fn offer_in_both_ways(estate: &Estate) -> [String; 2] {
    estate.commit_in("net", &[("old", "")], "");
    estate.commit_in("net", &[("main.tf", &below_4())], "git tag -a -m Release v1.0.0");
    estate.publish(ADDRESS, "1.0.0");
    estate.put_module(ADDRESS, "1.0.0", &[("main.tf", &below_4())]);
    [module("a", &format!("{NET}?ref=v1.0.0")), versioned("b", "acme/net/aws", "1.0.0")]
}

#[test]
fn a_run_fetches_each_version_once_and_shallowly_and_the_next_run_fetches_none() {
    let estate = estate("terraform");
    let [from_git, from_registry] = offer_in_both_ways(&estate);
    let respelled = [module("c", &format!("{NET}?ref=main&depth=1")), versioned("d", "acme/net/aws", "~> 1.0")];
    estate.unit.write("main.tf", "");
    for (number, call) in [&from_git, &from_registry].into_iter().chain(&respelled).cycle().take(8).enumerate() {
        estate.unit.write(&format!("{number}/main.tf"), &(requires("3.2.4") + call));
    }
    let plan = || estate.run("plan --recursive").succeeded().printed(WAS_READ).never_printed(NOT_HELD);

    estate.run("plan --recursive --lock=false").succeeded().printed(NOT_HELD);
    let requests = estate.server.take_requests();
    assert!(!requests.iter().any(|request| is_a_fetch(request) || request.path.ends_with("/download")));

    plan();
    let requests = estate.server.take_requests();
    let (of_git, zips): (Vec<_>, Vec<_>) =
        requests.iter().filter(|it| is_a_fetch(it)).partition(|it| it.method == "POST");
    assert_eq!((of_git.len(), zips.len()), (1, 1));
    assert!(String::from_utf8_lossy(&of_git[0].body).contains("deepen 1"));
    assert_eq!(requests.iter().filter(|request| request.path.ends_with("/download")).count(), 1);

    plan();
    assert_eq!(estate.fetch_count(), 0);
}

#[test]
fn a_tag_or_a_branch_that_has_moved_is_fetched_anew() {
    let estate = estate("terraform");
    estate.publish(ADDRESS, "1.0.0");
    estate.put("registry.terraform.io/m/acme/net/aws/1.0.0/download", format!("{NET}?ref=v1.0.0"));
    let sources = [format!("{NET}?ref=v1.0.0"), format!("{NET}?ref=main"), NET.into(), "acme/net/aws".into()];
    for (main_tf, expected) in [(below_4(), WAS_READ), (String::new(), NOT_HELD)] {
        estate.commit_in("net", &[("main.tf", &main_tf)], "git tag -f v1.0.0 >&2");
        for source in &sources {
            estate.set_calls(&module("net", source));
            estate.run("plan").succeeded().printed(expected);
        }
        assert_eq!(estate.fetch_count(), 1);
    }
}

#[test]
fn a_cache_that_is_damaged_or_cannot_be_written_only_costs_a_fetch() {
    let estate = estate("terraform");
    estate.set_calls(&offer_in_both_ways(&estate).concat());
    let plan = |fetches: usize| {
        let outcome = estate.run("plan").succeeded().printed(WAS_READ);
        assert_eq!(estate.fetch_count(), fetches);
        outcome
    };
    plan(2);
    let cache = estate.unit.path("home/.cache/tfmesh/modules");
    for (ending, fetches) in [("main.tf", 2), ("checksum", 2), (".json", 1)] {
        let paths = WalkDir::new(&cache).into_iter().map(|entry| entry.unwrap().into_path());
        paths.filter(|path| path.to_str().unwrap().ends_with(ending)).for_each(|path| fs::write(path, "").unwrap());
        plan(fetches);
        plan(0);
    }

    // Permissions would not stop root.
    estate.forget_cached_modules();
    fs::write(&cache, "").unwrap();
    plan(2).printed("cannot cache modules");
    assert_eq!(fs::read_dir(estate.unit.path("tmp")).unwrap().count(), 0);
}

#[test]
fn a_copy_on_disk_serves_until_its_source_resolves_differently() {
    let estate = estate("terraform");
    let [by_tag, exact] = offer_in_both_ways(&estate);
    for name in ["branch", "head"] {
        estate.commit_in(name, &[("main.tf", &below_4()), (name, "")], "");
    }
    let calls = [
        by_tag,
        exact,
        versioned("range", "acme/net/aws", "~> 1.0"),
        module("branch", "git::https://git.test/acme/branch.git?ref=main"),
        module("head", "git::https://git.test/acme/head.git"),
    ];
    estate.set_calls(&calls.concat());
    estate.lock_for_real();
    let plan = |fetches: usize| {
        estate.forget_cached_modules();
        estate.server.take_requests();
        let outcome = estate.run("plan --target provider null").succeeded();
        assert_eq!(estate.fetch_count(), fetches, "{outcome}");
        outcome
    };
    plan(0).printed(WAS_READ);

    estate.commit_in("branch", &[("new", "")], "");
    plan(1);
    estate.commit_in("head", &[("new", "")], "");
    plan(2);
    estate.commit_in("net", &[("new", "")], "git tag -f v1.0.0 >&2");
    plan(3).printed(WAS_READ);
    estate.publish(ADDRESS, "1.0.0 1.1.0");
    estate.put_module(ADDRESS, "1.1.0", &[("main.tf", &requires("< 3.3"))]);
    plan(4).never_printed(WAS_READ);
}

#[test]
fn another_kind_of_source_is_read_from_disk_or_else_is_unknown() {
    let estate = locked_estate("terraform");
    let source = "s3::https://git.test/bucket/net.zip";
    let unknown = estate.plan_calling(source, &[]).succeeded().never_printed(ANY_MOVE);
    unknown.printed("module net (main.tf:6), which only the real tool can download").printed("--run-init");

    let manifest = json!({ "Modules": [{ "Key": "net", "Source": source, "Dir": ".terraform/modules/net" }] });
    estate.unit.write(".terraform/modules/modules.json", &manifest.to_string());
    estate.unit.write(".terraform/modules/net/main.tf", &below_4());
    estate.run("plan").succeeded().printed(WAS_READ);
    assert_eq!(estate.fetch_count(), 0);
}

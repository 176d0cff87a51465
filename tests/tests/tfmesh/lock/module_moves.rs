//! A module moves together with its lock file, and only as far as its root can follow.

use super::estate::{Estate, LOCK, requires, requires_also};
use crate::together::required;

const APPLY: &str = "apply --auto-approve";
const NET: &str = "registry.terraform.io/acme/net/aws";

fn call(name: &str, version: &str) -> String {
    format!("module \"{name}\" {{\n  source = \"acme/{name}/aws\"\n  version = \"{version}\"\n}}\n")
}

/// Each version with its main.tf.
fn publish(estate: &Estate, address: &str, versions: &[(&str, &str)]) {
    estate.publish(address, &Vec::from_iter(versions.iter().map(|(version, _)| *version)).join(" "));
    versions.iter().for_each(|(version, main_tf)| estate.put_module(address, version, &[("main.tf", main_tf)]));
    // The real tools need the final slash.
    estate.put("registry.terraform.io/.well-known/terraform.json", r#"{"modules.v1": "/m/", "providers.v1": "/p/"}"#);
}

/// The version that a plan gives the module `net`, and the reason.
fn planned(estate: &Estate, options: &str) -> (String, String) {
    let plan = estate.run(format!("plan --json {options}").trim_end()).succeeded().json();
    let pin = plan["pins"].as_array().unwrap().iter().find(|pin| pin["name"] == "net").unwrap();
    (pin["to"].as_str().unwrap_or("none").into(), pin["reason"].as_str().unwrap_or_default().into())
}

#[test]
fn the_lock_file_gains_loses_and_raises_the_providers_of_the_new_version() {
    let estate = Estate::new("terraform", &call("net", "1.0.0"));
    for name in ["other", "added"] {
        estate.offer(&format!("{}/acme/{name}", estate.host), &["1.0.0"]);
    }
    let new = requires_also(">= 4.0", "added", "1.0.0");
    publish(&estate, NET, &[("1.0.0", &requires_also("< 3.3", "other", "1.0.0")), ("2.0.0", &new)]);
    estate.lock_for_real();
    estate.run(&format!("{APPLY} --target module net")).succeeded().printed("acme/other is no longer needed");
    assert_eq!(["null", "other", "added"].map(|name| estate.locked(".", name)), ["4.0.0", "none", "1.0.0"]);
    estate.assert_inits(".");
    estate.assert_as_real();
    estate.run("plan --check").succeeded();
}

#[test]
fn pins_move_with_the_module_if_their_limits_allow_or_else_hold_it() {
    let estate = Estate::new("terraform", "");
    let versions = [
        ("1.0.0", requires("< 3.3")),
        ("1.1.0", requires(">= 3.3")),
        ("2.0.0", requires(">= 4.0")),
        ("2.1.0", requires(">= 4.0") + &required(">= 1.1.4")),
        ("3.0.0", requires(">= 9.0")),
    ];
    publish(&estate, NET, &versions.each_ref().map(|(version, text)| (*version, text.as_str())));
    for (pins, options, version, reason) in [
        (requires("3.2.4") + &required("1.1.3"), "", "2.1.0", "3.0.0 needs"),
        (
            required("1.1.3"),
            "",
            "2.1.0",
            "3.0.0 needs registry.terraform.io/acme/null `>= 9.0`, which no release satisfies",
        ),
        (
            required("< 1.1.4"),
            "",
            "2.0.0",
            "2.1.0 needs terraform `>= 1.1.4`, and must agree with `< 1.1.4` in main.tf",
        ),
        (requires("~> 3.2"), "", "1.1.0", "must agree with `~> 3.2` in main.tf"),
        (requires("~> 3.2"), "--ranges widen", "2.1.0", "3.0.0 needs"),
        (requires("3.2.4"), "--target module net", "1.0.0", "must agree with `3.2.4` in main.tf"),
    ] {
        estate.unit.write("main.tf", &(pins + &call("net", "1.0.0")));
        let (planned, why) = planned(&estate, options);
        assert!(planned == version && why.contains(reason), "{planned}: {why}");
    }
    estate.run("set module net version 2.0.0").refused("must agree with `3.2.4` in main.tf");
}

#[test]
fn the_limits_of_a_locked_provider_hold_the_module_too() {
    let estate = Estate::new("terraform", &call("net", "1.0.0"));
    publish(
        &estate,
        NET,
        &[("1.0.0", &requires("< 3.3")), ("1.1.0", &requires("~> 3.3")), ("1.2.0", &requires(">= 4.0"))],
    );
    estate.lock_for_real();
    let (version, reason) = planned(&estate, "--max-bump minor");
    assert!(version == "1.1.0" && reason.contains("--max-bump"), "{version}: {reason}");
    estate.unit.write(".tfmesh.toml", "[[rule]]\nsource = 'acme/null'\nconstraint = '< 4.0'\n");
    estate.run(APPLY).succeeded().printed("the rule at").never_printed("matches no pin");
    assert_eq!(estate.locked(".", "null"), "3.3.0");
}

#[test]
fn at_most_ten_versions_are_tried_and_the_newest_of_each_major_version_is_among_them() {
    let estate = Estate::new("terraform", &(requires("< 4.0") + &call("net", "1.0.0")));
    let too_new = requires(">= 4.0");
    let newer = Vec::from_iter((0..30).map(|minor| format!("3.{minor}.0")));
    let mut versions = vec![("1.0.0", ""), ("2.0.0", ""), ("2.1.0", "")];
    versions.extend(newer.iter().map(|version| (version.as_str(), too_new.as_str())));
    publish(&estate, NET, &versions);
    assert_eq!(planned(&estate, "").0, "2.1.0");
    assert_eq!(estate.downloads().len(), 10);
}

#[test]
fn of_two_modules_that_disagree_the_one_that_asks_for_more_gives_way() {
    let estate = Estate::new("terraform", &(call("net", "1.0.0") + &call("db", "1.0.0")));
    publish(&estate, NET, &[("1.0.0", ""), ("1.1.0", ""), ("2.0.0", &requires(">= 4.0"))]);
    publish(&estate, &NET.replace("net", "db"), &[("1.0.0", &requires("< 4.0")), ("2.0.0", &requires("< 4.0"))]);
    estate.run(APPLY).succeeded().printed("module db, which is called at main.tf:5");
    assert_eq!(estate.read("main.tf"), call("net", "1.1.0") + &call("db", "2.0.0"));
}

#[test]
fn a_version_that_lacks_the_folder_is_passed_over() {
    let estate = Estate::new("terraform", &call("net", "1.0.0").replace("aws", "aws//sub"));
    estate.publish(NET, "1.0.0 1.1.0 2.0.0");
    ["1.0.0", "1.1.0"].iter().for_each(|version| estate.put_module(NET, version, &[("sub/main.tf", "")]));
    assert_eq!(
        planned(&estate, ""),
        ("1.1.0".into(), "2.0.0 cannot be loaded: the source of \"net\" is not a folder".into())
    );
}

#[test]
fn a_shared_module_moves_only_as_far_as_a_lock_file_outside_the_selection_stays_right() {
    let estate = Estate::new("terraform", &crate::world::module("shared", "./shared"));
    estate.offer(&format!("{}/acme/other", estate.host), &["1.0.0"]);
    let fits = requires("< 4.0");
    let adds = requires_also("< 4.0", "other", "1.0.0");
    publish(
        &estate,
        NET,
        &[
            ("1.0.0", &requires("< 3.3")),
            ("1.1.0", &fits),
            ("2.0.0", &adds),
            ("3.0.0", ""),
            ("4.0.0", &requires(">= 3.3")),
        ],
    );
    estate.unit.write("shared/main.tf", &call("net", "1.0.0"));
    let lock = estate.lock_for_real();
    estate
        .run(&format!("{APPLY} --recursive --exclude /main.tf"))
        .succeeded()
        .printed("2.0.0 adds")
        .printed("--exclude");
    assert_eq!((estate.read("shared/main.tf"), estate.read(LOCK)), (call("net", "1.1.0"), lock));
    estate.assert_inits(".");
}

#[test]
fn a_lock_file_serves_both_the_downloaded_version_of_a_range_and_the_newest_one() {
    let estate = Estate::new("terraform", &(requires("3.2.4") + &call("net", "~> 1.0")));
    let old = requires("< 4.0");
    publish(&estate, NET, &[("1.0.0", &old)]);
    estate.lock_for_real();
    publish(&estate, NET, &[("1.0.0", &old), ("1.1.0", &requires("< 5.0"))]);
    estate.run(APPLY).succeeded().printed("3.2.4 -> 3.3.0");
    estate.assert_inits(".");
    estate.forget_downloaded_modules();
    estate.assert_as_real();
}

#[test]
fn a_failed_fetch_fails_the_run_only_if_a_move_needed_the_module() {
    let estate = Estate::new("terraform", &(requires("3.2.4") + &call("net", "1.0.0")));
    publish(&estate, NET, &[("1.0.0", "")]);
    let lock = estate.lock_for_real();
    estate.forget_downloaded_modules();
    estate.documents.lock().unwrap().retain(|address, _| !address.ends_with("1.0.0/download"));
    estate.run(APPLY).refused("cannot be fetched");
    estate.run("plan --check --max-bump patch").succeeded().printed("not checked against module net");
    assert_eq!(estate.read(LOCK), lock);

    std::fs::remove_file(estate.unit.path("unit").join(LOCK)).unwrap();
    estate.run(APPLY).succeeded().printed("1 upgraded").printed("Root not checked: .");
    estate.unit.write("main.tf", &(required("1.1.3") + &call("net", "1.0.0")));
    estate.run(APPLY).refused("cannot be fetched").printed("0 due");
}

#[test]
fn two_runs_do_not_get_round_the_limit_of_a_locked_provider() {
    let estate = Estate::new("terraform", &call("net", "1.0.0"));
    let old = requires("< 3.3");
    publish(&estate, NET, &[("1.0.0", &old), ("1.1.0", &old), ("1.2.0", ""), ("2.0.0", &requires(">= 4.0"))]);
    estate.lock_for_real();
    estate.unit.write(".tfmesh.toml", "[[rule]]\nsource = 'acme/null'\nignore = true\n");
    estate.run(APPLY).succeeded().printed("= 1.1.0: 1.2.0 drops");
    estate.run("plan --check").succeeded();
}

#[test]
fn a_selector_adds_no_entry_that_no_move_needs() {
    let estate = Estate::new("terraform", &requires("4.0.0"));
    estate.offer(&format!("{}/acme/other", estate.host), &["1.0.0"]);
    let lock = estate.lock_for_real();
    estate.unit.write("main.tf", &requires_also("4.0.0", "other", "1.0.0"));
    estate.run(&format!("{APPLY} --source acme/other")).succeeded();
    assert_eq!(estate.read(LOCK), lock);
    estate.run(APPLY).succeeded().printed("acme/other 1.0.0 is added");
}

//! What changes, what stays, and what is downloaded.

use std::fs;

use super::estate::{Estate, LOCK, requires, requires_also};
use crate::world::{TOKEN, module};

const APPLY: &str = "apply --auto-approve";

#[test]
fn an_admitted_version_stays_and_check_and_plan_write_and_download_nothing() {
    let estate = Estate::new("terraform", &requires("3.2.4"));
    let old = estate.lock_for_real();
    estate.server.take_requests();
    estate.run("lock --check").succeeded();
    estate.unit.write("main.tf", &requires(">= 3.0"));
    let check = estate.run("lock --check --json").failed().json();
    assert_eq!((&check["locks"][0]["status"], &check["errors"]), (&"stale".into(), &serde_json::json!([])));
    assert!(estate.read(LOCK) == old && estate.downloads().is_empty());
    estate.run("lock").succeeded();
    assert_eq!(estate.read(LOCK), old.replace("constraints = \"3.2.4\"", "constraints = \">= 3.0.0\""));

    estate.unit.write("main.tf", &requires("3.2.4"));
    estate.run("plan --lock").succeeded().printed("acme/null 3.2.4 -> 4.0.0");
    estate.run("plan --lock --markdown").succeeded().printed("Lock files");
    assert_eq!(estate.run("plan --lock --json").succeeded().json()["locks"][0]["providers"][0]["to"], "4.0.0");
    assert!(estate.downloads().is_empty());
}

#[test]
fn a_widened_range_locks_no_further_than_max_bump() {
    let estate = Estate::new("terraform", &requires("~> 3.2.0"));
    estate.offer(&format!("{}/acme/null", estate.host), &["3.2.4", "3.3.0", "3.3.1", "4.0.0"]);
    estate.lock_for_real();
    estate
        .unit
        .write(".tfmesh.toml", "lock = true\nranges = 'widen'\n[[rule]]\nsource = 'acme/*'\nconstraint = '<= 3.3.0'\n");
    estate.run("apply --auto-approve").succeeded().printed("3.2.4 -> 3.3.0");
}

#[test]
fn other_providers_comments_and_crlf_keep_their_bytes() {
    let both = |version: &str| requires_also(version, "other", "1.0.0");
    let estate = Estate::new("terraform", &both("3.2.4"));
    estate.offer(&format!("{}/acme/other", estate.host), &["1.0.0"]);
    let as_saved = |lock: String| {
        let other = format!("provider \"{}/acme/other\" {{", estate.host);
        format!("\u{feff}{}", lock.replace(&other, &format!("# Ours\n{other}   // by hand")).replace('\n', "\r\n"))
    };
    estate.unit.write(LOCK, &as_saved(estate.lock_for_real()));
    estate.run(APPLY).succeeded();
    let ours = estate.read(LOCK);
    assert_eq!((estate.read("main.tf"), ours), (both("4.0.0"), as_saved(estate.lock_for_real())));
}

#[test]
fn each_zip_is_downloaded_once_and_then_never_again_unless_the_cache_is_damaged() {
    let estate = Estate::new("terraform", &requires("3.2.4"));
    let old = estate.lock_for_real();
    let run = || {
        for folder in [".", "a", "b", "c"] {
            estate.unit.write(&format!("{folder}/main.tf"), &requires("3.2.4"));
            estate.unit.write(&format!("{folder}/{LOCK}"), &old);
        }
        estate.server.take_requests();
        estate.run(&format!("{APPLY} -r")).succeeded();
        (estate.downloads(), estate.read(&format!("c/{LOCK}")))
    };
    let (downloads, new) = run();
    assert_eq!(downloads, ["3.2.4_darwin_arm64", "3.2.4_linux_amd64", "4.0.0_darwin_arm64", "4.0.0_linux_amd64"]);
    assert_eq!(run(), (Vec::new(), new.clone()));

    let entries = Vec::from_iter(
        fs::read_dir(estate.unit.path("home/.cache/tfmesh/hashes")).unwrap().map(|entry| entry.unwrap().path()),
    );
    fs::copy(&entries[1], &entries[0]).unwrap();
    fs::write(&entries[1], "").unwrap();
    for entry in &entries[2..] {
        fs::write(entry, fs::read_to_string(entry).unwrap().replacen("h1:", "h1:A", 1)).unwrap();
    }
    assert_eq!(run(), (downloads, new));
}

#[test]
fn a_token_goes_with_a_download_only_on_the_registrys_own_host() {
    let estate = Estate::new("terraform", &requires("3.2.4"));
    estate.lock_for_real();
    let file = "4.0.0/terraform-provider-null_4.0.0_linux_amd64.zip";
    let mut moved = Vec::new();
    estate.alter(file, |zip| moved = std::mem::take(zip));
    estate.put_bytes(&format!("git.test/{file}"), moved);
    estate.alter("4.0.0/download/linux/amd64", |text| {
        *text = str::from_utf8(text)
            .unwrap()
            .replace(&format!("../../../{file}"), &format!("https://git.test/{file}"))
            .into()
    });
    estate.server.take_requests();
    estate.run_with(APPLY, &[("TF_TOKEN_registry_terraform_io", TOKEN)]).succeeded();

    let requests = estate.server.take_requests();
    assert!(requests.iter().any(|request| request.headers["host"] == "git.test"));
    assert!(
        requests
            .iter()
            .all(|request| request.headers.contains_key("authorization") == (request.headers["host"] == estate.host))
    );
}

#[test]
fn no_lock_file_is_ever_created() {
    let estate = Estate::new("terraform", &requires("3.2.4"));
    estate.lock_for_real();
    estate.unit.write("unlocked/main.tf", &requires("3.2.4"));
    estate.run("init").succeeded();
    estate.run("apply --auto-approve").succeeded();
    assert!(
        estate.read("unlocked/main.tf").contains("4.0.0") && !estate.unit.path("unit/unlocked").join(LOCK).exists()
    );
    estate.assert_as_real();
}

#[test]
fn a_module_that_only_a_test_calls_bounds_the_move() {
    let estate = Estate::new("tofu", &requires("3.2.4"));
    estate.unit.write("tests/a.tftest.hcl", "run \"s\" {\n  module {\n    source = \"./tests/setup\"\n  }\n}\n");
    estate.unit.write("tests/setup/main.tf", &requires("< 4.0"));
    estate.real(&["init"]);
    estate.run(APPLY).succeeded().printed("3.2.4 -> 3.3.0").printed("tests/setup/main.tf");
    estate.real(&["init", "-lockfile=readonly"]);
}

#[test]
fn what_init_would_refuse_is_never_passed_in_silence() {
    let estate = Estate::new("terraform", &requires("3.2.4"));
    let old = estate.lock_for_real();
    for constraint in ["3.2.4+x", ">= 3.2.4-beta, >= 3.2.4-alpha.2"] {
        estate.unit.write("main.tf", &requires(constraint));
        estate.run("lock").refused("cannot spell");
    }
    estate.unit.write("main.tf", &requires("=> 3.0"));
    estate.run("lock").printed("not checked against main.tf:3");
    estate.unit.write("main.tf", "");
    estate.run("lock").printed("no longer used");
    assert_eq!(estate.read(LOCK), old);
    estate.unit.write(LOCK, &old.replacen("\"3.2.4", "\"v3.2.4", 1));
    estate.run("lock --check").refused("three numbers");
}

#[test]
fn a_failing_folder_keeps_the_pins_in_its_linked_files_and_its_local_modules() {
    let estate = Estate::new("terraform", &requires("3.2.4"));
    let (old, source) = (estate.lock_for_real(), "git::https://git.test/tags.git?ref=v1.0.0");
    estate.repository("tags", "v1.0.0 v1.1.0");
    estate.unit.write(&format!("b/{LOCK}"), &format!("{old}garbage"));
    estate.unit.write("b/calls.tf", &module("m", "../m"));
    estate.unit.write("m/main.tf", &module("net", source));
    std::os::unix::fs::symlink("../main.tf", estate.unit.path("unit/b/main.tf")).unwrap();
    estate.run(&format!("{APPLY} -r")).refused("malformed");
    assert_eq!((estate.read("main.tf"), estate.read(LOCK)), (requires("3.2.4"), old));
    assert_eq!(estate.read("m/main.tf"), module("net", source));
}

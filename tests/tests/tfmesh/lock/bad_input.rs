//! Bad input loses nothing.

use std::collections::BTreeMap;
use std::fs;

use end_to_end::gpg::{STRANGER, TRUSTED};
use end_to_end::providers::{PLATFORMS, package, release};
use end_to_end::{Outcome, built};
use serde_json::{Value, json};

use super::estate::{Estate, LOCK, requires};
use crate::world::{module, utf16};

const APPLY: &str = "apply --lock --auto-approve --recursive";

/// Signs a release of 4.0.0 whose zips are all `zip`.
fn offer_zip(estate: &Estate, zip: Vec<u8>) {
    let zips = BTreeMap::from(PLATFORMS.map(|platform| (platform, zip.clone())));
    for (below, bytes) in release("null", "4.0.0", zips, &TRUSTED, "../../..") {
        estate.alter(&below, |old| *old = bytes);
    }
}

/// A zip of 1 MB of zeros that declares another size.
fn declaring(size: u32) -> Vec<u8> {
    let mut zip = package("null", "", &vec![0; 1 << 20][..], true);
    let header = memchr::memmem::find(&zip, b"PK\x01\x02").unwrap();
    zip[header + 24..][..4].copy_from_slice(&size.to_le_bytes());
    zip
}

/// The folder also has another pin, which must stay too.
#[track_caller]
fn refused(cause: &str, spoil: impl FnOnce(&Estate)) {
    let estate =
        Estate::new("terraform", &format!("terraform {{ required_version = \"1.5.7\" }}\n{}", requires("3.2.4")));
    estate.put("releases.hashicorp.com/terraform/index.json", json!({ "versions": { "1.5.7": {}, "1.6.0": {} } }));
    estate.lock_for_real();
    spoil(&estate);
    let before = ["main.tf", LOCK].map(|name| estate.read(name));
    estate.run(APPLY).refused(cause).printed("registry.terraform.io/acme/null");
    assert_eq!(["main.tf", LOCK].map(|name| estate.read(name)), before);
}

#[test]
fn a_wrong_signature_or_none() {
    refused("not by the trusted key", |estate| {
        let mut sums = Vec::new();
        estate.alter("4.0.0/SHA256SUMS", |bytes| sums.clone_from(bytes));
        estate.alter("4.0.0/SHA256SUMS.sig", |bytes| *bytes = STRANGER.sign(&sums));
    });
    refused("does not match", |estate| estate.alter("4.0.0/SHA256SUMS", |bytes| bytes.push(b'\n')));
    refused("lists no signing key", |estate| {
        estate.alter_descriptions(|each| each["signing_keys"]["gpg_public_keys"] = json!([]))
    });
}

#[test]
fn an_altered_zip_even_if_the_registry_vouches_for_it() {
    refused("but the signed checksums say", |estate| {
        estate.alter("4.0.0/terraform-provider-null_4.0.0_darwin_arm64.zip", |zip| zip.push(0))
    });
    refused("is not the one in the signed checksums", |estate| {
        estate.alter_descriptions(|each| each["shasum"] = "0".repeat(64).into())
    });
}

#[test]
fn a_missing_platform_and_one_that_cannot_be_matched() {
    refused("no package for darwin_arm64", |estate| {
        estate.documents.lock().unwrap().remove("registry.terraform.io/p/acme/null/4.0.0/download/darwin/arm64");
    });
    refused("name them with --platform", |estate| {
        estate.unit.write(LOCK, &estate.read(LOCK).replacen("\"h1:", "\"h1:other", 1))
    });
}

#[test]
fn a_zip_bomb_and_what_is_no_zip() {
    refused("over the limit of 2 GiB", |estate| offer_zip(estate, declaring(4_000_000_000)));
    refused("\"terraform-provider-null\"", |estate| offer_zip(estate, declaring(10)));
    refused("not a readable zip", |estate| offer_zip(estate, b"<html>".into()));
}

#[test]
fn a_malformed_lock_file() {
    for (old, new, cause) in [
        (
            "  hashes",
            "<<<<<<< HEAD\n  hashes",
            "line 7: provider registry.terraform.io/acme/null: the file has an unresolved merge conflict",
        ),
        ("  ]\n}\n", "", "the file ends too early"),
        ("version     = \"3.2.4\"", "version = \"latest\"", "bad value for `version`"),
        ("\n  constraints", " constraints", "expected a line break after the value of `version`"),
        ("constraints", "constraint", "found `constraint`"),
    ] {
        refused(cause, |estate| estate.unit.write(LOCK, &estate.read(LOCK).replace(old, new)));
    }
}

#[test]
fn only_opentofus_registry_may_list_no_key_and_any_listed_key_may_sign() {
    let estate = Estate::new("tofu", &requires("3.2.4"));
    let old = estate.lock_for_real();
    let other_first = |each: &mut Value| {
        each["signing_keys"]["gpg_public_keys"]
            .as_array_mut()
            .unwrap()
            .insert(0, json!({ "ascii_armor": STRANGER.certificate }))
    };
    estate.alter_descriptions(other_first);
    estate.run(APPLY).succeeded().printed(&TRUSTED.fingerprint[24..]);
    let signed = estate.read(LOCK);

    estate.unit.write(LOCK, &old);
    estate.alter_descriptions(|each| each["signing_keys"] = json!({ "gpg_public_keys": null }));
    estate.run("lock").succeeded().printed("warning: registry.opentofu.org/acme/null 4.0.0 is unsigned");
    assert_eq!(estate.read(LOCK), signed);
}

#[test]
fn a_pin_that_a_failing_folder_shares_stays_for_all_and_other_folders_move() {
    let estate = Estate::new("terraform", &requires("3.2.4"));
    let lock = estate.lock_for_real();
    estate.unit.write("shared/main.tf", &requires("3.2.4"));
    for (folder, lock) in [("good", lock.as_str()), ("broken", "provider {")] {
        estate.unit.write(&format!("{folder}/main.tf"), &module("shared", "../shared"));
        estate.unit.write(&format!("{folder}/{LOCK}"), lock);
    }
    estate.run(APPLY).refused("broken/.terraform.lock.hcl");
    assert_eq!((estate.read("shared/main.tf"), estate.read(&format!("good/{LOCK}"))), (requires("3.2.4"), lock));
    assert_eq!(estate.read("main.tf"), requires("4.0.0"));
    estate.assert_as_real();
}

/// Between any two renames, some files are old and the others new.
#[test]
fn after_a_kill_each_file_is_whole_check_reports_it_and_lock_mends_it() {
    let estate = Estate::new("terraform", &requires("3.2.4"));
    let old = estate.lock_for_real();
    estate.run("lock --check --platform linux_amd64").succeeded();

    // The limit kills it while it stages the lock file, after the pin.
    let script = format!(r#"ulimit -c 0; ulimit -f 1; exec "$0" {APPLY}"#);
    estate.unit.write(LOCK, &format!("{old}{}", "# padding\n".repeat(200)));
    let killed =
        Outcome::from(estate.program("/bin/sh".as_ref(), &["-c", &script, built("tfmesh").to_str().unwrap()], &[]));
    assert_eq!((killed.code, estate.read("main.tf")), (None, requires("3.2.4")), "{killed}");
    let leftovers = || {
        fs::read_dir(estate.unit.path("unit"))
            .unwrap()
            .filter(|entry| entry.as_ref().unwrap().file_name().to_str().unwrap().starts_with(".tfmesh-"))
            .count()
    };
    assert!(leftovers() > 0 && estate.read(LOCK).starts_with(&old));

    estate.unit.write(LOCK, &old);
    estate.run(APPLY).succeeded();
    let new = estate.read(LOCK);
    for (pin, stale, mended) in [("4.0.0", &old, &new), ("3.2.4", &new, &old)] {
        estate.unit.write("main.tf", &requires(pin));
        estate.unit.write(LOCK, stale);
        estate.run("lock --check").refused("out of date");
        estate.run("lock").succeeded();
        assert_eq!((&estate.read(LOCK), leftovers()), (mended, 0));
    }
}

#[test]
fn a_lock_file_in_another_encoding_or_with_cr_line_ends_is_refused_and_kept() {
    let estate = Estate::new("terraform", &requires("3.2.4"));
    let (lock, path) = (estate.lock_for_real(), estate.unit.path("unit").join(LOCK));
    for (bytes, cause) in [
        (lock.replace('\n', "\r").into_bytes(), "CR alone; save it with LF or CRLF"),
        (utf16(&lock), "UTF-16 or UTF-32; save it as UTF-8"),
        ([b"# caf\xe9\n", lock.as_bytes()].concat(), "not UTF-8; save it as UTF-8"),
    ] {
        fs::write(&path, &bytes).unwrap();
        estate.run(APPLY).refused(cause).printed(LOCK);
        assert_eq!((fs::read(&path).unwrap(), estate.read("main.tf")), (bytes, requires("3.2.4")));
    }
}

#[test]
fn a_damaged_module_manifest_is_named_and_one_with_a_bom_is_read() {
    const MANIFEST: &str = ".terraform/modules/modules.json";
    let estate = Estate::new("terraform", "");
    let source = estate.remote_module(&[("v1.0.0", &requires("< 4.0"))]);
    estate.unit.write("main.tf", &(requires("3.2.4") + &module("net", &source)));
    estate.lock_for_real();
    let manifest = estate.read(MANIFEST);
    estate.unit.write(MANIFEST, &format!("\u{feff}{manifest}"));
    estate.run("lock --check").succeeded().never_printed("not checked").never_printed(MANIFEST);

    for (bytes, cause) in [
        (manifest.as_bytes()[..20].to_vec(), "not valid JSON"),
        (utf16(&manifest), "UTF-16"),
        (b"[]".to_vec(), "`Modules` list"),
    ] {
        fs::write(estate.unit.path("unit").join(MANIFEST), bytes).unwrap();
        let check = estate.run("lock --check").succeeded().never_printed("not checked");
        check.printed(MANIFEST).printed(cause).printed("Delete the file and run `terraform init`");
    }
}

#[test]
fn a_generate_attribute_counts_and_a_computed_one_is_named() {
    let estate = Estate::new("terraform", &requires("3.2.4"));
    let lock = estate.lock_for_real();
    estate.unit.write("main.tf", "");
    let file = format!("{{\npath = \"v.tf\"\ncontents = <<E\n{}E\n}}", requires("3.3.0"));
    estate.unit.write("terragrunt.hcl", &format!("generate = merge({{\nv = {file}\n}})\n"));
    estate.run("lock").printed("not checked against terragrunt.hcl:1: the `generate` attribute is computed");
    assert_eq!(estate.read(LOCK), lock);
    estate.unit.write("terragrunt.hcl", &format!("generate = {{\nv = {file}\n}}\n"));
    estate.run("lock").succeeded().printed("3.2.4 -> 3.3.0").never_printed("not checked");
}

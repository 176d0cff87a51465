//! tfmesh's lock files at 7077dbb: the command, the options, the JSON keys and the cache of hashes.

use base64::prelude::{BASE64_STANDARD, Engine};
use end_to_end::providers::PLATFORMS;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::estate::{Estate, LOCK, requires};
use crate::json_shape::assert_shape;
use crate::sha256;

/// No zip has this hash, so it can reach a lock file only through the cache.
fn cached_hash(version: &str, platform: &str) -> String {
    format!("h1:{}", BASE64_STANDARD.encode(Sha256::digest(format!("{version} {platform}"))))
}

/// `cache` is relative to the sandbox.
fn estate_with_old_cache(cache: &str) -> Estate {
    let estate = Estate::new("terraform", "");
    for version in ["3.2.4", "4.0.0"] {
        for platform in PLATFORMS {
            let mut zip = String::new();
            let path = format!("{version}/terraform-provider-null_{version}_{platform}.zip");
            estate.alter(&path, |bytes| zip = sha256(bytes));
            let hash = cached_hash(version, platform);
            let entry = format!("{hash}\n{}\n", sha256(format!("{zip} {hash}")));
            estate.unit.write(&format!("../{cache}/tfmesh/hashes/{zip}"), &entry);
        }
    }
    estate
}

/// A root module whose lock file has 3.2.4, for Linux.
fn write_root(estate: &Estate, folder: &str, pin: &str) {
    let lock = format!(
        "# This file is maintained automatically by \"terraform init\".\n\n\
         provider \"registry.terraform.io/acme/null\" {{\n  version     = \"3.2.4\"\n  constraints = \"3.2.4\"\n  \
         hashes = [\n    \"{}\",\n  ]\n}}\n",
        cached_hash("3.2.4", "linux_amd64")
    );
    estate.unit.write(&format!("{folder}/{LOCK}"), &lock);
    estate.unit.write(&format!("{folder}/main.tf"), &requires(pin));
}

/// The platforms for which the lock file has the cached hash of 4.0.0.
fn locked_platforms(estate: &Estate, folder: &str) -> String {
    let lock = estate.read(&format!("{folder}/{LOCK}"));
    Vec::from_iter(PLATFORMS.into_iter().filter(|platform| lock.contains(&cached_hash("4.0.0", platform)))).join(" ")
}

#[test]
fn the_file_that_init_wrote_still_updates_ranges_and_lock_files_in_subfolders_from_the_old_cache() {
    let estate = estate_with_old_cache("xdg");
    estate.unit.write(".tfmesh.toml", include_str!("init-7077dbb.toml"));
    write_root(&estate, "live", "~> 3.2");
    estate
        .run_with("apply --auto-approve", &[("XDG_CACHE_HOME", estate.unit.path("xdg").to_str().unwrap())])
        .succeeded();
    assert_eq!(estate.read("live/main.tf"), requires("~> 4.0"));
    assert_eq!(locked_platforms(&estate, "live"), "linux_amd64");
    assert!(estate.downloads().is_empty());
}

#[test]
fn lock_and_platform_have_their_effect_as_flags_variables_and_keys() {
    let estate = estate_with_old_cache("home/.cache");
    let variables = [("TFMESH_LOCK", "true"), ("TFMESH_PLATFORM", "darwin_arm64 windows_amd64")];
    for (flags, variables, file) in [
        (" --lock --platform darwin_arm64 --platform windows_amd64", &[][..], ""),
        ("", &variables, ""),
        ("", &[], "lock = true\nplatform = [\"darwin_arm64\", \"windows_amd64\"]\n"),
    ] {
        write_root(&estate, ".", "3.2.4");
        estate.unit.write(".tfmesh.toml", file);
        estate.run_with(&format!("apply --auto-approve{flags}"), variables).succeeded();
        assert_eq!(locked_platforms(&estate, "."), "darwin_arm64 windows_amd64", "{flags} {variables:?} {file}");
    }
}

#[test]
fn lock_and_its_check_print_the_old_json_keys_and_statuses() {
    let estate = estate_with_old_cache("home/.cache");
    write_root(&estate, ".", "4.0.0");
    let shape = json!({
        "ok": "boolean", "applied": "boolean", "errors": "array",
        "locks": [{
            "file": "string", "status": "string", "reason": "null", "unread": "array", "warnings": "array",
            "providers": [{
                "provider": "string", "from": "string", "to": "string", "constraints": "string",
                "key_id": "string or null",
            }],
        }],
    });
    for (line, code, status) in [("plan --lock", 0, "stale"), ("lock --check", 1, "stale"), ("lock", 0, "updated")] {
        let outcome = estate.run(&format!("{line} --json"));
        assert_shape(&outcome.json(), &shape);
        assert_eq!((outcome.code, &outcome.json()["locks"][0]["status"]), (Some(code), &json!(status)), "{line}");
    }
    assert_eq!(estate.run("lock --check --json").succeeded().json()["locks"][0]["status"], "current");

    write_root(&estate, ".", "9.0.0");
    assert_eq!(estate.run("lock --json").refused("acme/null").json()["locks"][0]["status"], "failed");
}

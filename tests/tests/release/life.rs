//! Several releases, one after the other, and what goes wrong between them.

use std::fs;

use end_to_end::gpg::{Keyring, TRUSTED};
use end_to_end::release::{Desk, NATIVE, PRODUCT_TAG, VERSION};
use fake_github::{Fault, Route, When};
use serde_json::json;

const REASON: &str = "It can lose state.";

fn publish_earlier(desk: &Desk, tag: &str) -> u64 {
    let id = desk.repo.create_draft(tag, &desk.commit);
    desk.repo.edit(id, |release| (release.draft, release.latest) = (false, tag.starts_with('v')));
    id
}

fn release(desk: &Desk, tag: &str) -> fake_github::Release {
    desk.repo.releases().into_iter().find(|release| release.tag == tag).unwrap()
}

#[test]
fn a_whole_life() {
    let mut desk = Desk::new();
    desk.pass(&["--skip-tests", "--skip-smoke"]);
    let go_out = |desk: &Desk, tag: &str, latest: &str| {
        desk.xtask(&["draft", tag]).succeeded();
        let digest = desk.xtask(&["release", tag, "--json"]).succeeded().json()["digest"].clone();
        desk.xtask(&["publish", tag, "--expect", digest.as_str().unwrap()]).succeeded();
        assert_eq!(desk.repo.latest().unwrap(), latest, "after {tag}");
    };
    desk.xtask(&["bump", "v1.2.4"]).succeeded();
    desk.commit_all();
    assert_eq!(desk.repo.latest(), None);
    go_out(&desk, "v1.2.4", "v1.2.4");
    go_out(&desk, "v1.3.0-rc1", "v1.2.4");
    go_out(&desk, "v1.3.0", "v1.3.0");
    go_out(&desk, PRODUCT_TAG, "v1.3.0");
    let withdrawn = desk.xtask(&["withdraw", "v1.3.0", "--reason", REASON, "--json"]).succeeded().json();
    assert_eq!((&withdrawn["latest"], desk.repo.latest().unwrap().as_str()), (&json!("v1.2.4"), "v1.2.4"));
    go_out(&desk, "v1.2.5", "v1.2.5");

    let keyring = Keyring::holding(&TRUSTED.secret);
    keyring.run(&["--passphrase", "", "--quick-add-key", &TRUSTED.fingerprint, "ed25519", "sign", "never"]);
    let (rotated, listing) = (keyring.export(""), keyring.run(&["--with-colons", "--list-keys"]));
    let subkey = listing.lines().filter_map(|line| line.strip_prefix("fpr:")).next_back().unwrap().trim_matches(':');
    desk.set("GW_ENGINE_GPG_KEY", &rotated.secret);
    desk.set("RELEASE_CERT", &rotated.certificate);
    go_out(&desk, "v1.3.1", "v1.3.1");
    assert!(release(&desk, "v1.3.1").body.starts_with("Changes from v1.2.5 to v1.3.1"));

    for tag in ["v1.2.4", "v1.3.0-rc1", PRODUCT_TAG, "v1.2.5", "v1.3.1"] {
        let signer = if tag == "v1.3.1" { subkey } else { &TRUSTED.fingerprint };
        assert_eq!(desk.xtask(&["verify", tag, "--json"]).succeeded().json()["signed_by"], signer, "{tag}");
    }
    desk.xtask(&["verify", "v1.3.0"]).refused(REASON).printed("FAILED with 1 fault").never_printed("engine {");
    assert_eq!(desk.repo.latest().unwrap(), "v1.3.1");
}

#[test]
fn withdrawing_moves_the_latest_first_deletes_nothing_and_is_safe_to_repeat() {
    let desk = Desk::signed();
    let (earlier, id) = (publish_earlier(&desk, "v1.2.2"), desk.filled_draft());
    desk.repo.edit(id, |release| release.body = "My own words".into());
    desk.xtask(&["publish", VERSION]).succeeded();
    publish_earlier(&desk, PRODUCT_TAG);
    desk.github.clear_requests();

    let withdraw = || desk.xtask(&["withdraw", VERSION, "--reason", REASON]).succeeded();
    withdraw().printed("The latest release is v1.2.2").printed("tfmesh too").printed("a higher number");
    assert!(desk.writes()[0].path.ends_with(&format!("/releases/{earlier}")));
    let after = release(&desk, VERSION);
    assert!(after.prerelease && after.body.starts_with("My own words") && after.body.contains(REASON), "{after:?}");
    assert!(!after.body.contains("engine {") && desk.repo.assets(id).len() == 9);

    desk.github.clear_requests();
    withdraw();
    // As GitHub's web page saves them, and with the mark taken off by mistake.
    desk.repo.edit(id, |release| (release.body, release.prerelease) = (after.body.replace('\n', "\r\n"), false));
    desk.xtask(&["publish", VERSION]).refused(&format!("was withdrawn: {REASON:?}"));
    assert!(desk.writes().is_empty());
}

#[test]
fn withdrawing_anything_but_the_latest_release_leaves_the_latest_alone() {
    let desk = Desk::new();
    for tag in ["v1.3.0", "v1.2.2", PRODUCT_TAG, "v1.2.1"] {
        publish_earlier(&desk, tag);
    }
    for tag in [PRODUCT_TAG, "v1.2.2", "v1.3.0"] {
        assert_eq!(desk.xtask(&["withdraw", tag, "--reason", REASON, "--json"]).succeeded().json()["latest"], "v1.2.1");
    }
}

#[test]
fn withdrawing_the_only_engine_says_what_users_get() {
    for (product, says) in [(None, "There is no latest release"), (Some(PRODUCT_TAG), "GitHub has made tfmesh-v0.4.0")]
    {
        let desk = Desk::new();
        product.into_iter().chain([VERSION]).for_each(|tag| _ = publish_earlier(&desk, tag));
        desk.xtask(&["withdraw", VERSION, "--reason", REASON]).succeeded().printed(says);
        let result = desk.xtask(&["withdraw", VERSION, "--reason", REASON, "--json"]).succeeded().json();
        assert_eq!(result["latest"], json!(product));
    }
}

#[test]
fn a_withdrawal_that_github_refuses_fails_with_the_cause() {
    let desk = Desk::new();
    desk.draft();
    desk.xtask(&["withdraw", VERSION, "--reason", REASON]).refused("is not published");
    assert_eq!(desk.xtask(&["withdraw", VERSION, "--reason", " "]).code, Some(2));

    desk.repo.require_workflow_scope(publish_earlier(&desk, "v1.0.0"));
    publish_earlier(&desk, "v1.1.0");
    desk.xtask(&["withdraw", "v1.1.0", "--reason", REASON]).refused("`workflow` scope").printed("was not withdrawn");
    assert!(!release(&desk, "v1.1.0").prerelease);

    publish_earlier(&desk, "v1.2.0");
    desk.github.inject(Route::EditRelease, When::Times(1), Fault::Json(422, "Immutable".into()));
    desk.xtask(&["withdraw", "v1.1.0", "--reason", REASON]).refused("cannot mark v1.1.0 as a pre-release");
    assert!(release(&desk, "v1.1.0").body.contains(REASON));
}

#[test]
fn a_withdrawn_number_may_be_followed_but_makes_no_lower_one_a_back_port() {
    let desk = Desk::new();
    publish_earlier(&desk, "v1.3.1");
    publish_earlier(&desk, "v13.2.0");
    desk.xtask(&["withdraw", "v13.2.0", "--reason", "A typing mistake"]).succeeded();
    desk.xtask(&["draft", "v5.0.0"]).refused("skips ahead of the release v1.3.1");
    desk.xtask(&["draft", "v13.2.1"]).succeeded();
}

#[test]
fn a_release_that_was_withdrawn_by_hand_is_told_of_the_command() {
    let desk = Desk::signed();
    desk.repo.publish(desk.filled_draft());
    publish_earlier(&desk, "v1.2.2");
    desk.xtask(&["verify", VERSION]).refused("cargo xtask withdraw v1.2.3 --reason");

    // Publishing the good release again must not bring the bad one back.
    publish_earlier(&desk, "v1.3.0");
    desk.gh(&["release", "edit", VERSION, "--latest"]).succeeded();
    for command in ["verify", "publish"] {
        desk.xtask(&[command, VERSION]).refused("cargo xtask withdraw v1.3.0 --reason");
    }
    assert_eq!(desk.repo.latest().unwrap(), VERSION);
}

#[test]
fn bump_edits_one_line_and_the_lock_file_and_needs_no_github() {
    let mut desk = Desk::new();
    desk.edit("tfmesh/Cargo.toml", "version = \"0.4.0\"\n", "version  = '0.4.0' # Ours\r\n");
    desk.commit_all();
    desk.unset("GITHUB_REPOSITORY");
    for (tag, file, line) in [
        ("tfmesh-v0.5.0-rc1", "tfmesh/Cargo.toml", "version  = \"0.5.0-rc1\" # Ours\r\n"),
        ("v2.0.0", "Cargo.toml", "version = \"2.0.0\"\n"),
    ] {
        desk.xtask(&["bump", tag]).succeeded().printed(&format!("Commit {file} and Cargo.lock"));
        assert_eq!(desk.git(&["diff", "--numstat", "--", ".", ":!Cargo.lock"]), format!("1\t1\t{file}"));
        assert!(fs::read_to_string(desk.path("clone").join(file)).unwrap().contains(line));
        desk.commit_all();
        desk.xtask(&["build", tag, "--commit", &desk.commit, "--platform", NATIVE, "--repo", "acme/x"]).succeeded();
    }
    assert!(desk.github.requests().is_empty());

    desk.edit(
        "Cargo.toml",
        "[dependencies]\n",
        "[dependencies]\ntfmesh = { path = \"tfmesh\", version = \"=0.5.0-rc1\" }\n",
    );
    desk.commit_all();
    desk.xtask(&["bump", "tfmesh-v0.6.0"]).refused("nothing was changed");
    assert_eq!(desk.git(&["status", "--short"]), "");
}

#[test]
fn the_workspaces_own_programs_have_their_versions_in_one_line() {
    let desk = Desk::new();
    let copy = desk.path("workspace");
    let script = r#"mkdir "$0" && git ls-files -z | xargs -0 tar -cf - | tar -xf - -C "$0""#;
    duct::cmd!("sh", "-c", script, &copy).dir(end_to_end::workspace_root()).run().unwrap();
    let run = |program: &std::path::Path, arguments: &[&str]| {
        end_to_end::Outcome::from(duct::cmd(program, arguments).dir(&copy)).succeeded().stdout
    };
    for (tag, manifest) in [("v91.92.93", "./engine/Cargo.toml"), ("tfmesh-v81.82.83", "./crates/tfmesh/Cargo.toml")] {
        run(&end_to_end::built("xtask"), &["bump", tag]);
        let files =
            run(&end_to_end::tool("grep"), &["-rlF", tag.rsplit('v').next().unwrap(), ".", "--exclude=life.rs"]);
        assert_eq!(std::collections::BTreeSet::from_iter(files.lines()), ["./Cargo.lock", manifest].into());
    }
    run(&end_to_end::tool("cargo"), &["update", "--workspace", "--locked", "--offline"]);
}

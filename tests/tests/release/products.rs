//! A further program goes through the same commands, and never gets in the engine's way.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};

use end_to_end::gpg::TRUSTED;
use end_to_end::release::{Desk, NATIVE, PLATFORMS, PRODUCT_TAG, VERSION, files_in};
use end_to_end::{Outcome, tool};
use fake_github::Route;

fn is_latest(desk: &Desk, tag: &str) -> bool {
    desk.repo.releases().iter().any(|release| release.tag == tag && release.latest)
}

#[test]
fn a_product_is_stamped_started_signed_and_published_but_is_never_the_latest() {
    let desk = Desk::new();
    desk.repo.publish(desk.repo.create_draft("v0.1.0", &desk.commit));
    desk.xtask(&["draft", PRODUCT_TAG]).succeeded();
    let stamp = format!("{PRODUCT_TAG} at {:.7}", desk.commit);
    desk.xtask(&["release", PRODUCT_TAG, "--skip-tests"]).succeeded().printed(&stamp).printed(", started");
    desk.xtask(&["publish", PRODUCT_TAG]).succeeded().never_printed("engine {");
    desk.xtask(&["verify", PRODUCT_TAG, "--run"]).succeeded().never_printed("engine {");
    assert!(is_latest(&desk, "v0.1.0"));

    desk.gh(&["release", "download", PRODUCT_TAG, "--dir", "../downloads"]).succeeded();
    let folder = desk.path("downloads");
    let run = |program: &str, arguments: &[&str]| {
        Outcome::from(duct::cmd(tool(program), arguments).dir(&folder)).succeeded().stdout
    };
    assert_eq!(files_in(&folder).len(), 9);
    for platform in PLATFORMS {
        let entry = if platform.starts_with("windows") { "tfmesh.exe\n" } else { "tfmesh\n" };
        assert_eq!(run("unzip", &["-Z1", &format!("tfmesh_0.4.0_{platform}.zip")]), entry);
    }
    assert_eq!(run("shasum", &["-a", "256", "--strict", "-c", "tfmesh_0.4.0_SHA256SUMS"]).matches(": OK").count(), 7);
    TRUSTED.verify(&folder.join("tfmesh_0.4.0_SHA256SUMS.sig"), &folder.join("tfmesh_0.4.0_SHA256SUMS")).succeeded();

    desk.gh(&["release", "edit", PRODUCT_TAG, "--latest"]).succeeded();
    desk.xtask(&["verify", PRODUCT_TAG]).refused("is the repository's latest release");
}

#[test]
fn publish_gives_the_engine_its_place_back_if_github_makes_the_product_the_latest() {
    let desk = Desk::new();
    let engine = desk.repo.create_draft("v0.1.0", &desk.commit);
    desk.repo.publish(engine);
    let (draft, repo) = (desk.repo.create_draft(PRODUCT_TAG, &desk.commit), desk.repo.clone());
    desk.xtask(&["release", PRODUCT_TAG, "--skip-tests", "--skip-smoke"]).succeeded();
    let (was_edited, was_marked) = (AtomicBool::new(false), AtomicBool::new(false));
    desk.github.on_request(move |request| {
        let is_after_the_edit = was_edited.fetch_or(request.route == Route::EditRelease, Ordering::SeqCst);
        if is_after_the_edit && !was_marked.swap(true, Ordering::SeqCst) {
            repo.publish(draft);
        }
    });
    desk.xtask(&["publish", PRODUCT_TAG]).succeeded().printed("made v0.1.0 the latest release");
    assert!(is_latest(&desk, "v0.1.0"));

    desk.repo.publish(draft);
    desk.repo.require_workflow_scope(engine);
    desk.xtask(&["publish", PRODUCT_TAG]).refused("is public, but").printed("gh release edit v0.1.0 --latest");
}

#[test]
fn a_products_higher_version_does_not_keep_the_engine_from_being_the_latest() {
    let desk = Desk::signed();
    desk.repo.publish(desk.repo.create_draft("tfmesh-v9.0.0", &desk.commit));
    desk.filled_draft();
    desk.xtask(&["publish", VERSION]).succeeded();
    assert!(is_latest(&desk, VERSION));
}

#[test]
fn a_third_product_needs_only_its_table() {
    let mut desk = Desk::new();
    desk.pass(&["--platform", NATIVE, "--skip-tests"]);
    desk.xtask(&["draft", "third-v0.4.0"]).refused("has no [workspace.metadata.xtask.products.third]");
    let manifest = fs::read_to_string(desk.path("clone/Cargo.toml")).unwrap();
    let table = "[workspace.metadata.xtask.products.third]\npackage = \"tfmesh\"\n";
    fs::write(desk.path("clone/Cargo.toml"), manifest + table).unwrap();
    desk.commit_all();
    desk.xtask(&["draft", "third-v0.4.0"]).succeeded();
    desk.xtask(&["release", "third-v0.4.0"]).succeeded().printed(&format!("third_0.4.0_{NATIVE}.zip"));
}

//! The release's notes.

use std::fs;

use end_to_end::Outcome;
use end_to_end::gpg::TRUSTED;
use end_to_end::release::{Desk, NATIVE, PRODUCT_TAG, VERSION};
use fake_github::Route;

fn notes(desk: &Desk) -> String {
    desk.repo.releases()[0].body.clone()
}

#[test]
fn an_empty_file_of_notes_is_warned_of() {
    let desk = Desk::new();
    fs::write(desk.path("notes.md"), "\r\n").unwrap();
    desk.xtask(&["draft", VERSION, "--notes-file", "../notes.md"]).succeeded().printed("--notes-file is empty");
}

#[test]
fn generated_notes_start_at_the_same_products_last_release() {
    let desk = Desk::new();
    for tag in ["v1.1.0", "tfmesh-v0.3.0", "v2.0.0", "v1.2.3-rc1", "tfmesh-v0.2.0"] {
        desk.repo.publish(desk.repo.create_draft(tag, &desk.commit));
    }
    desk.repo.create_draft("v1.2.0", &desk.commit);
    for (tag, previous) in
        [(VERSION, "v1.1.0"), ("v1.2.3-rc2", "v1.2.3-rc1"), (PRODUCT_TAG, "tfmesh-v0.3.0"), ("v0.1.0", "the start")]
    {
        desk.xtask(&["draft", tag]).succeeded();
        assert_eq!(notes(&desk), format!("Changes from {previous} to {tag}"));
    }
}

#[test]
fn publishing_adds_the_engine_block_in_the_same_request_and_keeps_the_maintainers_text() {
    let desk = Desk::signed();
    let draft = desk.filled_draft();
    desk.gh(&["release", "edit", VERSION, "--notes", "My own words"]).succeeded();
    desk.github.clear_requests();
    let block = desk.xtask(&["publish", VERSION]).succeeded().stdout;
    let first = notes(&desk);
    assert!(
        first.starts_with("My own words\n") && first.contains(&block) && first.contains(&TRUSTED.fingerprint),
        "{first}"
    );
    assert_eq!(Vec::from_iter(desk.writes().iter().map(|write| write.route)), [Route::EditRelease]);

    desk.repo.unpublish(draft);
    desk.gh(&["release", "edit", VERSION, "--notes", &(first.replace("engine {", "outdated") + "\nMore words")])
        .succeeded();
    desk.xtask(&["publish", VERSION]).succeeded();
    assert_eq!(notes(&desk), first + "\nMore words");
}

#[test]
fn notes_without_room_for_the_install_section_stop_publish_until_they_are_shortened() {
    let desk = Desk::signed();
    desk.filled_draft();
    let publish_with = |length: usize| {
        fs::write(desk.path("notes.md"), "é".repeat(length)).unwrap();
        desk.gh(&["release", "edit", VERSION, "--notes-file", "../notes.md"]).succeeded();
        desk.xtask(&["publish", VERSION])
    };
    let error = publish_with(124_900).refused("was not published").stderr;
    assert!(desk.repo.releases()[0].draft);
    let excess: usize = error.split("notes by ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
    let block = publish_with(124_900 - excess).succeeded().stdout;
    assert!(notes(&desk).contains(&block) && notes(&desk).chars().count() == 125_000);
}

#[test]
fn a_products_download_steps_work() {
    let mut desk = Desk::new();
    desk.pass(&["--skip-tests", "--skip-smoke"]);
    desk.repo.publish(desk.repo.create_draft(VERSION, &desk.commit));
    for command in ["draft", "release", "publish"] {
        desk.xtask(&[command, PRODUCT_TAG]).succeeded();
    }
    let notes = notes(&desk);
    let links = notes.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
    let wanted = Vec::from_iter(links.filter(|link| link.contains(NATIVE) || link.contains("SHA256SUMS")));
    let steps = notes.split("```sh\n").nth(1).unwrap().split("```").next().unwrap();
    fs::create_dir(desk.path("user")).unwrap();
    fs::write(desk.path("user/cert.asc"), &TRUSTED.certificate).unwrap();
    let script = format!("set -e; curl -fsSL --noproxy '*' --remote-name-all {}\n{steps}./tfmesh", wanted.join(" "));
    Outcome::from(duct::cmd!("sh", "-c", script).dir(desk.path("user"))).succeeded().printed("tfmesh 0.4.0");
}

//! The release's notes.

use std::fs;

use end_to_end::gpg::{Keyring, TRUSTED};
use end_to_end::release::{Desk, NATIVE, PRODUCT_TAG, REPOSITORY, VERSION};
use end_to_end::terragrunt::{ENGINE, Unit};
use end_to_end::{Outcome, tool};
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

#[test]
fn a_forks_notes_hold_its_certificate_and_a_way_for_windows() {
    let mut desk = Desk::signed();
    desk.filled_draft();
    desk.xtask(&["publish", VERSION]).succeeded().printed("does not work on Windows");
    let notes = notes(&desk);
    let fenced = |text: &str, language: &str| {
        text.split(&format!("```{language}\n")).nth(1).unwrap().split("```").next().unwrap().to_owned()
    };
    assert!(notes.contains("confirm that fingerprint elsewhere"), "{notes}");
    assert!(Keyring::holding(&fenced(&notes, "text")).run(&["--list-keys"]).contains(&TRUSTED.fingerprint));

    let (for_windows, unit) = (notes.split_once("On Windows").unwrap().1, Unit::new(""));
    assert!(fenced(for_windows, "hcl").contains("engine${get_platform() == \"windows\" ? \".exe\""));
    unit.write_program("../bin/uname", "case $1 in -s) echo MINGW64_NT-10.0-26100 ;; -m) echo x86_64 ;; esac");
    desk.set("HOME", unit.path("home"));
    desk.set("PATH", format!("{}:{}", unit.path("bin").display(), path_with_gh()));
    Outcome::from(desk.with_gh(tool("sh"), &["-c", &fenced(for_windows, "sh")])).succeeded();
    let installed = unit.path(&format!("home/.terragrunt-engines/{REPOSITORY}/{VERSION}/engine.exe"));
    assert!(fs::read(installed).unwrap() == fs::read(desk.binary("windows_amd64")).unwrap());
}

/// mise's shim of gh needs the real home folder.
pub fn path_with_gh() -> String {
    format!("{}:/usr/bin:/bin:{}", tool("gh").parent().unwrap().display(), std::env::var("PATH").unwrap())
}

#[test]
fn the_real_mise_installs_both_programs_side_by_side_from_their_notes() {
    let (mut desk, user) = (Desk::new(), Unit::new(""));
    desk.pass(&["--skip-tests", "--skip-smoke"]);
    // On a server of one's own, mise knows only the Enterprise layout.
    desk.set("GITHUB_API_URL", desk.github.url() + "/api/v3");
    std::os::unix::fs::symlink(tool("mise"), user.path("bin/mise")).unwrap();
    let offline = ["MISE_USE_VERSIONS_HOST", "MISE_GITHUB_ATTESTATIONS", "MISE_SLSA"].map(|name| (name, "false"));
    let shell = |line: &str| Outcome::from(user.program("/bin/sh".as_ref(), &["-c", line], &offline)).succeeded();
    // The same number for both, so that only their names keep them apart.
    for tag in ["v0.4.0", PRODUCT_TAG] {
        for command in ["draft", "release", "publish"] {
            desk.xtask(&[command, tag]).succeeded();
        }
        shell(notes(&desk).lines().find_map(|line| line.strip_prefix("$ ")).unwrap());
    }
    shell("mise exec -- tfmesh --version").printed("tfmesh 0.4.0");
    shell(&format!("mise exec -- {ENGINE} --version")).printed(&format!("v0.4.0 commit {}", desk.commit));
}

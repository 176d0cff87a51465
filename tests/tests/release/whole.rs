//! A release from its draft to its publication.

use end_to_end::release::{Desk, PLATFORMS, SIGNATURE, SUMS, VERSION, asset, files_in};

#[test]
fn gh_drafts_release_fills_gh_publishes_and_verify_passes() {
    let desk = Desk::new();
    desk.gh(&["release", "create", VERSION, "--draft", "--target", &desk.commit, "--notes", "Notes"]).succeeded();

    let report = desk.xtask(&["release", VERSION]).succeeded().printed("test result: ok. 1 passed");

    let mut names: Vec<String> = PLATFORMS.iter().map(|platform| asset(&format!("{platform}.zip"))).collect();
    names.extend([asset(SUMS), asset(SIGNATURE)]);
    for name in &names {
        let is_its_row = |line: &str| line.starts_with(&format!("{name} ")) && line.contains(" ok ");
        assert!(report.stdout.lines().any(is_its_row), "no row for {name}: {report}");
    }
    assert!(report.stdout.lines().last().unwrap().starts_with(&format!("Verified: {VERSION} at {}", desk.commit)));

    let listed = desk.gh(&["release", "view", VERSION, "--json", "assets", "-q", ".assets[].name"]).succeeded().stdout;
    let mut listed: Vec<&str> = listed.lines().collect();
    listed.sort_unstable();
    names.sort_unstable();
    assert_eq!(listed, names);

    desk.gh(&["release", "edit", VERSION, "--draft=false", "--latest"]).succeeded();
    desk.xtask(&["verify", VERSION]).succeeded().printed("the published release in acme/");
    assert_eq!(desk.repo.tag_commit(VERSION), Some(desk.commit.clone()));

    desk.gh(&["release", "download", VERSION, "--dir", "../downloads"]).succeeded();
    assert!(files_in(&desk.path("downloads")) == files_in(&desk.dist()));
}

/// The upstream project's process: the crate's version is never raised, and gh does all but the build.
#[test]
fn the_upstream_steps_pass_release_after_release_without_a_version_bump() {
    let mut desk = Desk::new();
    desk.pass(&["--skip-tests", "--skip-smoke"]);
    std::fs::write(desk.path("notes.md"), "Notes").unwrap();
    for (tag, mark, latest) in
        [("v0.1.0", "--latest", "v0.1.0"), ("v0.2.0-rc1", "--prerelease", "v0.1.0"), ("v0.2.0", "--latest", "v0.2.0")]
    {
        let create = ["release", "create", tag, "--draft", "--title", tag, "--target", &desk.commit];
        desk.gh(&[&create[..], &["--notes-file", "../notes.md"]].concat()).succeeded();
        desk.xtask(&["release", tag]).succeeded().never_printed("warning: ");
        let listed = desk.gh(&["release", "view", tag, "--json", "assets", "-q", ".assets[].name"]).succeeded().stdout;
        assert_eq!(listed.lines().count(), 9);
        desk.gh(&["release", "edit", tag, "--draft=false", mark]).succeeded();
        desk.xtask(&["verify", tag]).succeeded();
        assert_eq!(desk.repo.latest().unwrap(), latest);
    }
}

#[test]
fn upload_replaces_files_of_the_same_name_and_leaves_others() {
    let desk = Desk::signed();
    let draft = desk.draft();
    desk.repo.put_asset(draft, &asset("linux_amd64.zip"), b"an older build");
    desk.repo.put_asset(draft, "notes.pdf", b"notes");

    desk.xtask(&["upload", VERSION]).succeeded().printed("also holds \"notes.pdf\"");

    let mut expected = files_in(&desk.dist());
    expected.insert("notes.pdf".into(), b"notes".to_vec());
    assert!(desk.repo.assets(draft) == expected);
}

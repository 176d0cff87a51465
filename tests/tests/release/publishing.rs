//! `draft` and `publish`.

use std::fs;

use end_to_end::release::{Desk, NATIVE, VERSION, asset};
use end_to_end::terragrunt::Unit;
use fake_github::{Fault, Route, When};

#[test]
fn draft_makes_one_draft_at_head_even_if_the_answer_is_lost() {
    let desk = Desk::new();
    fs::write(desk.path("notes.md"), "\u{feff}# Notes with $(text)\n").unwrap();
    desk.github.inject(Route::CreateRelease, When::Times(1), Fault::DropAfterHandling);
    for _ in 0..2 {
        desk.xtask(&["draft", "v2.0.0-rc1", "--notes-file", "../notes.md"]).succeeded();
    }
    desk.xtask(&["draft", "v2.0.0-rc1", "--commit", &"d".repeat(40)]).refused("already targets");

    let [draft] = &desk.repo.releases()[..] else { panic!("not one draft") };
    assert!(draft.draft && draft.prerelease);
    assert_eq!([&draft.tag, &draft.target, &draft.body], ["v2.0.0-rc1", &desk.commit, "# Notes with $(text)\n"]);
}

#[test]
fn latest_and_pre_release_follow_from_the_version() {
    for (earlier, is_latest) in [("v1.2.2", true), ("v1.10.0", false), ("v2.0.0-beta.1", true)] {
        let desk = Desk::signed();
        desk.repo.publish(desk.repo.create_draft(earlier, &desk.commit));
        desk.filled_draft();
        desk.xtask(&["publish", VERSION]).succeeded();
        let published = &desk.repo.releases()[0];
        assert_eq!((published.draft, published.prerelease, published.latest), (false, false, is_latest), "{earlier}");
        assert_eq!(desk.repo.tag_commit(VERSION), Some(desk.commit.clone()));
    }

    let desk = Desk::new();
    desk.repo.create_draft("v3.0.0-alpha.1", &desk.commit);
    desk.xtask(&["release", "v3.0.0-alpha.1", "--skip-tests"]).succeeded();
    desk.xtask(&["publish", "v3.0.0-alpha.1"]).succeeded();
    let published = &desk.repo.releases()[0];
    assert_eq!((published.draft, published.prerelease, published.latest), (false, true, false));
}

#[test]
fn strays_missing_platforms_and_faults_keep_it_a_draft() {
    let desk = Desk::signed();
    let draft = desk.filled_draft();
    desk.xtask(&["publish", VERSION, "--platform", "linux_amd64"]).refused("needs every platform");
    desk.repo.put_asset(draft, "old.zip", b"");
    desk.xtask(&["publish", VERSION]).refused("gh release delete-asset v1.2.3 \"old.zip\"");
    desk.repo.remove_asset(draft, "old.zip");
    desk.repo.remove_asset(draft, &asset("linux_386.zip"));
    desk.xtask(&["publish", VERSION]).refused("the draft failed verification");
    assert!(desk.writes().is_empty());
}

#[test]
fn a_tag_that_arrives_at_another_commit_at_the_last_moment_is_reported() {
    let desk = Desk::signed();
    desk.filled_draft();
    let repo = desk.repo.clone();
    desk.github.on_request(move |request| {
        if request.route == Route::EditRelease {
            repo.tag(VERSION, &"e".repeat(40));
        }
    });
    desk.xtask(&["publish", VERSION]).refused("its tag points at eeee");
}

#[test]
fn a_forks_block_makes_terragrunt_fetch_this_machines_zip_and_enforce_its_checksum() {
    let desk = Desk::signed();
    let draft = desk.filled_draft();
    let block = desk.xtask(&["publish", VERSION]).succeeded().printed("TG_EXPERIMENTAL_ENGINE=1").stdout;
    assert_eq!(block.matches("?checksum=sha256:").count(), 7);
    desk.github.clear_requests();

    let plan = |variable: &str| {
        let unit = Unit::new("");
        unit.install("tofu");
        unit.write("terragrunt.hcl", &block);
        unit.run_with(&["plan"], &[("TG_EXPERIMENTAL_ENGINE", variable)])
    };
    plan("false").succeeded().printed("Terraform has compared");
    assert!(desk.github.requests().is_empty());
    plan("1").succeeded().printed("engine: No changes");
    assert_eq!(desk.github.requests().last().unwrap().asset, Some(asset(&format!("{NATIVE}.zip"))));

    let another = fs::read(desk.dist().join(asset("windows_386.zip"))).unwrap();
    desk.repo.put_asset(draft, &asset(&format!("{NATIVE}.zip")), &another);
    plan("1").failed().printed("Checksums did not match");
}

#[test]
fn a_lost_answer_to_publishing_is_not_followed_by_a_second_request() {
    let desk = Desk::signed();
    desk.filled_draft();
    desk.github.inject(Route::EditRelease, When::Times(1), Fault::DropAfterHandling);
    desk.xtask(&["publish", VERSION]).succeeded();
    assert_eq!(desk.writes().len(), 1);
}

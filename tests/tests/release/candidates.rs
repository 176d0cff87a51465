//! `upload` marks a candidate's draft as a pre-release.

use end_to_end::release::{Desk, VERSION};
use fake_github::{Fault, Release, Route, When};

const CANDIDATE: &str = "v1.2.3-rc1";

fn edits(desk: &Desk) -> usize {
    desk.writes().iter().filter(|write| write.route == Route::EditRelease).count()
}

fn unmarked_draft() -> (Desk, u64) {
    let desk = Desk::new();
    desk.fill_dist(CANDIDATE);
    let draft = desk.repo.create_draft(CANDIDATE, &desk.commit);
    (desk, draft)
}

#[test]
fn upload_sets_the_mark_once_and_changes_nothing_else() {
    let (desk, draft) = unmarked_draft();
    let (before, repo) = (desk.repo.releases().remove(0), desk.repo.clone());
    desk.github.on_request(move |request| {
        if request.route == Route::EditRelease {
            repo.edit(draft, |release| release.body = "Edited meanwhile".into());
        }
    });
    desk.github.inject(Route::EditRelease, When::Times(1), Fault::DropAfterHandling);
    desk.xtask(&["upload", CANDIDATE]).succeeded().printed("marked the draft v1.2.3-rc1 as a pre-release");
    assert_eq!(desk.repo.releases(), [Release { prerelease: true, body: "Edited meanwhile".into(), ..before }]);
    desk.xtask(&["upload", CANDIDATE]).succeeded();
    assert_eq!(edits(&desk), 1);

    // The mark is also set if no file has to be sent.
    desk.repo.edit(draft, |release| release.prerelease = false);
    desk.xtask(&["upload", CANDIDATE]).succeeded().printed("the draft is up to date");
    assert!(desk.repo.releases()[0].prerelease);
}

#[test]
fn a_release_that_is_published_meanwhile_is_not_marked() {
    let (desk, draft) = unmarked_draft();
    let repo = desk.repo.clone();
    desk.github.on_request(move |request| {
        if request.route == Route::EditRelease {
            repo.publish(draft);
        }
    });
    desk.github.inject(Route::EditRelease, When::Times(1), Fault::Html(502));
    desk.xtask(&["upload", CANDIDATE]).refused("the draft was published during this run");
    assert_eq!(desk.writes().len(), 1);
    assert!(!desk.repo.releases()[0].prerelease);
}

#[test]
fn a_draft_that_cannot_be_marked_gets_no_files() {
    let (desk, draft) = unmarked_draft();
    desk.repo.require_workflow_scope(draft);
    desk.xtask(&["upload", CANDIDATE]).refused("as a pre-release").printed("gh auth refresh -s workflow");
    assert!(desk.repo.assets(draft).is_empty());
}

#[test]
fn a_stable_versions_draft_is_not_marked() {
    let desk = Desk::signed();
    desk.draft();
    desk.xtask(&["upload", VERSION]).succeeded();
    assert_eq!(edits(&desk), 0);
}

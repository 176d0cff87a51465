//! Lists that are behind, and assets whose bytes come late or are lost.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;

use end_to_end::release::{Desk, SIGNATURE, VERSION, asset, files_in};
use fake_github::{Fault, Route, When};

fn not_found() -> Fault {
    Fault::Json(404, "Not Found".into())
}

fn uploads(desk: &Desk) -> Vec<String> {
    desk.writes().into_iter().filter(|write| write.route == Route::Upload).filter_map(|write| write.asset).collect()
}

#[test]
fn upload_waits_until_the_list_shows_its_files() {
    for has_digests in [true, false] {
        let desk = Desk::signed();
        let draft = desk.draft();
        desk.repo.put_asset(draft, &asset("linux_386.zip"), b"outdated");
        desk.repo.lag_assets(2);
        if !has_digests {
            desk.github.omit_digests();
        }
        desk.xtask(&["upload", VERSION]).succeeded().printed("list does not show the new");
        assert!(desk.repo.assets(draft) == files_in(&desk.dist()));
        desk.xtask(&["verify", VERSION]).succeeded();
    }
}

#[test]
fn verify_waits_for_a_list_that_is_behind_another_runs_upload() {
    let desk = Desk::signed();
    desk.repo.lag_assets(0);
    desk.draft();
    desk.xtask(&["upload", VERSION]).succeeded();
    // The next two listings show the draft as it was before the upload.
    let (repo, listings) = (desk.repo.clone(), AtomicUsize::new(0));
    desk.github.on_request(move |request| {
        if request.route == Route::ListAssets {
            repo.lag_assets(if listings.fetch_add(1, SeqCst) < 2 { usize::MAX } else { 0 });
        }
    });
    desk.xtask(&["verify", VERSION]).succeeded();
}

#[test]
fn release_waits_for_a_list_that_falls_behind_again_and_for_the_first_download() {
    let (desk, listings) = (Desk::signed(), AtomicUsize::new(0));
    let (draft, repo) = (desk.draft(), desk.repo.clone());
    desk.github.on_request(move |request| {
        // The first two listings are for the upload, and the third is for `verify`.
        if request.route == Route::ListAssets {
            repo.lag_assets(if listings.fetch_add(1, SeqCst) == 2 { 2 } else { 0 });
        }
    });
    desk.github.inject(Route::Download, When::Times(3), not_found());
    desk.xtask(&["release", VERSION, "--skip-tests"]).succeeded().printed("list does not show the new");
    assert_eq!(desk.repo.assets(draft).len(), 9);
}

#[test]
fn a_file_whose_bytes_come_late_is_not_sent_again() {
    let desk = Desk::signed();
    desk.filled_draft();
    desk.github.inject(Route::Download, When::Times(3), not_found());
    desk.xtask(&["upload", VERSION]).succeeded().printed("the draft is up to date");
    assert_eq!(desk.repo.downloaded_bytes(), 9, "one byte of each asset");

    let desk = Desk::signed();
    desk.draft();
    desk.github.omit_digests();
    desk.github.inject(Route::Download, When::Times(3), not_found());
    desk.xtask(&["upload", VERSION]).succeeded();
    assert_eq!(uploads(&desk).len(), 9);
}

#[test]
fn a_rerun_replaces_an_asset_whose_bytes_are_lost() {
    // Side by side, as each mostly waits.
    thread::scope(|scope| {
        for (lost, has_digests) in [("linux_386.zip", true), ("linux_386.zip", false), (SIGNATURE, true)] {
            scope.spawn(move || {
                let desk = Desk::signed();
                desk.repo.lose_bytes(desk.filled_draft(), &asset(lost));
                if !has_digests {
                    desk.github.omit_digests();
                }
                desk.xtask(&["verify", VERSION]).refused("has lost the file's bytes").never_printed("token");

                // The signature's deletion works, and the lost zip's fails once. Its digest must not save it then.
                desk.github.inject(Route::DeleteAsset, When::Times(1), Fault::None);
                desk.github.inject(Route::DeleteAsset, When::Times(1), Fault::Html(500));
                desk.xtask(&["upload", VERSION]).succeeded();
                let mut expected = vec![asset(lost), asset(SIGNATURE)];
                expected.dedup();
                assert_eq!(uploads(&desk), expected);
                desk.xtask(&["verify", VERSION]).succeeded();
            });
        }
    });
}

#[test]
fn an_asset_that_is_deleted_during_its_download_is_not_called_lost() {
    let desk = Desk::signed();
    let (draft, repo) = (desk.filled_draft(), desk.repo.clone());
    desk.github.on_request(move |request| {
        if request.route == Route::Download {
            repo.remove_asset(draft, &asset("linux_386.zip"));
        }
    });
    desk.xtask(&["verify", VERSION]).refused("was deleted or replaced during this run").never_printed("token");
}

#[test]
fn lost_answers_to_draft_leave_one_draft_however_the_list_lags() {
    thread::scope(|scope| {
        for (lost, lag) in [(1, 0), (1, 1), (2, 1), (2, 2), (3, 2)] {
            scope.spawn(move || {
                let desk = Desk::new();
                desk.repo.lag_releases(lag);
                desk.github.inject(Route::CreateRelease, When::Times(lost), Fault::DropAfterHandling);
                let outcome = desk.xtask(&["draft", VERSION, "--json"]).succeeded();
                let left = desk.repo.releases();
                assert_eq!(left.len(), 1, "{lost} lost answers and a lag of {lag}: {outcome}");
                assert!(outcome.json()["url"].as_str().unwrap().ends_with(&format!("{:020x}", left[0].id)));
            });
        }
    });
}

#[test]
fn a_draft_that_somebody_has_worked_on_is_not_deleted_as_a_copy() {
    for has_file in [true, false] {
        let (desk, creations) = (Desk::new(), AtomicUsize::new(0));
        let repo = desk.repo.clone();
        repo.lag_releases(1);
        desk.github.inject(Route::CreateRelease, When::Times(2), Fault::DropAfterHandling);
        // Ends the wait for the other draft to go.
        desk.github.inject(Route::ListReleases, When::Times(6), Fault::None);
        desk.github.inject(Route::ListReleases, When::Always, Fault::Json(401, "Bad credentials".into()));
        desk.github.on_request(move |request| {
            if request.route == Route::CreateRelease && creations.fetch_add(1, SeqCst) == 2 {
                let second = repo.releases()[0].id;
                if has_file {
                    repo.put_asset(second, "mine.txt", b"mine");
                } else {
                    repo.edit(second, |release| release.body = "My notes".into());
                }
            }
        });
        desk.xtask(&["draft", VERSION]).refused("there are 2 drafts");
        assert_eq!(desk.repo.releases().len(), 2);
    }
}

//! Uploads that survive GitHub, and reruns that send only what differs.

use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use end_to_end::gpg::TRUSTED;
use end_to_end::release::{Desk, SIGNATURE, SUMS, VERSION, asset, files_in};
use end_to_end::wait_until;
use fake_github::{Fault, Route, Seen, When};

fn uploads(desk: &Desk) -> Vec<String> {
    desk.writes().into_iter().filter(|write| write.route == Route::Upload).filter_map(|write| write.asset).collect()
}

/// A draft whose every file is outdated.
fn outdated_draft(desk: &Desk) -> u64 {
    let draft = desk.draft();
    files_in(&desk.dist()).keys().for_each(|name| desk.repo.put_asset(draft, name, b"outdated"));
    draft
}

#[test]
fn a_passing_fault_is_survived() {
    for (route, fault) in [
        (Route::Upload, Fault::BadGatewayLeavingStarter),
        (Route::Upload, Fault::DropAfterHandling),
        (Route::Upload, Fault::DropBeforeHandling),
        (Route::Upload, Fault::CorruptStored),
        (Route::Upload, Fault::Html(503)),
        (Route::Upload, Fault::RetryAfter(1)),
        (Route::DeleteAsset, Fault::DropAfterHandling),
        (Route::DeleteAsset, Fault::Json(500, "Server Error".into())),
        (Route::ListAssets, Fault::RateLimitReset(1)),
        (Route::ListReleases, Fault::Html(200)),
        (Route::ListReleases, Fault::CutBody),
        (Route::Tag, Fault::Html(502)),
    ] {
        let (desk, case) = (Desk::signed(), format!("{fault:?} on {route:?}"));
        let draft = outdated_draft(&desk);
        desk.github.inject(route, When::Times(2), fault);
        desk.xtask(&["upload", VERSION]).succeeded().printed("trying again");
        assert!(desk.repo.assets(draft) == files_in(&desk.dist()), "{case}");
    }
}

#[test]
fn without_digests_stored_bytes_are_compared_by_downloading() {
    let desk = Desk::signed();
    let draft = desk.draft();
    desk.github.omit_digests();
    desk.github.inject(Route::Upload, When::Times(1), Fault::CorruptStored);
    desk.github.inject(Route::Download, When::Times(1), Fault::CutBody);
    desk.xtask(&["upload", VERSION]).succeeded();
    assert!(desk.repo.assets(draft) == files_in(&desk.dist()));

    desk.github.clear_requests();
    desk.xtask(&["upload", VERSION]).succeeded();
    assert!(desk.writes().is_empty());
}

#[test]
fn a_lasting_fault_ends_with_its_cause_and_no_signature() {
    let cases = [
        (Fault::BadGatewayLeavingStarter, "in 7 tries: GitHub answered 502"),
        (Fault::CorruptStored, "stored different bytes"),
        (Fault::Html(500), "an HTML page"),
        (Fault::Hang, "timed out after 15 s"),
        (Fault::RetryAfter(7200), "Run this command again in 7200 s"),
        (Fault::Json(403, "Resource not accessible by integration".into()), "`contents: write`"),
    ];
    // Side by side, as each mostly waits.
    std::thread::scope(|scope| {
        for (fault, cause) in cases {
            scope.spawn(move || {
                let desk = Desk::signed();
                let draft = outdated_draft(&desk);
                desk.github.inject(Route::Upload, When::Always, fault);
                desk.xtask(&["upload", VERSION]).refused(cause).never_printed("<html");
                assert!(!desk.repo.assets(draft).contains_key(&asset(SIGNATURE)));
            });
        }
    });
}

#[test]
fn an_outage_of_twenty_seconds_is_waited_out() {
    let desk = Desk::signed();
    let draft = desk.draft();
    desk.github.inject(Route::Any, When::For(Duration::from_secs(20)), Fault::Html(503));
    desk.xtask(&["upload", VERSION]).succeeded().printed("trying again");
    assert!(desk.repo.assets(draft) == files_in(&desk.dist()));
}

#[test]
fn a_rate_limit_that_names_no_wait_is_waited_out_for_a_minute() {
    let desk = Desk::signed();
    desk.draft();
    desk.github.inject(Route::ListReleases, When::Times(1), Fault::SecondaryRateLimit);
    let upload = desk.xtask_command(&["upload", VERSION]).stderr_path(desk.path("log")).unchecked().start().unwrap();
    wait_until("it waits", || fs::read_to_string(desk.path("log")).unwrap().contains("trying again in 60.0 s"));
    upload.kill().unwrap();
}

#[test]
fn a_draft_beyond_the_first_page_is_found() {
    let desk = Desk::signed();
    let draft = desk.draft();
    for patch in 0..230 {
        desk.repo.create_draft(&format!("v9.0.{patch}"), &desk.commit);
    }
    desk.xtask(&["upload", VERSION]).succeeded();
    assert_eq!(desk.repo.assets(draft).len(), 9);
}

#[test]
fn an_unchanged_release_sends_no_byte_and_keeps_a_signature_that_verifies() {
    let desk = Desk::signed();
    let draft = desk.filled_draft();
    let theirs = TRUSTED.sign(&fs::read(desk.dist().join(asset(SUMS))).unwrap());
    desk.repo.put_asset(draft, &asset(SIGNATURE), &theirs);
    fs::remove_dir_all(desk.dist()).unwrap();

    desk.xtask(&["release", VERSION, "--skip-tests"]).succeeded().printed("the draft is up to date");

    assert!(desk.writes().is_empty());
}

#[test]
fn the_signature_goes_first_and_returns_last_around_what_differs() {
    let desk = Desk::signed();
    let zip = asset("linux_386.zip");
    desk.repo.put_asset(desk.filled_draft(), &zip, b"outdated");
    desk.xtask(&["upload", VERSION]).succeeded();
    let writes: Vec<_> = desk.writes().into_iter().map(|write| (write.route, write.asset.unwrap())).collect();
    let (remove, add, signature) = (Route::DeleteAsset, Route::Upload, asset(SIGNATURE));
    assert_eq!(writes, [(remove, signature.clone()), (remove, zip.clone()), (add, zip), (add, signature)]);
}

#[test]
fn transfers_run_side_by_side() {
    for (command, route) in [("upload", Route::Upload), ("verify", Route::Download)] {
        let desk = Desk::signed();
        if command == "upload" {
            desk.draft()
        } else {
            desk.filled_draft()
        };
        // None is answered until eight have arrived.
        let arrived = Mutex::new(0);
        desk.github.on_request(move |request| {
            if request.route == route {
                *arrived.lock().unwrap() += 1;
                wait_until("eight have arrived", || *arrived.lock().unwrap() >= 8);
            }
        });
        desk.xtask(&[command, VERSION]).succeeded().never_printed("trying again");
    }
}

#[test]
fn killed_at_any_request_upload_leaves_no_false_whole_and_a_rerun_mends_it() {
    let count = {
        let desk = Desk::signed();
        outdated_draft(&desk);
        desk.xtask(&["upload", VERSION]).succeeded();
        desk.github.requests().len()
    };
    assert!(count > 20);
    for fatal in 1..=count {
        let desk = Desk::signed();
        let (draft, whole) = (outdated_draft(&desk), files_in(&desk.dist()));
        let outdated = desk.repo.assets(draft);

        let (arrival, arrived) = mpsc::channel();
        let (is_dead, seen) = (Arc::new(Mutex::new(false)), AtomicUsize::new(0));
        let is_dead_by_now = is_dead.clone();
        desk.github.on_request(move |_: &Seen| {
            if seen.fetch_add(1, Ordering::SeqCst) + 1 >= fatal && !*is_dead_by_now.lock().unwrap() {
                let _ = arrival.send(());
                wait_until("it is killed", || *is_dead_by_now.lock().unwrap());
            }
        });
        let upload = desk.xtask_command(&["upload", VERSION]).stdout_null().stderr_null().unchecked().start().unwrap();
        arrived.recv_timeout(Duration::from_secs(60)).unwrap();
        upload.kill().unwrap();
        assert!(!upload.wait().unwrap().status.success());
        *is_dead.lock().unwrap() = true;

        let left = desk.repo.assets(draft);
        assert!(!left.contains_key(&asset(SIGNATURE)) || left == whole || left == outdated, "at request {fatal}");
        desk.xtask(&["upload", VERSION]).succeeded();
        desk.xtask(&["verify", VERSION]).succeeded();
    }
}

#[test]
fn the_signature_is_removed_if_the_last_check_fails() {
    let (desk, listings) = (Desk::signed(), AtomicUsize::new(0));
    let (draft, repo) = (desk.draft(), desk.repo.clone());
    desk.github.on_request(move |request| {
        // The first listing is for the upload, the second for its last look, and the third for `verify`.
        if request.route == Route::ListAssets && listings.fetch_add(1, Ordering::SeqCst) == 2 {
            repo.put_asset(draft, &asset("linux_386.zip"), b"swapped meanwhile");
        }
    });
    desk.xtask(&["release", VERSION, "--skip-tests"]).refused("linux_386.zip: the zip has the checksum");
    assert_eq!(uploads(&desk).len(), 9);
    assert!(!desk.repo.assets(draft).contains_key(&asset(SIGNATURE)));
}

#[test]
fn a_draft_that_is_retargeted_during_the_upload_loses_its_signature() {
    let desk = Desk::signed();
    let (draft, repo) = (desk.draft(), desk.repo.clone());
    desk.github.on_request(move |request| {
        if request.route == Route::Upload {
            repo.retarget(draft, &"b".repeat(40));
        }
    });
    desk.xtask(&["upload", VERSION]).refused("retargeted during this run");
    assert!(!desk.repo.assets(draft).contains_key(&asset(SIGNATURE)));
}

#[test]
fn an_enterprise_servers_path_is_kept_apart_from_its_upload_url() {
    let mut desk = Desk::signed();
    desk.draft();
    desk.set("GITHUB_API_URL", format!("{}/api/v3/", desk.github.url()));
    desk.xtask(&["upload", VERSION]).succeeded();
    desk.xtask(&["verify", VERSION]).succeeded();
}

//! `publish` while others upload, publish and edit.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use end_to_end::Outcome;
use end_to_end::release::{Desk, SIGNATURE, SUMS, VERSION, asset, files_in};
use fake_github::{Fault, Repo, Route, When};
use sha2::{Digest, Sha256};

use crate::github::other_build;

type Files = BTreeMap<String, Vec<u8>>;

const HIGHER: &str = "v1.3.0";

/// The first `steps` writes of another build's upload, in the order in which `upload` makes them.
fn upload(repo: &Repo, id: u64, files: &Files, steps: usize) {
    let (old, signature) = (repo.assets(id), asset(SIGNATURE));
    repo.remove_asset(id, &signature);
    let changed = files.iter().filter(|(name, bytes)| **name != signature && old.get(*name) != Some(bytes));
    for (name, bytes) in changed.chain(files.get_key_value(&signature)).take(steps - 1) {
        repo.put_asset(id, name, bytes);
    }
}

fn other_files(desk: &Desk) -> Files {
    other_build(desk);
    files_in(&desk.path("other"))
}

/// Runs `act` when the first request to publish has arrived, before GitHub handles or refuses it.
fn at_the_first_write(desk: &Desk, act: impl Fn(&Repo) + Send + Sync + 'static) {
    let (repo, is_first) = (desk.repo.clone(), AtomicBool::new(true));
    desk.github.on_request(move |request| {
        if request.route == Route::EditRelease && is_first.swap(false, SeqCst) {
            act(&repo);
        }
    });
}

fn release(desk: &Desk, id: u64) -> fake_github::Release {
    desk.repo.releases().into_iter().find(|release| release.id == id).unwrap()
}

#[test]
fn an_upload_during_a_retry_keeps_it_a_draft() {
    let mut desk = Desk::signed();
    let other = other_files(&desk);
    for (fault, steps) in [(Fault::Html(502), 1), (Fault::RetryAfter(1), usize::MAX)] {
        desk.start_afresh();
        let (draft, other) = (desk.filled_draft(), other.clone());
        desk.github.inject(Route::EditRelease, When::Times(1), fault);
        at_the_first_write(&desk, move |repo| upload(repo, draft, &other, steps));
        desk.xtask(&["publish", VERSION]).refused("the draft's files changed");
        assert_eq!((release(&desk, draft).draft, desk.writes().len()), (true, 1));
    }
}

#[test]
fn files_that_change_at_the_last_moment_are_taken_back_where_github_allows_it() {
    let mut desk = Desk::signed();
    let other = other_files(&desk);
    for (is_mutable, says) in [(true, "is a draft again"), (false, "It stays public")] {
        desk.start_afresh();
        desk.repo.publish(desk.repo.create_draft("v1.2.2", &desk.commit));
        desk.repo.edit(desk.repo.create_draft("tfmesh-v0.4.0", &desk.commit), |product| product.draft = false);
        if is_mutable {
            desk.repo.allow_changes();
        }
        let (draft, other) = (desk.filled_draft(), other.clone());
        at_the_first_write(&desk, move |repo| upload(repo, draft, &other, usize::MAX));
        desk.xtask(&["publish", VERSION]).refused(says).printed(&asset("linux_386.zip"));
        assert_eq!(release(&desk, draft).draft, is_mutable);
        assert_eq!(desk.repo.latest().unwrap(), if is_mutable { "v1.2.2" } else { VERSION });
    }
}

#[test]
fn a_release_stays_public_unless_this_run_published_it_and_its_files_provably_differ() {
    let mut desk = Desk::signed();
    let (own, other) = (files_in(&desk.dist()), other_files(&desk));
    let zip = asset("linux_386.zip");

    // The same bytes under a new id.
    desk.repo.allow_changes();
    let (draft, (name, bytes)) = (desk.filled_draft(), (zip.clone(), own[&zip].clone()));
    at_the_first_write(&desk, move |repo| repo.put_asset(draft, &name, &bytes));
    desk.xtask(&["publish", VERSION]).succeeded();

    // Somebody else publishes other files while this run waits.
    desk.start_afresh();
    desk.repo.allow_changes();
    let draft = desk.filled_draft();
    desk.github.inject(Route::EditRelease, When::Times(1), Fault::Html(502));
    at_the_first_write(&desk, move |repo| {
        upload(repo, draft, &other, usize::MAX);
        repo.publish(draft);
    });
    desk.xtask(&["publish", VERSION]).refused("This run did not publish it");
    assert!(!release(&desk, draft).draft);

    // The last check cannot be made.
    desk.start_afresh();
    desk.repo.allow_changes();
    let draft = desk.filled_draft();
    desk.github.inject(Route::ListAssets, When::Times(2), Fault::None);
    desk.github.inject(Route::ListAssets, When::Always, Fault::Json(401, "Bad credentials".into()));
    desk.xtask(&["publish", VERSION]).refused("its files could not be checked");
    assert!(!release(&desk, draft).draft);
}

#[test]
fn an_upload_that_waits_to_retry_leaves_a_release_alone_that_is_published_meanwhile() {
    let mut desk = Desk::signed();
    let other = other_build(&desk);
    for route in [Route::DeleteAsset, Route::Upload] {
        desk.start_afresh();
        desk.repo.allow_changes();
        let (draft, repo) =
            (if route == Route::Upload { desk.draft() } else { desk.filled_draft() }, desk.repo.clone());
        let before = desk.repo.assets(draft);
        desk.github.inject(route, When::Times(if route == Route::Upload { 8 } else { 1 }), Fault::RetryAfter(1));
        desk.github.on_request(move |request| {
            if request.route == route {
                repo.publish(draft);
            }
        });
        desk.xtask(&["upload", VERSION, other[0], other[1]]).refused("was published during this run");
        assert!(desk.repo.assets(draft) == before);
    }
}

#[test]
fn notes_that_are_edited_during_a_retry_are_kept() {
    let desk = Desk::signed();
    let draft = desk.filled_draft();
    desk.github.inject(Route::EditRelease, When::Times(1), Fault::Html(502));
    at_the_first_write(&desk, move |repo| repo.edit(draft, |release| release.body = "A late word".into()));
    desk.xtask(&["publish", VERSION]).succeeded();
    let notes = release(&desk, draft).body;
    assert!(notes.starts_with("A late word") && notes.contains("engine {"), "{notes}");
}

#[test]
fn a_higher_version_that_goes_out_at_the_same_moment_ends_as_the_latest_even_if_the_list_lags() {
    let desk = Desk::signed();
    let (_, higher) = (desk.filled_draft(), desk.repo.create_draft(HIGHER, &desk.commit));
    desk.repo.freeze_list(usize::MAX);
    at_the_first_write(&desk, move |repo| repo.publish(higher));
    let result = desk.xtask(&["publish", VERSION, "--json"]).succeeded().printed("as a back-port").json();
    assert_eq!((desk.repo.latest().unwrap().as_str(), &result["latest"]), (HIGHER, &false.into()));
}

#[test]
fn a_rerun_verifies_the_published_release_and_finishes_what_is_left() {
    let desk = Desk::signed();
    let (earlier, draft) = (desk.repo.create_draft("v1.2.2", &desk.commit), desk.filled_draft());
    desk.repo.publish(draft);
    desk.repo.publish(earlier);
    desk.xtask(&["publish", VERSION, "--expect", &"0".repeat(64)]).refused("nothing was changed");
    assert!(desk.writes().is_empty());

    let block = desk.xtask(&["publish", VERSION]).succeeded().printed("was already published as the latest").stdout;
    assert!(release(&desk, draft).body.contains(&block) && desk.repo.latest().unwrap() == VERSION);
    desk.github.clear_requests();
    desk.xtask(&["publish", VERSION]).succeeded();
    assert!(desk.writes().is_empty());

    desk.repo.remove_asset(draft, &asset(SIGNATURE));
    desk.xtask(&["publish", VERSION]).refused("the release failed verification");
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Other {
    Upload,
    SamePublish,
    HigherPublish,
    EditOfNotes,
}

/// Lets `other` act at each request of `publish` in turn. The seed decides how far an upload gets, whether releases
/// are immutable, and whether the first write meets a fault.
fn interleave(other: Other) {
    let mut desk = Desk::signed();
    let builds = [files_in(&desk.dist()), other_files(&desk)];
    let higher = if other == Other::HigherPublish { files_in(&desk.fill_dist(HIGHER)) } else { Files::new() };
    let seed = std::env::var("SEED").unwrap_or_default();
    let mut exit_codes = Vec::new();
    for turn in 0.. {
        let dice = Sha256::digest(format!("{seed} {other:?} {turn}"));
        let (steps, is_mutable) = (usize::from(dice[0] % 6) + 1, dice[1] % 2 == 0);
        let case = format!("SEED={seed}, {other:?} at request {turn}");
        desk.start_afresh();
        desk.repo.publish(desk.repo.create_draft("v1.2.2", &desk.commit));
        let (draft, higher_draft) = (desk.filled_draft(), desk.repo.create_draft(HIGHER, &desk.commit));
        higher.iter().for_each(|(name, bytes)| desk.repo.put_asset(higher_draft, name, bytes));
        if is_mutable {
            desk.repo.allow_changes();
        }
        if let Some(fault) = [Fault::Html(502), Fault::DropAfterHandling].get(usize::from(dice[2] % 8)) {
            desk.github.inject(Route::EditRelease, When::Times(1), fault.clone());
        }

        let rival = desk.xtask_command(&["publish", if other == Other::HigherPublish { HIGHER } else { VERSION }]);
        let (repo, files, count) = (desk.repo.clone(), builds[1].clone(), AtomicUsize::new(0));
        let acted = Arc::new(Mutex::new(None));
        let record = acted.clone();
        desk.github.on_request(move |request| {
            if count.fetch_add(1, SeqCst) != turn {
                return;
            }
            let is_locked = !is_mutable && repo.releases().iter().any(|each| each.id == draft && !each.draft);
            let mut rivals_code = Some(0);
            match other {
                Other::Upload if is_locked => {}
                Other::Upload => upload(&repo, draft, &files, steps),
                Other::EditOfNotes => repo.edit(draft, |release| release.body += "\nA late word"),
                Other::SamePublish | Other::HigherPublish => rivals_code = Outcome::from(rival.clone()).code,
            }
            *record.lock().unwrap() = Some((request.route, rivals_code));
        });
        let outcome = desk.xtask(&["publish", VERSION, "--json"]);
        if desk.github.requests().len() <= turn {
            break;
        }
        end_to_end::wait_until("the other has acted", || acted.lock().unwrap().is_some());
        let (route, rivals_code) = acted.lock().unwrap().unwrap();
        exit_codes.push(outcome.code);

        let (public, files) = (release(&desk, draft), desk.repo.assets(draft));
        if outcome.code != Some(0) {
            assert!(other == Other::Upload && outcome.code == Some(1), "{case}: {outcome}");
            assert!(public.draft || (!is_mutable && outcome.stderr.contains("is public")), "{case}: {outcome}");
            continue;
        }
        let digest_of = |name: &str| hex::encode(Sha256::digest(&files[&asset(name)]));
        assert!(!public.draft && builds.contains(&files) && rivals_code == Some(0), "{case}: {outcome}");
        assert_eq!(outcome.json()["digest"], digest_of(SUMS), "{case}");
        assert!(public.body.contains(&digest_of("linux_386.zip")), "{case}");
        let latest = if other == Other::HigherPublish { HIGHER } else { VERSION };
        assert_eq!(desk.repo.latest().unwrap(), latest, "{case}");
        // GitHub has no conditional write, so nothing can save an edit that arrives together with ours.
        let must_be_kept = other == Other::EditOfNotes && route != Route::EditRelease;
        assert!(!must_be_kept || public.body.contains("A late word"), "{case}");
    }
    assert!(exit_codes.len() > 30 && exit_codes.contains(&Some(0)), "{exit_codes:?}");
    assert_eq!(exit_codes.contains(&Some(1)), other == Other::Upload);
}

#[test]
fn seeded_against_an_upload() {
    interleave(Other::Upload);
}

#[test]
fn seeded_against_a_publish_of_the_same_version() {
    interleave(Other::SamePublish);
}

#[test]
fn seeded_against_a_publish_of_a_higher_version() {
    interleave(Other::HigherPublish);
}

#[test]
fn seeded_against_an_edit_of_the_notes() {
    interleave(Other::EditOfNotes);
}

//! GitHub as its users report it: lists that lag, repositories that move, and two maintainers at once.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::{io, thread};

use end_to_end::release::{Desk, REPOSITORY, SIGNATURE, VERSION, asset, files_in};
use end_to_end::{Outcome, wait_until};
use fake_github::{Fault, Route, When};

/// Another build of the same commit, signed, in a folder beside the clone.
pub fn other_build(desk: &Desk) -> [&'static str; 2] {
    duct::cmd!("cp", "-R", desk.dist(), desk.path("other")).run().unwrap();
    for platform in ["linux_386", "linux_arm64"] {
        let binary = desk.path("other/bin").join(asset(platform));
        std::fs::write(&binary, [std::fs::read(&binary).unwrap(), b"more".to_vec()].concat()).unwrap();
    }
    for step in ["package", "sign"] {
        desk.xtask(&[step, VERSION, "--dist", "../other"]).succeeded();
    }
    ["--dist", "../other"]
}

#[test]
fn a_published_release_that_the_list_still_calls_a_draft_is_not_touched() {
    let desk = Desk::signed();
    let (draft, other) = (desk.filled_draft(), other_build(&desk));
    desk.repo.allow_changes();
    desk.repo.freeze_list(usize::MAX);
    desk.repo.publish(draft);
    desk.xtask(&["upload", VERSION, other[0], other[1]]).refused("already published");
    assert!(desk.writes().is_empty());
}

#[test]
fn a_draft_that_is_published_during_the_build_is_read_by_its_id_before_any_write() {
    let desk = Desk::signed();
    let (draft, repo, other) = (desk.filled_draft(), desk.repo.clone(), other_build(&desk));
    desk.repo.allow_changes();
    desk.repo.freeze_list(usize::MAX);
    desk.github.on_request(move |request| {
        if request.path.ends_with(&format!("/releases/{draft}")) {
            repo.publish(draft);
        }
    });
    desk.xtask(&["upload", VERSION, other[0], other[1]]).refused("already published");
    assert!(desk.writes().is_empty());
}

#[test]
fn a_failed_request_is_not_reported_as_a_change_to_the_draft() {
    let desk = Desk::new();
    desk.draft();
    // The first request looks for a published release, and rightly finds none. The later ones read the draft again.
    desk.github.inject(Route::GetRelease, When::Times(1), Fault::Json(404, "Not Found".into()));
    desk.github.inject(Route::GetRelease, When::Always, Fault::Json(401, "Bad credentials".into()));
    desk.xtask(&["validate", "draft", VERSION])
        .refused("cannot check that the draft is unchanged")
        .never_printed("the draft changed");
}

#[test]
fn a_draft_that_the_list_shows_late_is_waited_for() {
    let desk = Desk::new();
    desk.repo.freeze_list(3);
    desk.draft();
    desk.xtask(&["validate", "draft", VERSION]).succeeded();
}

#[test]
fn more_releases_than_github_will_list_are_no_obstacle() {
    let desk = Desk::signed();
    let oldest = desk.repo.create_draft("v5.0.0", &desk.commit);
    for patch in 0..1001 {
        desk.repo.publish(desk.repo.create_draft(&format!("v0.0.{patch}"), &desk.commit));
    }
    desk.repo.publish(oldest);
    desk.draft();
    for command in ["upload", "publish", "verify"] {
        desk.xtask(&[command, VERSION]).succeeded();
    }
    assert!(!desk.repo.releases()[0].latest, "v5.0.0 is beyond the list, but still the latest");
    desk.xtask(&["draft", "v5.0.0"]).refused("already published");
}

#[test]
fn a_repository_that_has_moved_is_followed() {
    let desk = Desk::signed();
    desk.github.move_repo(REPOSITORY, "heir/terragrunt-engine-terraform");
    for command in ["draft", "upload"] {
        desk.xtask(&[command, VERSION]).succeeded().printed("acme/terragrunt-engine-terraform is named heir/");
    }
    desk.xtask(&["publish", VERSION]).succeeded().printed("/heir/terragrunt-engine-terraform/releases/download/");
    assert!(desk.writes().iter().all(|write| write.path.contains("/heir/")));
}

#[test]
fn a_release_that_is_a_draft_again_after_publishing_is_a_failure() {
    let desk = Desk::signed();
    let (draft, repo, was_edited) = (desk.filled_draft(), desk.repo.clone(), AtomicBool::new(false));
    desk.github.on_request(move |request| {
        if was_edited.fetch_or(request.route == Route::EditRelease, SeqCst) {
            repo.unpublish(draft);
        }
    });
    desk.xtask(&["publish", VERSION]).refused("but the release is a draft now");
}

#[test]
fn of_two_uploads_at_once_only_one_whose_files_are_all_there_succeeds() {
    let desk = Desk::signed();
    let (draft, other) = (desk.draft(), other_build(&desk));
    // The first run's signature is held back until the second run has replaced its zips, and has ended.
    let (signatures, may_go_on) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicBool::new(false)));
    let (seen, is_released) = (signatures.clone(), may_go_on.clone());
    desk.github.on_request(move |request| {
        if request.route == Route::Upload && request.asset == Some(asset(SIGNATURE)) && seen.fetch_add(1, SeqCst) == 0 {
            wait_until("the second run has ended", || is_released.load(SeqCst));
        }
    });
    let first = desk.xtask_command(&["upload", VERSION]).stdout_capture().stderr_capture().unchecked().start().unwrap();
    wait_until("the first run sends its signature", || signatures.load(SeqCst) == 1);
    desk.xtask(&["upload", VERSION, other[0], other[1]]).succeeded();
    assert!(desk.repo.assets(draft) == files_in(&desk.path("other")));
    may_go_on.store(true, SeqCst);

    Outcome::from(first.into_output().unwrap()).refused("another upload ran at the same time");
    assert!(desk.repo.assets(draft) == files_in(&desk.path("other")), "the second run's draft stays whole");
}

#[test]
fn a_zip_that_another_upload_replaces_at_the_last_moment_costs_the_draft_its_signature() {
    let desk = Desk::signed();
    let (draft, repo) = (desk.draft(), desk.repo.clone());
    desk.github.on_request(move |request| {
        if request.route == Route::Upload && request.asset == Some(asset(SIGNATURE)) {
            repo.put_asset(draft, &asset("linux_386.zip"), b"another build");
        }
    });
    desk.xtask(&["upload", VERSION])
        .refused("does not hold this run's terragrunt-iac-engine-terraform_rpc_v1.2.3_linux_386.zip");
    assert!(!desk.repo.assets(draft).contains_key(&asset(SIGNATURE)));
}

#[test]
fn two_drafts_at_once_end_as_one() {
    for (other_target, successes) in [(None, 2), (Some("d".repeat(40)), 1)] {
        let desk = Desk::new();
        let both_have_looked = Barrier::new(2);
        desk.github.on_request(move |request| {
            if request.route == Route::CreateRelease {
                both_have_looked.wait();
            }
        });
        let outcomes = thread::scope(|scope| {
            let targets = [&desk.commit, other_target.as_ref().unwrap_or(&desk.commit)];
            let runs = targets.map(|target| scope.spawn(|| desk.xtask(&["draft", VERSION, "--commit", target])));
            runs.map(|run| run.join().unwrap())
        });
        assert_eq!(desk.repo.releases().len(), 1);
        let (passed, failed): (Vec<_>, Vec<_>) = outcomes.into_iter().partition(|outcome| outcome.code == Some(0));
        assert_eq!(passed.len(), successes);
        failed.into_iter().for_each(|outcome| drop(outcome.refused("already targets")));
    }
}

#[test]
fn closed_streams_change_neither_the_work_nor_the_exit_code() {
    let desk = Desk::signed();
    desk.draft();
    let exit_code = |arguments: &[&str]| {
        let (reader, writer) = io::pipe().unwrap();
        drop(reader);
        desk.xtask_command(arguments).stderr_to_stdout().stdout_file(writer).unchecked().run().unwrap().status.code()
    };
    assert_eq!(exit_code(&["publish", VERSION]), Some(1));
    assert_eq!(exit_code(&["release", VERSION, "--skip-smoke"]), Some(0));
    assert_eq!(exit_code(&["publish", VERSION]), Some(0));
    assert!(!desk.repo.releases()[0].draft);
}

#[test]
fn a_refusal_that_the_workflow_scope_explains_names_it() {
    for status in [403, 404] {
        let desk = Desk::signed();
        for route in [Route::CreateRelease, Route::EditRelease] {
            desk.github.inject(route, When::Always, Fault::Json(status, "Not Found".into()));
        }
        desk.xtask(&["draft", VERSION]).refused("gh auth refresh -s workflow");
        desk.filled_draft();
        desk.xtask(&["publish", VERSION]).refused("gh auth refresh -s workflow");
    }
}

#[test]
fn a_version_that_an_immutable_release_has_or_had_is_spent() {
    let desk = Desk::signed();
    let (draft, repo) = (desk.draft(), desk.repo.clone());
    let is_first = AtomicBool::new(true);
    desk.github.on_request(move |request| {
        if request.route == Route::Upload && is_first.swap(false, SeqCst) {
            repo.publish(draft);
        }
    });
    desk.xtask(&["upload", VERSION]).refused("This version cannot be used again");

    desk.gh(&["release", "delete", VERSION, "--yes"]).succeeded();
    desk.filled_draft();
    desk.xtask(&["publish", VERSION]).refused("This version cannot be used again");
}

#[test]
fn a_token_is_not_blamed_just_because_push_is_false() {
    let desk = Desk::new();
    desk.repo.deny_push();
    desk.repo.create_draft("v9.0.0", &desk.commit);
    desk.xtask(&["validate", "draft", VERSION]).refused("there is no draft").never_printed("token");
}

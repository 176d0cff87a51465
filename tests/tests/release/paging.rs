//! Lists whose large or late pages fail.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use end_to_end::release::{Desk, VERSION};
use fake_github::{Fault, Route, When};

const CUT_SHORT: &str = "could not be read to its end";

fn add_drafts(desk: &Desk, count: usize) {
    for patch in 0..count {
        desk.repo.create_draft(&format!("v0.0.{patch}"), &desk.commit);
    }
}

#[test]
fn pages_that_time_out_are_read_in_smaller_ones() {
    for largest in [99, 10] {
        let desk = Desk::signed();
        let draft = desk.draft();
        add_drafts(&desk, 130);
        desk.repo.time_out_on_pages_above(largest);
        desk.xtask(&["upload", VERSION]).succeeded().never_printed(CUT_SHORT).never_printed("trying again");
        assert_eq!(desk.repo.assets(draft).len(), 9);
    }
}

#[test]
fn a_list_goes_on_in_smaller_pages_from_where_it_is() {
    let (desk, pages) = (Desk::new(), AtomicUsize::new(0));
    add_drafts(&desk, 60);
    desk.draft();
    // The draft is the first entry of the second page. Reading it twice would make it two drafts.
    add_drafts(&desk, 100);
    let repo = desk.repo.clone();
    desk.github.on_request(move |request| {
        if request.route == Route::ListReleases && pages.fetch_add(1, SeqCst) == 1 {
            repo.time_out_on_pages_above(99);
        }
    });
    desk.xtask(&["validate", "draft", VERSION]).succeeded().never_printed("trying again");
}

#[test]
fn a_late_page_that_always_fails_ends_the_list_and_is_named() {
    let desk = Desk::new();
    add_drafts(&desk, 1050);
    desk.draft();
    desk.repo.fail_pages_after(1000);
    let outcome = desk.xtask(&["validate", "draft", VERSION]).succeeded().printed("only the first 1000 entries");
    assert_eq!(outcome.stderr.matches(&format!("/releases {CUT_SHORT}")).count(), 1, "{outcome}");
}

#[test]
fn a_passing_fault_on_a_late_page_does_not_end_the_list() {
    for failures in [1, 3] {
        let desk = Desk::new();
        desk.draft();
        add_drafts(&desk, 130);
        desk.github.inject(Route::ListReleases, When::Times(1), Fault::None);
        desk.github.inject(Route::ListReleases, When::Times(failures), Fault::Html(500));
        desk.xtask(&["validate", "draft", VERSION]).succeeded().never_printed(CUT_SHORT);
    }
}

#[test]
fn a_part_of_the_list_of_assets_is_never_taken_for_the_whole() {
    let (desk, listings) = (Desk::signed(), AtomicUsize::new(0));
    let (draft, repo) = (desk.filled_draft(), desk.repo.clone());
    (0..100).for_each(|number| repo.put_asset(draft, &format!("extra-{number}"), b"extra"));
    repo.fail_pages_after(100);
    desk.github.on_request(move |request| {
        if request.route == Route::ListAssets && listings.fetch_add(1, SeqCst) == 4 {
            repo.fail_pages_after(usize::MAX);
        }
    });
    desk.xtask(&["upload", VERSION]).succeeded().printed("lists only the first 100 assets");
    assert!(desk.writes().is_empty());
}

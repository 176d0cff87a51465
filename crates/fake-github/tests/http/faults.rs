//! What each fault leaves behind, and the means of watching requests.

use std::net::TcpStream;
use std::sync::Barrier;
use std::thread;

use fake_github::{Fault, Route, When};
use serde_json::json;

use crate::client::{Fixture, json, redirected, send, status, try_send};

#[test]
fn a_failed_upload_may_or_may_not_be_stored() {
    for (fault, expected_status, stored) in [
        (Fault::Html(503), Some(503), None),
        (Fault::RetryAfter(1), Some(429), None),
        (Fault::DropBeforeHandling, None, None),
        (Fault::DropAfterHandling, None, Some("abc")),
        (Fault::CutBody, None, Some("abc")),
        (Fault::CorruptStored, Some(201), Some("acc")),
    ] {
        let fake = Fixture::new();
        fake.github.inject(Route::Upload, When::Times(1), fault.clone());
        let reply = try_send(fake.upload("a"), "abc");
        assert_eq!(reply.ok().map(|reply| reply.status().as_u16()), expected_status, "{fault:?}");
        assert_eq!(fake.repo.assets(fake.draft).remove("a"), stored.map(Vec::from), "{fault:?}");
        assert_eq!(status(fake.upload("b"), "abc"), 201, "{fault:?}");
    }
}

#[test]
fn a_starter_holds_its_name_and_shows_in_one_list() {
    let fake = Fixture::new();
    fake.github.inject(Route::Upload, When::Times(1), Fault::BadGatewayLeavingStarter);
    assert_eq!([status(fake.upload("a"), "abc"), status(fake.upload("a"), "abc")], [502, 422]);
    assert_eq!(fake.get("/releases")[0]["assets"], json!([]));

    let starter = &fake.get(&format!("/releases/{}/assets", fake.draft))[0];
    assert_eq!((&starter["state"], &starter["size"]), (&json!("starter"), &json!(3)));
    assert_eq!(status(fake.request("DELETE", &format!("/releases/assets/{}", starter["id"])), ""), 204);
    assert_eq!(status(fake.upload("a"), "abc"), 201);
}

#[test]
fn a_download_counts_once_and_its_fault_meets_the_bytes() {
    let fake = Fixture::new();
    let path = format!("/releases/assets/{}", json(fake.upload("a"), "abc")["id"]);
    let download = || redirected(fake.request("GET", &path).header("accept", "application/octet-stream"));
    fake.github.inject(Route::Download, When::Times(1), Fault::CutBody);
    assert!(try_send(download(), "").is_err());
    assert_eq!(send(download(), "").body(), "abc");

    let downloads = fake.github.requests().into_iter().filter(|seen| seen.route == Route::Download);
    assert_eq!(downloads.filter_map(|seen| seen.asset).collect::<Vec<_>>(), ["a", "a"]);
}

#[test]
fn a_hook_may_block_and_change_the_repository() {
    let fake = Fixture::new();
    let (repo, draft, both_arrived) = (fake.repo.clone(), fake.draft, Barrier::new(2));
    fake.github.on_request(move |_| {
        both_arrived.wait();
        repo.publish(draft);
    });
    thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| assert_eq!(fake.get("/releases/latest")["tag_name"], "v1"));
        }
    });
}

#[test]
fn dropping_the_fake_closes_its_connections() {
    let fake = Fixture::new();
    let mut connection = TcpStream::connect(fake.github.url().trim_start_matches("http://")).unwrap();
    drop(fake);
    assert_eq!(std::io::Read::read(&mut connection, &mut [0]).unwrap_or(0), 0);
}

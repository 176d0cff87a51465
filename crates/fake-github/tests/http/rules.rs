//! The rules that a client could get wrong.

use fake_github::{READ_TOKEN, TOKEN};
use hyper::Request;
use serde_json::json;

use crate::client::{COMMIT, Fixture, json, redirected, send, status};

const OTHER_COMMIT: &str = "2222222222222222222222222222222222222222";

#[test]
fn only_a_writer_sees_drafts_and_never_by_tag() {
    let fake = Fixture::new();
    assert_eq!(fake.get("/releases")[0]["id"], fake.draft);
    assert_eq!(status(fake.request("GET", "/releases/tags/v1"), ""), 404);
    assert_eq!(json(fake.request_as(READ_TOKEN, "GET", "/releases"), ""), json!([]));
    assert_eq!(json(fake.request_as(READ_TOKEN, "GET", ""), "")["permissions"]["push"], false);
    assert_eq!(status(fake.request_as(READ_TOKEN, "POST", "/releases"), r#"{"tag_name":"v2"}"#), 404);
    assert_eq!(status(fake.request_as("expired", "GET", "/releases"), ""), 401);
}

#[test]
fn lists_come_in_pages_newest_first() {
    let fake = Fixture::new();
    for number in 2..=101 {
        fake.repo.create_draft(&format!("v{number}"), COMMIT);
    }
    let page = |query: &str| {
        let reply = send(fake.request("GET", &format!("/releases?{query}")), "");
        let releases: Vec<serde_json::Value> = serde_json::from_slice(reply.body()).unwrap();
        (
            releases.len(),
            releases[0]["tag_name"].clone(),
            reply.headers()["link"].to_str().unwrap().contains("\"next\""),
        )
    };
    assert_eq!(page(""), (30, json!("v101"), true));
    assert_eq!(page("per_page=500"), (100, json!("v101"), true));
    assert_eq!(page("per_page=100&page=2"), (1, json!("v1"), false));
}

#[test]
fn an_edit_that_omits_the_tag_loses_it() {
    let edited = Fixture::new().edit(json!({ "body": "notes" }));
    assert!(edited["tag_name"].as_str().unwrap().starts_with("untagged-"));
}

#[test]
fn publishing_creates_the_tag_but_never_moves_it() {
    for (existing, expected) in [(None, COMMIT), (Some(OTHER_COMMIT), OTHER_COMMIT)] {
        let fake = Fixture::new();
        existing.inspect(|sha| fake.repo.annotated_tag("v1", sha));
        fake.edit(json!({ "tag_name": "v1", "draft": false }));
        assert_eq!(fake.repo.tag_commit("v1").unwrap(), expected);
    }
}

#[test]
fn make_latest_is_honoured() {
    let fake = Fixture::new();
    fake.repo.publish(fake.repo.create_draft("v2", COMMIT));
    for (make_latest, latest) in [("false", "v2"), ("true", "v1")] {
        fake.edit(json!({ "tag_name": "v1", "draft": false, "make_latest": make_latest }));
        assert_eq!(fake.get("/releases/latest")["tag_name"], latest);
    }
}

#[test]
fn only_the_singular_ref_is_exact() {
    let fake = Fixture::new();
    fake.repo.annotated_tag("v1-rc+1", COMMIT);
    assert_eq!(status(fake.request("GET", "/git/ref/tags/v1"), ""), 404);
    assert_eq!(fake.get("/git/refs/tags/v1")[0]["ref"], "refs/tags/v1-rc+1");

    let object = &fake.get("/git/ref/tags/v1-rc%2B1")["object"];
    assert_eq!(object["type"], "tag");
    assert_eq!(fake.get(&format!("/git/tags/{}", object["sha"].as_str().unwrap()))["object"]["sha"], COMMIT);
}

#[test]
fn an_upload_needs_a_length_a_free_name_and_a_draft() {
    let fake = Fixture::new();
    assert_eq!(status(fake.upload("a").header("transfer-encoding", "chunked"), "bytes"), 411);
    assert_eq!(status(fake.upload("a"), "bytes"), 201);
    assert_eq!(json(fake.upload("a"), "bytes")["errors"][0]["code"], "already_exists");
    fake.repo.publish(fake.draft);
    assert_eq!(status(fake.upload("b"), "bytes"), 422);
}

#[test]
fn a_drafts_asset_is_reached_through_the_api_alone() {
    let fake = Fixture::new();
    let asset = json(fake.upload("a%2Bb"), "bytes");
    let download = |token| {
        fake.request_as(token, "GET", &format!("/releases/assets/{}", asset["id"]))
            .header("accept", "application/octet-stream")
    };
    let browse = || Request::get(fake.get("/releases")[0]["assets"][0]["browser_download_url"].as_str().unwrap());
    assert_eq!(send(redirected(download(TOKEN)), "").body(), "bytes");
    assert_eq!((status(download(READ_TOKEN), ""), status(browse(), "")), (404, 404));
    fake.repo.publish(fake.draft);
    assert_eq!(send(redirected(browse()), "").body(), "bytes");
}

#[test]
fn enterprise_uploads_have_their_own_prefix() {
    let fake = Fixture::new();
    let url = |prefix: &str| format!("{}/api/{prefix}/repos/acme/engine/releases/{}", fake.github.url(), fake.draft);
    let release = json(fake.request("GET", "").uri(url("v3")), "");
    assert_eq!(release["upload_url"], url("uploads") + "/assets{?name,label}");
    assert_eq!(status(fake.upload("a").uri(url("v3") + "/assets?name=a"), "bytes"), 404);
    assert_eq!(status(fake.upload("a").uri(url("uploads") + "/assets?name=a"), "bytes"), 201);
}

//! Modules in registries, in each form of reply, and archives.

use end_to_end::modules::{is_a_fetch, tar_gz_of, zip_of};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{ANY_MOVE, NET, NOT_HELD, WAS_READ, below_4, estate, locked_estate, versioned};
use crate::lock::estate::{Estate, requires};
use crate::world::{TOKEN, module};

const WITH_TOKEN: [(&str, &str); 1] = [("TF_TOKEN_my__reg_test", TOKEN)];
const ZIP: &str = "https://git.test/net.zip";
/// This module has no constraint.
const EMPTY: &str = "https://git.test/empty.zip";

/// A reply's status, its `X-Terraform-Get` and its body, and the caller's `//PATH`.
type Form = (u16, Option<String>, String, &'static str);

fn header(status: u16, location: &str) -> Form {
    (status, Some(location.into()), String::new(), "")
}

fn in_json(location: &str, header: Option<&str>) -> Form {
    (200, header.map(String::from), json!({ "location": location }).to_string(), "")
}

/// Offers version 1.0.0 of the module at this path of my-reg.test. Returns its source.
fn offer(estate: &Estate, path: &str, (status, header, body, inside): &Form) -> String {
    estate.publish(&format!("my-reg.test/{path}"), "1.0.0");
    let mut headers = Vec::from_iter(header.iter().map(|location| ("X-Terraform-Get", location.as_str())));
    headers.extend((!body.is_empty()).then_some(("Content-Type", "application/json")));
    estate.put_reply(&format!("my-reg.test/m/{path}/1.0.0/download"), *status, &headers, body);
    format!("my-reg.test/{path}{inside}")
}

/// Returns the digest of the zip.
fn put_archives(estate: &Estate) -> String {
    let text = below_4();
    let (zip, tar_gz) = (zip_of(&[("main.tf", &text)]), tar_gz_of(&[("main.tf", &text)]));
    for address in ["git.test/net.zip", "my-reg.test/net.zip", "my-reg.test/m/acme/net.zip"] {
        estate.put_bytes(address, zip.clone());
    }
    for address in ["git.test/net.tar.gz", "git.test/blob", "git.test/blob?b=%2F&a=1", "git.test/private/blob"] {
        estate.put_bytes(address, tar_gz.clone());
    }
    estate.put_bytes("git.test/empty.zip", zip_of(&[("main.tf", "")]));
    estate.put_bytes("git.test/top.tar.gz", tar_gz_of(&[("net-1.0.0/main.tf", &text)]));
    estate.put_bytes("git.test/deep.zip", zip_of(&[("top/a/main.tf", ""), ("top/a/b/main.tf", &text)]));
    hex::encode(Sha256::digest(zip))
}

/// The forms that Terraform reads.
fn forms_with_a_header(estate: &Estate) -> Vec<Form> {
    let digest = put_archives(estate);
    let commit = estate.commit_in("net", &[("sub/main.tf", &below_4())], "");
    vec![
        header(204, ZIP),
        header(200, ZIP),
        in_json(EMPTY, Some(ZIP)),
        header(204, "/net.zip"),
        header(204, "../../../net.zip"),
        header(204, &format!("{NET}//sub?ref={commit}")),
        header(204, "https://git.test/net.tar.gz"),
        (204, Some("https://git.test/deep.zip//top/a".into()), String::new(), "//b"),
        header(204, "https://git.test/blob?archive=tar.gz"),
        header(204, &format!("{ZIP}?checksum=sha256:{digest}")),
    ]
}

/// tfmesh must read each form alone. Then the real tool judges the lock file of a root that has them all.
fn assert_each_is_read(estate: &Estate, forms: &[Form]) {
    let mut calls = String::new();
    for (number, form) in forms.iter().enumerate() {
        let source = offer(estate, &format!("acme/m{number}/aws"), form);
        estate.plan_calling(&source, &[]).succeeded().printed(WAS_READ);
        calls += &versioned(&format!("m{number}"), &source, "1.0.0");
    }
    estate.set_calls(&calls);
    estate.run("apply --auto-approve").succeeded().printed(WAS_READ);
    estate.assert_as_real();
}

#[test]
fn each_form_of_reply_is_read_as_terraform_reads_it() {
    let estate = locked_estate("terraform");
    let forms = forms_with_a_header(&estate);
    // The pinned Terraform downloads this form but cannot read it, so it is no judge of it.
    let source = offer(&estate, "acme/top/aws", &header(204, "https://git.test/top.tar.gz//*"));
    estate.plan_calling(&source, &[]).succeeded().printed(WAS_READ);
    assert_each_is_read(&estate, &forms);
}

#[test]
fn opentofu_prefers_the_json() {
    let estate = locked_estate("tofu");
    put_archives(&estate);
    let forms = [in_json(ZIP, None), in_json(ZIP, Some(EMPTY)), in_json("/net.zip", None), header(204, ZIP)];
    assert_each_is_read(&estate, &forms);
}

#[test]
fn the_registrys_token_goes_to_the_location_only_if_the_reply_asks_for_that() {
    let estate = locked_estate("tofu");
    put_archives(&estate);
    let commit = estate.commit_in("net", &[("main.tf", &below_4())], "");
    let plain = |location: &str, takes_token: bool| {
        (200, None, json!({ "location": location, "use_registry_credentials": takes_token }).to_string(), "")
    };
    for (form, takes_token) in [
        (header(204, ZIP), false),
        (header(204, "/net.zip"), false),
        (header(204, &format!("{NET}?ref={commit}")), false),
        (in_json("/net.zip", None), false),
        (plain("https://git.test/blob", false), false),
        (plain("/net.zip", true), true),
        (plain("https://git.test/private/blob", true), true),
    ] {
        let source = offer(&estate, "private/net/aws", &form);
        estate.server.take_requests();
        estate.plan_calling(&source, &WITH_TOKEN).succeeded().printed(WAS_READ);
        let mut requests = estate.server.take_requests();
        requests.retain(|request| is_a_fetch(request) || request.headers["host"] == "git.test");
        let has_token = Vec::from_iter(requests.iter().map(|it| it.headers.contains_key("authorization")));
        assert!(!has_token.is_empty() && !has_token.contains(&!takes_token), "{form:?}: {has_token:?}");
    }
}

#[test]
fn a_units_tfr_source_is_fetched_as_terragrunt_does_it() {
    let estate = estate("tofu");
    put_archives(&estate);
    estate.unit.write("main.tf", "");
    estate.unit.write("pin.tf", &requires("3.2.4"));
    // Terragrunt prefers the header, whichever tool it runs.
    offer(&estate, "private/net/aws", &in_json(EMPTY, Some(ZIP)));
    let variables = [("TG_TF_DEFAULT_REGISTRY_HOST", "my-reg.test"), ("TG_TF_REGISTRY_TOKEN", TOKEN)];
    estate.put_bytes("git.test/net.zip", zip_of(&[("net.tf", &module("a", "./a")), ("a/main.tf", &below_4())]));
    for host in ["my-reg.test", ""] {
        estate.forget_cached_modules();
        let source = format!("tfr://{host}/private/net/aws?version=1.0.0");
        estate.unit.write("terragrunt.hcl", &format!("terraform {{\n  source = \"{source}\"\n}}\n"));
        estate.run_with("plan --tool tofu", &variables).succeeded().printed(WAS_READ);
    }
}

#[test]
fn an_archive_is_a_source_too_and_each_call_of_it_is_held_to_its_own_checksum() {
    let estate = locked_estate("terraform");
    let digest = put_archives(&estate);
    let checked = format!("{ZIP}?checksum=sha256:{digest}");
    for source in [ZIP, &checked, "https://git.test/top.tar.gz//*", "https://git.test/blob?b=%2F&archive=tgz&a=1"] {
        estate.plan_calling(source, &[]).succeeded().printed(WAS_READ);
    }
    estate.plan_calling(EMPTY, &[]).succeeded().printed(NOT_HELD);

    // The inner call comes second, when the archive has been downloaded already.
    let wrong = module("wrong", &format!("{ZIP}?checksum=sha256:{}", "0".repeat(64)));
    estate.put_bytes("git.test/outer.zip", zip_of(&[("main.tf", &wrong)]));
    estate.set_calls(&(module("right", &checked) + &module("outer", "https://git.test/outer.zip")));
    estate.run("plan").refused(&format!("the archive's checksum is {digest}, but the source says 0000"));
}

#[test]
fn a_reply_that_leads_to_no_module_is_named() {
    let estate = locked_estate("terraform");
    estate.put("git.test/page.zip", "<html>");
    for (form, cause) in [
        ((200, None, "<html>".into(), ""), "does not say where the module is"),
        ((403, None, String::new(), ""), "TF_TOKEN_my__reg_test"),
        (header(204, "https://git.test/page.zip"), "neither a zip nor a tar.gz"),
        (header(204, "https://git.test/gone.zip?X-Amz-Signature=s3cret"), "404"),
    ] {
        let source = offer(&estate, "acme/net/aws", &form);
        estate.plan_calling(&source, &[]).refused(cause).never_printed(ANY_MOVE);
    }
}

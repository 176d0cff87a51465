//! What cannot be verified is not installed.

use std::io::Write;

use end_to_end::gpg::{Keyring, STRANGER, TRUSTED};
use end_to_end::mirror::{path, zip};
use end_to_end::release::NATIVE;
use end_to_end::server::{Reply, Server};
use end_to_end::tls::Tls;

use crate::Machine;

#[track_caller]
fn refused(cause: &str, spoil: impl FnOnce(&Machine)) {
    let machine = Machine::with(&["1.5.7"]);
    spoil(&machine);
    let outcome = machine.engine_with(&["exec", "--", "apply"], &[("TF_ENGINE_VERSION", "1.5.7")]).refused(cause);
    assert_eq!((outcome.stdout, machine.stored()), (String::new(), Vec::new()));
}

fn file(end: &str) -> String {
    path("terraform", "1.5.7", end)
}

#[test]
fn a_wrong_signer() {
    refused("not by the trusted key", |machine| machine.mirror.publish("terraform", "1.5.7", &TRUSTED));
}

#[test]
fn an_altered_zip() {
    refused("but the signed sums say", |machine| {
        machine.mirror.put(&file(&format!("{NATIVE}.zip")), zip("terraform", b"#!/bin/sh\necho altered", 0));
    });
}

#[test]
fn altered_sums() {
    refused("does not match the checksums", |machine| machine.mirror.put(&file("SHA256SUMS"), "\n"));
}

#[test]
fn another_versions_signed_sums() {
    refused("has no build for", |machine| {
        machine.mirror.publish("terraform", "1.0.0", &STRANGER);
        let mut files = machine.mirror.files.lock().unwrap();
        for end in ["SHA256SUMS", "SHA256SUMS.sig", &format!("{NATIVE}.zip")] {
            let older = files[&path("terraform", "1.0.0", end)].clone();
            files.insert(file(end), older);
        }
    });
}

#[test]
fn signed_sums_that_are_empty() {
    refused("list no file", |machine| {
        machine.mirror.put(&file("SHA256SUMS"), "\n");
        machine.mirror.put(&file("SHA256SUMS.sig"), STRANGER.sign(b"\n"));
    });
}

#[test]
fn a_missing_signature() {
    refused("has no signature", |machine| drop(machine.mirror.files.lock().unwrap().remove(&file("SHA256SUMS.sig"))));
}

#[test]
fn a_cut_download() {
    refused("cut short", |machine| {
        machine.mirror.intercept(|request| {
            let send_body = Box::new(|connection: &mut std::net::TcpStream| connection.write_all(b"PK"));
            request.path.ends_with(".zip").then(|| Reply { send_body, ..Reply::new(200, [0; 1000]) })
        });
    });
}

#[test]
fn a_version_without_this_platform() {
    refused(&format!("Terraform 1.5.7 has no build for {NATIVE}"), |machine| {
        machine.mirror.publish_archive("terraform", "1.5.7", "plan9_386.zip", Vec::new(), &STRANGER);
    });
}

#[test]
fn a_zip_without_the_binary() {
    refused("cannot extract `terraform` from", |machine| {
        let archive = zip("../terraform", b"", 0);
        machine.mirror.publish_archive("terraform", "1.5.7", &format!("{NATIVE}.zip"), archive, &STRANGER);
    });
}

#[test]
fn a_download_over_the_limit_announced_or_not() {
    refused("over the limit of 512 MiB", |machine| {
        machine.mirror.intercept(|request| {
            let huge = Reply { headers: Vec::new(), ..Reply::new(200, "") }.with("Content-Length", "9000000000");
            request.path.ends_with(".zip").then_some(huge)
        });
    });
    refused("over the limit of 1 MiB", |machine| {
        machine.mirror.intercept(|_| Some(Reply { headers: Vec::new(), ..Reply::new(200, vec![b' '; 2 << 20]) }));
    });
}

#[test]
fn a_mirrors_own_certificate_does_not_replace_the_vendors() {
    let machine = Machine::with(&["1.5.7"]);
    machine.mirror.put("/.well-known/pgp-key.txt", STRANGER.certificate.as_str());
    let outcome = machine.engine_with(&["install", "1.5.7"], &[("TF_ENGINE_SIGNING_KEY", "")]);
    outcome
        .refused(&format!("the file holds key {}", STRANGER.fingerprint))
        .printed("C874011F0AB405110D02105534365D9472D7468F");
    assert!(machine.stored().is_empty());
}

/// Its end could hold a revocation, so the file must not be cut short.
#[test]
fn a_signing_key_over_the_size_limit_is_refused() {
    let machine = Machine::with(&["1.5.7"]);
    machine.unit.write("../key.asc", &(STRANGER.certificate.clone() + &"\n".repeat(1 << 20)));
    machine.engine(&["install", "1.5.7"]).refused("over the limit of 1 MiB").printed("`signing_key`");
}

#[test]
fn a_key_counts_for_its_lifetime_also_after_it_is_extended_but_not_once_it_is_revoked() {
    let (machine, keyring) = (Machine::with(&["1.5.7"]), Keyring::new());
    let sums = machine.mirror.files.lock().unwrap()[&file("SHA256SUMS")].to_vec();
    let in_year = |year: u32, arguments: &[&str]| {
        let time = format!("--faked-system-time={year}0601T000000!");
        let gpg = keyring.gpg(&[&[time.as_str(), "--passphrase", ""], arguments].concat());
        gpg.stdin_bytes(sums.clone()).stdout_capture().stderr_null().run().unwrap().stdout
    };
    let install = |signature: &[u8], certificate: &str| {
        let _ = std::fs::remove_dir_all(machine.unit.path("home/.cache"));
        machine.unit.write("../key.asc", certificate);
        machine.mirror.put(&file("SHA256SUMS.sig"), signature);
        machine.engine(&["install", "1.5.7"])
    };
    in_year(2020, &["--quick-generate-key", "Builds", "ed25519", "sign", "2y"]);
    let (expired, in_time) = (keyring.export(""), in_year(2021, &["--detach-sign"]));
    in_year(2022, &["--quick-set-expire", &expired.fingerprint, "never"]);
    let (extended, later) = (keyring.export(""), in_year(2024, &["--detach-sign"]));

    install(&in_time, &expired.certificate).succeeded();
    install(&later, &expired.certificate).refused("the signature's key is not valid for signing");
    install(&in_time, &extended.certificate).succeeded();
    install(&later, &extended.certificate).succeeded();
    keyring.revoke(&expired.fingerprint);
    install(&in_time, &keyring.export("").certificate).refused("the signature's key is not valid for signing");
}

#[test]
fn without_the_vendors_certificate_the_error_says_how_to_supply_it() {
    for status in [404, 429] {
        let (machine, vendor) = (Machine::with(&["1.5.7"]), Server::start(move |_| Reply::new(status, "")));
        let tls = Tls::in_front_of(&vendor, &["www.hashicorp.com"]);
        machine.unit.write("ca.pem", &tls.certificate);
        let variables = [("TF_ENGINE_SIGNING_KEY", ""), ("HTTPS_PROXY", &tls.proxy().url), ("SSL_CERT_FILE", "ca.pem")];
        machine
            .engine_with(&["install", "1.5.7"], &variables)
            .refused(&format!("hashicorp.com/.well-known/pgp-key.txt: the server answered {status}"))
            .printed("Download https://www.hashicorp.com/.well-known/pgp-key.txt on any machine")
            .printed("the fingerprint C874011F0AB405110D02105534365D9472D7468F")
            .printed("name the file in TF_ENGINE_SIGNING_KEY");
    }
}

#[test]
fn a_signing_key_or_subkey_on_an_unsupported_curve_is_named() {
    for (primary, subkey, curve) in [
        ("ed448", None, "Ed448"),
        ("brainpoolP256r1", None, "brainpoolP256r1"),
        ("ed25519", Some("ed448"), "Ed448"),
        ("ed25519", Some("brainpoolP512r1/ecdsa"), "brainpoolP512r1"),
    ] {
        let keyring = Keyring::new();
        let primary = keyring.generate_old(primary, "sign").fingerprint;
        let signer = subkey.map_or(primary, |algorithm| keyring.add_subkey(algorithm, "20210101"));
        refused(&format!("key {signer} uses the curve {curve}"), |machine| {
            machine.mirror.publish("terraform", "1.5.7", &keyring.export(""));
            machine.unit.write("../key.asc", &keyring.export("").certificate);
        });
    }
}

#[test]
fn a_signing_key_with_no_user_id_is_named() {
    refused(&format!("key {} has no user ID", STRANGER.fingerprint), |machine| {
        machine.unit.write("../key.asc", &Keyring::holding(&STRANGER.certificate).export_without_user_id());
    });
}

//! Providers' keys as registries really list them.

use end_to_end::gpg::{Key, Keyring, TRUSTED};
use end_to_end::{Outcome, tool};
use serde_json::json;

use super::estate::{Estate, LOCK, requires};

const APPLY: &str = "apply --lock --auto-approve";
const BOTH: [&str; 2] = ["terraform", "tofu"];

/// Locked at 3.2.4. The registry lists `certificate` for 4.0.0, and `key` has signed that version with gpg's `options`.
fn signed(program: &'static str, certificate: &str, key: &Key, options: &[&str]) -> Estate {
    let estate = Estate::new(program, &requires("3.2.4"));
    estate.lock_for_real();
    let mut signature = Vec::new();
    estate.alter("4.0.0/SHA256SUMS", |sums| signature = key.sign_with(options, sums));
    estate.alter("4.0.0/SHA256SUMS.sig", |bytes| *bytes = signature);
    list(&estate, &[certificate]);
    estate
}

fn list(estate: &Estate, certificates: &[&str]) {
    let keys = Vec::from_iter(certificates.iter().map(|certificate| json!({ "ascii_armor": certificate })));
    estate.alter_descriptions(|each| each["signing_keys"]["gpg_public_keys"] = json!(keys));
}

#[track_caller]
fn assert_accepted(certificate: &str, key: &Key, flaw: &str) {
    for program in BOTH {
        let estate = signed(program, certificate, key, &[]);
        let old = estate.read(LOCK);
        let applied = estate.run(APPLY).succeeded().printed(&format!("signed by key {}", &key.fingerprint[24..]));
        assert_eq!(
            (applied.stderr.matches(flaw).count(), applied.stderr.matches("warning").count()),
            (1, 1),
            "{applied}"
        );
        estate.assert_as_real();

        estate.unit.write(LOCK, &old);
        estate.alter("4.0.0/SHA256SUMS", |sums| sums.push(b'\n'));
        estate.run("lock").refused("does not match");
    }
}

/// Returns what the real tool makes of 4.0.0.
#[track_caller]
fn assert_refused(estate: &Estate, program: &str, variables: &[(&str, &str)], cause: &str) -> Outcome {
    let before = ["main.tf", LOCK].map(|name| estate.read(name));
    estate.run_with(APPLY, variables).refused(cause);
    assert_eq!(["main.tf", LOCK].map(|name| estate.read(name)), before);
    estate.unit.write("../judge/main.tf", &requires("4.0.0"));
    estate
        .program(&tool(program), &["-chdir=../judge", "providers", "lock", "-no-color"], variables)
        .stdin_null()
        .into()
}

/// The copy that expired in 2021, and the key after its author extended it.
fn extended_key() -> (String, Key) {
    let keyring = Keyring::new();
    let time = "--faked-system-time=20200101T000000!";
    keyring.run(&[time, "--passphrase", "", "--quick-generate-key", "Test", "rsa2048", "sign", "1y"]);
    let old = keyring.export("");
    keyring.run(&["--passphrase", "", "--quick-set-expire", &old.fingerprint, "never"]);
    (old.certificate, keyring.export(""))
}

#[test]
fn tofus_switch_refuses_an_unsigned_provider_even_if_its_hashes_are_cached() {
    const SWITCH: &str = "OPENTOFU_ENFORCE_GPG_VALIDATION";
    let estate = Estate::new("tofu", &requires("3.2.4"));
    let old = estate.lock_for_real();
    list(&estate, &[]);
    estate.run_with(APPLY, &[(SWITCH, "false")]).succeeded().printed("4.0.0 is unsigned");
    let unsigned = estate.read(LOCK);

    estate.unit.write("main.tf", &requires("3.2.4"));
    estate.unit.write(LOCK, &old);
    assert_refused(&estate, "tofu", &[(SWITCH, "true")], SWITCH).refused("signature");

    // The switch does not keep a folder from leaving an unsigned version.
    estate.unit.write(LOCK, &unsigned);
    estate.run_with("lock", &[(SWITCH, "true")]).succeeded();
    assert_eq!(estate.read(LOCK), old);
}

#[test]
fn a_signature_made_after_the_listed_key_expired_is_accepted() {
    let (expired, key) = extended_key();
    assert_accepted(&expired, &key, "had expired");
}

#[test]
fn tofus_switch_refuses_an_expired_key_until_a_current_copy_is_listed() {
    let (switch, (expired, key)) = ([("OPENTOFU_ENFORCE_GPG_EXPIRATION", "true")], extended_key());
    let estate = signed("tofu", &expired, &key, &[]);
    assert_refused(&estate, "tofu", &switch, switch[0].0).refused("signature");
    list(&estate, &[&expired, &key.certificate]);
    estate.run_with(APPLY, &switch).succeeded().never_printed("expired");
    signed("terraform", &expired, &key, &[]).run_with(APPLY, &switch).succeeded();
}

#[test]
fn a_key_with_sha1_self_signatures_is_accepted() {
    let keyring = Keyring::new();
    keyring.run(&[
        "--cert-digest-algo=SHA1",
        "--passphrase",
        "",
        "--quick-generate-key",
        "Test",
        "rsa2048",
        "sign",
        "never",
    ]);
    let key = keyring.export("");
    assert_accepted(&key.certificate, &key, "self-signatures use SHA-1");
}

#[test]
fn the_second_key_of_a_block_is_accepted_but_not_a_second_block() {
    let blocks = Keyring::new().generate("rsa2048", "").certificate + &TRUSTED.certificate;
    assert_accepted(&Keyring::holding(&blocks).run(&["--armor", "--export"]), &TRUSTED, "one of 2 keys in one block");
    for program in BOTH {
        let estate = signed(program, &blocks, &TRUSTED, &[]);
        assert_refused(&estate, program, &[], "not by the trusted key").refused("signature");
    }
}

#[test]
fn a_sha1_signature_and_a_short_key_are_refused_by_name_although_terraform_accepts_them() {
    let estate = signed("terraform", &TRUSTED.certificate, &TRUSTED, &["--digest-algo=SHA1"]);
    assert_refused(&estate, "terraform", &[], "the signature uses SHA-1").succeeded();
    let short = Keyring::new().generate("rsa1024", "");
    let estate = signed("terraform", &short.certificate, &short, &[]);
    assert_refused(&estate, "terraform", &[], "has 1024 bits, and a key under 2,048 bits").succeeded();
}

#[test]
fn a_signature_in_text_mode_is_accepted() {
    let estate = signed("terraform", &TRUSTED.certificate, &TRUSTED, &["--textmode"]);
    estate.run(APPLY).succeeded().never_printed("warning");
    estate.assert_as_real();
}

#[test]
fn a_subkey_may_sign_until_its_primary_key_is_revoked() {
    let keyring = Keyring::new();
    keyring.generate_old("rsa2048", "cert");
    keyring.add_subkey("rsa2048", "20210101");
    let key = keyring.export("");
    let estate = signed("tofu", &key.certificate, &key, &[]);
    estate.run(APPLY).succeeded().printed(&key.fingerprint[24..]).never_printed("warning");
    estate.assert_as_real();

    keyring.revoke(&key.fingerprint);
    let estate = signed("tofu", &keyring.export("").certificate, &key, &[]);
    assert_refused(&estate, "tofu", &[], "is revoked").failed();
}

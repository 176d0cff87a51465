//! Which key or subkey signs.

use std::fs;

use end_to_end::gpg::{Keyring, STRANGER};
use end_to_end::release::{Desk, SIGNATURE, SUMS, VERSION, asset};
use serde_json::Value;

const EXPORTED: &[&str] = &[];
const GPG: &[&str] = &["--gpg"];
/// Left to itself, gpg signs with its newest subkey.
const COMMAND: &[&str] = &["--sign-command", "gpg --detach-sign"];
const VERIFY: [&str; 4] = ["verify", VERSION, "--dist", "dist/v1.2.3"];

/// Every signer has the keyring's key, and the certificate is up to date.
fn desk_with(keyring: &Keyring) -> Desk {
    let (mut desk, key) = (Desk::signed(), keyring.export(""));
    desk.set("GNUPGHOME", keyring.path());
    desk.set("GW_ENGINE_GPG_KEY", key.secret);
    desk.set("RELEASE_CERT", key.certificate);
    desk
}

/// A key that signs and has one subkey, and the fingerprints of the two.
fn rotated() -> (Keyring, String, String) {
    let keyring = Keyring::new();
    let (primary, subkey) = (keyring.generate_old("ed25519", "sign"), keyring.add_subkey("ed25519", "20210101"));
    (keyring, primary.fingerprint, subkey)
}

/// Signs the folder, and checks that xtask and gpg both say that `key` signed.
#[track_caller]
fn signs_with(desk: &Desk, flags: &[&str], key: &str) {
    for command in [&["validate", "key"][..], &["sign", VERSION], &VERIFY] {
        let flags = if command == VERIFY { &[] } else { flags };
        let report = desk.xtask(&[command, flags, &["--json"]].concat()).succeeded().json();
        assert_eq!(report["signed_by"], key, "{command:?} {flags:?}");
    }
    let [signature, sums] = [SIGNATURE, SUMS].map(|name| format!("dist/{VERSION}/{}", asset(name)));
    let gpg = desk.command(end_to_end::tool("gpg"), &["--status-fd=1", "--verify", &signature, &sums]);
    end_to_end::Outcome::from(gpg).succeeded().printed(&format!("VALIDSIG {key} "));
}

#[test]
fn both_signers_take_each_new_subkey_once_the_certificate_has_it() {
    let keyring = Keyring::new();
    let mut old = keyring.generate_old("ed25519", "sign").fingerprint;
    for date in ["20210101", "20220101", "20230101"] {
        let (outdated, new) = (keyring.export("").certificate, keyring.add_subkey("ed25519", date));
        for signer in [EXPORTED, GPG] {
            let mut desk = desk_with(&keyring);
            desk.set("RELEASE_CERT", &outdated);
            signs_with(&desk, signer, &old);
            desk.xtask(&[&["validate", "key"], signer].concat()).succeeded().printed(&format!("also has {new}"));
            desk.set("RELEASE_CERT", keyring.export("").certificate);
            signs_with(&desk, signer, &new);
        }
        old = new;
    }
}

#[test]
fn age_counts_and_not_the_place_in_the_keyring() {
    let keyring = Keyring::new();
    keyring.generate_old("ed25519", "sign");
    let newest = keyring.add_subkey("ed25519", "20230101");
    keyring.add_subkey("ed25519", "20200101");
    for signer in [EXPORTED, GPG] {
        signs_with(&desk_with(&keyring), signer, &newest);
    }

    let keyring = Keyring::new();
    keyring.generate_old("ed25519", "sign");
    let of_the_same_second = keyring.add_subkey("ed25519", "20200101");
    for signer in [EXPORTED, GPG] {
        signs_with(&desk_with(&keyring), signer, &of_the_same_second);
    }
}

#[test]
fn a_signer_that_lacks_the_newest_subkey_says_so() {
    let keyring = Keyring::new();
    let (old, new) = (keyring.generate_old("ed25519", "sign"), keyring.add_subkey("ed25519", "20210101"));
    let outdated = Keyring::holding(&old.secret);
    let mut desk = desk_with(&outdated);
    desk.set("RELEASE_CERT", keyring.export("").certificate);
    for signer in [EXPORTED, GPG] {
        let validate = |more: &[&str]| desk.xtask(&[&["validate", "key"], signer, more].concat());
        validate(&[])
            .succeeded()
            .printed(&format!("no usable secret key for the newer {new}"))
            .printed(&format!("signed by primary key {}", old.fingerprint));
        validate(&["--sign-with", &old.fingerprint]).succeeded().never_printed("warning");
        validate(&["--sign-with", &new]).refused(&format!("no usable secret key for {new}, which --sign-with names"));
    }
}

#[test]
fn a_new_subkey_that_the_certificate_lacks_is_warned_of() {
    let keyring = Keyring::new();
    let (old, new) = (keyring.generate_old("ed25519", "sign"), keyring.add_subkey("ed25519", "20210101"));
    let mut desk = desk_with(&keyring);
    desk.set("RELEASE_CERT", &old.certificate);
    for signer in [EXPORTED, GPG] {
        let warned = desk.xtask(&[&["validate", "key"], signer].concat()).succeeded().stderr;
        assert!(warned.lines().any(|line| line.starts_with("warning: ") && line.contains(&new)), "{warned}");
    }
}

#[test]
fn the_text_names_the_key_and_a_bad_signature_names_none() {
    let (keyring, _, subkey) = rotated();
    let (desk, named) = (desk_with(&keyring), format!("by subkey {subkey}"));
    assert_eq!(desk.xtask(&[&VERIFY[..], &["--json"]].concat()).failed().json().get("signed_by"), Some(&Value::Null));
    desk.xtask(&["validate", "key"]).succeeded().printed(&named);
    desk.xtask(&["sign", VERSION]).succeeded().printed(&named).never_printed("kept");
    desk.xtask(&["sign", VERSION]).succeeded().printed(&format!("kept the existing signature {named}"));
    desk.xtask(&VERIFY).succeeded().printed(&named);
}

#[test]
fn sign_with_takes_a_fingerprint_as_people_paste_it() {
    let (keyring, primary, subkey) = rotated();
    let mut desk = desk_with(&keyring);
    let signer = |desk: &Desk, flags: &[&str]| {
        desk.xtask(&[&["validate", "key", "--json"], flags].concat()).succeeded().json()["signed_by"].clone()
    };
    let spaced = String::from_iter(primary.as_bytes().chunks(4).map(|four| format!(" {}", four.escape_ascii())));
    for pasted in [spaced, format!("0x{}!", primary.to_lowercase()), format!("{primary}\r\n")] {
        assert_eq!(signer(&desk, &["--sign-with", &pasted]), primary, "{pasted}");
        desk.set("RELEASE_SIGN_WITH", &pasted);
        assert_eq!(signer(&desk, GPG), primary, "{pasted}");
        assert_eq!(signer(&desk, &["--sign-with", &subkey]), subkey);
        desk.unset("RELEASE_SIGN_WITH");
    }
    desk.set("RELEASE_SIGN_WITH", "");
    assert_eq!(signer(&desk, EXPORTED), subkey);

    for wrong in [&primary[24..], "", "releases@example.invalid"] {
        assert_eq!(desk.xtask(&["validate", "key", "--sign-with", wrong]).printed("whole fingerprint").code, Some(2));
    }
    desk.set("RELEASE_SIGN_WITH", "a-misplaced-secret");
    desk.xtask(&["validate", "key"]).refused("RELEASE_SIGN_WITH: expected a whole").never_printed("misplaced");
}

#[test]
fn sign_with_refuses_a_key_that_may_not_sign_before_the_slow_part() {
    let keyring = Keyring::new();
    let (primary, subkey) = (keyring.generate_old("ed25519", "cert"), keyring.add_subkey("ed25519", "20210101"));
    let desk = desk_with(&keyring);
    desk.draft();
    for (signer, key) in
        [(EXPORTED, &primary.fingerprint), (GPG, &primary.fingerprint), (COMMAND, &STRANGER.fingerprint)]
    {
        desk.xtask(&[&["release", VERSION, "--sign-with", key], signer].concat())
            .refused(&format!("names {key}, but the trusted certificate lets only these keys sign: {subkey}."))
            .never_printed("==> test");
    }
}

#[test]
fn sign_with_checks_a_command_and_no_command_keeps_another_keys_signature() {
    let (keyring, primary, subkey) = rotated();
    let desk = desk_with(&keyring);
    desk.xtask(&[&["sign", VERSION, "--sign-with", &primary], COMMAND].concat())
        .refused(&format!("signed with subkey {subkey}, but primary key {primary} must sign"));
    assert!(!desk.dist().join(asset(SIGNATURE)).exists());

    signs_with(&desk, &["--sign-with", &primary], &primary);
    signs_with(&desk, COMMAND, &subkey);
    signs_with(&desk, &[COMMAND, &["--sign-with", &subkey]].concat(), &subkey);
    desk.xtask(&["sign", VERSION, "--sign-command", "false", "--sign-with", &subkey]).succeeded().printed("kept");
}

#[test]
fn upload_replaces_a_signature_by_another_key_and_keeps_one_by_the_same() {
    let (keyring, primary, subkey) = rotated();
    let (desk, signature) = (desk_with(&keyring), asset(SIGNATURE));
    desk.xtask(&["sign", VERSION, "--sign-with", &primary]).succeeded();
    desk.filled_draft();

    desk.xtask(&["sign", VERSION]).succeeded();
    assert_eq!(desk.xtask(&["upload", VERSION, "--json"]).succeeded().json()["sent"], Value::from(vec![&*signature]));
    assert_eq!(desk.xtask(&["verify", VERSION, "--json"]).succeeded().json()["signed_by"], subkey);

    fs::remove_file(desk.dist().join(&signature)).unwrap();
    desk.xtask(&["sign", VERSION]).succeeded();
    desk.xtask(&["upload", VERSION]).succeeded().printed("sent 0 of 9");
}

#[test]
fn a_new_subkey_on_an_unsupported_curve_is_named_and_never_signs() {
    for (algorithm, curve) in [("ed448", "Ed448"), ("brainpoolP256r1/ecdsa", "brainpoolP256r1")] {
        let keyring = Keyring::new();
        let (primary, subkey) = (keyring.generate_old("ed25519", "sign"), keyring.add_subkey(algorithm, "20210101"));
        let (desk, cause) = (desk_with(&keyring), format!("key {subkey} uses the curve {curve}"));
        for signer in [EXPORTED, GPG] {
            let validate = |more: &[&str]| desk.xtask(&[&["validate", "key"], signer, more].concat());
            validate(&[]).succeeded().printed(&cause).printed(&format!("by primary key {}", primary.fingerprint));
            validate(&["--sign-with", &subkey]).refused(&cause);
        }
        desk.xtask(&[&["sign", VERSION], COMMAND].concat()).refused(curve);
        keyring.run(&["--detach-sign", desk.dist().join(asset(SUMS)).to_str().unwrap()]);
        desk.xtask(&VERIFY).refused(&cause);
    }
}

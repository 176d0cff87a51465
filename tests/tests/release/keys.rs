//! The key as people paste it.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use end_to_end::gpg::{Key, Keyring, STRANGER, TRUSTED};
use end_to_end::release::{Desk, SIGNATURE, SUMS, VERSION, asset};

const PASSPHRASE: &str = " open sesamé ";
const IN_2020: &str = "--faked-system-time=20200101T000000!";

fn desk_with(key: &Key, pasted: &str, passphrase: &str) -> Desk {
    let mut desk = Desk::signed();
    fs::remove_file(desk.dist().join(asset(SIGNATURE))).unwrap();
    desk.set("RELEASE_CERT", &key.certificate);
    desk.set("GW_ENGINE_GPG_KEY", pasted);
    desk.set("GW_ENGINE_GPG_KEY_PW", passphrase);
    desk
}

#[track_caller]
fn signs(key: &Key, pasted: &str, passphrase: &str) {
    let desk = desk_with(key, pasted, passphrase);
    desk.xtask(&["sign", VERSION]).succeeded();
    key.verify(&desk.dist().join(asset(SIGNATURE)), &desk.dist().join(asset(SUMS))).succeeded();
}

#[track_caller]
fn refused(key: &Key, pasted: &str, passphrase: &str, cause: &str) {
    let desk = desk_with(key, pasted, passphrase);
    desk.draft();
    for command in [&["validate", "key"], &["sign", VERSION], &["release", VERSION]] {
        let outcome = desk.xtask(command).refused(cause).never_printed("==> test").never_printed("sesam");
        outcome.never_printed(key.secret.lines().nth(3).unwrap());
    }
    assert!(!desk.dist().join(asset(SIGNATURE)).exists());
}

#[test]
fn every_way_of_pasting_signs() {
    let armoured = &TRUSTED.secret;
    let binary =
        Keyring::new().gpg(&["--dearmor"]).stdin_bytes(armoured.as_str()).stdout_capture().run().unwrap().stdout;
    let wrapped = |text: String, end: &str| {
        text.as_bytes().chunks(76).map(|line| format!("{}{end}", str::from_utf8(line).unwrap())).collect()
    };
    let from_windows = format!("\u{feff}{}", armoured.replace('\n', "\r\n"));
    for pasted in [
        format!("\n  {}", armoured.trim()),
        BASE64_STANDARD.encode(armoured),
        BASE64_STANDARD.encode(&binary),
        BASE64_STANDARD.encode(&from_windows),
        wrapped(BASE64_STANDARD.encode(armoured), "\n"),
        wrapped(BASE64_STANDARD.encode(&binary), "\r\n"),
        from_windows,
    ] {
        signs(&TRUSTED, &pasted, "");
    }
    signs(&TRUSTED, armoured, "a passphrase that the key does not need");
}

#[test]
fn a_passphrase_unlocks_with_or_without_a_line_end() {
    let key = Keyring::new().generate("ed25519", PASSPHRASE);
    for end in ["", "\n", "\r\n"] {
        signs(&key, &key.secret, &format!("{PASSPHRASE}{end}"));
    }
    refused(&key, &key.secret, "close sesame", "the passphrase is wrong");
    refused(&key, &key.secret, "", "protected by a passphrase, and none was given");
}

#[test]
fn what_is_not_the_secret_key_is_named() {
    let utf16: Vec<u8> = format!("\u{feff}{}", TRUSTED.secret).encode_utf16().flat_map(u16::to_le_bytes).collect();
    refused(&TRUSTED, &TRUSTED.certificate, "", "only the public half");
    refused(&TRUSTED, " \n", "", "is not set or is empty");
    refused(&TRUSTED, &TRUSTED.secret[..700], "", "cut short");
    refused(&TRUSTED, &BASE64_STANDARD.encode(utf16), "", "UTF-16");
    refused(&TRUSTED, &STRANGER.secret, "", &format!("it is key {}", STRANGER.fingerprint));
}

#[test]
fn an_expired_key_is_named() {
    let keyring = Keyring::new();
    keyring.run(&[IN_2020, "--passphrase", "", "--quick-generate-key", "Test", "ed25519", "sign", "1y"]);
    let key = keyring.export("");
    refused(&key, &key.secret, "", "has expired");
}

#[test]
fn a_revoked_key_is_named_even_if_only_its_owner_knows() {
    let keyring = Keyring::new();
    let before = keyring.generate("ed25519", "");
    keyring.revoke(&before.fingerprint);
    let after = keyring.export("");
    refused(&before, &after.secret, "", "is revoked");
    refused(&after, &before.secret, "", "is revoked");
}

#[test]
fn a_subkey_signs_and_a_signature_by_one_that_has_since_expired_is_replaced() {
    let keyring = Keyring::new();
    keyring.run(&[IN_2020, "--passphrase", "", "--quick-generate-key", "Test", "ed25519", "cert", "never"]);
    let primary = keyring.export("").fingerprint;
    keyring.run(&[IN_2020, "--passphrase", "", "--quick-add-key", &primary, "ed25519", "sign", "1y"]);
    let mut desk = desk_with(&TRUSTED, "", "");
    keyring.run(&[IN_2020, "--detach-sign", desk.dist().join(asset(SUMS)).to_str().unwrap()]);
    keyring.run(&["--passphrase", "", "--quick-add-key", &primary, "ed25519", "sign", "never"]);
    desk.set("RELEASE_CERT", keyring.export("").certificate);
    desk.set("GW_ENGINE_GPG_KEY", keyring.run(&["--armor", "--export-secret-subkeys"]));

    let verify = ["verify", VERSION, "--dist", "dist/v1.2.3"];
    desk.xtask(&verify).refused("has expired or is revoked");
    desk.xtask(&["sign", VERSION]).succeeded();
    desk.xtask(&verify).succeeded();
}

#[test]
fn a_certificate_is_read_as_editors_save_it_and_a_secret_key_is_not_one() {
    let desk = Desk::new();
    fs::write(desk.path("clone/cert"), format!("\u{feff}{}", STRANGER.certificate.replace('\n', "\r\n"))).unwrap();
    desk.xtask(&["cert", "--cert", "cert"]).succeeded().printed(&STRANGER.fingerprint).printed("not Terragrunt's key");
    fs::write(desk.path("clone/cert"), &STRANGER.secret).unwrap();
    desk.xtask(&["cert", "--cert", "cert"]).refused("it holds a secret key").never_printed("BLOCK");
}

#[test]
fn a_certificate_with_no_user_id_is_named() {
    let keyring = Keyring::new();
    let key = keyring.generate("ed25519", "");
    let stripped = Key { certificate: keyring.export_without_user_id(), ..key };
    refused(&stripped, &stripped.secret, "", &format!("key {} has no user ID", stripped.fingerprint));
}

#[test]
fn a_secret_key_on_an_unsupported_curve_is_named() {
    for (algorithm, curve) in [("ed448", "Ed448"), ("brainpoolP384r1", "brainpoolP384r1")] {
        let key = Keyring::new().generate(algorithm, "");
        refused(&TRUSTED, &key.secret, "", &format!("key {} uses the curve {curve}", key.fingerprint));
    }
}

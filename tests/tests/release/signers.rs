//! Signing with a key that xtask never sees.

use std::fs;

use end_to_end::gpg::{Keyring, STRANGER, TRUSTED};
use end_to_end::release::{Desk, SIGNATURE, SUMS, VERSION, asset};
use end_to_end::terminal::Dialogue;
use end_to_end::{built, tool};

use crate::terragrunt::plan_with_terragrunts_verifier;

/// An unsigned dist folder, and no key in the environment.
fn desk_with(keyring: &Keyring) -> Desk {
    let mut desk = Desk::signed();
    fs::remove_file(desk.dist().join(asset(SIGNATURE))).unwrap();
    desk.unset("GW_ENGINE_GPG_KEY");
    desk.set("GNUPGHOME", keyring.path());
    desk
}

#[test]
fn gpg_agent_signs_whatever_gpg_conf_says_and_terragrunt_accepts_it() {
    let keyring = Keyring::holding(&format!("{}{}", TRUSTED.secret, STRANGER.secret));
    // gpg would prefer this subkey, which the trusted certificate lacks.
    keyring.run(&["--passphrase", "", "--quick-add-key", &TRUSTED.fingerprint, "ed25519", "sign", "never"]);
    let settings = format!("armor\ntextmode\ndigest-algo SHA1\nlocal-user {}\n", STRANGER.fingerprint);
    fs::write(keyring.path().join("gpg.conf"), settings).unwrap();
    let desk = desk_with(&keyring);

    desk.xtask(&["validate", "key", "--gpg"]).succeeded();
    desk.xtask(&["sign", VERSION, "--gpg"]).succeeded().printed("does not let sign").never_printed("expires");

    plan_with_terragrunts_verifier(&desk).succeeded().printed("No changes");
}

#[test]
fn pinentry_reaches_the_terminal() {
    let keyring = Keyring::new();
    let key = keyring.generate("ed25519", "sesame");
    // It speaks pinentry's protocol, and asks on whichever terminal the agent names.
    let pinentry = r#"#!/bin/sh
        echo OK
        while read -r line; do
          case $line in
            'OPTION ttyname='*) terminal=${line#*=} ;;
            GETPIN) echo 'PIN?' >"$terminal"; read -r pin <"$terminal"; echo "D $pin" ;;
          esac
          echo OK
        done"#;
    let program = keyring.path().join("pinentry");
    end_to_end::write_executable(&program, pinentry);
    fs::write(keyring.path().join("gpg-agent.conf"), format!("pinentry-program {}\n", program.display())).unwrap();
    duct::cmd!(tool("gpgconf"), "--kill", "all").env("GNUPGHOME", keyring.path()).run().unwrap();
    let mut desk = desk_with(&keyring);
    desk.set("RELEASE_CERT", key.certificate);
    desk.unset("GPG_TTY");

    let sign = duct::cmd!(built("xtask"), "sign", VERSION, "--gpg").dir(desk.path("clone")).full_env(&desk.environment);
    assert_eq!(Dialogue::on_terminal(&sign).expect("PIN?").send("sesame\n").expect("signed for").finish(), Some(0));
}

#[test]
fn gpg_without_the_secret_key_is_named_before_the_slow_part() {
    let keyring = Keyring::holding(&TRUSTED.certificate);
    let desk = desk_with(&keyring);
    desk.draft();
    desk.xtask(&["release", VERSION, "--gpg"]).refused("gpg has no secret key").never_printed("==> test");
}

#[test]
fn a_command_is_called_once_with_no_other_secret_and_its_armour_is_removed() {
    let keyring = Keyring::holding(&TRUSTED.secret);
    let mut desk = desk_with(&keyring);
    desk.draft();
    for name in ["GW_ENGINE_GPG_KEY", "GH_ENTERPRISE_TOKEN", "MACOS_AC_PASSWORD"] {
        desk.set(name, fake_github::TOKEN);
    }
    desk.set("RELEASE_SIGN_CREDENTIAL", "for the signer");
    desk.set("RELEASE_SIGN_COMMAND", "env >>../calls\r\ngpg --armor --detach-sign");

    desk.xtask(&["release", VERSION, "--skip-tests", "--skip-smoke"]).succeeded();

    let calls = fs::read_to_string(desk.path("calls")).unwrap();
    assert_eq!(
        (calls.matches("RELEASE_SIGN_CREDENTIAL=for the signer").count(), calls.contains(fake_github::TOKEN)),
        (1, false)
    );
    plan_with_terragrunts_verifier(&desk).succeeded();
}

#[test]
fn a_flag_wins_over_the_variable_which_wins_over_the_key() {
    let keyring = Keyring::holding(&TRUSTED.secret);
    let mut desk = desk_with(&keyring);
    desk.set("GW_ENGINE_GPG_KEY", &TRUSTED.secret);
    desk.set("RELEASE_SIGN_COMMAND", "exit 7");
    desk.xtask(&["validate", "key"]).refused("RELEASE_SIGN_COMMAND gave no signature");
    desk.xtask(&["validate", "key", "--gpg"]).succeeded();
    desk.xtask(&["validate", "key", "--sign-command", "gpg --detach-sign"]).succeeded();
    assert_eq!(desk.xtask(&["validate", "key", "--gpg", "--sign-command", "true"]).code, Some(2));
}

#[test]
fn a_bad_signer_fails_once_and_leaves_no_signature() {
    let keyring = Keyring::holding(&format!("{}{}", TRUSTED.secret, STRANGER.secret));
    let (ours, theirs) = (format!("gpg -u {}", TRUSTED.fingerprint), format!("-u {}", STRANGER.fingerprint));
    for (command, cause) in [
        (format!("{ours} --textmode --detach-sign"), "text mode"),
        (format!("gpg {theirs} --detach-sign"), "not by the trusted key"),
        (format!("echo other | {ours} --detach-sign"), "does not match"),
        (format!("{ours} {theirs} --detach-sign"), "sign with one key only"),
        (format!("{ours} --sign"), "not an OpenPGP signature"),
        ("echo a-secret-token".into(), "not an OpenPGP signature"),
        ("true".into(), "the command printed nothing"),
        (format!("{ours} --default-sig-expire 10y --detach-sign"), "an expiry date of its own"),
        (format!("{ours} --armor --detach-sign; yes '' | head -c 1048576"), "printed more than 1 MiB"),
        ("yes a-secret-token".into(), "printed more than 1 MiB"),
        (format!("{ours} --detach-sign; exit 3"), "was not tried again"),
    ] {
        let desk = desk_with(&keyring);
        let signature = desk.dist().join(asset(SIGNATURE));
        fs::write(&signature, "left from other sums").unwrap();
        desk.xtask(&["validate", "key", "--sign-command", &command]).refused(cause);
        let counted = format!("echo >>../calls; {command}");
        desk.xtask(&["sign", VERSION, "--sign-command", &counted]).refused(cause).never_printed("a-secret-token");
        assert_eq!(
            (signature.exists(), fs::read_to_string(desk.path("calls")).unwrap().len()),
            (false, 1),
            "{command}"
        );
    }
}

#[test]
fn a_signer_may_leave_an_agent_that_holds_its_stdout() {
    let keyring = Keyring::holding(&TRUSTED.secret);
    let agent_and_signer = r#"while [ -d "$GNUPGHOME" ]; do sleep 1; done & gpg --detach-sign"#;
    desk_with(&keyring).xtask(&["sign", VERSION, "--sign-command", agent_and_signer]).succeeded();
}

#[test]
fn a_signature_that_itself_expires_is_neither_verified_nor_uploaded_nor_kept() {
    let (keyring, in_2020) = (Keyring::new(), "--faked-system-time=20200101T000000!");
    keyring.run(&[in_2020, "--passphrase", "", "--quick-generate-key", "Test", "ed25519", "sign", "never"]);
    let certificate = keyring.export("").certificate;
    // One has expired already, and the other has not.
    for period in ["1y", "60y"] {
        let mut desk = desk_with(&keyring);
        desk.set("RELEASE_CERT", &certificate);
        let sums = desk.dist().join(asset(SUMS));
        keyring.run(&[in_2020, "--default-sig-expire", period, "--detach-sign", sums.to_str().unwrap()]);
        desk.filled_draft();
        for command in ["verify", "upload", "publish"] {
            desk.xtask(&[command, VERSION]).refused("an expiry date of its own");
        }
        assert!(desk.writes().is_empty());

        // --gpg ignores this setting.
        fs::write(keyring.path().join("gpg.conf"), "default-sig-expire 1y\n").unwrap();
        desk.xtask(&["sign", VERSION, "--gpg"]).succeeded().never_printed("kept the existing signature");
        desk.xtask(&["upload", VERSION]).succeeded();
        desk.xtask(&["verify", VERSION]).succeeded();
    }
}

#[test]
fn a_key_that_expires_within_90_days_is_warned_of() {
    for (primary, subkey, warns) in [("89d", "never", true), ("never", "89d", true), ("91d", "1y", false)] {
        let keyring = Keyring::new();
        keyring.run(&["--passphrase", "", "--quick-generate-key", "Test", "ed25519", "cert", primary]);
        keyring.run(&["--passphrase", "", "--quick-add-key", &keyring.fingerprints()[0], "ed25519", "sign", subkey]);
        let mut desk = desk_with(&keyring);
        desk.set("RELEASE_CERT", keyring.export("").certificate);
        for command in [&["validate", "key", "--gpg"], &["sign", VERSION, "--gpg"]] {
            let signed = desk.xtask(command).succeeded();
            if warns {
                signed.printed("expires in 89 days")
            } else {
                signed.never_printed("expires")
            };
        }
        keyring.export("").verify(&desk.dist().join(asset(SIGNATURE)), &desk.dist().join(asset(SUMS))).succeeded();
    }
}

#[test]
fn an_unsupported_curve_and_a_clock_behind_the_key_are_named() {
    let in_2090 = ["--faked-system-time=20900101T000000!"];
    for (options, algorithm, subkey, cause) in [
        (&[][..], "brainpoolP256r1", None, "uses the curve brainpoolP256r1"),
        (&[], "ed25519", Some("brainpoolP256r1/ecdsa"), "uses the curve brainpoolP256r1"),
        (&[], "ed448", None, "uses the curve Ed448"),
        (&[], "ed25519", Some("ed448"), "uses the curve Ed448"),
        (&in_2090, "ed25519", None, "later than the time on this machine's clock"),
    ] {
        let keyring = Keyring::new();
        let gpg = |arguments: &[&str]| keyring.run(&[options, &["--passphrase", ""], arguments].concat());
        gpg(&["--quick-generate-key", "Test", algorithm, if subkey.is_some() { "cert" } else { "sign" }, "never"]);
        subkey.map(|subkey| gpg(&["--quick-add-key", &keyring.fingerprints()[0], subkey, "sign", "never"]));
        let mut desk = desk_with(&keyring);
        desk.set("RELEASE_CERT", gpg(&["--armor", "--export"]));
        desk.set("GW_ENGINE_GPG_KEY", gpg(&["--armor", "--export-secret-keys"]));
        for signer in [&[][..], &["--gpg"], &["--sign-command", "gpg --detach-sign"]] {
            desk.xtask(&[&["validate", "key"], signer].concat()).refused(cause);
        }
    }
}

#[test]
fn a_named_certificate_says_that_it_wins_over_a_named_terragrunt() {
    let terragrunt = tool("terragrunt");
    Desk::new()
        .xtask(&["cert", "--terragrunt", terragrunt.to_str().unwrap()])
        .succeeded()
        .printed("comes from RELEASE_CERT");
}

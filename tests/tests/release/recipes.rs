//! The shell lines that verify a download without xtask, taken from the manual and from the release notes.

use std::collections::BTreeMap;
use std::fs;
use std::io::{Cursor, Write};

use end_to_end::gpg::{Key, Keyring, STRANGER, TRUSTED};
use end_to_end::release::{Desk, PRODUCT_TAG, VERSION, asset, files_in};
use end_to_end::terragrunt::dead_end_proxy;
use end_to_end::{Outcome, code_blocks, tool};
use sha2::{Digest, Sha256};
use zip::write::{SimpleFileOptions, ZipWriter};

const TERRAGRUNTS_KEY: &str = "1B73A8002338C2BB28DB30F4AF5968DA739BFC5C";
const EVIL: &[u8] = b"another binary";

type Files = BTreeMap<String, Vec<u8>>;

struct Recipe {
    /// `FINGERPRINT` stands for the key that the user expects.
    script: String,
    /// What the user downloaded, with `cert.asc`.
    files: Files,
    version: &'static str,
    sums: String,
    zip: String,
    /// The entry of that zip.
    binary: String,
    /// The user's own keyring, which holds the release's key and a stranger's.
    keyring: Keyring,
}

impl Recipe {
    fn new(script: String, mut files: Files, version: &'static str, prefix: &str, binary: &str) -> Self {
        files.insert("cert.asc".into(), TRUSTED.certificate.clone().into());
        let keyring = Keyring::holding(&format!("{}{}", TRUSTED.certificate, STRANGER.certificate));
        let (sums, zip) = (format!("{prefix}SHA256SUMS"), format!("{prefix}linux_amd64.zip"));
        Self { script, files, version, sums, zip, binary: binary.into(), keyring }
    }

    fn of_product(script: String, desk: &Desk) -> Self {
        let mut files = files_in(&desk.path("clone/dist").join(PRODUCT_TAG));
        files.retain(|name, _| name.contains("linux_amd64") || name.contains("SHA256SUMS"));
        Self::new(script, files, "0.4.0", "tfmesh_0.4.0_", "tfmesh")
    }

    /// Returns how the script ended, and the files that are in the folder afterwards.
    fn run(&self, shell: &str, files: &Files, expected: &Key) -> (Outcome, Files) {
        let folder = tempfile::tempdir().unwrap();
        for (name, bytes) in files {
            fs::write(folder.path().join(name), bytes).unwrap();
        }
        let script = self.script.replace("FINGERPRINT", &expected.fingerprint);
        let command = duct::cmd!(tool(shell), "-c", script, "verify.sh", self.version, &expected.fingerprint);
        // If a download ever joins the lines, it must reach no real host.
        let command = command.env("HTTPS_PROXY", dead_end_proxy()).env("NO_PROXY", "").env("no_proxy", "");
        let outcome = command.dir(folder.path()).env("GNUPGHOME", self.keyring.path()).stdin_null().into();
        (outcome, files_in(folder.path()))
    }

    /// The script must fail with `cause`, and must unpack nothing.
    #[track_caller]
    fn refuses_from(&self, expected: &Key, cause: &str, tamper: impl FnOnce(&mut Files)) {
        let mut files = self.files.clone();
        tamper(&mut files);
        let (outcome, after) = self.run("bash", &files, expected);
        let outcome = outcome.failed().printed(cause).never_printed("Verified");
        assert!(after == files, "the folder changed: {outcome}");
    }

    #[track_caller]
    fn refuses(&self, cause: &str, tamper: impl FnOnce(&mut Files)) {
        self.refuses_from(&TRUSTED, cause, tamper);
    }

    fn check(&self) {
        for shell in ["bash", "sh"] {
            let (outcome, after) = self.run(shell, &self.files, &TRUSTED);
            outcome.succeeded();
            assert!(after[&self.binary].starts_with(b"\x7fELF"));
        }
        self.check_zips();
        self.check_signers();
        for missing in [&self.zip, &self.sums, &self.signature(), "cert.asc"] {
            self.refuses("No such file", |files| drop(files.remove(missing)));
        }
    }

    fn signature(&self) -> String {
        format!("{}.sig", self.sums)
    }

    fn check_zips(&self) {
        let own_sums = line(&self.binary, EVIL);
        let evil = zip_of(&[(&self.binary, EVIL), (&self.sums, own_sums.as_bytes())]);
        self.refuses("does not have a signed checksum", |files| put(files, &self.zip, evil.clone()));

        // Another version's release has a good signature, and may have a known flaw.
        let older = |text: &str| text.replace(self.version, "0.0.1");
        let replay = |files: &mut Files| {
            let sums = older(str::from_utf8(&files[&self.sums]).unwrap());
            *files = Files::from_iter(files.iter().map(|(name, bytes)| (older(name), bytes.clone())));
            put(files, &self.signature(), TRUSTED.sign(sums.as_bytes()));
            put(files, &self.sums, sums);
        };
        self.refuses(self.version, replay);
        self.refuses("FAILED", |files| {
            replay(files);
            put(files, &self.zip, evil);
        });
    }

    fn check_signers(&self) {
        let (evil, signature) = (zip_of(&[(&self.binary, EVIL)]), self.signature());
        let sums = line(&self.zip, &evil) + &line(&self.binary, EVIL);
        let forge = |files: &mut Files, signed: Vec<u8>, certificate: &str| {
            files.retain(|name, _| !name.ends_with(".zip"));
            put(files, &self.zip, evil.clone());
            put(files, &self.sums, sums.clone());
            put(files, &signature, signed);
            put(files, "cert.asc", certificate);
        };
        let (by_stranger, both) = (STRANGER.sign(sums.as_bytes()), TRUSTED.certificate.clone() + &STRANGER.certificate);
        self.refuses("BAD signature", |files| forge(files, self.files[&signature].clone(), &TRUSTED.certificate));
        self.refuses("No public key", |files| forge(files, by_stranger.clone(), &TRUSTED.certificate));
        self.refuses("the signer is not", |files| forge(files, by_stranger.clone(), &both));

        // A signed message carries its own text, so its good signature says nothing about SHA256SUMS.
        let message = Keyring::holding(&TRUSTED.secret).gpg(&["--sign"]).stdin_bytes("Hello").stdout_capture().run();
        self.refuses("not a detached signature", |files| forge(files, message.unwrap().stdout, &TRUSTED.certificate));

        let keyring = Keyring::new();
        let key = keyring.generate("ed25519", "");
        keyring.revoke(&key.fingerprint);
        let revoked = keyring.export("").certificate;
        self.refuses_from(&key, "revoked", |files| forge(files, key.sign(sums.as_bytes()), &revoked));

        let (keyring, in_2020) = (Keyring::new(), "--faked-system-time=20200101T000000!");
        keyring.run(&[in_2020, "--passphrase", "", "--quick-generate-key", "Test", "ed25519", "sign", "1y"]);
        let signed = keyring.gpg(&[in_2020, "--detach-sign"]).stdin_bytes(&*sums).stderr_null();
        let signed = signed.stdout_capture().run().unwrap();
        let key = keyring.export("");
        self.refuses_from(&key, "expired", |files| forge(files, signed.stdout, &key.certificate));
    }
}

fn put(files: &mut Files, name: &str, bytes: impl Into<Vec<u8>>) {
    files.insert(name.into(), bytes.into());
}

fn line(name: &str, bytes: &[u8]) -> String {
    format!("{}  {name}\n", hex::encode(Sha256::digest(bytes)))
}

fn zip_of(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        zip.start_file(*name, SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn script_in(document: &str) -> String {
    code_blocks(document, "sh").into_iter().find(|block| block.contains("--verify")).unwrap()
}

#[test]
fn the_script_for_the_engine_accepts_only_the_signed_release() {
    let desk = Desk::signed();
    let files = files_in(&desk.dist());
    let recipe =
        Recipe::new(script_in("docs/reference/verifying.md"), files, VERSION, &asset(""), &asset("linux_amd64"));
    recipe.check();

    let further = zip_of(&[(&recipe.binary, EVIL)]);
    recipe.refuses("does not have a signed checksum", |files| put(files, &asset("z.zip"), further.clone()));
    recipe.refuses("is not a zip of", |files| put(files, "z.zip", further));
    let outcome = recipe.run("bash", &recipe.files, &TRUSTED).0.printed("Verified");
    assert_eq!(outcome.stdout.matches(": OK\n").count(), 14);
}

#[test]
fn the_lines_for_tfmesh_accept_only_the_signed_release() {
    let desk = Desk::new();
    desk.fill_dist(PRODUCT_TAG);
    let script =
        script_in("docs/reference/tfmesh.md").replace("0.1.0", "0.4.0").replace(TERRAGRUNTS_KEY, "FINGERPRINT");
    Recipe::of_product(script, &desk).check();
}

#[test]
fn the_lines_in_a_products_notes_accept_only_the_signed_release() {
    let desk = Desk::new();
    desk.repo.publish(desk.repo.create_draft(VERSION, &desk.commit));
    desk.fill_dist(PRODUCT_TAG);
    for command in ["draft", "upload", "publish"] {
        desk.xtask(&[command, PRODUCT_TAG]).succeeded();
    }
    let notes = desk.repo.releases().into_iter().find(|release| release.tag == PRODUCT_TAG).unwrap().body;
    let script = notes.split("```sh\n").nth(1).unwrap().split("```").next().unwrap();
    Recipe::of_product(script.replace(&TRUSTED.fingerprint, "FINGERPRINT"), &desk).check();
}

//! Keys and signatures from real gpg.

use std::collections::BTreeMap;
use std::io::PipeWriter;
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex};
use std::{fs, io};

use duct::{Expression, Handle};
use tempfile::{NamedTempFile, TempDir};

use crate::{Outcome, built, tool};

/// Of the kind that Terragrunt's is: RSA-3072, and the primary key signs.
pub static TRUSTED: LazyLock<Key> = LazyLock::new(shared_rsa_key);
pub static STRANGER: LazyLock<Key> = LazyLock::new(|| Keyring::new().generate("ed25519", ""));

/// Generating one takes seconds, so the first suite leaves it in the build folder for the others.
fn shared_rsa_key() -> Key {
    let path = built("xtask").with_file_name("test-key.json");
    if let Ok(json) = fs::read(&path) {
        let [fingerprint, secret, certificate] = serde_json::from_slice(&json).unwrap();
        return Key { fingerprint, secret, certificate };
    }
    let (key, file) = (Keyring::new().generate("rsa3072", ""), NamedTempFile::new_in(path.parent().unwrap()).unwrap());
    serde_json::to_writer(&file, &[&key.fingerprint, &key.secret, &key.certificate]).unwrap();
    file.persist(path).unwrap();
    key
}

/// Both halves are armoured.
pub struct Key {
    pub fingerprint: String,
    pub secret: String,
    pub certificate: String,
}

impl Key {
    /// A binary, detached signature.
    pub fn sign(&self, data: &[u8]) -> Vec<u8> {
        self.sign_with(&[], data)
    }

    pub fn sign_with(&self, options: &[&str], data: &[u8]) -> Vec<u8> {
        static SIGNERS: Mutex<BTreeMap<String, Arc<Mutex<Signer>>>> = Mutex::new(BTreeMap::new());
        let start = || Arc::new(Mutex::new(Signer::start(&self.secret)));
        let signer = SIGNERS.lock().unwrap().entry(self.secret.clone()).or_insert_with(start).clone();
        signer.lock().unwrap().sign(options, data)
    }

    pub fn verify(&self, signature: &Path, signed: &Path) -> Outcome {
        let keyring = Keyring::holding(&self.certificate);
        keyring.gpg(&["--verify", signature.to_str().unwrap(), signed.to_str().unwrap()]).into()
    }
}

/// Makes all of one key's signatures. A new keyring costs far more than a signature, and many tests sign the same bytes.
struct Signer {
    keyring: Keyring,
    /// By gpg's options and the signed bytes.
    signatures: BTreeMap<(String, Vec<u8>), Vec<u8>>,
    /// A static is never dropped, so a shell removes the keyring when this pipe closes at the end of the test program.
    _cleaner: (Handle, PipeWriter),
}

impl Signer {
    fn start(secret: &str) -> Self {
        let (keyring, (reader, writer)) = (Keyring::holding(secret), io::pipe().unwrap());
        let script = r#"trap '' HUP INT TERM; read -r _; "$@"; rm -rf "$GNUPGHOME""#;
        let cleaner = duct::cmd!("sh", "-c", script, "sh", tool("gpgconf"), "--kill", "gpg-agent");
        let cleaner = cleaner.env("GNUPGHOME", keyring.path()).stdin_file(reader).stdout_null().stderr_null();
        Self { keyring, signatures: BTreeMap::new(), _cleaner: (cleaner.start().unwrap(), writer) }
    }

    fn sign(&mut self, options: &[&str], data: &[u8]) -> Vec<u8> {
        let gpg = self.keyring.gpg(&[options, &["--detach-sign"]].concat());
        let sign = || gpg.stdin_bytes(data).stdout_capture().run().unwrap().stdout;
        self.signatures.entry((options.join(" "), data.into())).or_insert_with(sign).clone()
    }
}

/// A home folder for gpg. Its agent ends with it.
pub struct Keyring(TempDir);

impl Keyring {
    #[expect(clippy::new_without_default, reason = "it makes a folder")]
    pub fn new() -> Self {
        // The agent's socket needs a short path.
        let home = TempDir::with_prefix_in("gpg-", "/tmp").unwrap();
        // By default, stretching a passphrase takes seconds. No test has a smart card.
        fs::write(home.path().join("gpg-agent.conf"), "s2k-count 65536\ndisable-scdaemon\n").unwrap();
        Self(home)
    }

    pub fn holding(armoured: &str) -> Self {
        let keyring = Self::new();
        Outcome::from(keyring.gpg(&["--import"]).stdin_bytes(armoured)).succeeded();
        keyring
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn gpg(&self, arguments: &[&str]) -> Expression {
        let options =
            ["--batch", "--quiet", "--no-permission-warning", "--pinentry-mode", "loopback", "--no-auto-key-retrieve"];
        duct::cmd(tool("gpg"), options.iter().chain(arguments)).env("GNUPGHOME", self.path())
    }

    pub fn run(&self, arguments: &[&str]) -> String {
        Outcome::from(self.gpg(arguments)).succeeded().stdout
    }

    pub fn generate(&self, algorithm: &str, passphrase: &str) -> Key {
        self.run(&["--passphrase", passphrase, "--quick-generate-key", "Test", algorithm, "sign", "never"]);
        self.export(passphrase)
    }

    /// Adds a signing subkey to the one key in here, and returns its fingerprint. The subkey is made on `date`, such as
    /// `20200101`, so that its age among the others is certain.
    pub fn add_subkey(&self, algorithm: &str, date: &str) -> String {
        let (time, primary) = (format!("--faked-system-time={date}T000000!"), self.fingerprints().remove(0));
        self.run(&[&time, "--passphrase", "", "--quick-add-key", &primary, algorithm, "sign", "never"]);
        self.fingerprints().pop().unwrap()
    }

    /// Makes a key in 2020, so that subkeys can be added after it. `usage` is `sign`, or `cert` if only subkeys sign.
    pub fn generate_old(&self, algorithm: &str, usage: &str) -> Key {
        let time = "--faked-system-time=20200101T000000!";
        self.run(&[time, "--passphrase", "", "--quick-generate-key", "Test", algorithm, usage, "never"]);
        self.export("")
    }

    /// Of every key and subkey, in the order in which they were added.
    pub fn fingerprints(&self) -> Vec<String> {
        let listing = self.run(&["--with-colons", "--list-keys"]);
        listing.lines().filter_map(|line| Some(line.strip_prefix("fpr:")?.trim_matches(':').to_owned())).collect()
    }

    /// The certificate as a key server gives it that may not publish the user ID.
    pub fn export_without_user_id(&self) -> String {
        self.run(&["--armor", "--export-filter", "keep-uid=uid=nobody", "--export"])
    }

    /// With the revocation that gpg prepared when it made the key.
    pub fn revoke(&self, fingerprint: &str) {
        let prepared = fs::read_to_string(self.path().join(format!("openpgp-revocs.d/{fingerprint}.rev"))).unwrap();
        Outcome::from(self.gpg(&["--import"]).stdin_bytes(prepared.replace(":-----", "-----"))).succeeded();
    }

    /// The one key in here.
    pub fn export(&self, passphrase: &str) -> Key {
        Key {
            fingerprint: self.fingerprints().remove(0),
            secret: self.run(&["--passphrase", passphrase, "--armor", "--export-secret-keys"]),
            certificate: self.run(&["--armor", "--export"]),
        }
    }
}

impl Drop for Keyring {
    fn drop(&mut self) {
        let kill = duct::cmd!(tool("gpg-connect-agent"), "--no-autostart", "KILLAGENT", "/bye");
        let _ = kill.env("GNUPGHOME", self.path()).stdout_null().stderr_null().run();
    }
}

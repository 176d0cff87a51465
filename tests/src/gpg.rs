//! Keys and signatures from real gpg.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use duct::Expression;
use tempfile::TempDir;

use crate::{Outcome, tool};

/// Of the kind that Terragrunt's is: RSA-3072, and the primary key signs.
pub static TRUSTED: LazyLock<Key> = LazyLock::new(|| Keyring::new().generate("rsa3072", ""));
pub static STRANGER: LazyLock<Key> = LazyLock::new(|| Keyring::new().generate("ed25519", ""));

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
        let keyring = Keyring::holding(&self.secret);
        keyring.gpg(&[options, &["--detach-sign"]].concat()).stdin_bytes(data).stdout_capture().run().unwrap().stdout
    }

    pub fn verify(&self, signature: &Path, signed: &Path) -> Outcome {
        let keyring = Keyring::holding(&self.certificate);
        keyring.gpg(&["--verify", signature.to_str().unwrap(), signed.to_str().unwrap()]).into()
    }
}

/// A home folder for gpg. Its agent ends with it.
pub struct Keyring(TempDir);

impl Keyring {
    #[expect(clippy::new_without_default, reason = "it makes a folder")]
    pub fn new() -> Self {
        // The agent's socket needs a short path.
        let home = TempDir::with_prefix_in("gpg-", "/tmp").unwrap();
        // By default, stretching a passphrase takes seconds.
        fs::write(home.path().join("gpg-agent.conf"), "s2k-count 65536\n").unwrap();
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
        let _ = duct::cmd!(tool("gpgconf"), "--kill", "all").env("GNUPGHOME", self.path()).run();
    }
}

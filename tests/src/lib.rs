//! What the end-to-end tests share. They need the programs that mise.toml pins, so run them with `make test`.
//!
//! A missing program fails a test and never skips it. Every server is the test's own, on loopback.
#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

pub mod act;
pub mod executables;
pub mod gpg;
pub mod mirror;
pub mod modules;
mod outcome;
pub mod providers;
pub mod release;
pub mod server;
pub mod terminal;
pub mod terragrunt;
pub mod tls;
pub mod workflow;

use std::env;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Once};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT};

pub use outcome::Outcome;

pub fn workspace_root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().to_owned()
}

/// The version of the program in this folder of the workspace.
pub fn version_of(folder: &str) -> String {
    let manifest = std::fs::read_to_string(workspace_root().join(folder).join("Cargo.toml")).unwrap();
    manifest.lines().find_map(|line| line.strip_prefix("version = ")).unwrap().trim_matches('"').to_owned()
}

/// The code blocks of one language in a file of the repository.
pub fn code_blocks(document: &str, language: &str) -> Vec<String> {
    let text = std::fs::read_to_string(workspace_root().join(document)).unwrap();
    text.split(&format!("```{language}\n")).skip(1).map(|rest| rest.split("```").next().unwrap().to_owned()).collect()
}

/// One of the vendors' own files, for the tests that are ignored without them.
pub fn vendor_data(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(&env::var_os("VENDOR_DATA_DIR").expect("VENDOR_DATA_DIR is set")).join(name)).unwrap()
}

/// The limit only turns a hang into a failure.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    for _ in 0..3000 {
        if condition() {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    panic!("gave up waiting until {what}");
}

/// One of this workspace's programs, from the profile that the caller was built in.
pub fn built(name: &str) -> PathBuf {
    let caller = env::current_exe().unwrap();
    let folder = caller.ancestors().skip(1).find(|folder| !folder.ends_with("deps")).unwrap();
    let program = folder.join(format!("{name}{}", env::consts::EXE_SUFFIX));
    assert!(program.is_file(), "{} is not built; run `make test`", program.display());
    program
}

/// Through another process: a file that this one holds open while any test forks could not be run at once.
pub fn write_executable(path: &Path, bytes: impl Into<Vec<u8>>) {
    duct::cmd!("tee", path).stdin_bytes(bytes).stdout_null().run().unwrap();
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
}

/// The executable of a pinned tool. mise puts shims on PATH, which need mise's environment; this is what they run.
pub fn tool(name: &str) -> PathBuf {
    let found = which::which(name).unwrap_or_else(|_| panic!("{name} is not on PATH; run `make test`"));
    match found.parent() {
        Some(shims) if shims.ends_with(".mise-bins") => shims.with_file_name("bin").join(found.file_name().unwrap()),
        _ => found,
    }
}

/// `nohup` and a shell's `&` ignore some signals, and every program that a test starts would inherit that. A handler is
/// not inherited, so this installs one that acts as the default does.
fn stop_ignoring_signals() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        for signal in [SIGHUP, SIGINT, SIGQUIT] {
            signal_hook::flag::register_conditional_default(signal, Arc::new(true.into())).unwrap();
        }
    });
}

//! The two promises to the users of commits 67864f8 and 7077dbb:
//!
//! - Their commands, flags, variables, `meta` keys and JSON keys still work.
//! - Their store, dist folders, `.tfmesh.toml` and cache of hashes still open.
//!
//! The names and layouts in these files are copied from those commits, and none is taken from today's code. If a
//! test here fails, mend the program and not the test. The wording of messages is not promised.
#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

mod engine;
#[path = "../tfmesh/lock/estate.rs"]
#[allow(dead_code, reason = "the tfmesh suite uses the rest")]
mod estate;
mod json_shape;
mod tfmesh;
mod tfmesh_locks;
mod tfmesh_settings;
#[path = "../tfmesh/world.rs"]
#[allow(dead_code, reason = "the tfmesh suite uses the rest")]
mod world;
mod xtask;

use end_to_end::{Outcome, built};
use sha2::{Digest, Sha256};

fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

#[test]
fn each_program_prints_its_help_and_its_version() {
    for program in ["terragrunt-iac-engine-terraform", "tfmesh", "xtask"] {
        let run = |argument| Outcome::from(duct::cmd!(built(program), argument));
        for argument in ["-h", "--help", "help"] {
            run(argument).succeeded().printed("Usage:");
        }
        for argument in ["-V", "--version"] {
            run(argument).succeeded().printed(&format!("{program} "));
        }
        assert_eq!(run("--no-such-flag").code, Some(2));
    }
}

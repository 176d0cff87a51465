//! The names of tfmesh's temporary files, by which a walk recognizes those that a killed run has left.

pub const PREFIX: &str = ".tfmesh-staged-";
pub const RANDOM_LETTERS: usize = 16;
pub const SUFFIX: &str = ".tmp";
pub const WRITER_LOCK: &str = ".tfmesh-staged-writer-lock.tmp";

pub fn is_leftover(name: &str) -> bool {
    let is_random = |rest: &str| rest.len() == RANDOM_LETTERS && rest.bytes().all(|byte| byte.is_ascii_alphanumeric());
    name == WRITER_LOCK || name.strip_prefix(PREFIX).and_then(|rest| rest.strip_suffix(SUFFIX)).is_some_and(is_random)
}

//! Which program and which release this binary is.

use std::hint::black_box;

pub const NAME: &str = env!("CARGO_PKG_NAME");

/// `MARKER VERSION commit SHA`. The release build sets it, and xtask finds it again by scanning the binary's bytes.
const RELEASE_STAMP: Option<&str> = option_env!("RELEASE_STAMP");

/// What `--version` prints after the program's name.
pub fn version() -> &'static str {
    // Without `black_box`, the optimizer may drop the marker, which is never printed.
    describe(black_box(RELEASE_STAMP))
}

fn describe(stamp: Option<&str>) -> &str {
    // The marker isn't spelled out here, since a scan would take that copy for a second stamp.
    match stamp.and_then(|stamp| stamp.split_once(' ')) {
        Some((_marker, release)) => release,
        None => concat!(env!("CARGO_PKG_VERSION"), " (not a release build)"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_is_described_by_its_version_and_commit() {
        let release = "v1.2.3 commit 0123456789abcdef0123456789abcdef01234567";
        assert_eq!(describe(Some(&format!("@(#)release-stamp {release}"))), release);
    }

    #[test]
    fn any_other_build_says_so() {
        for stamp in [None, Some("")] {
            assert_eq!(describe(stamp), format!("{} (not a release build)", env!("CARGO_PKG_VERSION")));
        }
    }
}

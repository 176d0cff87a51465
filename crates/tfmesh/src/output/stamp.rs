//! Which release this binary is.

use std::hint::black_box;

/// `MARKER tfmesh-vVERSION commit SHA`, set by the release build and found again by scanning the binary's bytes.
const RELEASE_STAMP: Option<&str> = option_env!("RELEASE_STAMP");

/// What `--version` prints after the program's name.
pub fn version() -> &'static str {
    // Otherwise the optimizer may keep only the part that is printed.
    describe(black_box(RELEASE_STAMP))
}

fn describe(stamp: Option<&str>) -> &str {
    // The marker isn't spelled out here, since a scan would take that copy for a second stamp.
    let release = stamp.and_then(|stamp| stamp.split_once(' ')?.1.strip_prefix("tfmesh-v"));
    release.unwrap_or(env!("CARGO_PKG_VERSION"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

    #[test]
    fn a_release_is_described_by_its_version_and_commit() {
        for version in ["1.2.3", "2.0.0-rc1"] {
            let stamp = format!("MARKER tfmesh-v{version} commit {COMMIT}");
            assert_eq!(describe(Some(&stamp)), format!("{version} commit {COMMIT}"));
        }
    }

    #[test]
    fn any_other_build_gives_the_crates_version() {
        let of_the_engine = format!("MARKER v1.2.3 commit {COMMIT}");
        for stamp in [None, Some(""), Some(&of_the_engine)] {
            assert_eq!(describe(stamp), env!("CARGO_PKG_VERSION"));
        }
    }
}

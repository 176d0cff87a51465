//! The programs as users get them.

use std::path::PathBuf;
use std::sync::LazyLock;

use end_to_end::release::{NATIVE, REPOSITORY, VERSION, asset};
use end_to_end::{built, workspace_root};

/// HEAD's engine, built as a release builds it.
pub static ENGINE: LazyLock<PathBuf> = LazyLock::new(|| {
    let head = duct::cmd!("git", "rev-parse", "HEAD").dir(workspace_root()).read().unwrap();
    let dist = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("bench");
    let flags = ["--repo", REPOSITORY, "--commit", &head, "--platform", NATIVE, "--dist", dist.to_str().unwrap()];
    let build = duct::cmd(built("xtask"), ["build", VERSION].into_iter().chain(flags));
    build.dir(workspace_root()).stdout_null().run().unwrap();
    dist.join("bin").join(asset(NATIVE))
});

/// An optimized build of one of the workspace's programs; `path` is below `target/release`.
pub fn optimized(selection: &[&str], path: &str) -> PathBuf {
    let build = duct::cmd("cargo", ["build", "--locked", "--release"].iter().chain(selection));
    build.dir(workspace_root()).run().unwrap();
    built("xtask").ancestors().nth(2).unwrap().join("release").join(path)
}

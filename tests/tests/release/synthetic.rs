//! Releases of executables that cannot run, for the tests that need no compiler.

use std::fs;
use std::path::PathBuf;

use end_to_end::release::{Desk, PLATFORMS, asset};

use crate::executables;

/// Has xtask package and sign such executables. Returns the dist folder.
pub fn fill_dist(desk: &Desk, tag: &str) -> PathBuf {
    let dist = desk.path("clone/dist").join(tag);
    fs::create_dir_all(dist.join("bin")).unwrap();
    for platform in PLATFORMS {
        let name = match tag.split_once("-v") {
            Some((product, version)) => format!("{product}_{version}_{platform}"),
            None => asset(platform),
        };
        let stamp = format!("@(#)release-stamp {tag} commit {}", desk.commit);
        fs::write(dist.join("bin").join(name), executables::with_stamp(platform, &stamp)).unwrap();
    }
    for step in ["package", "sign"] {
        desk.xtask(&[step, tag]).succeeded();
    }
    dist
}

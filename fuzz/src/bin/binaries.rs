//! The input is a built binary, whose stamp and Mach-O layout are read.
#![no_main]
#![allow(dead_code, reason = "xtask's modules are included whole")]

// The included modules need only `Digest` of that crate, which would bring Sequoia.
extern crate self as signed_sums;

#[path = "../../../xtask/src/plan/commit.rs"]
mod commit;
#[path = "../../../crates/signed-sums/src/digest.rs"]
mod digest;
#[path = "../../../xtask/src/system/files.rs"]
pub mod files;
#[path = "../../../xtask/src/artifact/macho/layout.rs"]
mod layout;
#[path = "../../../xtask/src/artifact/stamp.rs"]
mod stamp;
#[path = "../../../xtask/src/plan/tag.rs"]
mod tag;

// The paths under which those modules know each other.
mod plan {
    pub use crate::commit::CommitSha;
    pub use crate::tag::Tag;
}
mod system {
    pub use crate::files;
}

use std::io::Write;

use commit::CommitSha;
use digest::Digest;
use layout::Layout;
use stamp::Stamp;
use tag::Tag;
use tempfile::NamedTempFile;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    assert!(Tag::parse(&text).ok().is_none_or(|tag| tag.to_string() == text));
    assert!(CommitSha::parse(&text).ok().is_none_or(|commit| commit.as_str() == text));

    let mut binary = NamedTempFile::new().expect("a temporary file can be made");
    binary.write_all(bytes).expect("a temporary file can be written");
    if let Ok(stamp) = Stamp::read(binary.path()) {
        assert!(text.contains(&stamp.embedded()));
    }
    if let Ok(layout) = Layout::read(binary.path()) {
        assert_eq!(layout.signature().expect("the signature is in the file"), bytes[layout.code_end as usize..]);
        layout.digest_without_signature().expect("the code is in the file");
    }
});

//! The input is a `SHA256SUMS` file.
#![no_main]
#![allow(dead_code, reason = "modules are included whole, so that Sequoia need not be built")]

#[path = "../../../crates/signed-sums/src/digest.rs"]
mod digest;
#[path = "../../../crates/signed-sums/src/sums.rs"]
mod sums;

use digest::Digest;
use sums::Sums;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(sums) = Sums::parse(bytes) else { return };
    let text = str::from_utf8(bytes).expect("only text is accepted");
    for name in sums.names() {
        let digest = sums.get(name).expect("each name has a digest").to_string();
        assert!(text.lines().any(|line| line.split_ascii_whitespace().eq([digest.as_str(), name])));
    }
    assert_eq!(Sums::parse(sums.to_string().as_bytes()), Ok(sums));
});

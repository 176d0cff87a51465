//! The input is a configuration file, read both as HCL and as JSON.
#![no_main]
#![allow(dead_code, reason = "tfmesh's modules are included whole")]

#[path = "../../../crates/tfmesh/src/address/mod.rs"]
mod address;
#[path = "../../../crates/tfmesh/src/pin/mod.rs"]
mod pin;
#[path = "../../../crates/tfmesh/src/source.rs"]
mod source;

use std::ops::Range;

use pin::{Pin, Written};
use source::Source;
use tf_config::File;
use tf_versions::Tool;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    address::redacted(&String::from_utf8_lossy(bytes));
    for path in ["unit/main.tf", "unit/main.tf.json"] {
        let file = File { path: path.into(), bytes: bytes.into() };
        check_spans(&file);
        Pin::all_in(&file).unwrap_or_default().iter().for_each(|pin| check_pin(pin, &file));
    }
});

fn check_spans(file: &File) {
    let whole = 0..file.bytes.len();
    for pin in file.pins().unwrap_or_default() {
        assert_inside(&pin.code, &whole);
        for value in pin.source.iter().chain(&pin.version) {
            assert_inside(&value.span, &(pin.code.start..value.end));
            assert_inside(&(value.span.start..value.end), &pin.code);
            assert_inside(&file.after_code(value.end), &(value.end..whole.end));
        }
    }
}

fn check_pin(pin: &Pin, file: &File) {
    // An update replaces these bytes, so they must be the version and nothing else.
    if let Written::Text { text, span, .. } = &pin.written {
        assert_eq!(&file.bytes[span.clone()], text.as_bytes());
    }
    if let Some(comment) = &pin.comment.candidate {
        assert_inside(&comment.span, &(pin.comment.code_end..comment.end));
        assert_inside(&(pin.comment.code_end..comment.end), &(pin.code.start..file.bytes.len()));
    }
    assert!(!pin.line.shown.contains(char::is_control), "{:?} would garble a terminal", pin.line.shown);
    pin.is_remote();
    let _ = pin.version().map(|version| version.to_string());
    let _ = pin.comment.constraint(pin.rules());
    if let Ok(Source::Git(repository)) = Source::of(pin, Tool::Terraform) {
        address::redacted(&repository);
    }
}

#[track_caller]
fn assert_inside(inner: &Range<usize>, outer: &Range<usize>) {
    assert!([outer.start, inner.start, inner.end, outer.end].is_sorted(), "{inner:?} is not inside {outer:?}");
}

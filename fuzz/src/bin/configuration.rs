//! The input is a configuration file, read as HCL, as JSON, as Terragrunt's and as each kind of version file.
#![no_main]
#![allow(dead_code, unused_imports, reason = "tfmesh's modules are included whole")]

#[path = "../../../crates/tfmesh/src/output"]
mod output {
    mod redaction;
    pub use self::redaction::redacted;
}
#[path = "../../../crates/tfmesh/src/pin/mod.rs"]
mod pin;

use std::ops::Range;
use std::sync::Arc;

use pin::{Pin, Scanned, Source, TerragruntRegistry, Written};
use tf_config::terragrunt::Configs;
use tf_config::{File, Files};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    output::redacted(&String::from_utf8_lossy(bytes));
    for path in ["unit/main.tf", "unit/main.tf.json"] {
        let file = File { path: path.into(), bytes: bytes.into() };
        check_spans(&file);
        Pin::of_module(&file, || scanned(&file)).unwrap_or_default().iter().for_each(|pin| check_pin(pin, &file));
    }
    for path in ["/nonexistent/.terraform-version", "/nonexistent/.tool-versions", "/nonexistent/mise.toml"] {
        let file = File { path: path.into(), bytes: bytes.into() };
        Pin::of_version_file(&file, &scanned(&file), &Files::default())
            .iter()
            .for_each(|pin| check_version(pin, &file));
    }
    check_evaluated(bytes);
});

fn scanned(File { path, bytes }: &File) -> Arc<Scanned> {
    Arc::new(Scanned::new(path.clone(), path.clone(), path.clone(), bytes, false))
}

fn check_evaluated(bytes: &[u8]) {
    // These would make the input choose files of this machine to read.
    if ["include", "read_terragrunt_config", "unit", "stack"]
        .iter()
        .any(|word| memchr::memmem::find(bytes, word.as_bytes()).is_some())
    {
        return;
    }
    let file = Arc::new(File { path: "/nonexistent/terragrunt.hcl".into(), bytes: bytes.into() });
    let scanned = scanned(&file);
    for finding in Configs::default().pins(&file).unwrap_or_default().findings {
        Pin::of_finding(&finding, &|_| (scanned.clone(), true)).iter().for_each(|pin| check_version(pin, &file));
    }
}

/// An update replaces these bytes, so they must be the end of the version and nothing else.
fn check_version(pin: &Pin, file: &File) {
    if let Written::Text { text, span, .. } = &pin.written {
        assert!(text.as_bytes().ends_with(&file.bytes[span.clone()]));
    }
    assert_inside(&pin.code, &(0..file.bytes.len()));
}

fn check_spans(file: &File) {
    let whole = 0..file.bytes.len();
    let _ = file.each_pin(|pin| {
        assert_inside(&pin.code, &whole);
        for value in pin.source.iter().chain(&pin.version) {
            assert_inside(&value.span, &(pin.code.start..value.end));
            assert_inside(&(value.span.start..value.end), &pin.code);
            assert_inside(&file.after_code(value.end), &(value.end..whole.end));
        }
    });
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
    if let Ok(Source::Git(repository)) = Source::of(pin, &TerragruntRegistry::default()) {
        output::redacted(&repository);
    }
}

#[track_caller]
fn assert_inside(inner: &Range<usize>, outer: &Range<usize>) {
    assert!([outer.start, inner.start, inner.end, outer.end].is_sorted(), "{inner:?} is not inside {outer:?}");
}

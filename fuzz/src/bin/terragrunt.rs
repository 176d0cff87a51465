//! The input is a unit, the root.hcl above it and a stack, with a `^` between them. They are written to a temporary
//! folder, so that includes, `read_terragrunt_config` and `values` are followed.
#![no_main]

use std::fs;
use std::sync::{Arc, LazyLock};

use tempfile::TempDir;
use tf_config::terragrunt::Configs;
use tf_config::{File, Inputs, Loader, Location, Text};
use tf_versions::Tool;

const PATHS: [&str; 3] = ["app/terragrunt.hcl", "root.hcl", "terragrunt.stack.hcl"];

static TOP: LazyLock<TempDir> = LazyLock::new(|| {
    let top = tempfile::tempdir().unwrap();
    ["app", ".git"].iter().for_each(|name| fs::create_dir(top.path().join(name)).unwrap());
    top
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // A path needs a separator to name a file of this machine, and an escape can spell one.
    if bytes.contains(&b'/') || memchr::memmem::find(bytes, b"\\u002").is_some() {
        return;
    }
    let mut parts = bytes.split(|byte| *byte == b'^');
    let files = PATHS.map(|path| {
        let file = File { path: TOP.path().join(path), bytes: parts.next().unwrap_or_default().into() };
        fs::write(&file.path, &file.bytes).unwrap();
        Arc::new(file)
    });

    let (configs, folder) = (Configs::default(), TOP.path().join("app"));
    for finding in files.iter().flat_map(|file| configs.pins(file).unwrap_or_default().findings) {
        assert!(finding.file.bytes.get(finding.code.clone()).is_some());
        finding.uses().for_each(|(file, span)| assert!(file.bytes.get(span).is_some()));
        finding.source.iter().chain(&finding.version).for_each(check_origins);
    }
    if let Ok(Some(unit)) = configs.unit(&folder) {
        let _ = (unit.state_key(), unit.knows_its_dependencies(), unit.hook_suppresses_stdout("hook"));
        unit.attribute("terraform_version_constraint").into_iter().flatten().for_each(|it| check_origins(&it.text));
        // This would read the folder that `source` names, which may be above the temporary folder.
        if matches!(unit.in_block("terraform", "source"), Ok(None)) {
            let root = Loader::new(Inputs::default()).load(&Location::of_folder(&folder), |_| Tool::Terraform);
            let _ = (root.wanted(), root.providers());
        }
    }
});

/// An update edits the bytes at a value's origin, so those bytes must be the value's own.
fn check_origins(text: &Text) {
    assert_eq!(text.masked().len(), text.as_str().len());
    for (offset, byte) in text.as_str().bytes().enumerate().take(200) {
        let part = offset..offset + 1;
        if let Some((file, span)) = text.origin(part.clone()).filter(|_| text.problem_in(part).is_none()) {
            assert_eq!(file.bytes[span], [byte]);
        }
    }
}

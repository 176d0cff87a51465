//! The input is a lock file. After an edit it must parse again, and hold exactly the expected entries.
#![no_main]

use std::collections::{BTreeMap, BTreeSet};

use tf_config::File;
use tf_config::Provider;
use tf_config::lock_file::{Entry, LockFile};
use tf_versions::Tool;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let parse = |bytes: &[u8]| LockFile::parse(&File { path: tf_config::LOCK_FILE.into(), bytes: bytes.into() });
    let Ok(file) = parse(bytes) else { return };
    let added = ["a/a/a", "hashicorp/null", "z/z/z"].map(|source| Provider::parse(source, Tool::Terraform).unwrap());
    let new = Entry { version: "1.2.3".parse().unwrap(), constraints: "~> 1.2".into(), hashes: ["h1:a".into()].into() };
    let rewritten = BTreeMap::from_iter(file.entries().map(|(provider, entry)| (provider, entry.clone())));

    for changes in [rewritten, added.iter().map(|provider| (provider, new.clone())).collect()] {
        let edits = changes.iter().map(|(provider, entry)| (*provider, Some(entry.clone()))).collect();
        let edited = parse(file.with(&edits, Tool::Terraform).as_bytes()).expect("an edited file parses again");
        let expected = file.entries().chain(changes.iter().map(|(provider, entry)| (*provider, entry)));
        assert_eq!(contents(edited.entries()), contents(expected));
    }
});

fn contents<'a>(
    entries: impl Iterator<Item = (&'a Provider, &'a Entry)>,
) -> BTreeMap<String, (&'a str, &'a str, &'a BTreeSet<String>)> {
    entries.map(|(provider, it)| (provider.to_string(), (it.version.as_str(), &*it.constraints, &it.hashes))).collect()
}

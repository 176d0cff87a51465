//! The input is `NAME=VALUE` lines, taken both as `meta` keys with JSON values and as variables.
#![no_main]
#![allow(dead_code, unused_imports, reason = "the engine's modules are included whole")]

// The settings need only `Mirror` of that crate, which would bring Sequoia and TLS. The `url` crate parses it.
extern crate self as tf_install;
type Mirror = String;

#[path = "../../../engine/src/environment.rs"]
mod environment;
#[path = "../../../engine/src/settings/mod.rs"]
mod settings;

use std::collections::HashMap;

use environment::Environment;
use settings::Settings;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let entries = text.split('\n').filter_map(|line| line.split_once('='));
    let owned: HashMap<String, String> = entries.clone().map(|(name, value)| (name.into(), value.into())).collect();

    match Settings::from_meta(entries, &Environment::from(owned)) {
        Ok(settings) => {
            let paths = [settings.binary, settings.signing_key, settings.install_dir, settings.exit_code_file];
            assert!(paths.iter().flatten().all(|path| !path.to_string_lossy().contains(['\0', '\n'])));
        }
        Err(error) => assert!(!error.to_string().contains(char::is_control), "{error:?} would garble a terminal"),
    }
});

//! The engine locks the plugin cache that Terraform would use, wherever that is set.

use std::fs;

use end_to_end::providers::package;
use end_to_end::release::NATIVE;
use end_to_end::terragrunt::{ENGINE, Unit, engine_block};
use end_to_end::{Outcome, built, tool};

const RIGHT: &str = "plugin_cache_dir = \"$HOME/right\"";
const WRONG: &str = "plugin_cache_dir = \"$HOME/wrong\"";

/// The files are in the home folder.
#[track_caller]
fn locks_the_right_cache(files: &[(&str, &str)], variables: &[(&str, &str)]) -> Outcome {
    let unit = Unit::new("");
    files.iter().for_each(|(name, text)| unit.write(&format!("../home/{name}"), text));
    // Terraform names its cache while that does not exist.
    Outcome::from(unit.program(&tool("terraform"), &["version"], variables)).printed("home/right");
    ["home/right", "home/wrong"].iter().for_each(|cache| fs::create_dir(unit.path(cache)).unwrap());
    let outcome = unit.run_with(&["init"], variables).succeeded();
    assert!(unit.path("home/right/.engine.lock").exists(), "{outcome}");
    outcome
}

#[test]
fn the_cache_is_found_as_terraform_finds_it() {
    let json = r#"{"plugin_cache_dir": "${HOME}/right$UNSET"}"#;
    locks_the_right_cache(&[(".terraform.d/team.tfrc", "\"plugin_cache_dir\" = \"${HOME}/right\",")], &[]);
    locks_the_right_cache(&[(".terraformrc", json), (".terraform.d/team.tfrc", WRONG)], &[]);
    locks_the_right_cache(&[("../unit/ci", RIGHT), (".terraformrc", WRONG)], &[("TERRAFORM_CONFIG", "ci")]);
}

#[test]
fn a_broken_file_gets_a_warning_and_the_others_count() {
    let files = [(".terraformrc", "credentials {"), (".terraform.d/team.tfrc", RIGHT)];
    locks_the_right_cache(&files, &[]).printed(".terraformrc:1: this block is never closed. If that file sets");
}

#[test]
fn run_all_init_takes_turns_in_a_cache_that_does_not_exist_yet() {
    const UNITS: [&str; 4] = ["a", "b", "c", "d"];
    const MAIN: &str = "terraform {\n required_providers {\n big = { source = \"registry.test/acme/big\" }\n }\n}\n";
    for (uses_engine, uses_link) in [(true, false), (false, true), (true, true)] {
        let unit = Unit::new(MAIN);
        let (mirror, cache, link) = (unit.path("mirror"), unit.path("new/cache"), unit.path("links/terraform"));
        let provider = mirror.join("registry.test/acme/big");
        fs::create_dir_all(&provider).unwrap();
        let zip = package("big", "", &vec![1; 8 << 20][..], false);
        fs::write(provider.join(format!("terraform-provider-big_1.0.0_{NATIVE}.zip")), zip).unwrap();
        let installation = format!("provider_installation {{\n filesystem_mirror {{ path = {mirror:?} }}\n}}\n");
        unit.write("../home/.terraformrc", &installation);
        // Terraform alone, with no cache, writes the right lock file.
        Outcome::from(unit.program(&tool("terraform"), &["init"], &[])).succeeded();
        let lock_file =
            |name: &str| fs::read_to_string(unit.path("unit").join(name).join(".terraform.lock.hcl")).unwrap();

        fs::remove_file(unit.path("unit/terragrunt.hcl")).unwrap();
        for name in UNITS {
            unit.write(&format!("{name}/main.tf"), MAIN);
            unit.write(&format!("{name}/terragrunt.hcl"), &engine_block(&built(ENGINE), ""));
        }
        let real = tool("terraform");
        let alone = format!("mkdir $SANDBOX/busy && sleep 0.2 && {real:?} \"$@\" && rmdir $SANDBOX/busy");
        unit.write_program("../bin/terraform", &format!("[ \"$1\" = init ] || exec {real:?} \"$@\"\n{alone}"));
        unit.engine(&["link", "../links"], &[]).succeeded();
        let variables = [
            ("TF_PLUGIN_CACHE_DIR", cache.to_str().unwrap()),
            ("TG_TF_PATH", if uses_link { link.to_str().unwrap() } else { "terraform" }),
            ("TG_EXPERIMENTAL_ENGINE", if uses_engine { "true" } else { "false" }),
        ];
        let run = unit.command(&["run", "--all", "--parallelism", "4", "init"], &variables).start().unwrap();
        end_to_end::wait_until("every init has ended", || run.try_wait().unwrap().is_some());
        Outcome::from(run.into_output().unwrap()).succeeded();
        assert_eq!(UNITS.map(lock_file), UNITS.map(|_| lock_file(".")));
    }
}

#[test]
fn opentofu_takes_turns_unless_it_locks_the_cache_itself() {
    let unit = Unit::new("");
    unit.install("tofu");
    unit.write("../home/.tofurc", RIGHT);
    let init = || unit.engine(&["exec", "--tool", "opentofu", "--", "init"], &[]).succeeded();
    init();
    assert!(!unit.path("home/right/.engine.lock").exists());
    unit.write_program("../bin/tofu", "echo OpenTofu v1.9.1");
    init();
    assert!(unit.path("home/right/.engine.lock").exists());
}

#[test]
fn a_daemon_that_init_leaves_behind_does_not_keep_the_turn() {
    let unit = Unit::new("");
    unit.write("../home/.terraformrc", RIGHT);
    let daemon = "while [ -d $SANDBOX ]; do sleep 0.1; done >/dev/null 2>&1 &";
    unit.write_program("../bin/terraform", &format!("{daemon}\nexit 3"));
    assert_eq!(unit.engine(&["exec", "--", "init"], &[]).code, Some(3));
    fs::File::open(unit.path("home/right/.engine.lock")).unwrap().try_lock().unwrap();
}

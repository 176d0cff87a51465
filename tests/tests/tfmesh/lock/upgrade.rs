//! A locked version moves inside its range: with `--upgrade`, or because it is banned, removed or cannot run.

use serde_json::Value;

use super::estate::{Estate, LOCK, requires};

const NULL: &str = "registry.terraform.io/acme/null";
const RELEASES: [&str; 5] = ["3.2.3", "3.2.4", "3.2.5", "3.3.0", "4.0.0"];

/// Locked at 3.2.4. Returns the lock file too.
fn locked() -> (Estate, String) {
    let estate = Estate::new("terraform", &requires("3.2.4"));
    estate.offer(NULL, &RELEASES);
    let lock = estate.lock_for_real().replace("constraints = \"3.2.4\"", "constraints = \">= 3.0.0\"");
    estate.unit.write("main.tf", &requires(">= 3.0"));
    estate.unit.write(LOCK, &lock);
    (estate, lock)
}

fn rule(body: &str) -> String {
    format!("[[rule]]\nsource = 'acme/null'\n{body}\n")
}

#[test]
fn upgrade_takes_the_newest_version_within_every_limit() {
    let (estate, lock) = locked();
    let unconstrained = requires("").replace(", version = \"\"", "");
    let commented = requires(">= 3.0").replace("\" }\n", "\" } # < 3.3\n");
    for (main_tf, settings, command, version) in [
        (requires(">= 3.0"), String::new(), "apply --auto-approve", "3.2.4"),
        (requires(">= 3.0"), "upgrade = true".into(), "lock", "3.2.4"),
        (requires(">= 3.0"), "upgrade = true".into(), "apply --auto-approve --upgrade=false", "3.2.4"),
        (requires(">= 3.0"), rule("ignore = true"), "lock --upgrade", "3.2.4"),
        (requires(">= 3.0"), String::new(), "lock --upgrade --max-bump patch", "3.2.5"),
        (requires(">= 1.0"), rule("max-bump = 'minor'"), "apply --auto-approve --upgrade", "3.3.0"),
        (requires(">= 3.0"), rule("constraint = '!= 4.0.0'"), "apply --auto-approve --upgrade", "3.3.0"),
        (commented, String::new(), "apply --auto-approve --upgrade", "3.2.5"),
        (requires("~> 3.2"), "upgrade = true".into(), "apply --auto-approve", "3.3.0"),
        (unconstrained, String::new(), "lock --upgrade", "4.0.0"),
    ] {
        estate.unit.write("main.tf", &main_tf);
        estate.unit.write(".tfmesh.toml", &settings);
        estate.unit.write(LOCK, &lock);
        estate.run(command).succeeded();
        assert_eq!(estate.locked(".", "null"), version, "{main_tf}{settings}{command}");
    }
    estate.assert_as_real();
}

#[test]
fn the_settings_of_init_upgrade_in_plan_and_apply_but_not_in_lock() {
    let (estate, _) = locked();
    estate.run("init").succeeded();
    estate.run("lock --check").succeeded();
    estate.run("plan --check").refused("3.2.4 -> 4.0.0");
}

#[test]
fn a_comment_in_a_module_that_the_run_leaves_out_limits_the_upgrade() {
    let (estate, _) = locked();
    estate.unit.write("main.tf", &crate::world::module("child", "./child"));
    estate.unit.write("child/main.tf", &requires(">= 3.0").replace("\" }\n", "\" } # < 4.0\n"));
    estate.run("lock --upgrade").succeeded().printed("3.2.4 -> 3.3.0");
}

#[test]
fn a_banned_version_is_due_and_moves_to_an_allowed_one() {
    let (estate, lock) = locked();
    for (constraint, version) in [("!= 3.2.4", "4.0.0"), ("< 3.2.5, != 3.2.4", "3.2.3")] {
        estate.unit.write(LOCK, &lock);
        estate.unit.write(".tfmesh.toml", &rule(&format!("constraint = '{constraint}'")));
        for check in ["plan --check", "lock --check"] {
            estate.run(check).refused(&format!("3.2.4 -> {version}"));
        }
        estate.run("apply --auto-approve").succeeded();
        assert_eq!(estate.locked(".", "null"), version);
        estate.run("plan --check").succeeded();
    }
    estate.assert_inits(".");
    estate.unit.write(".tfmesh.toml", &rule("constraint = '> 9.0'"));
    estate.run("plan --check").refused("change a constraint or a rule").never_printed("Updates are due");
    estate.run("lock --check").refused("allow no other version");
}

#[test]
fn a_banned_pin_goes_down_if_another_constraint_rules_out_the_newer_releases() {
    let (estate, _) = locked();
    estate.unit.write("main.tf", &(requires("3.2.4") + "provider \"null\" {\n  version = \"< 3.2.5\"\n}\n"));
    estate.unit.write(".tfmesh.toml", &rule("constraint = '!= 3.2.4'"));
    estate.run("apply --auto-approve").succeeded().printed("1 downgraded");
    estate.assert_as_real();
}

#[test]
fn a_version_that_the_registry_removed_is_due_but_one_that_a_list_lacks_is_not() {
    let (estate, _) = locked();
    estate.offer(NULL, &["3.2.3", "3.3.0"]);
    estate.run("lock --check").succeeded();
    estate.documents.lock().unwrap().retain(|address, _| !address.contains("/3.2.4/"));
    for check in ["plan --check", "lock --check"] {
        estate.run(check).refused("3.2.4 -> 3.3.0");
    }
    estate.run("apply --auto-approve").succeeded();
    estate.assert_inits(".");
    estate.documents.lock().unwrap().retain(|address, _| !address.ends_with("/null/versions"));
    estate.run("lock --check").succeeded().printed("not checked whether");
}

#[test]
fn a_release_with_only_another_plugin_protocol_is_passed_over() {
    let (estate, lock) = locked();
    estate.alter("versions", |bytes| {
        let mut list: Value = serde_json::from_slice(bytes).unwrap();
        list["versions"][4]["protocols"][0] = "7.0".into();
        *bytes = list.to_string().into();
    });
    for (pin, options) in [(">= 3.0", " --upgrade"), ("3.2.4", "")] {
        estate.unit.write("main.tf", &requires(pin));
        estate.unit.write(LOCK, &lock);
        estate.run(&format!("apply --auto-approve{options}")).succeeded().printed("3.2.4 -> 3.3.0");
    }
    estate.assert_inits(".");
    estate.run("set provider null version 4.0.0").refused("plugin protocols");
}

#[test]
fn a_misspelt_rule_stops_lock_and_set_too() {
    let (estate, lock) = locked();
    estate.unit.write(".tfmesh.toml", &rule("constraint = '< 4.0'").replace("null", "nul"));
    for command in ["lock --upgrade", "set provider null version 4.0.0"] {
        estate.run(command).refused("did you mean `acme/null`");
    }
    assert_eq!(estate.read(LOCK), lock);
}

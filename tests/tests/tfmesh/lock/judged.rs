//! Our file is byte for byte that of `providers lock`.

use std::fs;

use end_to_end::gpg::TRUSTED;

use super::estate::{Estate, LOCK, TWO_PLATFORMS, requires};
use crate::world::module;

const APPLY: &str = "apply --lock --auto-approve --recursive --ranges bump";
const BOTH: [&str; 2] = ["terraform", "tofu"];

#[test]
fn an_exact_pin_on_two_platforms_and_then_init_and_plan_with_the_real_provider() {
    for program in BOTH {
        let estate = Estate::new(program, &(requires("3.2.4") + "resource \"null_resource\" \"a\" {}\n"));
        estate.offer_real("4.0.0");
        estate.lock_for_real();
        estate
            .run(APPLY)
            .succeeded()
            .printed("3.2.4 -> 4.0.0")
            .printed(&TRUSTED.fingerprint[24..])
            .never_printed("init -upgrade");
        estate.real(&["init", "-lockfile=readonly"]);
        estate.real(&["plan"]).printed("1 to add");
        estate.assert_as_real();
    }
}

#[test]
fn a_range_a_child_module_and_every_kind_of_clause() {
    for program in BOTH {
        let estate = Estate::new(program, &(requires("~> 3.2.0") + &module("child", "./child")));
        estate.unit.write("child/main.tf", &requires(">=3, != 3.1, >3.0,<= 9,< 9.0.0, ~> 3, ~>3.0, >= 3.0.0"));
        estate.lock_for_real();
        estate.unit.write("main.tf", &(requires("= 3.3, ~> 3.3.0, ~> 3.3") + &module("child", "./child")));
        estate.run("lock").succeeded();
        estate.assert_as_real();

        estate.unit.write("main.tf", &(requires("~> 3.2") + &module("child", "./child")));
        estate.unit.write("child/main.tf", &requires(">= 3.0, < 4.0"));
        // The child has no lock file to name its tool.
        estate.run(&format!("{APPLY} --tool {program}")).succeeded().printed("3.3.0 -> 4.0.0");
        estate.assert_as_real();
    }
}

#[test]
fn a_remote_module_counts_whether_it_is_on_disk_or_not_and_bounds_the_move() {
    for (program, is_on_disk) in BOTH.into_iter().flat_map(|program| [(program, true), (program, false)]) {
        let estate = Estate::new(program, "");
        let source = estate.remote_module(&[("v1.0.0", &requires(">= 3.1, < 4.0"))]);
        estate.unit.write("main.tf", &(requires("3.2.4") + &module("net", &source)));
        estate.lock_for_real();
        if !is_on_disk {
            estate.forget_downloaded_modules();
        }
        estate.run(APPLY).succeeded().printed("3.2.4 -> 3.3.0");
        estate.assert_as_real();
    }
}

#[test]
fn providers_that_are_new_implied_overridden_or_unconstrained() {
    let estate = Estate::new("terraform", &requires("3.2.4"));
    for name in ["hashicorp/implied", "hashicorp/legacy", "hashicorp/named", "aaa/first", "hashicorp/json"] {
        estate.offer(&format!("{}/{name}", estate.host), &["1.0.0", "1.1.0", "2.0.0-rc1"]);
    }
    estate.lock_for_real();
    estate.unit.write(
        "more.tf",
        r#"data "implied_thing" "a" {}
           resource "terraform_data" "built_in" {}
           resource "other_thing" "b" { provider = named.west }
           provider "named" { alias = "west" }
           provider "legacy" { version = "< 1.1" }"#,
    );
    estate.unit.write("more.tf.json", r#"{"resource": {"json_thing": {"c": {}}}}"#);
    estate
        .unit
        .write("override.tf", &requires("3.3.0").replace("null =", "first = { source = \"AAA/First\" }\nnull ="));
    estate.run("lock").succeeded();
    estate.assert_as_real();
}

#[test]
fn a_units_generate_block_and_its_source_count() {
    for source_is_remote in [false, true] {
        let estate = Estate::new("terraform", "");
        fs::remove_file(estate.unit.path("unit/main.tf")).unwrap();
        let child = requires(">= 3.1, < 4.0");
        estate.unit.write("modules/app/child/main.tf", &child);
        estate.unit.write("modules/app/main.tf", &module("child", "./child"));
        let source = match source_is_remote {
            true => estate.remote_module(&[("v1.0.0", "provider \"null\" { version = \"< 4.0\" }")]),
            false => "../../modules//app".into(),
        };
        estate.unit.write(
            "root.hcl",
            &format!(
                "generate \"v\" {{\npath = \"versions.tf\"\nif_exists = \"overwrite\"\ncontents = <<E\n{}E\n}}\n",
                requires("3.2.4")
            ),
        );
        let unit = format!(
            "include \"root\" {{ path = find_in_parent_folders(\"root.hcl\") }}\nterraform {{ source = {source:?} }}\n"
        );
        estate.unit.write("live/a/terragrunt.hcl", &unit);
        let (path, lock_for_real) = (format!("live/a/{LOCK}"), [&["providers", "lock"][..], &TWO_PLATFORMS].concat());
        estate.terragrunt("live/a", &lock_for_real);

        estate.run("apply --lock --auto-approve --recursive").succeeded().printed("3.2.4 -> 3.3.0");
        // With no pin to move, only a module that was really read can explain a change by hand.
        estate.unit.write("root.hcl", &estate.read("root.hcl").replace("3.3.0", "~> 3.3"));
        estate.run("lock --recursive").succeeded();

        let ours = estate.read(&path);
        fs::remove_file(estate.unit.path("unit").join(&path)).unwrap();
        fs::remove_dir_all(estate.unit.path("unit/live/a/.terragrunt-cache")).unwrap();
        estate.terragrunt("live/a", &lock_for_real);
        assert_eq!(ours, estate.read(&path));
    }
}

#[test]
fn a_named_platform_is_added_as_the_real_tool_adds_it() {
    let estate = Estate::new("terraform", &requires("3.2.4"));
    estate.real(&["providers", "lock", "-platform=linux_amd64"]);
    estate.run("lock --check --platform darwin_arm64").refused("out of date");
    estate.run("lock --platform darwin_arm64").succeeded();
    estate.assert_as_real();
    estate.run("lock --check --platform darwin_arm64 --platform linux_amd64").succeeded();
}

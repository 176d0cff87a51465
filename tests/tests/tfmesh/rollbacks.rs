//! When a pin moves down, and how a bad release is banned and rolled back.

use serde_json::json;

use crate::world::{SAMPLE, World, module};

const NET: &str = "registry.terraform.io/acme/net/aws";

fn net(name: &str, version: &str, comment: &str) -> String {
    format!("module {name} {{\n  source = \"acme/net/aws\"\n  version = \"{version}\" {comment}\n}}\n")
}

fn rules(source: &str, constraints: &[&str]) -> String {
    String::from_iter(constraints.iter().map(|it| format!("[[rule]]\nsource = '{source}'\nconstraint = '{it}'\n")))
}

#[test]
fn only_a_constraint_takes_a_pin_down_and_max_bump_does_not_stop_it() {
    let world = World::new("");
    world.publish(NET, "0.9.0 1.10.2 2.0.0 2.1.0-rc1");
    for (pinned, comment, option, expected) in [
        ("2.2.0", "", "", "2.2.0"),
        ("2.2.0", "", " --exclude-prerelease=false", "2.2.0"),
        ("1.11.0", "# ~> 1.10", "", "1.11.0"),
        ("1.11.0", "", " --max-bump minor", "1.11.0"),
        ("3.0.0-rc1", "", "", "3.0.0-rc1"),
        ("1.11.0", "", "", "2.0.0"),
        ("1.11.0", "# < 1.11", "", "1.10.2"),
        ("2.1.0-rc1", "# != 2.1.0-rc1", "", "2.0.0"),
        ("2.0.0", "# != 2.0.0", " --max-bump patch", "1.10.2"),
        ("1.10.2", "# != 1.10.2", " --max-bump minor", "0.9.0"),
    ] {
        world.unit.write("main.tf", &net("m", pinned, comment));
        world.run(&format!("apply --auto-approve{option}")).succeeded();
        assert_eq!(world.read("main.tf"), net("m", expected, comment), "{pinned}{option}");
    }
}

#[test]
fn the_tool_and_a_tag_stay_above_a_list_that_lags() {
    let pins =
        format!("terraform {{ required_version = \"1.11.0\" }}\n{}", module("m", "git::https://git.test/r?ref=v2.0.0"));
    let world = World::new(&pins);
    world.release_terraform("1.10.2");
    world.repository("r", "v1.0.0");
    world.run("plan --check").succeeded().printed("does not list this version").printed("2 not judged");
}

#[test]
fn an_unlisted_provider_goes_down_only_if_its_download_is_gone_too() {
    let world = World::new("provider \"aws\" {\n  version = \"3.80.0\"\n}\n");
    let planned = || world.run("plan --json").succeeded().json()["pins"][0]["action"].clone();
    assert_eq!(planned(), "downgrade");
    let download = "registry.terraform.io/p/hashicorp/aws/3.80.0/download";
    for reply in ["{}", "<html>Try again later</html>"] {
        world.put(&format!("{download}/linux/amd64"), reply);
        assert_eq!(planned(), "none");
    }

    let only_for_macs = json!({ "version": "3.73.0", "platforms": [{ "os": "darwin", "arch": "arm64" }] });
    world.put("registry.terraform.io/p/hashicorp/aws/versions", json!({ "versions": [only_for_macs] }));
    assert_eq!(planned(), "downgrade");
    world.put(&format!("{download}/darwin/arm64"), "{}");
    assert_eq!(planned(), "none");
}

#[test]
fn bans_add_up_and_replace_no_other_constraint() {
    let world = World::new("");
    world.publish(NET, "3.2.2 3.2.3 3.2.4 4.0.0");
    for (constraints, expected) in [
        (&["< 4.0", "!= 3.2.4"][..], "3.2.3"),
        (&["!= 3.2.4", "< 4.0"], "3.2.3"),
        (&["< 4.0", "!= 3.2.4", "!=3.2.3, != 1.0.0"], "3.2.2"),
        (&["< 3.2.3, != 4.0.0", "< 5.0"], "3.2.4"),
        (&["< 4.0", "> 3.0, != 3.2.4"], "4.0.0"),
    ] {
        world.unit.write("main.tf", &net("m", "3.2.4", ""));
        world.unit.write(".tfmesh.toml", &rules("acme/net/aws", constraints));
        world.run("apply --auto-approve").succeeded();
        assert_eq!(world.read("main.tf"), net("m", expected, ""), "{constraints:?}");
    }
    world.unit.write(".tfmesh.toml", &rules("acme/net/aws", &["!= 3.2.4", "< 5.0"]));
    world.run("set module m version 3.2.4").refused("outside `!= 3.2.4`").printed(".tfmesh.toml:1");
}

#[test]
fn a_misspelt_source_stops_the_run_and_another_unused_source_is_named() {
    let pins = SAMPLE.to_owned() + &module("m", "git::https://me:s3cret@git.test/acme/net.git//sub?ref=v1.0.0");
    let world = World::new(&pins);
    world.repository("net", "v1.0.0");
    for (misspelt, meant) in [
        ("hashicorp/asw", "hashicorp/aws"),
        ("hashicorpaws", "hashicorp/aws"),
        ("registry.terraform.io/hashicorp/awss", "registry.terraform.io/hashicorp/aws"),
        ("hashicorp/consl/aws", "hashicorp/consul/aws"),
        ("git.test/acme/nets", "git.test/acme/net"),
        ("hashicorp/aws/", "hashicorp/aws"),
        ("terrafrom", "terraform"),
    ] {
        world.unit.write(".tfmesh.toml", &rules(misspelt, &["< 1.0"]));
        world.run("apply --auto-approve").refused(&format!("did you mean `{meant}`?")).printed(".tfmesh.toml:1");
        assert_eq!(world.read("main.tf"), pins);
    }

    world.publish("registry.terraform.io/hashicorp/awx", "1.0.0");
    world.repository("nets", "v1.0.0");
    for unused in ["hashicorp/awx", "git.test/acme/nets", "hashicorp/google", "acme/*"] {
        world.unit.write(".tfmesh.toml", &rules(unused, &["< 1.0"]));
        world.run("plan").succeeded().printed(&format!(".tfmesh.toml:1: the rule's source `{unused}` matches no pin"));
    }
    world.unit.write(".tfmesh.toml", &rules("HashiCorp/*", &["< 9.0"]));
    world.run("plan --target terraform").succeeded().never_printed("matches no pin");
}

#[test]
fn set_source_sets_every_pin_of_a_source_or_none() {
    let pins = |one, other| [net("one", one, ""), net("other", other, "# > 1.0.0"), SAMPLE.into()].concat();
    let world = World::new(&pins("3.0.0", "2.0.0"));
    world.publish(NET, "1.0.0 1.5.0 2.0.0 3.0.0");
    world.run("set source acme/net/aws version 1.0.0").refused("constraint comment");
    world.run("set source acme/net/aws version 1.6.0").refused("not published");
    world.run("set source acme/web/aws version 1.5.0").refused("no pin has a source");
    assert_eq!(world.run("set source acme/[ version 1.5.0").code, Some(2));
    world.run("set source acme/net/aws version 1.5.0 --what-if").succeeded();
    assert_eq!(world.read("main.tf"), pins("3.0.0", "2.0.0"));
    world.run("set source acme/* version 1.5.0").succeeded().never_printed("init -upgrade");
    assert_eq!(world.read("main.tf"), pins("1.5.0", "1.5.0"));
    world.run("set source hashicorp/aws version 3.72.0 --lock=false").succeeded().printed("init -upgrade");
}

#[test]
fn set_writes_no_constraint_in_a_version_file_and_names_a_rule_that_works() {
    let world = World::new("terraform {\n  required_version = \"1.1.3\"\n}\n");
    world.unit.write(".terraform-version", "1.1.3\n");
    let advice = "source = \"terraform\" and constraint = \"<1.1.4\"";
    world.run("set terraform constraint <1.1.4 -r").succeeded().printed(".terraform-version").printed(advice);
    assert!(world.read("main.tf").contains("# <1.1.4"));

    world.unit.write("main.tf", "");
    world.run("set terraform constraint <1.1.4 -r --force").refused(advice);
    world.unit.write(".tfmesh.toml", &rules("terraform", &["<1.1.4"]));
    world.run("apply --auto-approve -r").succeeded();
    assert_eq!(world.read(".terraform-version"), "1.1.3\n");
}

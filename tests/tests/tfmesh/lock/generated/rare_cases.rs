//! Cases that few seeds reach, or none.

use super::catalog::Needs;
use crate::together::required;
use crate::world::World;

const APPLY: &str = "apply --auto-approve --recursive";

fn call(name: &str) -> String {
    format!("module \"{name}\" {{\n  source = \"acme/{name}/x\"\n  version = \"1.0.0\"\n}}\n")
}

fn needs(providers: &[(&'static str, &str)]) -> String {
    let providers = providers.iter().map(|&(name, constraint)| (name, constraint.into())).collect();
    Needs { providers, ..Needs::default() }.text()
}

/// The module has an empty 1.0.0, and then one major version for each text.
fn publish(world: &World, name: &str, texts: &[&str]) {
    let address = format!("registry.terraform.io/acme/{name}/x");
    let versions = Vec::from_iter((1..=texts.len() + 1).map(|major| format!("{major}.0.0")));
    world.publish(&address, &versions.join(" "));
    versions[1..]
        .iter()
        .zip(texts)
        .for_each(|(version, text)| world.put_module(&address, version, &[("main.tf", text)]));
}

#[test]
fn a_module_does_not_stay_behind_for_a_version_that_another_module_gives_up() {
    let world = World::new(&["one", "two", "three"].map(call).concat());
    ["alpha", "beta"].iter().for_each(|it| world.publish(&format!("registry.terraform.io/acme/{it}"), "1.0.0 2.0.0"));
    // One gives way to two over alpha, and two gives way to three over beta.
    publish(&world, "one", &[&needs(&[("alpha", ">= 2.0")])]);
    publish(&world, "two", &[&needs(&[("alpha", "< 2.0"), ("beta", ">= 2.0")])]);
    publish(&world, "three", &[&needs(&[("beta", "< 2.0")])]);

    world.run(APPLY).succeeded().printed("2 upgraded");
    let moved = |name| call(name).replace("1.0.0", "2.0.0");
    assert_eq!(world.read("main.tf"), moved("one") + &call("two") + &moved("three"));
    world.run("plan --check --recursive").succeeded();
}

#[test]
fn a_module_does_not_move_to_a_version_that_no_release_of_the_tool_can_load() {
    let world = World::new(&(required(">= 1.0") + &call("one")));
    publish(&world, "one", &[&required(">= 1.1.4"), &required(">= 1.99")]);
    world.run(APPLY).succeeded().printed("3.0.0 needs terraform `>= 1.99`, which no release satisfies");
    assert!(world.read("main.tf").contains("2.0.0"));
}

#[test]
fn a_module_adds_no_contradiction_to_a_root_that_has_one() {
    let ranged = call("ranged").replace("1.0.0", ">= 1.0");
    let world = World::new(&(needs(&[("alpha", "< 2.0")]) + &ranged + &call("one")));
    world.publish("registry.terraform.io/acme/alpha", "1.0.0 2.0.0");
    publish(&world, "ranged", &[&needs(&[("alpha", ">= 2.0")])]);
    publish(&world, "one", &["", &needs(&[("alpha", ">= 3.0")])]);
    world.run(APPLY).succeeded().printed("which no release satisfies");
    assert!(world.read("main.tf").ends_with(&call("one").replace("1.0.0", "2.0.0")));
}

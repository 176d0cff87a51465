//! Cases that few seeds reach, or none.

use super::catalog::Needs;
use crate::together::required;
use crate::world::World;

const APPLY: &str = "apply --auto-approve --recursive";

fn call(name: &str) -> String {
    format!("module \"{name}\" {{\n  source = \"acme/{name}/x\"\n  version = \"1.0.0\"\n}}\n")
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
    let needs =
        |name, constraint: &str| Needs { providers: [(name, constraint.into())].into(), ..Needs::default() }.text();
    let world = World::new(&["one", "two", "three"].map(call).concat());
    ["alpha", "beta"].iter().for_each(|it| world.publish(&format!("registry.terraform.io/acme/{it}"), "1.0.0 2.0.0"));
    // One gives way to two over alpha, and two gives way to three over beta.
    publish(&world, "one", &[&needs("alpha", ">= 2.0")]);
    let of_two = Needs { providers: [("alpha", "< 2.0".into()), ("beta", ">= 2.0".into())].into(), ..Needs::default() };
    publish(&world, "two", &[&of_two.text()]);
    publish(&world, "three", &[&needs("beta", "< 2.0")]);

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

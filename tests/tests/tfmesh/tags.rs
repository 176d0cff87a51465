//! Which of a repository's tags a pin moves to.

use end_to_end::{Outcome, tool};

use crate::world::{World, module};

#[test]
fn a_pin_moves_only_to_a_tag_of_its_own_kind() {
    let world = World::new("");
    let rows = [
        (
            "v1.0.0",
            "v1.1.0 v1.2.0-devops v1.2.0-prefix-list v1.2.0-pre-commit v1.2.0-rc1-vpc",
            " --exclude-prerelease=false",
            "v1.1.0",
        ),
        ("v1.0.0", "v1.1.0 v1.2.0-preview.2", " --exclude-prerelease=false", "v1.2.0-preview.2"),
        ("v1.0.0", "v1.1.0 v1.2.0-dev.1a2b3c4", " --exclude-prerelease=false", "v1.2.0-dev.1a2b3c4"),
        ("v1.0.0", "v1.1.0 v1.2.0-rc1", "", "v1.1.0"),
        ("v1.2.0-rc1", "v1.1.0 v1.2.0-rc2", "", "v1.2.0-rc2"),
        ("v1.0.2", "v1.0.3 v1.03 v1.04.0", "", "v1.0.3"),
        ("2024.12.15", "2025.01.05", "", "2025.01.05"),
        ("v2.1", "v2.2 v2.2.1", "", "v2.2"),
        ("v2.1.0", "v2.1.1 v2.2", "", "v2.1.1"),
        ("v2.0.0-rc1", "v1.9.0", " --exclude-prerelease", "v2.0.0-rc1"),
        ("v2.0.0-rc1", "v1.9.0 v2.0.0", " --exclude-prerelease", "v2.0.0"),
    ];
    for (row, (pinned, others, option, expected)) in rows.into_iter().enumerate() {
        let pin = |tag| module("m", &format!("git::https://git.test/r{row}?ref={tag}"));
        world.repository(&format!("r{row}"), &format!("{pinned} {others}"));
        world.unit.write("main.tf", &pin(pinned));
        world.run(&format!("apply --auto-approve{option}")).succeeded();
        assert_eq!(world.read("main.tf"), pin(expected));
    }
}

#[test]
fn a_newer_tag_of_another_precision_is_named_unless_the_pin_leads_to_it() {
    let world = World::new(&module("m", "git::https://git.test/one?ref=v2.2"));
    world.repository("one", "v2.2 v2.2.1");
    assert!(world.get("plan").starts_with("Plan: 0 to upgrade, 0 to downgrade Pins: 0 due, "));
    world.repository("two", "v2.2 v2.3.0");
    world.unit.write("main.tf", &module("m", "git::https://git.test/two?ref=v2.2"));
    world.run("plan --check").succeeded().printed("more or fewer numbers; `tfmesh set` can move the pin to v2.3.0");
}

#[test]
fn only_a_constraint_against_its_release_takes_a_prerelease_down() {
    let world = World::new("");
    for (comment, action) in [(">= 1.0", "none"), ("< 3.0", "downgrade")] {
        let pin = format!("provider \"azurerm\" {{\n  version = \"3.0.0-beta1\" # {comment}\n}}\n");
        world.unit.write("main.tf", &pin);
        assert_eq!(world.run("plan --json").succeeded().json()["pins"][0]["action"], action);
    }
}

#[test]
fn a_percent_encoded_ref_is_decoded_and_keeps_its_spelling() {
    let world = World::new("");
    world.repository("net", "net@1.0.0 net@1.1.0 net/v1.0.0 net/v1.2.0 v1.0.0 v1.3.0+b");
    let repository = format!("git::file://{}//sub", world.unit.path("git/net").display());
    for (before, after, tag) in [
        ("net%401.0.0", "net%401.1.0", "net@1.1.0"),
        ("net%2fv1.0.0", "net%2fv1.2.0", "net/v1.2.0"),
        ("v1%2E0%2E0", "v1.3.0%2Bb", "v1.3.0+b"),
    ] {
        world.unit.write("main.tf", &module("m", &format!("{repository}?ref={before}")));
        world.run("apply --auto-approve").succeeded();
        assert_eq!(world.read("main.tf"), module("m", &format!("{repository}?ref={after}")));
        Outcome::from(world.program(&tool("terraform"), &["get"], &[])).succeeded();
        assert!(world.read(".terraform/modules/m/sub/main.tf").contains(tag));
    }
    world.unit.write("main.tf", &module("m", &format!("{repository}?ref=net%401.1.0")));
    world.run("set module m version net@1.0.0").succeeded();
    assert!(world.read("main.tf").contains("?ref=net%401.0.0\""));
}

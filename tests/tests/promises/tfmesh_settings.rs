//! What tfmesh had at 7077dbb for choosing pins and limiting their moves: flags, variables and `.tfmesh.toml`.

use serde_json::json;

use crate::json_shape::assert_shape;
use crate::world::World;

/// Each is a module, in the file `FOLDER/NAME.tf`: its folder, name, source, version and comment.
const PINS: [[&str; 5]; 5] = [
    [".", "consul", "hashicorp/consul/aws", "0.5.0", ""],
    [".", "net", "acme/net/aws", "1.0.0", ""],
    [".", "held", "acme/net/aws", "1.0.0", "# <1.1.0"],
    [".", "range", "acme/net/aws", ">= 1.0, < 2.0", ""],
    ["live", "deep", "acme/net/aws", "1.0.0", ""],
];

/// An option, its value in TOML, and the pins that then move.
const SETTINGS: [(&str, &str, &str); 11] = [
    ("recursive", "false", "consul=0.11.0 net=2.0.0 held=1.0.1"),
    ("recursive", "true", "consul=0.11.0 net=2.0.0 held=1.0.1 deep=2.0.0"),
    ("exclude", r#"["net.tf", "held.*"]"#, "consul=0.11.0"),
    ("source", r#"["acme/*"]"#, "net=2.0.0 held=1.0.1"),
    ("terraform-file-pattern", r#""net.tf""#, "net=2.0.0"),
    ("ignore-constraints", "true", "consul=0.11.0 net=2.0.0 held=2.0.0"),
    ("max-bump", r#""patch""#, "consul=0.5.1 net=1.0.1 held=1.0.1"),
    ("max-bump", r#""minor""#, "consul=0.11.0 net=1.1.0 held=1.0.1"),
    ("ranges", r#""keep""#, "consul=0.11.0 net=2.0.0 held=1.0.1"),
    ("ranges", r#""widen""#, "consul=0.11.0 net=2.0.0 held=1.0.1 range=>= 1.0, < 3.0"),
    ("ranges", r#""bump""#, "consul=0.11.0 net=2.0.0 held=1.0.1 range=>= 2.0, < 3.0"),
];

fn world() -> World {
    let world = World::new("");
    world.publish("registry.terraform.io/acme/net/aws", "1.0.0 1.0.1 1.1.0 2.0.0");
    write_pins(&world);
    world
}

fn write_pins(world: &World) {
    for [folder, name, source, version, comment] in PINS {
        let block = format!("module {name:?} {{\n  source = {source:?}\n  version = {version:?} {comment}\n}}\n");
        world.unit.write(&format!("{folder}/{name}.tf"), &block);
    }
}

/// Runs `apply` on fresh files, and returns the pins that moved.
#[track_caller]
fn moves(world: &World, settings_file: &str, flags: &str, variables: &[(&str, &str)]) -> String {
    write_pins(world);
    world.unit.write(".tfmesh.toml", settings_file);
    world.run_with(format!("apply --auto-approve {flags}").trim_end(), variables).succeeded();
    let moved = PINS.iter().filter_map(|[folder, name, _, old, _]| {
        let text = world.read(&format!("{folder}/{name}.tf"));
        let new = text.split('"').nth(5).unwrap();
        (new != *old).then(|| format!("{name}={new}"))
    });
    Vec::from_iter(moved).join(" ")
}

fn check_as_key_flag_and_variable(world: &World, option: &str, toml: &str, expected: &str) {
    assert_eq!(moves(world, &format!("{option} = {toml}\n"), "", &[]), expected, "the key {option}");
    let values = toml.replace(['[', ']', '"', ','], "");
    let flags = Vec::from_iter(values.split(' ').map(|value| format!("--{option}={value}"))).join(" ");
    assert_eq!(moves(world, "", &flags, &[]), expected, "{flags}");
    for prefix in ["TFMESH", "TFMESH_APPLY"] {
        let variable = format!("{prefix}_{}", option.to_uppercase().replace('-', "_"));
        assert_eq!(moves(world, "", "", &[(&variable, &values)]), expected, "{variable}");
    }
}

#[test]
fn each_setting_has_its_effect_as_a_key_a_flag_and_a_variable() {
    let world = world();
    for (option, toml, expected) in SETTINGS {
        check_as_key_flag_and_variable(&world, option, toml, expected);
    }
    world.publish("registry.terraform.io/hashicorp/consul/aws", "0.5.0 0.5.1 0.6.0-rc1");
    check_as_key_flag_and_variable(&world, "exclude-prerelease", "true", "consul=0.5.1 net=2.0.0 held=1.0.1");
    check_as_key_flag_and_variable(&world, "exclude-prerelease", "false", "consul=0.6.0-rc1 net=2.0.0 held=1.0.1");
}

#[test]
fn each_key_of_a_rule_has_its_effect_and_a_flag_beats_a_variable_that_beats_the_file() {
    let world = world();
    let file = r#"recursive = true

[[rule]]
source = "acme/net/aws"
constraint = "< 2.0"

[[rule]]
path = "live/"
max-bump = "patch"

[[rule]]
source = "hashicorp/*"
path = "consul.tf"
ignore = true
"#;
    assert_eq!(moves(&world, file, "", &[]), "net=1.1.0 held=1.0.1 deep=1.0.1");
    let later_wins =
        "[[rule]]\npath = \"range.tf\"\nranges = \"bump\"\n[[rule]]\npath = \"*.tf\"\nranges = \"widen\"\n";
    assert!(moves(&world, later_wins, "", &[]).ends_with("range=>= 1.0, < 3.0"));

    let minor = [("TFMESH_MAX_BUMP", "minor")];
    assert_eq!(moves(&world, file, "", &minor), "net=1.1.0 held=1.0.1 deep=1.1.0");
    assert_eq!(moves(&world, "max-bump = \"patch\"", "-r --exclude /*.tf --max-bump major", &minor), "deep=2.0.0");
}

#[test]
fn init_licenses_markdown_and_the_key_latest_work() {
    let world = world();
    assert!(!world.run("plan").succeeded().stdout.contains("deep"));
    assert_eq!(world.run("init --json").succeeded().json()["ok"], true);
    assert!(world.read(".tfmesh.toml").contains("recursive = true"));
    world.run("licenses --json").succeeded().printed("sequoia-openpgp");

    let body = world.run("plan --markdown").succeeded().printed("acme/net/aws").stdout;
    assert!(body != world.run("plan").stdout && body == world.run_with("plan", &[("TFMESH_MARKDOWN", "true")]).stdout);
    assert_shape(&world.run("plan --json").succeeded().json(), &json!({ "pins": [{ "latest": "string" }] }));
}

//! A plan that people can review, as text and as the body of a pull request.

use crate::together::required;
use crate::world::{SAMPLE, World, module};

fn consul(name: &str) -> String {
    format!("module \"{name}\" {{\n  source = \"hashicorp/consul/aws\"\n  version = \"0.5.0\"\n}}\n")
}

#[test]
fn the_body_is_grouped_by_source_and_marks_major_steps() {
    let world = World::new(&(SAMPLE.to_owned() + &consul("second")));
    let body = world.run("plan --markdown --exclude-prerelease").succeeded().stdout;
    let table = "\n\n| Pin | File | From | To | Note |\n|---|---|---|---|---|\n";
    for section in [
        format!("### `hashicorp/azurerm`{table}| `azurerm` | `main.tf:13` | `1.9.0` | `2.0.0` | **major**; [changes]("),
        format!("### `hashicorp/consul/aws`{table}| `consul` | `main.tf:20` | `0.5.0` | `0.5.1` | [changes]("),
        "Pins: 5 due, 0 current, 0 not judged.".into(),
    ] {
        assert!(body.contains(&section), "{body}");
    }
    assert_eq!(world.run("apply --auto-approve --markdown --exclude-prerelease").succeeded().stdout, body);
    assert!(world.read("main.tf").contains("0.11.0"));
}

#[test]
fn five_hundred_pins_on_ten_sources_fit_on_a_screen() {
    let world = World::new("");
    (0..10).for_each(|source| world.publish(&format!("registry.terraform.io/acme/m{source}/aws"), "1.0.0 1.1.0"));
    for number in 0..500 {
        let registry = |version| format!("source = \"acme/m{}/aws\"\n  version = {version}", number % 10);
        let body = match number / 50 {
            0 => format!("source = \"git::https://git.test/m{}.git?ref=main\"", number % 10),
            1 => registry("local.version"),
            2 => registry("\"1.0.0\" # <2.0 for now"),
            _ => registry("\"1.0.0\""),
        };
        world.unit.write(&format!("live/{number:03}/main.tf"), &format!("module \"m{number}\" {{\n  {body}\n}}\n"));
    }
    let places = "35 places: live/150/main.tf:3, live/160/main.tf:3, live/170/main.tf:3 and 32 more";
    let plan = world.run("plan --recursive").succeeded().printed("Pins: 350 due, 0 current, 150 not judged");
    let plan =
        plan.printed(&format!("module acme/m0/aws in {places}\n+/* 1.0.0 // upgrade to latest available = 1.1.0\n"));
    assert!(plan.stdout.lines().count() <= 60 && plan.stdout.matches("a branch or a commit").count() == 1, "{plan}");
    let body = world.run("plan --recursive --markdown").succeeded().printed("35 places: `live/150/main.tf:3`");
    assert_eq!(body.stdout.matches("places: ").count(), 13, "{body}");

    assert_eq!(world.run("plan --recursive --verbose").stdout.matches("\nmodule \"m").count(), 500);
    assert_eq!(world.run("plan --recursive --json").json()["pins"].as_array().unwrap().len(), 500);
}

#[test]
fn reasons_that_differ_only_in_their_places_stand_once() {
    let world = World::new("");
    for number in 0..5 {
        world.unit.write(&format!("u{number}/main.tf"), &required("1.1.3"));
        world.unit.write(&format!("u{number}/terragrunt.hcl"), "terraform {\n  source = get_env(\"SOURCE\")\n}\n");
    }
    let plan =
        world.run("plan --recursive").succeeded().printed("terraform in 5 places").printed("for example, the tool's");
    assert_eq!(plan.stdout.matches("also depends on").count(), 1, "{plan}");
}

#[test]
fn a_move_links_to_its_changes_where_the_address_is_certain() {
    let world = World::new("");
    world.repository("net", "v1.0.0 v1.1.0 a(b)@1.0.0 a(b)@1.1.0");
    world.publish("registry.opentofu.org/hashicorp/consul/aws", "0.5.0 0.6.0");
    world.publish("my-reg.test/hashicorp/consul/aws", "0.5.0 0.6.0");
    let git = |source: &str| module("m", &format!("{source}?ref=v1.0.0"));
    for (main_tf, link) in [
        (git("github.com/acme/net//sub"), "https://github.com/acme/net/compare/v1.0.0...v1.1.0"),
        (git("git::https://me:s3cret@gitlab.com/a/b/net.git"), "https://gitlab.com/a/b/net/-/compare/v1.0.0...v1.1.0"),
        (
            module("m", "github.com/acme/net?ref=a(b)%401.0.0"),
            "https://github.com/acme/net/compare/a%28b%29%401.0.0...a%28b%29%401.1.0",
        ),
        (consul("m"), "https://registry.terraform.io/modules/hashicorp/consul/aws/0.11.0"),
        (SAMPLE.into(), "https://registry.terraform.io/providers/hashicorp/aws/3.73.0"),
        (
            consul("m").replace("hashicorp", "registry.opentofu.org/hashicorp"),
            "https://search.opentofu.org/module/hashicorp/consul/aws/v0.6.0",
        ),
        (consul("m").replace("hashicorp", "my-reg.test/hashicorp"), ""),
        (git("git::https://git.test/acme/net.git"), ""),
    ] {
        world.unit.write("main.tf", &main_tf);
        let body = world.run("plan --markdown").succeeded().printed("| To |");
        if link.is_empty() {
            body.never_printed("[changes]")
        } else {
            body.printed(&format!("[changes]({link})"))
        };
    }
}

#[test]
fn a_move_of_the_tool_mentions_ci_and_a_change_of_licence() {
    let world = World::new("");
    world.release_terraform("1.5.0 1.5.7 1.6.0 1.6.6");
    for (pin, options, has_ci, has_licence) in [
        ("1.5.0", "--max-bump patch", true, false),
        ("1.5.7", "--markdown", true, true),
        ("~> 1.5.0", "--ranges widen", true, true),
        ("1.6.0", "--verbose", true, false),
        ("1.5.7", "--tool opentofu", true, false),
        ("1.6.6", "--verbose", false, false),
    ] {
        world.unit.write("main.tf", &required(pin));
        let plan = world.run(&format!("plan {options}")).succeeded();
        let counts = ["CI or Atlantis", "licence changes"].map(|note| plan.stdout.matches(note).count());
        assert_eq!(counts, [has_ci, has_licence].map(usize::from), "{plan}");
    }
}

#[test]
fn major_upgrades_can_be_listed_and_left_out_without_lifting_a_rule() {
    let world =
        World::new(&(SAMPLE.to_owned() + &module("m", "git::https://me:a@s3cret@git.test/net.git//sub?ref=v1.0.0")));
    world.repository("net", "v1.0.0 v2.0.0");
    assert_eq!(world.get("plan --list-majors"), "git.test/net hashicorp/azurerm");
    world.run("plan --source git.test/net").succeeded().printed("1 due");
    world.unit.write(".tfmesh.toml", "[[rule]]\nsource = 'hashicorp/aws'\nmax-bump = 'patch'\n");
    world.run("plan --no-major").succeeded().printed("2 due").never_printed("3.73.0").never_printed("2.0.0");
}

#[test]
fn users_text_is_escaped_and_secrets_are_blanked() {
    let branch = "module \"b\" {\n  source = \"git::https://me:s3cret@git.test/net?ref=<b>|x\"\n}\n";
    let world = World::new(&(consul("a|`<img>[x](y) @all\\n# h") + branch));
    let mut plan = world.run("plan --markdown").succeeded().printed("### Not moved");
    for markup in ["a|", "<img", "[x]", "@all", "\n# h", "<b>", "|x"] {
        plan = plan.never_printed(markup);
    }
}

#[test]
fn a_long_body_is_cut_to_what_github_takes() {
    let world = World::new(&String::from_iter((0..2000).map(|number| consul(&format!("m{number}")))));
    assert!(world.run("plan --markdown --verbose").succeeded().printed("more rows do not fit").stdout.len() < 65_536);
}

#[test]
fn markdown_with_json_is_wrong_usage() {
    let world = World::new(SAMPLE);
    assert_eq!(world.run("apply --auto-approve --markdown --json").code, Some(2));
    assert_eq!(world.run_with("plan --markdown", &[("TFMESH_JSON", "1")]).code, Some(2));
    assert_eq!(world.read("main.tf"), SAMPLE);
}

//! `--markdown`, and the manual's workflow that opens a pull request with it.

use end_to_end::{Outcome, code_blocks, tool};

use crate::world::{SAMPLE, World};

fn consul(name: &str) -> String {
    format!("module \"{name}\" {{\n  source = \"hashicorp/consul/aws\"\n  version = \"0.5.0\"\n}}\n")
}

#[test]
fn the_body_is_grouped_by_source_and_marks_major_steps() {
    let world = World::new(&(SAMPLE.to_owned() + &consul("second")));
    let body = world.run("plan --markdown --exclude-prerelease").succeeded().stdout;
    let table = "\n\n| Pin | File | From | To | Note |\n|---|---|---|---|---|\n";
    for section in [
        format!("### `hashicorp/azurerm`{table}| `azurerm` | `main.tf:13` | `1.9.0` | `2.0.0` | **major** |\n"),
        format!("### `hashicorp/consul/aws`{table}| `consul` | `main.tf:20` | `0.5.0` | `0.5.1` |  |\n| `second` |"),
        "Pins: 5 due, 0 current, 0 not judged.".into(),
    ] {
        assert!(body.contains(&section), "{body}");
    }
    assert_eq!(world.run("apply --auto-approve --markdown --exclude-prerelease").succeeded().stdout, body);
    assert!(world.read("main.tf").contains("0.11.0"));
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
    assert!(world.run("plan --markdown").succeeded().printed("more rows do not fit").stdout.len() < 65_536);
}

#[test]
fn markdown_with_json_is_wrong_usage() {
    let world = World::new(SAMPLE);
    assert_eq!(world.run("apply --auto-approve --markdown --json").code, Some(2));
    assert_eq!(world.run_with("plan --markdown", &[("TFMESH_JSON", "1")]).code, Some(2));
    assert_eq!(world.read("main.tf"), SAMPLE);
}

#[test]
fn actionlint_accepts_the_manuals_workflow() {
    let world = World::new("");
    let workflow = code_blocks("docs/tfmesh.md", "yaml").into_iter().find(|block| block.contains("schedule:")).unwrap();
    world.unit.write("tfmesh.yml", &workflow);
    Outcome::from(world.program(&tool("actionlint"), &["tfmesh.yml"], &[])).succeeded();
}

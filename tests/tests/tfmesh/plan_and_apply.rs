//! `plan` and `apply`.

use end_to_end::terminal::Dialogue;
use end_to_end::{Outcome, code_blocks, tool};

use crate::world::{SAMPLE, World, module};

fn marked(outcome: &Outcome) -> Vec<&str> {
    outcome.stdout.lines().filter(|line| line.get(1..2) == Some("/")).collect()
}

#[test]
fn the_originals_example_plan() {
    let example = SAMPLE.replace("\"1.1.3\" # >=", "\"1.1.4\" # =").replace("3.71.0", "3.72.0");
    let world = World::new(&example);
    let plan = world.run("plan --target terraform terraform --target provider aws").succeeded();
    let expected = [
        r#"-/. required_version = "1.1.4" # =1.0.0 // downgrade to latest allowed = 1.0.0"#,
        r#"+/* version = "3.72.0" # ~>3.0 // upgrade to latest available = 3.73.0"#,
    ];
    assert_eq!(marked(&plan), expected);
    assert!(plan.stdout.contains("Plan: 1 to upgrade, 1 to downgrade\nPins: 2 due, "));
    assert_eq!(world.read("main.tf"), example);
}

#[test]
fn each_option_changes_what_is_applied() {
    for (options, expected) in [
        ("", ["1.1.4", "3.73.0", "2.0.0", "0.5.1"]),
        (" --lock=false", ["1.1.4", "3.73.0", "2.0.0", "0.5.1"]),
        (" --exclude-prerelease=false", ["1.1.4", "3.73.0", "3.0.0-beta1", "0.5.1"]),
        (" --exclude-prerelease", ["1.1.4", "3.73.0", "2.0.0", "0.5.1"]),
        (" --exclude-prerelease --ignore-constraints", ["1.1.4", "3.73.0", "2.0.0", "0.11.0"]),
        (" --target module consul --no-color", ["1.1.3", "3.71.0", "1.9.0", "0.5.1"]),
    ] {
        let world = World::new(SAMPLE);
        let outcome = world.run(&format!("apply --auto-approve{options}")).succeeded();
        let pairs = ["1.1.3", "3.71.0", "1.9.0", "0.5.0"].into_iter().zip(expected);
        assert_eq!(world.read("main.tf"), pairs.fold(SAMPLE.to_owned(), |text, (old, new)| text.replace(old, new)));
        assert_eq!(outcome.stdout.contains("init -upgrade"), options.contains("--lock=false"));
    }
}

#[test]
fn every_operator_bounds_a_pin_and_verbose_shows_those_that_stay() {
    let world = World::new("");
    for (constraint, mark, end) in [
        ("=0.1.0", "-/.", "0.1.0"),
        ("!=0.11.0", "+/.", "0.5.1"),
        (">0.5.1", "+/*", "0.11.0"),
        ("<0.5.1", "~/.", "latest allowed"),
        ("<=0.5.1", "+/.", "0.5.1"),
        ("~>0.5", "+/*", "0.11.0"),
        ("~>0.5.0", "+/.", "0.5.1"),
        (">=0.1, <0.6, !=0.5.1", "~/.", "latest allowed"),
        (">=1.0.0, <2.0.0", "~/x", "no suitable version"),
    ] {
        world.unit.write(
            "main.tf",
            &format!("module m {{\nversion = \"0.5.0\" # {constraint}\nsource = \"hashicorp/consul/aws\"\n}}"),
        );
        let plan = world.run("plan --verbose").succeeded();
        assert!(matches!(marked(&plan)[..], [line] if line.starts_with(mark) && line.ends_with(end)), "{plan}");
        assert_eq!(marked(&world.run("plan")).is_empty(), mark == "~/.");
    }
}

#[test]
fn apply_asks_and_takes_only_yes() {
    let world = World::new(SAMPLE);
    world.run("apply").refused("--auto-approve");
    Outcome::from(world.command("apply", &[]).stdin_bytes("no\n")).refused("nothing was changed");
    assert_eq!(world.read("main.tf"), SAMPLE);
    Outcome::from(world.command("apply", &[]).stdin_bytes("yes\r\n")).succeeded().printed("Apply complete: 4 upgraded");
    assert!(world.get("apply").starts_with("Plan: 0 to upgrade, 0 to downgrade Pins: 0 due, "));
}

#[test]
fn colour_is_for_terminals_that_want_it() {
    let world = World::new(SAMPLE);
    let on_terminal =
        |line, no_color| Dialogue::on_terminal(&world.command(line, &[("NO_COLOR", no_color), ("TERM", "xterm")]));
    on_terminal("plan", "").expect("\n\x1b[32m+/*");
    on_terminal("plan", "1").expect("\n+/*");
    on_terminal("plan --no-color", "").expect("\n+/*");
    world.run("plan").never_printed("\x1b");
}

#[test]
fn what_is_not_an_exact_pin_is_reported_and_left_alone() {
    let registry =
        |name, version| format!("module {name} {{\n source = \"hashicorp/consul/aws\"\n version = {version}\n}}\n");
    let pins = [
        registry("range", "\">= 0.1\""),
        registry("computed", "var.pin"),
        registry("unclear", "\"0.5.0\" # <0.6 for now"),
        module("branch", "git::https://git.test/net?ref=main"),
        module("versioned_branch", "git::https://git.test/net?ref=v1.0"),
        module("commit", "git::https://git.test/net?ref=0123456"),
        module("template", "git::https://git.test/net?ref=${local.tag}"),
        module("local", "./local"),
        format!("/*\n{}*/\n", registry("old", "\"0.1.0\"")),
    ]
    .concat();
    let world = World::new(&pins);
    world.repository("net", "v1.1");
    duct::cmd!(tool("git"), "branch", "v1.0").dir(world.unit.path("git/net")).run().unwrap();
    world.run("apply --auto-approve").succeeded().printed("0 to downgrade, 7 left alone").printed("after a second `#`");
    assert_eq!(world.read("main.tf"), pins);
}

#[test]
fn terraform_init_fetches_the_versions_that_plan_promised() {
    let world = World::new("");
    world.repository("net", "v1.0.0 v1.1.0 v2.0.0");
    let source = |tag: &str| format!("git::file://{}//sub?ref={tag}", world.unit.path("git/net").display());
    world.publish("my-reg.test/acme/net/aws", "1.0.0 2.0.0");
    world.put("my-reg.test/m/acme/net/aws/2.0.0/download", source("v2.0.0"));
    let by_git = format!("module \"by_git\" {{\n source = \"{}\" # ~>1.0\n}}\n", source("v1.0.0"));
    let by_registry = "module \"by_registry\" {\n source = \"my-reg.test/acme/net/aws\"\n version = \"1.0.0\"\n}\n";
    world.unit.write("main.tf", &(by_git + by_registry));

    world.run("plan").succeeded().printed("latest allowed = v1.1.0").printed("latest available = 2.0.0");
    world.run("apply --auto-approve").succeeded();
    Outcome::from(world.program(&tool("terraform"), &["init"], &[])).succeeded();

    assert!(world.read(".terraform/modules/by_git/sub/main.tf").contains("v1.1.0"));
    assert!(world.read(".terraform/modules/by_registry/sub/main.tf").contains("v2.0.0"));
}

#[test]
fn the_manuals_sample() {
    World::new(&code_blocks("docs/tfmesh.md", "hcl")[0]).run("plan").succeeded().printed("latest available = 3.73.0");
}

#[test]
fn a_plan_shows_no_secret_that_shares_a_line_with_a_pin() {
    let url = format!("https://me:{}@h.test", "s3cret".repeat(50));
    let json = r#"{"locals":{"a":"s3cret"},"module":{"m":{"version":"0.5.0","source":"hashicorp/consul/aws"}}}"#;
    let hcl = |gap: usize| {
        let pin = format!("/* {url} */ version = \"0.5.0\"{}# {url}", " ".repeat(gap));
        format!("module m {{\n{pin}\nsource = \"hashicorp/consul/aws\"\n}}")
    };
    for (name, text) in [("main.tf.json", format!("\n{json}")), ("main.tf", hcl(1)), ("main.tf", hcl(1800))] {
        let world = World::new("");
        world.unit.write(name, &text);
        let plan = world.run("plan").succeeded().printed(&format!("{name}:2")).never_printed("s3cret");
        assert!(matches!(marked(&plan)[..], [line] if line.contains("0.5.0")), "{plan}");
    }
}

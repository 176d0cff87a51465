//! `.tfmesh.toml`, `init`, and choosing pins by source and by path.

use crate::world::{SAMPLE, World, utf16};

/// Each pin that would move, as `NAME=VERSION`.
fn moves(world: &World, options: &str, variables: &[(&str, &str)]) -> String {
    let plan = world.run_with(format!("plan --json {options}").trim(), variables).succeeded().json();
    let due = plan["pins"].as_array().unwrap().iter().filter(|pin| pin["action"] != "none");
    Vec::from_iter(due.map(|pin| format!("{}={}", pin["name"].as_str().unwrap(), pin["to"].as_str().unwrap())))
        .join(" ")
}

#[test]
fn init_writes_a_file_that_works_with_its_examples_on_and_never_replaces_one() {
    let world = World::new(SAMPLE);
    world.run("init").succeeded().printed("Wrote .tfmesh.toml");
    let written = world.read(".tfmesh.toml");
    assert!(moves(&world, "", &[]).contains("azurerm=2.0.0"));

    let is_example = |line: &&str| line.contains(" = ") || line.contains("[[rule]]");
    let examples_on = String::from_iter(
        written.lines().filter(is_example).map(|line| format!("{}\n", line.trim_start_matches("# "))),
    );
    world.unit.write(".tfmesh.toml", &examples_on);
    world.run("plan").succeeded();
    world.run("init").refused("exists already");
    assert_eq!(world.read(".tfmesh.toml"), examples_on);
}

#[test]
fn a_flag_overrides_a_variable_which_overrides_the_file_above() {
    let world = World::new(SAMPLE);
    world
        .unit
        .write("../.tfmesh.toml", "\u{feff}# Ours\r\nexclude-prerelease = true\r\nsource = 'hashicorp/azurerm'\r\n");
    let off = [("TFMESH_EXCLUDE_PRERELEASE", "false")];
    assert_eq!(moves(&world, "", &[]), "azurerm=2.0.0");
    assert_eq!(moves(&world, "", &off), "azurerm=3.0.0-beta1");
    assert_eq!(moves(&world, "--exclude-prerelease", &off), "azurerm=2.0.0");
    assert_eq!(moves(&world, "--exclude-prerelease=false", &[]), "azurerm=3.0.0-beta1");
    assert_eq!(moves(&world, "", &[("TFMESH_SOURCE", "*/aws terraform")]), "terraform=1.1.4 aws=3.73.0 consul=0.5.1");
    assert_eq!(moves(&world, "--source HashiCorp/consul/*", &[("TFMESH_SOURCE", "terraform")]), "consul=0.5.1");
    world.run("plan --source acme/typo").refused("no pin has a source that --source matches");
}

#[test]
fn exclusions_and_rules_go_by_paths_from_the_files_own_folder_and_a_later_rule_wins() {
    let world = World::new("");
    for folder in ["live/prod", "live/dev", "examples/one"] {
        world.unit.write(&format!("{folder}/main.tf"), SAMPLE);
    }
    let rules = "[[rule]]\npath = '/live/'\nignore = true\n[[rule]]\npath = 'live/dev'\nsource = 'hashicorp/aws'\nignore = false\n";
    world.unit.write(".tfmesh.toml", &format!("terraform-file-pattern = '**/*.tf'\nexclude = ['examples/']\n{rules}"));
    assert_eq!(moves(&world, "", &[]), "aws=3.73.0");
    assert_eq!(moves(&world, "--terraform-folder live/prod/../dev", &[]), "aws=3.73.0");
    assert_eq!(moves(&world, "--exclude live --source terraform", &[]), "terraform=1.1.4");
    world.run("plan").succeeded().printed(".tfmesh.toml:3 ignores this pin");
}

#[test]
fn a_fault_in_the_file_is_named_with_its_line() {
    let world = World::new(SAMPLE);
    for (text, cause) in [
        ("\n\nmax_bump = 'minor'", ".tfmesh.toml:3: unknown key `max_bump`"),
        ("[[rule]]\nsource = 'a'\nignored = true", ".tfmesh.toml:3: unknown key `ignored`"),
        ("\nranges = 'wide'", ".tfmesh.toml:2: \"wide\" is not keep, widen or bump"),
        ("\n[[rule]]\nignore = true", ".tfmesh.toml:2: a rule needs `source` or `path`"),
        ("[[rule]]\nsource = 'a'", "a rule needs `max-bump`"),
        ("[[rule]]\nsource = 'a'\nconstraint = '^1'", "`constraint` is not valid"),
        ("mirror = 'https://user:s3cret@git.test'", "cannot set `mirror`"),
        ("auto-approve = true", "cannot set `auto-approve`"),
        ("force = true", "cannot set `force`"),
        ("var = ['GITHUB_TOKEN=s3cret']", "cannot set `var`"),
    ] {
        world.unit.write(".tfmesh.toml", text);
        assert_eq!(world.run("apply --auto-approve --json").refused(cause).json()["ok"], false);
    }
    assert_eq!(world.read("main.tf"), SAMPLE);
}

#[test]
fn a_file_that_is_not_utf8_is_refused_with_the_fix() {
    let world = World::new(SAMPLE);
    for (bytes, cause) in [
        (utf16("lock = true\n"), ".tfmesh.toml:1: the file is UTF-16 or UTF-32; save it as UTF-8"),
        (b"lock = true\n# caf\xe9\n".to_vec(), ".tfmesh.toml:2: the file is not UTF-8; save it as UTF-8"),
        (b"# ours\rlock = true\r".to_vec(), "CR alone; save it with LF or CRLF"),
    ] {
        std::fs::write(world.unit.path("unit/.tfmesh.toml"), bytes).unwrap();
        world.run("plan").refused(cause);
    }
}

#[test]
fn a_switchs_variable_takes_the_originals_words() {
    let world = World::new(SAMPLE);
    for (word, is_on) in [("Y", true), ("t", true), ("ON", true), ("n", false), ("F", false), ("0", false)] {
        assert_eq!(world.run_with("get modules", &[("TFMESH_JSON", word)]).succeeded().stdout.starts_with('{'), is_on);
    }
    assert_eq!(world.run_with("get modules", &[("TFMESH_JSON", "s3cret")]).printed("true or false").code, Some(2));
}

#[test]
fn get_and_set_take_the_files_switches_as_flags() {
    let world = World::new(SAMPLE);
    world.unit.write(".tfmesh.toml", "exclude-prerelease = true\nignore-constraints = true\n");
    assert_eq!(world.get("get provider azurerm versions"), "2.0.0 1.9.0");
    assert_eq!(world.get("get provider azurerm versions --exclude-prerelease=false --top 1"), "3.0.0-beta1");
    world.run("set provider azurerm version 3.0.0-beta1").refused("`exclude-prerelease` in .tfmesh.toml is set");
    world.run("set module consul version 0.11.0 --ignore-constraints=false").refused("constraint comment");
    assert_eq!(world.read("main.tf"), SAMPLE);
    world.run("set provider azurerm version 3.0.0-beta1 --exclude-prerelease=false").succeeded();
    world.run("set module consul version 0.11.0").succeeded();
}

#[test]
fn get_and_set_obey_a_rules_constraint_as_plan_does() {
    let world = World::new(SAMPLE);
    world.unit.write(".tfmesh.toml", "[[rule]]\nsource = '*/aws'\nconstraint = '>= 0.5, < 3.73'\n");
    assert!(moves(&world, "--ignore-constraints", &[]).contains("aws=3.72.0"));
    assert_eq!(world.get("get provider aws versions --allowed"), "3.72.0 3.71.0 3.9.0");
    assert_eq!(world.get("get provider aws constraint"), "~>3.0, >= 0.5, < 3.73");
    assert_eq!(world.get("get provider azurerm constraint"), "");
    assert_eq!(world.get("get module consul lower_constraint"), "0.5");
    assert_eq!(world.get("get module consul upper_constraint"), "0.6.0");
    for flag in ["--what-if", "--ignore-constraints"] {
        let refusal = world.run(&format!("set provider aws version 3.73.0 {flag}"));
        refusal.refused("3.73.0 is outside `>= 0.5, < 3.73`").printed(".tfmesh.toml:1");
    }
    assert_eq!(world.read("main.tf"), SAMPLE);
    world.run("set provider aws version 3.72.0").succeeded();
    world.run("set provider aws version 3.73.0 --force").succeeded();
}

#[test]
fn a_source_pattern_may_name_the_host_that_a_pin_leaves_out() {
    let world = World::new(&SAMPLE.replace("hashicorp/consul/aws", "hashicorp/consul/aws//sub"));
    for version in ["0.5.0", "0.5.1"] {
        world.put_module("registry.terraform.io/hashicorp/consul/aws", version, &[("sub/main.tf", "")]);
    }
    world.unit.write("terragrunt.hcl", "terraform {\n  source = \"tfr:///hashicorp/consul/aws?version=0.5.1\"\n}\n");
    world
        .unit
        .write(".tfmesh.toml", "[[rule]]\nsource = 'registry.terraform.io/hashicorp/aws'\nconstraint = '< 3.73'\n");
    assert_eq!(moves(&world, "--target provider aws", &[]), "aws=3.72.0");
    assert_eq!(moves(&world, "--source Registry.terraform.io/hashicorp/consul/aws", &[]), "consul=0.5.1 unit=0.11.0");
    assert_eq!(moves(&world, "--source registry.terraform.io/*//sub", &[]), "consul=0.5.1");
    // The implied host is the tool's own, and only a pattern that names a host sees it.
    world.run("plan --source registry.opentofu.org/*").refused("no pin has a source");
    assert_eq!(moves(&world, "--source *terraform*", &[]), "terraform=1.1.4");
}

#[test]
fn a_bad_value_is_named_with_the_place_that_set_it() {
    let world = World::new(SAMPLE);
    world.unit.write(".tfmesh.toml", "platform = 'linux'\n");
    let bad_step = [("TFMESH_PLAN_MAX_BUMP", "tiny")];
    assert_eq!(world.run("lock").printed("bad value for `platform` in .tfmesh.toml").code, Some(2));
    assert_eq!(world.run_with("plan", &bad_step).printed("bad value for TFMESH_PLAN_MAX_BUMP").code, Some(2));
    assert_eq!(world.run_with("plan --max-bump huge", &bad_step).printed("bad value for --max-bump").code, Some(2));
    world.run_with("get modules", &[("TFMESH_MAX_BUMP", "tiny"), ("TF_ENGINE_MIRROR", "?")]).succeeded();
}

//! Evaluating Terragrunt's files.
#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

use std::fs;

use tempfile::TempDir;
use tf_config::Text;
use tf_config::terragrunt::Configs;

const ROOT: &str = r#"locals {
  base = "git::x"
  tags = { vpc = "v1.2.0" }
}
a = "${path_relative_to_include()} ${path_relative_from_include()} ${basename(get_parent_terragrunt_dir())}"
"#;

fn repository(config: &str) -> TempDir {
    let root = tempfile::tempdir().unwrap();
    fs::create_dir_all(root.path().join("repo/live/app")).unwrap();
    for (name, text) in [(".git", ""), ("root.hcl", ROOT), ("b.hcl", "a = \"b\""), ("live/app/terragrunt.hcl", config)]
    {
        fs::write(root.path().join("repo").join(name), text).unwrap();
    }
    root
}

fn attribute_a(root: &TempDir, configs: &Configs) -> Result<Text, String> {
    let found = configs.unit(&root.path().join("repo/live/app")).and_then(|unit| unit.unwrap().attribute("a"));
    found.map(|found| found.map(|found| found.text).unwrap_or_default()).map_err(|error| error.to_string())
}

#[test]
fn literals_locals_includes_and_paths_are_evaluated() {
    let root = "include \"root\" { path = find_in_parent_folders(\"root.hcl\") }\n";
    for (config, expected) in [
        ("\u{feff}a = (\r\n\"x\\n$${y}\" # z\r\n)", "x\n${y}"),
        ("locals {\nb = run_cmd(\"x\")\nc = local.d\nd = \"d\"\n}\na = <<E\n${local[\"c\"]}\nE", "d\n"),
        (root, "live/app ../.. repo"),
        (&format!("{root}a = include.root.locals.tags.vpc"), "v1.2.0"),
        (&format!("{root}include \"b\" {{ path = \"${{get_repo_root()}}/b.hcl\" }}\na = null"), "b"),
        ("include {\npath = \"../../b.hcl\"\nmerge_strategy = \"no_merge\"\n}", ""),
        (
            "a = read_terragrunt_config(\"${dirname(find_in_parent_folders(\"b.hcl\"))}/root.hcl\").locals.base",
            "git::x",
        ),
        ("a = find_in_parent_folders(\"absent.hcl\", get_path_from_repo_root())", "live/app"),
    ] {
        assert_eq!(attribute_a(&repository(config), &Configs::default()).unwrap().as_str(), expected, "{config}");
    }
}

#[test]
fn a_part_of_a_value_leads_to_its_bytes_in_a_file_that_is_read_once() {
    let root = repository(
        "include { path = \"../../root.hcl\" }\na = \"${include.locals.base}?ref=${include.locals.tags[\"vpc\"]}\"",
    );
    let configs = Configs::default();
    attribute_a(&root, &configs).unwrap();
    fs::remove_file(root.path().join("repo/root.hcl")).unwrap();

    let text = attribute_a(&root, &configs).unwrap();
    assert_eq!(text.as_str(), "git::x?ref=v1.2.0");
    let (file, span) = text.origin(12..17).unwrap();
    assert_eq!((file.path.ends_with("root.hcl"), &ROOT[span]), (true, "1.2.0"));
    assert!(text.origin(7..17).is_none());
}

#[test]
fn what_cannot_be_worked_out_is_refused_with_its_place_and_the_reason() {
    let chain = |count: usize, value: &str| {
        let locals = (0..count).map(|n| format!("l{n} = {}\n", value.replace('N', &format!("${{local.l{}}}", n + 1))));
        format!("a = local.l0\nlocals {{\n{}l{count} = \"\"\n}}", String::from_iter(locals))
    };
    for (config, cause) in [
        ("\na = run_cmd(\"x\")", "terragrunt.hcl:2: `run_cmd()` is not evaluated"),
        ("a = true ? \"x\" : \"y\"", "conditions are not evaluated"),
        ("a = local.b", "`b` is not defined"),
        ("a = local.b\nlocals {\nb = local.c\nc = \"${local.b}\"\n}", "depends on itself"),
        ("a = read_terragrunt_config(\"terragrunt.hcl\").a", "depends on itself"),
        ("include { path = path_relative_to_include() }", "depends on itself"),
        ("include { path = \"absent.hcl\" }", "cannot read"),
        (&chain(100, "\"N\""), "over the limit of 50 levels"),
        (&chain(20, "\"NNNN\""), "4 MiB of expressions"),
        (&chain(10_000, "1"), "over the limit of 10000 locals"),
    ] {
        let error = attribute_a(&repository(config), &Configs::default()).err().unwrap();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn the_same_include_path_leads_each_unit_to_its_own_file() {
    let found = r#"find_in_parent_folders("env.hcl")"#;
    for (path, expected) in [
        (found.to_owned(), ["one/env", "one/env", "two/env"]),
        (format!(r#""${{dirname({found})}}/x.hcl""#), ["one/x", "one/x", "two/x"]),
        (format!(r#""${{dirname({found})}}/${{local.name}}/own.hcl""#), ["one/a/own", "one/b/own", "two/c/own"]),
        (
            format!(r#""${{dirname({found})}}/${{basename(abspath("."))}}/own.hcl""#),
            ["one/a/own", "one/b/own", "two/c/own"],
        ),
        (r#"find_in_parent_folders("absent.hcl", "own.hcl")"#.to_owned(), ["one/a/own", "one/b/own", "two/c/own"]),
    ] {
        let (root, configs) = (tempfile::tempdir().unwrap(), Configs::default());
        let units = ["one/a", "one/b", "two/c"];
        for unit in units {
            fs::create_dir_all(root.path().join(unit)).unwrap();
            let text = format!("locals {{ name = {:?} }}\ninclude {{ path = {path} }}", &unit[4..]);
            fs::write(root.path().join(unit).join("terragrunt.hcl"), text).unwrap();
        }
        for name in ["one/env", "two/env", "one/x", "two/x", "one/a/own", "one/b/own", "two/c/own"] {
            fs::write(root.path().join(format!("{name}.hcl")), format!("a = {name:?}")).unwrap();
        }
        let included = |unit| configs.unit(&root.path().join(unit)).unwrap().unwrap().attribute("a").unwrap().unwrap();
        assert_eq!(units.map(|unit| included(unit).text.as_str().to_owned()), expected, "{path}");
    }
}

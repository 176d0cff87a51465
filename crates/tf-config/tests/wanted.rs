//! The version that a folder asks for.
#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

use std::fs;
use std::path::Path;

use tf_config::{Inputs, Loader, Location, Part, Root, Wanted};
use tf_versions::Request;
use tf_versions::Tool::{self, OpenTofu, Terraform};

fn load(tool: Tool, folder: &Path) -> Root {
    Loader::new(Inputs::default()).load(&Location::of_folder(folder), |_| tool)
}

/// Asks for the folder `unit`. `@X` in a file stands for a block that requires X.
fn ask(tool: Tool, files: &[(&str, &str)]) -> String {
    let root = tempfile::tempdir().unwrap();
    let root_path = root.path().canonicalize().unwrap();
    let unit = root_path.join("unit");
    for (name, text) in files {
        let block = text.strip_prefix('@').map(|wish| format!("terraform {{\n  required_version = \"{wish}\"\n}}\n"));
        fs::create_dir_all(unit.join(name).parent().unwrap()).unwrap();
        fs::write(unit.join(name), block.as_deref().unwrap_or(text)).unwrap();
    }
    let root = load(tool, &unit);
    let unknown = root.unknowns().find(|unknown| [Part::VersionFile, Part::File].contains(&unknown.part));
    let answer = match (root.wanted(), unknown) {
        (Ok(Some(Wanted { request: Request::Exact(exact), .. })), _) => exact.to_string(),
        (_, Some(unknown)) => unknown.to_string(),
        (Ok(wanted), None) => wanted.map_or("nothing".into(), |wanted| wanted.request.to_string()),
        (Err(error), None) => error.to_string(),
    };
    answer.replace(unit.to_str().unwrap(), "").replace('\\', "/")
}

#[test]
fn the_nearest_version_file_wins() {
    let above = ("../.terraform-version", "1.4.0");
    assert_eq!(ask(Terraform, &[above, (".tool-versions", "nodejs 20.1.0")]), "1.4.0");
    assert_eq!(ask(Terraform, &[above, (".tool-versions", "opentofu 1.8.0\nterraform\t1.5.7 1.5.6 # old")]), "1.5.7");
    assert_eq!(ask(Terraform, &[(".terraform-version", "1.6.0"), (".tool-versions", "terraform 1.5.7")]), "1.6.0");
    assert_eq!(ask(OpenTofu, &[above, (".opentofu-version", "1.8.1")]), "1.8.1");
    assert_eq!(ask(OpenTofu, &[above, ("main.tf", "")]), "nothing");
}

#[test]
fn a_version_file_is_read_as_people_save_it_or_refused_with_the_cause() {
    for text in ["v1.5.7\r\n", "\u{feff}1.5.7", "# ours\n\n  1.5.7 # since May\n\n", "1.5.7\r"] {
        assert_eq!(ask(Terraform, &[(".terraform-version", text)]), "1.5.7", "{text:?}");
    }
    for (text, cause) in [
        ("1.5", ":1: 1.5 could mean 1.5.0 or the newest 1.5.x"),
        ("1.5.7\n1.6.0", ":2: this is a second version"),
        ("\n", ":1: the file is empty"),
        ("1\0.\x005\0", ":1: the file is UTF-16"),
        ("\nnewest", ":2: it is not a version"),
        ("min-required", ":1: min-required needs a constraint"),
        ("latest:(", ":1: what follows `latest:`"),
    ] {
        let error = ask(Terraform, &[(".terraform-version", text)]);
        assert!(error.starts_with(&format!("/.terraform-version{cause}")), "{error}");
    }
}

#[test]
fn every_required_version_counts_together() {
    let files = [
        ("a.tf", "@>= 1.3"),
        (
            "b.tf.json",
            r#"{"terraform": [{"//": "x"}, {"required_version": "< 2"}], "module": {"m": {"source": "../m"}}}"#,
        ),
        ("../m/main.tf", "module \"self\" { source = \"./\" }\nmodule \"gone\" { source = \"./gone\" }"),
        ("../m/versions.tf", "@!= 1.4.0"),
        (".hidden.tf", "@0.1.0"),
        ("a.tf.bak", "@0.1.0"),
        ("unused/main.tf", "@0.1.0"),
        ("c.tofu", "@0.1.0"),
    ];
    assert_eq!(ask(Terraform, &files), ">= 1.3, < 2, != 1.4.0");
    assert_eq!(ask(Terraform, &[("a.tf", "@>= 1.3"), ("b.tf", "@1.5")]), "1.5.0");
    assert_eq!(ask(Terraform, &[(".terraform-version", "latest"), ("a.tf", "@< 1.6")]), "latest, < 1.6");
}

#[test]
fn the_last_override_replaces_a_constraint_and_a_source() {
    assert_eq!(ask(Terraform, &[("z.tf", "@1.0.0"), ("a_override.tf", "@1.1.0"), ("override.tf", "@1.2.0")]), "1.2.0");
    assert_eq!(ask(Terraform, &[("z.tf", "@1.0.0"), ("override.tf", "terraform {}")]), "1.0.0");
    let calls = [("a.tf", "module m { source = \"./a\" }"), ("override.tf", "module m { source = \"./b\" }")];
    assert_eq!(ask(Terraform, &[calls[0], calls[1], ("a/m.tf", "@1.0.0"), ("b/m.tf", "@1.1.0")]), "1.1.0");
}

#[test]
fn opentofu_has_files_of_its_own() {
    let files = [("main.tf", "@1.5.7"), ("main.tofu", "@1.8.1")];
    assert_eq!([ask(Terraform, &files), ask(OpenTofu, &files)], ["1.5.7", "1.8.1"]);
    assert_eq!(ask(OpenTofu, &[files[0], (".opentofu-version", "1.12.0")]), "1.12.0");
    assert_eq!(ask(OpenTofu, &[files[0], ("own.tofu", "@~> 1.12")]), "~> 1.12");
    assert!(ask(OpenTofu, &[files[0], (".opentofu-version", "1.11.5")]).starts_with("no version can"));
}

#[test]
fn a_conflict_names_both_places() {
    assert_eq!(
        ask(Terraform, &[("a.tf", "@>= 1.6"), ("b.tf", "@< 3"), ("c.tf", "@~> 1.5.0")]),
        "no version can satisfy `>= 1.6` at /a.tf:2 and `~> 1.5.0` at /c.tf:2; change one of them"
    );
    assert_eq!(
        ask(Terraform, &[(".terraform-version", "1.5.7"), ("a.tf", "@>= 1.6")]),
        "no version can satisfy `1.5.7` at /.terraform-version:1 and `>= 1.6` at /a.tf:2; change one of them"
    );
}

#[test]
fn whatever_terraform_accepts_is_read() {
    for text in [
        "\u{feff}terraform {\r\n  required_version = \"1.5.7\" // \"2\"\r\n}",
        "/* terraform { required_version = \"2\" } */ terraform { required_version = (\"1.5.7\") }",
        "terraform {\n required_version = <<-V\n  1.5.7\n  V\n}",
        "terraform {\n required_providers {\n a = { configuration_aliases = [a.b] }\n}\n required_version = \"1.5.7\"\n}",
        "locals {\n a = { b = 1, b = 99999999999999999999999 }\n c = provider::a::b(1)\n}\nterraform { required_version = \"1.5.7\" }",
        "locals {\n a = <<E\n$${ ${<<E\nb\nE\n}\n\u{a0}E\n}\nterraform { required_version = \"1.5.7\" }",
        "terraform { required_version = null }\nterraform { required_version = \"1.5.7\" }",
        "locals {\n a = <<E\nterraform { required_version = \"2\" }\nE\n}\nterraform { required_version = \"1.5.7\" }",
    ] {
        assert_eq!(ask(Terraform, &[("main.tf", text)]), "1.5.7", "{text}");
    }
}

#[test]
fn a_broken_file_is_named_with_its_line_unless_a_version_file_decides() {
    let deep = format!("a = {}", "[".repeat(100_000));
    for (name, text, cause) in [
        ("main.tf", "\nterraform {\n", "2: this block is never closed"),
        ("main.tf", "a = 1\nb = \"x\n", "2: this string is never closed"),
        ("main.tf", "a = 1 b = 2", "1: expected the end of the line"),
        ("main.tf", "a = 1\n<<<<<<< HEAD\n", "2: a heredoc starts"),
        ("main.tf", "# a\rterraform {}\r", "1: the file's lines end in CR alone"),
        ("main.tf", "@^1.5", "2: required_version: it is not a version or a constraint"),
        ("main.tf", &deep, "1: this is nested over 100 deep"),
        ("main.tf.json", "{\n\n\"a\" 1}", "3: the file is not JSON"),
    ] {
        let error = ask(Terraform, &[(name, text)]);
        assert!(error.starts_with(&format!("/{name}:{cause}")), "{error}");
        assert_eq!(ask(Terraform, &[(name, text), (".terraform-version", "1.5.7")]), "1.5.7");
    }
}

#[test]
fn mise_counts_last_in_its_folder_and_only_inside_the_repository() {
    for (text, expected) in [
        ("\u{feff}[tools]\r\nterraform = '1.8.2' # ours\r\n", "1.8.2"),
        ("tools.terraform = [\"1.8\", \"1.7.0\"]", "latest, ~> 1.8.0"),
        ("[tools]\n\"aqua:hashicorp/terraform\" = { version = \"1\" }", "latest, ~> 1.0"),
        ("[tools]\nterraform = { version = \"1.8.2\", os = [\"plan9\"] }", "nothing"),
        ("[env]\nterraform = \"1.8.2\"\n[tools]\nterraform-docs = \"0.1.0\"", "nothing"),
        ("[tools]\nterraform = 1.10", "/mise.toml:2: write the version in quotes"),
    ] {
        assert_eq!(ask(Terraform, &[("mise.toml", text)]), expected, "{text}");
    }
    let mise = "[tools]\nterraform = \"1.8.2\"";
    assert_eq!(ask(Terraform, &[("mise.toml", mise), ("../.tool-versions", "terraform 1.5.7")]), "1.8.2");
    assert_eq!(ask(Terraform, &[("mise.toml", mise), (".tool-versions", "terraform 1.5.7")]), "1.5.7");
    assert_eq!(ask(Terraform, &[("../mise.toml", mise), ("../.git", ""), ("main.tf", "")]), "1.8.2");
    assert_eq!(ask(Terraform, &[("../mise.toml", mise), (".git", "")]), "nothing");
}

#[test]
fn a_version_files_entry_has_the_span_of_the_version() {
    for (name, text) in [
        (".terraform-version", "\u{feff}# 1.5.7\r\n 1.8.2\r\n"),
        (".tool-versions", "go 1.0.0\nterraform  1.8.2 1.5.7"),
        ("mise.toml", "\u{feff}[tools]\nterraform = { version = \"1.8.2\" }"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join(name), text).unwrap();
        let file = load(Terraform, folder.path()).version_file.unwrap();
        assert_eq!(&text[file.entry().unwrap().span.clone()], "1.8.2");
    }
}

#[test]
fn terragrunts_constraint_is_read_from_json_and_can_conflict() {
    let json = r#"{"locals": {"v": "1.5.7"}, "terraform_version_constraint": "= ${local.v}"}"#;
    assert_eq!(ask(Terraform, &[("terragrunt.hcl.json", json)]), "1.5.7");
    assert_eq!(
        ask(Terraform, &[("terragrunt.hcl.json", json), (".terraform-version", "latest:^1.9")]),
        "no version can satisfy `latest:^1.9` at /.terraform-version:1 and `= 1.5.7` at /terragrunt.hcl.json:1; change \
         one of them"
    );
}

#[test]
fn thousands_of_clauses_are_combined_up_to_the_limit() {
    let exclusions = |count| {
        String::from_iter((0..count).map(|patch| format!("terraform {{ required_version = \"!= 1.0.{patch}\" }}\n")))
    };
    assert_eq!(ask(Terraform, &[("a.tf", &exclusions(9_000)), ("b.tf", "@= 1.0.9000")]), "1.0.9000");
    assert!(ask(Terraform, &[("a.tf", &exclusions(9_000)), ("b.tf", "@= 1.0.70")]).contains("`!= 1.0.70` at /a.tf:71"));
    assert!(ask(Terraform, &[("a.tf", &exclusions(10_001))]).contains("over the limit of 10000 clauses"));
}

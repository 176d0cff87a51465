//! A hook's `suppress_stdout`, which Terragrunt itself ignores for a command that goes through an engine.

use end_to_end::built;
use end_to_end::terragrunt::{ENGINE, Unit, engine_block};

const SECRET: &str = "hunter2";

fn applied() -> Unit {
    let unit = Unit::new(&format!("output \"password\" {{\n  value = \"{SECRET}\"\n  sensitive = true\n}}\n"));
    unit.run(&["apply", "-auto-approve"]).succeeded().never_printed(SECRET);
    unit
}

fn hook(kind: &str, attributes: &str) -> String {
    let runs = r#"commands = ["validate"]
        execute = ["terraform", "output", "-json"]"#;
    format!("terraform {{\n{kind} \"read\" {{\n{runs}\n{attributes}\n}}\n}}\n")
}

#[test]
fn a_hooks_stdout_is_shown_exactly_where_terragrunt_alone_shows_it() {
    let unit = applied();
    let (loud, quiet) = (hook("after_hook", ""), hook("after_hook", "suppress_stdout = true"));
    let include = "include \"root\" { path = \"../root.hcl\" }\n";
    let by_a_local = hook("before_hook", "suppress_stdout = local.quiet") + "locals { quiet = true }\n";
    for (own, root, is_shown) in [
        (quiet.clone(), "", false),
        (loud.clone(), "", true),
        (hook("before_hook", "suppress_stdout = false"), "", true),
        (by_a_local, "", false),
        (include.into(), &*quiet, false),
        (format!("{include}{quiet}"), &*loud, false),
        (format!("{include}{loud}"), &*quiet, true),
    ] {
        unit.write("../root.hcl", root);
        unit.write("terragrunt.hcl", &(engine_block(&built(ENGINE), "") + &own));
        for arguments in [&["validate", "--no-engine"][..], &["validate"]] {
            let outcome = unit.run(arguments).succeeded().printed("Executing hook: read");
            assert_eq!(outcome.to_string().contains(SECRET), is_shown, "{own}{root}{arguments:?}: {outcome}");
        }
    }
}

#[test]
fn an_autoincludes_hook_replaces_the_units_own() {
    let unit = applied();
    for (own, autoinclude, is_shown) in [("", "suppress_stdout = true", false), ("suppress_stdout = true", "", true)] {
        unit.write("terragrunt.hcl", &(engine_block(&built(ENGINE), "") + &hook("after_hook", own)));
        unit.write("terragrunt.autoinclude.hcl", &hook("after_hook", autoinclude));
        for engine in ["--no-engine=true", "--no-engine=false"] {
            let outcome = unit.run(&["validate", "--experiment", "stack-dependencies", engine]).succeeded();
            assert_eq!(outcome.to_string().contains(SECRET), is_shown, "{own}{engine}: {outcome}");
        }
    }
}

#[test]
fn it_is_withheld_where_the_engine_cannot_tell() {
    let unit = applied();
    unit.configure(&hook("after_hook", r#"suppress_stdout = get_env("QUIET") == "yes""#));
    unit.run_with(&["validate"], &[("QUIET", "yes")]).succeeded().never_printed(SECRET).printed("is withheld");
}

#[test]
fn the_file_that_terragrunt_was_given_decides() {
    let unit = applied();
    unit.configure(&hook("after_hook", ""));
    unit.write("other.hcl", &(engine_block(&built(ENGINE), "") + &hook("after_hook", "suppress_stdout = true")));
    unit.run(&["validate", "--config", "other.hcl"]).succeeded().printed("Executing hook").never_printed(SECRET);
}

#[test]
fn a_terragrunt_that_a_hook_started_is_not_taken_for_that_hook() {
    let variables = [("TG_CTX_HOOK_NAME", "outer"), ("TG_CTX_COMMAND", "plan")];
    applied().run_with(&["show"], &variables).succeeded().printed("password");
}

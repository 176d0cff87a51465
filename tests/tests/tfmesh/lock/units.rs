//! A unit's lock file follows what Terragrunt really puts into the working copy.

use super::estate::{Estate, LOCK, requires};

const APPLY: &str = "apply --lock --auto-approve --recursive";
const INCLUDE: &str =
    "include \"root\" {\n  path = find_in_parent_folders(\"root.hcl\")\n  merge_strategy = \"deep\"\n}\n";

fn generated(path: &str, contents: &str, more: &str) -> String {
    format!("{{\npath = \"{path}\"\nif_exists = \"overwrite\"\n{more}\ncontents = <<E\n{contents}E\n}}\n")
}

#[test]
fn a_computed_entry_of_required_providers_is_listed_and_the_lock_file_stays() {
    let entry = r#""null = { source = \"acme/null\", version = \"3.2.4\" }""#;
    let locals = format!("locals {{\n  entries = true ? {entry} : \"\"\n}}\n");
    for block in ["required_providers { ${local.entries} }", "required_providers {\n${local.entries}\n}"] {
        let estate = Estate::new("terraform", "");
        estate.offer(&format!("{}/hashicorp/null", estate.host), &["3.2.4"]);
        let file = generated("versions.tf", &format!("terraform {{\n{block}\n}}\n"), "");
        estate.unit.write("app/terragrunt.hcl", &format!("{locals}generate \"versions\" {file}"));
        estate.unit.write("app/main.tf", "resource \"null_resource\" \"a\" {}\n");
        let lock = estate.lock_unit_for_real("app");

        estate.run(APPLY).succeeded().printed("app/terragrunt.hcl").printed("1 not judged");
        estate.run("lock --recursive").printed("app/terragrunt.hcl");
        assert_eq!(estate.read(&format!("app/{LOCK}")), lock);
    }
}

#[test]
fn a_providers_pin_stays_with_a_lock_file_that_a_computed_part_shares() {
    let estate = Estate::new("terraform", "");
    let file = generated("more.tf", "${lower(\"provider \\\"null\\\" { version = \\\"3.2.4\\\" }\")}\n", "");
    estate.unit.write("app/terragrunt.hcl", &format!("generate \"more\" {file}"));
    estate.unit.write("app/main.tf", &requires("3.2.4"));
    let lock = estate.lock_unit_for_real("app");
    estate.run(APPLY).succeeded().printed("the lock file also depends on").printed("0 due");
    assert_eq!(estate.read(&format!("app/{LOCK}")), lock);
    estate.terragrunt("app", &["init", "-lockfile=readonly"]);
}

#[test]
fn generate_counts_as_it_does_for_terragrunt() {
    let ceiling = |path: &str, more: &str| generated(path, &provider_below("4.0"), more);
    let nothing = generated("ceiling.tf", "\n", "");
    let from_root = format!("generate \"it\" {}", ceiling("ceiling.tf", ""));
    let disabled_attribute = ceiling("ceiling.tf", "disable = true");
    let overriding = generated("pins_override.tf", &requires("3.2.4"), "");
    for (root, own, main_tf, locked) in [
        (from_root.clone(), String::new(), requires("3.2.4"), "3.3.0"),
        (format!("generate \"it\" {disabled_attribute}"), String::new(), requires("3.2.4"), "4.0.0"),
        (format!("generate = {{\nit = {disabled_attribute}}}\n"), String::new(), requires("3.2.4"), "4.0.0"),
        (from_root.clone(), format!("generate \"it\" {nothing}"), requires("3.2.4"), "4.0.0"),
        (from_root.clone(), format!("generate = {{\nit = {nothing}}}\n"), requires("3.2.4"), "4.0.0"),
        (format!("generate \"it\" {overriding}"), String::new(), requires("< 3.3"), "4.0.0"),
        (
            format!("generate \"it\" {}", generated("main.tf", &requires("3.2.4"), "")),
            String::new(),
            requires("< 3.3"),
            "4.0.0",
        ),
    ] {
        let estate = Estate::new("terraform", "");
        estate.unit.write("root.hcl", &root);
        estate.unit.write("app/terragrunt.hcl", &format!("{INCLUDE}{own}"));
        estate.unit.write("app/main.tf", &main_tf);
        estate.lock_unit_for_real("app");
        estate.run(APPLY).succeeded().printed(&format!("3.2.4 -> {locked}"));
        let ours = estate.read(&format!("app/{LOCK}"));
        assert_eq!(ours, estate.lock_unit_for_real("app"), "{root}{own}");
    }
}

fn provider_below(version: &str) -> String {
    format!("provider \"null\" {{\n  version = \"< {version}\"\n}}\n")
}

#[test]
fn the_working_copy_of_a_github_address_without_a_getter_is_found() {
    let estate = Estate::new("terraform", "");
    estate.remote_module(&[("v1.0.0", &provider_below("4.0"))]);
    let rewrite = format!(
        "[url \"file://{}\"]\ninsteadOf = https://github.com/acme/net.git\n",
        estate.unit.path("git/net").display()
    );
    estate.unit.write("../home/.gitconfig", &rewrite);
    estate.unit.write(
        "app/terragrunt.hcl",
        "terraform {\n  source = \"https://github.com/acme/net.git//sub?ref=v1.0.0\"\n}\n",
    );
    estate.unit.write("app/versions.tf", &requires("3.2.4"));
    estate.lock_unit_for_real("app");
    estate.run(APPLY).succeeded().printed("3.2.4 -> 3.3.0").never_printed("not checked");
    let ours = estate.read(&format!("app/{LOCK}"));
    assert_eq!(ours, estate.lock_unit_for_real("app"));
}

#[test]
fn a_lock_file_without_a_header_goes_by_its_hosts() {
    let estate = Estate::new("tofu", &requires("3.2.4"));
    let without_header = |lock: String| lock[lock.find("provider \"").unwrap()..].to_owned();
    estate.unit.write(LOCK, &without_header(estate.lock_for_real()));
    estate.server.take_requests();
    estate.run(APPLY).succeeded();
    assert!(estate.server.take_requests().iter().all(|request| request.headers["host"] == estate.host));
    let ours = estate.read(LOCK);
    assert_eq!(without_header(ours), without_header(estate.lock_for_real()));
}

#[test]
fn no_lookup_is_repeated_when_a_lock_file_fails() {
    let estate = Estate::new("terraform", &requires("3.2.4"));
    estate.lock_for_real();
    estate.unit.write("broken/main.tf", &requires("3.2.4"));
    estate.unit.write(&format!("broken/{LOCK}"), "provider {");
    estate.server.take_requests();
    estate.run(APPLY).refused("malformed").printed("3.2.4 -> 4.0.0");
    let mut paths = Vec::from_iter(estate.server.take_requests().into_iter().map(|request| request.path));
    paths.sort();
    assert!(paths.windows(2).all(|pair| pair[0] != pair[1]), "{paths:#?}");
}

#[test]
fn init_works_although_terragrunt_has_cached_the_old_lock_file() {
    let local_source = "terraform {\n  source = \"../modules//net\"\n}\n";
    let elsewhere = "download_dir = \"${get_env(\"SANDBOX\")}/downloads\"\n";
    for (source, more) in [("", ""), (local_source, ""), ("", elsewhere), (local_source, elsewhere)] {
        let estate = Estate::new("terraform", "");
        estate.unit.write("root.hcl", &pin_in_root());
        estate.unit.write("app/terragrunt.hcl", &format!("{INCLUDE}{source}{more}"));
        estate.unit.write(if source.is_empty() { "app/main.tf" } else { "modules/net/main.tf" }, "");
        estate.terragrunt("app", &["init"]);
        estate.run(APPLY).succeeded();
        estate.terragrunt("app", &["init"]);
        assert_eq!(estate.locked("app", "null"), "4.0.0");
    }
}

fn pin_in_root() -> String {
    format!("generate \"it\" {}", generated("versions.tf", &requires("3.2.4"), ""))
}

#[test]
fn a_unit_without_a_lock_file_obeys_the_one_in_its_source() {
    let estate = Estate::new("terraform", &requires(">= 3.0, < 3.3"));
    estate.lock_for_real();
    estate.unit.write("main.tf", "");
    estate.unit.write("root.hcl", &pin_in_root());
    estate.unit.write("app/terragrunt.hcl", &format!("{INCLUDE}terraform {{\n  source = \"..\"\n}}\n"));
    estate.run(APPLY).succeeded().printed("`3.2.4` in the lock file of the source of app").printed("0 due");
    estate.unit.write("main.tf", &requires(">= 3.0"));
    estate.run("plan --recursive --upgrade").succeeded().printed("Root not checked: app");
}

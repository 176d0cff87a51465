//! Terragrunt's provider cache server, which works through a link and through no engine.

use end_to_end::providers::package;
use end_to_end::release::NATIVE;
use end_to_end::terragrunt::Unit;
use serde_json::json;

const ADVICE: &str = "add --no-engine and set TG_TF_PATH to the engine's link";

/// A unit with one provider, from a mirror on disk.
fn with_a_provider() -> Unit {
    let unit = Unit::new("terraform {\n required_providers {\n p = { source = \"registry.test/acme/p\" }\n }\n}\n");
    let (folder, zip) = ("../mirror/registry.test/acme/p", format!("terraform-provider-p_1.0.0_{NATIVE}.zip"));
    unit.write(&format!("{folder}/index.json"), &json!({ "versions": { "1.0.0": {} } }).to_string());
    unit.write(&format!("{folder}/1.0.0.json"), &json!({ "archives": { NATIVE: { "url": zip } } }).to_string());
    std::fs::write(unit.path("unit").join(folder).join(zip), package("p", "", &b"program"[..], false)).unwrap();
    let mirror = format!("provider_installation {{\n filesystem_mirror {{ path = {:?} }}\n}}\n", unit.path("mirror"));
    let host = "host \"registry.test\" {\n services = { \"providers.v1\" = \"/p/\" }\n}\n";
    unit.write("../home/.terraformrc", &format!("{mirror}{host}"));
    unit
}

#[test]
fn the_provider_cache_fails_with_advice_that_works() {
    let unit = with_a_provider();
    let (link, settings) = (unit.path("links/terraform"), unit.path("home/.terraformrc"));
    let common =
        [("TG_PROVIDER_CACHE_REGISTRY_NAMES", "registry.test"), ("TF_CLI_CONFIG_FILE", settings.to_str().unwrap())];
    let run = |arguments: &[&str], variable| unit.run_with(arguments, &[&common[..], &[variable]].concat());

    run(&["init", "--provider-cache"], ("UNUSED", "")).refused("423 Locked").printed(ADVICE);
    run(&["plan"], ("TG_PROVIDER_CACHE", "true")).refused(ADVICE);

    unit.engine(&["link", "../links"], &[]).succeeded();
    run(&["init", "--provider-cache", "--no-engine"], ("TG_TF_PATH", link.to_str().unwrap())).succeeded();
    assert!(unit.path("home/.cache/terragrunt/providers/registry.test/acme/p/1.0.0").is_dir());
}

#[test]
fn the_provider_cache_is_blamed_only_for_a_failed_init_while_it_is_on() {
    Unit::new("").run(&["init", "--provider-cache"]).succeeded().never_printed(ADVICE);
    let broken = Unit::new("resource {");
    broken
        .run_with(&["init", "--provider-cache=false"], &[("TG_PROVIDER_CACHE", "true")])
        .failed()
        .never_printed(ADVICE);
}

//! Finding a registry's service, and which token goes there.

use end_to_end::terminal::Dialogue;
use serde_json::json;

use crate::world::{SAMPLE, TOKEN, World};

const PRIVATE: &str = "module \"m\" {\n  source = \"my-reg.test/private/net/aws\"\n  version = \"1.0.0\"\n}\n";

/// The hosts that got any token, since the last call.
fn hosts_with_a_token(world: &World) -> Vec<String> {
    let requests =
        world.server.take_requests().into_iter().filter(|request| request.headers.contains_key("authorization"));
    Vec::from_iter(std::collections::BTreeSet::from_iter(requests.map(|request| request.headers["host"].clone())))
}

#[test]
fn a_relative_service_starts_from_where_discovery_was_redirected_to() {
    let world = World::new(&PRIVATE.replace("private", "acme"));
    world.put("redirect my-reg.test/.well-known/terraform.json", "https://git.test/registry/discovery.json");
    world.put("git.test/registry/discovery.json", json!({ "modules.v1": "modules/" }));
    world.put(
        "git.test/registry/modules/acme/net/aws/versions",
        json!({ "modules": [{ "versions": [{ "version": "1.4.0" }] }] }),
    );
    world.put("git.test/registry/modules/acme/net/aws/1.4.0/download", "./net.zip");
    world.put_bytes(
        "git.test/registry/modules/acme/net/aws/1.4.0/net.zip",
        end_to_end::modules::zip_of(&[("main.tf", "")]),
    );
    world.run("plan").succeeded().printed("= 1.4.0");
}

#[test]
fn a_service_on_a_second_host_gets_the_sources_token_unless_it_has_its_own() {
    let world = World::new(PRIVATE);
    world.publish("git.test/private/net/aws", "1.4.0");
    world.put("my-reg.test/.well-known/terraform.json", json!({ "modules.v1": "https://git.test/m/" }));
    world.run_with("plan", &[("TF_TOKEN_my__reg_test", TOKEN)]).succeeded().printed("= 1.4.0");
    world.run_with("plan", &[("TF_TOKEN_my__reg_test", "another"), ("TF_TOKEN_git_test", TOKEN)]).succeeded();

    world.put("my-reg.test/.well-known/terraform.json", json!({ "modules.v1": "http://git.test/m/" }));
    world.run_with("plan", &[("TF_TOKEN_my__reg_test", TOKEN)]).refused("without https");
}

#[test]
fn terragrunts_default_registry_and_its_token_are_obeyed_and_the_token_goes_nowhere_else() {
    let world = World::new(&PRIVATE.replace("my-reg.test/private", "acme"));
    for address in ["my-reg.test/private/net/aws", "git.test/acme/net/aws", "registry.terraform.io/acme/net/aws"] {
        world.publish(address, "1.4.0");
    }
    world.unit.write("terragrunt.hcl", "terraform { source = \"tfr:///private/net/aws?version=1.0.0\" }");
    world.unit.write("other/terragrunt.hcl", "terraform { source = \"tfr://git.test/acme/net/aws?version=1.0.0\" }");
    let variables = [("TG_TF_DEFAULT_REGISTRY_HOST", "my-reg.test"), ("TG_TF_REGISTRY_TOKEN", TOKEN)];
    let plan = "plan --terraform-file-pattern **/*.{tf,hcl}";
    world.run_with(plan, &variables).succeeded().printed("3 to upgrade");
    assert_eq!(hosts_with_a_token(&world), ["my-reg.test"]);

    world.put("my-reg.test/.well-known/terraform.json", json!({ "modules.v1": "https://git.test/m/" }));
    world.run_with(plan, &variables).failed();
    assert_eq!(hosts_with_a_token(&world), ["my-reg.test"]);
}

#[test]
fn lookups_show_progress_on_a_terminal_only() {
    let world = World::new(SAMPLE);
    world.run("plan").succeeded().never_printed("Looking up");
    let mut plan = Dialogue::on_terminal(&world.command("plan", &[("TERM", "xterm")]));
    assert_eq!(plan.expect("Looking up sources").expect("Plan:").finish(), Some(0));
}

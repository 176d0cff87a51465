//! Every kind of source, and its credentials.

use end_to_end::vendor_data;

use crate::world::{SAMPLE, TOKEN, World, module};

const TAGS: &str = "v1.0.0 v1.2.0 v1.10.0 v1 latest 3.0.0 vpc/v1.0.0 vpc/v5.0.0 version1.0.0-pre001 version1.0.0";

fn registry_module(source: &str) -> String {
    format!("module \"m\" {{\n  source = \"{source}\"\n  version = \"1.0.0\"\n}}\n")
}

#[test]
fn a_git_source_keeps_its_tags_prefix_its_folder_and_its_parameters() {
    let world = World::new("");
    world.repository("net", TAGS);
    world.unit.write_program(
        "../bin/ssh",
        r#"cd $SANDBOX/git; eval "command=\${$#}"; exec sh -c "$(echo "$command" | sed "s|'.*net.*'|net|")""#,
    );
    let cases = [
        ("github.com/acme/net//sub?ref=TAG", "v1.0.0", "v1.10.0"),
        ("git::https://dev.azure.com/acme/all/_git/net//sub?depth=1&ref=TAG&x=1", "vpc/v1.0.0", "vpc/v5.0.0"),
        ("git::https://gitlab.com/acme/group/net?ref=TAG", "version1.0.0-pre001", "version1.0.0"),
        ("github.com/acme/net?ref=TAG", "refs/tags/v1.0.0", "refs/tags/v1.10.0"),
        ("bitbucket.org/acme/net?ref=TAG", "1.1.1", "3.0.0"),
        ("git@git.test:acme/net.git//sub?ref=TAG", "v1.0.0", "v1.10.0"),
        ("git::ssh://git@git.test/acme/net.git?ref=TAG", "vpc%2Fv1.0.0", "vpc%2Fv5.0.0"),
    ];
    for (source, old, new) in cases {
        world.unit.write("main.tf", &module("m", &source.replace("TAG", old)));
        let before = world.read("main.tf");
        world.run("apply --auto-approve").succeeded();
        assert_eq!(world.read("main.tf"), before.replace(old, new));
    }
}

#[test]
fn every_tag_counts_however_many_there_are() {
    let world = World::new(&module("m", "github.com/acme/net?ref=v0.0.0"));
    world.repository("net", "v0.0.0");
    let refs = String::from_iter((1..=500).map(|minor| format!("create refs/tags/v0.{minor}.0 HEAD\n")));
    duct::cmd!("git", "update-ref", "--stdin").dir(world.unit.path("git/net")).stdin_bytes(refs).run().unwrap();
    assert_eq!(world.get("get module m versions --top 1"), "v0.500.0");
}

#[test]
fn each_git_token_goes_to_its_own_host_and_to_no_command_line() {
    let world = World::new("");
    world.repository("net", "v1.0.0");
    let git = end_to_end::tool("git");
    world.unit.write_program("../bin/git", &format!("echo \"$@\" >>$SANDBOX/command-lines; exec {git:?} \"$@\""));
    let hosts = [
        ("https://github.com", "TFMESH_GITHUB_TOKEN", "404"),
        ("https://dev.azure.com", "TFMESH_AZURE_DEVOPS_TOKEN", "203"),
        ("https://gitlab.com", "TFMESH_GITLAB_TOKEN", "401"),
        ("https://bitbucket.org", "TFMESH_BITBUCKET_TOKEN", "401"),
        (&world.server.url, "TFMESH_GIT_TOKEN_127_0_0_1", "401"),
    ];
    for (host, variable, anonymous) in hosts {
        world.unit.write("main.tf", &module("s3", &format!("git::{host}/private/net?ref=v1.0.0")));
        let others = Vec::from_iter(hosts.iter().filter(|other| other.0 != host).map(|other| (other.1, TOKEN)));
        world.run_with("get module s3 versions", &others).refused(anonymous).printed(variable);
        assert!(world.server.take_requests().iter().all(|request| !request.headers.contains_key("authorization")));

        world.run_with("get module s3 versions", &[(variable, "s3cret-but-wrong")]).refused("401").printed("expired");
        assert_eq!(world.run_with("get module s3 versions", &[(variable, TOKEN)]).succeeded().stdout, "v1.0.0\n");
        world.server.take_requests();
    }

    world.unit.write("main.tf", &module("s3", "github.com/private/net?ref=v1.0.0"));
    world
        .run_with(&format!("get module s3 versions --var=github_token={TOKEN}"), &[("TFMESH_GITHUB_TOKEN", "old")])
        .succeeded();
    world.unit.write("main.tf", &module("s3", &format!("git::https://me:{TOKEN}@git.test/private/net?ref=v0.1.0")));
    world.run("plan").succeeded().printed("https://***@git.test");
    for line in ["plan --json", "get module s3 source", "get module s3 code"] {
        world.run(line).succeeded();
    }
    let command_lines = std::fs::read_to_string(world.unit.path("command-lines")).unwrap();
    assert!(
        command_lines.contains("ls-remote") && !command_lines.contains("s3cret") && !command_lines.contains("Basic")
    );
}

#[test]
fn a_token_follows_no_redirect_and_is_not_sent_in_the_clear() {
    let (world, token) =
        (World::new(&module("m", "git::https://github.com/moved/net?ref=v0.1.0")), [("TFMESH_GITHUB_TOKEN", TOKEN)]);
    world.repository("net", "v1.0.0");
    world.run_with("plan", &token).succeeded().printed("= v1.0.0");
    let mut requests = world.server.take_requests().into_iter();
    assert!(
        requests
            .all(|request| request.headers["host"] == "github.com" || !request.headers.contains_key("authorization"))
    );

    world.unit.write("main.tf", &module("m", "git::http://github.com/acme/net?ref=v0.1.0"));
    world.run_with("plan", &token).refused("not sent in the clear");
}

#[test]
fn a_private_registry_takes_terraforms_own_credentials() {
    let world = World::new(&(registry_module("My-Reg.test/private/net/aws//sub") + SAMPLE));
    world.publish("my-reg.test/private/net/aws", "1.0.0 1.1.0");
    world.run("get module m versions").refused("401").printed("TF_TOKEN_my__reg_test");

    world.run_with("plan", &[("TF_TOKEN_my__reg_test", TOKEN)]).succeeded().printed("= 1.1.0");
    let mut requests = world.server.take_requests().into_iter();
    assert!(
        requests
            .all(|request| request.headers["host"] == "my-reg.test" || !request.headers.contains_key("authorization"))
    );

    let saved = serde_json::json!({ "credentials": { "my-reg.test": { "token": TOKEN } } }).to_string();
    let typed = format!("credentials \"my-reg.test\" {{\r\n  token = \"{TOKEN}\"\r\n}}\r\n");
    for (file, text) in [(".terraform.d/credentials.tfrc.json", saved), (".terraformrc", typed)] {
        world.unit.write(&format!("../home/{file}"), &text);
        assert_eq!(world.get("get module m versions"), "1.1.0 1.0.0");
        std::fs::remove_file(world.unit.path("home").join(file)).unwrap();
    }
}

#[test]
fn a_host_block_stands_in_for_discovery() {
    let world = World::new(&registry_module("unknown.test/hashicorp/consul/aws"));
    world.publish("git.test/private/net/aws", "1.0.0");
    world.unit.write("private.tf", &registry_module("unknown.test/private/net/aws").replace("\"m\"", "p"));
    let block = "host \"unknown.test\" {\n services = {\n \"modules.v1\" = \"https://registry.terraform.io/m/\"\n }\n}";
    world.unit.write("../home/.terraformrc", block);
    assert_eq!(world.get("get module m versions --top 1"), "0.11.0");
    world.unit.write("../home/.terraformrc", &block.replace("registry.terraform.io", "git.test"));
    world.run_with("get module p versions", &[("TF_TOKEN_unknown_test", TOKEN)]).succeeded();
}

#[test]
fn one_failing_source_or_file_stops_no_other_but_fails_the_run_and_each_source_is_asked_once() {
    let world = World::new(SAMPLE);
    world.unit.write("copy.tf", SAMPLE);
    world.unit.write("gone.tf", &registry_module("acme/gone/aws"));
    world.unit.write("broken.tf", "\nmodule \"x\" {\n");
    world
        .run("apply --auto-approve")
        .refused("404 Not Found")
        .printed("~/! ")
        .printed("broken.tf:2: this block is never closed");
    assert!(world.read("main.tf").contains("3.73.0") && world.read("main.tf") == world.read("copy.tf"));
    let paths = Vec::from_iter(world.server.take_requests().into_iter().map(|request| request.path));
    assert_eq!(std::collections::BTreeSet::from_iter(&paths).len(), paths.len(), "{paths:#?}");
    world.run("set provider aws version 3.72.0").refused("broken.tf:2");
}

#[test]
fn a_providers_source_is_implied_or_found_beside_it() {
    let world = World::new("provider \"aws\" { version = \"3.71.0\" }\nprovider \"cloud\" { version = \"= 1.0.0\" }\n");
    world.unit.write("versions.tf", "terraform {\n required_providers {\n cloud = { source = \"Acme/Cloud\" }\n }\n}");
    world.publish("registry.terraform.io/acme/cloud", "1.0.0 1.0.1");
    world.run("apply --auto-approve --exclude-prerelease").succeeded();
    assert_eq!(
        world.read("main.tf"),
        "provider \"aws\" { version = \"3.73.0\" }\nprovider \"cloud\" { version = \"= 1.0.1\" }\n"
    );
}

#[test]
fn opentofu_has_its_own_releases_and_registry() {
    let world = World::new(SAMPLE);
    world.publish("registry.opentofu.org/hashicorp/aws", "9.0.0");
    assert_eq!(world.get("get terraform versions --tool opentofu"), "1.8.1 1.6.0");
    world.unit.write(".terraform.lock.hcl", "# This file is maintained automatically by \"tofu init\".\n");
    assert_eq!(world.get("get provider aws versions"), "9.0.0");
    world.put("my-reg.test/mirror/tofu/api.json", r#"{"versions": [{"id": "1.7.0"}]}"#);
    assert_eq!(world.get("get terraform versions --mirror https://my-reg.test/mirror"), "1.7.0");
}

#[test]
fn terragrunts_sources_and_its_engine_are_pins() {
    let world = World::new("");
    world.repository("net", "v0.1.0 v0.5.1");
    let engine = "engine {\n source = \"github.com/acme/net\"\n version = \"v0.1.0\"\n}\n";
    for source in ["tfr:///hashicorp/consul/aws//sub?version=0.1.0", "git::https://git.test/net.git//sub?ref=v0.1.0"] {
        let unit =
            format!("terraform {{\n source = \"{source}\" # <0.6\n}}\n{engine}inputs = {{ version = \"0.1\" }}\n");
        world.unit.write("terragrunt.hcl", &unit);
        assert_eq!([world.get("get modules"), world.get("get engine version")], ["unit", "v0.1.0"]);
        world.run("apply --auto-approve").succeeded();
        assert_eq!(world.read("terragrunt.hcl"), unit.replace("0.1.0", "0.5.1"));
    }
}

#[test]
#[ignore = "needs VENDOR_DATA_DIR"]
fn the_public_registrys_recorded_replies_parse() {
    let world = World::new(SAMPLE);
    for (path, file) in [
        (".well-known/terraform.json", "registry_discovery.json"),
        ("v1/modules/hashicorp/consul/aws/versions", "registry_module_versions.json"),
        ("v1/providers/hashicorp/aws/versions", "registry_provider_versions.json"),
    ] {
        world.documents.lock().unwrap().insert(format!("registry.terraform.io/{path}"), vendor_data(file));
    }
    assert_eq!(
        [world.get("get module consul versions --top 1"), world.get("get provider aws versions --top 1")],
        ["0.10.1", "3.42.0"]
    );
}

#[test]
fn tags_that_gained_a_v_or_name_a_component_are_reported() {
    let pins = module("m", "github.com/acme/net?ref=1.0.0") + &module("vpc", "github.com/acme/net?ref=v1.0.0-vpc");
    let world = World::new(&pins);
    world.repository("net", "1.0.0 v1.0.0-vpc v2.0.0 v3.0.0-eks");
    world.run("apply --auto-approve").succeeded().printed("can move the pin to v2.0.0").printed("may name a component");
    world.run("set module m version v2.0.0").succeeded();
    assert_eq!(world.read("main.tf"), pins.replace("=1.0.0", "=v2.0.0"));
}

#[test]
fn the_account_in_a_source_is_the_one_that_gits_helper_is_asked_for() {
    let world = World::new(&module("m", "git::https://me@git.test/private/net?ref=v1.0.0"));
    world.repository("net", "v1.0.0");
    world.unit.write("../home/.gitconfig", "[credential]\nhelper = store\n");
    world
        .unit
        .write("../home/.git-credentials", &format!("https://other:wrong@git.test\nhttps://me:{TOKEN}@git.test\n"));
    assert_eq!(world.get("get module m versions"), "v1.0.0");
}

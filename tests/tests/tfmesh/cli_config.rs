//! Finding and reading the CLI configuration. The real tool judges each set-up first.

use end_to_end::{Outcome, tool};

use crate::world::{TOKEN, World};

const RIGHT: &str = "credentials \"my-reg.test\" { token = \"TOKEN\" }";
const WRONG: &str = "credentials \"my-reg.test\" { token = \"wrong\" }";
const JSON: &str = r#"{"credentials": {"my-reg.test": {"token": "TOKEN"}}}"#;

/// Whether `program` can list a private module's versions, and tfmesh's try. The files are in the home folder.
fn ask(program: &str, files: &[(&str, &str)], variables: &[(&str, &str)]) -> (bool, Outcome) {
    let world = World::new("module \"m\" {\n  source = \"my-reg.test/private/net/aws\"\n  version = \"1.0.0\"\n}\n");
    world.publish("my-reg.test/private/net/aws", "1.0.0");
    for (name, text) in files {
        world.unit.write(&format!("../home/{name}"), &text.replace("TOKEN", TOKEN));
    }
    let _ = Outcome::from(world.program(&tool(program), &["get"], variables).stdin_null());
    let got_the_list = world.server.take_requests().iter().any(|request| request.path.ends_with("/1.0.0/download"));
    (got_the_list, world.run_with(&format!("get module m versions --tool {program}"), variables))
}

#[track_caller]
fn both_find(program: &str, files: &[(&str, &str)], variables: &[(&str, &str)]) -> Outcome {
    let (got_the_list, tfmesh) = ask(program, files, variables);
    assert!(got_the_list, "{program} finds no token in {files:?}");
    tfmesh.succeeded()
}

#[test]
fn every_spelling_of_hcl_1_is_read() {
    for text in [
        "credentials \"my-reg.test\" {\n  \"token\" = \"TOKEN\",\n}\n",
        "/* a */ Credentials \"My-Reg.test:443\"\r\n{ // b\r\n  token = \"TOKEN\" # c\r\n}\r\n",
        "disable_checkpoint = true, credentials = { \"my-reg.test\" = { token = \"TOKEN\" }, }",
        "credentials { my-reg.test { token = \"s3cret\\u003dtoken\" } }",
        "provider_installation {\n direct { exclude = [\"a/b\",] }\n}\ncredentials my-reg.test { token = \"TOKEN\" }",
        JSON,
        r#"{"credentials": [{"my-reg.test": [{"token": "TOKEN"}]}]}"#,
    ] {
        both_find("terraform", &[(".terraformrc", text), (".terraform.d/empty.tfrc", "")], &[])
            .never_printed("warning");
    }
}

#[test]
fn files_are_found_and_ranked_as_terraform_does() {
    let find = |files: &[_], variables: &[_]| both_find("terraform", files, variables);
    find(&[(".terraformrc", WRONG), (".terraform.d/team.tfrc", RIGHT), (".terraform.d/z.tfrc.old", WRONG)], &[]);
    find(&[(".terraform.d/a.tfrc", WRONG), (".terraform.d/b.tfrc.json", JSON)], &[]);
    find(&[(".terraformrc", RIGHT), (".tofurc", WRONG)], &[]);
    let saved = JSON.replace("TOKEN", "wrong");
    let files = [("ci", RIGHT), (".terraformrc", WRONG), (".terraform.d/credentials.tfrc.json", &saved)];
    find(&files, &[("TERRAFORM_CONFIG", "../home/ci")]);
    find(&files, &[("TF_CLI_CONFIG_FILE", "../home/ci"), ("TERRAFORM_CONFIG", "../home/.terraformrc")]);
}

#[test]
fn opentofu_has_places_of_its_own() {
    let xdg = [("XDG_CONFIG_HOME", "../home/xdg")];
    both_find("tofu", &[(".terraformrc", WRONG), (".tofurc", RIGHT)], &[]);
    both_find("tofu", &[("xdg/opentofu/tofurc", RIGHT)], &xdg);
    both_find("tofu", &[("xdg/opentofu/team.tfrc", RIGHT)], &xdg);
    both_find("tofu", &[("xdg/opentofu/team.tfrc", WRONG), (".terraform.d/a.tfrc", RIGHT)], &xdg);
}

#[test]
fn a_broken_file_is_named_and_the_others_count() {
    let files = [(".terraformrc", RIGHT), (".terraform.d/team.tfrc", "\ncredentials \"a.test\" { token = \"TOKEN }")];
    both_find("terraform", &files, &[]).printed("team.tfrc:2: this string is never closed");
}

#[test]
fn tokens_that_terraform_passes_over_are_a_last_resort() {
    for (file, variable) in [
        ((".terraform.d/credentials.tfrc.json", JSON), ("TF_CLI_CONFIG_FILE", "../home/ci")),
        ((".terraformrc", RIGHT), ("TERRAFORM_CONFIG", "../home/ci")),
        ((".tofurc", RIGHT), ("TERRAFORM_CONFIG", "")),
    ] {
        let (got_the_list, tfmesh) = ask("terraform", &[file, ("ci", "")], &[variable]);
        assert!(!got_the_list);
        tfmesh.succeeded();
    }
}

#[test]
fn a_comment_before_json_is_named() {
    let (got_the_list, tfmesh) =
        ask("terraform", &[(".terraform.d/credentials.tfrc.json", &format!("// ours\n{JSON}"))], &[]);
    assert!(!got_the_list);
    tfmesh.refused("credentials.tfrc.json:2: JSON cannot have comments; remove the comment");
}

const HOST_BLOCK: &str = r#"host "my-reg.test" { services = { "modules.v1" = "https://git.test/m/" } }"#;

/// `my-reg.test` has version 1.0.0 of a module, and the host of `HOST_BLOCK` has 2.0.0.
fn two_registries(terraformrc: &str, tofurc: &str) -> World {
    let world = World::new("module \"m\" {\n  source = \"my-reg.test/acme/net/aws\"\n  version = \"1.0.0\"\n}\n");
    world.publish("my-reg.test/acme/net/aws", "1.0.0");
    world.publish("git.test/acme/net/aws", "2.0.0");
    world.unit.write("../home/.terraformrc", &terraformrc.replace("TOKEN", TOKEN));
    world.unit.write("../home/.tofurc", &tofurc.replace("TOKEN", TOKEN));
    world
}

/// For each request that the other host has had since the last call, whether it came with a token.
fn tokens_at_the_other_host(world: &World) -> Vec<bool> {
    let requests = world.server.take_requests().into_iter().filter(|request| request.headers["host"] == "git.test");
    requests.map(|request| request.headers.contains_key("authorization")).collect()
}

#[test]
fn a_host_block_gets_only_the_requests_and_the_token_of_its_own_tool() {
    let both = format!("{HOST_BLOCK}\n{RIGHT}");
    for (terraformrc, tofurc, expected) in
        [(RIGHT, HOST_BLOCK, &[][..]), (HOST_BLOCK, RIGHT, &[false]), (&both, "", &[true])]
    {
        let world = two_registries(terraformrc, tofurc);
        let _ = Outcome::from(world.program(&tool("terraform"), &["get"], &[]).stdin_null());
        assert_eq!(tokens_at_the_other_host(&world), expected, "Terraform");
        world.run("get module m versions").succeeded();
        assert_eq!(tokens_at_the_other_host(&world), expected, "tfmesh");
    }
}

#[test]
fn in_one_run_each_folder_follows_its_own_tools_host_block() {
    let world = two_registries("", HOST_BLOCK);
    world.unit.write("a/main.tofu", &world.read("main.tf"));
    world.run("apply -r --auto-approve").succeeded();
    assert!(world.read("main.tf").contains("1.0.0") && world.read("a/main.tofu").contains("2.0.0"));
}

#[test]
fn no_secret_is_sent_over_http() {
    let world = two_registries(&format!("{}\n{RIGHT}", HOST_BLOCK.replace("https", "http")), "");
    let proxy = end_to_end::server::Server::start(|_| end_to_end::server::Reply::new(404, ""));
    let variables = [("HTTP_PROXY", proxy.url.as_str()), ("http_proxy", proxy.url.as_str())];
    world.run_with("get module m versions", &variables).refused("change the address to https");
    world.unit.write("main.tf", &crate::world::module("m", "git::http://me:s3cret@git.test/net.git?ref=v1.0.0"));
    world.run_with("get module m versions", &variables).refused("change the source to https");
    assert!(proxy.take_requests().is_empty());
}

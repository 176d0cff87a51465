//! No password crosses a network in the clear. The proxy stands for the network: it sees whatever leaves the machine.

use end_to_end::server::{Reply, Server};
use end_to_end::terragrunt::ENGINE;
use end_to_end::{Outcome, built};

use crate::Machine;

fn proxy() -> Server {
    Server::start(|_| Reply::new(403, ""))
}

#[test]
fn a_mirror_with_a_password_is_refused_over_http() {
    let (machine, proxy) = (Machine::with(&[]), proxy());
    machine.unit.write("main.tf", "terraform { required_version = \"1.5.7\" }");
    machine.engine(&["link", "../links"]).succeeded();
    let (engine, tfmesh, link) = (built(ENGINE), built("tfmesh"), machine.unit.path("links/terraform"));
    for mirror in ["http://me:s3cret@mirror.test/releases", "HTTP://s3cret@mirror.test:443"] {
        for (program, arguments, variable) in [
            (&engine, &["install", "--mirror", mirror][..], "UNUSED"),
            (&engine, &["install", "latest", "--tool", "opentofu"], "TF_ENGINE_MIRROR"),
            (&link, &["plan"], "TF_ENGINE_MIRROR"),
            (&tfmesh, &["plan", "--mirror", mirror], "UNUSED"),
            (&tfmesh, &["plan"], "TFMESH_MIRROR"),
            (&tfmesh, &["plan"], "TF_ENGINE_MIRROR"),
        ] {
            let run = machine.command(program, arguments, &[("HTTP_PROXY", &proxy.url), (variable, mirror)]);
            Outcome::from(run).refused("not sent in the clear").never_printed("s3cret");
        }
    }
    assert!(proxy.take_requests().is_empty());
}

#[test]
fn a_password_for_loopback_goes_past_the_proxy_and_follows_no_redirect() {
    let (machine, proxy) = (Machine::with(&["1.5.7"]), proxy());
    let mirror = machine.mirror.url().replace("//", "//me:s3cret@");
    let variables = [("HTTP_PROXY", proxy.url.as_str()), ("NO_PROXY", ""), ("TF_ENGINE_MIRROR", &mirror)];
    machine.engine_with(&["install", "1.5.7"], &variables).succeeded();
    assert!(proxy.take_requests().is_empty());

    let elsewhere = Server::start(|_| Reply::new(404, ""));
    let location = elsewhere.url.replace("//", "//me:s3cret@");
    machine.mirror.intercept(move |_| Some(Reply::new(302, "").with("Location", &location)));
    machine.engine(&["install", "latest", "--mirror", &mirror]).refused("404").never_printed("s3cret");
    let [redirected] = &elsewhere.take_requests()[..] else { panic!("not one request") };
    assert!(!redirected.headers.contains_key("authorization"));
}

#[test]
fn tfmesh_sends_neither_a_git_sources_password_nor_a_registrys_token_over_http() {
    let (machine, proxy) = (Machine::with(&[]), proxy());
    let host = r#"host "registry.test" { services = { "modules.v1" = "http://registry.test/modules/" } }"#;
    machine.unit.write("../home/.terraformrc", host);
    for module in [
        "source = \"git::http://me:s3cret@git.test/module.git?ref=v1.0.0\"",
        "source = \"registry.test/acme/network/aws\"\nversion = \"1.0.0\"",
    ] {
        machine.unit.write("main.tf", &format!("module \"m\" {{\n{module}\n}}\n"));
        let variables = [("http_proxy", &*proxy.url), ("HTTP_PROXY", &proxy.url), ("TF_TOKEN_registry_test", "s3cret")];
        let plan = machine.command(&built("tfmesh"), &["plan"], &variables);
        Outcome::from(plan).refused("not sent in the clear").never_printed("s3cret");
    }
    assert!(proxy.take_requests().is_empty());
}

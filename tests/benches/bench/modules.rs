//! Many roots that share remote modules, beside `terraform get` and `providers lock` in each.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use end_to_end::gpg::TRUSTED;
use end_to_end::modules::{commit, git_reply, is_a_fetch, zip_of};
use end_to_end::providers::{listing, package, release};
use end_to_end::server::{Reply, Server};
use end_to_end::terragrunt::Unit;
use end_to_end::tls::Tls;
use end_to_end::tool;

use crate::measure::{medians, peak_memory_of, ratio_row, row, size_row, time, time_of};

const ROOTS: usize = 200;
/// Of each kind: in git, and in the registry.
const MODULES: usize = 10;
const LOCK: &str = ".terraform.lock.hcl";
const VERSIONS: &str = r#"{"modules": [{"versions": [{"version": "1.0.0"}, {"version": "1.1.0"}]}]}"#;

fn requires(host: &str, version: &str) -> String {
    let entry = format!("null = {{ source = \"{host}/acme/null\", version = \"{version}\" }}");
    format!("terraform {{\nrequired_providers {{\n{entry}\n}}\n}}\n")
}

/// The label makes each package a different one.
fn module(host: &str, label: &str) -> String {
    format!("# {label}\n{}", requires(host, "< 4.0"))
}

/// A registry and a git host. The provider's zips are tiny, so that the yardstick spends no time on them.
fn serve(repositories: PathBuf) -> Server {
    let versions = ["3.2.4", "3.3.0", "4.0.0"];
    let mut provider = BTreeMap::from([("versions".to_owned(), listing(&versions))]);
    for version in versions {
        let zip = package("null", version, &b"a program"[..], false);
        provider.extend(release("null", version, BTreeMap::from([("linux_amd64", zip)]), &TRUSTED, "../../.."));
    }
    Server::start(move |request| {
        let path = request.path.as_str();
        git_reply(request, &repositories).unwrap_or_else(|| match path.strip_prefix("/acme/null/") {
            Some(below) => provider.get(below).map_or_else(|| Reply::new(404, ""), |it| Reply::new(200, it.clone())),
            None if path.ends_with("/versions") => Reply::new(200, VERSIONS),
            None if path.ends_with("/download") => Reply::new(204, "").with("X-Terraform-Get", "./module.zip"),
            None if path.ends_with(".zip") => {
                Reply::new(200, zip_of(&[("main.tf", &module(&request.headers["host"], path))]))
            }
            None => {
                Reply::new(200, r#"{"modules.v1": "/", "providers.v1": "/"}"#).with("Content-Type", "application/json")
            }
        })
    })
}

/// Each root calls one module of each kind. Both move to their next version, and so does the provider.
pub fn run(tfmesh: &Path) {
    let unit = Unit::new("");
    fs::remove_file(unit.path("unit/terragrunt.hcl")).unwrap();
    let server = serve(unit.path("git"));
    let tls = Tls::in_front_of(&server, &["127.0.0.1"]);
    unit.write("../ca.pem", &tls.certificate);
    let (ca, host) = (unit.path("ca.pem"), &tls.address);
    let variables = ["SSL_CERT_FILE", "GIT_SSL_CAINFO"].map(|name| (name, ca.to_str().unwrap()));
    for (number, tag) in (0..MODULES).flat_map(|number| [(number, "v1.0.0"), (number, "v1.1.0")]) {
        let main_tf = module(host, &format!("{number} {tag}"));
        commit(&unit.path(&format!("git/m{number}")), &[("main.tf", &main_tf)], &format!("git tag {tag}"));
    }
    let write_root = |root: usize| {
        let git = format!("source = \"git::https://{host}/m{}.git?ref=v1.0.0\"", root % MODULES);
        let registry = format!("source = \"{host}/acme/m{}/aws\"\nversion = \"1.0.0\"", root / MODULES % MODULES);
        let calls = format!("module \"a\" {{\n{git}\n}}\nmodule \"b\" {{\n{registry}\n}}\n");
        unit.write(&format!("{root}/main.tf"), &(requires(host, "3.2.4") + &calls));
    };
    let lock_path = |root: usize| unit.path(&format!("unit/{root}/{LOCK}"));
    let lock_for_real = |root: usize| {
        for command in [&["get"][..], &["providers", "lock"]] {
            let folder = format!("-chdir={root}");
            time_of(&unit.program(&tool("terraform"), &[&[folder.as_str()], command].concat(), &variables));
        }
    };
    write_root(0);
    lock_for_real(0);
    fs::remove_dir_all(unit.path("unit/0/.terraform")).unwrap();
    let old = fs::read(lock_path(0)).unwrap();
    let start_over = |keeps_cache: bool| {
        if !keeps_cache {
            let _ = fs::remove_dir_all(unit.path("home/.cache/tfmesh"));
        }
        for root in 0..ROOTS {
            write_root(root);
            fs::write(lock_path(root), &old).unwrap();
        }
        server.take_requests();
    };
    let fetches = || {
        let requests = server.take_requests().into_iter().filter(is_a_fetch);
        Vec::from_iter(requests.map(|request| (request.path, request.body)))
    };

    let ours = unit.program(tfmesh, &["apply", "--recursive", "--auto-approve"], &variables);
    let mut with_an_empty_cache = || {
        start_over(false);
        time_of(&ours)
    };
    let [cold] = medians(5, [&mut with_an_empty_cache]);
    let first = fetches();
    start_over(true);
    time_of(&ours);
    let second = fetches().len();
    start_over(false);
    let memory = peak_memory_of(&ours);

    let written = fs::read_to_string(lock_path(ROOTS - 1)).unwrap();
    assert!(written.contains("\"3.3.0\""));
    (0..ROOTS).for_each(|root| fs::remove_file(lock_path(root)).unwrap());
    // Once, as it takes minutes.
    let in_each = time(|| (0..ROOTS).for_each(lock_for_real));
    assert_eq!(written, fs::read_to_string(lock_path(ROOTS - 1)).unwrap());

    let work = "`apply` in 200 roots that share 20 remote modules, with an empty cache, beside `get` and \
                `providers lock` in each";
    ratio_row(work, [cold, in_each], 0.1);
    size_row("peak resident during it", memory, 100e6);
    let distinct = BTreeSet::from_iter(&first).len();
    let counts = [first.len().to_string(), distinct.to_string(), String::new(), "one each".into()];
    row(
        "fetches during it, beside their sources and versions",
        counts,
        first.len() == distinct && distinct >= 2 * MODULES,
    );
    row(
        "modules that a second run fetches",
        [String::new(), String::new(), second.to_string(), "0".into()],
        second == 0,
    );
}

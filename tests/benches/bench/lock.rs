//! Lock files in many folders, beside `providers lock` in each.

use std::collections::BTreeMap;
use std::io::Read;
use std::sync::Arc;
use std::{fs, io};

use end_to_end::gpg::TRUSTED;
use end_to_end::providers::{listing, package, real_program, release};
use end_to_end::server::{Reply, Server};
use end_to_end::terragrunt::Unit;
use end_to_end::tls::Tls;
use end_to_end::tool;

use crate::measure::{medians, peak_memory_of, ratio_row, row, size_row, time, time_of};
use crate::shipped::optimized;

const FOLDERS: usize = 200;
const LOCK: &str = ".terraform.lock.hcl";
const LARGE: u64 = 500_000_000;

pub fn run() {
    let mut documents = BTreeMap::from([("versions".to_owned(), listing(&["3.2.4", "3.3.0", "4.0.0"]))]);
    for version in ["3.2.4", "3.3.0", "4.0.0"] {
        let zip = match version {
            // Stored, so that the download is that large too.
            "4.0.0" => package("null", version, io::repeat(0).take(LARGE), false),
            _ => package("null", version, fs::File::open(real_program()).unwrap(), true),
        };
        documents.extend(release("null", version, BTreeMap::from([("linux_amd64", zip)]), &TRUSTED, "../../.."));
    }
    let documents: BTreeMap<String, Arc<[u8]>> =
        documents.into_iter().map(|(path, bytes)| (path, bytes.into())).collect();
    let registry = Server::start(move |request| match request.path.strip_prefix("/acme/null/") {
        Some(below) => documents.get(below).map_or_else(|| Reply::new(404, ""), |it| Reply::new(200, it.clone())),
        None => Reply::new(200, r#"{"providers.v1": "/"}"#).with("Content-Type", "application/json"),
    });
    let (tls, unit) = (Tls::in_front_of(&registry, &["localhost"]), Unit::new(""));
    unit.write("../ca.pem", &tls.certificate);
    let (ca, host) = (unit.path("ca.pem"), tls.address.replace("127.0.0.1", "localhost"));
    let variables = [("SSL_CERT_FILE", ca.to_str().unwrap())];
    let pin = |folder: usize, version: &str| {
        let entry = format!("null = {{ source = \"{host}/acme/null\", version = \"{version}\" }}");
        unit.write(&format!("{folder}/main.tf"), &format!("terraform {{\nrequired_providers {{\n{entry}\n}}\n}}\n"));
    };
    let real = |folder: usize| {
        unit.program(&tool("terraform"), &[&format!("-chdir={folder}"), "providers", "lock"], &variables)
    };
    let lock_of = |folder: usize| fs::read_to_string(unit.path(&format!("unit/{folder}/{LOCK}"))).unwrap();
    pin(0, "3.2.4");
    time_of(&real(0));
    let old = lock_of(0);

    let tfmesh = optimized(&["--package", "tfmesh", "--package", "tf-config", "--bins", "--examples"], "tfmesh");
    let ours = unit.program(&tfmesh, &["lock", "--recursive"], &variables);
    let make_stale = |version: &str| {
        for folder in 0..FOLDERS {
            pin(folder, version);
            unit.write(&format!("{folder}/{LOCK}"), &old);
        }
    };
    let mut with_an_empty_cache = || {
        let _ = fs::remove_dir_all(unit.path("home/.cache/tfmesh"));
        make_stale("3.3.0");
        time_of(&ours)
    };
    let [cold] = medians(5, [&mut with_an_empty_cache]);
    let written = lock_of(FOLDERS - 1);
    // Terraform refuses a lock file that the pin has outgrown. Once, as it takes minutes.
    (0..FOLDERS).for_each(|folder| fs::remove_file(unit.path(&format!("unit/{folder}/{LOCK}"))).unwrap());
    let in_each = time(|| (0..FOLDERS).for_each(|folder| _ = time_of(&real(folder))));
    assert_eq!(written, lock_of(FOLDERS - 1));
    ratio_row("`lock` in 200 folders with an empty cache, beside `providers lock` in each", [cold, in_each], 0.05);

    make_stale("3.3.0");
    registry.take_requests();
    time_of(&ours);
    let zips = registry.take_requests().iter().filter(|request| request.path.ends_with(".zip")).count();
    row("zips that a second run downloads", [String::new(), String::new(), zips.to_string(), "0".into()], zips == 0);
    make_stale("4.0.0");
    size_row("peak resident with a provider of 500 MB", peak_memory_of(&ours), 50e6);
    crate::modules::run(&tfmesh);
}

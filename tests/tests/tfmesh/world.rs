//! Registries, release lists and git hosts under their public names. A proxy leads every name to one loopback server.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use duct::Expression;
use end_to_end::modules::{git_reply, zip_of};
use end_to_end::server::{Reply, Request, Server};
use end_to_end::terragrunt::Unit;
use end_to_end::tls::Tls;
use end_to_end::{Outcome, built};
use serde_json::json;

const HOSTS: [&str; 10] = [
    "registry.terraform.io",
    "registry.opentofu.org",
    "releases.hashicorp.com",
    "get.opentofu.org",
    "my-reg.test",
    "github.com",
    "dev.azure.com",
    "gitlab.com",
    "bitbucket.org",
    "git.test",
];
pub const TOKEN: &str = "s3cret=token";

/// The sample of the original's manual.
pub const SAMPLE: &str = r#"terraform {
    required_version = "1.1.3" # >=1.0.0

    required_providers {
        aws = {
            source = "hashicorp/aws"
            version = "3.71.0" # ~>3.0
        }
    }
    required_providers {
        azurerm = {
            source = "hashicorp/azurerm"
            version = "1.9.0"
        }
    }
}

module "consul" {
  source = "hashicorp/consul/aws"
  version = "0.5.0" # >=0.2.0, <0.6.0
}
"#;

pub struct World {
    pub unit: Unit,
    pub server: Server,
    /// Bodies by host and path. Whatever has `private` in its path needs the token. One under `redirect HOST/PATH` is
    /// the address that this path has moved to.
    pub documents: Arc<Mutex<BTreeMap<String, Vec<u8>>>>,
    proxy: Server,
}

impl World {
    pub fn new(main_tf: &str) -> Self {
        let (unit, documents) = (Unit::new(main_tf), Arc::<Mutex<BTreeMap<String, Vec<u8>>>>::default());
        fs::remove_file(unit.path("unit/terragrunt.hcl")).unwrap();
        let (served, repositories) = (documents.clone(), unit.path("git"));
        let server = Server::start(move |request| answer(request, &served, &repositories));
        let tls = Tls::in_front_of(&server, &HOSTS);
        unit.write("../ca.pem", &tls.certificate);
        let world = Self { unit, server, documents, proxy: tls.proxy() };

        world.release_terraform("1.0.0 1.1.3 1.1.4 1.2.0-rc1 1.3.0+ent");
        world.put("get.opentofu.org/tofu/api.json", json!({ "versions": [{ "id": "1.6.0" }, { "id": "1.8.1" }] }));
        world.publish("registry.terraform.io/hashicorp/aws", "3.72.0 3.9.0 3.73.0 3.71.0 3.74.0-beta1");
        world.publish("registry.terraform.io/hashicorp/azurerm", "1.9.0 2.0.0 3.0.0-beta1");
        world.publish("registry.terraform.io/hashicorp/consul/aws", "0.1.0 0.5.0 0.5.1 0.11.0");
        world
    }

    pub fn put(&self, address: &str, body: impl ToString) {
        self.put_bytes(address, body.to_string().into_bytes());
    }

    pub fn put_bytes(&self, address: &str, bytes: Vec<u8>) {
        self.documents.lock().unwrap().insert(address.into(), bytes);
    }

    /// A reply with exactly these headers.
    pub fn put_reply(&self, address: &str, status: u16, headers: &[(&str, &str)], body: &str) {
        self.put(&format!("reply {address}"), json!([status, headers, body]));
    }

    /// The versions have spaces between.
    pub fn release_terraform(&self, versions: &str) {
        let releases = BTreeMap::from_iter(versions.split(' ').map(|version| (version, json!({}))));
        self.put("releases.hashicorp.com/terraform/index.json", json!({ "versions": releases }));
    }

    /// `address` has the host, and the versions have spaces between.
    pub fn publish(&self, address: &str, versions: &str) {
        let (host, path) = address.split_once('/').unwrap();
        let list =
            json!({ "versions": Vec::from_iter(versions.split(' ').map(|version| json!({ "version": version }))) });
        // Terraform cannot follow this link to providers, which lacks a final slash. So a host keeps the links that it has.
        let services = json!({ "modules.v1": "/m/", "providers.v1": "../p" }).to_string().into_bytes();
        self.documents.lock().unwrap().entry(format!("{host}/.well-known/terraform.json")).or_insert(services);
        match path.matches('/').count() {
            1 => self.put(&format!("{host}/p/{path}/versions"), list),
            _ => {
                self.put(&format!("{host}/m/{path}/versions"), json!({ "modules": [list] }));
                versions.split(' ').for_each(|version| self.put_module(address, version, &[("main.tf", "")]));
            }
        }
    }

    /// Sets the files of a version that `publish` lists. They are served as a zip.
    pub fn put_module(&self, address: &str, version: &str, files: &[(&str, &str)]) {
        let (host, path) = address.split_once('/').unwrap();
        let archive = format!("{host}/archives/{}-{version}.zip", hex::encode(path));
        self.put(&format!("{host}/m/{path}/{version}/download"), format!("https://{archive}"));
        self.put_bytes(&archive, zip_of(files));
    }

    /// Each tag is a commit whose module, in `sub`, outputs that tag. Any host serves it, by the last part of its path.
    pub fn repository(&self, name: &str, tags: &str) {
        let script = r#"set -e; git init -q -b main "$0"; cd "$0"; mkdir sub
            git config user.name Test; git config user.email test@example.invalid
            for tag in $1; do
              echo "output \"tag\" { value = \"$tag\" }" >sub/main.tf
              git add . && git commit -qm "$tag" && git tag -a -m "$tag" "$tag"
            done"#;
        let folder = self.unit.path("git").join(name);
        self.unit.program("/bin/sh".as_ref(), &["-c", script, folder.to_str().unwrap(), tags], &[]).run().unwrap();
    }

    pub fn program(&self, program: &Path, arguments: &[&str], variables: &[(&str, &str)]) -> Expression {
        let certificate = self.unit.path("ca.pem");
        let certificate = certificate.to_str().unwrap();
        let own =
            [("HTTPS_PROXY", self.proxy.url.as_str()), ("SSL_CERT_FILE", certificate), ("GIT_SSL_CAINFO", certificate)];
        self.unit.program(program, arguments, &[&own, variables].concat())
    }

    /// The words of `line` are the arguments; `_` alone is an empty one.
    pub fn command(&self, line: &str, variables: &[(&str, &str)]) -> Expression {
        let arguments = Vec::from_iter(line.split(' ').map(|word| if word == "_" { "" } else { word }));
        self.program(&built("tfmesh"), &arguments, variables)
    }

    pub fn run_with(&self, line: &str, variables: &[(&str, &str)]) -> Outcome {
        Outcome::from(self.command(line, variables).stdin_null()).never_printed("s3cret")
    }

    pub fn run(&self, line: &str) -> Outcome {
        self.run_with(line, &[])
    }

    /// What a command that must succeed prints, with spaces for its line ends.
    #[track_caller]
    pub fn get(&self, line: &str) -> String {
        self.run(line).succeeded().stdout.trim_end().replace('\n', " ")
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.unit.path("unit").join(name)).unwrap()
    }
}

fn answer(request: &Request, documents: &Mutex<BTreeMap<String, Vec<u8>>>, repositories: &Path) -> Reply {
    let (host, given) = (&request.headers["host"], request.headers.get("authorization").map_or("", String::as_str));
    let basic = BASE64_STANDARD.decode(given.trim_start_matches("Basic ")).unwrap_or_default();
    if request.path.contains("private")
        && given != format!("Bearer {TOKEN}")
        && !basic.ends_with(format!(":{TOKEN}").as_bytes())
    {
        return match (given, host.as_str()) {
            ("", "dev.azure.com") => Reply::new(203, "<html>Sign in</html>\n").with("Content-Type", "text/html"),
            ("", "github.com") => Reply::new(404, ""),
            _ => Reply::new(401, "").with("WWW-Authenticate", "Basic realm=\"x\""),
        };
    }
    if let Some(rest) = request.path.strip_prefix("/moved") {
        return Reply::new(301, "").with("Location", &format!("https://git.test{rest}"));
    }
    if let Some(place) = documents.lock().unwrap().get(&format!("redirect {host}{}", request.path)) {
        return Reply::new(302, "").with("Location", str::from_utf8(place).unwrap());
    }
    if let Some(reply) = documents.lock().unwrap().get(&format!("reply {host}{}", request.path)) {
        let (status, headers, body): (_, _, String) = serde_json::from_slice(reply).unwrap();
        return Reply { headers, ..Reply::new(status, body) };
    }
    if let Some(reply) = git_reply(request, repositories) {
        return reply;
    }
    match documents.lock().unwrap().get(&format!("{host}{}", request.path)).cloned() {
        Some(source) if request.path.ends_with("/download") => {
            Reply::new(204, "").with("X-Terraform-Get", str::from_utf8(&source).unwrap())
        }
        Some(body) => Reply::new(200, body).with("Content-Type", "application/json"),
        None => Reply::new(404, ""),
    }
}

pub fn module(name: &str, source: &str) -> String {
    format!("module \"{name}\" {{\n  source = \"{source}\"\n}}\n")
}

/// The bytes that Windows PowerShell would save for this text.
pub fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

//! The providers and the remote modules that all seeds share, as they were listed before and after the newer releases.

use std::collections::BTreeMap;
use std::path::Path;

use end_to_end::providers::listing;
use serde_json::json;

use crate::lock::estate::Estate;
use crate::seeded::{Files, Seeded};
use crate::world::World;

pub const HOSTS: [&str; 2] = ["registry.terraform.io", "registry.opentofu.org"];
pub const PROVIDERS: [&str; 3] = ["alpha", "beta", "gamma"];
/// Of every provider and every module.
const VERSIONS: [&str; 6] = ["1.0.0", "1.1.0", "1.1.1", "1.2.0", "2.0.0", "2.1.0"];
const OLD_COUNT: usize = 2;
/// Every fourth module is in git, and the others are in the registry.
pub const MODULES: usize = 40;

/// Each allows 1.1.0, so that every root has a version to start with.
const OLD_NEEDS: [&str; 7] = [">= 1.0", ">= 1.0", ">= 1.1.0", "", "~> 1.0", ">= 1.0, != 1.2.0", "< 2.1"];
const NEW_NEEDS: [&str; 9] =
    [">= 1.1.1", ">= 1.2", ">= 2.0", "~> 2.0", "~> 2.0.0", "< 2.0", "<= 1.1.1", ">= 1.2, != 2.1.0", ">= 3.0"];
/// The first allows both installed tools. No root's pin can agree with the other two.
const TOOL_NEEDS: [&str; 3] = [">= 1.5.5", ">= 1.12", "< 1.5"];

pub struct Catalog {
    pub old: World,
    pub new: Estate,
    /// Each version's main.tf, under `NAME VERSION`.
    modules: Files,
}

/// What one main.tf asks for.
#[derive(Default)]
pub struct Needs {
    pub tool: String,
    /// By name. A constraint may be empty, and may have ` # ` and a comment after it.
    pub providers: BTreeMap<&'static str, String>,
    pub calls: String,
}

struct Author(u64);

impl Catalog {
    pub fn new() -> Self {
        let mut catalog = Self { old: World::new(""), new: Estate::new("terraform", ""), modules: Files::default() };
        catalog.new.release_terraform("1.4.0 1.5.0 1.5.7");
        let of_opentofu = ["1.10.0", "1.11.0", "1.11.5"].map(|version| json!({ "id": version }));
        catalog.new.put("get.opentofu.org/tofu/api.json", json!({ "versions": of_opentofu }));
        let mut author = Author(0);
        (0..MODULES).for_each(|number| catalog.add_module(number, author.history(number)));
        // These come last, because they write the discovery document in the form that the real tools need.
        PROVIDERS.iter().for_each(|name| catalog.new.offer(&format!("{}/acme/{name}", HOSTS[0]), &VERSIONS));

        let Self { old, new, .. } = &catalog;
        old.documents.lock().unwrap().clone_from(&new.documents.lock().unwrap());
        let versions = &VERSIONS[..OLD_COUNT];
        let list =
            json!({ "modules": [{ "versions": Vec::from_iter(versions.iter().map(|it| json!({ "version": it }))) }] });
        let host = HOSTS[0];
        PROVIDERS.iter().for_each(|it| old.put_bytes(&format!("{host}/p/acme/{it}/versions"), listing(versions)));
        (0..MODULES).for_each(|number| old.put(&format!("{host}/m/acme/{}/x/versions", name(number)), &list));
        [old, new].into_iter().for_each(|world| serve_cheaply(world, &new.unit.path("git")));
        catalog
    }

    fn add_module(&mut self, number: usize, history: Vec<String>) {
        let name = name(number);
        let history = Vec::from_iter(VERSIONS.into_iter().zip(history));
        history.iter().for_each(|(version, text)| self.modules.add(&format!("{name} {version}"), text));
        if !is_in_git(number) {
            let address = format!("{}/acme/{name}/x", HOSTS[0]);
            self.new.publish(&address, &VERSIONS.join(" "));
            history.iter().for_each(|(version, text)| self.new.put_module(&address, version, &[("main.tf", text)]));
            return;
        }
        let commit = |(version, text): &(&str, String)| {
            format!(
                "commit refs/heads/main\ncommitter T <t@example.invalid> 0 +0000\ndata 0\n\
                 M 644 inline sub/main.tf\ndata {}\n{text}\nreset refs/tags/v{version}\nfrom refs/heads/main\n\n",
                text.len()
            )
        };
        let folder = self.new.unit.path("git").join(name + ".git");
        let script = r#"git init -q --bare --template= -b main "$0" && git -C "$0" fast-import --quiet"#;
        let git = self.new.unit.program("/bin/sh".as_ref(), &["-c", script, folder.to_str().unwrap()], &[]);
        git.stdin_bytes(String::from_iter(history.iter().map(commit))).run().unwrap();
    }

    /// Every version of the modules that the text names, and of those that they call.
    pub fn modules_in(&self, text: &str) -> Files {
        let mut found = Files::default();
        for name in (0..MODULES).map(name) {
            if text.contains(&name) || found.0.values().any(|text| text.contains(&name)) {
                found.0.extend(self.modules.0.clone().into_iter().filter(|(key, _)| key.starts_with(&name)));
            }
        }
        found
    }
}

impl Needs {
    pub fn text(&self) -> String {
        let mut text = String::from("terraform {\n");
        if !self.tool.is_empty() {
            text += &format!("  required_version = \"{}\"\n", self.tool);
        }
        text += "  required_providers {\n";
        for (name, constraint) in &self.providers {
            text += &format!("    {name} = {{\n      source = \"acme/{name}\"\n{}    }}\n", version_line(constraint));
        }
        text + "  }\n}\n" + &self.calls
    }
}

impl Seeded for Author {
    fn state(&mut self) -> &mut u64 {
        &mut self.0
    }
}

impl Author {
    /// The main.tf of each version. A module calls only those with higher numbers.
    fn history(&mut self, number: usize) -> Vec<String> {
        let callee = Some(number + 1 + self.below(MODULES)).filter(|callee| *callee < MODULES);
        let mut needs = Needs::default();
        let mut history = Vec::new();
        for version in VERSIONS {
            let provider = self.pick(&PROVIDERS);
            let call_to = |version| callee.map_or(String::new(), |callee| call("inner", callee, version));
            match (version, self.below(10)) {
                ("1.0.0", _) => _ = needs.providers.insert(provider, self.pick(&OLD_NEEDS).into()),
                ("1.1.0", 0..5) => needs.calls = call_to(self.pick(&["1.0.0", "1.1.0", "~> 1.1.0"])),
                // A patch release reaches a range by itself, so it only changes a constraint's text.
                ("1.1.0" | "1.1.1", _) => {
                    needs.providers.values_mut().for_each(|it| *it = self.pick(&OLD_NEEDS).into())
                }
                (_, 0..4) => _ = needs.providers.insert(provider, self.pick(&NEW_NEEDS).into()),
                (_, 4) => _ = needs.providers.insert(provider, self.pick(&OLD_NEEDS).into()),
                (_, 5 | 6) => _ = needs.providers.pop_first(),
                (_, 7) => needs.tool = self.pick(&TOOL_NEEDS).into(),
                _ => needs.calls = call_to(self.pick(&["1.2.0", "2.0.0", "~> 2.0"])),
            }
            if version == "2.1.0" || version == "2.0.0" && self.below(2) == 0 {
                needs.providers.insert(self.pick(&PROVIDERS), self.pick(&NEW_NEEDS).into());
            }
            history.push(needs.text());
        }
        history
    }
}

/// Gives both tools' registries the same documents. TLS would take much of the test's time, so `host` blocks lead to
/// the plain server, and git reads the repositories from the disk.
fn serve_cheaply(world: &World, repositories: &Path) {
    let url = &world.server.url;
    let mut documents = world.documents.lock().unwrap();
    for (address, body) in documents.clone() {
        for host in [HOSTS[1], url.trim_start_matches("http://")] {
            documents.insert(address.replace(HOSTS[0], host), body.clone());
        }
    }
    let services = format!("services = {{\n\"modules.v1\" = \"{url}/m/\"\n\"providers.v1\" = \"{url}/p/\"\n}}");
    world
        .unit
        .write("../home/.terraformrc", &HOSTS.map(|host| format!("host \"{host}\" {{\n{services}\n}}\n")).concat());
    let rewrite = format!("[url \"file://{}/\"]\ninsteadOf = https://git.test/\n", repositories.display());
    world.unit.write("../home/.gitconfig", &rewrite);
}

pub fn name(number: usize) -> String {
    format!("mod{number:02}")
}

pub fn is_in_git(number: usize) -> bool {
    number.is_multiple_of(4)
}

pub fn git_source(number: usize, version: &str) -> String {
    format!("git::https://git.test/{}.git//sub?ref=v{version}", name(number))
}

/// A git source takes no range, so it gets 1.1.0 instead.
pub fn call(label: &str, number: usize, version: &str) -> String {
    let body = if is_in_git(number) {
        let tag = VERSIONS.into_iter().find(|tag| version.starts_with(tag)).unwrap_or("1.1.0");
        format!("  source = \"{}\"\n", git_source(number, tag))
    } else {
        format!("  source = \"acme/{}/x\"\n{}", name(number), version_line(version))
    };
    format!("module \"{label}\" {{\n{body}}}\n")
}

fn version_line(constraint: &str) -> String {
    match constraint.split_once(" # ") {
        Some((constraint, comment)) => format!("      version = \"{constraint}\" # {comment}\n"),
        None if constraint.is_empty() => String::new(),
        None => format!("      version = \"{constraint}\"\n"),
    }
}

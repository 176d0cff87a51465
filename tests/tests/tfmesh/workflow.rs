//! The manual's workflow under act, with a real git remote, the real gh and a stand-in for GitHub's API.

use std::collections::BTreeMap;
use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use end_to_end::act::{Act, Run};
use end_to_end::server::{Reply, Request, Server};
use end_to_end::{Outcome, built, code_blocks, tool};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use zip::write::{SimpleFileOptions, ZipWriter};

use crate::lock::estate::{Estate, LOCK, requires};
use crate::world::{World, module};

const API: &str = "http://api.github.localhost";
const RELEASES: &str = "/repos/gruntwork-io/terragrunt-engine-terraform/releases";
const MINOR: &str = "Minor and patch updates";
/// A shell would expand the first, and both have the same letters for a branch's name.
const ODD: [&str; 2] = ["git.test/$(id);'/net", "git.test/--id---/net"];

fn workflow() -> String {
    code_blocks("docs/reference/pull-requests.md", "yaml").remove(0)
}

#[test]
fn actionlint_accepts_the_manuals_workflow() {
    let world = World::new("");
    world.unit.write("tfmesh.yml", &workflow());
    let shellcheck = format!("-shellcheck={}", tool("shellcheck").display());
    Outcome::from(world.program(&tool("actionlint"), &[&shellcheck, "tfmesh.yml"], &[])).succeeded();
}

#[test]
fn the_manuals_workflow_keeps_its_pull_requests_and_spares_peoples_commits() {
    let site = Site::new();
    let [odd, twin, provider, merged, closed] =
        [ODD[0], ODD[1], "acme/null", "acme/merged/aws", "acme/closed/aws"].map(|it| format!("Major update of {it}"));

    // The module `needy` needs the provider's major version, so it gets no pull request yet.
    let run = site.run().succeeded();
    assert!(
        matches!(run.warnings()[..], [only] if only.contains("needy") && only.contains("cannot move alone")),
        "{run}"
    );
    assert_eq!(site.open_titles(), [MINOR, &closed, &merged, &provider, &odd, &twin]);
    assert_eq!(site.branches().lines().count(), 7);
    for (title, files) in [
        (MINOR, &*format!("{LOCK} main.tf needy.tf")),
        (&provider, &format!("{LOCK} main.tf")),
        (&odd, "odd0.tf"),
        (&twin, "odd1.tf"),
    ] {
        assert_eq!(site.git(&["diff", "--name-only", "main", &site.branch(title)]).replace('\n', " "), files);
    }
    site.assert_proposes(MINOR, LOCK, "3.3.0");
    site.assert_proposes(&provider, LOCK, "4.0.0");
    site.assert_proposes(&odd, "odd0.tf", "v2.0.0");

    let before = (site.branches(), site.pulls());
    site.run().succeeded();
    assert_eq!((site.branches(), site.pulls()), before);

    let [of_odd, of_twin, of_provider, of_merged] = [&odd, &twin, &provider, &merged].map(|title| site.branch(title));
    site.as_a_person(&of_odd, "git commit --allow-empty -m Mine");
    site.as_a_person(&of_twin, "git commit --amend --no-edit");
    site.as_a_person(&of_merged, "echo Mine >notes && git add notes && git commit -m Mine");
    site.as_a_person("main", &format!("git merge --squash origin/{of_merged} && git commit -m Squashed"));
    site.as_a_person(&of_provider, "git merge --no-edit origin/main");
    site.close(&merged, json!("2026-01-01T00:00:00Z"));
    site.close(&closed, Value::Null);
    site.shell("git -C ../git/net tag v3.0.0");
    site.publish("needy", "1.0.0 1.1.0 1.2.0");
    site.publish("merged", "1.0.0 2.0.0 3.0.0");
    let peoples = || site.git(&["rev-parse", &of_odd, &of_twin, &of_provider]);
    let before = peoples();
    let run = site.run().succeeded();
    assert_eq!(peoples(), before);
    assert_eq!(run.warnings().iter().filter(|it| it.ends_with("Merge or delete it to resume.")).count(), 3, "{run}");
    assert_eq!(site.open_titles(), [MINOR, &provider, &odd, &twin, &closed, &merged]);
    assert_eq!(site.pulls().len(), 8);
    site.assert_proposes(MINOR, "needy.tf", "1.2.0");
    site.assert_proposes(&merged, "merged.tf", "3.0.0");

    // One source is gone, one branch is deleted as the warning says, and a person pushes to another during the run.
    site.estate.put_reply("registry.terraform.io/m/acme/closed/aws/versions", 404, &[], "");
    site.publish("needy", "1.0.0 1.1.0 1.2.0 1.3.0");
    site.publish("merged", "1.0.0 2.0.0 3.0.0 4.0.0");
    site.git(&["branch", "-D", &of_odd]);
    let late = site.git(&["rev-parse", &of_twin]);
    site.github.lock().unwrap().late_push = Some((of_merged.clone(), late.clone()));
    let of_closed = site.git(&["rev-parse", &site.branch(&closed)]);
    site.run().failed_in("update", "stale info").printed("update", "acme/closed/aws");
    assert_eq!(site.git(&["rev-parse", &of_merged, &site.branch(&closed)]), format!("{late}\n{of_closed}"));
    site.assert_proposes(MINOR, "needy.tf", "1.3.0");
    assert!(site.pull(MINOR)["body"].as_str().unwrap().contains("### Errors"));
    site.assert_proposes(&odd, "odd0.tf", "v3.0.0");
}

/// A repository with the workflow, and the registries of its sources.
struct Site {
    estate: Estate,
    github: Arc<Mutex<GitHub>>,
    act: Act,
}

impl Site {
    fn new() -> Self {
        let estate = Estate::new("terraform", &requires("3.2.4"));
        estate.lock_for_real();
        estate.run("init").succeeded();
        estate.repository("net", "v1.0.0 v2.0.0");
        for (number, source) in ODD.iter().enumerate() {
            let source = format!("git::https://{source}.git//sub?ref=v1.0.0");
            estate.unit.write(&format!("odd{number}.tf"), &module(&format!("odd{number}"), &source));
        }
        // A module that cannot be fetched holds its whole root, so `closed` has a root of its own.
        for (name, file) in [("needy", "needy.tf"), ("merged", "merged.tf"), ("closed", "other/main.tf")] {
            let call = format!("module \"{name}\" {{\n  source = \"acme/{name}/aws\"\n  version = \"1.0.0\"\n}}\n");
            estate.unit.write(file, &call);
        }

        let (origin, zip) = (estate.unit.path("origin"), release_zip());
        let text = workflow().replace("SHA256", &hex::encode(Sha256::digest(&zip)));
        let github = Arc::new(Mutex::new(GitHub { origin: origin.clone(), zip, pulls: Vec::new(), late_push: None }));
        let served = github.clone();
        let server = Server::start(move |request| served.lock().unwrap().answer(request));
        estate.unit.install("gh");
        // gh speaks plain HTTP to this one host, and the registries use HTTPS.
        let own = [("GH_HOST", "github.localhost"), ("HTTP_PROXY", &server.url), ("GH_TELEMETRY", "0")];
        let variables = estate.program(&tool("env"), &[], &own).read().unwrap();
        let variables = variables.lines().filter_map(|line| line.split_once('='));
        let variables = BTreeMap::from_iter(variables.map(|(name, value)| (name.into(), value.into())));
        let mut act = Act::new("acme/live", &origin, &server.url, variables);
        act.workflows.insert("tfmesh.yml".into(), text);

        let site = Self { estate, github, act };
        site.publish("needy", "1.0.0 1.1.0 2.0.0");
        site.estate.put_module("registry.terraform.io/acme/needy/aws", "2.0.0", &[("main.tf", &requires(">= 4.0"))]);
        site.publish("merged", "1.0.0 2.0.0");
        site.publish("closed", "1.0.0 2.0.0");
        site.shell(
            "git init -b main && git config user.name Person && git config user.email person@example.invalid
            git add . && git commit -m Start && git clone --bare . ../origin && git remote add origin ../origin",
        );
        site
    }

    fn publish(&self, name: &str, versions: &str) {
        self.estate.publish(&format!("registry.terraform.io/acme/{name}/aws"), versions);
    }

    fn run(&self) -> Run {
        self.act.run("tfmesh.yml", "schedule", json!({}))
    }

    fn shell(&self, script: &str) {
        Outcome::from(self.estate.program("/bin/sh".as_ref(), &["-ec", script], &[])).succeeded();
    }

    fn as_a_person(&self, branch: &str, script: &str) {
        self.shell(&format!("git fetch && git checkout origin/{branch} && {script} && git push -f origin @:{branch}"));
    }

    /// In the remote.
    fn git(&self, arguments: &[&str]) -> String {
        git(&self.estate.unit.path("origin"), arguments)
    }

    fn branches(&self) -> String {
        self.git(&["for-each-ref", "refs/heads"])
    }

    fn pulls(&self) -> Vec<Value> {
        self.github.lock().unwrap().pulls.clone()
    }

    fn open_titles(&self) -> Vec<String> {
        let open = self.pulls().into_iter().filter(|pull| pull["state"] == "open");
        open.map(|pull| pull["title"].as_str().unwrap().into()).collect()
    }

    /// The newest with this title.
    fn pull(&self, title: &str) -> Value {
        self.pulls().into_iter().rfind(|pull| pull["title"] == title).unwrap()
    }

    fn branch(&self, title: &str) -> String {
        self.pull(title)["head"]["ref"].as_str().unwrap().into()
    }

    fn close(&self, title: &str, merged_at: Value) {
        let commit = self.git(&["rev-parse", &self.branch(title)]);
        let mut github = self.github.lock().unwrap();
        let pull = github.pulls.iter_mut().rfind(|pull| pull["title"] == title).unwrap();
        pull["state"] = "closed".into();
        pull["merged_at"] = merged_at;
        pull["head"]["sha"] = commit.into();
    }

    /// The branch is one commit ahead of `main`, and both the file and the body have the version.
    #[track_caller]
    fn assert_proposes(&self, title: &str, file: &str, version: &str) {
        let branch = self.branch(title);
        assert_eq!(self.git(&["rev-parse", &format!("{branch}^")]), self.git(&["rev-parse", "main"]));
        for text in [&self.git(&["show", &format!("{branch}:{file}")]), self.pull(title)["body"].as_str().unwrap()] {
            assert!(text.contains(version), "expected {version} in {text}");
        }
    }
}

fn git(folder: &Path, arguments: &[&str]) -> String {
    duct::cmd(tool("git"), arguments).dir(folder).read().unwrap()
}

/// Its `tfmesh` starts the one that was built, which is too large to zip for each run.
fn release_zip() -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    zip.start_file("tfmesh", SimpleFileOptions::default().unix_permissions(0o755)).unwrap();
    write!(zip, "#!/bin/sh\nexec '{}' \"$@\"\n", built("tfmesh").display()).unwrap();
    zip.finish().unwrap().into_inner()
}

/// tfmesh's release, and the pull requests of `acme/live`.
struct GitHub {
    origin: PathBuf,
    zip: Vec<u8>,
    pulls: Vec<Value>,
    /// A branch, and the commit that it gets when the workflow next asks about it.
    late_push: Option<(String, String)>,
}

impl GitHub {
    fn answer(&mut self, request: &Request) -> Reply {
        let reply = |status, body: Value| Reply::new(status, body.to_string()).with("Content-Type", "application/json");
        let address = request.path.trim_start_matches(API);
        let (path, query) = address.split_once('?').unwrap_or((address, ""));
        let given: Value = serde_json::from_slice(&request.body).unwrap_or_default();
        let route = path.strip_prefix("/repos/acme/live").or(path.strip_prefix(RELEASES)).unwrap_or_default();
        match (request.method.as_str(), route) {
            ("GET", "/tags/tfmesh-v0.1.0") => {
                let asset =
                    json!({ "name": "tfmesh_0.1.0_linux_amd64.zip", "url": format!("{API}{RELEASES}/assets/1") });
                reply(200, json!({ "assets": [asset] }))
            }
            ("GET", "/assets/1") => Reply::new(200, self.zip.clone()),
            ("GET", "/pulls") => {
                let query = BTreeMap::from_iter(query.split('&').filter_map(|pair| pair.split_once('=')));
                let branch = query["head"].strip_prefix("acme:").unwrap();
                if let Some((_, commit)) = self.late_push.take_if(|(late, _)| late == branch) {
                    git(&self.origin, &["branch", "--force", branch, &commit]);
                }
                reply(200, self.of_branch(branch, query["state"]).cloned().collect())
            }
            ("POST", "/pulls") => {
                let branch = given["head"].as_str().unwrap();
                let commits = git(&self.origin, &["rev-list", &format!("main..{branch}")]);
                if given["base"] != "main" || commits.is_empty() || self.of_branch(branch, "open").next().is_some() {
                    return reply(422, json!({ "message": "Validation Failed" }));
                }
                let pull = json!({
                    "number": self.pulls.len() + 1, "state": "open", "merged_at": null, "head": { "ref": branch },
                    "title": given["title"], "body": given["body"],
                });
                self.pulls.push(pull.clone());
                reply(201, pull)
            }
            ("PATCH", _) => {
                let number: usize = route.strip_prefix("/pulls/").unwrap().parse().unwrap();
                self.pulls[number - 1]["body"] = given["body"].clone();
                reply(200, self.pulls[number - 1].clone())
            }
            _ => reply(404, json!({ "message": "Not Found" })),
        }
    }

    fn of_branch(&self, branch: &str, state: &str) -> impl Iterator<Item = &Value> {
        self.pulls.iter().rev().filter(move |pull| pull["head"]["ref"] == branch && pull["state"] == state)
    }
}

//! A desk's project on GitHub, with the workflows that release it. The runners' stand-ins are in `tests/fixtures/runner`.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::Path;
use std::{env, fs};

use serde_json::{Value, json};

use crate::act::{Act, Run};
use crate::release::{Desk, NATIVE};
use crate::{built, workspace_root};

pub const FORK: &str = "someone/terragrunt-engine-mine";
const WORKFLOWS: [&str; 4] = ["release.yml", "publish.yml", "verify.yml", "toolchain.yml"];

pub struct Hosted {
    pub desk: Desk,
    pub act: Act,
}

impl Hosted {
    /// The desk's secrets and its certificate become the repository's settings, so no job inherits them.
    pub fn new(mut desk: Desk, repository: &str) -> Self {
        desk.repo = desk.github.repo(repository);
        desk.repo.serve_git(&desk.path("clone"));
        let mut act = Act::new(repository, &desk.path("clone"), &desk.github.url(), BTreeMap::new());
        for name in WORKFLOWS {
            let text = fs::read_to_string(workspace_root().join(".github/workflows").join(name)).unwrap();
            act.workflows.insert(name.into(), text);
        }
        for (name, value) in &desk.environment {
            let (key, text) = (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned());
            if key.starts_with("GW_") || key.starts_with("MACOS_") {
                act.secrets.insert(key, text);
            } else if key == "RELEASE_CERT" {
                act.variables.insert(key, text);
            } else if key != "GH_TOKEN" && !key.starts_with("GITHUB_") {
                act.environment.insert(name.clone(), value.clone());
            }
        }
        if desk.flags.iter().any(|flag| flag == "--skip-notarize") {
            act.variables.insert("SKIP_NOTARIZE".into(), "true".into());
        }

        let own = env::split_paths(&desk.environment[OsStr::new("PATH")]);
        let stand_ins = workspace_root().join("tests/fixtures/runner/bin");
        let path = env::join_paths([stand_ins].into_iter().chain(own.filter(|folder| !needs_make_tools(folder))));
        act.environment.extend([
            ("PATH".into(), path.unwrap()),
            ("REAL_XTASK".into(), built("xtask").into()),
            ("REAL_MISE".into(), which::which("mise").unwrap().into()),
            ("NATIVE_PLATFORM".into(), NATIVE.into()),
            ("GH_TELEMETRY".into(), "0".into()),
        ]);
        Self { desk, act }
    }

    pub fn release(&self, version: &str) -> Run {
        self.act.dispatch("release.yml", json!({ "version": version }))
    }

    /// Gives the command in the summary of a Release run to a shell, and starts the run that it asks gh for.
    pub fn publish_as_told(&mut self, release: &Run) -> Run {
        let summary = release.summary();
        let command = summary.lines().find(|line| line.starts_with("    gh workflow run ")).expect(&summary);
        let words = duct::cmd!("bash", "-c", format!("printf '%s\\n' {command}")).read().unwrap();
        let words = Vec::from_iter(words.lines());
        let mut inputs = Value::Null;
        for option in words[4..].chunks(2) {
            match *option {
                ["--repo", name] => assert_eq!(name, self.act.name),
                ["--ref", branch] => self.act.branch = branch.into(),
                ["-f", field] => {
                    let (name, value) = field.split_once('=').unwrap();
                    inputs[name] = value.into();
                }
                _ => panic!("cannot read {option:?} in {command}"),
            }
        }
        assert!(words.contains(&"--repo") && inputs["digest"].is_string(), "{command}");
        self.act.dispatch(words[3], inputs)
    }
}

/// GitHub's runners come with gh, gpg and zip, but not with these.
fn needs_make_tools(folder: &Path) -> bool {
    let is_from_mise = folder.iter().any(|part| part == "installs");
    is_from_mise && ["terragrunt", "terraform", "tofu"].iter().any(|name| folder.join(name).exists())
}

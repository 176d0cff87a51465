//! A world with signed providers, and the real tools to lock them.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::ops::Deref;

use end_to_end::gpg::TRUSTED;
use end_to_end::providers::{PLATFORMS, listing, package, real_program, release};
use end_to_end::{Outcome, tool};
use serde_json::{Value, json};

use crate::world::World;

pub const LOCK: &str = ".terraform.lock.hcl";
pub const TWO_PLATFORMS: [&str; 2] = ["-platform=linux_amd64", "-platform=darwin_arm64"];

pub struct Estate {
    world: World,
    /// `terraform` or `tofu`.
    program: &'static str,
    pub host: &'static str,
}

/// An entry of `required_providers` for `acme/null`.
pub fn requires(version: &str) -> String {
    format!(
        "terraform {{\n  required_providers {{\n    null = {{ source = \"acme/null\", version = \"{version}\" }}\n  }}\n}}\n"
    )
}

/// Like `requires`, with a second entry for another provider of acme's.
pub fn requires_also(version: &str, name: &str, its_version: &str) -> String {
    let entry = format!("{name} = {{ source = \"acme/{name}\", version = \"{its_version}\" }}");
    requires(version).replace("null =", &format!("{entry}\n    null ="))
}

impl Estate {
    /// With acme/null at 3.2.4, 3.3.0 and 4.0.0.
    pub fn new(program: &'static str, main_tf: &str) -> Self {
        let host = if program == "tofu" { "registry.opentofu.org" } else { "registry.terraform.io" };
        let estate = Self { world: World::new(main_tf), program, host };
        estate.offer(&format!("{host}/acme/null"), &["3.2.4", "3.3.0", "4.0.0"]);
        estate
    }

    /// The packages hold no real program, which `providers lock` never starts.
    pub fn offer(&self, address: &str, versions: &[&str]) {
        self.offer_with(address, versions, |_, _| Box::new(&b"a program"[..]));
    }

    /// The version's Linux package can really plan.
    pub fn offer_real(&self, real: &'static str) {
        self.offer_with(&format!("{}/acme/null", self.host), &["3.2.4", "3.3.0", "4.0.0"], |version, platform| {
            if (version, platform) == (real, "linux_amd64") {
                Box::new(fs::File::open(real_program()).unwrap())
            } else {
                Box::new(&b"a program"[..])
            }
        });
    }

    fn offer_with(&self, address: &str, versions: &[&str], program: impl Fn(&str, &str) -> Box<dyn Read>) {
        let (host, path) = address.split_once('/').unwrap();
        let name = path.rsplit('/').next().unwrap();
        self.put(&format!("{host}/.well-known/terraform.json"), json!({ "modules.v1": "/m/", "providers.v1": "/p/" }));
        self.put_bytes(&format!("{host}/p/{path}/versions"), listing(versions));
        for version in versions {
            let zip = |platform| {
                (platform, package(name, &format!("{version} {platform}"), program(version, platform), false))
            };
            for (below, bytes) in release(name, version, BTreeMap::from(PLATFORMS.map(zip)), &TRUSTED, "../../..") {
                self.put_bytes(&format!("{host}/p/{path}/{below}"), bytes);
            }
        }
    }

    /// Changes a document below acme/null.
    pub fn alter(&self, below: &str, change: impl FnOnce(&mut Vec<u8>)) {
        change(self.documents.lock().unwrap().get_mut(&format!("{}/p/acme/null/{below}", self.host)).unwrap());
    }

    /// Changes each platform's description of 4.0.0.
    pub fn alter_descriptions(&self, change: impl Fn(&mut Value)) {
        for platform in PLATFORMS {
            self.alter(&format!("4.0.0/download/{}", platform.replace('_', "/")), |bytes| {
                let mut description: Value = serde_json::from_slice(bytes).unwrap();
                change(&mut description);
                *bytes = description.to_string().into();
            });
        }
    }

    /// A git repository whose one tag has this main.tf in `sub`. Returns its source.
    pub fn remote_module(&self, tags: &[(&str, &str)]) -> String {
        let script = r#"set -e; git init -q -b main "$0"; cd "$0"; mkdir -p sub; printf %s "$2" >sub/main.tf
            git add . && git -c user.name=T -c user.email=t@example.invalid commit -qm "$1" && git tag "$1""#;
        let folder = self.unit.path("git/net");
        for (tag, main_tf) in tags {
            self.unit
                .program("/bin/sh".as_ref(), &["-c", script, folder.to_str().unwrap(), tag, main_tf], &[])
                .run()
                .unwrap();
        }
        format!("git::file://{}//sub?ref={}", folder.display(), tags[0].0)
    }

    #[track_caller]
    pub fn real(&self, arguments: &[&str]) -> Outcome {
        Outcome::from(self.program(&tool(self.program), arguments, &[]).stdin_null()).succeeded()
    }

    #[track_caller]
    pub fn terragrunt(&self, folder: &str, arguments: &[&str]) -> Outcome {
        let (program, arguments) = (tool(self.program), [&["run", "--working-dir", folder, "--"], arguments].concat());
        Outcome::from(
            self.program(&tool("terragrunt"), &arguments, &[("TG_TF_PATH", program.to_str().unwrap())]).stdin_null(),
        )
        .succeeded()
    }

    /// Has Terragrunt lock the unit from nothing, for two platforms, and returns the file.
    pub fn lock_unit_for_real(&self, folder: &str) -> String {
        let path = self.unit.path("unit").join(folder);
        let _ = fs::remove_file(path.join(LOCK));
        let _ = fs::remove_dir_all(path.join(".terragrunt-cache"));
        self.terragrunt(folder, &[&["providers", "lock"][..], &TWO_PLATFORMS].concat());
        self.read(&format!("{folder}/{LOCK}"))
    }

    /// Has the real tool lock the folder for two platforms, and returns the file.
    pub fn lock_for_real(&self) -> String {
        let _ = fs::remove_file(self.unit.path("unit").join(LOCK));
        self.real(&["get"]);
        self.real(&[&["providers", "lock"][..], &TWO_PLATFORMS].concat());
        self.read(LOCK)
    }

    /// The version of a provider of acme's in a folder's lock file, or `none`.
    pub fn locked(&self, folder: &str, name: &str) -> String {
        let lock = self.read(&format!("{folder}/{LOCK}"));
        lock.split_once(&format!("acme/{name}\" {{")).map_or("none", |(_, rest)| rest.split('"').nth(1).unwrap()).into()
    }

    #[track_caller]
    pub fn assert_inits(&self, folder: &str) {
        self.real(&[&format!("-chdir={folder}"), "init", "-lockfile=readonly"]);
    }

    pub fn git(&self, arguments: &[&str]) {
        Outcome::from(self.program(&tool("git"), arguments, &[])).succeeded();
    }

    /// Our file must be what the real tool writes from nothing.
    #[track_caller]
    pub fn assert_as_real(&self) {
        let ours = self.read(LOCK);
        assert_eq!(ours, self.lock_for_real());
    }

    /// The zips that were asked for since the last call.
    pub fn downloads(&self) -> Vec<String> {
        let zips = self.server.take_requests().into_iter().filter(|request| request.path.ends_with(".zip"));
        let mut names = Vec::from_iter(
            zips.map(|request| request.path.split_once("null_").map_or("other", |(_, end)| end).replace(".zip", "")),
        );
        names.sort();
        names
    }

    pub fn forget_downloaded_modules(&self) {
        fs::remove_dir_all(self.unit.path("unit/.terraform")).unwrap();
    }
}

impl Deref for Estate {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

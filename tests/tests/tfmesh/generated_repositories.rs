//! In generated repositories, wherever the engine found a version before `apply`, it finds one afterwards.

use serde_json::json;

use crate::seeded::{Files, Seeded, seed_count};
use crate::together::{required, which};
use crate::world::{World, module};

const SEEDS: u64 = 16;
const RELEASES: [&str; 6] = ["1.6.0", "1.6.2", "1.6.6", "1.7.5", "1.8.2", "1.9.8"];
const MODULES: usize = 3;

/// All but the last allow 1.6.2, so that most folders have a version to start with.
const CONSTRAINTS: [&str; 9] =
    ["1.6.2", "= 1.6.2", "~> 1.6.0", "~> 1.6", ">= 1.6", ">= 1.5, < 1.8", "<= 1.8.2", "!= 1.9.8", ">= 1.7"];
const VERSION_FILES: [(&str, &str); 6] = [
    (".terraform-version", "1.6.2\n"),
    (".terraform-version", "latest:^1.6\n"),
    (".opentofu-version", "1.6.2\n"),
    (".tool-versions", "terraform 1.6.2\nopentofu 1.6.2\n"),
    ("mise.toml", "[tools]\nterraform = \"1.6\"\n"),
    (".config/mise.toml", "[tools]\nterraform = \"1.6.2\"\n"),
];

struct Generator<'a> {
    world: &'a World,
    state: u64,
    written: Files,
}

impl Seeded for Generator<'_> {
    fn state(&mut self) -> &mut u64 {
        &mut self.state
    }
}

impl Generator<'_> {
    fn write(&mut self, path: &str, text: &str) {
        if !text.is_empty() {
            self.written.add(path, text);
            self.world.unit.write(path, text);
        }
    }

    fn version_file(&mut self, folder: &str, one_in: usize) {
        if self.below(one_in) == 0 {
            let (name, text) = self.pick(&VERSION_FILES);
            self.write(&format!("{folder}/{name}"), text);
        }
    }

    /// The module may call those from `first_callee` on. Its folder is two below the top.
    fn module(&mut self, folder: &str, first_callee: usize) {
        let mut text = self.one_in(2, |this| required(this.pick(&CONSTRAINTS))) + "locals {}\n";
        for callee in first_callee..MODULES {
            text += &self.one_in(3, |_| module(&format!("m{callee}"), &format!("../../modules/m{callee}")));
        }
        self.write(&format!("{folder}/main.tf"), &text);
        let other_name = self.pick(&["override.tf", "versions.tf", "main.tofu"]);
        let other = self.one_in(4, |this| required(this.pick(&CONSTRAINTS)));
        self.write(&format!("{folder}/{other_name}"), &other);
    }

    /// What a unit, an include and an autoinclude may all set.
    fn terragrunt(&mut self, label: &str) -> String {
        let constraint = self.one_in(3, |this| {
            let text = this.pick(&CONSTRAINTS);
            match this.below(4) {
                0 => format!("locals {{\n  v = \"{text}\"\n}}\nterraform_version_constraint = local.v\n"),
                1 => format!("terraform_version_constraint = format(\"%s\", \"{text}\")\n"),
                2 => format!("terraform_version_constraint = get_env(\"UNSET\", \"{text}\")\n"),
                _ => format!("terraform_version_constraint = \"{text}\"\n"),
            }
        });
        let generate = self.one_in(3, |this| {
            let path = this.pick(&["versions.tf", "main.tf", "z_override.tf"]);
            let option = this.pick(&["if_exists = \"overwrite\"", "if_exists = \"skip\"", "disable = true"]);
            let contents = required(this.pick(&CONSTRAINTS));
            format!("generate \"{label}\" {{\npath = \"{path}\"\n{option}\ncontents = <<E\n{contents}E\n}}\n")
        });
        constraint + &generate + &self.one_in(8, |_| "terraform_binary = \"tofu\"\n".into())
    }

    fn unit(&mut self, folder: &str) {
        let mut text = self.terragrunt("own") + "inputs = {}\n";
        if self.below(3) > 0 {
            text += "include {\n  path = find_in_parent_folders(\"root.hcl\")\n}\n";
        }
        match self.below(MODULES + 1) {
            MODULES => self.module(folder, 0),
            source => text += &format!("terraform {{\n  source = \"../..//modules/m{source}\"\n}}\n"),
        }
        self.write(&format!("{folder}/terragrunt.hcl"), &text);
        let autoinclude = self.one_in(6, |this| this.terragrunt("auto"));
        self.write(&format!("{folder}/terragrunt.autoinclude.hcl"), &autoinclude);
    }

    /// Returns the folders that hold a module or a unit.
    fn repository(&mut self) -> Vec<String> {
        self.write(".git/HEAD", "ref: refs/heads/main\n");
        let root = self.terragrunt("shared") + "inputs = {}\n";
        self.write("root.hcl", &root);
        for (folder, one_in) in [(".", 1), ("dev", 2), ("modules", 4)] {
            self.version_file(folder, one_in);
        }
        let mut folders = Vec::from_iter((0..MODULES).map(|number| format!("modules/m{number}")));
        folders.iter().enumerate().for_each(|(number, folder)| self.module(folder, number + 1));
        for folder in ["dev/a", "dev/b", "prod/a"] {
            if self.below(3) == 0 {
                self.module(folder, 0)
            } else {
                self.unit(folder)
            }
            folders.push(folder.into());
        }
        folders.iter().for_each(|folder| self.version_file(folder, 6));
        folders
    }

    fn command(&mut self) -> String {
        let ranges = self.pick(&["keep", "widen", "widen", "bump"]);
        let selection = self.pick(&[
            "--recursive",
            "--recursive",
            "--recursive --max-bump patch",
            "--recursive --exclude modules",
            "--recursive --exclude dev",
            "--recursive --tool opentofu",
            "--terraform-file-pattern **/*.tf",
        ]);
        format!("apply --auto-approve --json --ranges {ranges} {selection}")
    }
}

#[test]
fn wherever_the_engine_found_a_version_it_finds_one_after_apply() {
    let seeds = seed_count(SEEDS);
    let mut checked = 0;
    let mut moved = 0;
    for seed in 0..seeds {
        let world = World::new("");
        world.release_terraform(&RELEASES.join(" "));
        // Each tool has a release that the other lacks.
        let of_opentofu = RELEASES.map(|version| json!({ "id": version.replace("1.9.8", "1.9.1") }));
        world.put("get.opentofu.org/tofu/api.json", json!({ "versions": of_opentofu }));
        let mut generator = Generator { world: &world, state: seed, written: Files::default() };
        let mut folders = generator.repository();
        folders.retain(|folder| which(&world, folder).code == Some(0));

        let command = generator.command();
        moved += world.run(&command).succeeded().json()["upgrades"].as_u64().unwrap();
        for folder in &folders {
            let found = which(&world, folder);
            assert!(found.code == Some(0), "seed {seed}, `{command}`, in {folder}: {found}\n{}", generator.written);
        }
        checked += folders.len() as u64;
    }
    assert!(checked >= 4 * seeds && moved >= seeds, "{checked} folders were checked, and {moved} pins moved");
}

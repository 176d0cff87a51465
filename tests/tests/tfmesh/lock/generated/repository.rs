//! Makes one repository and one `apply` command from a seed.

use super::catalog::{HOSTS, MODULES, Needs, PROVIDERS, call, git_source, is_in_git, name};
use crate::seeded::{Files, Seeded};
use crate::world::module;

const LOCAL_MODULES: usize = 2;
/// The last may be a unit.
const ROOTS: [&str; 3] = ["dev/a", "prod/a", "dev/b"];

/// Each allows 1.1.0, so that every root has a version to start with.
const EXACT_PINS: [&str; 6] = ["1.1.0", "1.1.0", "1.1.0", "= 1.1.0", "1.1.0 # < 2.0", "1.1.0 # != 2.1.0"];
const RANGES: [&str; 9] =
    ["~> 1.0", "~> 1.1.0", ">= 1.0", ">= 1.0", "", ">= 1.0, < 2.0", ">= 1.1, != 2.1.0", "<= 1.2.0", ">= 1.0 # < 2.1"];
const MODULE_PINS: [&str; 10] = [
    "1.0.0",
    "1.0.0",
    "1.1.0",
    "1.1.0",
    "1.1.0",
    "1.1.0 # < 2.0",
    "1.0.0 # != 2.1.0",
    "~> 1.1.0",
    ">= 1.0, < 1.2, != 1.1.1",
    "~> 1.0",
];
const RULES: [&str; 8] = [
    "constraint = \"< 2.0\"",
    "constraint = \"!= 2.1.0\"",
    "constraint = \"!= 1.1.0\"",
    "constraint = \"< 1.1\"",
    "max-bump = \"minor\"",
    "max-bump = \"patch\"",
    "ranges = \"widen\"",
    "ignore = true",
];

pub struct Repository {
    state: u64,
    /// `terraform` or `tofu`.
    pub program: &'static str,
    /// Without the lock files and .tfmesh.toml.
    pub files: Files,
    pub settings: String,
    pub roots: Vec<Root>,
    pub command: String,
}

pub struct Root {
    pub folder: &'static str,
    pub is_unit: bool,
    pub is_locked: bool,
    pub is_selected: bool,
}

impl Seeded for Repository {
    fn state(&mut self) -> &mut u64 {
        &mut self.state
    }
}

impl Repository {
    pub fn new(seed: u64) -> Self {
        let (files, settings, roots, command) = Default::default();
        let mut this = Self { state: seed, program: "", files, settings, roots, command };
        this.program = this.pick(&["terraform", "tofu"]);
        let (version_file, installed) = this.installed();
        this.files.add(version_file, &format!("{installed}\n"));
        this.files.add(".gitignore", ".terraform/\n.terragrunt-cache/\n");
        for number in 0..LOCAL_MODULES {
            let needs = this.needs(number + 1, false);
            this.files.add(&format!("modules/m{number}/main.tf"), &needs.text());
        }
        for folder in &ROOTS[..2 + this.below(2)] {
            this.add_root(folder);
        }
        this.settings = String::from_iter((0..2).map(|_| this.one_in(2, Self::rule)));
        this.choose_command();
        this
    }

    fn installed(&self) -> (&'static str, &'static str) {
        if self.program == "tofu" { (".opentofu-version", "1.11.5") } else { (".terraform-version", "1.5.7") }
    }

    fn tool_pin(&mut self) -> String {
        let (_, installed) = self.installed();
        let (minor, _) = installed.rsplit_once('.').unwrap();
        let pins = [installed, ">= 1.4", "~> 1.4", &format!("~> {minor}.0"), ">= 1.3, != 1.5.0"];
        self.pick(&pins).into()
    }

    fn provider_pin(&mut self, is_root: bool) -> String {
        let is_exact = self.below(4) < if is_root { 3 } else { 1 };
        self.pick(if is_exact { &EXACT_PINS[..] } else { &RANGES[..] }).into()
    }

    /// May call the local modules from `first_callee` on. The folder is two below the top.
    fn needs(&mut self, first_callee: usize, is_root: bool) -> Needs {
        let mut needs = Needs { tool: self.one_in(3, Self::tool_pin), ..Needs::default() };
        for _ in 0..=usize::from(is_root) {
            needs.providers.insert(self.pick(&PROVIDERS), self.provider_pin(is_root));
        }
        for callee in first_callee..LOCAL_MODULES {
            needs.calls += &self.one_in(2, |_| module(&format!("m{callee}"), &format!("../../modules/m{callee}")));
        }
        for (label, one_in) in [("first", if is_root { 1 } else { 2 }), ("second", if is_root { 2 } else { 6 })] {
            needs.calls += &self.one_in(one_in, |this| call(label, this.below(MODULES), this.pick(&MODULE_PINS)));
        }
        needs
    }

    fn add_root(&mut self, folder: &'static str) {
        let is_unit = folder == ROOTS[2];
        if is_unit {
            self.add_unit(folder);
        } else {
            let needs = self.needs(0, true);
            self.files.add(&format!("{folder}/main.tf"), &needs.text());
        }
        let is_locked = self.below(10) > 0;
        self.roots.push(Root { folder, is_unit, is_locked, is_selected: true });
    }

    fn add_unit(&mut self, folder: &str) {
        // A module has only one `required_providers` block, so the generated one is an override.
        let mut generated = Needs::default();
        generated.providers.insert(self.pick(&PROVIDERS), self.provider_pin(true));
        let generate = format!(
            "generate \"pins\" {{\n  path = \"pins_override.tf\"\n  if_exists = \"overwrite\"\n  contents = <<E\n{}E\n}}\n",
            generated.text()
        );
        let mut shared = self.one_in(2, |this| format!("terraform_version_constraint = \"{}\"\n", this.tool_pin()));
        let mut own = String::from("include \"root\" {\n  path = find_in_parent_folders(\"root.hcl\")\n}\n");
        *(if self.below(2) == 0 { &mut shared } else { &mut own }) += &generate;
        let (number, version) = (self.below(MODULES), self.pick(&["1.0.0", "1.1.0"]));
        let host = HOSTS[usize::from(self.program == "tofu")];
        let source = match self.below(5) {
            0 => None,
            1 => Some(format!("../..//modules/m{}", self.below(LOCAL_MODULES))),
            2 => Some(git_source(number - number % 4, version)),
            _ if is_in_git(number) => Some(git_source(number, version)),
            _ => Some(format!("tfr://{host}/acme/{}/x?version={version}", name(number))),
        };
        match source {
            Some(source) => own += &format!("terraform {{\n  source = \"{source}\"\n}}\n"),
            None => {
                // Terragrunt runs in a copy of the folder, from which no local module can be reached.
                let needs = self.needs(LOCAL_MODULES, true);
                self.files.add(&format!("{folder}/main.tf"), &needs.text());
            }
        }
        self.files.add("root.hcl", &(shared + "inputs = {}\n"));
        self.files.add(&format!("{folder}/terragrunt.hcl"), &own);
    }

    fn rule(&mut self) -> String {
        let provider = format!("source = \"acme/{}\"", self.pick(&PROVIDERS));
        let of_prod = format!("{provider}\npath = \"prod/\"");
        let selector = self.pick(&[&provider, &provider, &of_prod, "source = \"*mod*\""]);
        format!("[[rule]]\n{selector}\n{}\n", self.pick(&RULES))
    }

    fn choose_command(&mut self) {
        // A provider that the first root has, because `--source` must match a pin.
        let provider = PROVIDERS.into_iter().find(|name| self.files.0["dev/a/main.tf"].contains(name)).unwrap();
        let of_provider = format!(" --source acme/{provider}");
        let (selection, left_out) = match self.below(10) {
            0 => (" --exclude prod", "prod"),
            1 => (" --exclude dev", "dev"),
            2 => (" --terraform-folder dev", "prod"),
            3 => (" --exclude modules", "modules"),
            4 => (" --source *mod*", "modules"),
            5 => (of_provider.as_str(), "modules"),
            _ => ("", "modules"),
        };
        self.roots.iter_mut().for_each(|root| root.is_selected = !root.folder.starts_with(left_out));
        let ranges = self.pick(&["", " --ranges widen", " --ranges bump"]);
        let upgrade = self.pick(&["", " --upgrade"]);
        let step = self.pick(&["", "", "", "", " --max-bump minor", " --max-bump patch"]);
        self.command = format!("apply --auto-approve --json --recursive{selection}{ranges}{upgrade}{step}");
    }
}

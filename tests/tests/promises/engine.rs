//! The engine's commands, settings and store at 67864f8, and what 7077dbb added.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::time::{Duration, SystemTime};

use end_to_end::gpg::STRANGER;
use end_to_end::mirror::{Mirror, PREFIX};
use end_to_end::release::NATIVE;
use end_to_end::terragrunt::Unit;
use end_to_end::tls::Tls;
use end_to_end::{Outcome, built};

use crate::{sha256, words};

const ENGINE: &str = "terragrunt-iac-engine-terraform";
const DEFAULT_STORE: &str = "home/.cache/terragrunt-engine-terraform";
const HASHICORP: &str = "C874011F0AB405110D02105534365D9472D7468F";
const OPENTOFU: &str = "E3E6E43D84CB852EADB0051D0C0AF313E5FD9F80";

struct Setting {
    key: &'static str,
    variable: &'static str,
    flag: Option<&'static str>,
    /// `$SANDBOX` and `$MIRROR` are replaced.
    value: &'static str,
    /// Whether TF_ENGINE_VERSION asks for Terraform 1.5.7 too.
    downloads: bool,
    effect: Effect,
}

enum Effect {
    /// `plan` runs the binary that prints this name.
    Runs(&'static str),
    /// The run leaves this file or folder in the sandbox.
    Writes(&'static str),
    /// The run fails, and asks the mirror for nothing.
    DownloadsNothing,
}

#[rustfmt::skip]
const SETTINGS: [Setting; 11] = [
    Setting { key: "tool", variable: "TF_ENGINE_TOOL", flag: Some("--tool"),
        value: "opentofu", downloads: false, effect: Effect::Runs("tofu on PATH") },
    Setting { key: "binary", variable: "TF_ENGINE_BINARY", flag: Some("--binary"),
        value: "$SANDBOX/bin/wrapper", downloads: false, effect: Effect::Runs("wrapper on PATH") },
    Setting { key: "version", variable: "TF_ENGINE_VERSION", flag: None,
        value: "~> 1.4.0", downloads: false, effect: Effect::Runs("terraform 1.4.2") },
    Setting { key: "mirror", variable: "TF_ENGINE_MIRROR", flag: Some("--mirror"),
        value: "$MIRROR", downloads: true, effect: Effect::Runs("terraform 1.5.7") },
    Setting { key: "signing_key", variable: "TF_ENGINE_SIGNING_KEY", flag: Some("--signing-key"),
        value: "$SANDBOX/key.asc", downloads: true, effect: Effect::Runs("terraform 1.5.7") },
    Setting { key: "install_dir", variable: "TF_ENGINE_INSTALL_DIR", flag: Some("--install-dir"),
        value: "$SANDBOX/store", downloads: true, effect: Effect::Writes("store/v1") },
    Setting { key: "offline", variable: "TF_ENGINE_OFFLINE", flag: Some("--offline"),
        value: "true", downloads: true, effect: Effect::DownloadsNothing },
    Setting { key: "allow_tool_switch", variable: "TF_ENGINE_ALLOW_TOOL_SWITCH", flag: Some("--allow-tool-switch"),
        value: "true", downloads: false, effect: Effect::Runs("terraform on PATH") },
    Setting { key: "exit_code_file", variable: "TF_ENGINE_EXIT_CODE_FILE", flag: Some("--exit-code-file"),
        value: "$SANDBOX/code", downloads: false, effect: Effect::Writes("code") },
    Setting { key: "tofu_version", variable: "TF_ENGINE_TOFU_VERSION", flag: Some("--tofu-version"),
        value: "v1.8.1", downloads: false, effect: Effect::Runs("tofu 1.8.1") },
    Setting { key: "tofu_install_dir", variable: "TF_ENGINE_TOFU_INSTALL_DIR", flag: Some("--tofu-install-dir"),
        value: "$SANDBOX/store", downloads: true, effect: Effect::Writes("store/v1") },
];

/// A unit with a mirror. Each binary, on PATH or on the mirror, is a script that prints its name and its arguments.
struct Machine<'a> {
    unit: Unit,
    mirror: &'a Mirror,
}

fn mirror() -> Mirror {
    let mirror = Mirror::start();
    for (program, version) in [("terraform", "1.4.2"), ("terraform", "1.5.7"), ("tofu", "1.8.1")] {
        mirror.publish(program, version, &STRANGER);
    }
    mirror
}

impl<'a> Machine<'a> {
    fn new(mirror: &'a Mirror) -> Self {
        let unit = Unit::new("");
        unit.write("../key.asc", &STRANGER.certificate);
        for name in ["terraform", "tofu", "wrapper"] {
            let script =
                format!("case $1 in -version) echo Terraform v1.5.7 ;; *) echo {name} on PATH: \"$@\" ;; esac");
            unit.write_program(&format!("../bin/{name}"), &script);
        }
        Self { unit, mirror }
    }

    fn expand(&self, text: &str) -> String {
        text.replace("$SANDBOX/", self.unit.path("").to_str().unwrap()).replace("$MIRROR", &self.mirror.url())
    }

    fn run(&self, program: &Path, arguments: &[&str], variables: &[(&str, &str)]) -> Outcome {
        let defaults = [("TF_ENGINE_MIRROR", "$MIRROR"), ("TF_ENGINE_SIGNING_KEY", "$SANDBOX/key.asc")];
        let expanded =
            Vec::from_iter(defaults.iter().chain(variables).map(|(name, value)| (*name, self.expand(value))));
        let variables = Vec::from_iter(expanded.iter().map(|(name, value)| (*name, value.as_str())));
        self.unit.program(program, arguments, &variables).stdin_null().into()
    }

    fn engine(&self, line: &str, variables: &[(&str, &str)]) -> Outcome {
        self.run(&built(ENGINE), &words(&self.expand(line)), variables)
    }

    /// The folder for one key's releases of one tool. `store` is relative to the sandbox.
    fn folder(&self, store: &str, fingerprint: &str, tool: &str) -> String {
        self.expand(&format!("$SANDBOX/{store}/v1/{fingerprint}/{tool}/{NATIVE}"))
    }
}

/// `plan` gets a new machine, a setting, its value, and the other variables that the run needs.
fn check_each_setting(plan: impl Fn(&Machine<'_>, &Setting, &str, &[(&str, &str)]) -> Option<Outcome>) {
    let mirror = mirror();
    for setting in &SETTINGS {
        println!("checking `{}`", setting.key);
        let machine = Machine::new(&mirror);
        if setting.key == "allow_tool_switch" {
            machine.unit.write(".terraform.lock.hcl", "# This file is maintained automatically by \"tofu init\".\n");
            machine.engine("exec -- plan", &[]).failed();
        }
        let version = if setting.downloads { "1.5.7" } else { "" };
        let others = [("TF_ENGINE_VERSION", version), (setting.variable, "")];
        mirror.take_requests();
        let Some(outcome) = plan(&machine, setting, &machine.expand(setting.value), &others) else { continue };
        match setting.effect {
            Effect::Runs(name) => drop(outcome.succeeded().printed(&format!("{name}: plan"))),
            Effect::Writes(path) => assert!(outcome.code == Some(0) && machine.unit.path(path).exists(), "{outcome}"),
            Effect::DownloadsNothing => {
                assert!(outcome.code == Some(1) && mirror.take_requests().is_empty(), "{outcome}");
            }
        }
    }
}

#[test]
fn each_flag_has_its_effect() {
    check_each_setting(|machine, setting, value, others| {
        let flag = setting.flag?;
        let arguments = if value == "true" { flag.to_owned() } else { format!("{flag} {value}") };
        Some(machine.engine(&format!("exec {arguments} -- plan"), others))
    });
}

#[test]
fn each_variable_has_its_effect() {
    check_each_setting(|machine, setting, value, others| {
        Some(machine.engine("exec -- plan", &[others, &[(setting.variable, value)]].concat()))
    });
}

#[test]
fn each_meta_key_has_its_effect_under_terragrunt() {
    check_each_setting(|machine, setting, value, others| {
        let value = if value == "true" { value.to_owned() } else { format!("{value:?}") };
        machine.unit.set_meta(&format!("{} = {value}", setting.key));
        Some(machine.run(&machine.unit.terragrunt, &["plan"], others))
    });
}

#[test]
fn each_command_takes_each_flag_before_or_after_its_name() {
    let mirror = mirror();
    let machine = Machine::new(&mirror);
    let common = "--tool=opentofu --binary=wrapper --mirror=$MIRROR --signing-key=$SANDBOX/key.asc --offline=false \
                  --allow-tool-switch=true --exit-code-file=code";
    machine.unit.write(".opentofu-version", "1.8.1");
    for flags in ["--install-dir=store", "--tofu-install-dir=store --tofu-version=1.8.1"] {
        for command in ["install", "which", "list", "licenses", "exec"] {
            machine.engine(&format!("{common} {flags} {command}"), &[]).succeeded();
            machine.engine(&format!("{command} {common} {flags}"), &[]).succeeded();
        }
    }
}

#[test]
fn each_command_and_each_link_prints_what_scripts_read() {
    let mirror = mirror();
    let machine = Machine::new(&mirror);
    let path = format!("{}/1.4.2/terraform", machine.folder(DEFAULT_STORE, &STRANGER.fingerprint, "terraform"));
    machine.unit.write(".terraform-version", "1.4.2\n");
    machine.unit.write(".opentofu-version", "1.8.1\n");
    for request in ["", "auto", "1.4.2", "<1.5"] {
        assert_eq!(machine.engine(&format!("install {request}"), &[]).succeeded().stdout, format!("{path}\n"));
    }
    let auto = [("TF_ENGINE_VERSION", "auto"), ("EXIT", "2")];
    assert_eq!(machine.engine("which", &auto).succeeded().stdout.lines().next(), Some(path.as_str()));
    let listed = machine.engine("list", &[]).succeeded().stdout;
    assert_eq!(listed, format!("terraform\t1.4.2\t{}\t{path}\n", STRANGER.fingerprint));
    machine.engine("licenses", &[]).succeeded().printed("sequoia-openpgp");

    let planned = machine.engine("exec --exit-code-file code -- plan -x", &auto);
    assert_eq!((planned.code, planned.stdout.as_str()), (Some(2), "terraform 1.4.2: plan -x\n"));
    assert_eq!(fs::read_to_string(machine.unit.path("unit/code")).unwrap(), "2\n");

    for (name, runs) in
        [("terraform", "terraform 1.4.2"), ("tofu", "tofu 1.8.1"), ("terraform1.5.7", "terraform 1.5.7")]
    {
        let link = machine.unit.path(name);
        symlink(built(ENGINE), &link).unwrap();
        assert_eq!(machine.run(&link, &["plan"], &[]).succeeded().stdout, format!("{runs}: plan\n"));
    }
}

#[test]
fn the_variables_of_other_programs_are_obeyed() {
    let mirror = mirror();
    let machine = Machine::new(&mirror);
    machine.engine("exec -- plan", &[("TG_TF_PATH", "tofu")]).succeeded().printed("tofu on PATH: plan");
    machine.engine("install 1.5.7", &[("XDG_CACHE_HOME", "$SANDBOX/xdg")]).succeeded();
    assert!(machine.unit.path("xdg/terragrunt-engine-terraform/v1").is_dir());

    // Only the proxy knows this name, and only SSL_CERT_FILE holds its certificate.
    let tls = Tls::in_front_of(&mirror.server, &["mirror.test"]);
    let proxy = tls.proxy();
    machine.unit.write("../ca.pem", &tls.certificate);
    for variable in ["HTTPS_PROXY", "ALL_PROXY"] {
        let variables = [("SSL_CERT_FILE", "$SANDBOX/ca.pem"), ("HTTPS_PROXY", ""), (variable, &proxy.url)];
        let line = format!("install 1.5.7 --mirror https://mirror.test{PREFIX} --install-dir {variable}");
        machine.engine(&line, &variables).succeeded();
    }
    machine.unit.write("../roots/ca.pem", &tls.certificate);
    let line = format!("install 1.5.7 --mirror https://mirror.test{PREFIX} --install-dir SSL_CERT_DIR");
    machine.engine(&line, &[("SSL_CERT_DIR", "$SANDBOX/roots"), ("HTTPS_PROXY", &proxy.url)]).succeeded();
    machine.engine("install 1.5.7", &[("HTTP_PROXY", "unusable://proxy"), ("NO_PROXY", "")]).refused("proxy");
    machine.engine("install 1.5.7", &[("HTTP_PROXY", "unusable://proxy"), ("NO_PROXY", "127.0.0.1")]).succeeded();
}

#[test]
fn the_old_store_is_listed_run_and_added_to() {
    let mirror = mirror();
    let machine = Machine::new(&mirror);
    let mut listed = String::new();
    for (tool, version, fingerprint, program) in [
        ("terraform", "1.2.0", HASHICORP, "terraform"),
        ("terraform", "1.3.0-rc1", &STRANGER.fingerprint, "terraform"),
        ("terraform", "1.3.9", &STRANGER.fingerprint, "terraform"),
        ("opentofu", "1.6.2", OPENTOFU, "tofu"),
    ] {
        let folder = machine.folder(DEFAULT_STORE, fingerprint, tool);
        machine.unit.write_program(&format!("{folder}/{version}/{program}"), &format!("echo stored {version}"));
        machine.unit.write(&format!("{folder}/.{version}.lock"), "");
        listed += &format!("{tool}\t{version}\t{fingerprint}\t{folder}/{version}/{program}\n");
    }
    // The mirror's cached list of releases, and the remains of an install that was killed.
    let folder = machine.folder(DEFAULT_STORE, &STRANGER.fingerprint, "terraform");
    let list = format!("releases-{}", &sha256(format!("{}/terraform/index.json", mirror.url()))[..16]);
    for (name, text) in [
        (list.as_str(), "1.3.9\n1.3.0-rc1\n"),
        (&format!(".{list}.lock"), ""),
        (".1.5.7.lock", ""),
        (".1.5.7.partial/archive", "PK"),
    ] {
        machine.unit.write(&format!("{folder}/{name}"), text);
    }

    assert_eq!(machine.engine("list", &[]).succeeded().stdout, listed);
    for (tool, request, key, version) in [
        ("terraform", "~> 1.2", "", "1.2.0"),
        ("opentofu", "1.6.2", "", "1.6.2"),
        ("terraform", "1.3.0-rc1", "$SANDBOX/key.asc", "1.3.0-rc1"),
        ("terraform", "latest", "$SANDBOX/key.asc", "1.3.9"),
    ] {
        let variables = [("TF_ENGINE_TOOL", tool), ("TF_ENGINE_VERSION", request), ("TF_ENGINE_SIGNING_KEY", key)];
        assert_eq!(machine.engine("exec", &variables).succeeded().stdout, format!("stored {version}\n"));
    }
    assert!(mirror.take_requests().is_empty());
    assert_eq!(machine.engine("install 1.5.7", &[]).succeeded().stdout, format!("{folder}/1.5.7/terraform\n"));
}

#[test]
fn link_makes_a_link_for_each_tool() {
    let mirror = mirror();
    let machine = Machine::new(&mirror);
    for _ in 0..2 {
        machine.engine("link $SANDBOX/links", &[]).succeeded();
    }
    let plan = |name: &str, version| {
        let link = machine.unit.path("links").join(name);
        machine.run(&link, &["plan"], &[("TF_ENGINE_VERSION", version)]).succeeded().stdout
    };
    assert_eq!(plan("terraform", ""), "terraform on PATH: plan\n");
    assert_eq!(plan("tofu", "1.8.1"), "tofu 1.8.1: plan\n");
    machine.unit.write(".terraform-version", "1.4.2\n");
    assert_eq!(plan("terraform", ""), "terraform 1.4.2: plan\n");
    assert_eq!(plan("terraform", "1.5.7"), "terraform 1.5.7: plan\n");
}

#[test]
fn each_kind_of_pin_chooses_its_version() {
    let mirror = mirror();
    let constraint = "terraform_version_constraint = \"< 1.5\"\n";
    for (file, text, version) in [
        (".terraform-version", "~> 1.4.0", "1.4.2"),
        (".terraform-version", "latest", "1.5.7"),
        (".terraform-version", "latest-stable", "1.5.7"),
        (".terraform-version", "latest-allowed", "1.5.7"),
        (".terraform-version", "latest:^1.4", "1.4.2"),
        (".terraform-version", "min-required", "1.4.2"),
        (".tool-versions", "terraform 1.4.2\n", "1.4.2"),
        ("mise.toml", "[tools]\nterraform = \"1.4\"\n", "1.4.2"),
        (".mise.toml", "[tools]\nterraform = \"1.4.2\"\n", "1.4.2"),
        ("versions.tf.json", r#"{ "terraform": { "required_version": "< 1.5" } }"#, "1.4.2"),
        ("terragrunt.hcl", constraint, "1.4.2"),
        ("other.hcl", constraint, "1.4.2"),
    ] {
        let machine = Machine::new(&mirror);
        machine.unit.write("main.tf", "terraform {\n  required_version = \">= 1.0\"\n}\n");
        machine.unit.write(file, text);
        let variables = [("TF_ENGINE_VERSION", "auto"), ("TG_CONFIG", if file == "other.hcl" { file } else { "" })];
        let planned = machine.engine("exec -- plan", &variables).succeeded();
        assert_eq!(planned.stdout, format!("terraform {version}: plan\n"), "{file}: {text}");
    }
}

#[test]
fn prune_takes_each_flag_and_reads_the_old_record_of_the_last_use() {
    let mirror = mirror();
    let machine = Machine::new(&mirror);
    for (tool, fingerprint, program, version, idle_days) in [
        ("terraform", HASHICORP, "terraform", "1.5.0", 40),
        ("terraform", HASHICORP, "terraform", "1.6.2", 20),
        ("opentofu", OPENTOFU, "tofu", "1.6.2", 20),
    ] {
        let folder = machine.folder(DEFAULT_STORE, fingerprint, tool);
        let (binary, record) = (format!("{folder}/{version}/{program}"), format!("{folder}/.{version}.used.lock"));
        machine.unit.write_program(&binary, "true");
        machine.unit.write(&record, "");
        for (path, days) in [(binary, 100), (record, idle_days)] {
            let then = SystemTime::now() - Duration::from_secs(days * 24 * 60 * 60);
            fs::File::open(path).unwrap().set_modified(then).unwrap();
        }
    }
    for (flags, left) in [
        ("--unused-for 30 --dry-run", "terraform 1.5.0, terraform 1.6.2, opentofu 1.6.2"),
        ("--unused-for 30", "terraform 1.6.2, opentofu 1.6.2"),
        ("1.6.2 --tool opentofu", "terraform 1.6.2"),
        ("1.6.2", ""),
    ] {
        machine.engine(&format!("prune {flags}"), &[]).succeeded();
        let listed = machine.engine("list", &[]).succeeded().stdout;
        assert_eq!(Vec::from_iter(listed.lines().map(|line| words(line)[..2].join(" "))).join(", "), left, "{flags}");
    }
    machine.engine("prune 1.6.2", &[]).refused("1.6.2");
}

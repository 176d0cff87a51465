//! Scanning many files, and asking many sources.

use std::collections::BTreeSet;
use std::path::Path;
use std::thread::sleep;
use std::time::Duration;

use end_to_end::server::{Reply, Server};
use end_to_end::terragrunt::Unit;
use end_to_end::tls::Tls;
use end_to_end::tool;

use crate::measure::{cpu_time_of_children, medians, milliseconds, peak_memory_of, ratio_row, row, size_row, time_of};
use crate::registry::{Registry, body_for};
use crate::shipped::optimized;

const RESOURCE: &str = r#"
# Keeps the logs for as long as the audit needs them.
resource "aws_s3_bucket_lifecycle_configuration" "logs" {
  count  = var.enabled ? 1 : 0
  bucket = "${var.prefix}-logs-${count.index}"
  tags   = merge(var.tags, { Name = "logs", Owner = local.owner })

  rule {
    status = "Enabled"
    days   = [for tier in var.tiers : tier.days if tier.days > 30]
  }
}
"#;

fn module(name: usize, source: &str) -> String {
    format!("module \"m{name}\" {{\n  source  = \"{source}\"\n  version = \"1.0.0\" # ~>1.0\n}}\n")
}

/// Files of 4 kB with one pin each, ten to a folder, and their list.
fn repository(files: usize) -> (Unit, String) {
    let (unit, paths) =
        (Unit::new(""), Vec::from_iter((0..files).map(|number| format!("{}/{number}.tf", number / 10))));
    for (number, path) in paths.iter().enumerate() {
        unit.write(path, &(module(number, "acme/network/aws") + &RESOURCE.repeat(11)));
    }
    (unit, paths.join("\n"))
}

const ROOT: &str = r#"locals {
  env = read_terragrunt_config(find_in_parent_folders("env.hcl"))
}

generate "provider" {
  path      = "provider.tf"
  if_exists = "overwrite_terragrunt"
  contents  = <<EOF
provider "aws" {
  region = "${local.env.locals.region}"
}
terraform {
  required_providers {
    aws = {
      source  = "HOST/acme/aws"
      version = "1.0.0"
    }
  }
}
EOF
}
"#;

const UNIT: &str = r#"include "root" {
  path = find_in_parent_folders("root.hcl")
}

include "common" {
  path   = "${dirname(find_in_parent_folders("root.hcl"))}/_common/NAME.hcl"
  expose = true
}

terraform {
  source = "${include.common.locals.base}?version=VERSION"
}

dependency "network" {
  config_path  = "../network"
  mock_outputs = { id = "vpc-0000", subnets = ["subnet-0000", "subnet-0001"] }
}

inputs = {
  name    = "${include.common.locals.name}-service"
  vpc_id  = dependency.network.outputs.id
  subnets = [for subnet in dependency.network.outputs.subnets : subnet if subnet != ""]
  scaling = { least = 2, most = 6, target = 0.7 }
  tags    = { Owner = "platform", Tier = "private" }
}
"#;

/// Twenty modules in each environment, of which half take their version from the shared include. Also the files' list.
fn estate(units: usize, host: &str) -> (Unit, String) {
    let mut files = vec![("root.hcl".to_owned(), ROOT.replace("HOST", host))];
    for name in 0..20 {
        let locals = format!("name = \"m{name}\"\n  base = \"tfr://{host}/acme/m{name}/aws\"\n  version = \"1.0.0\"");
        files.push((format!("_common/{name}.hcl"), format!("locals {{\n  {locals}\n}}\n")));
    }
    for environment in 0..units / 20 {
        files.push((format!("live/{environment}/env.hcl"), "locals {\n  region = \"eu-west-1\"\n}\n".into()));
        for name in 0..20 {
            let version = if name % 2 == 0 { "1.0.0" } else { "${include.common.locals.version}" };
            let text = UNIT.replace("NAME", &name.to_string()).replace("VERSION", version);
            files.push((format!("live/{environment}/{name}/terragrunt.hcl"), text));
        }
    }
    let unit = Unit::new("");
    files.iter().for_each(|(path, text)| unit.write(path, text));
    (unit, Vec::from_iter(files.into_iter().map(|(path, _)| path)).join("\n"))
}

fn plan_an_estate(tfmesh: &Path, parser: &Path) {
    let registry = Registry::start();
    let [(small, paths), (large, _), (tiny, _)] = [2000, 20_000, 20].map(|units| estate(units, &registry.address));
    let plan = |unit: &Unit| {
        // Without the engine's block, whose source is not this estate's.
        unit.write("terragrunt.hcl", "");
        unit.write("ca.pem", &registry.certificate);
        unit.program(tfmesh, &["plan", "--recursive"], &[("SSL_CERT_FILE", "ca.pem")])
    };
    let parse = small.program(parser, &[], &[]).stdin_bytes(paths);
    let (small, large, tiny) = (plan(&small), plan(&large), plan(&tiny));
    assert!(small.read().unwrap().ends_with("1011 due, 0 current, 0 not judged"));
    let lookups = registry.lookups.lock().unwrap().clone();
    let sources = BTreeSet::from_iter(&lookups).len();

    let [ours, parsing, tenfold, fixed] = medians(
        41,
        [&mut || time_of(&small), &mut || time_of(&parse), &mut || time_of(&large), &mut || time_of(&tiny)],
    );
    ratio_row("plan --recursive on 2,000 units, beside parsing their files on one thread", [ours, parsing], 4.0);
    size_row("peak resident during it", peak_memory_of(&small), 100e6);
    let counts = [lookups.len().to_string(), sources.to_string(), String::new(), "one each".into()];
    row("lookups during it, beside its sources", counts, lookups.len() == sources);
    // This shows how much of the time goes to the lookups, which the yardstick does not make.
    let times = [milliseconds(fixed), String::new(), String::new(), String::new()];
    row("plan --recursive on 20 units, with the same lookups", times, true);
    ratio_row("plan --recursive on 20,000 units, beside 2,000", [tenfold, ours], 12.0);
}

/// A rule for each module's folder.
fn path_rules(unit: &Unit, count: usize, host: &str) {
    let rule = |number| format!("[[rule]]\npath = \"live/u{number}/\"\nmax-bump = \"minor\"\n");
    unit.write(".tfmesh.toml", &String::from_iter((0..count).map(rule)));
    for number in 0..count {
        unit.write(&format!("live/u{number}/main.tf"), &module(number, &format!("{host}/acme/net/aws")));
    }
}

/// Each unit has its own key in the map.
fn one_map(unit: &Unit, count: usize, host: &str) {
    let entries = String::from_iter((0..count).map(|number| format!("    u{number} = \"1.0.0\"\n")));
    unit.write("versions.hcl", &format!("locals {{\n  versions = {{\n{entries}  }}\n}}\n"));
    for number in 0..count {
        let locals = "locals {\n  all = read_terragrunt_config(find_in_parent_folders(\"versions.hcl\"))\n}\n";
        let source = format!("tfr://{host}/acme/net/aws?version=${{local.all.locals.versions.u{number}}}");
        unit.write(
            &format!("u{number}/terragrunt.hcl"),
            &format!("{locals}terraform {{\n  source = \"{source}\"\n}}\n"),
        );
    }
}

/// Each module calls the next, and pins the same provider.
fn chain(unit: &Unit, count: usize, host: &str) {
    let entry = format!("aws = {{ source = \"{host}/acme/aws\", version = \"1.0.0\" }}");
    for number in 0..count {
        let call = (number + 1 < count).then(|| format!("module \"next\" {{\n  source = \"../m{}\"\n}}\n", number + 1));
        let pin = format!("terraform {{\n  required_providers {{\n    {entry}\n  }}\n}}\n");
        unit.write(&format!("m{number}/main.tf"), &(pin + &call.unwrap_or_default()));
    }
}

fn plan_ten_times_as_much(tfmesh: &Path) {
    let registry = Registry::start();
    let layouts = [
        (path_rules as fn(&Unit, usize, &str), 2000, "2,000 path rules"),
        (one_map, 3000, "3,000 units that read one map"),
        (chain, 2000, "a chain of 2,000 local modules"),
    ];
    for (write, count, name) in layouts {
        let [(_small, small), (_large, large)] = [count / 10, count].map(|count| {
            let unit = Unit::new("");
            unit.write("terragrunt.hcl", "");
            unit.write("ca.pem", &registry.certificate);
            write(&unit, count, &registry.address);
            let plan = unit.program(tfmesh, &["plan", "--recursive"], &[("SSL_CERT_FILE", "ca.pem")]);
            assert!(plan.read().unwrap().ends_with(&format!("{count} due, 0 current, 0 not judged")));
            (unit, plan)
        });
        // CPU time is counted in hundredths of a second, which is too coarse for one run.
        let cpu_time = |plan| cpu_time_of_children(|| (0..20).for_each(|_| _ = time_of(plan))) / 20;
        let times = medians(3, [&mut || cpu_time(&large), &mut || cpu_time(&small)]);
        ratio_row(&format!("CPU time of plan with {name}, beside a tenth of that"), times, 15.0);
        size_row("peak resident during it", peak_memory_of(&large), 200e6);
    }
}

pub fn run() {
    let selection = ["--package", "tfmesh", "--package", "tf-config", "--bins", "--examples"];
    let (tfmesh, parser) = (optimized(&selection, "tfmesh"), optimized(&selection, "examples/count_pins"));

    let ((small, paths), (large, _)) = (repository(2000), repository(20_000));
    let scan = |unit: &Unit| unit.program(&tfmesh, &["get", "modules", "--terraform-file-pattern", "**/*.tf"], &[]);
    let parse = small.program(&parser, &[], &[]).stdin_bytes(paths);
    assert_eq!((scan(&small).read().unwrap().lines().count(), parse.read().unwrap()), (2000, "2000".into()));
    let [ours, parsing, tenfold] =
        medians(15, [&mut || time_of(&scan(&small)), &mut || time_of(&parse), &mut || time_of(&scan(&large))]);
    ratio_row("scan 2,000 files, beside parsing them on one thread", [ours, parsing], 2.0);
    size_row("peak resident during it", peak_memory_of(&scan(&small)), 100e6);
    ratio_row("scan 20,000 files, beside 2,000", [tenfold, ours], 12.0);
    plan_an_estate(&tfmesh, &parser);
    plan_ten_times_as_much(&tfmesh);

    let registry = Server::start(|request| {
        sleep(Duration::from_millis(100));
        Reply::new(200, body_for(&request.path))
    });
    let (tls, unit) = (Tls::in_front_of(&registry, &["127.0.0.1"]), Unit::new(""));
    let sources = Vec::from_iter((0..200).map(|pin| format!("{}/acme/m{}/aws", tls.address, pin % 50)));
    unit.write("main.tf", &String::from_iter(sources.iter().enumerate().map(|(pin, source)| module(pin, source))));
    unit.write("ca.pem", &tls.certificate);
    let plan = unit.program(&tfmesh, &["plan"], &[("SSL_CERT_FILE", "ca.pem")]);
    assert!(plan.read().unwrap().contains("Plan: 200 to upgrade, 0 to downgrade"));
    let urls = Vec::from_iter(sources.iter().map(|source| format!("https://{source}/versions")));
    let arguments = Vec::from_iter(["-fsS", "--cacert", "ca.pem"].into_iter().chain(urls.iter().map(String::as_str)));
    let in_turn = unit.program(&tool("curl"), &arguments, &[]);
    // Once, as it is twenty seconds of waiting.
    let times = [medians(5, [&mut || time_of(&plan)])[0], time_of(&in_turn)];
    ratio_row("plan 200 pins on 50 sources at 100 ms, beside curl asking for each in turn", times, 0.1);
}

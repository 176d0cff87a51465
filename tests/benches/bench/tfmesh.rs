//! Scanning many files, and asking many sources.

use std::thread::sleep;
use std::time::Duration;

use end_to_end::server::{Reply, Server};
use end_to_end::terragrunt::Unit;
use end_to_end::tls::Tls;
use end_to_end::tool;

use crate::measure::{medians, peak_memory_of, ratio_row, size_row, time_of};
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

    let registry = Server::start(|request| {
        sleep(Duration::from_millis(100));
        let is_discovery = request.path.ends_with(".json");
        Reply::new(
            200,
            if is_discovery {
                r#"{"modules.v1": "/"}"#
            } else {
                r#"{"modules": [{"versions": [{"version": "1.1.0"}]}]}"#
            },
        )
    });
    let (tls, unit) = (Tls::in_front_of(&registry, &["127.0.0.1"]), Unit::new(""));
    let sources = Vec::from_iter((0..200).map(|pin| format!("{}/acme/m{}/aws", tls.address, pin % 50)));
    unit.write("main.tf", &String::from_iter(sources.iter().enumerate().map(|(pin, source)| module(pin, source))));
    unit.write("ca.pem", &tls.certificate);
    let plan = unit.program(&tfmesh, &["plan"], &[("SSL_CERT_FILE", "ca.pem")]);
    assert!(plan.read().unwrap().ends_with("Plan: 200 to upgrade, 0 to downgrade"));
    let urls = Vec::from_iter(sources.iter().map(|source| format!("https://{source}/versions")));
    let arguments = Vec::from_iter(["-fsS", "--cacert", "ca.pem"].into_iter().chain(urls.iter().map(String::as_str)));
    let in_turn = unit.program(&tool("curl"), &arguments, &[]);
    // Once, as it is twenty seconds of waiting.
    let times = [medians(5, [&mut || time_of(&plan)])[0], time_of(&in_turn)];
    ratio_row("plan 200 pins on 50 sources at 100 ms, beside curl asking for each in turn", times, 0.1);
}

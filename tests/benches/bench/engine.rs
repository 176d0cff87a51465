//! Terragrunt through the engine, beside Terragrunt with none.

use std::fs;
use std::process::Command;
use std::time::Duration;

use end_to_end::terragrunt::{Unit, engine_block};

use crate::client::Plugin;
use crate::measure::{added_row, medians, ratio_row, size_row, time};
use crate::shipped::ENGINE;

const ONE_RESOURCE: &str = r#"resource "terraform_data" "one" {}"#;

pub fn run() {
    compare("plan, 1 unit", &Unit::with_engine(&ENGINE, ONE_RESOURCE), &["plan"], 1.15);

    let stack = Unit::with_engine(&ENGINE, "");
    fs::remove_file(stack.path("unit/terragrunt.hcl")).unwrap();
    for number in 0..20 {
        stack.write(&format!("{number}/terragrunt.hcl"), &engine_block(&ENGINE, ""));
        stack.write(&format!("{number}/main.tf"), ONE_RESOURCE);
    }
    compare("plan, 20 units", &stack, &["run", "--all", "plan"], 1.15);

    // From a script, since Terraform's own time to render so much would hide the engine's.
    let large = Unit::with_engine(&ENGINE, "");
    fs::write(large.path("lines"), format!("{}\n", "x".repeat(99)).repeat(50_000)).unwrap();
    large.replace_terraform("exec cat $SANDBOX/lines");
    assert!(large.run(&["plan"]).succeeded().stdout.len() >= 5_000_000);
    compare("5 MB of output", &large, &["plan"], 1.3);
}

fn compare(work: &str, unit: &Unit, arguments: &[&str], limit: f64) {
    let run = |engine: &str| {
        let command = unit.program(&unit.terragrunt, arguments, &[("TG_EXPERIMENTAL_ENGINE", engine)]);
        time(|| drop(command.stdin_null().stdout_null().stderr_null().run().unwrap()))
    };
    // Terragrunt's own time varies by more than the engine adds, so few rounds would decide by chance.
    ratio_row(work, medians(41, [&mut || run("true"), &mut || run("false")]), limit);
}

pub fn without_terragrunt() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let whole_unit = async || {
        let mut plugin = Plugin::start(&ENGINE).await;
        plugin.init().await;
        plugin.run("/bin/true", &[], Duration::ZERO).await;
        plugin.shut_down().await;
    };
    let directly = || assert!(Command::new("/bin/true").status().unwrap().success());
    let times = medians(201, [&mut || time(|| runtime.block_on(whole_unit())), &mut || time(directly)]);
    added_row(
        "the engine's own time a unit, from start to exit, beside running `true`",
        times,
        Duration::from_millis(5),
    );

    runtime.block_on(async {
        let mut plugin = Plugin::start(&ENGINE).await;
        size_row("resident at the handshake", plugin.peak_memory(), 6e6);
        for megabytes in [5, 500] {
            let script = format!("/usr/bin/yes 'a line of output' | /usr/bin/head -c {megabytes}000000");
            assert!(plugin.run("/bin/sh", &["-c", &script], Duration::from_millis(10)).await > megabytes * 1_000_000);
            size_row(&format!("peak with {megabytes} MB of output and a slow reader"), plugin.peak_memory(), 8e6);
        }
        plugin.shut_down().await;
    });
    size_row("the shipped binary", fs::metadata(&*ENGINE).unwrap().len() as f64, 6e6);
}

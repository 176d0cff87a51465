//! A release stays editable. Each fault comes with a command, and the real gh shows that the command mends it.

use end_to_end::release::{Desk, NATIVE, REPOSITORY, VERSION, asset};
use end_to_end::terragrunt::Unit;
use end_to_end::{Outcome, built, tool};

fn published() -> (Desk, u64) {
    let desk = Desk::signed();
    desk.repo.allow_changes();
    let id = desk.filled_draft();
    desk.xtask(&["publish", VERSION]).succeeded();
    (desk, id)
}

#[track_caller]
fn fails_until_mended(desk: &Desk, cause: &str) {
    let report = desk.xtask(&["verify", VERSION]).refused(cause).never_printed("engine {").stdout;
    let fault = report.lines().find(|line| line.starts_with("fault: ")).unwrap();
    let command = fault.split('`').nth(1).unwrap();
    match command.strip_prefix("cargo xtask ") {
        Some(arguments) => {
            Outcome::from(desk.command(built("xtask"), &Vec::from_iter(arguments.split(' ')))).succeeded()
        }
        None => Outcome::from(desk.with_gh(tool("sh"), &["-c", command])).succeeded(),
    };
    desk.xtask(&["verify", VERSION]).succeeded().printed("engine {");
}

#[test]
fn the_latest_release_is_the_highest_stable_engine() {
    let (desk, id) = published();
    desk.repo.publish(desk.repo.create_draft("v1.2.2", &desk.commit));
    fails_until_mended(&desk, "is the highest stable engine, but it is not the latest");
    desk.repo.publish(desk.repo.create_draft("v1.3.0", &desk.commit));
    desk.repo.publish(id);
    fails_until_mended(&desk, "but the highest stable engine is v1.3.0");
    assert_eq!(desk.repo.latest().unwrap(), "v1.3.0");
}

#[test]
fn a_stable_version_is_not_marked_as_a_pre_release() {
    let (desk, id) = published();
    desk.repo.edit(id, |release| release.prerelease = true);
    desk.xtask(&["publish", VERSION]).refused("nothing was changed");
    fails_until_mended(&desk, "is a stable version, but it is marked as a pre-release");
}

#[test]
fn the_notes_give_each_platform_its_own_checksum() {
    let (desk, id) = published();
    let notes = desk.repo.releases()[0].body.clone();
    let line_of = |platform: &str| notes.lines().find(|line| line.trim_start().starts_with(platform)).unwrap();
    let sum_of = |platform: &str| line_of(platform).split("sha256:").nth(1).unwrap().trim_end_matches('"');
    let (line, sum) = (line_of("linux_386"), sum_of("linux_386"));
    for altered in [
        notes.replace(sum, &"0".repeat(64)),
        notes.replace(sum, sum_of("linux_arm64")),
        notes.replace(&format!("?checksum=sha256:{sum}\""), &format!("\" # {sum}")),
        notes.replace(&format!("sha256:{sum}\""), &format!("md5:{}\" # {sum}", "0".repeat(32))),
        notes.replace(line, ""),
    ] {
        desk.repo.edit(id, |release| release.body = altered);
        fails_until_mended(&desk, "does not have the checksums of the zips for linux_386");
    }
    let added = notes.replace(line, &format!("{line}\n{}", line.replace("linux_386", "freebsd_386")));
    desk.repo.edit(id, |release| release.body = added);
    fails_until_mended(&desk, "a platform that the release does not have");
    desk.repo.edit(id, |release| release.body = format!("{}\n{notes}", notes.replace(sum, &"0".repeat(64))));
    desk.xtask(&["publish", VERSION]).refused("That is an older copy of the section");
    // GitHub's web page saves notes with CRLF.
    for harmless in [format!("linux_386 is faster\n{notes}").replace('\n', "\r\n"), "Only my own words".into()] {
        desk.repo.edit(id, |release| release.body = harmless);
        desk.xtask(&["verify", VERSION]).succeeded();
    }
}

#[test]
fn an_unsigned_file_may_not_pass_for_a_platforms_zip() {
    let (desk, id) = published();
    let name = asset("freebsd_amd64.zip");
    desk.repo.put_asset(id, &asset("source.zip"), b"harmless");
    desk.repo.put_asset(id, &name, b"unsigned");
    fails_until_mended(&desk, "is named like the zip of a platform");

    desk.repo.unpublish(id);
    desk.repo.put_asset(id, &name, b"unsigned");
    desk.xtask(&["publish", VERSION, "--allow-extra", &name, "--allow-extra", &asset("source.zip")])
        .refused("is named like the zip of a platform");
    assert!(desk.repo.releases()[0].draft);
}

#[test]
fn a_private_repositorys_users_download_with_gh_and_name_a_local_source() {
    let mut desk = Desk::signed();
    desk.repo.make_private();
    let id = desk.filled_draft();
    desk.xtask(&["publish", VERSION]).succeeded().printed("gh release download").never_printed("/releases/download/");
    let report = desk.xtask(&["verify", VERSION, "--json"]).succeeded().json();
    let (steps, block) = (report["download_steps"].as_str().unwrap(), report["engine_block"].as_str().unwrap());
    let notes = desk.repo.releases()[0].body.clone();
    assert!(notes.contains(steps) && notes.contains(block) && steps.contains(&format!("--repo {REPOSITORY}\n")));

    let unit = Unit::new("");
    unit.write("terragrunt.hcl", block);
    desk.set("HOME", unit.path("home"));
    desk.set("PATH", crate::page::path_with_gh());
    let download = || Outcome::from(desk.with_gh(tool("sh"), &["-c", steps]));
    download().succeeded();
    unit.run(&["plan"]).succeeded().printed("engine: No changes");

    desk.repo.put_asset(id, &asset(&format!("{NATIVE}.zip")), &desk.repo.assets(id)[&asset("windows_386.zip")]);
    download().failed().printed("did NOT match");
}

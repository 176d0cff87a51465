//! Installing real Terraform from a mirror on loopback, and running what is installed.

use std::fs;
use std::path::Path;
use std::time::Duration;

use end_to_end::gpg::{Keyring, TRUSTED};
use end_to_end::mirror::{Mirror, path, zip};
use end_to_end::release::NATIVE;
use end_to_end::terragrunt::Unit;
use end_to_end::tool;

use crate::measure::{added_row, medians, peak_memory_of, ratio_row, size_row, time_of};
use crate::shipped::ENGINE;

const BY_HAND: &str = r#"set -e
    for end in SHA256SUMS SHA256SUMS.sig "$PLATFORM.zip"; do "$CURL" -fsSO "$BASE$end"; done
    "$GPG" --verify ./*.sig ./*SUMS && sha256sum -c ./*SUMS && "$UNZIPPER" -qo ./*.zip terraform"#;

pub fn run() {
    let (unit, mirror, keyring) = (Unit::new(""), Mirror::start(), Keyring::holding(&TRUSTED.certificate));
    let archive = zip("terraform", &fs::read(tool("terraform")).unwrap(), 6);
    mirror.publish_archive("terraform", "1.5.7", &format!("{NATIVE}.zip"), archive, &TRUSTED);
    unit.write("key.asc", &TRUSTED.certificate);
    unit.write("main.tf", "terraform {\n  required_version = \"1.5.7\"\n}\n");
    let url = mirror.url();
    let settings = [("TF_ENGINE_MIRROR", &*url), ("TF_ENGINE_SIGNING_KEY", "key.asc"), ("TF_ENGINE_VERSION", "auto")];
    let install = unit.program(&ENGINE, &["install"], &settings);

    let (base, [curl, gpg, unzip]) =
        (url.clone() + &path("terraform", "1.5.7", ""), ["curl", "gpg", "unzip"].map(tool));
    let paths = [("CURL", &*curl), ("GPG", &gpg), ("UNZIPPER", &unzip), ("GNUPGHOME", keyring.path())];
    let mut variables = paths.map(|(name, path)| (name, path.to_str().unwrap())).to_vec();
    variables.extend([("BASE", &*base), ("PLATFORM", NATIVE)]);
    let by_hand = unit.program(Path::new("/bin/sh"), &["-c", &format!("cd; {BY_HAND}")], &variables);

    let empty_home = || fs::remove_dir_all(unit.path("home")).and_then(|()| fs::create_dir(unit.path("home"))).unwrap();
    let cold = |command| {
        empty_home();
        time_of(command)
    };
    let times = medians(9, [&mut || cold(&install), &mut || cold(&by_hand)]);
    ratio_row("a cold install, beside curl, gpg, sha256sum and unzip", times, 1.0);
    empty_home();
    size_row("peak resident during it", peak_memory_of(&install), 20e6);

    // Terraform's own start would drown what is measured.
    let installed = install.read().unwrap();
    let size = fs::metadata(&installed).unwrap().len();
    fs::copy("/bin/true", &installed).unwrap();
    // The store refuses a binary of another size than it installed.
    fs::File::options().write(true).open(&installed).unwrap().set_len(size).unwrap();
    let (exec, direct) =
        (unit.program(&ENGINE, &["exec"], &settings), unit.program(Path::new(&installed), &[], &settings));
    let times = medians(301, [&mut || time_of(&exec), &mut || time_of(&direct)]);
    added_row("a warm `exec` with `auto` and `signing_key`, beside the binary itself", times, Duration::from_millis(3));
}

//! The release steps as `cargo xtask` runs them, unoptimized, beside the usual tools.

use std::fs;
use std::time::Duration;

use end_to_end::gpg::{Keyring, TRUSTED};
use end_to_end::release::{Desk, VERSION, files_in};

use crate::measure::{medians, megabytes, peak_memory_of, ratio_row, row, time_of};
use crate::shipped::ENGINE;

const PACKAGE_BY_HAND: &str = r#"set -e; cd dist/*/bin; out=$OLDPWD/../by-hand; rm -rf "$out"; mkdir "$out"
    for binary in *; do zip -qX "$out/$binary.zip" "$binary"; done
    sha256sum * >"$out/SUMS"; cd "$out"; sha256sum *.zip >>SUMS; gpg --batch --detach-sign SUMS"#;
const UPLOAD_BY_HAND: &str = r#"set -e; rm -rf ../downloads
    gh release upload "$0" dist/"$0"/*_*; gh release download "$0" --dir ../downloads; cd ../downloads
    sha256sum --ignore-missing -c *SUMS; gpg --verify *.sig *SUMS"#;

/// Seven real executables that each carry the shipped engine's bytes, `copies` times.
fn built_desk(copies: usize) -> Desk {
    let mut desk = Desk::cross();
    let mut payload = fs::read(&*ENGINE).unwrap();
    // Or they would have two stamps.
    for stamp in Vec::from_iter(memchr::memmem::find_iter(&payload, b"@(#)release-stamp")) {
        payload[stamp] = b' ';
    }
    fs::write(desk.path("clone/src/payload"), payload.repeat(copies)).unwrap();
    let main = r#"fn main() { std::hint::black_box((include_bytes!("payload"), env!("RELEASE_STAMP"))); }"#;
    fs::write(desk.path("clone/src/main.rs"), main).unwrap();
    desk.commit_all();
    desk.xtask(&["build", VERSION, "--commit", &desk.commit]).succeeded();
    desk
}

pub fn run() {
    let (mut desk, keyring) = (built_desk(1), Keyring::holding(&TRUSTED.secret));
    desk.set("GNUPGHOME", keyring.path());
    let steps = |steps: [&str; 2]| steps.iter().map(|step| time_of(&desk.xtask_command(&[step, VERSION]))).sum();

    let mut package = || {
        files_in(&desk.dist()).keys().for_each(|name| fs::remove_file(desk.dist().join(name)).unwrap());
        steps(["package", "sign"])
    };
    let by_hand = desk.command("/bin/sh", &["-c", PACKAGE_BY_HAND]);
    ratio_row(
        "package and sign, beside zip, sha256sum and gpg",
        medians(7, [&mut package, &mut || time_of(&by_hand)]),
        0.6,
    );

    let draft = desk.draft();
    desk.github.set_latency(Duration::from_millis(100));
    let on_an_empty_draft = |work: &dyn Fn() -> Duration| {
        desk.repo.assets(draft).keys().for_each(|name| desk.repo.remove_asset(draft, name));
        work()
    };
    let by_hand = desk.with_gh("/bin/sh", &["-c", UPLOAD_BY_HAND, VERSION]);
    let times = medians(
        7,
        [&mut || on_an_empty_draft(&|| steps(["upload", "verify"])), &mut || on_an_empty_draft(&|| time_of(&by_hand))],
    );
    ratio_row("upload and verify at 100 ms a request, beside gh, sha256sum and gpg", times, 1.25);

    let peaks = |desk: Desk| {
        desk.draft();
        ["package", "sign", "upload", "verify"]
            .map(|step| (step, peak_memory_of(&desk.xtask_command(&[step, VERSION]))))
    };
    for ((step, large), (_, usual)) in peaks(built_desk(10)).into_iter().zip(peaks(built_desk(1))) {
        let cells = [megabytes(large), megabytes(usual), format!("{:.2}×", large / usual), "1.2×".into()];
        row(&format!("peak resident in `{step}`, with binaries ten times the size"), cells, large <= usual * 1.2);
    }
}

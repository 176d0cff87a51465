//! Terragrunt's certificate, and its own verifier as the judge of a release.

use std::fs;
use std::path::{Path, PathBuf};

use end_to_end::gpg::{Keyring, STRANGER, TRUSTED};
use end_to_end::release::{Desk, NATIVE, OFFICIAL, REPOSITORY, SIGNATURE, SUMS, VERSION, asset};
use end_to_end::terragrunt::Unit;
use end_to_end::{Outcome, tool, write_executable};
use memchr::memmem;

pub const TERRAGRUNTS: &str = "1B73A8002338C2BB28DB30F4AF5968DA739BFC5C";

#[test]
fn cert_prints_the_certificate_in_the_pinned_terragrunt() {
    let mut desk = Desk::new();
    desk.unset("RELEASE_CERT");
    let certificate = desk.xtask(&["cert"]).succeeded().printed("(Terragrunt's key)").stdout;
    let listing = Keyring::holding(&certificate).run(&["--with-colons", "--list-keys"]);
    assert!(listing.contains(&format!(":{TERRAGRUNTS}:")), "{listing}");

    desk.xtask(&["validate", "key"]).refused(&format!("consumers trust {TERRAGRUNTS}"));
    let without_the_key = Keyring::new();
    desk.set("GNUPGHOME", without_the_key.path());
    desk.xtask(&["validate", "key", "--gpg"]).refused("For a fork, name its certificate with --cert");
    desk.xtask(&["cert", "--terragrunt", "scripts/notarize.sh"]).refused("shim holds no key");
}

#[test]
fn only_a_fork_is_told_to_name_its_certificate_when_another_key_signed() {
    let mut desk = Desk::signed();
    desk.unset("RELEASE_CERT");
    let verify = |repository| desk.xtask(&["verify", VERSION, "--dist", "dist/v1.2.3", "--repo", repository]);
    verify(REPOSITORY).refused("For a fork, name its certificate");
    verify(OFFICIAL).refused("not by the trusted key").never_printed("For a fork");
}

#[test]
fn the_manuals_recipe_gets_that_certificate_without_xtask() {
    let (mut desk, recipe) = (Desk::new(), &end_to_end::code_blocks("docs/reference/verifying.md", "bash")[0]);
    desk.set("TERRAGRUNT", tool("terragrunt"));
    desk.set("TMPDIR", desk.path(""));
    // People paste the recipe into their shell, where gpg must go on using their own keyring.
    desk.set("GNUPGHOME", desk.path("own"));
    let script = format!("set -e\n{recipe}echo \"$GNUPGHOME\"");
    let home = Outcome::from(desk.command(tool("bash"), &["-c", &script])).succeeded().stdout;
    assert_eq!(home.trim_end(), desk.path("own").to_str().unwrap());
    desk.xtask(&["cert", "--cert", "cert.asc"]).succeeded().printed(TERRAGRUNTS);
}

#[test]
fn terragrunts_verifier_accepts_our_release_and_rejects_an_altered_one() {
    let desk = Desk::signed();
    let mut unit = unit_with_the_release();
    let cache = fill_cache(&desk, &unit);
    let cache_root = unit.path("cache");
    let variables = [("TG_ENGINE_CACHE_PATH", cache_root.to_str().unwrap())];
    let plan = |unit: &Unit| unit.run_with(&["plan"], &variables);

    plan(&unit).failed().printed("signature made by unknown entity");
    unit.terragrunt = terragrunt_that_trusts(&TRUSTED.certificate, &unit.path("terragrunt"));
    plan(&unit).succeeded().printed("No changes");

    let altered = |name: &str, bytes: Vec<u8>| {
        let original = fs::read(cache.join(asset(name))).unwrap();
        fs::write(cache.join(asset(name)), bytes).unwrap();
        let outcome = plan(&unit).failed();
        fs::write(cache.join(asset(name)), original).unwrap();
        outcome
    };
    let with_a_line_more = |name: &str| [fs::read(cache.join(asset(name))).unwrap(), b"\n".to_vec()].concat();
    altered(NATIVE, with_a_line_more(NATIVE)).printed("unexpected SHA-256 hash");
    altered(SUMS, with_a_line_more(SUMS)).printed("invalid signature");
    altered(SIGNATURE, STRANGER.sign(&fs::read(cache.join(asset(SUMS))).unwrap())).printed("unknown entity");
}

fn unit_with_the_release() -> Unit {
    let unit = Unit::new("");
    unit.write(
        "terragrunt.hcl",
        &format!("engine {{\n source = \"github.com/{REPOSITORY}\"\n version = {VERSION:?}\n}}"),
    );
    unit
}

/// A plan through the desk's dist folder, by a Terragrunt that trusts the tests' key.
pub fn plan_with_terragrunts_verifier(desk: &Desk) -> Outcome {
    let mut unit = unit_with_the_release();
    fill_cache(desk, &unit);
    unit.terragrunt = terragrunt_that_trusts(&TRUSTED.certificate, &unit.path("terragrunt"));
    unit.run_with(&["plan"], &[("TG_ENGINE_CACHE_PATH", unit.path("cache").to_str().unwrap())])
}

/// Leaves what a download would have, so that Terragrunt verifies without one.
fn fill_cache(desk: &Desk, unit: &Unit) -> PathBuf {
    let cache = unit.path("cache/terragrunt/plugins/iac-engine/rpc").join(VERSION).join(NATIVE.replace('_', "/"));
    fs::create_dir_all(&cache).unwrap();
    let zip = desk.dist().join(asset(&format!("{NATIVE}.zip")));
    Outcome::from(duct::cmd!(tool("unzip"), zip, "-d", &cache)).succeeded();
    for name in [SUMS, SIGNATURE].map(asset) {
        fs::copy(desk.dist().join(&name), cache.join(&name)).unwrap();
    }
    cache
}

/// A copy with the test's certificate written over Terragrunt's own, and padded to the same length.
pub fn terragrunt_that_trusts(certificate: &str, copy: &Path) -> PathBuf {
    let (begin, end) = (certificate.lines().next().unwrap(), certificate.lines().last().unwrap());
    let mut executable = fs::read(tool("terragrunt")).unwrap();
    let blocks = memmem::find_iter(&executable, begin)
        .filter_map(|start| Some(start..start + memmem::find(&executable[start..], end.as_bytes())? + end.len()));
    let is_terragrunts = |block: &std::ops::Range<usize>| {
        let keyring = Keyring::new();
        let shown = keyring.gpg(&["--with-colons", "--show-keys"]).stdin_bytes(&executable[block.clone()]);
        Outcome::from(shown).stdout.contains(TERRAGRUNTS)
    };
    let block = blocks.filter(|block| block.len() < 64 << 10).find(is_terragrunts).unwrap();
    executable[block.clone()].fill(b'\n');
    executable[block][..certificate.len()].copy_from_slice(certificate.as_bytes());
    write_executable(copy, executable);
    if cfg!(target_os = "macos") {
        Outcome::from(duct::cmd!("codesign", "--force", "--sign", "-", copy)).succeeded();
    }
    copy.to_owned()
}

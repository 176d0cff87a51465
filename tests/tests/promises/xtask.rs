//! xtask's commands, flags, variables, JSON keys and dist folder at 67864f8, and what 7077dbb added.

use std::collections::BTreeMap;
use std::fs;
use std::io::{Cursor, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use end_to_end::gpg::{Keyring, STRANGER, TRUSTED};
use end_to_end::release::{Desk, NATIVE, REPOSITORY, files_in};
use end_to_end::{Outcome, executables, tool};
use fake_github::TOKEN;
use serde_json::{Value, json};
use zip::write::{SimpleFileOptions, ZipWriter};

use crate::json_shape::assert_shape;
use crate::{sha256, words};

/// The platforms of those commits. Today's Cargo.toml may have more.
const PLATFORMS: [(&str, &str); 7] = [
    ("darwin_amd64", "x86_64-apple-darwin"),
    ("darwin_arm64", "aarch64-apple-darwin"),
    ("linux_386", "i686-unknown-linux-musl"),
    ("linux_amd64", "x86_64-unknown-linux-musl"),
    ("linux_arm64", "aarch64-unknown-linux-musl"),
    ("windows_386", "i686-pc-windows-gnullvm"),
    ("windows_amd64", "x86_64-pc-windows-gnullvm"),
];
const PREFIX: &str = "terragrunt-iac-engine-terraform_rpc_v1.2.3";
const TERRAGRUNTS_KEY: &str = "1B73A8002338C2BB28DB30F4AF5968DA739BFC5C";

/// Writes the engine's folder as `build`, `package` and `sign` left it.
fn write_old_dist(folder: &Path, commit: &str) {
    write_dist(folder, "v1.2.3", PREFIX, None, commit);
}

/// A product's zip holds the program under the product's name, and a product's checksums cover only the zips.
fn write_dist(folder: &Path, tag: &str, prefix: &str, product: Option<&str>, commit: &str) {
    fs::create_dir_all(folder.join("bin")).unwrap();
    let mut digests = BTreeMap::new();
    for (platform, _) in PLATFORMS {
        // Not even the Windows binaries have `.exe` in `bin/`.
        let name = format!("{prefix}_{platform}");
        let binary = executables::with_stamp(platform, &format!("@(#)release-stamp {tag} commit {commit}"));
        fs::write(folder.join("bin").join(&name), &binary).unwrap();
        fs::set_permissions(folder.join("bin").join(&name), PermissionsExt::from_mode(0o755)).unwrap();

        let options = SimpleFileOptions::default()
            .compression_method(zip::CompressionMethod::Deflated)
            .compression_level(Some(if platform.ends_with("arm64") { 9 } else { 7 }))
            .last_modified_time(zip::DateTime::DEFAULT)
            .unix_permissions(0o755);
        let extension = if platform.starts_with("windows") { ".exe" } else { "" };
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        zip.start_file(product.map_or(name.clone(), |product| format!("{product}{extension}")), options).unwrap();
        zip.write_all(&binary).unwrap();
        let zip = zip.finish().unwrap().into_inner();
        fs::write(folder.join(format!("{name}.zip")), &zip).unwrap();
        digests.insert(format!("{name}.zip"), sha256(zip));
        digests.extend(product.is_none().then(|| (name, sha256(binary))));
    }
    let sums = String::from_iter(digests.iter().map(|(name, digest)| format!("{digest}  {name}\n")));
    fs::write(folder.join(format!("{prefix}_SHA256SUMS.sig")), TRUSTED.sign(sums.as_bytes())).unwrap();
    fs::write(folder.join(format!("{prefix}_SHA256SUMS")), sums).unwrap();
}

/// A desk that adds no flag of its own, with an old dist folder in the default place.
fn desk() -> Desk {
    let mut desk = Desk::new();
    desk.flags.clear();
    let header = "[workspace.metadata.xtask.platforms]\n";
    let table = String::from_iter(PLATFORMS.map(|(platform, target)| format!("{platform} = {target:?}\n")));
    // Today's platforms move to a table that xtask does not read.
    desk.edit("Cargo.toml", header, &format!("{header}{table}[workspace.metadata.unused]\n"));
    desk.commit_all();
    write_old_dist(&desk.path("clone/dist/v1.2.3"), &desk.commit);
    desk
}

fn xtask(desk: &Desk, line: &str) -> Outcome {
    desk.xtask(&words(line))
}

/// Runs a command that must succeed, and checks its JSON. Every result has `ok` and `errors`.
#[track_caller]
fn json_of(desk: &Desk, line: &str, shape: &Value) -> Value {
    let result = xtask(desk, &format!("{line} --json")).succeeded().json();
    assert_eq!((&result["ok"], &result["errors"]), (&json!(true), &json!([])), "{line}");
    assert_shape(&result, shape);
    result
}

fn certificate_shape() -> Value {
    json!({ "fingerprint": "string", "is_terragrunts": "boolean" })
}

fn report_shape() -> Value {
    json!({
        "version": "string", "subject": "string", "commit": "string", "certificate": certificate_shape(),
        "assets": [{ "name": "string", "size": "number", "sha256": "string", "facts": "array", "faults": "array" }],
        "faults": "array", "strays": "array", "not_checked": ["string"], "engine_block": "string or null",
    })
}

#[test]
fn the_old_dist_folder_is_verified_uploaded_and_published() {
    let desk = desk();
    let (draft, assets) = (desk.draft(), files_in(&desk.path("clone/dist/v1.2.3")));
    let report = json_of(&desk, "verify v1.2.3 --dist dist/v1.2.3 --skip-notarize", &report_shape());
    assert_eq!((report["assets"].as_array().unwrap().len(), &report["commit"]), (9, &json!(desk.commit)));

    json_of(&desk, "upload v1.2.3 --skip-notarize", &json!({ "sent": ["string"], "others": "array", "url": "string" }));
    assert!(desk.repo.assets(draft) == assets);
    let published = json!({
        "version": "string", "commit": "string", "url": "string", "prerelease": "boolean", "latest": "boolean",
        "engine_block": "string",
    });
    json_of(&desk, "publish v1.2.3 --skip-notarize", &published);
    assert_eq!(desk.repo.tag_commit("v1.2.3"), Some(desk.commit.clone()));
    assert!(json_of(&desk, "verify v1.2.3 --skip-notarize", &report_shape())["engine_block"].is_string());
}

#[test]
fn the_old_dist_folder_is_signed_and_packaged_again_after_a_move() {
    let desk = desk();
    let old = files_in(&desk.dist());
    fs::rename(desk.dist(), desk.path("moved")).unwrap();
    for step in ["sign", "package", "sign"] {
        json_of(&desk, &format!("{step} v1.2.3 --dist ../moved --skip-notarize"), &json!({ "files": ["string"] }));
    }
    xtask(&desk, "verify v1.2.3 --dist ../moved --skip-notarize").succeeded();
    assert!(files_in(&desk.path("moved")).keys().eq(old.keys()));
}

#[test]
fn each_command_takes_every_common_flag_and_prints_the_old_json_keys() {
    let mut desk = desk();
    fs::write(desk.path("cert.asc"), &TRUSTED.certificate).unwrap();
    fs::write(desk.path("notes.md"), "The notes").unwrap();
    // The flags must take the place of these.
    desk.set("RELEASE_CERT", &STRANGER.certificate);
    desk.set("GITHUB_REPOSITORY", "acme/other");
    let flags = format!(
        "--dist ../out --repo {REPOSITORY} --commit {} --platform {NATIVE} --cert ../cert.asc --skip-notarize \
         --skip-tests",
        desk.commit
    );
    desk.pass(&words(&flags));
    desk.pass(&["--terragrunt", tool("terragrunt").to_str().unwrap()]);

    let files = json!({ "files": ["string"] });
    let draft = json!({ "version": "string", "commit": "string", "platforms": ["string"], "url": "string" });
    for (line, shape) in [
        ("validate version v1.2.3", &json!({ "version": "string", "prerelease": "boolean" })),
        (&format!("validate sha {}", desk.commit), &json!({ "commit": "string" })),
        ("validate key", &json!({ "certificate": certificate_shape() })),
        ("validate apple", &json!({ "notarize": "boolean" })),
        ("cert", &json!({ "certificate": certificate_shape(), "armored": "string" })),
        ("draft v1.2.3 --notes-file ../notes.md", &json!({ "version": "string", "commit": "string", "url": "string" })),
        ("validate draft v1.2.3", &draft),
        ("test v1.2.3", &json!({ "commit": "string", "skipped": "boolean" })),
        ("build v1.2.3", &files),
        ("notarize v1.2.3", &json!({ "files": "array" })),
        ("package v1.2.3", &files),
        ("sign v1.2.3", &files),
        ("upload v1.2.3", &json!({ "sent": ["string"], "others": "array", "url": "string" })),
        ("verify v1.2.3", &report_shape()),
        ("release v1.2.3", &report_shape()),
    ] {
        let result = json_of(&desk, line, shape);
        assert_ne!(result["skipped"], false);
    }
    let built = Vec::from_iter(files_in(&desk.path("out/bin")).into_keys());
    assert_eq!(built, [format!("{PREFIX}_{NATIVE}")]);
    desk.gh(&["release", "view", "v1.2.3", "--json", "body"]).succeeded().printed("The notes");

    // A release with only some of the platforms could never be published.
    let refusal = xtask(&desk, "publish v1.2.3 --json").refused("--platform").json();
    assert_shape(&refusal, &json!({ "ok": "boolean", "errors": ["string"] }));
}

#[test]
fn commit_rebuild_and_terragrunt_change_what_is_checked() {
    let mut desk = desk();
    let absent_commit = "ab".repeat(20);
    write_old_dist(&desk.path("foreign"), &absent_commit);
    let verify = |flags: &str| xtask(&desk, &format!("verify v1.2.3 --dist ../foreign {flags}"));
    verify(&format!("--skip-notarize --commit {absent_commit}")).succeeded();
    verify(&format!("--skip-notarize --commit {}", desk.commit)).refused(&absent_commit);
    verify("").refused("--skip-notarize");
    // Only a rebuild needs the commit. The cross suite has the rebuilds that succeed, which take long.
    verify("--skip-notarize --rebuild").refused(&absent_commit);

    desk.unset("RELEASE_CERT");
    let cert = desk.xtask(&["cert", "--json", "--terragrunt", tool("terragrunt").to_str().unwrap()]);
    let certificate = cert.succeeded().json()["certificate"].take();
    assert_eq!((&certificate["fingerprint"], &certificate["is_terragrunts"]), (&json!(TERRAGRUNTS_KEY), &json!(true)));
    xtask(&desk, "cert --terragrunt Cargo.toml").refused("Cargo.toml");
}

#[test]
fn the_secrets_come_from_their_old_variables() {
    let mut desk = desk();
    let key = Keyring::new().generate("ed25519", "the passphrase");
    desk.set("RELEASE_CERT", &key.certificate);
    desk.set("GW_ENGINE_GPG_KEY", &key.secret);
    xtask(&desk, "validate key").refused("GW_ENGINE_GPG_KEY_PW");
    desk.set("GW_ENGINE_GPG_KEY_PW", "the passphrase");
    xtask(&desk, "validate key").succeeded().printed(&key.fingerprint);

    for name in
        ["MACOS_CERTIFICATE", "MACOS_CERTIFICATE_PASSWORD", "MACOS_AC_LOGIN", "MACOS_AC_PASSWORD", "MACOS_AC_PROVIDER"]
    {
        xtask(&desk, "validate apple").refused(name);
        desk.set(name, "cDEy");
    }
    assert_eq!(json_of(&desk, "validate apple", &json!({}))["notarize"], true);
}

#[test]
fn githubs_variables_are_obeyed() {
    // The desk names its GitHub in GITHUB_API_URL, and its repository in GITHUB_REPOSITORY alone.
    let mut desk = desk();
    desk.filled_draft();
    for (right, other) in [("GH_TOKEN", "GITHUB_TOKEN"), ("GITHUB_TOKEN", "GH_TOKEN")] {
        desk.unset(other);
        desk.set(right, "a wrong token");
        xtask(&desk, "validate draft v1.2.3").failed();
        desk.set(right, TOKEN);
        assert_eq!(xtask(&desk, "validate draft v1.2.3").succeeded().stdout, format!("{}\n", desk.commit));
    }

    desk.set("GITHUB_TOKEN", "a wrong token");
    desk.set("GH_ENTERPRISE_TOKEN", TOKEN);
    desk.set("GITHUB_OUTPUT", desk.path("output"));
    desk.set("GITHUB_STEP_SUMMARY", desk.path("summary"));
    xtask(&desk, "validate draft v1.2.3 --platform linux_386 --platform linux_arm64").succeeded();
    let output = fs::read_to_string(desk.path("output")).unwrap();
    for line in [format!("commit={}", desk.commit).as_str(), r#"platforms=["linux_386","linux_arm64"]"#] {
        assert!(output.lines().any(|written| written == line), "{output}");
    }
    xtask(&desk, "verify v1.2.3 --skip-notarize").succeeded();
    assert!(fs::read_to_string(desk.path("summary")).unwrap().contains("v1.2.3"));
}

#[test]
fn a_products_old_dist_folder_is_uploaded_published_and_packaged_again() {
    let mut desk = desk();
    desk.pass(&["--skip-notarize", "--skip-smoke"]);
    desk.repo.publish(desk.filled_draft());
    let folder = desk.path("clone/dist/tfmesh-v0.4.0");
    write_dist(&folder, "tfmesh-v0.4.0", "tfmesh_0.4.0", Some("tfmesh"), &desk.commit);
    let (draft, old) = (desk.repo.create_draft("tfmesh-v0.4.0", &desk.commit), files_in(&folder));
    json_of(&desk, "verify tfmesh-v0.4.0 --dist dist/tfmesh-v0.4.0", &report_shape());
    xtask(&desk, "upload tfmesh-v0.4.0").succeeded();
    assert!(desk.repo.assets(draft) == old);

    desk.repo.put_asset(draft, "sbom.json", b"{}");
    xtask(&desk, "publish tfmesh-v0.4.0").refused("sbom.json");
    assert_eq!(json_of(&desk, "publish tfmesh-v0.4.0 --allow-extra sbom.json", &json!({}))["latest"], false);

    for step in ["package", "sign", "verify"] {
        xtask(&desk, &format!("{step} tfmesh-v0.4.0 --dist dist/tfmesh-v0.4.0")).succeeded();
    }
    assert!(files_in(&folder).keys().eq(old.keys()));
}

#[test]
fn a_product_is_declared_by_its_table_and_reachable_from_names_its_branch() {
    let mut desk = desk();
    let (first, manifest) = (desk.commit.clone(), fs::read_to_string(desk.path("clone/Cargo.toml")).unwrap());
    let table = "[workspace.metadata.xtask.products.other]\npackage = \"tfmesh\"\n";
    fs::write(desk.path("clone/Cargo.toml"), manifest + table).unwrap();
    desk.commit_all();
    desk.repo.publish(desk.repo.create_draft("v1.2.3", &first));
    xtask(&desk, "draft other-v0.4.0").succeeded();
    xtask(&desk, "validate draft other-v0.4.0 --reachable-from main").succeeded();
    desk.repo.unmerge(&desk.commit);
    xtask(&desk, "validate draft other-v0.4.0 --reachable-from hotfix").refused("hotfix");
}

#[test]
fn each_signer_signs() {
    let (mut desk, keyring) = (desk(), Keyring::holding(&TRUSTED.secret));
    desk.unset("GW_ENGINE_GPG_KEY");
    desk.set("GNUPGHOME", keyring.path());
    xtask(&desk, "validate key").failed();
    xtask(&desk, "validate key --gpg").succeeded();

    let command = r#"test "$RELEASE_SIGN_CREDENTIAL" = pin && gpg --batch --armor --detach-sign"#;
    desk.set("RELEASE_SIGN_CREDENTIAL", "pin");
    desk.xtask(&["validate", "key", "--sign-command", command]).succeeded();
    desk.set("RELEASE_SIGN_COMMAND", command);
    xtask(&desk, "validate key").succeeded();
}

#[test]
fn smoke_prints_the_old_json_keys_and_verify_can_be_told_to_run() {
    let mut desk = desk();
    // Without wine on PATH, no flag can run a Windows binary.
    desk.keep_on_path(&[]);
    let shape = json!({ "platforms": [{ "platform": "string", "ran": "null", "reason": "string" }] });
    for flag in ["", "--emulate"] {
        let line = format!("smoke v1.2.3 --platform windows_386 --json {flag}");
        assert_shape(&xtask(&desk, &line).refused("wine").json(), &shape);
    }
    let verify = "verify v1.2.3 --dist dist/v1.2.3 --platform windows_386";
    xtask(&desk, verify).succeeded();
    xtask(&desk, &format!("{verify} --run")).refused("--run");
}

//! The workflows under act, with notarization. Apple's tools are stand-ins, but rcodesign makes real signatures.

use end_to_end::release::{Desk, NATIVE, VERSION};
use end_to_end::tool;
use end_to_end::workflow::{FORK, Hosted};
use serde_json::json;
use sha2::{Digest, Sha256};

#[test]
fn the_workflows_smoke_test_and_publish_the_bytes_that_apple_accepted() {
    let mut desk = Desk::cross();
    desk.sign_with_rcodesign();
    desk.set("FAIL_IN", "wait");
    let mut fork = Hosted::new(desk, FORK);
    fork.act.variables.insert("NOTARIZE_TIMEOUT".into(), "14401".into());
    let draft = fork.desk.draft();

    let release = fork.release(VERSION).succeeded().printed("notarize", "waiting up to 14401 seconds");
    let release = release.warned("one of Apple's tools failed");
    assert_eq!(release.count("compiled xtask"), 5);
    let assets = fork.desk.repo.assets(draft);
    assert_eq!(assets.len(), 9);
    let sums = String::from_utf8_lossy(&assets["terragrunt-iac-engine-mine_rpc_v1.2.3_SHA256SUMS"]);
    for platform in ["darwin_amd64", "darwin_arm64"] {
        let name = format!("terragrunt-iac-engine-mine_rpc_v1.2.3_{platform}");
        let unzip = duct::cmd!(tool("unzip"), "-p", fork.desk.path("apple/submitted.zip"), &name);
        let accepted = hex::encode(Sha256::digest(unzip.stdout_capture().run().unwrap().stdout));
        assert!(sums.contains(&format!("{accepted}  {name}\n")), "{sums}");
        let smoke = release.output_for("smoke", &json!({ "platform": platform }));
        let proof = if platform == NATIVE { "downloaded notarized".into() } else { format!("would start {accepted}") };
        assert!(smoke.contains(&proof), "{smoke}");
    }

    let publish = fork.publish_as_told(&release).succeeded().printed("verify", &format!("running {NATIVE}"));
    assert!(publish.summary().contains("self-signed"), "{}", publish.summary());
    assert_eq!(fork.desk.repo.latest().as_deref(), Some(VERSION));
}

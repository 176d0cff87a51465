//! The vendors' real certificates, signatures and lists. They are not ours to ship, so they are read from
//! `VENDOR_DATA_DIR`. There are no real zips: a run that asks for one has accepted the signature.

use end_to_end::mirror::path;
use end_to_end::{Outcome, vendor_data};

use crate::Machine;

const CERTIFICATE: &str = "/.well-known/pgp-key.txt";

fn with_release(version: &str, signatures: &[(&str, &str)]) -> Machine {
    let machine = Machine::with(&[]);
    for (served, stored) in signatures.iter().chain([&("", "")]) {
        let bytes = vendor_data(&format!("terraform_{version}_SHA256SUMS{stored}"));
        machine.mirror.put(&path("terraform", version, &format!("SHA256SUMS{served}")), bytes);
    }
    machine
}

fn install(machine: &Machine, version: &str) -> Outcome {
    machine.engine_with(&["install", version], &[("TF_ENGINE_SIGNING_KEY", "")])
}

#[test]
#[ignore = "needs VENDOR_DATA_DIR"]
fn hashicorps_signatures_verify_with_each_copy_of_its_certificate() {
    for certificate in ["hashicorp-two-blocks.asc", "hashicorp-expired-2026-04.asc", "hashicorp.asc"] {
        let old = [(".72D7468F.sig", ".72D7468F.sig"), (".sig", ".348FFC4C.sig")];
        for (version, signatures) in [("1.6.6", &[(".sig", ".sig")][..]), ("0.13.1", &old)] {
            let machine = with_release(version, signatures);
            machine.mirror.put(CERTIFICATE, vendor_data(certificate));
            // The second time, the certificate comes from the store.
            for fetches in [1, 0] {
                let outcome = install(&machine, version).failed();
                let requests = machine.mirror.take_requests();
                assert!(
                    outcome.stderr.contains(".zip: the server answered 404") || outcome.stderr.contains("no build for"),
                    "{certificate}, {version}: {outcome}"
                );
                assert_eq!(requests.iter().filter(|name| *name == "pgp-key.txt").count(), fetches);
            }
            machine.mirror.put(&path("terraform", version, "SHA256SUMS"), "");
            install(&machine, version).refused("is refused");
        }
    }
}

#[test]
#[ignore = "needs VENDOR_DATA_DIR"]
fn the_revoked_keys_signature_does_not() {
    for (certificate, cause) in
        [("hashicorp-two-blocks.asc", "not by the trusted key"), ("hashicorp-retired-348FFC4C.asc", "348FFC4C")]
    {
        let machine = with_release("0.13.1", &[(".sig", ".348FFC4C.sig")]);
        machine.mirror.put(CERTIFICATE, vendor_data(certificate));
        install(&machine, "0.13.1").refused(cause).printed("nothing was installed");
    }
}

#[test]
#[ignore = "needs VENDOR_DATA_DIR"]
fn both_lists_parse_and_opentofus_certificate_has_the_pinned_fingerprint() {
    let machine = Machine::with(&[]);
    machine.mirror.put("/terraform/index.json", vendor_data("terraform_index_sample.json"));
    machine.mirror.put("/tofu/api.json", vendor_data("tofu_api.json"));
    for (tool, latest) in [("terraform", "/1.7.0/terraform"), ("opentofu", "/1.7.1/tofu")] {
        machine.engine_with(&["which", "--tool", tool], &[("TF_ENGINE_VERSION", "latest")]).succeeded().printed(latest);
    }

    machine.mirror.publish("tofu", "1.7.1", &end_to_end::gpg::STRANGER);
    machine.mirror.put("/opentofu.asc", vendor_data("opentofu.asc"));
    let outcome = machine.engine_with(&["install", "1.7.1", "--tool", "tofu"], &[("TF_ENGINE_SIGNING_KEY", "")]);
    outcome.refused("not by the trusted key E3E6E43D84CB852EADB0051D0C0AF313E5FD9F80");
}

#[test]
#[ignore = "needs VENDOR_DATA_DIR"]
fn the_vendors_certificate_may_be_given_as_a_file() {
    let machine = with_release("1.6.6", &[(".sig", ".sig")]);
    std::fs::write(machine.unit.path("key.asc"), vendor_data("hashicorp-two-blocks.asc")).unwrap();
    machine.engine(&["install", "1.6.6"]).refused(".zip: the server answered 404");
    assert!(!machine.mirror.take_requests().contains(&"pgp-key.txt".into()));
}

//! Which platforms a lock file keeps.

use end_to_end::gpg::TRUSTED;
use end_to_end::providers::PLATFORMS;
use serde_json::Value;

use super::estate::{Estate, LOCK, requires};

/// Gives each platform signed sums that list only its own zip.
fn split_sums(estate: &Estate, version: &str) {
    let mut all = String::new();
    estate.alter(&format!("{version}/SHA256SUMS"), |bytes| all = String::from_utf8(bytes.clone()).unwrap());
    for platform in PLATFORMS {
        let sums = format!("{}\n", all.lines().find(|line| line.contains(platform)).unwrap());
        let address = format!("{}/p/acme/null/{version}/{platform}_SHA256SUMS", estate.host);
        estate.put_bytes(&format!("{address}.sig"), TRUSTED.sign(sums.as_bytes()));
        estate.put(&address, sums);
        estate.alter(&format!("{version}/download/{}", platform.replace('_', "/")), |bytes| {
            let mut description: Value = serde_json::from_slice(bytes).unwrap();
            description["shasums_url"] = format!("https://{address}").into();
            description["shasums_signature_url"] = format!("https://{address}.sig").into();
            *bytes = description.to_string().into();
        });
    }
}

#[test]
fn a_registry_with_sums_for_each_platform() {
    for program in ["terraform", "tofu"] {
        let estate = Estate::new(program, &requires("3.2.4"));
        split_sums(&estate, "3.2.4");
        split_sums(&estate, "4.0.0");
        estate.lock_for_real();
        // A platform that the file lacks may be listed and not served.
        estate.documents.lock().unwrap().remove(&format!("{}/p/acme/null/3.2.4/download/windows/amd64", estate.host));
        estate.run("apply --lock --auto-approve").succeeded().printed("3.2.4 -> 4.0.0");
        assert_eq!(estate.read(LOCK).matches("\"zh:").count(), 2);
        estate.assert_as_real();
    }
}

#[test]
fn naming_fewer_platforms_says_how_many_hashes_go() {
    const LOSS: &str = "acme/null loses 1 of its 3 `h1:` hashes";
    const TWO: &str = "--lock --platform linux_amd64 --platform darwin_arm64";
    let estate = Estate::new("terraform", &requires("3.2.4"));
    estate.lock_for_real();
    estate.real(&["providers", "lock", "-platform=windows_amd64"]);
    estate.run("plan --lock").succeeded().never_printed("loses");
    estate.run(&format!("plan {TWO} --platform windows_amd64")).succeeded().never_printed("loses");
    estate.run("lock --platform linux_amd64").succeeded().never_printed("loses");
    estate.run(&format!("plan {TWO} --platform linux_amd64 --json")).succeeded().printed(LOSS);
    estate.run(&format!("apply --auto-approve {TWO}")).succeeded().printed(LOSS);
    estate.assert_as_real();
}

#[test]
fn a_file_with_every_platform_follows_the_registrys_list_without_the_old_zips() {
    let estate = Estate::new("tofu", &requires("3.2.4"));
    estate.real(&["providers", "lock", "-platform=linux_amd64", "-platform=darwin_arm64", "-platform=windows_amd64"]);
    estate.alter("versions", |bytes| {
        let mut list: Value = serde_json::from_slice(bytes).unwrap();
        list["versions"][2]["platforms"].as_array_mut().unwrap().pop();
        *bytes = list.to_string().into();
    });
    estate.documents.lock().unwrap().remove(&format!("{}/p/acme/null/4.0.0/download/windows/amd64", estate.host));
    estate.server.take_requests();
    estate.run("apply --auto-approve").succeeded().printed("4.0.0 is not published for windows_amd64");
    assert_eq!(estate.downloads(), ["4.0.0_darwin_arm64", "4.0.0_linux_amd64"]);
    estate.assert_as_real();
}

#[test]
fn the_hashes_that_a_registry_states_tell_the_platforms_but_are_never_written() {
    let estate = Estate::new("terraform", &requires("3.2.4"));
    estate.real(&["providers", "lock", "-platform=linux_amd64"]);
    let hash = estate.read(LOCK).split('"').find(|text| text.starts_with("h1:")).unwrap().to_owned();
    for version in ["3.2.4", "4.0.0"] {
        estate.alter(&format!("{version}/download/linux/amd64"), |bytes| {
            let mut description: Value = serde_json::from_slice(bytes).unwrap();
            description["packages"]["linux_amd64"]["hashes"] = vec![hash.clone()].into();
            *bytes = description.to_string().into();
        });
    }
    estate.server.take_requests();
    estate.run("apply --auto-approve").succeeded();
    assert!(estate.downloads() == ["4.0.0_linux_amd64"] && !estate.read(LOCK).contains(&hash));
}

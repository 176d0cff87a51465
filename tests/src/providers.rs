//! A provider's release as a registry serves it: zips, sums that gpg has signed, and a description of each platform.

use std::collections::BTreeMap;
use std::io::{Cursor, Read, Write};
use std::path::PathBuf;

use serde_json::json;
use sha2::{Digest, Sha256};
use zip::write::{SimpleFileOptions, ZipWriter};

use crate::gpg::Key;
use crate::workspace_root;

pub const PLATFORMS: [&str; 3] = ["darwin_arm64", "linux_amd64", "windows_amd64"];

/// conda-forge's terraform-provider-null.
pub fn real_program() -> PathBuf {
    let installed = duct::cmd!("mise", "where", "conda:terraform-provider-null").dir(workspace_root()).read().unwrap();
    duct::cmd!("find", installed, "-type", "f", "-name", "terraform-provider-null_*").read().unwrap().into()
}

/// Holds a program, and a file in a folder that makes each `label` a different package.
pub fn package(name: &str, label: &str, mut program: impl Read, is_compressed: bool) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let method = if is_compressed { zip::CompressionMethod::Deflated } else { zip::CompressionMethod::Stored };
    let options = SimpleFileOptions::default().compression_method(method).unix_permissions(0o755);
    zip.start_file(format!("terraform-provider-{name}"), options).unwrap();
    std::io::copy(&mut program, &mut zip).unwrap();
    zip.add_directory("docs", options).unwrap();
    zip.start_file("docs/LABEL", options).unwrap();
    zip.write_all(label.as_bytes()).unwrap();
    zip.finish().unwrap().into_inner()
}

/// The documents of one version, by their paths below the provider's own. The files lie in `VERSION/`, and
/// `files_at` is that folder's parent as a link from a description.
pub fn release(
    name: &str,
    version: &str,
    zips: BTreeMap<&str, Vec<u8>>,
    key: &Key,
    files_at: &str,
) -> BTreeMap<String, Vec<u8>> {
    let (mut documents, prefix) = (BTreeMap::new(), format!("terraform-provider-{name}_{version}"));
    let mut sums = format!("{}  {prefix}_manifest.json\n", hex::encode(Sha256::digest(version)));
    for (platform, zip) in zips {
        let (file, digest) = (format!("{prefix}_{platform}.zip"), hex::encode(Sha256::digest(&zip)));
        let (os, arch) = platform.split_once('_').unwrap();
        sums += &format!("{digest}  {file}\n");
        let description = json!({
            "protocols": ["5.0"], "os": os, "arch": arch, "filename": file, "shasum": digest,
            "download_url": format!("{files_at}/{version}/{file}"),
            "shasums_url": format!("{files_at}/{version}/SHA256SUMS"),
            "shasums_signature_url": format!("{files_at}/{version}/SHA256SUMS.sig"),
            "signing_keys": { "gpg_public_keys": [{ "key_id": key.fingerprint[24..], "ascii_armor": key.certificate }] },
        });
        documents.insert(format!("{version}/download/{os}/{arch}"), description.to_string().into_bytes());
        documents.insert(format!("{version}/{file}"), zip);
    }
    documents.insert(format!("{version}/SHA256SUMS.sig"), key.sign(sums.as_bytes()));
    documents.insert(format!("{version}/SHA256SUMS"), sums.into_bytes());
    documents
}

pub fn listing(versions: &[&str]) -> Vec<u8> {
    let platforms =
        PLATFORMS.map(|platform| platform.split_once('_').map(|(os, arch)| json!({ "os": os, "arch": arch })));
    let entry = |version| json!({ "version": version, "protocols": ["5.0"], "platforms": platforms });
    json!({ "versions": Vec::from_iter(versions.iter().map(entry)) }).to_string().into_bytes()
}

//! A mirror on loopback, in the vendors' layouts and signed by gpg.

use std::collections::BTreeMap;
use std::io::{Cursor, Write};
use std::sync::{Arc, Mutex};

use serde_json::json;
use sha2::{Digest, Sha256};
use zip::write::{SimpleFileOptions, ZipWriter};

use crate::gpg::Key;
use crate::release::NATIVE;
use crate::server::{Reply, Request, Server};

pub const PREFIX: &str = "/artifactory/remote";

type Files = BTreeMap<String, Arc<[u8]>>;
type Interception = Box<dyn Fn(&Request) -> Option<Reply> + Send + Sync>;

pub struct Mirror {
    pub server: Server,
    /// By their paths under the prefix.
    pub files: Arc<Mutex<Files>>,
    interception: Arc<Mutex<Option<Arc<Interception>>>>,
}

impl Mirror {
    pub fn start() -> Self {
        let (files, interception) =
            (Arc::<Mutex<Files>>::default(), Arc::<Mutex<Option<Arc<Interception>>>>::default());
        let (served, intercept) = (files.clone(), interception.clone());
        let server = Server::start(move |request| {
            let intercept = intercept.lock().unwrap().clone();
            intercept.and_then(|intercept| intercept(request)).unwrap_or_else(|| {
                let path = request.path.strip_prefix(PREFIX).unwrap_or_default();
                let files = served.lock().unwrap();
                let file = files.get(path).cloned().or_else(|| list(path, &files));
                file.map_or(Reply::new(404, "none"), |bytes| Reply::new(200, bytes)).with("Content-Type", "text/html")
            })
        });
        Self { server, files, interception }
    }

    pub fn url(&self) -> String {
        format!("{}{PREFIX}", self.server.url)
    }

    /// Answers in the mirror's place, whenever it gives a reply.
    pub fn intercept(&self, answer: impl Fn(&Request) -> Option<Reply> + Send + Sync + 'static) {
        *self.interception.lock().unwrap() = Some(Arc::new(Box::new(answer)));
    }

    /// A release whose binary is a script that prints `PROGRAM VERSION:` and its arguments.
    pub fn publish(&self, program: &str, version: &str, key: &Key) {
        let script = format!("#!/bin/sh\necho {program} {version}: \"$@\"\nexit ${{EXIT:-0}}\n");
        self.publish_archive(program, version, &format!("{NATIVE}.zip"), zip(program, script.as_bytes(), 0), key);
    }

    pub fn publish_archive(&self, program: &str, version: &str, end: &str, archive: Vec<u8>, key: &Key) {
        let sums = format!("{}  {program}_{version}_{end}\n", hex::encode(Sha256::digest(&archive)));
        let signature = if program == "tofu" { "SHA256SUMS.gpgsig" } else { "SHA256SUMS.sig" };
        self.put(&path(program, version, signature), key.sign(sums.as_bytes()));
        self.put(&path(program, version, "SHA256SUMS"), sums);
        self.put(&path(program, version, end), archive);
    }

    pub fn put(&self, path: &str, bytes: impl Into<Vec<u8>>) {
        self.files.lock().unwrap().insert(path.into(), bytes.into().into());
    }

    /// The file names that were asked for since the last call.
    pub fn take_requests(&self) -> Vec<String> {
        self.server.take_requests().iter().map(|request| request.path.rsplit('/').next().unwrap().into()).collect()
    }
}

/// Of the release's file whose name has that end.
pub fn path(program: &str, version: &str, end: &str) -> String {
    let folder = if program == "tofu" { "/opentofu/opentofu/releases/download/v" } else { "/terraform/" };
    format!("{folder}{version}/{program}_{version}_{end}")
}

/// With a licence beside the binary, as the vendors' have. Level 0 only stores.
pub fn zip(program: &str, binary: &[u8], level: i64) -> Vec<u8> {
    let options = match level {
        0 => SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored),
        _ => SimpleFileOptions::default().compression_level(Some(level)),
    };
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in [("LICENSE.txt", &b"A licence"[..]), (program, binary)] {
        zip.start_file(name, options.unix_permissions(0o755)).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// The vendors' lists follow from the files, unless a test has put its own. Their URLs lead nowhere.
fn list(path: &str, files: &Files) -> Option<Arc<[u8]>> {
    let versions = |program: &'static str| {
        files.keys().filter_map(move |path| path.rsplit('/').next()?.strip_prefix(program)?.strip_suffix("_SHA256SUMS"))
    };
    let builds = json!({ "builds": [{ "url": "https://vendor.invalid/terraform.zip" }] });
    let list = match path {
        "/terraform/index.json" => {
            json!({ "versions": BTreeMap::from_iter(versions("terraform_").map(|version| (version, &builds))) })
        }
        "/tofu/api.json" => json!({ "versions": Vec::from_iter(versions("tofu_").map(|id| json!({ "id": id }))) }),
        _ => return None,
    };
    Some(list.to_string().into_bytes().into())
}

//! A module's package as a host serves it: an archive, or a git repository over HTTP.

use std::io::{Cursor, Write};
use std::path::Path;

use zip::write::{SimpleFileOptions, ZipWriter};

use crate::server::{Reply, Request};
use crate::tool;

pub fn zip_of(files: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in files {
        zip.start_file(*name, SimpleFileOptions::default()).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// Lets the real git answer for the repository that the last part of the path names. None if git did not ask.
pub fn git_reply(request: &Request, repositories: &Path) -> Option<Reply> {
    let listing = request.path.strip_suffix("/info/refs?service=git-upload-pack");
    let path = listing.or(request.path.strip_suffix("/git-upload-pack"))?;
    let folder = repositories.join(path.rsplit('/').next()?.trim_end_matches(".git"));
    let mut arguments = vec!["upload-pack", "--stateless-rpc", folder.to_str()?];
    arguments.extend(listing.map(|_| "--advertise-refs"));
    let git = duct::cmd(tool("git"), arguments).stdin_bytes(request.body.clone());
    // A shallow fetch hangs up in the middle of its first request, so only a listing must succeed.
    let output = git.stdout_capture().stderr_null().unchecked().run().unwrap();
    Some(match listing {
        Some(_) if !output.status.success() => Reply::new(404, ""),
        Some(_) => Reply::new(200, [&b"001e# service=git-upload-pack\n0000"[..], &output.stdout].concat())
            .with("Content-Type", "application/x-git-upload-pack-advertisement"),
        None => Reply::new(200, output.stdout).with("Content-Type", "application/x-git-upload-pack-result"),
    })
}

//! A module's package as a host serves it: an archive, or a git repository over HTTP.

use std::fs;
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

pub fn tar_gz_of(files: &[(&str, &str)]) -> Vec<u8> {
    let scratch = tempfile::tempdir().unwrap();
    // One level down, so that a name may start with `../`.
    let folder = scratch.path().join("package");
    write_all(&folder, files);
    let arguments = ["-czPf", "-"].into_iter().chain(files.iter().map(|(name, _)| *name));
    duct::cmd("tar", arguments).dir(folder).env("COPYFILE_DISABLE", "1").stdout_capture().run().unwrap().stdout
}

/// Commits the files in a repository, which is made if it is missing, and then runs the shell's `script` there. Returns
/// the commit that is checked out at the end.
pub fn commit(folder: &Path, files: &[(&str, &str)], script: &str) -> String {
    write_all(folder, files);
    let script = format!(
        "set -e; git init -q -b main; git config user.name Test; git config user.email test@example.invalid
        git add .; git commit -qm Change; {script}
        git rev-parse HEAD"
    );
    let variables = [("PATH", std::env::var("PATH").unwrap()), ("GIT_CONFIG_NOSYSTEM", "1".into())];
    duct::cmd!("/bin/sh", "-c", script).dir(folder).full_env(variables).stderr_null().read().unwrap()
}

fn write_all(folder: &Path, files: &[(&str, &str)]) {
    for (name, text) in files {
        fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
        fs::write(folder.join(name), text).unwrap();
    }
}

/// Whether the request makes git send a commit's files, or is for a module's archive.
pub fn is_a_fetch(request: &Request) -> bool {
    let path = request.path.split('?').next().unwrap();
    let is_an_archive = [".zip", ".tar.gz"].iter().any(|end| path.ends_with(end));
    request.body.ends_with(b"done\n") || (is_an_archive && !path.contains("terraform-provider-"))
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

//! Installing Terraform and OpenTofu, from mirrors on loopback that gpg has signed.
#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

#[cfg(target_os = "linux")]
mod chains;
mod closed_pipes;
mod commands;
#[cfg(target_os = "linux")]
mod company;
mod constraints;
mod links;
mod network;
mod passwords;
mod pins;
mod prune;
mod refusals;
mod store;
mod terragrunt;
mod unreadable_files;
mod vendors;
mod version_files;

use std::fs;
use std::io::Write;

use duct::Expression;
use end_to_end::gpg::STRANGER;
use end_to_end::mirror::Mirror;
use end_to_end::server::Reply;
use end_to_end::terragrunt::{ENGINE, Unit};
use end_to_end::{Outcome, built};

/// A machine with no Terraform, and a private mirror with a key of its own.
struct Machine {
    unit: Unit,
    mirror: Mirror,
}

impl Machine {
    fn with(versions: &[&str]) -> Self {
        let (unit, mirror) = (Unit::new(""), Mirror::start());
        fs::remove_file(unit.path("bin/terraform")).unwrap();
        unit.write("../key.asc", &STRANGER.certificate);
        versions.iter().for_each(|version| mirror.publish("terraform", version, &STRANGER));
        Self { unit, mirror }
    }

    fn command(&self, program: &std::path::Path, arguments: &[&str], variables: &[(&str, &str)]) -> Expression {
        let (url, key) = (self.mirror.url(), self.unit.path("key.asc"));
        let own = [("TF_ENGINE_MIRROR", url.as_str()), ("TF_ENGINE_SIGNING_KEY", key.to_str().unwrap())];
        self.unit.program(program, arguments, &[&own, variables].concat()).stdin_null()
    }

    fn engine_with(&self, arguments: &[&str], variables: &[(&str, &str)]) -> Outcome {
        self.command(&built(ENGINE), arguments, variables).into()
    }

    /// The mirror sends the start of each zip, and then waits until the client is gone.
    fn stall_downloads(&self) {
        self.mirror.intercept(|request| {
            let send_body = Box::new(|connection: &mut std::net::TcpStream| {
                connection.write_all(b"PK")?;
                std::io::copy(connection, &mut std::io::sink()).map(drop)
            });
            request.path.ends_with(".zip").then(|| Reply { send_body, ..Reply::new(200, [0; 1000]) })
        });
    }

    fn engine(&self, arguments: &[&str]) -> Outcome {
        self.engine_with(arguments, &[])
    }

    /// The version in the path that `install` prints.
    #[track_caller]
    fn install(&self, arguments: &[&str]) -> String {
        let path = self.engine(&[&["install"], arguments].concat()).succeeded().stdout;
        assert!(fs::metadata(path.strip_suffix('\n').unwrap()).unwrap().is_file());
        path.rsplit('/').nth(1).unwrap().to_owned()
    }

    /// The store's files, without the locks.
    fn stored(&self) -> Vec<String> {
        let found = duct::cmd!("find", ".", "-type", "f", "!", "-name", "*.lock").dir(self.unit.path("home"));
        let mut files: Vec<String> = found.read().unwrap().lines().map(String::from).collect();
        files.sort();
        files
    }
}

//! The command line.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, Parser, Subcommand};

use crate::output::WrongUsage;
use crate::plan::{CommitSha, Platform, Project, Repository, Request, Tag};
use crate::signing::TrustOptions;

const ENVIRONMENT: &str = "\
Example (build first, since `cargo xtask` would compile with your secrets exported):
  cargo build --package xtask
  target/debug/xtask release v0.1.0

Environment:
  GH_TOKEN, GITHUB_TOKEN   A token with `contents: write`; else `gh auth token` is asked
  GITHUB_API_URL           The API's address, for GitHub Enterprise
  GITHUB_REPOSITORY        As --repo
  RELEASE_CERT             As --cert, but the certificate's text
  GW_ENGINE_GPG_KEY        The secret key, armoured or in base64
  GW_ENGINE_GPG_KEY_PW     Its passphrase
  MACOS_*                  Apple's credentials; see docs/releasing.md";

/// Releases the engine, or a product such as tfmesh: from a draft on GitHub to signed zips that are proven right.
#[derive(Parser)]
#[command(name = "xtask", bin_name = "cargo xtask", version, after_help = ENVIRONMENT)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub flags: Flags,
}

#[derive(Subcommand)]
pub enum Command {
    /// Fill the draft: validate, test, build, notarize, smoke, package, sign, upload, verify
    #[command(after_help = "Example:\n  target/debug/xtask release v0.1.0")]
    Release(Version),
    /// Check one thing that a release needs
    #[command(subcommand, after_help = "Example:\n  cargo xtask validate draft v0.1.0")]
    Validate(Validate),
    /// Print the certificate that consumers trust
    #[command(after_help = "Example:\n  cargo xtask cert | gpg --show-keys")]
    Cert,
    /// Create the draft, at --commit or at HEAD
    #[command(after_help = "Example:\n  cargo xtask draft v0.1.0 --commit \"$(git rev-parse origin/main)\"")]
    Draft {
        #[command(flatten)]
        release: Version,
        /// The release notes, in Markdown
        #[arg(long, value_name = "FILE")]
        notes_file: Option<PathBuf>,
    },
    /// Run the tests of the draft's target, or of --commit
    #[command(after_help = "Example:\n  cargo xtask test v0.1.0")]
    Test(Version),
    /// Cross-compile the draft's target, or --commit, into DIST/bin
    #[command(after_help = "Example:\n  cargo xtask build v0.1.0 --platform linux_amd64")]
    Build(Version),
    /// Sign the macOS binaries in DIST/bin and have Apple notarize them
    #[command(after_help = "Example:\n  target/debug/xtask notarize v0.1.0")]
    Notarize(Version),
    /// Run each binary in DIST/bin that this machine can run
    #[command(after_help = "Example:\n  cargo xtask smoke v0.1.0")]
    Smoke {
        #[command(flatten)]
        release: Version,
        /// Also start the binaries of other platforms, through qemu-user and wine
        #[arg(long)]
        emulate: bool,
    },
    /// Make the zips and SHA256SUMS from DIST/bin
    #[command(after_help = "Example:\n  cargo xtask package v0.1.0")]
    Package(Version),
    /// Sign SHA256SUMS with GW_ENGINE_GPG_KEY
    #[command(after_help = "Example:\n  target/debug/xtask sign v0.1.0")]
    Sign(Version),
    /// Send the draft those assets that differ from its own
    #[command(after_help = "Example:\n  cargo xtask upload v0.1.0")]
    Upload(Version),
    /// Download the release's assets and check them; with --dist, check that folder offline
    #[command(after_help = "Example:\n  cargo xtask verify v0.1.0 --rebuild")]
    Verify {
        #[command(flatten)]
        release: Version,
        /// Also build the commit again, from nothing, and compare
        #[arg(long)]
        rebuild: bool,
        /// Also run the binaries, as `smoke` does, once every other check holds
        #[arg(long)]
        run: bool,
    },
    /// Verify the draft, publish it, and print the `engine` block for users
    #[command(after_help = "Example:\n  cargo xtask publish v0.1.0")]
    Publish(Version),
}

#[derive(Subcommand)]
pub enum Validate {
    /// It is `v` and a strict semantic version
    #[command(after_help = "Example:\n  cargo xtask validate version v0.1.0-rc1")]
    Version(Version),
    /// It is a full, lower-case commit SHA
    #[command(after_help = "Example:\n  cargo xtask validate sha \"$(git rev-parse HEAD)\"")]
    Sha {
        #[arg(value_name = "REF")]
        reference: String,
    },
    /// There is one draft, its target is a SHA, and an existing tag points there; prints the SHA
    #[command(after_help = "Example:\n  cargo xtask validate draft v0.1.0")]
    Draft {
        #[command(flatten)]
        release: Version,
        /// Fail unless the target is in the history of this branch or commit on GitHub
        #[arg(long, value_name = "REF")]
        reachable_from: Option<String>,
    },
    /// The secret key unlocks, can sign, and is the trusted certificate's
    #[command(after_help = "Example:\n  target/debug/xtask validate key")]
    Key,
    /// Apple's secrets are all set, unless notarization is skipped
    #[command(after_help = "Example:\n  target/debug/xtask validate apple")]
    Apple,
}

/// Plain text here, since a bad version is a failed check (exit 1) and not wrong usage.
#[derive(Args)]
pub struct Version {
    /// The release's tag, such as v0.1.0 for the engine or tfmesh-v0.1.0 for a product
    #[arg(id = "tag", value_name = "VERSION")]
    pub version: String,
}

/// Every command takes these, so that a script can pass one set to all.
#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Flags {
    /// The folder for the assets and, in bin/, the binaries [default: dist/VERSION]
    #[arg(long, global = true, value_name = "DIR")]
    pub dist: Option<PathBuf>,
    /// The repository [default: GITHUB_REPOSITORY, else the origin remote]
    #[arg(long, global = true, value_name = "OWNER/NAME")]
    pub repo: Option<Repository>,
    /// The release's commit. `test` and `build` then work offline; what reads the draft or a stamp refuses any other
    #[arg(long, global = true, value_name = "SHA")]
    commit: Option<String>,
    /// Only this platform, such as linux_amd64; repeatable [default: all]
    #[arg(long = "platform", global = true, value_name = "OS_ARCH")]
    platforms: Vec<String>,
    /// The certificate that consumers trust [default: RELEASE_CERT, else the one in Terragrunt]
    #[arg(long, global = true, value_name = "FILE")]
    pub cert: Option<PathBuf>,
    /// The Terragrunt executable to read that certificate from, and to run the engine under [default: the pinned one, else the one on PATH]
    #[arg(long, global = true, value_name = "PATH")]
    pub terragrunt: Option<PathBuf>,
    /// Go on with, or accept, macOS binaries without a Developer ID signature
    #[arg(long, global = true)]
    pub skip_notarize: bool,
    /// Don't run the tests
    #[arg(long, global = true)]
    pub skip_tests: bool,
    /// Don't run the binaries before they are signed
    #[arg(long, global = true)]
    pub skip_smoke: bool,
    /// An asset of your own that `publish` accepts in the draft; repeatable
    #[arg(long, global = true, value_name = "NAME")]
    pub allow_extra: Vec<String>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
}

impl Flags {
    pub fn request(&self, version: &str) -> Result<Request> {
        let (tag, only, project) = (Tag::parse(version)?, self.platforms()?, Project::find()?);
        let repository = self.repository(project.as_ref())?.context(
            "cannot tell which repository to release, since there is no clone with an origin remote on GitHub; \
             pass --repo OWNER/NAME or set GITHUB_REPOSITORY",
        )?;
        let root = project.as_ref().map(|project| project.root.clone()).unwrap_or_default();
        let dist = self.dist.clone().unwrap_or_else(|| root.join("dist").join(version));
        let commit = self.commit.as_deref().map(CommitSha::parse).transpose()?;
        Ok(Request { project, repository, tag, dist, commit, only, skip_notarize: self.skip_notarize })
    }

    pub fn repository(&self, project: Option<&Project>) -> Result<Option<Repository>> {
        Repository::find(self.repo.as_ref(), project.map(|project| project.root.as_path()))
    }

    /// Not parsed by clap, so that `--json` can report the error.
    pub fn platforms(&self) -> Result<Vec<Platform>> {
        let parse = |name: &String| name.parse().map_err(|error| WrongUsage(format!("{error}")).into());
        self.platforms.iter().map(parse).collect()
    }

    pub fn trust(&self) -> TrustOptions<'_> {
        TrustOptions { cert: self.cert.as_deref(), terragrunt: self.terragrunt.as_deref() }
    }
}

//! The command line.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::builder::NonEmptyStringValueParser;
use clap::{Arg, Args, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::output::WrongUsage;
use crate::plan::{CommitSha, Platform, Project, Repository, Request, Tag};
use crate::signing::{SignerChoice, TrustOptions};

const ENVIRONMENT: &str = "\
Example:
  cargo build --package xtask
  target/debug/xtask release v0.1.0

  Build xtask before you export any secret. `cargo xtask` may compile, and
  build scripts can read the environment.

Environment:
  GH_TOKEN, GITHUB_TOKEN   A GitHub token with `contents: write` [default: `gh auth token`]
  GH_ENTERPRISE_TOKEN      The token for a GitHub Enterprise Server
  GITHUB_API_URL           The API's URL on a GitHub Enterprise Server
  GH_HOST                  An Enterprise Server's host, used if the origin remote is on that host
  GITHUB_REPOSITORY        The default for --repo
  RELEASE_CERT             The text of the trusted certificate, used if --cert is not given
  RELEASE_SIGN_COMMAND     The default for --sign-command
  RELEASE_SIGN_WITH        The default for --sign-with
  RELEASE_SIGN_CREDENTIAL  A secret that xtask passes only to the signing command
  GW_ENGINE_GPG_KEY        The secret key, armoured or in base64, used if no other signer is chosen
  GW_ENGINE_GPG_KEY_PW     The passphrase of that key
  MACOS_*                  Credentials for Apple's notarization; see docs/reference/releasing.md";

/// Builds, signs, uploads and verifies GitHub releases of the engine and of other products, such as tfmesh.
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
    /// Fill a draft release: run validate, test, build, notarize, smoke, package, sign, upload and verify
    #[command(after_help = "Example:\n  target/debug/xtask release v0.1.0")]
    Release(Version),
    /// Check one requirement of a release, such as the draft or the signing key
    #[command(subcommand, after_help = "Example:\n  cargo xtask validate draft v0.1.0")]
    Validate(Validate),
    /// Print the OpenPGP certificate that users verify releases with
    #[command(after_help = "Example:\n  cargo xtask cert | gpg --show-keys")]
    Cert,
    /// Create a draft release on GitHub that targets --commit, or HEAD by default
    #[command(after_help = "Example:\n  cargo xtask draft v0.1.0 --commit \"$(git rev-parse origin/main)\"")]
    Draft {
        #[command(flatten)]
        release: Version,
        /// A Markdown file with the release notes [default: GitHub generates the notes]
        #[arg(long, value_name = "FILE")]
        notes_file: Option<PathBuf>,
    },
    /// Run `cargo test` on the commit that the draft targets, or on --commit
    #[command(after_help = "Example:\n  cargo xtask test v0.1.0")]
    Test(Version),
    /// Cross-compile the commit that the draft targets, or --commit, into DIST/bin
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
        /// Also run other platforms' binaries, under qemu-user or wine
        #[arg(long)]
        emulate: bool,
    },
    /// Zip each binary in DIST/bin and write the checksums to SHA256SUMS
    #[command(after_help = "Example:\n  cargo xtask package v0.1.0")]
    Package(Version),
    /// Sign SHA256SUMS with --gpg, with --sign-command or with the key in GW_ENGINE_GPG_KEY
    #[command(after_help = "Example:\n  target/debug/xtask sign v0.1.0")]
    Sign(Version),
    /// Upload the assets in DIST to the draft, skipping assets that are already up to date
    #[command(after_help = "Example:\n  cargo xtask upload v0.1.0")]
    Upload(Version),
    /// Download a release's assets and check them. With --dist, check that local folder instead
    #[command(after_help = "Example:\n  cargo xtask verify v0.1.0 --rebuild")]
    Verify {
        #[command(flatten)]
        release: Version,
        /// Also rebuild the commit without any cache, and compare the result with the assets
        #[arg(long)]
        rebuild: bool,
        /// Also run the binaries, as `smoke` does. The binaries run only if every other check passes
        #[arg(long)]
        run: bool,
    },
    /// Verify the draft, publish it, and print the `engine` block for users
    #[command(after_help = "Example:\n  cargo xtask publish v0.1.0")]
    Publish {
        #[command(flatten)]
        release: Version,
        /// Publish only if the draft has this digest, which `verify` prints
        #[arg(long, value_name = "DIGEST")]
        expect: Option<String>,
    },
    /// Take a published release out of users' way, and say why in its notes. No file is deleted
    #[command(after_help = "Example:\n  cargo xtask withdraw v0.2.0 --reason 'It can lose state. Use v0.2.1.'")]
    Withdraw {
        #[command(flatten)]
        release: Version,
        /// What users read in the release's notes
        #[arg(long, value_name = "TEXT")]
        reason: String,
    },
    /// Set the version of VERSION's program in the working tree. A release does not need this
    #[command(after_help = "Example:\n  cargo xtask bump v0.2.0")]
    Bump(Version),
}

#[derive(Subcommand)]
pub enum Validate {
    /// Check that VERSION is `v` followed by a strict semantic version
    #[command(after_help = "Example:\n  cargo xtask validate version v0.1.0-rc1")]
    Version(Version),
    /// Check that REF is a full, lower-case commit SHA
    #[command(after_help = "Example:\n  cargo xtask validate sha \"$(git rev-parse HEAD)\"")]
    Sha {
        /// The text to check
        #[arg(value_name = "REF")]
        reference: String,
    },
    /// Check that VERSION has one draft, which targets a commit SHA that no tag contradicts. Print the SHA
    #[command(after_help = "Example:\n  cargo xtask validate draft v0.1.0")]
    Draft(Version),
    /// Sign a test message, and check the signature with the trusted certificate
    #[command(after_help = "Example:\n  target/debug/xtask validate key")]
    Key,
    /// Check that every MACOS_* secret is set, unless there is nothing to notarize
    #[command(after_help = "Example:\n  target/debug/xtask validate apple")]
    Apple,
}

/// clap does not parse the version, because a bad version is a failed check (exit 1) and not wrong usage (exit 2).
#[derive(Args)]
pub struct Version {
    /// The release's tag, such as v0.1.0 for the engine or tfmesh-v0.1.0 for tfmesh
    #[arg(id = "tag", value_name = "VERSION")]
    pub version: String,
}

/// Every command accepts these flags, so that a script can pass the same flags to each command.
#[derive(Args)]
#[command(next_help_heading = "Common options")]
pub struct Flags {
    /// The folder that holds the assets, called DIST. The binaries go in DIST/bin [default: dist/VERSION]
    #[arg(long, global = true, value_name = "DIR")]
    pub dist: Option<PathBuf>,
    /// The GitHub repository to release in [default: GITHUB_REPOSITORY, else the origin remote]
    #[arg(long, global = true, value_name = "OWNER/NAME")]
    pub repo: Option<Repository>,
    /// The commit to release. Fail if the draft or a binary is for a different commit. With this flag, `test` and
    /// `build` do not contact GitHub
    #[arg(long, global = true, value_name = "SHA")]
    commit: Option<String>,
    /// The branch or commit on GitHub that must contain the draft's target, such as a hotfix's branch [default: the
    /// default branch]
    #[arg(long, global = true, value_name = "REF", value_parser = NonEmptyStringValueParser::new())]
    reachable_from: Option<String>,
    /// Work only on this platform, such as linux_amd64. Repeat the flag for several [default: all]
    #[arg(long = "platform", global = true, value_name = "OS_ARCH")]
    platforms: Vec<String>,
    #[command(flatten)]
    pub trust: TrustOptions,
    #[command(flatten)]
    pub signer: SignerChoice,
    /// Don't notarize, and accept macOS binaries that have no Developer ID signature
    #[arg(long, global = true)]
    pub skip_notarize: bool,
    /// Don't run the tests
    #[arg(long, global = true)]
    pub skip_tests: bool,
    /// Leave the smoke test out of `release`
    #[arg(long, global = true)]
    pub skip_smoke: bool,
    /// Let `publish` accept this extra, unsigned asset in the draft. Repeat the flag for several
    #[arg(long, global = true, value_name = "NAME")]
    pub allow_extra: Vec<String>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
}

impl Cli {
    pub fn read() -> Self {
        let command = Self::command();
        let common = Vec::from_iter(command.get_arguments().filter(|flag| flag.is_global_set()).cloned());
        let matches = hide_unused(command, "", &common).get_matches();
        Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
    }
}

/// Gives each command below `parent` its own copy of the common flags, with those hidden that it does not use.
fn hide_unused(parent: clap::Command, path: &str, common: &[Arg]) -> clap::Command {
    parent.mut_subcommands(|command| {
        let path = format!("{path}{}", command.get_name());
        let is_used = |flag: &Arg| uses(&path, flag.get_long().unwrap_or_default());
        let flags = common.iter().map(|flag| flag.clone().hide(!is_used(flag)));
        hide_unused(command, &format!("{path} "), common).args(flags)
    })
}

fn uses(command: &str, flag: &str) -> bool {
    let commands = match flag {
        "json" => return true,
        _ if command == "release" => return true,
        "repo" => {
            "validate draft,validate key,draft,test,build,notarize,smoke,package,sign,upload,verify,publish,withdraw"
        }
        "commit" => "validate draft,draft,test,build,notarize,smoke,package,sign,upload,verify,publish",
        "dist" => "build,notarize,smoke,package,sign,upload,verify,publish",
        "platform" => "validate draft,validate apple,build,notarize,smoke,package,sign,upload,verify",
        "reachable-from" => "validate draft,draft,verify,publish",
        "cert" => "validate key,cert,sign,upload,verify,publish",
        "terragrunt" => "validate key,cert,smoke,sign,upload,verify,publish",
        "gpg" | "sign-command" | "sign-with" => "validate key,sign",
        "skip-notarize" => "validate apple,notarize,package,upload,verify,publish",
        "skip-tests" => "test",
        "allow-extra" => "verify,publish",
        _ => return false,
    };
    commands.split(',').any(|each| each == command)
}

impl Flags {
    pub fn request(&self, version: &str) -> Result<Request> {
        let (tag, only, project) = (Tag::parse(version)?, self.platforms()?, Project::find()?);
        let repository = self.repository(project.as_ref())?.context(
            "cannot tell which repository to release, because the current folder is not in a clone with an origin \
             remote on GitHub. Pass --repo OWNER/NAME or set GITHUB_REPOSITORY",
        )?;
        let root = project.as_ref().map(|project| project.root.clone()).unwrap_or_default();
        let dist = self.dist.clone().unwrap_or_else(|| root.join("dist").join(version));
        let commit = self.commit.as_deref().map(CommitSha::parse).transpose()?;
        let reachable_from = self.reachable_from.clone();
        Ok(Request {
            project,
            repository,
            server: None,
            tag,
            dist,
            commit,
            reachable_from,
            only,
            skip_notarize: self.skip_notarize,
        })
    }

    pub fn repository(&self, project: Option<&Project>) -> Result<Option<Repository>> {
        Repository::find(self.repo.as_ref(), project.map(|project| project.root.as_path()))
    }

    /// clap does not parse the platforms, so that `--json` can report the error.
    pub fn platforms(&self) -> Result<Vec<Platform>> {
        let parse = |name: &String| name.parse().map_err(|error| WrongUsage(format!("{error}")).into());
        self.platforms.iter().map(parse).collect()
    }
}

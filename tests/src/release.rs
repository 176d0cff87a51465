//! A maintainer's desk: a clone of a tiny project, a GitHub on loopback, a key, and xtask to release with.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use duct::Expression;
use fake_github::{FakeGitHub, Repo, TOKEN};
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::gpg::TRUSTED;
use crate::terragrunt::ENGINE;
use crate::{Outcome, built, tool, workspace_root, write_executable};

pub const REPOSITORY: &str = "acme/terragrunt-engine-terraform";
/// The `repository` in the tiny project's Cargo.toml.
pub const OFFICIAL: &str = "official/terragrunt-engine-terraform";
pub const PRODUCT_TAG: &str = "tfmesh-v0.4.0";
pub const VERSION: &str = "v1.2.3";
pub const PLATFORMS: [&str; 7] =
    ["darwin_amd64", "darwin_arm64", "linux_386", "linux_amd64", "linux_arm64", "windows_386", "windows_amd64"];
pub const NATIVE: &str = match (cfg!(target_os = "macos"), cfg!(target_arch = "aarch64")) {
    (true, true) => "darwin_arm64",
    (true, false) => "darwin_amd64",
    (false, true) => "linux_arm64",
    (false, false) => "linux_amd64",
};
pub const SUMS: &str = "SHA256SUMS";
pub const SIGNATURE: &str = "SHA256SUMS.sig";

/// The full name of `linux_amd64.zip`, `linux_amd64`, [`SUMS`] or [`SIGNATURE`].
pub fn asset(end: &str) -> String {
    format!("terragrunt-iac-engine-terraform_rpc_{VERSION}_{end}")
}

/// A whole dist folder by relative path, made once for all the tests that start from one.
type Dist = LazyLock<BTreeMap<PathBuf, Vec<u8>>>;
static SYNTHETIC: Dist = LazyLock::new(|| make_dist(&Desk::new()));
static CROSS_BUILT: Dist = LazyLock::new(|| make_dist(&Desk::cross()));

fn make_dist(desk: &Desk) -> BTreeMap<PathBuf, Vec<u8>> {
    let dist = desk.fill_dist(VERSION);
    let bin = files_in(&dist.join("bin")).into_iter().map(|(name, bytes)| (format!("bin/{name}"), bytes));
    files_in(&dist).into_iter().chain(bin).map(|(name, bytes)| (name.into(), bytes)).collect()
}

/// The tiny project's clone. Making one takes twenty programs, so every desk gets a copy.
struct Project {
    commit: String,
    /// By relative path, with each folder before its files.
    entries: BTreeMap<PathBuf, Entry>,
}

enum Entry {
    Folder,
    File(Vec<u8>),
    Executable(Vec<u8>),
}

static SYNTHETIC_PROJECT: LazyLock<Project> = LazyLock::new(|| Project::create(&built("synthetic-compiler")));
static CROSS_PROJECT: LazyLock<Project> = LazyLock::new(|| Project::create(Path::new("")));

impl Project {
    fn create(compiler: &Path) -> Self {
        let (clone, create) = (tempfile::tempdir().unwrap(), workspace_root().join("tests/fixtures/tiny/create.sh"));
        duct::cmd!(create, clone.path(), built(ENGINE), compiler).run().unwrap();
        let commit = duct::cmd!(tool("git"), "rev-parse", "HEAD").dir(clone.path()).read().unwrap();
        let entries = WalkDir::new(&clone).into_iter().map(Result::unwrap).map(|entry| {
            let copy = match entry.metadata().unwrap() {
                found if found.is_dir() => Entry::Folder,
                found if found.permissions().mode() & 0o100 == 0 => Entry::File(fs::read(entry.path()).unwrap()),
                _ => Entry::Executable(fs::read(entry.path()).unwrap()),
            };
            (entry.path().strip_prefix(&clone).unwrap().to_owned(), copy)
        });
        Self { commit, entries: entries.collect() }
    }

    fn copy_to(&self, clone: &Path) {
        for (path, entry) in &self.entries {
            match entry {
                Entry::Folder => fs::create_dir(clone.join(path)).unwrap(),
                Entry::File(bytes) => fs::write(clone.join(path), bytes).unwrap(),
                Entry::Executable(bytes) => write_executable(&clone.join(path), bytes.clone()),
            }
        }
    }
}

/// A self-signed certificate with Developer ID's extensions, and its key.
static DEVELOPER_ID: LazyLock<String> = LazyLock::new(|| {
    let arguments =
        ["generate-self-signed-certificate", "--profile", "developer-id-application", "--person-name", "Test"];
    duct::cmd(workspace_root().join(".tools/bin/rcodesign"), arguments).stderr_null().read().unwrap()
});

/// The files at a folder's top level.
pub fn files_in(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file());
    paths.map(|path| (path.file_name().unwrap().to_str().unwrap().to_owned(), fs::read(&path).unwrap())).collect()
}

pub struct Desk {
    root: TempDir,
    pub github: FakeGitHub,
    pub repo: Repo,
    /// The clone's HEAD when it was made.
    pub commit: String,
    /// What every program gets.
    pub environment: BTreeMap<OsString, OsString>,
    /// What every xtask command gets; at first `--skip-notarize`.
    pub flags: Vec<String>,
}

impl Desk {
    /// Its project pins `synthetic-compiler`, so only the binary for [`NATIVE`] can be run.
    #[expect(clippy::new_without_default, reason = "it makes folders and starts a server")]
    pub fn new() -> Self {
        let mut desk = Self::with_project(&SYNTHETIC_PROJECT);
        desk.set("CARGO_TARGET_DIR", desk.path("cache"));
        // Nothing is downloaded, and reading the system's certificates takes xtask longer than many a command.
        desk.unset("SSL_CERT_FILE");
        desk.set("SSL_CERT_DIR", desk.path("no certificates"));
        desk
    }

    /// Its project pins the real cross-compiler. Only the `cross` suite and the benchmarks may use it.
    pub fn cross() -> Self {
        let mut desk = Self::with_project(&CROSS_PROJECT);
        // One build cache for every test.
        desk.set("CARGO_TARGET_DIR", built("xtask").ancestors().nth(2).unwrap().join("tiny"));
        desk
    }

    fn with_project(project: &Project) -> Self {
        let (root, github) = (tempfile::tempdir().unwrap(), FakeGitHub::start());
        let is_ours =
            |name: &str| ["GH_", "GITHUB_", "GW_", "MACOS_", "RELEASE_"].iter().any(|prefix| name.starts_with(prefix));
        let environment = env::vars_os().filter(|(name, _)| !is_ours(&name.to_string_lossy())).collect();
        let (repo, flags) = (github.repo(REPOSITORY), vec!["--skip-notarize".to_owned()]);
        let mut desk = Self { root, github, repo, commit: project.commit.clone(), environment, flags };

        project.copy_to(&desk.path("clone"));
        desk.set("GITHUB_API_URL", desk.github.url());
        desk.set("GITHUB_REPOSITORY", REPOSITORY);
        desk.set("GH_TOKEN", TOKEN);
        desk.set("GH_CONFIG_DIR", desk.path("gh"));
        desk.set("GW_ENGINE_GPG_KEY", &TRUSTED.secret);
        desk.set("RELEASE_CERT", &TRUSTED.certificate);
        desk.set("GIT_CONFIG_GLOBAL", "/dev/null");
        desk
    }

    /// With a finished dist folder.
    pub fn signed() -> Self {
        Self::new().holding(&SYNTHETIC)
    }

    /// With a finished dist folder from the real cross-compiler.
    pub fn cross_signed() -> Self {
        Self::cross().holding(&CROSS_BUILT)
    }

    fn holding(self, dist: &Dist) -> Self {
        fs::create_dir_all(self.dist().join("bin")).unwrap();
        for (path, bytes) in dist.iter() {
            fs::write(self.dist().join(path), bytes).unwrap();
        }
        self
    }

    /// Keeps the clone, and replaces GitHub with an empty one.
    pub fn start_afresh(&mut self) {
        self.github = FakeGitHub::start();
        self.repo = self.github.repo(REPOSITORY);
        self.set("GITHUB_API_URL", self.github.url());
    }

    /// Has xtask build, package and sign. Returns the dist folder.
    pub fn fill_dist(&self, tag: &str) -> PathBuf {
        for step in ["build", "package", "sign"] {
            self.xtask(&[step, tag, "--commit", &self.commit]).succeeded().never_printed("stripping");
        }
        self.path("clone/dist").join(tag)
    }

    /// Puts stand-ins for Apple's tools on PATH, with its secrets, and stops skipping notarization.
    pub fn become_a_mac(&mut self) {
        let (apple, stand_ins) = (self.path("apple"), workspace_root().join("bats/stand-ins"));
        fs::create_dir(&apple).unwrap();
        let path = env::var_os("PATH").unwrap();
        self.set("PATH", env::join_paths([stand_ins].into_iter().chain(env::split_paths(&path))).unwrap());
        self.set("APPLE", apple);
        self.set("MACOS_CERTIFICATE", "cDEy");
        for name in ["MACOS_CERTIFICATE_PASSWORD", "MACOS_AC_LOGIN", "MACOS_AC_PASSWORD", "MACOS_AC_PROVIDER"] {
            self.set(name, format!("secret {name}"));
        }
        self.flags.clear();
    }

    /// Becomes a Mac whose `codesign` makes real signatures. Only the `cross` suite has rcodesign.
    pub fn sign_with_rcodesign(&mut self) {
        self.become_a_mac();
        fs::write(self.path("apple/identity.pem"), &*DEVELOPER_ID).unwrap();
        self.set("RCODESIGN", workspace_root().join(".tools/bin/rcodesign"));
    }

    /// Makes an empty draft at the clone's commit, and returns its id.
    pub fn draft(&self) -> u64 {
        self.repo.create_draft(VERSION, &self.commit)
    }

    /// Makes a draft that holds the dist folder's assets, and returns its id.
    pub fn filled_draft(&self) -> u64 {
        let draft = self.draft();
        for (name, bytes) in files_in(&self.dist()) {
            self.repo.put_asset(draft, &name, &bytes);
        }
        draft
    }

    /// Replaces text in a file of the clone.
    #[track_caller]
    pub fn edit(&self, name: &str, old: &str, new: &str) {
        let path = self.path("clone").join(name);
        let text = fs::read_to_string(&path).unwrap();
        assert!(text.contains(old), "{name} has no {old:?}");
        fs::write(path, text.replacen(old, new, 1)).unwrap();
    }

    /// Commits the working tree, and makes that the commit to release.
    pub fn commit_all(&mut self) {
        self.git(&["add", "."]);
        self.git(&["commit", "--quiet", "--message", "A change"]);
        self.commit = self.git(&["rev-parse", "HEAD"]);
    }

    /// Adds to what every xtask command gets.
    pub fn pass(&mut self, flags: &[&str]) {
        self.flags.extend(flags.iter().map(|flag| (*flag).to_owned()));
    }

    /// Leaves git and these programs on PATH, and so no mise to find a pinned tool with.
    pub fn keep_on_path(&mut self, programs: &[&str]) {
        fs::create_dir(self.path("path")).unwrap();
        for name in programs.iter().chain(&["git"]) {
            std::os::unix::fs::symlink(tool(name), self.path("path").join(name)).unwrap();
        }
        self.set("PATH", self.path("path"));
    }

    pub fn binary(&self, platform: &str) -> PathBuf {
        self.dist().join("bin").join(asset(platform))
    }

    /// Changes the bytes of a platform's binary.
    pub fn alter(&self, platform: &str, change: impl FnOnce(&mut Vec<u8>)) {
        let mut bytes = fs::read(self.binary(platform)).unwrap();
        change(&mut bytes);
        fs::write(self.binary(platform), bytes).unwrap();
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.environment.insert(name.into(), value.into());
    }

    pub fn unset(&mut self, name: &str) {
        self.environment.remove(&OsString::from(name));
    }

    /// A path beside the clone, which is `clone`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn dist(&self) -> PathBuf {
        self.path("clone/dist").join(VERSION)
    }

    /// Any program, in the clone.
    pub fn command(&self, program: impl Into<PathBuf>, arguments: &[&str]) -> Expression {
        duct::cmd(program.into(), arguments).dir(self.path("clone")).full_env(&self.environment).stdin_null()
    }

    pub fn xtask_command(&self, arguments: &[&str]) -> Expression {
        let flags = self.flags.iter().map(String::as_str);
        self.command(built("xtask"), &arguments.iter().copied().chain(flags).collect::<Vec<_>>())
    }

    pub fn xtask(&self, arguments: &[&str]) -> Outcome {
        self.xtask_command(arguments).into()
    }

    pub fn git(&self, arguments: &[&str]) -> String {
        self.command(tool("git"), arguments).read().unwrap()
    }

    pub fn gh(&self, arguments: &[&str]) -> Outcome {
        self.with_gh(tool("gh"), arguments).into()
    }

    /// Any program, in the environment in which real gh reaches the loopback GitHub as its proxy.
    pub fn with_gh(&self, program: impl Into<PathBuf>, arguments: &[&str]) -> Expression {
        let mut environment = self.environment.clone();
        environment.retain(|name, _| !name.to_string_lossy().to_uppercase().ends_with("_PROXY"));
        let url = self.github.url();
        let proxies = [("HTTP_PROXY", url.as_str()), ("HTTPS_PROXY", &url)];
        let own = [("GH_HOST", "github.localhost"), ("GH_REPO", REPOSITORY), ("GH_TELEMETRY", "0")];
        environment.extend(own.iter().chain(&proxies).map(|(name, value)| (name.into(), value.into())));
        duct::cmd(program.into(), arguments).dir(self.path("clone")).full_env(environment).stdin_null()
    }

    /// The requests so far that changed something, or tried to.
    pub fn writes(&self) -> Vec<fake_github::Seen> {
        self.github.requests().into_iter().filter(|request| request.method != "GET").collect()
    }
}

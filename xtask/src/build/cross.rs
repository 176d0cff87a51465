//! Every platform from one machine: zig links, and the standard library is built from source.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use signed_sums::Digest;

use super::program::Program;
use super::rust::{Variables, with_variables};
use super::{Checkout, Rust, crate_list, sysroot};
use crate::artifact::{Stamp, embedded, executable, stamp};
use crate::plan::{Os, Platform, Tag};
use crate::system::{Faults, files, process};

/// A C library that holds the date of its build would differ between the cache and a rebuild.
const WITHOUT_DATES: &str = r#"-Wno-builtin-macro-redefined -D__DATE__="" -D__TIME__="""#;

pub struct CrossCompiler {
    pub rust: Rust,
    rust_source: PathBuf,
    zigbuild: PathBuf,
    zig_python: PathBuf,
}

impl CrossCompiler {
    /// The versions that `pinned_in` names. The error names every tool that is missing.
    pub fn find(root: &Path, pinned_in: &Path) -> Result<Self> {
        let mut faults = Faults::default();
        let rust = faults.keep(Rust::find(pinned_in));
        faults.keep(check_own_cargo_settings());
        let mut tool =
            |name: &str, file: &str| faults.keep(process::pinned_tool(root, pinned_in, name)).map(|at| at.join(file));
        let rust_source = tool("conda:rust-src", "lib/rustlib/src");
        let zigbuild = tool("pipx:cargo-zigbuild", "bin/cargo-zigbuild");
        let zig_python = tool("pipx:ziglang", "ziglang/bin/python");
        let all =
            || Some(Self { rust: rust?, rust_source: rust_source?, zigbuild: zigbuild?, zig_python: zig_python? });
        faults.finish(all())
    }

    /// Returns the binary in the build cache, once it has proved to be what was asked for.
    pub fn compile(&self, checkout: &Checkout, tag: &Tag, platform: Platform) -> Result<PathBuf> {
        let stamp = Stamp { tag: tag.clone(), commit: checkout.commit.clone() };
        let built = self.run_cargo(checkout, &Program::find(&self.rust, checkout, tag)?, platform, &stamp)?;
        executable::check(&built, platform)
            .and_then(|_| Stamp::read(&built)?.check(&stamp.tag, Some(&stamp.commit)))
            .with_context(|| format!("the build made a wrong binary, {}", built.display()))?;
        Ok(built)
    }

    fn run_cargo(&self, checkout: &Checkout, program: &Program, platform: Platform, stamp: &Stamp) -> Result<PathBuf> {
        let manifest = checkout.manifest()?;
        let target = manifest.platforms.get(&platform).with_context(|| format!("the commit has no {platform}"))?;
        let flags = rust_flags(checkout, platform)?.join("\x1f");
        let mut variables = Variables::from([
            ("CARGO_ENCODED_RUSTFLAGS", flags.clone().into()),
            ("MACOSX_DEPLOYMENT_TARGET", "12.0".into()),
        ]);
        let sysroot = sysroot::with_std(&self.rust, &self.rust_source, checkout, target, &variables)?;
        let libraries = self.rust.sysroot.join("lib");
        variables.extend([
            ("CARGO_ENCODED_RUSTFLAGS", format!("{flags}\x1f--sysroot={}", sysroot.display()).into()),
            // As rustup would set them. Otherwise rustc cannot strip the macOS binaries, and only warns.
            ("LD_LIBRARY_PATH", libraries.clone().into()),
            ("DYLD_FALLBACK_LIBRARY_PATH", format!("{}:/usr/lib", libraries.display()).into()),
            ("CARGO_ZIGBUILD_PYTHON_PATH", self.zig_python.clone().into()),
            ("CFLAGS", WITHOUT_DATES.into()),
            ("SOURCE_DATE_EPOCH", checkout.commit_time.clone().into()),
            (stamp::VARIABLE, stamp.embedded().into()),
        ]);
        let crates = crate_list::of_package(&self.rust, checkout, &program.package, target)?;
        let sections = [(stamp::SECTION, &stamp.embedded().into_bytes()[..]), (crate_list::SECTION, &crates)];
        let link_sections =
            format!("-Clink-arg={}", write_object(checkout, &embedded::object_file(platform, &sections)?)?);
        let selection = ["--target", target, "--package", &program.package, "--bin", &program.binary];
        let args = [&["rustc", "--release"][..], &selection, &["--", &link_sections]].concat();
        let build = with_variables(self.rust.cargo(&self.zigbuild, &args, checkout)?, variables);
        process::show(build, &format!("the build for {platform}"))?;

        Ok(checkout.target_folder().join(target).join("release").join(platform.executable_name(&program.binary)))
    }
}

/// The path is relative to the checkout, since cargo hashes it into a name that a macOS binary keeps. It holds the
/// file's digest, since cargo links again only when an argument changes.
fn write_object(checkout: &Checkout, object: &[u8]) -> Result<String> {
    let path = format!("target/embedded/{}.o", Digest::of(object));
    fs_err::create_dir_all(checkout.folder.join("target/embedded"))?;
    fs_err::write(checkout.folder.join(&path), object)?;
    Ok(path)
}

fn cargo_home() -> Result<PathBuf> {
    let home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    home.context("neither HOME nor CARGO_HOME is set")
}

/// cargo always reads the builder's own settings, which it needs for mirrors and proxies. Some would change the bytes.
fn check_own_cargo_settings() -> Result<()> {
    let home = cargo_home()?;
    for path in ["config", "config.toml"].map(|name| home.join(name)).iter().filter(|path| path.is_file()) {
        let settings = toml::Value::from(files::read_toml(path)?);
        for name in ["profile.release", "patch", "paths", "unstable"] {
            ensure!(
                name.split('.').try_fold(&settings, |table, key| table.get(key)).is_none(),
                "`{name}` in {} would change the binaries; remove it, or release with another CARGO_HOME",
                path.display()
            );
        }
    }
    Ok(())
}

fn rust_flags(checkout: &Checkout, platform: Platform) -> Result<Vec<String>> {
    let mut flags = vec![
        format!("--remap-path-prefix={}=/src", checkout.folder.display()),
        format!("--remap-path-prefix={}=/cargo", cargo_home()?.display()),
    ];
    match platform.os {
        Os::Linux => {
            // rustc's own start files are not built with the standard library; zig has them.
            flags.push("-Clink-self-contained=no".into());
            // Keeps the tables that a panic needs, and leaves out those that only a debugger reads.
            flags.push("-Cforce-unwind-tables=no".into());
        }
        Os::Darwin => {
            // Room for the load command of a signature.
            flags.push("-Clink-arg=-Wl,-headerpad,0x1000".into());
            // Stripping comes too late: the paths in C code's debug information would be hashed into the UUID.
            flags.push("-Clink-arg=-Wl,-S".into());
        }
        Os::Windows => {}
    }
    Ok(flags)
}

//! Takes the place of cargo-zigbuild for the tests that need a release's binaries, but do not test how they are built.
//! This machine's platform gets the real program from plain rustc. Every other platform gets a synthetic executable.
#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

use std::path::Path;
use std::{env, fs};

use end_to_end::executables;
use end_to_end::release::NATIVE;

fn main() {
    let arguments = Vec::from_iter(env::args());
    let value = |flag: &str| arguments.iter().skip_while(|argument| *argument != flag).nth(1).unwrap().as_str();
    let (target, name, checkout) = (value("--target"), value("--bin"), Path::new(value("--manifest-path")).parent());
    let os = ["darwin", "linux", "windows"].into_iter().find(|os| target.contains(os)).unwrap();
    let architectures = [("i686", "386"), ("x86_64", "amd64"), ("aarch64", "arm64")];
    let platform = format!("{os}_{}", architectures.iter().find(|(start, _)| target.starts_with(start)).unwrap().1);

    let folder = Path::new(&env::var_os("CARGO_TARGET_DIR").unwrap()).join(target).join("release");
    let output = folder.join(name).with_extension(if os == "windows" { "exe" } else { "" });
    fs::create_dir_all(folder).unwrap();
    if platform != NATIVE {
        return fs::write(output, executables::with_stamp(&platform, &env::var("RELEASE_STAMP").unwrap())).unwrap();
    }
    let source = if name == "tfmesh" { "tfmesh/src/main.rs" } else { "src/main.rs" };
    let options = [source, "--edition=2024", "-Cstrip=symbols", "-o", output.to_str().unwrap()];
    let static_on_linux = (os == "linux").then_some("-Ctarget-feature=+crt-static");
    // xtask's object file holds the stamp.
    let object = arguments.iter().map(String::as_str).filter(|argument| argument.ends_with(".o"));
    let rustc = duct::cmd("rustc", options.into_iter().chain(static_on_linux).chain(object));
    rustc.dir(checkout.unwrap()).env("CARGO_PKG_VERSION", "0.4.0").run().unwrap();
}

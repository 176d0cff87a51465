//! Whether a file is an executable that runs on its platform.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use object::read::elf::{ElfFile, FileHeader, ProgramHeader};
use object::{Architecture, BinaryFormat, File, Object, ObjectKind, ReadCache, ReadRef, elf};

use crate::plan::{Arch, Os, Platform};

const NOT_A_PROGRAM: &str = "the binary is a library or an object file, not a program";

/// Checks the format and the architecture, and that a Linux binary is static. Returns a text such as "ELF amd64".
pub fn check(path: &Path, platform: Platform) -> Result<String> {
    let cache = ReadCache::new(fs_err::File::open(path)?);
    let file = File::parse(&cache).ok().context("the binary is not an ELF, Mach-O or PE executable")?;

    let (format, architecture) = kind_for(platform);
    let (found, expected) = (describe(file.format(), file.architecture()), describe(format, architecture));
    ensure!(found == expected, "the binary is {found}, but {platform} needs {expected}");

    match &file {
        File::Elf32(elf) => check_static(elf)?,
        File::Elf64(elf) => check_static(elf)?,
        other => ensure!(other.kind() == ObjectKind::Executable, NOT_A_PROGRAM),
    }
    Ok(found)
}

pub(super) fn kind_for(platform: Platform) -> (BinaryFormat, Architecture) {
    let format = match platform.os {
        Os::Darwin => BinaryFormat::MachO,
        Os::Linux => BinaryFormat::Elf,
        Os::Windows => BinaryFormat::Pe,
    };
    let architecture = match platform.arch {
        Arch::I386 => Architecture::I386,
        Arch::Amd64 => Architecture::X86_64,
        Arch::Arm64 => Architecture::Aarch64,
    };
    (format, architecture)
}

fn check_static<'data, H: FileHeader, R: ReadRef<'data>>(file: &ElfFile<'data, H, R>) -> Result<()> {
    // A static position-independent program has the same ELF type as a library. Only the program has an entry point.
    let is_program = matches!(file.kind(), ObjectKind::Executable | ObjectKind::Dynamic) && file.entry() != 0;
    ensure!(is_program, NOT_A_PROGRAM);
    if file.elf_program_headers().iter().any(|header| header.p_type(file.endian()) == elf::PT_INTERP) {
        bail!("the binary is linked dynamically, so it would not run on every Linux distribution");
    }
    Ok(())
}

fn describe(format: BinaryFormat, architecture: Architecture) -> String {
    let format = match format {
        BinaryFormat::Elf => "ELF",
        BinaryFormat::MachO => "Mach-O",
        BinaryFormat::Pe => "PE",
        _ => "an object file for",
    };
    match architecture {
        Architecture::I386 => format!("{format} 386"),
        Architecture::X86_64 => format!("{format} amd64"),
        Architecture::Aarch64 => format!("{format} arm64"),
        other => format!("{format} {other:?}"),
    }
}

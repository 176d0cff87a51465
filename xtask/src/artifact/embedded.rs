//! An object file that the linker adds to a binary, so that a program needs no code of its own to carry its stamp and
//! its list of crates.

use anyhow::Result;
use object::write::{Object, Symbol, SymbolSection};
use object::{BinaryFormat, Endianness, SectionFlags, SectionKind, SymbolFlags, SymbolKind, SymbolScope, elf, macho};

use super::executable;
use crate::plan::{Os, Platform};

/// An object file with these sections, which the linker keeps although no code refers to them. A section's name may
/// have at most eight bytes, which is the limit in PE files.
pub fn object_file(platform: Platform, sections: &[(&str, &[u8])]) -> Result<Vec<u8>> {
    let (format, architecture) = executable::kind_for(platform);
    let format = if format == BinaryFormat::Pe { BinaryFormat::Coff } else { format };
    let mut file = Object::new(format, architecture, Endianness::Little);
    for (name, bytes) in sections {
        let section = file.add_section(b"__DATA".into(), name.as_bytes().into(), SectionKind::ReadOnlyData);
        file.append_section_data(section, bytes, 1);
        file.section_mut(section).flags = match platform.os {
            // The linker never drops a section that is not loaded into memory.
            Os::Linux => SectionFlags::Elf { sh_type: elf::SHT_PROGBITS, sh_flags: Default::default() },
            Os::Darwin => SectionFlags::MachO { flags: macho::S_ATTR_NO_DEAD_STRIP, reserved2: 0 },
            Os::Windows => SectionFlags::None,
        };
    }
    if format == BinaryFormat::Coff {
        // On 386, the linker refuses an object that does not declare safe exception handlers. This one has none at all.
        file.add_symbol(Symbol {
            name: b"@feat.00".into(),
            value: 1,
            size: 0,
            kind: SymbolKind::Data,
            scope: SymbolScope::Compilation,
            weak: false,
            section: SymbolSection::Absolute,
            flags: SymbolFlags::None,
        });
    }
    Ok(file.write()?)
}

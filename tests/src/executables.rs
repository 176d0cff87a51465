//! The smallest files that xtask at 67864f8 accepted as binaries: an executable's header, followed by a release stamp.
//! They cannot be run. The `promises` tests stand on them, so add nothing that later builds hold.

use sha2::{Digest, Sha256};

pub fn with_stamp(platform: &str, stamp: &str) -> Vec<u8> {
    let header = match platform {
        "linux_386" => elf(1, 3),
        "linux_amd64" => elf(2, 62),
        "linux_arm64" => elf(2, 183),
        "windows_386" => pe(0x14c, 0x10b),
        "windows_amd64" => pe(0x8664, 0x20b),
        "darwin_amd64" => little_endian(&[0xfeed_facf, 0x0100_0007, 3, 2, 0, 0, 0, 0]),
        "darwin_arm64" => return signed_mach_o(stamp),
        other => panic!("{other} has no synthetic executable"),
    };
    [&header, stamp.as_bytes()].concat()
}

fn elf(class: u8, machine: u32) -> Vec<u8> {
    let (executable, version, entry_point) = (2, 1, 0x1000);
    let fields = little_endian(&[0, 0, executable | (machine << 16), version, entry_point]);
    [&b"\x7fELF"[..], &[class, 1, 1, 0], &fields, &[0; 36]].concat()
}

fn pe(machine: u32, magic: u32) -> Vec<u8> {
    let (optional_header_size, executable) = (112, 2);
    let fields = little_endian(&[machine, 0, 0, 0, optional_header_size | (executable << 16), magic]);
    [&b"MZ"[..], &[0; 58], &little_endian(&[64]), b"PE\0\0", &fields, &[0; 108]].concat()
}

/// With an ad hoc signature, as the linker gives every program for Apple silicon. The code fits in one page.
fn signed_mach_o(stamp: &str) -> Vec<u8> {
    let (code_size, directory_size, signature_size) = (48 + u32::try_from(stamp.len()).unwrap(), 80, 100);
    let header = little_endian(&[0xfeed_facf, 0x0100_000c, 0, 2, 1, 16, 0, 0]);
    let signature_command = little_endian(&[0x1d, 16, code_size, signature_size]);
    let code = [&header, &signature_command, stamp.as_bytes()].concat();

    let index = [0xfade_0cc0, signature_size, 1, 0, 20];
    let (hash_offset, name_offset, sha256_of_4_kib_pages) = (48, 44, 0x2002_000c);
    let directory =
        [0xfade_0c02, directory_size, 0x2_0001, 2, hash_offset, name_offset, 0, 1, code_size, sha256_of_4_kib_pages, 0];
    let signature = Vec::from_iter(index.into_iter().chain(directory).flat_map(u32::to_be_bytes));
    [&code[..], &signature, b"abc\0", &Sha256::digest(&code)].concat()
}

fn little_endian(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

//! Each check of a binary, tripped by a binary that is wrong in just that way.

use end_to_end::release::{Desk, VERSION};
use memchr::memmem;

#[test]
#[cfg(target_os = "linux")]
fn a_dynamically_linked_linux_binary() {
    use end_to_end::release::NATIVE;
    const PT_INTERP: u8 = 3;

    let desk = Desk::signed();
    // The first program header now asks for a dynamic loader.
    desk.alter(NATIVE, |bytes| {
        let first_header = usize::from_le_bytes(bytes[32..40].try_into().unwrap());
        bytes[first_header..][..4].copy_from_slice(&[PT_INTERP, 0, 0, 0]);
    });
    desk.xtask(&["package", VERSION]).refused(&format!("{NATIVE}: the binary is linked dynamically"));
}

#[test]
fn an_arm64_mach_o_with_no_signature_at_all() {
    let desk = Desk::signed();
    desk.alter("darwin_arm64", |bytes| {
        let stamp = format!("@(#)release-stamp {VERSION} commit {}", desk.commit);
        *bytes = end_to_end::executables::with_stamp("darwin_arm64", &stamp);
        // The header now counts no load command, and the signature's was the only one.
        bytes[16..24].fill(0);
    });
    desk.xtask(&["package", VERSION]).refused("darwin_arm64: the binary has no signature at all");
}

#[test]
fn binaries_from_mixed_commits() {
    let desk = Desk::signed();
    desk.alter("windows_386", |bytes| {
        for at in Vec::from_iter(memmem::find_iter(bytes, &desk.commit)) {
            bytes[at..][..40].fill(b'7');
        }
    });
    desk.xtask(&["package", VERSION]).refused("the binaries were built from different commits");
}

//! The input is a CLI configuration such as `.terraformrc`, in HCL 1 or JSON.
#![no_main]

#[path = "../../../crates/tf-config/src/formats/cli_config/hcl1.rs"]
mod hcl1;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let strings = |bytes: &[u8], start| {
        let mut found = Vec::new();
        let read = hcl1::read(bytes, start, &mut |keys, text| found.push((keys.to_vec(), text)));
        read.map(|()| found).map_err(|fault| (fault.offset - start, fault.problem))
    };
    let plain = strings(bytes, 0);
    assert!(!matches!(plain, Err((offset, _)) if offset > bytes.len()), "the fault is outside the file");
    assert_eq!(strings(&["\u{feff}".as_bytes(), bytes].concat(), 3), plain, "a BOM changes the result");
});

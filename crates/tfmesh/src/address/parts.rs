//! What follows the repository or the module in an address: the `//subdir` and the query.

use std::ops::Range;

/// The address without its `//subdir` and its query.
pub fn without_extras(address: &str) -> &str {
    let address = address.split('?').next().unwrap_or_default();
    let after_scheme = address.find("://").map_or(0, |at| at + 3);
    address[after_scheme..].find("//").map_or(address, |at| &address[..after_scheme + at])
}

/// The span of the value of `ref`, or of `version` in a `tfr://` address.
pub fn version_span(address: &str) -> Option<Range<usize>> {
    parameter_span(address, if address.starts_with("tfr:") { "version=" } else { "ref=" })
}

/// The span of a query parameter's value. `key` includes the `=`.
pub fn parameter_span(address: &str, key: &str) -> Option<Range<usize>> {
    let mut start = address.find('?')? + 1;
    for parameter in address[start..].split('&') {
        if let Some(value) = parameter.strip_prefix(key) {
            // A `//subdir` is sometimes written after the query.
            return Some(start + key.len()..start + key.len() + value.find("//").unwrap_or(value.len()));
        }
        start += parameter.len() + 1;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_versions_own_parameter_is_its_span() {
        for (address, expected) in [
            ("git::https://h/r.git//sub?depth=1&ref=v1.0.0&x=y", Some("v1.0.0")),
            ("git::https://h/r.git?href=a&ref=a/v1.0//sub", Some("a/v1.0")),
            ("tfr:///a/b/c?version=1.0.0", Some("1.0.0")),
            ("git::https://h/ref=1.0", None),
        ] {
            assert_eq!(version_span(address).map(|span| &address[span]), expected);
        }
    }
}

//! The query of a source, after its `?`.

/// The decoded value of a parameter.
pub fn value(query: &str, name: &str) -> Option<String> {
    form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}

/// The query as Go's `url.Values.Encode` writes it, and so as Terraform and Terragrunt record it.
pub fn sorted(query: &str) -> String {
    sorted_without(query, "")
}

pub fn sorted_without(query: &str, name: &str) -> String {
    let mut pairs = Vec::from_iter(form_urlencoded::parse(query.as_bytes()).filter(|(key, _)| key != name));
    pairs.sort_by(|one, other| one.0.cmp(&other.0));
    form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
}

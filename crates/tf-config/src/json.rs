//! The JSON syntax, as the same tree that HCL gives. Only the blocks that can hold pins are entered.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::tree::{Expression, Item, Shape, SyntaxError};

/// From the `terraform` block down to a provider's `version`.
const DEPTH: usize = 3;

pub fn parse(bytes: &[u8], start: usize) -> Result<Vec<Item<'_>>, SyntaxError> {
    let root: &RawValue = serde_json::from_slice(&bytes[start..]).map_err(|error| {
        let lines_before = bytes.split_inclusive(|byte| *byte == b'\n').take(error.line().saturating_sub(1));
        SyntaxError { offset: lines_before.map(<[u8]>::len).sum(), problem: format!("it is not JSON: {error}") }
    })?;
    let mut items = Vec::new();
    for (name, value) in elements(root).into_iter().flat_map(members) {
        for block in elements(value) {
            match name.as_str() {
                "terraform" | "engine" => items.push(item(bytes, &name, block, DEPTH)),
                "module" | "provider" | "credentials" => {
                    for (label, bodies) in members(block) {
                        let labelled =
                            |body| Item { labels: vec![label.clone().into()], ..item(bytes, &name, body, 1) };
                        items.extend(elements(bodies).into_iter().map(labelled));
                    }
                }
                _ => {}
            }
        }
    }
    Ok(items)
}

fn item<'a>(bytes: &'a [u8], name: &str, value: &'a RawValue, depth: usize) -> Item<'a> {
    let start = value.get().as_ptr().addr() - bytes.as_ptr().addr();
    let span = start..start + value.get().len();
    let shape = match serde_json::from_str::<String>(value.get()) {
        Ok(text) if !text.contains("${") => Shape::Text(Cow::Owned(text), span.start + 1..span.end - 1),
        Err(_) if depth > 0 && value.get().starts_with(['{', '[']) => {
            let members = elements(value).into_iter().flat_map(members);
            Shape::Items(members.map(|(name, value)| item(bytes, &name, value, depth - 1)).collect())
        }
        _ => Shape::Other,
    };
    Item { name: name.to_owned().into(), labels: Vec::new(), span: span.clone(), value: Expression { span, shape } }
}

/// Wherever a block can stand, so can an array of them.
fn elements(value: &RawValue) -> Vec<&RawValue> {
    serde_json::from_str(value.get()).unwrap_or_else(|_| vec![value])
}

/// In order and with repeated names, which stand for repeated blocks. A member named `//` is a comment.
fn members(value: &RawValue) -> Vec<(String, &RawValue)> {
    struct Members;

    impl<'a> Visitor<'a> for Members {
        type Value = Vec<(String, &'a RawValue)>;

        fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
            formatter.write_str("an object")
        }

        fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Self::Value, M::Error> {
            std::iter::from_fn(|| map.next_entry().transpose()).collect()
        }
    }

    let mut all = serde_json::Deserializer::from_str(value.get()).deserialize_map(Members).unwrap_or_default();
    all.retain(|(name, _)| name != "//");
    all
}

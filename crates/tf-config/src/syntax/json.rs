//! Parses Terraform's JSON syntax into the same items as the HCL parser.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::syntax::tree::{Body, Expression, Item, MAX_TEXT, Parsed, Shape, SyntaxError, Visit};

pub fn body<'a>(bytes: &'a [u8], span: Range<usize>, visit: Visit<'a, '_>) -> Parsed<()> {
    let root = parse(bytes, span)?;
    each_member(root, &mut |name, value| match name {
        "module" | "provider" | "credentials" | "generate" | "dependency" | "run" => {
            each_member(value, &mut |label, bodies| {
                let labelled = |body| Item { labels: vec![label.to_owned().into()], ..item(bytes, name, body) };
                each_element(bodies, &mut |body| visit(labelled(body)));
            })
        }
        _ => each_element(value, &mut |block| visit(item(bytes, name, block))),
    });
    Ok(())
}

fn members<'a>(bytes: &'a [u8], span: Range<usize>, visit: Visit<'a, '_>) -> Parsed<()> {
    each_member(parse(bytes, span)?, &mut |name, value| visit(item(bytes, name, value)));
    Ok(())
}

fn parse(bytes: &[u8], span: Range<usize>) -> Parsed<&RawValue> {
    serde_json::from_slice(&bytes[span]).map_err(|error| {
        let lines_before = bytes.split_inclusive(|byte| *byte == b'\n').take(error.line().saturating_sub(1));
        SyntaxError { offset: lines_before.map(<[u8]>::len).sum(), problem: format!("the file is not JSON: {error}") }
    })
}

fn item<'a>(bytes: &'a [u8], name: &str, value: &'a RawValue) -> Item<'a> {
    let start = value.get().as_ptr().addr() - bytes.as_ptr().addr();
    let span = start..start + value.get().len();
    let shape = match text(value) {
        Some(text) if !text.contains("${") => Shape::Text(Cow::Owned(text), span.start + 1..span.end - 1),
        None if value.get().starts_with(['{', '[']) => Shape::Items(Body { bytes, span: span.clone(), read: members }),
        _ => Shape::Other,
    };
    Item { name: name.to_owned().into(), labels: Vec::new(), span: span.clone(), value: Expression { span, shape } }
}

fn text(value: &RawValue) -> Option<String> {
    let written = Some(value.get()).filter(|written| written.starts_with('"') && written.len() <= MAX_TEXT)?;
    serde_json::from_str(written).ok()
}

/// Terraform's JSON syntax allows an array of blocks wherever it allows one block.
fn each_element<'a>(value: &'a RawValue, visit: &mut dyn FnMut(&'a RawValue)) {
    if value.get().starts_with('[') { each_entry(value, &mut |_, element| visit(element)) } else { visit(value) }
}

/// Visits the members in order. A repeated name stands for a repeated block. A member named `//` is a comment.
fn each_member<'a>(value: &'a RawValue, visit: &mut dyn FnMut(&str, &'a RawValue)) {
    each_element(value, &mut |object| {
        if object.get().starts_with('{') {
            each_entry(object, &mut |key, value| match key.and_then(text) {
                Some(name) if name != "//" => visit(&name, value),
                _ => {}
            });
        }
    });
}

type VisitEntry<'a, 'v> = &'v mut dyn FnMut(Option<&'a RawValue>, &'a RawValue);

/// An object's keys and values, or an array's elements.
fn each_entry<'a>(value: &'a RawValue, visit: VisitEntry<'a, '_>) {
    struct Entries<'a, 'v>(VisitEntry<'a, 'v>);

    impl<'a> Visitor<'a> for Entries<'a, '_> {
        type Value = ();

        fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
            formatter.write_str("an object or an array")
        }

        fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<(), M::Error> {
            while let Some((key, value)) = map.next_entry()? {
                self.0(Some(key), value);
            }
            Ok(())
        }

        fn visit_seq<S: SeqAccess<'a>>(self, mut elements: S) -> Result<(), S::Error> {
            while let Some(element) = elements.next_element()? {
                self.0(None, element);
            }
            Ok(())
        }
    }

    // This cannot fail, because the raw value has already been parsed once.
    let _ = serde_json::Deserializer::from_str(value.get()).deserialize_any(Entries(visit));
}

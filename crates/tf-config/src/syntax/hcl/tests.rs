//! hcl-edit judges the spans, wherever it accepts the file too.

use std::ops::Range;

use hcl_edit::Span;
use hcl_edit::expr::Expression as Theirs;
use hcl_edit::structure::{Body, Structure};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// Each attribute's or block's name and value span, and each plain string.
type Outline = Vec<(String, Range<usize>, Option<String>)>;

fn ours(item: &Item<'_>, source: &str, outline: &mut Outline) {
    let is_block = !source[item.span.start..item.value.span.start].contains('=');
    let span = if is_block { &item.span } else { &item.value.span };
    let is_quoted = source[span.clone()].starts_with('"');
    outline.push((item.name.to_string(), span.clone(), item.text().filter(|_| is_quoted).map(String::from)));
    if is_block {
        item.each_child(|child| ours(&child, source, outline));
    }
}

fn theirs(body: &Body, outline: &mut Outline) {
    for structure in body {
        match structure {
            Structure::Attribute(attribute) => {
                let text = if let Theirs::String(text) = &attribute.value { Some(text.to_string()) } else { None };
                outline.push((attribute.key.to_string(), attribute.value.span().unwrap(), text));
            }
            Structure::Block(block) => {
                outline.push((block.ident.as_str().into(), block.span().unwrap(), None));
                theirs(&block.body, outline);
            }
        }
    }
}

fn expression() -> impl Strategy<Value = String> {
    let leaves = [
        r#""1.2.3""#,
        r#""a \" } # \\""#,
        r#""é\u00e9\n""#,
        r#""""#,
        r#""${a["}"]}/${"x"}""#,
        r#""%{ if a }b%{ endif }""#,
        "var.a-b[*].c",
        "1.5e3",
        "true",
        "[]",
        "{}",
    ];
    prop::sample::select(leaves.to_vec()).prop_map(String::from).prop_recursive(4, 24, 2, |inner| {
        let forms = [
            "[A, # ]\nB,\n]",
            "f(A, /* ) */ B)",
            "{ a = A, \"b\" : B }",
            "{\n  a = A // }\n  (b) = B\n}",
            "(c ? A : B)",
            "(A == B)",
            "{ for k, v in A : k => B }",
            "[<<-T\n  } \" ${a}\n  T\n, A]",
        ];
        (prop::sample::select(forms.to_vec()), inner.clone(), inner)
            .prop_map(|(form, a, b)| form.split('A').map(|part| part.replace('B', &b)).collect::<Vec<_>>().join(&a))
    })
}

fn body() -> impl Strategy<Value = String> {
    let attributes = prop::collection::vec((expression(), "( # x = \"| /\\* \\{ \\*/|\n)?"), 0..4).prop_map(|all| {
        all.iter().enumerate().map(|(index, (value, end))| format!("  a{index} = {value}{end}\n")).collect::<String>()
    });
    attributes.prop_recursive(3, 12, 2, |inner| {
        (inner.clone(), inner).prop_map(|(inside, after)| format!("b \"l\" m {{\n{inside}}}\nc {{ d = 1 }}\n{after}"))
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn spans_and_strings_are_hcl_edits(source in body(), crlf: bool) {
        let source = if crlf { source.replace('\n', "\r\n") } else { source };
let mut found = Outline::new();
let mut expected = Outline::new();
        theirs(&hcl_edit::parser::parse_body(&source).unwrap(), &mut expected);
        let read = super::body(source.as_bytes(), 0..source.len(), &mut |item| ours(&item, &source, &mut found));
        read.map_err(|error| error.problem).unwrap();
        prop_assert_eq!(found, expected);
    }

    #[test]
    fn a_cut_file_is_read_or_refused_at_a_place_inside_it(source in body(), cut: prop::sample::Index) {
        let bytes = &source.as_bytes()[..cut.index(source.len() + 1)];
        prop_assert!(super::body(bytes, 0..bytes.len(), &mut drop).err().is_none_or(|error| error.offset <= bytes.len()));
    }
}

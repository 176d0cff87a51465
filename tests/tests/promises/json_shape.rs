//! Checks that a JSON result has the promised keys, with the promised types. Further keys are allowed.

use serde_json::{Value, json};

/// In `shape`, a string names a type, such as `"number"` or `"string or null"`. An array holds the shape of its items,
/// and the result must have at least one item. The type `"array"` stands for any array.
#[track_caller]
pub fn assert_shape(result: &Value, shape: &Value) {
    let differences = differences(result, shape, "");
    assert!(differences.is_empty(), "{differences:#?} in {result:#}");
}

fn differences(value: &Value, shape: &Value, path: &str) -> Vec<String> {
    match (value, shape) {
        (Value::Object(members), Value::Object(shapes)) => {
            let of_key = |(key, shape)| match members.get(key) {
                Some(member) => differences(member, shape, &format!("{path}.{key}")),
                None => vec![format!("{path}.{key} is missing")],
            };
            shapes.iter().flat_map(of_key).collect()
        }
        (Value::Array(items), Value::Array(shapes)) if !items.is_empty() => {
            items.iter().flat_map(|item| differences(item, &shapes[0], &format!("{path}[]"))).collect()
        }
        (_, Value::String(types)) if types.split(" or ").any(|name| name == type_of(value)) => Vec::new(),
        _ => vec![format!("{path} is {value}, not {shape}")],
    }
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

#[test]
fn a_lost_key_or_a_changed_type_is_a_difference_and_a_new_key_is_not() {
    let shape = json!({ "pins": [{ "to": "string or null" }] });
    let found = |result: Value| differences(&result, &shape, "");
    assert!(found(json!({ "pins": [{ "to": "1.0.0" }, { "to": null, "new": 1 }] })).is_empty());
    assert_eq!(found(json!({ "pins": [{}] })), [".pins[].to is missing"]);
    assert_eq!(found(json!({ "pins": [{ "to": 1 }] })), [r#".pins[].to is 1, not "string or null""#]);
    assert_eq!(found(json!({ "pins": [] })).len(), 1);
}

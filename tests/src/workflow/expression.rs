//! As much of the expressions of GitHub Actions as the tests need. Anything else panics.
//!
//! act cannot time a job out, and loses the outputs of a matrix. The tests of those evaluate the expressions here.

use serde_json::Value;

/// Replaces each `${{ … }}`. Text that is one expression keeps that expression's type.
pub fn expand(text: &Value, context: &Value) -> Value {
    let Some((before, rest)) = text.as_str().and_then(|text| text.split_once("${{")) else { return text.clone() };
    let (expression, after) = rest.split_once(" }}").unwrap();
    let mut parser = Parser { rest: expression, context };
    let value = parser.or();
    assert!(parser.rest.trim().is_empty(), "cannot read {:?} in {expression}", parser.rest);
    if before.is_empty() && after.is_empty() {
        return value;
    }
    format!("{before}{}{}", as_text(&value), as_text(&expand(&after.into(), context))).into()
}

pub fn as_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

pub fn is_true(value: &Value) -> bool {
    !(value.is_null() || value == false || value == "")
}

struct Parser<'a> {
    rest: &'a str,
    context: &'a Value,
}

impl Parser<'_> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn or(&mut self) -> Value {
        let left = self.and();
        match self.eat("||").then(|| self.or()) {
            Some(right) if !is_true(&left) => right,
            _ => left,
        }
    }

    fn and(&mut self) -> Value {
        let left = self.comparison();
        match self.eat("&&").then(|| self.and()) {
            Some(right) if is_true(&left) => right,
            _ => left,
        }
    }

    fn comparison(&mut self) -> Value {
        let left = self.operand();
        let wants_equal = if self.eat("==") { Some(true) } else { self.eat("!=").then_some(false) };
        wants_equal.map_or(left.clone(), |equal| ((as_text(&left) == as_text(&self.operand())) == equal).into())
    }

    fn operand(&mut self) -> Value {
        if self.eat("!") {
            return (!is_true(&self.operand())).into();
        }
        if self.eat("'") {
            let (text, rest) = self.rest.split_once('\'').unwrap();
            self.rest = rest;
            return text.into();
        }
        let name = self.name();
        let mut value = if self.eat("(") { self.call(&name) } else { self.context.get(&name).expect(&name).clone() };
        loop {
            if self.eat(".*.") {
                let field = self.name();
                value = value.as_object().unwrap().values().map(|each| each[&field].clone()).collect();
            } else if self.eat(".") {
                value = value[self.name()].clone();
            } else {
                return value;
            }
        }
    }

    fn name(&mut self) -> String {
        let text = self.rest.trim_start();
        let end = text.find(|each: char| !each.is_alphanumeric() && !"_-".contains(each)).unwrap_or(text.len());
        self.rest = &text[end..];
        text[..end].to_owned()
    }

    /// Brackets alone are a call with no name.
    fn call(&mut self, function: &str) -> Value {
        let mut arguments = Vec::new();
        while !self.eat(")") {
            arguments.push(self.or());
            self.eat(",");
        }
        match (function, &arguments[..]) {
            ("", [inner]) => inner.clone(),
            ("fromJSON", [text]) => serde_json::from_str(&as_text(text)).unwrap(),
            ("contains", [Value::Array(items), item]) => items.contains(item).into(),
            ("contains", [text, part]) => as_text(text).contains(&as_text(part)).into(),
            ("startsWith", [text, start]) => as_text(text).starts_with(&as_text(start)).into(),
            // A job that times out does not cancel its run.
            ("cancelled", []) => false.into(),
            _ => panic!("no stand-in for {function}({arguments:?})"),
        }
    }
}

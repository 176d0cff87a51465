//! As much of a file's structure as pins need, from either syntax.

use std::borrow::Cow;
use std::ops::Range;

/// An attribute, a block, or an object's member.
#[derive(Debug)]
pub struct Item<'a> {
    pub name: Cow<'a, str>,
    /// A block's.
    pub labels: Vec<Cow<'a, str>>,
    pub span: Range<usize>,
    pub value: Expression<'a>,
}

#[derive(Debug)]
pub struct Expression<'a> {
    pub span: Range<usize>,
    pub shape: Shape<'a>,
}

#[derive(Debug)]
pub enum Shape<'a> {
    /// A string without templates, and the span of what stands inside its quotes.
    Text(Cow<'a, str>, Range<usize>),
    /// A block's body or an object.
    Items(Vec<Item<'a>>),
    Other,
}

pub struct SyntaxError {
    pub offset: usize,
    pub problem: String,
}

impl Item<'_> {
    pub fn children(&self) -> &[Self] {
        match &self.value.shape {
            Shape::Items(items) => items,
            _ => &[],
        }
    }

    pub fn child(&self, name: &str) -> Option<&Self> {
        self.children().iter().rfind(|child| child.name == name)
    }

    pub fn text(&self) -> Option<&str> {
        match &self.value.shape {
            Shape::Text(text, _) => Some(text),
            _ => None,
        }
    }
}

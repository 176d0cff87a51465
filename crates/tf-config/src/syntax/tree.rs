//! The part of a file's structure that is needed to find pins. HCL and JSON both produce these types.
//!
//! No tree is kept. A body is parsed again each time a caller asks for its items, so memory doesn't grow with the
//! number of items.

use std::borrow::Cow;
use std::ops::Range;

/// A longer string or name is skipped, because decoding it could take several times its size in memory.
pub const MAX_TEXT: usize = 1 << 20;

/// The limit on nesting, and the problem of a file that is over it. Real files stay under 20 levels.
pub const MAX_DEPTH: usize = 100;
pub const TOO_DEEP: &str = "this is nested over 100 deep";

pub type Parsed<T> = Result<T, SyntaxError>;
pub type Visit<'a, 'v> = &'v mut dyn FnMut(Item<'a>);

/// An attribute, a block, or an object's member.
#[derive(Debug)]
pub struct Item<'a> {
    pub name: Cow<'a, str>,
    /// A block's labels. At most three are kept.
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
    /// A string without templates, and the span inside its quotes.
    Text(Cow<'a, str>, Range<usize>),
    /// A block's body or an object.
    Items(Body<'a>),
    Other,
}

/// Items whose syntax has been checked.
#[derive(Debug)]
pub struct Body<'a> {
    pub bytes: &'a [u8],
    pub span: Range<usize>,
    pub read: for<'b> fn(&'b [u8], Range<usize>, Visit<'b, '_>) -> Parsed<()>,
}

pub struct SyntaxError {
    pub offset: usize,
    pub problem: String,
}

impl<'a> Item<'a> {
    pub fn each_child(&self, mut visit: impl FnMut(Self)) {
        if let Shape::Items(Body { bytes, span, read }) = &self.value.shape {
            // This cannot fail, because these bytes have already been parsed once.
            let _ = read(bytes, span.clone(), &mut visit);
        }
    }

    /// The last child of each name.
    pub fn children<const N: usize>(&self, names: [&str; N]) -> [Option<Self>; N] {
        let mut found = [const { None }; N];
        self.each_child(|child| {
            if let Some(index) = names.iter().position(|name| *name == child.name) {
                found[index] = Some(child);
            }
        });
        found
    }

    pub fn child(&self, name: &str) -> Option<Self> {
        let [child] = self.children([name]);
        child
    }

    pub fn text(&self) -> Option<&str> {
        match &self.value.shape {
            Shape::Text(text, _) => Some(text),
            _ => None,
        }
    }
}

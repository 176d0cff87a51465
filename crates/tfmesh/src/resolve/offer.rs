//! A source's versions, sorted once for all the pins that share the source and a prefix.

use std::collections::HashMap;
use std::ptr;
use std::rc::Rc;

use tf_versions::Version;

use crate::pin::Spelled;
use crate::remote::Published;

/// The versions that a pin can choose from, newest first, without the tags of other components and the
/// providers that the tools cannot run.
pub struct Offer {
    pub choices: Vec<Spelled>,
    /// The tags whose prefix differs from the pin's only by a final `v`.
    pub respelled: Vec<Spelled>,
    pub are_tags: bool,
}

#[derive(Default)]
pub struct Offers(HashMap<(*const Published, Option<String>), Rc<Offer>>);

impl Offers {
    /// A range has no `current` version.
    pub fn of(&mut self, published: &Published, current: Option<&Spelled>) -> Rc<Offer> {
        let key = (ptr::from_ref(published), current.map(|current| current.prefix.clone()));
        let is_ours = |choice: &Spelled| !choice.has_component_suffix() && published.can_run(&choice.version);
        let ours = |all: Vec<Spelled>| all.into_iter().filter(is_ours).collect();
        let offer = self.0.entry(key).or_insert_with(|| {
            Rc::new(Offer {
                choices: ours(published.choices(current)),
                respelled: ours(current.map(|current| published.respelled(current)).unwrap_or_default()),
                are_tags: matches!(published, Published::Refs { .. }),
            })
        });
        offer.clone()
    }
}

impl Offer {
    /// The choices from this version downwards.
    pub fn up_to(&self, version: &Version) -> &[Spelled] {
        &self.choices[self.choices.partition_point(|choice| choice.version > *version)..]
    }

    pub fn releases(&self) -> impl Iterator<Item = &Spelled> {
        self.choices.iter().filter(|choice| !choice.version.is_prerelease())
    }
}

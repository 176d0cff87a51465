//! What `publish` would do with a draft.

use serde::Serialize;

use super::standing::Place;

#[derive(Serialize)]
pub struct Forecast {
    /// None if `publish` would refuse.
    place: Option<Place>,
    /// Each one can follow "because".
    refusals: Vec<String>,
    /// The command that publishes exactly the verified files.
    pub command: Option<String>,
}

impl Forecast {
    pub fn new(place: Place, refusals: Vec<String>, command: Option<String>) -> Self {
        Self { place: refusals.is_empty().then_some(place), refusals, command }
    }

    pub fn lines(&self) -> Vec<String> {
        let refusals = self.refusals.iter().map(|cause| format!("publish would refuse the draft, because {cause}"));
        refusals.chain(self.place.map(|place| format!("publish would make it {place}"))).collect()
    }
}

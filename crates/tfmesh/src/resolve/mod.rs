//! Decides each pin's new version: first for the pin alone, and then together with the pins that it must agree with.
//!
//! Nothing here reads the disk or uses the network. What a registry says about a provider comes through `Providers`.

mod agreement;
mod constraint;
mod context;
mod doubt;
mod draft;
mod group;
pub mod lock;
mod misfit;
mod modules;
mod movable;
mod moving;
mod offer;
mod outcome;
mod range;
mod together;
mod unchecked;

pub use self::context::{Context, Held, Proof};
pub use self::doubt::Subject;
pub use self::draft::Draft;
use self::group::{Member, PinGroup, Standing};
pub use self::movable::{Movable, Step, is_allowed};
pub use self::moving::Moving;
use self::offer::Offers;
pub use self::outcome::{Action, Decision, Outcome, Status};
pub use self::unchecked::{BORROWS_A_LOCK_FILE, Unchecked};
use crate::pin::Pin;
use crate::remote::Answer;

/// What is known about one pin once its source has been asked.
pub enum Candidate {
    /// The run leaves the pin out. It stays, and may hold other pins back.
    Unselected,
    LeftAlone(String),
    LookedUp(Movable, Answer),
}

/// Each pin with the version that it would take on its own.
pub struct Resolver<'a> {
    members: Vec<Member<'a>>,
}

impl<'a> Resolver<'a> {
    pub fn new(candidates: Vec<(&'a Pin, Candidate)>) -> Self {
        let mut offers = Offers::default();
        let mut members = Vec::with_capacity(candidates.len());
        for (index, (pin, candidate)) in candidates.into_iter().enumerate() {
            let (mut latest, mut listed) = (None, None);
            let standing = match candidate {
                Candidate::Unselected => Standing::Unselected,
                Candidate::LeftAlone(reason) => Standing::Stays(Outcome::LeftAlone(reason)),
                Candidate::LookedUp(movable, Err(cause)) => Standing::Stays(movable.without_answer(&cause)),
                Candidate::LookedUp(movable, Ok(published)) => {
                    let offer = offers.of(&published, movable.exact());
                    latest = movable.latest(&offer).map(ToString::to_string);
                    listed = Some(offer.clone());
                    movable.judge(&published, offer).map_or_else(Standing::Stays, |it| Standing::MayMove(it.into()))
                }
            };
            members.push(Member { index, pin, standing, latest, offer: listed });
        }
        Self { members }
    }

    /// Each pin at the version that it would take on its own.
    pub fn draft(&self) -> Draft<'_, 'a> {
        Draft::new(PinGroup::all(&self.members), self.members.len())
    }
}

//! Decides each pin's new version: first for the pin alone, and then together with the pins that it must agree with.

mod movable;
mod offer;
mod outcome;
mod range;
mod spot;
mod together;

use anyhow::{Context, Result};
use rayon::prelude::*;

use self::movable::Movable;
pub use self::movable::is_allowed;
use self::offer::Offers;
pub use self::outcome::{Action, Decision, Outcome, Status};
use self::spot::{Member, Spot};
pub use self::together::{Limits, ProviderLimit};
use crate::lookup::Answers;
use crate::options::Options;
use crate::pin::Pin;
use crate::policy::Policies;
use crate::scan::Scan;

/// One decision for each selected pin, in the pins' order. The other pins stay, and may hold selected ones back.
pub fn decide<'a>(
    scan: &'a Scan,
    is_selected: &[bool],
    policies: &Policies<'_>,
    limits: &Limits,
    options: &Options<'_>,
) -> Result<Vec<Decision<'a>>> {
    let pins = &scan.pins;
    let movable = |(pin, is_selected): (&'a Pin, &bool)| is_selected.then(|| Movable::of(pin, &policies.of(pin)));
    let movables: Vec<_> = pins.par_iter().zip(is_selected).map(movable).collect();
    let asked = pins.iter().zip(&movables).filter(|(_, movable)| matches!(movable, Some(Ok(_))));
    let answers = Answers::ask(&Vec::from_iter(asked.map(|(pin, _)| pin)), options)?;

    let (mut each_answer, mut offers) = (answers.iter().enumerate(), Offers::default());
    let mut members = Vec::with_capacity(pins.len());
    for (index, (pin, movable)) in pins.iter().zip(movables).enumerate() {
        let mut tool = None;
        let (standing, latest) = match movable {
            None => (Err(None), None),
            Some(Err(reason)) => (Err(Some(Outcome::LeftAlone(reason))), None),
            Some(Ok(movable)) => match each_answer.next().context("no answer")? {
                (_, Err(cause)) => (Err(Some(movable.without_answer(cause))), None),
                (asked, Ok(published)) => {
                    tool = Some(answers.tool(asked));
                    let offer = offers.of(published, movable.exact());
                    let latest = movable.latest(&offer).map(ToString::to_string);
                    (movable.judge(published, offer).map_err(Some), latest)
                }
            },
        };
        members.push(Member { index, pin, standing, latest, tool });
    }

    let mut spots = Spot::group(members);
    together::settle(&mut spots, scan, limits);
    let mut decisions = Vec::from_iter(pins.iter().map(|_| None));
    for (index, decision) in spots.into_iter().flat_map(Spot::decisions) {
        decisions[index] = Some(decision);
    }
    Ok(decisions.into_iter().flatten().collect())
}

//! The moves that are planned so far. Each round can only make them smaller, so the rounds end.

use super::context::Context;
use super::group::{PinGroup, Stop};
use super::moving::Moving;
use super::outcome::Decision;
use super::{Held, modules, together};
use crate::pin::{Pin, Target};
use crate::workspace::Roots;

pub struct Draft<'m, 'a> {
    groups: Vec<PinGroup<'m, 'a>>,
    pin_count: usize,
}

impl<'m, 'a> Draft<'m, 'a> {
    pub(super) fn new(groups: Vec<PinGroup<'m, 'a>>, pin_count: usize) -> Self {
        Self { groups, pin_count }
    }

    pub fn moving<'r>(&self, roots: &'r Roots) -> Moving<'r>
    where
        'a: 'r,
    {
        Moving::new(&self.groups, roots)
    }

    /// Each module's pin that is to move, with its new text.
    pub fn module_moves(&self) -> Vec<(&'a Pin, String)> {
        let steps = self.groups.iter().filter_map(|group| Some((group, group.step()?)));
        let pins = steps.flat_map(|(group, step)| group.pins().map(move |pin| (group, pin, step)));
        let of_modules = pins.filter(|(_, pin, _)| pin.target == Target::Module);
        of_modules.filter_map(|(group, pin, step)| Some((pin, group.text_for(pin, step)?))).collect()
    }

    /// Stops every pin in the folders of a lock file that has failed.
    pub fn hold(&mut self, held: &Held) {
        for group in self.groups.iter_mut().filter(|group| !held.folders.is_empty() && group.step().is_some()) {
            let reason = group.pins().flat_map(Pin::folders).find_map(|folder| held.folders.get(folder));
            if let Some(reason) = reason {
                group.stop(Stop::LeftAlone, reason.clone());
            }
        }
    }

    /// Returns the moves on which every root agrees. The roots must be loaded with this draft's modules. If a module
    /// does not fit, this changes the draft and returns None, and the roots must be loaded again.
    pub fn settle(&mut self, context: &Context<'_>) -> Option<Self> {
        if modules::check(&mut self.groups, context) {
            return None;
        }
        let mut groups = self.groups.clone();
        let misfits = together::settle(&mut groups, context);
        misfits.iter().for_each(|(group, misfit)| self.groups[*group].step_back(misfit));
        misfits.is_empty().then_some(Self { groups, pin_count: self.pin_count })
    }

    /// One decision for each selected pin, in the pins' order.
    pub fn decisions(&self) -> Vec<Decision<'a>> {
        let mut decisions = Vec::from_iter((0..self.pin_count).map(|_| None));
        for (index, decision) in self.groups.iter().flat_map(PinGroup::decisions) {
            decisions[index] = Some(decision);
        }
        decisions.into_iter().flatten().collect()
    }
}

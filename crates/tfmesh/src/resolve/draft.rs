//! The moves that are planned so far. Within a pass, each round makes them smaller. More passes are added only after
//! one that has gained something, so the rounds end.

use std::collections::BTreeMap;
use std::mem;

use tf_versions::Version;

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
    pass: Pass<'m, 'a>,
    /// For each pass that is still to come, the groups that try again in it. The next pass is last.
    retries: Vec<Vec<usize>>,
}

/// A module may give way to another module's version that is given up later. So once all modules fit, each tries its
/// newer versions again. Otherwise the next run would make those moves.
enum Pass<'m, 'a> {
    First,
    /// With the groups as the earlier pass has left them.
    Again(Vec<PinGroup<'m, 'a>>),
    /// The groups are back as the earlier pass has left them.
    Undone,
}

impl<'m, 'a> Draft<'m, 'a> {
    pub(super) fn new(groups: Vec<PinGroup<'m, 'a>>, pin_count: usize) -> Self {
        Self { groups, pin_count, pass: Pass::First, retries: Vec::new() }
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

    /// Returns the moves on which every root agrees. The roots must be loaded with this draft's modules. If that changes
    /// the version of a module, this returns None, and the roots must be loaded again.
    pub fn settle(&mut self, context: &Context<'_>) -> Option<Self> {
        let tried = versions(&self.groups);
        let Some(agreed) = self.agree(context) else {
            self.keep_what_has_fitted(&tried);
            return None;
        };
        let has_gained = match &self.pass {
            Pass::First => true,
            Pass::Again(earlier) => versions(earlier) != tried,
            Pass::Undone => false,
        };
        if has_gained {
            self.retries = retries(&self.groups);
        }
        if let Some(retry) = self.retries.pop() {
            self.groups.iter_mut().for_each(|group| group.is_retrying = false);
            self.pass = Pass::Again(self.groups.clone());
            retry.into_iter().for_each(|group| self.groups[group].retry());
            return None;
        }
        self.pass = Pass::First;
        Some(Self::new(agreed, self.pin_count))
    }

    /// None if a module does not fit. That module then gives up its version.
    fn agree(&mut self, context: &Context<'_>) -> Option<Vec<PinGroup<'m, 'a>>> {
        if modules::check(&mut self.groups, context) {
            return None;
        }
        let mut groups = self.groups.clone();
        let misfits = together::settle(&mut groups, context);
        for (group, misfit) in &misfits {
            self.groups[*group].step_back(&misfit.words);
            self.groups[*group].limited_by.extend(misfit.limited.clone());
        }
        misfits.is_empty().then_some(groups)
    }

    /// No module falls below its version of the earlier pass. If only such modules are to blame, that pass stands.
    fn keep_what_has_fitted(&mut self, tried: &[Option<Version>]) {
        let Pass::Again(earlier) = &mut self.pass else { return };
        for (group, earlier) in self.groups.iter_mut().zip(&*earlier) {
            if group.version() < earlier.version() {
                group.clone_from(earlier);
            }
            group.is_retrying = group.version() > earlier.version();
        }
        if versions(&self.groups) == tried {
            self.groups = mem::take(earlier);
            self.pass = Pass::Undone;
        }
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

/// Each source tries alone, and then all try together, because two modules may be able to move only at once. A pass for
/// each single pin would be too slow in a large repository.
fn retries(groups: &[PinGroup<'_, '_>]) -> Vec<Vec<usize>> {
    let mut by_source = BTreeMap::<_, Vec<usize>>::new();
    for (index, group) in groups.iter().enumerate().filter(|(_, group)| group.has_given_way()) {
        by_source.entry(group.pins().next().map(|pin| &pin.source)).or_default().push(index);
    }
    let all = (by_source.len() > 1).then(|| by_source.values().flatten().copied().collect());
    all.into_iter().chain(by_source.into_values().rev()).collect()
}

fn versions(groups: &[PinGroup<'_, '_>]) -> Vec<Option<Version>> {
    groups.iter().map(|group| group.version().cloned()).collect()
}

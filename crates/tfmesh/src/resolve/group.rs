//! Pins that take their version from one place in one file. For example, many units can take theirs from one local.

use std::collections::HashMap;
use std::rc::Rc;

use tf_config::Provider;
use tf_versions::{Tool, Version};

use super::movable::{Judged, Step, number};
use super::offer::Offer;
use super::outcome::{Decision, Outcome, Status};
use crate::pin::{Pin, Target, Written};

pub struct Member<'a> {
    /// The pin's index among all pins.
    pub index: usize,
    pub pin: &'a Pin,
    pub standing: Standing,
    pub latest: Option<String>,
    /// None if the pin's source has given no list.
    pub offer: Option<Rc<Offer>>,
}

pub enum Standing {
    Unselected,
    Stays(Outcome),
    MayMove(Box<Judged>),
}

impl Member<'_> {
    fn judged(&self) -> Option<&Judged> {
        match &self.standing {
            Standing::MayMove(judged) => Some(judged),
            _ => None,
        }
    }
}

/// How many of a module's versions are fetched in search of one that fits.
const MAX_TRIES: usize = 10;

#[derive(Clone)]
pub struct PinGroup<'m, 'a> {
    /// Never empty.
    members: Vec<&'m Member<'a>>,
    /// None if the text stays.
    step: Option<Step>,
    held_back: Option<String>,
    /// Set if the group stays because something could not be judged, and not because it already has the newest allowed
    /// version.
    stop: Option<Stop>,
    /// The steps that a module may still try, the newest last. None until a step has not fitted.
    untried: Option<Vec<Step>>,
    /// The locked providers whose limits have ruled out a newer version of the module.
    pub limited_by: Vec<Provider>,
    /// Whether a module is trying a version again that it has given up before.
    pub is_retrying: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    LeftAlone,
    Unproved,
    /// The proof needs a module that could not be fetched.
    Failed,
}

impl<'m, 'a> PinGroup<'m, 'a> {
    /// Each group starts with the newest version that suits all its pins.
    pub fn all(members: &'m [Member<'a>]) -> Vec<Self> {
        let mut places = HashMap::with_capacity(members.len());
        let mut groups = Vec::<Vec<&'m Member<'a>>>::new();
        for member in members {
            let pin = member.pin;
            let next = groups.len();
            let group = match &pin.written {
                Written::Text { span, .. } => *places.entry((&pin.file.real, span)).or_insert(next),
                _ => next,
            };
            match groups.get_mut(group) {
                Some(group) => group.push(member),
                None => groups.push(vec![member]),
            }
        }
        groups.into_iter().map(Self::new).collect()
    }

    fn new(members: Vec<&'m Member<'a>>) -> Self {
        let mut group = Self {
            members,
            step: None,
            held_back: None,
            stop: None,
            untried: None,
            limited_by: Vec::new(),
            is_retrying: false,
        };
        if let Some(fixed) = group.members.iter().find(|member| member.judged().is_none()) {
            if group.members.len() > 1 {
                let why =
                    if matches!(fixed.standing, Standing::Unselected) { "this run leaves out" } else { "cannot move" };
                group.stop(
                    Stop::LeftAlone,
                    format!("the pin shares its version with {}, which {why}", fixed.pin.title()),
                );
            }
        } else if let Some(lowest) = group.judged().min_by_key(|judged| &judged.best.version) {
            let step = match group.members.len() {
                1 => Some(lowest.best.clone()),
                _ => lowest.offer.up_to(&lowest.best.version).iter().find_map(|choice| group.suiting(&choice.version)),
            };
            group.step = step.filter(|step| lowest.is_change(step));
            let count = group.members.len();
            group.held_back =
                (count > 1).then(|| format!("{count} pins share this version, and the new version must suit them all"));
        }
        group
    }

    fn judged(&self) -> impl Iterator<Item = &Judged> {
        self.members.iter().filter_map(|member| member.judged())
    }

    pub fn pins(&self) -> impl Iterator<Item = &'a Pin> {
        self.members.iter().map(|member| member.pin)
    }

    pub fn step(&self) -> Option<&Step> {
        self.step.as_ref()
    }

    pub fn version(&self) -> Option<&Version> {
        self.step.as_ref().map(|step| &step.version)
    }

    pub fn is_for(&self, tool: Tool) -> bool {
        self.pins().any(|pin| pin.tool_in_use() == tool)
    }

    pub fn offer(&self) -> Option<&Offer> {
        self.judged().next().map(|judged| &*judged.offer)
    }

    /// The tool's releases, if this is a pin of that tool. The pin need not be able to move.
    pub fn releases_of(&self, tool: Tool) -> Option<&Offer> {
        let is_of_tool =
            |member: &&&Member<'_>| member.pin.target == Target::Terraform && member.pin.tool_in_use() == tool;
        self.members.iter().filter(is_of_tool).find_map(|member| member.offer.as_deref())
    }

    /// The step to this version, or None unless all the group's pins may take it.
    pub fn suiting(&self, version: &Version) -> Option<Step> {
        let mut steps = self.members.iter().map(|it| Some((it.pin, it.judged()?.step_to(version)?)));
        let (first_pin, first) = steps.next()??;
        let is_the_same = |(pin, step): (&Pin, Step)| in_place(pin, &step.text) == in_place(first_pin, &first.text);
        steps.all(|step| step.is_some_and(is_the_same)).then_some(first)
    }

    /// One pin's whole text after the step. The group's pins may differ in a prefix that is written elsewhere.
    pub fn text_for(&self, pin: &Pin, step: &Step) -> Option<String> {
        let (old, new) = self.edit(step)?;
        Some(format!("{}{new}", pin.version_text()?.strip_suffix(old)?))
    }

    /// The text that is written here now, and the text after the step.
    pub fn edit<'s>(&'s self, step: &'s Step) -> Option<(&'s str, &'s str)> {
        let pin = self.pins().next()?;
        Some((in_place(pin, pin.version_text()?)?, in_place(pin, &step.text)?))
    }

    /// Replaces the planned step with a smaller step, or with none.
    pub fn hold_back(&mut self, step: Option<Step>, reason: String) {
        self.step = step.filter(|step| self.judged().any(|judged| judged.is_change(step)));
        self.held_back = Some(reason);
    }

    pub fn stop(&mut self, stop: Stop, reason: String) {
        self.step = None;
        self.held_back = Some(reason);
        self.stop = Some(stop);
    }

    /// Gives up the planned version of a module, for the next one to try. `misfit` starts with a verb.
    pub fn step_back(&mut self, misfit: &str) {
        let Some(step) = self.step.take() else { return };
        let mut untried = self.untried.take().unwrap_or_else(|| self.steps_below(&step));
        self.step = untried.pop();
        self.untried = Some(untried);
        self.held_back = Some(format!("{} {misfit}", step.text));
    }

    pub fn has_given_way(&self) -> bool {
        self.untried.is_some() && self.stop.is_none()
    }

    /// Returns a module to its first version, if it has given that up.
    pub fn retry(&mut self) {
        if self.has_given_way() {
            *self = Self { is_retrying: true, ..Self::new(self.members.clone()) };
        }
    }

    /// The newest version of each major version has the first claim to a try.
    fn steps_below(&self, first: &Step) -> Vec<Step> {
        let choices = self.offer().map_or(&[][..], |offer| offer.up_to(&first.version));
        let mut steps = Vec::from_iter(choices.iter().filter_map(|choice| self.suiting(&choice.version)));
        steps.retain(|step| self.judged().any(|judged| judged.is_change(step)));
        steps.dedup_by(|one, other| one.text == other.text);
        let majors = steps.chunk_by(|one, other| number(&one.version, 0) == number(&other.version, 0));
        let by_claim = majors.clone().map(|major| &major[0]).chain(majors.flat_map(|major| &major[1..]));
        let mut tried = Vec::from_iter(by_claim.take(MAX_TRIES).filter(|step| step.text != first.text).cloned());
        tried.sort_by(|one, other| one.version.cmp(&other.version));
        tried
    }

    /// Returns each decision with its pin's index.
    pub fn decisions(&self) -> Vec<(usize, Decision<'a>)> {
        let Self { members, step, held_back, stop, .. } = self;
        let mut decisions = Vec::<(usize, Decision<'a>)>::new();
        let mut firsts = Vec::<(Status, usize)>::new();
        for &&Member { index, pin, ref standing, ref latest, .. } in members {
            let stop = stop.filter(|_| matches!(standing, Standing::MayMove(judged) if judged.is_change(&judged.best)));
            let outcome = match (standing, held_back) {
                (_, Some(reason)) if stop == Some(Stop::Failed) => Outcome::Failed(reason.clone()),
                (_, Some(reason)) if stop.is_some() => Outcome::LeftAlone(reason.clone()),
                (Standing::MayMove(judged), reason) => {
                    let own = step.as_ref().and_then(|step| judged.step_to(&step.version));
                    judged.outcome(own.as_ref(), reason.as_deref())
                }
                (Standing::Stays(outcome), _) => outcome.clone(),
                (Standing::Unselected, _) => continue,
            };
            // One edit is one change, even if it is the latest version for only some of its pins.
            let first = firsts.iter().find(|(status, _)| step.is_some() || *status == outcome.status());
            let is_repeat = first.is_some();
            match first {
                Some((_, first)) => decisions[*first].1.users += 1,
                None => firsts.push((outcome.status(), decisions.len())),
            }
            decisions.push((
                index,
                Decision {
                    pin,
                    outcome,
                    latest: latest.clone(),
                    moves_for: step.as_ref().map(|step| step.version.clone()),
                    is_repeat,
                    is_unproved: matches!(stop, Some(Stop::Unproved | Stop::Failed)),
                    users: 1,
                },
            ));
        }
        decisions
    }
}

/// A pin's new text without any prefix that is written elsewhere, such as the `v` in `v${local.version}`.
fn in_place<'t>(pin: &Pin, new: &'t str) -> Option<&'t str> {
    let Written::Text { text, span, .. } = &pin.written else { return None };
    new.get(text.len().saturating_sub(span.len())..)
}

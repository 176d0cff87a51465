//! A spot is one written version in one file, with every pin that takes its version from there. For example, many units
//! can take their version from one local.

use std::collections::HashMap;

use tf_versions::{Tool, Version};

use super::movable::{Judged, Step};
use super::offer::Offer;
use super::outcome::{Decision, Outcome, Status};
use crate::pin::{Pin, Written};

pub struct Member<'a> {
    /// The pin's index among all pins.
    pub index: usize,
    pub pin: &'a Pin,
    /// The error is the outcome of a pin that cannot move, or None if the run leaves the pin out.
    pub standing: Result<Judged, Option<Outcome>>,
    pub latest: Option<String>,
    /// The tool whose releases or registry were looked up.
    pub tool: Option<Tool>,
}

pub struct Spot<'a> {
    /// Never empty.
    members: Vec<Member<'a>>,
    /// None if the text stays.
    step: Option<Step>,
    held_back: Option<String>,
    /// Whether the spot stays because something could not be judged, and not because it already has the newest allowed
    /// version.
    is_left_alone: bool,
}

impl<'a> Spot<'a> {
    /// Each spot starts with the newest version that suits all its pins.
    pub fn group(members: Vec<Member<'a>>) -> Vec<Self> {
        let (mut places, mut groups) = (HashMap::with_capacity(members.len()), Vec::<Vec<Member<'a>>>::new());
        for member in members {
            let (pin, next) = (member.pin, groups.len());
            let file = pin.file.path.canonicalize().unwrap_or_else(|_| pin.file.path.clone());
            let group = match &pin.written {
                Written::Text { span, .. } => *places.entry((file, span)).or_insert(next),
                _ => next,
            };
            match groups.get_mut(group) {
                Some(group) => group.push(member),
                None => groups.push(vec![member]),
            }
        }
        groups.into_iter().map(Self::new).collect()
    }

    fn new(members: Vec<Member<'a>>) -> Self {
        let mut spot = Self { members, step: None, held_back: None, is_left_alone: false };
        if let Some(fixed) = spot.members.iter().find(|member| member.standing.is_err()) {
            if spot.members.len() > 1 {
                let why = if matches!(fixed.standing, Err(None)) { "this run leaves out" } else { "cannot move" };
                spot.leave_alone(format!("the pin shares its version with {}, which {why}", fixed.pin.title()));
            }
        } else if let Some(lowest) = spot.judged().min_by_key(|judged| &judged.best.version) {
            let step = match spot.members.len() {
                1 => Some(lowest.best.clone()),
                _ => lowest.offer.up_to(&lowest.best.version).iter().find_map(|choice| spot.suiting(&choice.version)),
            };
            spot.step = step.filter(|step| lowest.is_change(step));
            let count = spot.members.len();
            spot.held_back =
                (count > 1).then(|| format!("{count} pins share this version, and the new version must suit them all"));
        }
        spot
    }

    fn judged(&self) -> impl Iterator<Item = &Judged> {
        self.members.iter().filter_map(|member| member.standing.as_ref().ok())
    }

    pub fn pins(&self) -> impl Iterator<Item = &'a Pin> {
        self.members.iter().map(|member| member.pin)
    }

    pub fn step(&self) -> Option<&Step> {
        self.step.as_ref()
    }

    pub fn tool(&self) -> Option<Tool> {
        self.members.first()?.tool
    }

    pub fn offer(&self) -> Option<&Offer> {
        self.judged().next().map(|judged| &*judged.offer)
    }

    /// The step to this version, or None unless all the spot's pins may take it.
    pub fn suiting(&self, version: &Version) -> Option<Step> {
        let mut steps = self.members.iter().map(|it| Some((it.pin, it.standing.as_ref().ok()?.step_to(version)?)));
        let (first_pin, first) = steps.next()??;
        let is_the_same = |(pin, step): (&Pin, Step)| in_place(pin, &step.text) == in_place(first_pin, &first.text);
        steps.all(|step| step.is_some_and(is_the_same)).then_some(first)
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

    pub fn leave_alone(&mut self, reason: String) {
        (self.step, self.held_back, self.is_left_alone) = (None, Some(reason), true);
    }

    /// Returns each decision with its pin's index.
    pub fn decisions(self) -> Vec<(usize, Decision<'a>)> {
        let Self { members, step, held_back, is_left_alone } = self;
        let (mut decisions, mut firsts) = (Vec::<(usize, Decision<'a>)>::new(), Vec::<(Status, usize)>::new());
        for Member { index, pin, standing, latest, .. } in members {
            let outcome = match (standing, &held_back) {
                (Ok(judged), Some(reason)) if is_left_alone && judged.is_change(&judged.best) => {
                    Outcome::LeftAlone(reason.clone())
                }
                (Ok(judged), reason) => {
                    let own = step.as_ref().and_then(|step| judged.step_to(&step.version));
                    judged.outcome(own.as_ref(), reason.as_deref())
                }
                (Err(Some(outcome)), _) => outcome,
                (Err(None), _) => continue,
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
                    latest,
                    moves_for: step.as_ref().map(|step| step.version.clone()),
                    is_repeat,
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

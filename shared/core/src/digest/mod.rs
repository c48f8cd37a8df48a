//! A digest, from the close of its buffer to its end.
//!
//! The methods change only the value in hand. The caller stores it on the condition that the row is still the one
//! that it read, and that condition is what makes an attempt exclusive.

mod attempt;
mod clearance;
mod crashes;
mod delivery;
mod fate;
mod operator;
mod queue;
mod state;

use std::collections::{BTreeMap, BTreeSet};

pub use attempt::{Answer, Attempt, AttemptOutcome};
pub use clearance::Stop;
pub use crashes::Receive;
pub use delivery::{Aftermath, Delivery};
pub use fate::{Fate, Obstacle, Prospect};
use jiff::{SignedDuration, Timestamp};
pub use operator::Carried;
pub use queue::QueueName;
use serde::{Deserialize, Serialize};
pub use state::{IllegalTransition, Reason, State};

use crate::{
    buffer::{Manifest, Outcome, Period, Token},
    config::Profile,
    id::BufferId,
    time::{days, retention},
    value::clip,
};

/// How long a queue message is given to do its work before it is taken for lost.
const MESSAGE_GRACE: SignedDuration = SignedDuration::from_mins(15);
pub const LONGEST_LIFE: SignedDuration = days(7);
const HISTORY_STEPS: usize = 100;

pub type TransitionResult = Result<(), IllegalTransition>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Digest {
    pub token: Token,
    pub buffer: BufferId,
    pub period: Period,
    state: State,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    pub closed_at: Timestamp,
    /// The sender has nothing to do for it before this.
    pub due: Timestamp,
    /// When its token is enqueued anew, if nothing has happened by then.
    pub wake: Timestamp,
    /// When its row and manifest may go, once it has ended.
    pub expires: Timestamp,
    pub manifest: ManifestId,
    /// The ids of those that it has replaced. An erasure can find a manifest of version 1 only by its id.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier_manifests: Vec<String>,
    pub counts: BTreeMap<Outcome, usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rendered: Option<Rendering>,
    pub attempts: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_attempt: Option<Attempt>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub carried: Option<Carried>,
    /// A short hash of the id of each mail that SES has accepted for it.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub mails: BTreeSet<String>,
    /// A receipt showed that the recipient's mail server took it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    delivered: bool,
    /// An attempt that has been repeated may have delivered it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    had_unknown_outcome: bool,
    /// Renders in a row that no sender is known to have outlived.
    #[serde(default, skip_serializing_if = "is_zero")]
    crashes: u32,
    pub history: Vec<Step>,
}

fn is_zero<T: Default + PartialEq>(count: &T) -> bool {
    *count == T::default()
}

/// Names a stored manifest. The id is unique to the try that wrote it, so its pages never change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ManifestId {
    pub id: String,
    pub pages: usize,
    /// Further pages, with the events that are shown in the order in which they are. Only a large manifest has them.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub listing_pages: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rendering {
    pub hash: String,
    pub at: Timestamp,
}

#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Step {
    pub at: Timestamp,
    pub state: State,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// What the sender has to do for a digest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    Nothing,
    /// Nobody knows whether the last attempt delivered it.
    Investigate,
    GiveUp(Reason),
    Deliver,
}

impl Digest {
    /// When the manifest of a digest that closes now may go.
    pub fn expiry(manifest: &Manifest, now: Timestamp) -> Timestamp {
        let events = manifest.lines.iter().filter_map(|line| Some(line.entry.facts.as_ref()?.expires));
        retention::outliving(events.max().unwrap_or(now), now)
    }

    pub fn close(
        buffer: BufferId,
        period: Period,
        manifest: &Manifest,
        stored_as: ManifestId,
        now: Timestamp,
    ) -> Result<Self, IllegalTransition> {
        let mut digest = Self {
            token: Token::new(&buffer, &period),
            buffer,
            period,
            state: State::Buffering,
            reason: None,
            closed_at: now,
            due: now,
            wake: now + queue::first_grace(&period),
            expires: Self::expiry(manifest, now),
            manifest: stored_as,
            earlier_manifests: Vec::new(),
            counts: manifest.counts(),
            rendered: None,
            attempts: 0,
            last_attempt: None,
            carried: None,
            mails: BTreeSet::new(),
            delivered: false,
            had_unknown_outcome: false,
            crashes: 0,
            history: Vec::new(),
        };
        digest.move_to(State::Closed, None, period.flush.map(|_| "flushed by the operator".to_owned()), now)?;
        if digest.is_empty() {
            digest.skip(now)?;
        }
        Ok(digest)
    }

    pub fn state(&self) -> State {
        self.state
    }

    /// When it came to its present state, if that is an end.
    pub fn ended_at(&self) -> Option<Timestamp> {
        let since = self.history.iter().rev().take_while(|step| step.state == self.state).last();
        since.map(|step| step.at).filter(|_| self.state.has_ended())
    }

    pub fn count(&self, outcome: Outcome) -> usize {
        self.counts.get(&outcome).copied().unwrap_or(0)
    }

    pub fn is_empty(&self) -> bool {
        self.count(Outcome::Included) == 0
    }

    pub fn task(&self, profile: &Profile, now: Timestamp) -> Task {
        if self.state.has_ended() || now < self.due {
            Task::Nothing
        } else if self.outcome_is_unknown() {
            Task::Investigate
        } else if self.attempts >= profile.max_send_attempts.get() {
            Task::GiveUp(Reason::AttemptsExhausted)
        } else if self.keeps_crashing() {
            Task::GiveUp(Reason::Crashed)
        } else if now >= self.closed_at + LONGEST_LIFE {
            Task::GiveUp(Reason::Expired)
        } else {
            Task::Deliver
        }
    }

    /// Takes a manifest from which more has been dropped. What was rendered from the old one no longer holds.
    pub fn amend(&mut self, manifest: &Manifest, stored_as: ManifestId) {
        self.earlier_manifests.push(std::mem::replace(&mut self.manifest, stored_as).id);
        self.counts = manifest.counts();
        self.rendered = None;
    }

    pub fn skip(&mut self, now: Timestamp) -> TransitionResult {
        self.move_to(State::SkippedEmpty, None, None, now)
    }

    pub fn fail(&mut self, reason: Reason, detail: Option<&str>, now: Timestamp) -> TransitionResult {
        self.move_to(State::Failed, Some(reason), detail.map(|detail| format!("{reason}: {detail}")), now)
    }

    /// The only place that changes the state.
    fn move_to(&mut self, to: State, reason: Option<Reason>, note: Option<String>, now: Timestamp) -> TransitionResult {
        if !self.state.allowed().contains(&to) {
            return Err(self.illegal(to, format!("a digest that is {} cannot become {to}", self.state)));
        }
        (self.state, self.reason) = (to, reason);
        if to.has_ended() {
            self.wait_until(now);
        }
        self.note(note.or(reason.map(|reason| reason.to_string())), now);
        Ok(())
    }

    fn illegal(&self, to: State, detail: String) -> IllegalTransition {
        IllegalTransition { from: self.state, to, detail }
    }

    fn note(&mut self, note: Option<String>, now: Timestamp) {
        if self.history.len() >= HISTORY_STEPS {
            self.history.remove(HISTORY_STEPS / 2);
        }
        self.history.push(Step { at: now, state: self.state, note: note.map(|note| clip(&note, 400)) });
    }

    /// Waits for its queue message to come back, so the wake-up is only for if that is lost.
    fn come_back_at(&mut self, due: Timestamp) {
        (self.due, self.wake) = (due, due + SignedDuration::from_mins(1));
    }

    /// Waits with no message on the queue.
    pub(crate) fn wait_until(&mut self, due: Timestamp) {
        (self.due, self.wake) = (due, due);
    }
}

/// When to enqueue a token once more, having just done so. The gaps grow, or a long queue would fill with repeats.
pub fn next_reminder(due: Timestamp, now: Timestamp) -> Timestamp {
    now + now.duration_since(due).clamp(MESSAGE_GRACE, SignedDuration::from_hours(4))
}

//! Markers say that an event should no longer be shown. They count whether they or the event came first.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{
    config::Config,
    event::{Arrival, Event, EventId},
};

/// A recipient looked at the thing that a dedup key stands for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Seen {
    pub recipient: String,
    pub profile: String,
    pub dedup_key: String,
    /// It clears what had arrived by then.
    pub until: Arrival,
}

impl Seen {
    /// The markers that `event` makes, one for each profile that has it in `seen_on`.
    pub fn by(event: &Event, config: &Config) -> Vec<Self> {
        let Some(recipient) = &event.user_id else { return Vec::new() };
        // A browser may report a view long after it happened; what came meanwhile has not been seen.
        let until = event.arrival.min(Arrival { at: event.timestamp, request: u64::MAX, place: u16::MAX });
        let profiles = config.profiles.iter().filter(|(_, profile)| profile.is_seen_on(&event.name));
        profiles
            .filter_map(|(name, profile)| {
                let dedup_key = profile.dedup_key_of(event)?;
                Some(Self { recipient: recipient.clone(), profile: name.clone(), dedup_key, until })
            })
            .collect()
    }
}

/// The markers that bear on one buffer.
#[derive(Debug, Default)]
pub struct Markers {
    pub retracted: BTreeSet<EventId>,
    seen_until: BTreeMap<String, Arrival>,
}

impl Markers {
    pub fn add_seen(&mut self, seen: Seen) {
        let until = self.seen_until.entry(seen.dedup_key).or_insert(seen.until);
        *until = seen.until.max(*until);
    }

    pub fn has_seen(&self, dedup_key: &str, arrival: Arrival) -> bool {
        self.seen_until.get(dedup_key).is_some_and(|until| arrival < *until)
    }
}

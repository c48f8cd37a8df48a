//! How a manifest's lines are stored: with no field names, and with times as milliseconds from the entry's own.
//!
//! Compressed, that is a quarter less, which keeps ten lines within one write unit.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sheaf_core::{
    buffer::{Entry, EntryId, EventFacts, Line, Outcome, Token},
    event::Arrival,
    id::{EventId, Mark, SourceName, TopicMark},
};

#[derive(Serialize, Deserialize)]
pub struct StoredLine(i64, SourceName, String, Option<Token>, Option<StoredFacts>, Outcome);

#[derive(Serialize, Deserialize)]
struct StoredFacts(
    i64,
    u64,
    u16,
    i64,
    Option<String>,
    Option<Mark>,
    bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")] Vec<TopicMark>,
);

impl StoredLine {
    pub fn new(entry: &Entry, outcome: Outcome) -> Self {
        let Entry { id: EntryId { entered, event, carried_from }, facts } = entry.clone();
        let entered = entered.as_millisecond();
        let offset = |time: Timestamp| time.as_millisecond() - entered;
        let facts = facts.map(
            |EventFacts {
                 arrival: Arrival { at, request, place },
                 expires,
                 dedup_key,
                 own_action,
                 actor,
                 topics,
                 ..
             }| {
                StoredFacts(offset(at), request, place, offset(expires), dedup_key, actor, own_action, topics)
            },
        );
        Self(entered, event.source, event.id, carried_from, facts, outcome)
    }

    /// `None` if a time is out of range.
    pub fn read(self) -> Option<Line> {
        let Self(entered, source, id, carried_from, facts, outcome) = self;
        let time = |offset| Timestamp::from_millisecond(entered.checked_add(offset)?).ok();
        let facts = match facts {
            Some(StoredFacts(at, request, place, expires, dedup_key, actor, own_action, topics)) => {
                let arrival = Arrival { at: time(at)?, request, place };
                Some(EventFacts {
                    arrival,
                    expires: time(expires)?,
                    dedup_key,
                    own_action,
                    actor,
                    topics,
                    is_bulk: false,
                })
            }
            None => None,
        };
        let id = EntryId { entered: time(0)?, event: EventId { source, id }, carried_from };
        Some(Line { entry: Entry { id, facts }, outcome })
    }
}

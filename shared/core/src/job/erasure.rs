//! Erasing a person: first their own rows, then a search of every day's events for theirs, from today back.
//! If those tie them to anonymous visitors, a second search takes the visitors' events.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{Timestamp, ToSpan, civil::Date};
use serde::{Deserialize, Serialize};

use super::{Job, SETTLE, Work};
use crate::{
    id::{RecipientId, SourceName},
    value::Cursor,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ErasureJob {
    pub id: RecipientId,
    /// The day of arrival that is being searched. `None` until the person's own rows are removed.
    pub next_day: Option<Date>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub search: Option<Search>,
    /// Set when the job has had to shut the person out, since the request died before that. The job's `due` keeps it.
    #[serde(skip)]
    pub rests_until: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Search {
    pub sources: BTreeSet<SourceName>,
    /// The day with which it ends.
    pub earliest_day: Date,
    /// The days that had requests, each with its sources. `None` where that is not known, so that any day may have had any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub days: Option<BTreeMap<Date, BTreeSet<SourceName>>>,
    /// The day's shards that have more pages. Empty at the start of a day.
    pub unread: Vec<ShardCursor>,
    /// It is the second search.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_for_visitors: bool,
}

impl Search {
    pub fn sources_of(&self, day: Date) -> &BTreeSet<SourceName> {
        self.days.as_ref().and_then(|days| days.get(&day)).unwrap_or(&self.sources)
    }

    /// The next to search, if any.
    pub fn day_before(&self, day: Date) -> Option<Date> {
        match &self.days {
            Some(days) => days.range(..day).next_back().map(|(day, _)| *day),
            None => (day > self.earliest_day).then(|| day - 1.day()),
        }
    }
}

/// Where to go on in one shard of a source's events of a day.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ShardCursor {
    pub source: SourceName,
    pub shard: usize,
    pub from: Option<Cursor>,
}

impl ErasureJob {
    pub fn request(id: &RecipientId, now: Timestamp) -> Job<Self> {
        Job::new(Self { id: id.clone(), next_day: None, search: None, rests_until: None }, now + SETTLE, now)
    }
}

impl Work for ErasureJob {
    const KIND: &str = "erasure";

    fn name(&self) -> String {
        self.id.to_string()
    }

    fn rests_until(&self) -> Option<Timestamp> {
        self.rests_until
    }

    /// When it finished tells which tokens and links are from before it.
    fn kept_until(&self, _: Timestamp) -> Option<Timestamp> {
        None
    }
}

//! The inbox, item by item: which items of a digest are shown, and which of those are unread.
//!
//! An item is known by the places of its lines in the digest's manifest, which never change. What is retracted, erased or
//! seen is worked out from the markers at each read, so nothing has to find the inboxes that an event went to.

mod as_of;
mod unread;

use std::collections::{BTreeMap, BTreeSet};

pub use as_of::AsOf;
pub use unread::{MOST_UNREAD, Unread};

use crate::{
    buffer::{Entry, Item, Manifest, Markers},
    event::Arrival,
    id::BufferId,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Read,
    Unread,
    Archive,
}

/// One digest in an inbox.
#[derive(Debug)]
pub struct Contents {
    pub buffer: BufferId,
    manifest: Manifest,
    archived: BTreeSet<usize>,
    read: BTreeSet<usize>,
    /// See [`Unread::kept`].
    kept: BTreeMap<usize, Arrival>,
    /// For each line whose subject the recipient has looked at, the latest such look.
    looks: BTreeMap<usize, Arrival>,
    delivered: u64,
}

/// An item that is neither withdrawn nor archived.
#[derive(Debug)]
pub struct Shown<'a> {
    /// Of the events that it stands for, earliest first.
    pub lines: Vec<usize>,
    pub item: Item<'a>,
    pub is_read: bool,
}

impl Contents {
    /// As it is put in the inbox. See [`Unread::delivered`].
    pub fn new(buffer: BufferId, manifest: Manifest, delivered: u64) -> Self {
        let (archived, read, kept, looks) = Default::default();
        Self { buffer, manifest, archived, read, kept, looks, delivered }
    }

    /// With no `unread`, all of it is read.
    pub fn stored(buffer: BufferId, manifest: Manifest, unread: Option<&Unread>, archived: BTreeSet<usize>) -> Self {
        let read = unread.map_or_else(|| (0..manifest.lines.len()).collect(), |unread| unread.read.clone());
        let (kept, delivered) = unread.map(|unread| (unread.kept.clone(), unread.delivered)).unwrap_or_default();
        Self { archived, read, kept, ..Self::new(buffer, manifest, delivered) }
    }

    /// Those that a marker could bear on.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.manifest.shown()
    }

    pub fn entry(&self, line: usize) -> &Entry {
        &self.manifest.lines[line].entry
    }

    /// Drops what is withdrawn, and takes what has been seen as read.
    pub fn apply(&mut self, withdrawals: &Markers, seen: &Markers) {
        self.manifest.clear(withdrawals);
        for (place, line) in self.manifest.lines.iter().enumerate() {
            let Some(look) = seen.seen_at(&line.entry) else { continue };
            self.looks.insert(place, look);
            if self.kept.get(&place).is_none_or(|kept| *kept < look) {
                self.read.insert(place);
            }
        }
    }

    pub fn shown(&self) -> Vec<Shown<'_>> {
        let shown = |lines: Vec<usize>| {
            let latest = lines[lines.len() - 1];
            let item = Item { entry: self.entry(latest), count: lines.len() };
            (!self.archived.contains(&latest)).then(|| Shown { is_read: self.read.contains(&latest), item, lines })
        };
        self.manifest.groups().into_iter().filter_map(shown).collect()
    }

    pub fn archived(&self) -> &BTreeSet<usize> {
        &self.archived
    }

    pub fn change(&mut self, change: Change, lines: &[usize]) {
        for line in lines {
            match change {
                Change::Archive => _ = self.archived.insert(*line),
                Change::Read => _ = self.read.insert(*line),
                Change::Unread => {
                    self.read.remove(line);
                    self.kept.extend(self.looks.get(line).map(|look| (*line, *look)));
                }
            }
        }
    }

    /// `None` if nothing is.
    pub fn unread(&self) -> Option<Unread> {
        let unread = self.shown().into_iter().filter(|shown| !shown.is_read).take(MOST_UNREAD);
        let first = unread.map(|Shown { lines, item, .. }| {
            let mut facts = item.entry.facts.clone();
            // So that the look which the recipient has undone does not count again.
            if let Some((facts, kept)) = facts.as_mut().zip(self.kept.get(&lines[lines.len() - 1])) {
                facts.arrival = *kept;
            }
            (item.entry.id.event.clone(), facts)
        });
        let first: Vec<_> = first.collect();
        (!first.is_empty()).then(|| Unread {
            profile: self.buffer.profile.clone(),
            tenant: self.buffer.tenant.clone(),
            delivered: self.delivered,
            read: self.read.clone(),
            kept: self.kept.clone(),
            first,
        })
    }
}

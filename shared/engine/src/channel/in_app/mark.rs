//! Marks an inbox's items as read, unread or archived. Each digest is changed on its own, and a repeat changes nothing.

use std::{
    collections::{BTreeMap, BTreeSet},
    future::ready,
};

use futures::TryStreamExt;
use jiff::Timestamp;
use sheaf_api_types::{ItemId, MarkRead, Unread};
use sheaf_aws::store::{InInbox, StoreError, UnreadRow, concurrently};
use sheaf_core::{
    buffer::Token,
    id::EventId,
    inbox::{Change, Contents, Shown},
    time::retention,
    value::limits,
};

use super::open::Opened;
use crate::{Error, Result, Services, access::SignedIn};

/// Each lost race means that another request has got through, and a person has only so many tabs.
const TRIES: usize = 30;
const DIGESTS_AT_ONCE: usize = 16;

/// What is meant, of one digest.
enum Part {
    Whole,
    Items(BTreeSet<EventId>),
}

impl Services {
    pub async fn mark_read(&self, who: &SignedIn, MarkRead { items, tokens, as_of }: MarkRead) -> Result<Unread> {
        let is_all = items.is_none() && tokens.is_none() && as_of.is_none();
        let tokens = tokens.unwrap_or_default();
        let mut has_marked = false;
        if is_all || as_of.is_some() || !tokens.is_empty() {
            let rows = self.store.all_unread((&who.id, who.tenant.as_ref()), self.clock.now()).try_filter(|row| {
                let delivered = row.value.as_ref().map_or(0, |unread| unread.delivered);
                ready(
                    is_all
                        || tokens.contains(&row.token)
                        || as_of.as_ref().is_some_and(|then| then.had(&row.token, delivered)),
                )
            });
            let mark = async |row: UnreadRow| self.mark_in(who, &row.token, &Part::Whole, Change::Read).await;
            rows.err_into().try_for_each_concurrent(DIGESTS_AT_ONCE, mark).await?;
            has_marked = true;
        }
        match items {
            Some(items) if !items.is_empty() => self.mark(who, items, Change::Read).await,
            _ if has_marked => self.nudge_and_count(who).await,
            _ => self.count_unread(who).await,
        }
    }

    /// An item that the inbox does not have is passed over.
    pub async fn mark(&self, who: &SignedIn, items: Vec<ItemId>, change: Change) -> Result<Unread> {
        Error::check_count("items", items.len(), limits::ITEMS_PER_REQUEST)?;
        let (mut by_digest, mut unplaced) = (BTreeMap::<Token, BTreeSet<EventId>>::new(), Vec::new());
        for ItemId { source, id, token } in items {
            let event = EventId { source: source.to(), id: id.0 };
            match token {
                Some(token) => _ = by_digest.entry(token).or_default().insert(event),
                None => unplaced.push(event),
            }
        }
        if !unplaced.is_empty() {
            let mut digests =
                self.store.inbox_since(&who.id, self.earliest_arrival(&unplaced).await?, self.clock.now());
            while let Some(stored) = digests.try_next().await? {
                for event in stored.card.may_have(&unplaced) {
                    by_digest.entry(stored.card.token.clone()).or_default().insert(event.clone());
                }
            }
        }
        let mark = async |(token, events): (Token, _)| self.mark_in(who, &token, &Part::Items(events), change).await;
        concurrently(by_digest.into_iter().map(mark)).await?;
        self.nudge_and_count(who).await
    }

    /// No digest that has one of the events has an earlier cutoff. A card can outlast its events.
    async fn earliest_arrival(&self, ids: &[EventId]) -> Result<Timestamp> {
        let mut earliest = Timestamp::MAX;
        for ids in ids.chunks(100) {
            let events = self.store.notifications(ids).await?;
            let arrival =
                |id| events.get(id).and_then(Option::as_ref).map_or(Timestamp::UNIX_EPOCH, |event| event.arrival.at);
            earliest = ids.iter().map(arrival).fold(earliest, Timestamp::min);
        }
        Ok(earliest)
    }

    async fn nudge_and_count(&self, who: &SignedIn) -> Result<Unread> {
        futures::join!(self.nudge(&who.id), self.count_unread(who)).1
    }

    async fn mark_in(&self, who: &SignedIn, token: &Token, part: &Part, change: Change) -> Result<()> {
        // To archive an item that is read leaves the unread row alone, so a request that makes it unread meanwhile meets
        // no conflict. Each therefore looks again after its own write, and the later one puts the row right.
        if let Some(left) = self.change_in(who, token, part, change).await?
            && change != Change::Read
            && self.has_changed(&left).await?
        {
            self.change_in(who, token, &Part::Items(BTreeSet::new()), change).await?;
        }
        Ok(())
    }

    /// Reads only the card and the small rows behind it.
    async fn has_changed(&self, (stored, contents): &(InInbox, Contents)) -> Result<bool> {
        let (cards, token) = ([&stored.card], &stored.card.token);
        let (card, (_, mut unread)) =
            futures::try_join!(self.store.in_inbox(token, self.clock.now()), self.store.behind_cards(&cards))?;
        Ok(card.is_some_and(|card| card.archived != *contents.archived())
            || unread.remove(token).map(|row| row.value) != contents.unread().map(Some))
    }

    /// Gives the digest as it has left it, if it is in the inbox.
    async fn change_in(
        &self,
        who: &SignedIn,
        token: &Token,
        part: &Part,
        change: Change,
    ) -> Result<Option<(InInbox, Contents)>> {
        let Services { store, clock, config, .. } = self;
        for _ in 0..TRIES {
            let Some(Opened { stored, unread, mut contents, .. }) = self.open_to_change(who, token).await? else {
                return Ok(None);
            };
            let (shown, event) = (contents.shown(), |line: &usize| &contents.entry(*line).id.event);
            let is_meant = |shown: &&Shown| match part {
                Part::Whole => true,
                Part::Items(events) => shown.lines.iter().any(|line| events.contains(event(line))),
            };
            let lines: Vec<usize> = shown.iter().filter(is_meant).flat_map(|shown| &shown.lines).copied().collect();
            if change == Change::Archive {
                store.archive(token, &lines).await?;
            } else {
                // Of a digest that is marked as a whole, only what the list showed has been read.
                let listed = if matches!(part, Part::Whole) { stored.card.card.items.len() } else { shown.len() };
                let events = shown.iter().take(listed).filter(is_meant).flat_map(|shown| &shown.lines);
                let events: Vec<_> = events.map(|line| (*line, event(line))).collect();
                let expires = retention::marker(config.longest_retention(), clock.now());
                store.set_read((&who.id, token), &events, change == Change::Read, expires).await?;
            }
            contents.change(change, &lines);
            // Also where no line is left, since a request that archived one may have died before this.
            let (before, after) = (unread.as_ref().map(|row| row.value.as_ref()), contents.unread());
            if before == after.as_ref().map(Some) || store.save_unread(&stored, unread.as_ref(), after.as_ref()).await?
            {
                return Ok(Some((stored, contents)));
            }
        }
        Err(StoreError::Contended.into())
    }
}

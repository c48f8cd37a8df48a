//! Lists an inbox. An item comes from its digest's card, or from its event if the card lacks it.

use std::collections::BTreeMap;

use serde_json::json;
use sheaf_api_types::{Inbox, InboxDigest, InboxItem, InboxItems, InboxWords, MoreItems, Paging};
use sheaf_aws::{clock::next_request, store::concurrently};
use sheaf_core::{
    buffer::Token,
    id::EventId,
    inbox::{AsOf, Shown},
    render::{Frame, ItemView},
    value::{Cursor, limits},
};

use super::open::Opened;
use crate::{Error, Result, access::SignedIn, pages::Pages};

/// A page ends early rather than go past this, since each event's markers are looked up.
const EVENTS_PER_PAGE: usize = 2_000;
const FURTHER_ITEMS: usize = 100;

impl Pages {
    /// Latest first.
    pub async fn inbox(&self, who: &SignedIn, paging: Paging) -> Result<Inbox> {
        let (services, fetched) = (&self.services, next_request());
        let whose = (&who.id, who.tenant.as_ref());
        let mut page = services.store.inbox(whose, paging.cursor.as_ref(), services.clock.now()).await?;
        let mut events = 0;
        if let Some(end) = page.items.iter().position(|stored| {
            let is_full = events >= EVENTS_PER_PAGE;
            events += stored.card.card.event_count;
            is_full
        }) {
            page.next_cursor = page.items.drain(end..).next().map(|stored| stored.cursor);
        }
        let tokens: Vec<&Token> = page.items.iter().map(|stored| &stored.card.token).collect();
        let as_of = AsOf::new(fetched, &tokens, page.next_cursor.is_some());

        let digests = async {
            let opened = services.open(who, page.items).await?;
            concurrently(opened.iter().map(|opened| self.inbox_digest(who, opened))).await
        };
        let (digests, unread) = futures::try_join!(digests, services.count_unread(who))?;
        Ok(Inbox { digests: digests.into_iter().flatten().collect(), unread, next_cursor: page.next_cursor, as_of })
    }

    /// The items of a digest that did not fit.
    pub async fn more_of_inbox(&self, who: &SignedIn, MoreItems { cursor }: MoreItems) -> Result<InboxItems> {
        let place =
            cursor.0.split_once('#').and_then(|(token, line)| token.parse().ok().zip(line.parse::<usize>().ok()));
        let (token, line) = place.ok_or_else(|| Error::Invalid("cursor is not a digest's more_cursor".to_owned()))?;
        let Some(opened) = self.services.open_one(who, &token).await? else { return Ok(InboxItems::default()) };
        let mut shown = opened.contents.shown();
        shown.retain(|shown| shown.lines[0] >= line);
        self.inbox_items(who, &opened, &shown, FURTHER_ITEMS).await
    }

    /// `None` if nothing is left of it.
    async fn inbox_digest(&self, who: &SignedIn, opened: &Opened) -> Result<Option<InboxDigest>> {
        let (stored, shown) = (&opened.stored.card, opened.contents.shown());
        let items = self.inbox_items(who, opened, &shown, stored.card.items.len()).await?;
        Ok((!shown.is_empty()).then(|| InboxDigest {
            token: stored.token.clone(),
            tenant: stored.tenant.clone(),
            profile: stored.profile.clone(),
            cutoff: stored.cutoff,
            items,
            event_count: shown.iter().map(|shown| shown.item.count).sum(),
            spilled: stored.card.spilled,
            read: shown.iter().all(|shown| shown.is_read),
        }))
    }

    /// The first of `all`: `most` of them, or as many as fit.
    async fn inbox_items(&self, who: &SignedIn, opened: &Opened, all: &[Shown<'_>], most: usize) -> Result<InboxItems> {
        let (stored, config) = (&opened.stored.card, &self.services.config);
        let exposed = &config.profile(config.current_name(&stored.profile)).inbox_properties;
        let (on_card, first) = (stored.items().collect::<BTreeMap<_, _>>(), &all[..most.min(all.len())]);
        let lacking =
            first.iter().filter(|shown| !exposed.is_empty() || !on_card.contains_key(&shown.item.entry.id.event));
        let from_events = self.views_of(who, opened, lacking.collect()).await?;

        let (mut items, mut taken, mut bytes) = (Vec::new(), 0, 0);
        for Shown { item, is_read, .. } in first {
            if bytes > 2 * limits::RENDERED_BYTES {
                break;
            }
            taken += 1;
            let event = from_events.get(&item.entry.id.event);
            let view = on_card.get(&item.entry.id.event).copied().cloned().or_else(|| event.map(|view| json!(view)));
            let Some(mut view) = view else { continue };
            view["count"] = item.count.into();
            let properties =
                (!exposed.is_empty()).then(|| event.map(|view| view.properties_among(exposed)).unwrap_or_default());
            bytes +=
                properties.iter().flatten().map(|(_, value)| value.get().len()).sum::<usize>() + view.to_string().len();
            items.push(InboxItem { view, read: *is_read, properties });
        }
        let more_cursor = all.get(taken).map(|next| Cursor(format!("{}#{}", stored.token, next.lines[0])));
        Ok(InboxItems { items, more: all.len() - taken, more_cursor })
    }

    /// Of those whose events are still there.
    async fn views_of(
        &self,
        who: &SignedIn,
        opened: &Opened,
        shown: Vec<&Shown<'_>>,
    ) -> Result<BTreeMap<EventId, ItemView>> {
        let Some(digest) = opened.digest.as_ref().filter(|_| !shown.is_empty()) else { return Ok(BTreeMap::new()) };
        let services = &self.services;
        let recipient = services.recipient_in(&who.id, digest.buffer.tenant.as_ref()).await?;
        let frame = Frame::new(
            &digest.buffer,
            &digest.period,
            &recipient,
            &BTreeMap::new(),
            &services.config,
            self.templates()?,
        );
        let items: Vec<_> = shown.iter().map(|shown| shown.item).collect();
        let views = items.iter().zip(services.views(&items, &frame, &digest.buffer).await?);
        Ok(views.filter_map(|(item, view)| Some((item.entry.id.event.clone(), view?))).collect())
    }

    /// The inbox's words in a language.
    pub fn inbox_words(&self, language: Option<&str>) -> Result<InboxWords> {
        let words = self.templates()?.words("", language);
        let [language, direction] = ["language", "direction"].map(|key| words.say(key, |_| None).unwrap_or_default());
        Ok(InboxWords { language, direction, words: words.starting_with("inbox_") })
    }
}

//! Manifests and rendered output: the large parts of a digest, kept out of the row that changes.

use std::{collections::BTreeMap, ops::Range};

use futures::TryStreamExt;
use jiff::{SignedDuration, Timestamp};
use serde::{Serialize, de::DeserializeOwned};
use sheaf_core::{
    buffer::{EntryId, Excerpt, Item, Line, Listed, Manifest, Outcome},
    digest::{Digest, ManifestId, Rendering},
    event::Arrival,
    id::RecipientId,
    time::retention,
};

use super::{
    Result, Store, StoreError,
    calls::{conditional, rows},
    layout::{self, Key},
    manifest_lines::StoredLine,
    row::{Row, number},
    table::TTL,
};

/// With ids of the greatest length, and no gain from compression, a page is still under DynamoDB's 400 kB.
const LINES_PER_PAGE: usize = 400;
/// So few take less time than another round trip to choose among them.
const PAGES_READ_WHOLE: usize = 4;

impl Store {
    /// A manifest that no digest comes to name expires, or is erased with its recipient.
    pub async fn put_manifest(&self, of: &RecipientId, manifest: &Manifest, expires: Timestamp) -> Result<ManifestId> {
        let id = layout::new_manifest(of);
        let page = |(page, lines): (usize, &[Line])| {
            let lines: Vec<_> = lines.iter().map(|line| StoredLine::new(&line.entry, line.outcome)).collect();
            Row::holding_compressed(&layout::manifest_page(&id, page), &lines).expiring(expires)
        };
        let listing_page = |(page, events): (usize, &[(Item, bool)])| {
            let outcome = |is_earlier| if is_earlier { Outcome::Deduplicated } else { Outcome::Included };
            let events =
                events.iter().map(|(item, is_earlier)| (StoredLine::new(item.entry, outcome(*is_earlier)), item.count));
            Row::holding_compressed(&layout::listing_page(&id, page), &events.collect::<Vec<_>>()).expiring(expires)
        };
        let mut rows: Vec<Row> = manifest.lines.chunks(LINES_PER_PAGE).enumerate().map(page).collect();
        let pages = rows.len();
        // Events that are merged can lie anywhere in a manifest, so no range of its pages has a page of the digest.
        if pages > PAGES_READ_WHOLE {
            rows.extend(manifest.items_and_earlier().chunks(LINES_PER_PAGE).enumerate().map(listing_page));
        }
        let listing_pages = rows.len() - pages;
        self.put_all(rows).await?;
        Ok(ManifestId { id, pages, listing_pages })
    }

    pub async fn manifest(&self, id: &ManifestId) -> Result<Manifest> {
        Ok(Manifest { lines: self.manifest_lines(id, 0..usize::MAX).await? })
    }

    /// The line of an entry whose event arrived then. Lines are in order of arrival, so most pages need not be read.
    pub async fn manifest_line(&self, id: &ManifestId, entry: &EntryId, arrival: Arrival) -> Result<Option<Line>> {
        let lines_of =
            |pages: &Range<usize>| self.manifest_lines(id, pages.start * LINES_PER_PAGE..pages.end * LINES_PER_PAGE);
        let find = |lines: Vec<Line>| lines.into_iter().find(|line| line.entry.id == *entry);
        let mut pages = 0..id.pages;
        while pages.len() > PAGES_READ_WHOLE {
            let middle = pages.start.midpoint(pages.end);
            let first = lines_of(&(middle..middle + 1)).await?.into_iter().next().and_then(|line| line.entry.facts);
            if first.is_some_and(|first| first.arrival > arrival) { pages.end = middle } else { pages.start = middle }
        }
        match find(lines_of(&pages).await?) {
            // An entry that was damaged has no arrival, and so is out of order.
            None if pages.len() < id.pages => Ok(find(self.manifest(id).await?.lines)),
            found => Ok(found),
        }
    }

    pub async fn manifest_lines(&self, id: &ManifestId, places: Range<usize>) -> Result<Vec<Line>> {
        self.in_pages(id.pages, |page| layout::manifest_page(&id.id, page), places, StoredLine::read).await
    }

    /// The events at those places of [`Manifest::items_and_earlier`].
    pub async fn excerpt(&self, digest: &Digest, places: Range<usize>) -> Result<Excerpt> {
        let id = &digest.manifest;
        if id.listing_pages == 0 {
            return Ok(Excerpt::of(&self.manifest(id).await?, places));
        }
        let read = |(line, count): (StoredLine, usize)| Some((line.read()?, count));
        let lines =
            self.in_pages(id.listing_pages, |page| layout::listing_page(&id.id, page), places.clone(), read).await?;
        let events = places.zip(lines).map(|(place, (Line { entry, outcome }, count))| Listed {
            place,
            entry,
            count,
            is_earlier: outcome == Outcome::Deduplicated,
        });
        Ok(Excerpt { events: events.collect(), counts: digest.counts.clone() })
    }

    /// Reads only those of the pages that have the lines at those places.
    async fn in_pages<S: DeserializeOwned, T>(
        &self,
        pages: usize,
        key: impl Fn(usize) -> Key,
        places: Range<usize>,
        read: impl Fn(S) -> Option<T>,
    ) -> Result<Vec<T>> {
        let (first, end) = (places.start / LINES_PER_PAGE, places.end.div_ceil(LINES_PER_PAGE).min(pages));
        if first >= end {
            return Ok(Vec::new());
        }
        let (from, to) = (key(first), key(end - 1));
        let pages = rows(self.query(None, layout::Range { pk: from.pk, from: from.sk, to: to.sk }));
        let pages: Vec<Row> = pages.try_collect().await?;
        if pages.len() != end - first {
            return Err(StoreError::Missing("manifest"));
        }
        let mut lines = Vec::new();
        for page in pages {
            for line in page.value::<Vec<S>>()? {
                lines.push(read(line).ok_or_else(|| page.unreadable())?);
            }
        }
        lines.drain(..lines.len().min(places.start % LINES_PER_PAGE));
        lines.truncate(places.len());
        Ok(lines)
    }

    /// The hash is part of the key, so senders that race cannot overwrite each other's output.
    pub async fn put_output(&self, digest: &Digest, output: &impl Serialize, rendering: &Rendering) -> Result<()> {
        let by_channel = BTreeMap::from([(digest.buffer.channel, output)]);
        let row = Row::holding_compressed(&layout::output(&digest.token, &rendering.hash), &by_channel);
        self.put(row.expiring(rendering.at + retention::RENDERED)).await
    }

    /// It is stored as `{CHANNEL: output}`.
    pub async fn output<T: DeserializeOwned>(&self, digest: &Digest) -> Result<Option<T>> {
        let Some(rendering) = &digest.rendered else { return Ok(None) };
        let row = self.get(&layout::output(&digest.token, &rendering.hash)).await?;
        Ok(row.map(|row| row.value_if_sound()).transpose()?.flatten())
    }

    /// Output is written to expire as if its digest ended at once, which nearly all do. This extends the others.
    pub(super) async fn keep_output_from_end(&self, ended: &Digest, at: Timestamp) -> Result<()> {
        let late = |rendering: &&Rendering| at > rendering.at + SignedDuration::from_mins(10);
        let Some(rendering) = ended.rendered.as_ref().filter(late) else { return Ok(()) };
        let call = (self.update(&layout::output(&ended.token, &rendering.hash)))
            .update_expression(format!("SET {TTL} = :expires"))
            .condition_expression("attribute_exists(pk)")
            .expression_attribute_values(":expires", number((at + retention::RENDERED).as_second()));
        conditional("UpdateItem", call.send().await).map(drop)
    }
}

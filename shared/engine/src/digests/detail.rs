//! One digest in full, and what waits in a recipient's buffers.

use sheaf_api_types::{DigestDetail, DigestQuery, ManifestLine, Output, Pending, PendingEntry, PendingQuery, Spill};
use sheaf_aws::store::{StoreError, concurrently};
use sheaf_core::{
    access::Link,
    buffer::{Entry, Line, Outcome},
    digest::Digest,
    id::BufferId,
};

use super::LINES_PER_ANSWER;
use crate::{Error, Result, Services};

impl Services {
    pub async fn digest_detail(&self, digest: Digest, part: DigestQuery) -> Result<DigestDetail> {
        let store = &self.store;
        let output = async { if part.output == Some(false) { Ok(None) } else { store.output(&digest).await } };
        let (from, all) = (part.cursor.unwrap_or(0), digest.counts.values().sum::<usize>());
        if from > all {
            return Err(Error::Invalid("the cursor is past the end".to_owned()));
        }
        let next = from + LINES_PER_ANSWER;
        let (lines, output) = futures::join!(store.manifest_lines(&digest.manifest, from..next), output);
        let (lines, damage) = match lines {
            Ok(lines) => (lines, None),
            // The history is what the operator needs most then.
            Err(error @ (StoreError::Missing(_) | StoreError::Unreadable(_))) => (Vec::new(), Some(error.to_string())),
            Err(error) => return Err(error.into()),
        };
        let next_cursor = (next < all && damage.is_none()).then(|| next.to_string());

        let line = |Line { entry, outcome }: &Line| ManifestLine {
            event: entry.id.event.clone(),
            outcome: *outcome,
            carried_from: entry.id.carried_from.clone(),
            carried_over: digest.carried.is_some() && digest.carries(*outcome),
        };
        let spilled =
            lines.iter().filter(|line| line.outcome == Outcome::Spilled).map(|line| line.entry.id.event.clone());
        let spill = Spill {
            reason: "max_buffer_events".to_owned(),
            from: digest.token.clone(),
            to: digest.buffer.overflow(),
            count: digest.count(Outcome::Spilled),
            events: spilled.collect(),
        };
        Ok(DigestDetail {
            summary: self.summarize(&digest).await?,
            manifest: lines.iter().map(line).collect(),
            history: digest.history,
            spill: (spill.count > 0).then_some(spill),
            output: output?,
            damage,
            next_cursor,
        })
    }

    /// The same output, with which nobody can unsubscribe its reader or change their preferences.
    pub async fn without_link(&self, output: &Output, link: &Link) -> Result<Output> {
        let text = self.store.link_keys().await?.hide(link, serde_json::json!(output).to_string());
        serde_json::from_str(&text).map_err(Error::unavailable)
    }

    /// A recipient's entries that no digest lists yet.
    pub async fn pending(&self, whose: PendingQuery) -> Result<Pending> {
        let store = &self.store;
        let entries_of = async |(buffer, fresh): (BufferId, Vec<Entry>)| {
            let has_wake_up = !store.wake_ups_of(&buffer).await?.is_empty();
            let entry = |Entry { id, .. }: Entry| PendingEntry {
                tenant: buffer.tenant.clone(),
                profile: buffer.profile.clone(),
                channel: buffer.channel,
                lane: buffer.lane,
                event: id.event,
                entered: id.entered,
                carried_from: id.carried_from,
                has_wake_up,
            };
            Ok::<Vec<_>, StoreError>(fresh.into_iter().map(entry).collect())
        };
        let recipient = whose.recipient.to();
        let page = match (whose.latest, whose.cursor) {
            (None, cursor) => store.fresh_entries(&recipient, cursor.as_ref(), LINES_PER_ANSWER).await?,
            (Some(most), None) => store.latest_fresh_entries(&recipient, most.get().into()).await?,
            (Some(_), Some(_)) => return Err(Error::Invalid("latest gives one page, and takes no cursor".to_owned())),
        };
        let entries = concurrently(page.items.into_iter().map(entries_of)).await?.concat();
        Ok(Pending { entries, next_cursor: page.next_cursor })
    }
}

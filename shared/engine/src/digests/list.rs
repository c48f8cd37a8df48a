//! Lists of digests, and of open buffers.

use jiff::Timestamp;
use sheaf_api_types::{DigestFilter, DigestList, DigestSummary, Id};
use sheaf_aws::store::{Listing, Page, concurrently};
use sheaf_core::{
    buffer::{Entered, Outcome, Window, foretell_close},
    digest::{Digest, State},
    id::BufferId,
    time::days,
};

use crate::{Result, Services};

/// A sparse filter reads this many pages before it answers with none and a cursor.
const PAGES_SEARCHED: usize = 10;

/// By all but the recipient and the time, which choose the list that is read.
fn takes(filter: &DigestFilter, digest: &DigestSummary) -> bool {
    filter.state.is_none_or(|state| digest.state == state)
        && filter.tenant.as_ref().is_none_or(|tenant| digest.buffer.tenant.as_deref() == Some(&tenant.0))
        && filter.reason.is_none_or(|reason| digest.reason == Some(reason))
        && filter.delivery.is_none_or(|delivery| digest.delivery == Some(delivery))
        && filter.carried_over.is_none_or(|carried_over| digest.carried_over == carried_over)
        && (!filter.quarantined || digest.counts.contains_key(&Outcome::Quarantined))
        && (!filter.stuck || digest.stuck.is_some())
}

impl Services {
    pub async fn list_digests(&self, filter: DigestFilter) -> Result<DigestList> {
        let store = &self.store;
        let only_buffers = filter.stuck || filter.state == Some(State::Buffering);
        let buffers = match &filter.recipient {
            _ if filter.closed => Page { items: Vec::new(), next_cursor: None },
            Some(recipient) if only_buffers || (filter.state.is_none() && filter.cursor.is_none()) => {
                Page { items: store.open_buffers(&recipient.to()).await?, next_cursor: None }
            }
            None if only_buffers => store.list_buffers(filter.stuck, filter.cursor.as_ref()).await?,
            _ => Page { items: Vec::new(), next_cursor: None },
        };
        let views = concurrently(buffers.items.iter().map(|buffer| self.view_buffer(buffer))).await?;
        let mut digests: Vec<DigestSummary> = views.into_iter().flatten().filter(|view| takes(&filter, view)).collect();
        let mut next_cursor = buffers.next_cursor;
        if !only_buffers {
            let page = self.search(&filter).await?;
            digests.extend(concurrently(page.items.iter().map(|digest| self.summarize(digest))).await?);
            next_cursor = page.next_cursor;
        }
        Ok(DigestList { digests, next_cursor })
    }

    async fn search(&self, filter: &DigestFilter) -> Result<Page<Digest>> {
        let (since, mut cursor) = (filter.since.unwrap_or(Timestamp::MIN), filter.cursor.clone());
        let recipient = filter.recipient.as_ref().map(Id::to);
        let listing = match (&recipient, filter.state) {
            // A digest closes less than one period after its cutoff, however late that is.
            (Some(recipient), _) => Listing::OfRecipient(recipient, since.max(Timestamp::UNIX_EPOCH) - days(32)),
            (None, Some(State::Failed)) => Listing::FailedSince(since),
            (None, Some(state)) if !state.has_ended() => Listing::Unfinished,
            (None, _) => Listing::Since(since),
        };
        let mut items = Vec::new();
        for _ in 0..PAGES_SEARCHED {
            let page = self.store.list_digests(listing, cursor.as_ref()).await?;
            let matches = |digest: &Digest| digest.closed_at >= since && takes(filter, &DigestSummary::from(digest));
            items.extend(page.items.into_iter().filter(matches));
            cursor = page.next_cursor;
            if cursor.is_none() || items.len() >= 100 {
                break;
            }
        }
        Ok(Page { items, next_cursor: cursor })
    }

    /// An open buffer, in the shape of a digest. One that is stuck shows as much as can be read of it.
    pub(crate) async fn view_buffer(&self, buffer: &BufferId) -> Result<Option<DigestSummary>> {
        let Services { store, clock, config, .. } = self;
        let wake_ups = store.wake_ups_of(buffer).await?;
        // After a change of the config, the buffer is not looked at before the wake-up that the old one gave it.
        let first_look = wake_ups.first().map(|first| first.wake_up.look.at);
        let stuck = wake_ups.into_iter().find_map(|wake_up| wake_up.stuck);
        let read = match futures::try_join!(store.read_buffer(buffer), self.recipient_of(buffer)) {
            Ok((contents, _)) if contents.fresh.is_empty() && stuck.is_none() => return Ok(None),
            Err(error) if stuck.is_none() => return Err(error.into()),
            read => read.ok(),
        };
        let window = read.as_ref().map(|(_, recipient)| Window::of(buffer, recipient, config));
        // From its earliest entry, so that a buffer which is overdue does not show the cutoff after the one that it missed.
        let cutoff = read.as_ref().zip(window).map(|((contents, _), window)| {
            let entered = Entered::of(&contents.fresh).unwrap_or(Entered::at(clock.now()));
            window.past_quiet_hours(foretell_close(&window, entered, &contents.head, first_look))
        });
        Ok(Some(DigestSummary {
            cadence: window.map(|window| window.schedule.cadence),
            cutoff: cutoff.or(first_look),
            counts: read.iter().map(|(contents, _)| (Outcome::Pending, contents.fresh.len())).collect(),
            stuck,
            ..DigestSummary::open(buffer.clone())
        }))
    }
}

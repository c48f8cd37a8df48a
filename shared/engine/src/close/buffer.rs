//! Closing one buffer.
//!
//! The commit is the only step that decides anything. Before it, nothing is visible; after it, every step can be
//! done again by whoever next finds the entries that its manifest lists.

use jiff::{SignedDuration, Timestamp};
use sheaf_aws::{
    metrics::Metric,
    store::{BufferContents, StoreError, Stored, concurrently},
};
use sheaf_core::{
    buffer::{Entry, Head, Line, Look, Manifest, Occasion, OpenBuffer, Outcome, Period, WakeUp, Window, plan_close},
    digest::{Digest, Reason, State},
    id::BufferId,
    recipient::Recipient,
    time::retention,
};

use super::RESERVE;
use crate::{
    Error, Result, Services,
    pace::{Pace, units},
};

/// Each lost race means that someone else has closed the buffer, so a later try finds little to do.
const TRIES: usize = 4;
/// A partition takes 1,000 writes a second, so a huge buffer may need several ticks. What each settles stays settled.
const SETTLED_AT_ONCE: usize = 400;

/// A wake-up stays where it is if its lull has moved by no more than this. Moving it takes four write units, which is
/// more than the reads of the ticks that look at it meanwhile.
const STAYS_FOR: SignedDuration = SignedDuration::from_mins(5);

#[derive(Default)]
pub(super) struct Looked {
    pub digest: Option<Digest>,
    /// For the entries that remain, if any do.
    pub next: Option<Look>,
    /// Its entries are about to be removed, and need no wake-up.
    is_erasing: bool,
}

impl Services {
    pub(super) async fn close_in_time(&self, buffer: &BufferId, pace: &Pace, deadline: Timestamp) -> Result<Looked> {
        let close = tokio::time::timeout(self.clock.left_until(deadline - RESERVE), self.close_if_due(buffer, pace));
        close.await.unwrap_or_else(|_| Err(Error::unavailable("the function ran out of time")))
    }

    /// One close serves all of the buffer's wake-ups that are due, which after an outage are many.
    async fn close_if_due(&self, buffer: &BufferId, pace: &Pace) -> Result<Looked> {
        let Services { store, clock, .. } = self;
        // Before the reads, so that what they show is fresh at the commit.
        pace.wait_for(units::CLOSE).await;
        // The nonces are read before the entries: an entry that this close misses is followed by a new nonce.
        let wake_ups = store.wake_ups_of(buffer).await?;
        let now = clock.now();
        let (mut due, ahead): (Vec<_>, Vec<_>) = wake_ups.into_iter().partition(|read| read.wake_up.look.at <= now);
        let ahead = ahead.iter().map(|read| read.wake_up.look).find(|look| look.is_urgent);
        let Some(earliest) = due.first() else { return Ok(Looked { next: ahead, ..Looked::default() }) };
        let looked = self.close(buffer, Occasion::WakeUp(earliest.wake_up.look.at), pace).await?;
        let urgent = looked.next.filter(|look| look.is_urgent);
        let next_message = urgent.into_iter().chain(ahead).min();
        if due.len() == 1 && earliest.is_followed() && urgent.is_some_and(|look| look.at <= now + STAYS_FOR) {
            return Ok(Looked { next: next_message, ..looked });
        }
        let followed = due.iter().find(|read| read.is_followed()).map(|read| read.wake_up.look);
        if followed.is_some() && looked.next.is_none() && !looked.is_erasing {
            // A writer that found one of these unmarked has relied on it, and its entry shows now.
            concurrently(due.iter_mut().map(|read| store.mark_wake_up_as_closing(read))).await?;
            if store.has_entries(buffer).await? {
                return Ok(Looked { next: followed, ..looked });
            }
        }
        store.put_wake_ups(looked.next.map(|look| WakeUp { buffer: buffer.clone(), look }).as_slice()).await?;
        let deleted = concurrently(due.iter().map(|read| store.delete_wake_up_if_unchanged(read))).await?;
        // Whoever renewed it has sent no message of their own.
        let renewed = due.iter().zip(deleted).find(|(read, is_deleted)| read.is_followed() && !is_deleted);
        Ok(Looked { next: renewed.map(|(read, _)| read.wake_up.look).or(next_message), ..looked })
    }

    /// Closes a period that ends now. The buffer's wake-ups stay, and finish the work if this dies.
    pub(crate) async fn flush(&self, buffer: &BufferId) -> Result<Option<Digest>> {
        Ok(self.close(buffer, Occasion::Flush, &Pace::unlimited()).await?.digest)
    }

    async fn close(&self, buffer: &BufferId, occasion: Occasion, pace: &Pace) -> Result<Looked> {
        let Services { store, clock, config, channels, .. } = self;
        // A buffer on a channel of a later release waits for that release.
        channels.get(buffer.channel)?;
        for _ in 0..TRIES {
            let (contents, recipient) = futures::try_join!(store.read_buffer(buffer), self.recipient_of(buffer))?;
            // Its rows are about to be removed, and no new ones may appear.
            if recipient.erasing {
                return Ok(Looked { is_erasing: true, ..Looked::default() });
            }
            let BufferContents { head, fresh, mut closed } = contents;
            let is_held = occasion != Occasion::Flush && !fresh.is_empty() && self.held_for(&head).await?.is_some();
            let now = clock.now();
            self.keep_events_of(&fresh, now).await?;

            let periods = closed.iter().map(|(digest, _)| digest.period).collect();
            let open = OpenBuffer { head: head.clone(), entries: fresh, closed: periods, is_held };
            let plan = plan_close(&Window::of(buffer, &recipient, config), open, occasion, now);
            let mut made = None;
            if let Some((period, taken)) = plan.close {
                let Some((digest, manifest)) = self.commit(buffer, &recipient, &head, period, taken, now).await? else {
                    continue;
                };
                made = Some(digest.clone());
                closed.push((digest, manifest.lines));
            }
            for (digest, lines) in closed.iter().filter(|(_, lines)| !lines.is_empty()) {
                self.dispatch(digest).await;
                for lines in lines.chunks(SETTLED_AT_ONCE) {
                    let spilled = lines.iter().filter(|line| line.outcome == Outcome::Spilled).count();
                    pace.wait_for(lines.len() + spilled + lines.len() / units::LINES_IN_A_UNIT).await;
                    self.settle(digest, lines, &recipient).await?;
                }
            }
            return Ok(Looked { digest: made, next: plan.next_look, is_erasing: false });
        }
        Err(StoreError::Contended.into())
    }

    /// Why the buffer's last digest waits for its provider to work again, if it does.
    pub(crate) async fn held_for(&self, head: &Head) -> Result<Option<Reason>> {
        let Some(token) = &head.last else { return Ok(None) };
        match self.store.digest(token).await {
            Ok(Some(Stored { value: last, .. })) if !last.state().has_ended() => {
                self.channels.get(last.buffer.channel)?.held_for(self, &last).await
            }
            Err(error) if error.is_transient() => Err(error.into()),
            // A damaged digest harms no later one.
            _ => Ok(None),
        }
    }

    /// `None` if someone else has closed the buffer since `head` was read.
    async fn commit(
        &self,
        buffer: &BufferId,
        recipient: &Recipient,
        head: &Head,
        period: Period,
        entries: Vec<Entry>,
        now: Timestamp,
    ) -> Result<Option<(Digest, Manifest)>> {
        let Services { store, config, metrics, .. } = self;
        let profile = config.profile(&buffer.profile);
        let markers = self.markers(buffer, recipient, &entries.iter().collect::<Vec<_>>()).await?;
        let manifest = Manifest::fold(entries, &markers, profile, period.cadence);
        let stored_as = store.put_manifest(&buffer.recipient, &manifest, Digest::expiry(&manifest, now)).await?;
        let digest = Digest::close(buffer.clone(), period, &manifest, stored_as, now)?;
        if !store.commit(head, &digest).await? {
            return Ok(None);
        }
        if recipient.email.is_some()
            && !recipient.is_findable
            && let Err(error) = store.change_recipient(&recipient.id, |_| {}).await
        {
            tracing::warn!(%error, "a recipient cannot be found by its address yet");
        }
        metrics.count(Metric::SpilledEvents, digest.count(Outcome::Spilled));
        metrics.count(Metric::QuarantinedEvents, digest.count(Outcome::Quarantined));
        if digest.count(Outcome::Quarantined) > 0 {
            tracing::error!(token = %digest.token, "unreadable entries were quarantined");
        }
        Ok(Some((digest, manifest)))
    }

    /// A digest has a wake-up time of its own, so a failure here only delays it.
    async fn dispatch(&self, digest: &Digest) {
        if digest.state() == State::Closed
            && let Err(error) = self.queues.enqueue(digest.queue(), &digest.token).await
        {
            tracing::warn!(token = %digest.token, %error, "the digest will be enqueued later");
        }
    }

    /// Takes a digest's entries out of its buffer, but first puts those that spilled into the weekly one.
    async fn settle(&self, digest: &Digest, lines: &[Line], recipient: &Recipient) -> Result<(), StoreError> {
        let Services { store, clock, config, .. } = self;
        let weekly = digest.buffer.overflow();
        let spilled = lines.iter().filter(|line| line.outcome == Outcome::Spilled).map(|line| &line.entry);
        let spilled: Vec<_> =
            spilled.map(|entry| (weekly.clone(), entry.with_id(entry.id.spilled_at(digest.period.cutoff)))).collect();
        if !spilled.is_empty() {
            store.put_entries(spilled).await?;
            store.put_wake_ups(&[WakeUp::next(weekly, recipient, config, clock.now())]).await?;
        }
        store.delete_entries(&digest.buffer, lines).await
    }

    /// An entry only points to its event, so an event that has waited long is given more time.
    pub(crate) async fn keep_events_of(&self, entries: &[Entry], now: Timestamp) -> Result<(), StoreError> {
        let at_risk =
            |entry: &&Entry| entry.event_expiry(&self.config).is_some_and(|at| retention::may_expire_waiting(at, now));
        let ids = entries.iter().filter(at_risk).map(|entry| &entry.id.event).collect();
        self.store.keep_events(ids, retention::extended(now)).await
    }
}

//! Carrying a failed digest's events into the next period. Its token is never dispatched again.

use std::collections::BTreeSet;

use axum::Json;
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::json;
use sheaf_aws::{
    Services,
    store::{Cursor, Listing, Stored, concurrently},
};
use sheaf_core::{
    buffer::{Token, WakeUp},
    digest::{Digest, Reason, State},
    retention,
};

use super::{Named, summary};
use crate::{Answer, Api, Problem, Shared, caller::Operator, input::Body};

/// After this a bulk request starts no new page, and answers with a cursor.
const TIME_BOX: SignedDuration = SignedDuration::from_secs(10);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct One {
    #[serde(default)]
    force: bool,
    #[serde(default)]
    flush: bool,
}

pub async fn carry_over(api: Shared, Named(digest): Named, body: Body) -> Answer {
    let One { force, flush } = body.json()?;
    let digest = api.carry(digest, force).await?;
    if flush {
        api.cutoff.flush(&digest.buffer).await.map_err(Problem::unavailable)?;
    }
    Ok(Json(summary(&digest)))
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Bulk {
    since: Option<Timestamp>,
    reason: Option<Reason>,
    force: bool,
    flush: bool,
    dry_run: bool,
    cursor: Option<Cursor>,
}

pub async fn carry_over_all(api: Shared, _: Operator, body: Body) -> Answer {
    let Services { store, clock, .. } = &api.services;
    let bulk: Bulk = body.json()?;
    let (listing, started) = (Listing::FailedSince(bulk.since.unwrap_or(Timestamp::MIN)), clock.now());
    let mut cursor = bulk.cursor;
    let (mut carried, mut need_force): (Vec<Token>, Vec<Token>) = Default::default();
    let mut buffers = BTreeSet::new();
    loop {
        let page = store.list_digests(listing, cursor.as_ref()).await?;
        let matching = page.items.into_iter().filter(|digest| {
            digest.state() == State::Failed
                && bulk.reason.is_none_or(|reason| digest.reason == Some(reason))
                && !digest.carried.is_some_and(|carried| carried.done)
        });
        let (ready, unknown): (Vec<Digest>, _) =
            matching.partition(|digest| bulk.force || digest.carried.is_some() || !digest.outcome_is_unknown());
        need_force.extend(unknown.into_iter().map(|digest| digest.token));
        if !bulk.dry_run {
            concurrently(ready.iter().map(|digest| api.carry_if_still_failed(&digest.token, bulk.force))).await?;
            buffers.extend(ready.iter().map(|digest| digest.buffer.clone()));
        }
        carried.extend(ready.into_iter().map(|digest| digest.token));
        cursor = page.next_cursor;
        if cursor.is_none() || clock.now() >= started + TIME_BOX {
            break;
        }
    }
    // At the end, so that someone whose digests failed three days running gets one mail.
    if bulk.flush {
        concurrently(buffers.iter().map(|buffer| api.cutoff.flush(buffer))).await.map_err(Problem::unavailable)?;
    }
    Ok(Json(json!({"carried": carried, "need_force": need_force, "dry_run": bulk.dry_run, "next_cursor": cursor})))
}

impl Api {
    async fn carry_if_still_failed(&self, token: &Token, force: bool) -> Result<(), Problem> {
        match self.services.store.digest(token).await? {
            Some(digest) if digest.value.state() == State::Failed => self.carry(digest, force).await.map(drop),
            _ => Ok(()),
        }
    }

    /// The digest is marked before any entry is written and again after, so a repeat finishes what died half-way.
    async fn carry(&self, digest: Stored<Digest>, force: bool) -> Result<Digest, Problem> {
        let Services { store, clock, config, .. } = &self.services;
        let begin = |digest: &mut Digest| digest.begin_carry_over(force, clock.now()).map_err(Problem::from);
        let stored = store.change_digest(digest, begin).await?;
        let digest = &stored.value;
        let Some(carried) = digest.carried.filter(|carried| !carried.done) else { return Ok(stored.value) };

        let (manifest, recipient) =
            futures::try_join!(store.manifest(&digest.manifest), store.recipient_or_unknown(&digest.buffer.recipient))?;
        store
            .keep_events(manifest.shown().map(|entry| &entry.id.event).collect(), retention::extended(clock.now()))
            .await?;
        let entries = manifest.shown().map(|entry| entry.with_id(entry.id.carried(&digest.token, carried.at)));
        store.put_entries(entries.map(|entry| (digest.buffer.clone(), entry)).collect()).await?;
        store
            .put_wake_ups(BTreeSet::from([WakeUp::next(digest.buffer.clone(), &recipient, config, clock.now())]))
            .await?;

        let finish = |digest: &mut Digest| {
            digest.finish_carry_over(clock.now());
            Ok::<_, Problem>(())
        };
        Ok(store.change_digest(stored, finish).await?.value)
    }
}

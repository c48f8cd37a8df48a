//! `POST /v1/events`.
//!
//! A 201 means that every accepted event is stored and is in all its buffers. Every write can be repeated, so after
//! any other outcome the caller sends the same request again.

mod admit;
mod buffer;
mod poster;

use std::collections::BTreeMap;

pub use admit::PerAddress;
use axum::{
    Extension, Json,
    http::{HeaderMap, StatusCode, Uri},
};
use poster::Poster;
pub use poster::browser_source;
use serde::Serialize;
use sheaf_aws::{
    Services,
    clock::next_request,
    metrics::Metric,
    store::{StoreError, Tally, concurrently},
};
use sheaf_core::{
    event::{Event, EventId},
    intake::{Batch, Candidate, Code, Intake, Rejection},
    limits,
    marker::Seen,
    retention,
};

use crate::{Api, ClientAddress, Problem, Shared, input::Body};

#[derive(Default, Serialize)]
pub struct Results {
    accepted: usize,
    duplicates: usize,
    rejected: Vec<Rejection>,
}

/// For each id, the event that is stored under it or is about to be. `None` if that row is damaged.
type Truth = BTreeMap<EventId, Option<Event>>;

pub async fn post(
    api: Shared,
    address: Option<Extension<ClientAddress>>,
    uri: Uri,
    headers: HeaderMap,
    body: Result<Body, Problem>,
) -> Result<(StatusCode, Json<Results>), Problem> {
    let Services { store, clock, config, metrics } = &api.services;
    let (now, request) = (clock.now(), next_request());
    let poster = Poster::identify(&api, &uri, &headers, address.map(|address| address.0)).await?;
    let mut intake = Intake { config, source_name: poster.name, source: poster.source, now, request, sent_at: None };
    let body = api.count_if_refused(&poster, body, now).await?;
    let (batch, candidates, rejected) = api.count_if_refused(&poster, judge(&body, &mut intake), now).await?;

    // The first event with an id is the one to store, and any other is held against whatever is stored in the end.
    let mut firsts: BTreeMap<EventId, &Event> = BTreeMap::new();
    for candidate in &candidates {
        firsts.entry(candidate.event.key()).or_insert(&candidate.event);
    }
    let (tracked, notifying): (Vec<&Event>, Vec<&Event>) = firsts.into_values().partition(|e| e.recipients.is_empty());

    let tracked_ids: Vec<EventId> = tracked.iter().map(|event| event.key()).collect();
    let admit = api.admit(&poster, &batch, now);
    let look_up = async { Ok(futures::try_join!(store.events(&tracked_ids), api.viewer(&poster, &batch, now))?) };
    // Reading a key took a round, which is made up for here. Without one, nothing is read for a request over its limit.
    let (admission, (mut truth, viewer)) = if poster.has_key {
        let (admission, found) = futures::join!(admit, look_up);
        (admission?, found.map_err(|error: StoreError| Problem::from(error))?)
    } else {
        (admit.await?, look_up.await?)
    };

    let new_tracked: Vec<&Event> = tracked.into_iter().filter(|event| !truth.contains_key(&event.key())).collect();
    truth.extend(new_tracked.iter().map(|event| (event.key(), Some((*event).clone()))));
    let stored = concurrently(notifying.iter().map(|event| store.put_event_if_absent(event))).await?;
    truth.extend(notifying.iter().map(|event| event.key()).zip(stored));

    let mut results = Results { rejected, ..Results::default() };
    let agreeing = results.sort_out(&candidates, &truth);
    let may_mark = |event: &&Event| poster.has_key || (viewer.is_some() && event.user_id == viewer);
    let stored_events = agreeing.iter().filter_map(|candidate| truth[&candidate.event.key()].as_ref());
    let seen: Vec<Seen> = stored_events.filter(may_mark).flat_map(|event| Seen::by(event, config)).collect();

    let outcome =
        Tally { duplicates: results.duplicates as i64, rejected: results.rejected.len() as i64, ..Tally::default() };
    let (written, ()) = futures::join!(
        async {
            futures::try_join!(
                store.put_events(&new_tracked),
                store.mark_seen(&seen, retention::marker(config.longest_retention(), now)),
                api.buffer(&agreeing, &truth, now),
            )
        },
        api.amend_tally(&poster, &admission, outcome, now),
    );
    written?;
    metrics.count(Metric::RejectedEvents, results.rejected.len());
    Ok((StatusCode::CREATED, Json(results)))
}

fn judge<'a>(body: &'a Body, intake: &mut Intake) -> Result<(Batch<'a>, Vec<Candidate>, Vec<Rejection>), Problem> {
    let batch: Batch = body.json()?;
    Problem::check_count("events", batch.events.len(), limits::EVENTS_PER_REQUEST)?;
    intake.sent_at = batch.sent_at;
    let (mut candidates, mut rejected) = (Vec::new(), Vec::new());
    for (index, json) in batch.events.iter().enumerate() {
        match intake.judge(index, json) {
            Ok(candidate) => candidates.push(candidate),
            Err(rejection) => rejected.push(rejection),
        }
    }
    let deliveries = candidates.iter().map(|Candidate { event, .. }| event.recipients.len() * event.routes.len()).sum();
    Problem::check_count("deliveries", deliveries, limits::DELIVERIES_PER_REQUEST)?;
    Ok((batch, candidates, rejected))
}

impl Results {
    /// Counts each candidate, and gives those that are the stored event or a repeat of it.
    fn sort_out<'a>(&mut self, candidates: &'a [Candidate], truth: &Truth) -> Vec<&'a Candidate> {
        let mut agreeing = Vec::new();
        for candidate in candidates {
            let event = &candidate.event;
            let Some(stored) = truth[&event.key()].as_ref().filter(|stored| stored.is_repeated_by(event)) else {
                self.rejected.push(Rejection {
                    index: event.arrival.place.into(),
                    id: Some(event.id.clone()),
                    code: Code::IdConflict,
                    detail: "this id belongs to an event with another name or other recipients".to_owned(),
                });
                continue;
            };
            // The arrival is unique to this request, so a put that lost to its own retry still counts as accepted.
            *(if stored.arrival == event.arrival { &mut self.accepted } else { &mut self.duplicates }) += 1;
            agreeing.push(candidate);
        }
        self.rejected.sort_by_key(|rejection| rejection.index);
        agreeing
    }
}

impl Api {
    /// The recipient that a browser has proved itself to be, if any.
    async fn viewer(
        &self,
        poster: &Poster<'_>,
        batch: &Batch<'_>,
        now: jiff::Timestamp,
    ) -> Result<Option<String>, StoreError> {
        match &batch.recipient_token {
            Some(token) if !poster.has_key => self.services.store.recipient_of_token(token, now).await,
            _ => Ok(None),
        }
    }
}

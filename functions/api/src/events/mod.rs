//! Questions about stored events, and their retraction.

mod trace;

use std::collections::BTreeSet;

use axum::Json;
use jiff::{civil::Date, tz::Offset};
use serde::Deserialize;
use serde_json::json;
use sheaf_aws::Services;
use sheaf_core::{event::EventId, limits, retention};
pub use trace::trace;

use crate::{
    Answer, Problem, Shared,
    caller::{KeyHolder, Operator, Server},
    input::{Body, Id, Query},
};

/// Each id once, in the order given.
fn event_ids(source: &str, ids: Vec<Id>) -> Result<Vec<EventId>, Problem> {
    Problem::check_count("ids", ids.len(), limits::IDS_PER_REQUEST)?;
    let mut given = BTreeSet::new();
    let ids = ids.into_iter().filter(|id| given.insert(id.0.clone()));
    Ok(ids.map(|id| EventId { source: source.to_owned(), id: id.0 }).collect())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Lookup {
    source: Option<Id>,
    ids: Vec<Id>,
}

pub async fn lookup(api: Shared, caller: KeyHolder, body: Body) -> Answer {
    let Lookup { source, ids } = body.json()?;
    let ids = event_ids(&caller.source(source)?, ids)?;
    let stored = api.services.store.stored_among(&ids).await?;
    let those = |found| ids.iter().filter(|id| stored.contains(id) == found).map(|id| &id.id).collect::<Vec<_>>();
    Ok(Json(json!({"found": those(true), "missing": those(false)})))
}

/// An unknown field is refused: a misspelt `recipient` would withdraw the events from everyone.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Retraction {
    ids: Vec<Id>,
    recipient: Option<Id>,
}

pub async fn retract(api: Shared, Server(source): Server, body: Body) -> Answer {
    let Services { store, clock, config, .. } = &api.services;
    let Retraction { ids, recipient } = body.json()?;
    let (ids, now) = (event_ids(&source, ids)?, clock.now());
    let expires = retention::marker(config.longest_retention(), now);
    store.retract(&ids, recipient.as_ref().map(Id::as_str), expires).await?;
    Ok(Json(json!({"retracted": ids.len()})))
}

#[derive(Deserialize)]
pub struct WhichDay {
    source: Id,
    day: Option<Date>,
}

pub async fn stats(api: Shared, _: Operator, Query(which): Query<WhichDay>) -> Answer {
    let Services { store, clock, config, .. } = &api.services;
    let (source, day) = (which.source.0, which.day.unwrap_or_else(|| Offset::UTC.to_datetime(clock.now()).date()));
    let stats = store.stats(&source, day).await?;
    // A source that has left the config still has its past, but a misspelt one must not look like a quiet one.
    if !config.sources.contains_key(&source) && stats.counted.requests == 0 {
        return Err(Problem::not_found(format!("there is no source {source:?}")));
    }
    Ok(Json(json!(stats)))
}

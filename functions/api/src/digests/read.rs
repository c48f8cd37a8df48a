//! Lists of digests, and one digest in full.

use axum::Json;
use serde::Deserialize;
use serde_json::{Value, json};
use sheaf_aws::{
    Services,
    store::{Cursor, Listing, Page, StoreError, concurrently},
};
use sheaf_core::{
    buffer::BufferId,
    digest::{Digest, State},
    fold::{Line, Manifest, Outcome},
};

use super::{Named, summary};
use crate::{
    Answer, Api, Problem, Shared,
    caller::Operator,
    input::{Id, Query},
};

/// A sparse filter reads this many pages before it answers with none and a cursor.
const PAGES_SEARCHED: usize = 10;
/// With ids of the greatest length, this many lines and a spill record still fit in Lambda's 6 MB.
const LINES_PER_ANSWER: usize = 2_000;

#[derive(Deserialize)]
pub struct Filter {
    recipient: Option<Id>,
    state: Option<State>,
    /// Only the buffers that could not be closed.
    #[serde(default)]
    stuck: bool,
    cursor: Option<Cursor>,
}

pub async fn list(api: Shared, _: Operator, Query(filter): Query<Filter>) -> Answer {
    let store = &api.services.store;
    let (recipient, cursor) = (filter.recipient.as_ref().map(Id::as_str), filter.cursor);
    let only_buffers = filter.stuck || filter.state == Some(State::Buffering);
    let buffers = match recipient {
        Some(recipient) if only_buffers || (filter.state.is_none() && cursor.is_none()) => {
            Page { items: store.open_buffers(recipient).await?, next_cursor: None }
        }
        None if only_buffers => store.list_buffers(filter.stuck, cursor.as_ref()).await?,
        _ => Page { items: Vec::new(), next_cursor: None },
    };
    let views = concurrently(buffers.items.iter().map(|buffer| api.view_buffer(buffer))).await?;
    let mut digests: Vec<Value> =
        views.into_iter().flatten().filter(|view| !filter.stuck || !view["stuck"].is_null()).collect();
    let mut next_cursor = buffers.next_cursor;
    if !only_buffers {
        let page = api.search(recipient, filter.state, cursor).await?;
        digests.extend(page.items.iter().map(summary));
        next_cursor = page.next_cursor;
    }
    Ok(Json(json!({"digests": digests, "next_cursor": next_cursor})))
}

impl Api {
    async fn search(
        &self,
        recipient: Option<&str>,
        state: Option<State>,
        mut cursor: Option<Cursor>,
    ) -> Result<Page<Digest>, StoreError> {
        let listing = match (recipient, state) {
            (Some(recipient), _) => Listing::OfRecipient(recipient),
            (None, Some(State::Failed)) => Listing::FailedSince(jiff::Timestamp::MIN),
            (None, Some(state)) if !state.has_ended() => Listing::Unfinished,
            (None, _) => Listing::All,
        };
        let mut items = Vec::new();
        for _ in 0..PAGES_SEARCHED {
            let page = self.services.store.list_digests(listing, cursor.as_ref()).await?;
            items.extend(page.items.into_iter().filter(|digest| state.is_none_or(|state| digest.state() == state)));
            cursor = page.next_cursor;
            if cursor.is_none() || items.len() >= 100 {
                break;
            }
        }
        Ok(Page { items, next_cursor: cursor })
    }

    /// An open buffer, in the shape of a digest. One that is stuck shows as much as can be read of it.
    async fn view_buffer(&self, buffer: &BufferId) -> Result<Option<Value>, StoreError> {
        let Services { store, clock, config, .. } = &self.services;
        let wake_ups = store.wake_ups_of(buffer).await?;
        // After a change of the config, the buffer is not looked at before the wake-up that the old one gave it.
        let first_look = wake_ups.first().map(|first| first.wake_up.at);
        let stuck = wake_ups.into_iter().find_map(|wake_up| wake_up.stuck);
        let read = match futures::try_join!(store.read_buffer(buffer), store.recipient_or_unknown(&buffer.recipient)) {
            Ok((contents, _)) if contents.fresh.is_empty() && stuck.is_none() => return Ok(None),
            Err(error) if stuck.is_none() => return Err(error),
            read => read.ok(),
        };
        let schedule = read.as_ref().map(|(_, recipient)| recipient.schedule(config, buffer));
        Ok(Some(json!({
            "token": null,
            "recipient": buffer.recipient,
            "profile": buffer.profile,
            "channel": buffer.channel,
            "lane": buffer.lane,
            "cadence": schedule.map(|schedule| schedule.cadence),
            "cutoff": schedule.map(|schedule| schedule.next(clock.now())).max(first_look),
            "state": State::Buffering,
            "reason": null,
            "attempts": 0,
            "render_hash": null,
            "counts": read.as_ref().map_or(json!({}), |(contents, _)| json!({"pending": contents.fresh.len()})),
            "stuck": stuck,
        })))
    }
}

#[derive(Deserialize)]
pub struct FromLine {
    #[serde(default)]
    cursor: usize,
}

pub async fn get(api: Shared, Named(digest): Named, Query(FromLine { cursor }): Query<FromLine>) -> Answer {
    let (store, digest) = (&api.services.store, digest.value);
    let (manifest, output) = futures::join!(store.manifest(&digest.manifest), store.output(&digest));
    let (manifest, damage) = match manifest {
        Ok(manifest) => (manifest, None),
        // The history is what the operator needs most then.
        Err(error @ (StoreError::Missing(_) | StoreError::Unreadable(_))) => {
            (Manifest::default(), Some(error.to_string()))
        }
        Err(error) => return Err(error.into()),
    };
    let rest = manifest.lines.get(cursor..).ok_or_else(|| Problem::bad_request("the cursor is past the manifest"))?;
    let lines = &rest[..rest.len().min(LINES_PER_ANSWER)];

    let line = |Line { entry, outcome }: &Line| {
        let event = &entry.id.event;
        json!({"source": event.source, "id": event.id, "outcome": outcome, "carried_from": entry.id.carried_from})
    };
    let spilled = lines.iter().filter(|line| line.outcome == Outcome::Spilled).map(|line| &line.entry.id.event);
    let spill = json!({
        "reason": "max_buffer_events",
        "from": digest.token,
        "to": digest.buffer.overflow(),
        "count": digest.count(Outcome::Spilled),
        "events": spilled.collect::<Vec<_>>(),
    });

    let mut view = summary(&digest);
    view["history"] = json!(digest.history);
    view["manifest"] = lines.iter().map(line).collect();
    view["spill"] = if digest.count(Outcome::Spilled) > 0 { spill } else { Value::Null };
    view["output"] = json!(output?);
    view["damage"] = json!(damage);
    view["next_cursor"] = json!((lines.len() < rest.len()).then(|| (cursor + lines.len()).to_string()));
    Ok(Json(view))
}

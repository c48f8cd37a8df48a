//! Markers of what has been seen or retracted.

use std::collections::BTreeMap;

use aws_sdk_dynamodb::types::AttributeValue;
use futures::TryStreamExt;
use jiff::Timestamp;
use sheaf_core::{
    buffer::{BufferId, Entry},
    config::Profile,
    event::EventId,
    marker::{Markers, Seen},
};

use super::{
    Result, Store,
    calls::{concurrently, failed, rows},
    layout,
    row::{FORMAT, FORMAT_ATTRIBUTE, Row, number},
    table::TTL,
};

/// The recipients that an event is withdrawn from, as a set.
const WITHDRAWN_FROM: &str = "withdrawn_from";
/// No id has a control character, so this one is free to stand for everyone.
const EVERYONE: &str = "\u{1}";

impl Store {
    pub async fn mark_seen(&self, seen: &[Seen], expires: Timestamp) -> Result<()> {
        let by_key: BTreeMap<_, _> = seen.iter().map(|seen| (layout::seen(seen), seen)).collect();
        self.put_all(by_key.iter().map(|(key, seen)| Row::holding(key, seen).expiring(expires)).collect::<Vec<_>>())
            .await
    }

    /// Withdraws the events from one recipient, or from everyone. They need not have arrived yet.
    pub async fn retract(&self, ids: &[EventId], recipient: Option<&str>, expires: Timestamp) -> Result<()> {
        let retract = async |id: &EventId| {
            let call = (self.update(&layout::retraction(id)))
                .update_expression(format!(
                    "ADD {WITHDRAWN_FROM} :who SET {FORMAT_ATTRIBUTE} = :format, {TTL} = :expires"
                ))
                .expression_attribute_values(":who", AttributeValue::Ss(vec![recipient.unwrap_or(EVERYONE).to_owned()]))
                .expression_attribute_values(":format", number(FORMAT))
                .expression_attribute_values(":expires", number(expires.as_second()));
            call.send().await.map(drop).map_err(|error| failed("UpdateItem", &error))
        };
        concurrently(ids.iter().map(retract)).await.map(drop)
    }

    /// The markers that could clear any of `entries`.
    pub async fn markers(&self, buffer: &BufferId, profile: &Profile, entries: &[&Entry]) -> Result<Markers> {
        let mut markers = Markers::default();
        for entries in entries.chunks(3_200) {
            let ids: Vec<EventId> = entries.iter().map(|entry| entry.id.event.clone()).collect();
            for (id, row) in self.rows_of_events(&ids, layout::retraction, None).await? {
                let from =
                    row.0.get(WITHDRAWN_FROM).and_then(|set| set.as_ss().ok()).ok_or_else(|| row.unreadable())?;
                if from.iter().any(|who| who == EVERYONE || *who == buffer.recipient) {
                    markers.retracted.insert(id);
                }
            }
        }
        let earliest = entries.iter().filter_map(|entry| Some(entry.traits.as_ref()?.arrival.at)).min();
        if let Some(since) = earliest.filter(|_| !profile.seen_on.is_empty()) {
            let mut rows = rows(self.query(None, layout::seen_since(buffer, since)));
            while let Some(row) = rows.try_next().await? {
                row.value_if_sound()?.into_iter().for_each(|seen| markers.add_seen(seen));
            }
        }
        Ok(markers)
    }
}

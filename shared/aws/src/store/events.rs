//! Events.

use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_dynamodb::types::Select;
use futures::TryStreamExt;
use jiff::{Timestamp, civil::Date, tz::Offset};
use sheaf_core::event::{Event, EventId};

use super::{
    Result, Store, StoreError,
    calls::{concurrently, conditional, pages},
    layout::{self, List},
    row::{Row, number, text},
    table::{DAY, TTL},
};

fn row(event: &Event) -> Row {
    let day = Offset::UTC.to_datetime(event.arrival.at).date();
    let row = Row::holding(&layout::event(&event.key()), event)
        .expiring(event.expires)
        .listed(List::Events(&event.source, day), event.arrival.at);
    match &event.user_id {
        Some(user_id) => row.with(DAY.projects, text(user_id)),
        None => row,
    }
}

impl Store {
    /// Those of the events that are stored. One whose row is damaged is `None`.
    pub async fn events(&self, ids: &[EventId]) -> Result<BTreeMap<EventId, Option<Event>>> {
        let rows = self.rows_of_events(ids, layout::event, None).await?;
        rows.into_iter().map(|(id, row)| Ok((id, row.value_if_sound()?))).collect()
    }

    pub async fn stored_among(&self, ids: &[EventId]) -> Result<BTreeSet<EventId>> {
        Ok(self.rows_of_events(ids, layout::event, Some("pk, sk")).await?.into_iter().map(|(id, _)| id).collect())
    }

    pub(super) async fn rows_of_events(
        &self,
        ids: &[EventId],
        key_of: fn(&EventId) -> layout::Key,
        only: Option<&str>,
    ) -> Result<Vec<(EventId, Row)>> {
        let ids: BTreeMap<_, _> = ids.iter().map(|id| (key_of(id), id)).collect();
        let rows = self.get_all(ids.keys().cloned().collect(), only).await?;
        Ok(rows.into_iter().filter_map(|row| Some(((*ids.get(&row.key())?).clone(), row))).collect())
    }

    /// Writes without a condition, so it is only for events that were just found absent and that mail no one.
    pub async fn put_events(&self, events: &[&Event]) -> Result<()> {
        self.put_all(events.iter().map(|event| row(event)).collect::<Vec<_>>()).await
    }

    /// Stores `event` unless its id is taken, and gives the one that is stored (`None` if its row is damaged).
    pub async fn put_event_if_absent(&self, event: &Event) -> Result<Option<Event>> {
        if self.put_if_absent(row(event)).await? {
            return Ok(Some(event.clone()));
        }
        self.get(&layout::event(&event.key())).await?.ok_or(StoreError::Missing("event"))?.value_if_sound()
    }

    /// Keeps those of the events that still exist until `until` at least.
    pub async fn keep_events(&self, ids: BTreeSet<&EventId>, until: Timestamp) -> Result<()> {
        let keep = async |id: &EventId| {
            let call = (self.update(&layout::event(id)))
                .update_expression(format!("SET {TTL} = :until"))
                .condition_expression(format!("{TTL} < :until"))
                .expression_attribute_values(":until", number(until.as_second()));
            conditional("UpdateItem", call.send().await).map(drop)
        };
        concurrently(ids.into_iter().map(keep)).await.map(drop)
    }

    /// Counts the rows of a source's events that arrived on a UTC day.
    pub async fn count_events(&self, source: &str, day: Date) -> Result<u64> {
        let shards = List::Events(source, day).shards(Timestamp::MIN, Timestamp::MAX).map(|shard| {
            let pages = pages(self.query(Some(&DAY), shard).select(Select::Count));
            pages.try_fold(0, |sum, (count, _)| std::future::ready(Ok(sum + u64::from(count.unsigned_abs()))))
        });
        Ok(concurrently(shards).await?.into_iter().sum())
    }
}

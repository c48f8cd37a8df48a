//! Brings a restored copy of the table up to date from the table that the stack has run on since.
//!
//! Most rows record what has happened, and the old table's stand: that is what keeps sent mail from going again. Settings
//! are what a restore is for, and the copy's stand. A row that the old table lacks stays, unless it was erased.

mod erased;

use std::collections::BTreeMap;

use aws_sdk_dynamodb::types::{PointInTimeRecoverySpecification, TimeToLiveSpecification, TimeToLiveStatus};
use futures::{Stream, StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use serde::de::IgnoredAny;
use sheaf_core::{
    digest::Digest,
    event::Event,
    job::{ExpiryJob, Work},
    recipient::Recipient,
};

use super::{
    Result, Store,
    calls::failed,
    layout::{self, Key},
    recipients,
    row::Row,
    run_rows,
    table::TTL,
};

/// Parts of a table that are read side by side.
const SEGMENTS: i32 = 8;
/// Kinds of row in which the copy's stands if it has one.
const SETTINGS: [&str; 4] = ["tenant", "subscriber", "subscription", "configs"];

#[derive(Debug, Default)]
pub struct Restored {
    pub brought: usize,
    pub unreadable: usize,
    /// People who were erased after the copy was made, and of whom it had anything.
    pub erased: usize,
}

impl Store {
    /// No stack may run on either table meanwhile. Erasures come first, since their rows then say that they are done.
    pub async fn catch_up_with(&self, old: &Store) -> Result<Restored> {
        let mut restored = Restored { erased: self.remove_the_erased(old).await?, ..Restored::default() };
        self.remove_what_is_read(old).await?;
        let mut pages = old.scan();
        while let Some(rows) = pages.try_next().await? {
            let (sound, damaged): (Vec<Row>, Vec<Row>) = rows.into_iter().partition(is_sound);
            let copied = self.rows_like(&sound).await?;
            let changed: Vec<Row> = sound.into_iter().filter_map(|row| merged(copied.get(&row.key()), row)).collect();
            restored.brought += changed.len();
            restored.unreadable += damaged.len();
            self.put_all(changed).await?;
        }
        Ok(restored)
    }

    /// Removes each note of unread items that have been read since.
    async fn remove_what_is_read(&self, old: &Store) -> Result<()> {
        let mut pages = self.scan();
        while let Some(rows) = pages.try_next().await? {
            self.delete_all(old.read_since(&rows).await?).await?;
        }
        Ok(())
    }

    /// Those of the rows that note unread items, where this table has the items and no such note.
    async fn read_since(&self, rows: &[Row]) -> Result<Vec<Key>> {
        let notes = rows.iter().map(Row::key).filter(|key| key.kind() == "unread");
        let notes = notes.filter_map(|key| Some((layout::inbox_item(&layout::read_token(&key)?), key)));
        let notes = self.present(notes.collect::<Vec<_>>(), |(item, _)| item.clone()).await?;
        let kept = self.present(notes.iter().map(|(_, note)| note.clone()).collect::<Vec<_>>(), Key::clone).await?;
        Ok(notes.into_iter().map(|(_, note)| note).filter(|note| !kept.contains(note)).collect())
    }

    async fn rows_like(&self, rows: &[Row]) -> Result<BTreeMap<Key, Row>> {
        let found = self.get_all(rows.iter().map(Row::key).collect(), None).await?;
        Ok(found.into_iter().map(|row| (row.key(), row)).collect())
    }

    async fn delete_where(&self, is_chosen: impl Fn(&Row) -> bool) -> Result<()> {
        let mut pages = self.scan();
        while let Some(rows) = pages.try_next().await? {
            self.delete_all(rows.iter().filter(|row| is_chosen(row)).map(Row::key).collect::<Vec<_>>()).await?;
        }
        Ok(())
    }

    /// Every row, a page at a time and in no order.
    fn scan(&self) -> impl Stream<Item = Result<Vec<Row>>> + Unpin + use<> {
        let segments = (0..SEGMENTS).map(|segment| {
            let scan = self.client.scan().table_name(&self.table).consistent_read(true);
            let pages = scan.segment(segment).total_segments(SEGMENTS).into_paginator().send();
            stream::unfold(pages, async |mut pages| Some((pages.next().await?, pages))).boxed()
        });
        let rows = stream::select_all(segments).map_ok(|page| page.items.into_iter().flatten().map(Row).collect());
        rows.map_err(|error| failed("Scan", &error))
    }

    /// Gives a restored table the settings that `template.yaml` gives the stack's own, and a restore does not copy.
    pub async fn protect(&self) -> Result<()> {
        let (client, table) = (&self.client, &self.table);
        let expiry = client.describe_time_to_live().table_name(table).send().await;
        let expiry = expiry.map_err(|error| failed("DescribeTimeToLive", &error))?.time_to_live_description;
        // DynamoDB refuses to turn on what is on.
        if !matches!(
            expiry.and_then(|it| it.time_to_live_status),
            Some(TimeToLiveStatus::Enabled | TimeToLiveStatus::Enabling)
        ) {
            let expiry = TimeToLiveSpecification::builder().attribute_name(TTL).enabled(true).build().ok();
            let call = client.update_time_to_live().table_name(table).set_time_to_live_specification(expiry);
            call.send().await.map_err(|error| failed("UpdateTimeToLive", &error))?;
        }
        let recovery = PointInTimeRecoverySpecification::builder().point_in_time_recovery_enabled(true).build().ok();
        let call =
            client.update_continuous_backups().table_name(table).set_point_in_time_recovery_specification(recovery);
        call.send().await.map_err(|error| failed("UpdateContinuousBackups", &error))?;
        let described =
            client.describe_table().table_name(table).send().await.map_err(|error| failed("DescribeTable", &error))?;
        if described.table.and_then(|table| table.deletion_protection_enabled) != Some(true) {
            let call = client.update_table().table_name(table).deletion_protection_enabled(true);
            call.send().await.map_err(|error| failed("UpdateTable", &error))?;
        }
        Ok(())
    }
}

fn is_sound(row: &Row) -> bool {
    fn reads_as<T: serde::de::DeserializeOwned>(row: &Row) -> bool {
        !matches!(row.value_if_sound::<T>(), Ok(None))
    }
    match row.key().kind() {
        "run" => !matches!(run_rows::unpack(row), Err(super::StoreError::Unreadable(_))),
        "event" => reads_as::<Event>(row),
        "digest" => reads_as::<Digest>(row),
        "recipient" => reads_as::<Recipient>(row),
        _ => row.stored_size() == 0 || reads_as::<IgnoredAny>(row),
    }
}

/// What to write for a row of the old table, if anything.
fn merged(copy: Option<&Row>, old: Row) -> Option<Row> {
    let key = old.key();
    // It would go on deleting what a retention that was too short has left.
    if key.kind() == ExpiryJob::KIND {
        return None;
    }
    let Some(copy) = copy.filter(|copy| is_sound(copy)) else { return Some(old) };
    let row = match key.kind() {
        kind if SETTINGS.contains(&kind) => return None,
        "recipient" => {
            let (before, since): (Recipient, Recipient) = (copy.value().ok()?, old.value().ok()?);
            let mut after = before.clone();
            after.restore(&since.opt_outs());
            return (after != before).then(|| recipients::row(&after).revised());
        }
        "event" | "run" | "inbox" | "unread" if old.expiry() < copy.expiry() && copy.expiry() < Timestamp::MAX => {
            old.expiring(copy.expiry())
        }
        _ => old,
    };
    (row.0 != copy.0).then_some(row)
}

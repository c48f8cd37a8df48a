//! A restore in a schedule, as `docs/restore.md` has it: the table is copied while workers run, and later the stack is
//! paused, the copy is brought up to date, and the stack goes on from it.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use sheaf::local::{
    TABLE,
    aws::{Call, LocalAws, Reply},
};

use super::{audience, network::Network, script::Acknowledged};
use crate::restore::scannable;

/// For running functions to end.
const PAUSE: Duration = Duration::from_secs(180);

/// By key.
type Rows = BTreeMap<String, Value>;

pub struct Restore {
    copy_at: Timestamp,
    pause_at: Timestamp,
    copy: Option<Rows>,
    rng: Rng,
}

impl Restore {
    /// One schedule in eight has one. The copy is mostly made in the middle of a close.
    pub fn of(seed: u64, start: Timestamp) -> Option<Self> {
        let mut rng = Rng::with_seed(!seed);
        let after_a_cutoff = rng.choice([300, 1_500, 1_500, 60_000]).unwrap();
        let copy_at = start + SignedDuration::from_millis(60_000 * rng.i64(0..=4) + rng.i64(0..after_a_cutoff));
        let pause_at = copy_at + SignedDuration::from_secs(rng.choice([0, 20, 70, 200, 900, 4_200]).unwrap());
        (seed % 8 == 6).then_some(Self { copy_at, pause_at, copy: None, rng })
    }

    pub fn due(&self) -> Timestamp {
        if self.copy.is_none() { self.copy_at } else { self.pause_at }
    }

    /// Takes its next step. `None` once it is done.
    pub async fn step(mut self, network: &Network, acknowledged: &Mutex<Acknowledged>) -> Option<Self> {
        let Some(copy) = &self.copy else { return Some(Self { copy: Some(rows(&network.aws)), ..self }) };
        network.record().is_paused = true;
        tokio::time::sleep(PAUSE).await;

        // The stack's own table becomes the copy, and its rows move to another.
        let old = Arc::new(LocalAws::open(None, network.clock.clone()).unwrap());
        scannable(&old, usize::MAX).create_table().await.unwrap();
        let (present, loses_rows) = (rows(&network.aws), self.rng.bool());
        for (key, row) in &present {
            let is_unchanged = copy.get(key) == Some(row);
            // To have an inbox's row and lack its note of unread items is to have read them.
            let is_its_note = |other: &&String| {
                key.split_once("\"inbox#").is_some_and(|(partition, token)| {
                    other.starts_with(&format!("{partition}\"unread#")) && other.ends_with(token)
                })
            };
            let shows_reading = copy.keys().filter(is_its_note).any(|note| !present.contains_key(note));
            if loses_rows && is_unchanged && !key.contains("unread#") && self.rng.u8(..4) == 0 && !shows_reading {
                network.count("row lost before a restore");
            } else {
                write(&old, "PutItem", json!({"Item": row}));
            }
            if !is_unchanged {
                write(&network.aws, "DeleteItem", json!({"Key": key_of(row)}));
            }
        }
        for (_, row) in copy.iter().filter(|(key, row)| present.get(*key) != Some(row)) {
            write(&network.aws, "PutItem", json!({"Item": row}));
        }

        let old = scannable(&old, usize::MAX);
        if scannable(&network.aws, self.rng.usize(..60)).catch_up_with(&old).await.is_err() {
            network.count("restore interrupted");
        }
        assert_eq!(scannable(&network.aws, usize::MAX).catch_up_with(&old).await.unwrap().unreadable, 0);
        audience::note_restore(&mut acknowledged.lock().unwrap().changes, self.copy_at);
        network.count("restore");
        let mut record = network.record();
        (record.is_paused, record.changes) = (false, record.changes + 1);
        None
    }
}

fn key_of(row: &Value) -> Value {
    json!({"pk": row["pk"], "sk": row["sk"]})
}

fn rows(aws: &LocalAws) -> Rows {
    aws.dynamo.scan(TABLE, json!({})).unwrap().into_iter().map(|row| (key_of(&row).to_string(), row)).collect()
}

fn write(aws: &LocalAws, operation: &str, mut request: Value) {
    request["TableName"] = json!(TABLE);
    let reply = aws.answer(&Call { operation: operation.into(), body: request.to_string() });
    assert!(matches!(reply, Reply::Http { status: 200, .. }), "{reply:?}");
}

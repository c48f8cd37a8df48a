//! What a request or a job reads must follow its own work, and not all that is stored.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use serde_json::{Value, json};
use sheaf::local::aws::Reply;
use sheaf_core::{id::Mark, value::shard};

use crate::world::*;

/// With the rows that the store gave for it, and the keys that were looked up.
async fn reading<T>(world: &World, work: impl Future<Output = T>) -> (T, usize) {
    let rows = Arc::new(AtomicUsize::new(0));
    let counted = rows.clone();
    world.intercept(move |call, aws| {
        let reply = aws.answer(call);
        match (&*call.operation, &reply) {
            ("Query", Reply::Http { body, .. }) => counted.fetch_add(body.matches("\"pk\":").count(), Relaxed),
            ("GetItem" | "BatchGetItem", _) => counted.fetch_add(call.body.matches("\"pk\":").count(), Relaxed),
            _ => 0,
        };
        Some(reply)
    });
    let done = work.await;
    world.stop_intercepting();
    (done, rows.load(Relaxed))
}

/// For each such query since the calls were last taken.
fn manifest_rows_read(world: &World) -> Vec<usize> {
    let reads = world.take_calls().into_iter().filter(|call| call.body.contains("manifest#"));
    reads.map(|call| format!("{:?}", world.stack.aws.answer(&call)).matches("\\\"pk\\\":").count()).collect()
}

/// A field of each item of all pages.
async fn paged(world: &World, path: &str, list: &str) -> Vec<Value> {
    let (mut ids, mut cursor) = (Vec::new(), Some(String::new()));
    while let Some(from) = cursor {
        let page = world.get(&format!("{path}{from}"), OPERATOR).await.expect(200);
        ids.extend(page[list].as_array().unwrap().iter().map(|item| item["id"].clone()));
        cursor = page["next_cursor"].as_str().map(|cursor| format!("&cursor={cursor}"));
    }
    ids
}

#[tokio::test(start_paused = true)]
async fn pages_of_a_large_buffer_of_its_digest_and_of_its_events_each_read_their_own_rows() {
    const EVENTS: usize = 2_400;
    let world = World::new("cadence: weekly").await;
    for first in (0..EVENTS).step_by(400) {
        world.events((first..first + 400).map(|n| note(format!("{n:04}"), "ana"))).await;
    }
    let all: Vec<Value> = (0..EVENTS).map(|n| json!(format!("{n:04}"))).collect();
    let (ids, rows) = reading(&world, paged(&world, "/v1/pending?recipient=ana", "entries")).await;
    assert!(ids == all && rows < EVENTS + 20, "{rows}");
    let (ids, rows) = reading(&world, paged(&world, "/v1/pending?recipient=ana&latest=11", "entries")).await;
    assert!(ids == all[EVENTS - 11..] && rows < 20, "{ids:?} {rows}");
    for wrong in ["latest=0", "latest=256", "latest=1&cursor=entry"] {
        world.get(&format!("/v1/pending?recipient=ana&{wrong}"), OPERATOR).await.expect(400);
    }
    let (list, rows) = reading(&world, world.digests("recipient=ana&closed=true")).await;
    assert!(list == json!([]) && rows < 20, "{list} {rows}");
    let (ids, rows) = reading(&world, paged(&world, "/v1/events?source=backend", "events")).await;
    assert!(ids == all && rows <= EVENTS * 5 / 2, "{rows}");

    world.wait("7d").await;
    let path = format!("/v1/digests/{}?output=false", world.digest("ana").await["token"].as_str().unwrap());
    let (ids, rows) = reading(&world, paged(&world, &path, "manifest")).await;
    assert!(ids == all && rows <= EVENTS / 400 + 2 * 2, "{rows}");

    // Its manifest has six pages. One of them halves the search, and three are left.
    for id in ["0000", "1199", "1200", "2399"] {
        world.take_calls();
        assert_eq!(world.outcomes(id).await, json!(["included"]));
        assert_eq!(manifest_rows_read(&world), [1, 3]);
    }

    world.post("/v1/events/retract", SERVER, json!({"ids": ["0499", "0500", "2399"]})).await.expect(200);
    for (from, first, last, next) in
        [(0, "0000", "0498", true), (500, "0501", "0999", true), (2_000, "2000", "2398", false)]
    {
        let path = format!("{}?from={from}", link(&world.mail()[0], "d"));
        let (page, rows) = reading(&world, world.open(&path)).await;
        let shown: Vec<_> = page.text.split(">[").skip(1).map(|rest| &rest[..4]).collect();
        assert_eq!((shown[0], shown[shown.len() - 1], page.text.contains("Show the next")), (first, last, next));
        assert!(rows < 2 * 500 + 20, "{rows}");
        assert_eq!(manifest_rows_read(&world), [if next { 2 } else { 1 }]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_page_of_a_large_digest_gathers_merged_events_from_all_over_its_manifest() {
    let world = World::new("cadence: weekly, dedup_key: [properties.thread]").await;
    for first in (0..2_100).step_by(300) {
        world.events((first..first + 300).map(|n| on_thread(note(format!("{n:04}"), "ana"), n % 7))).await;
    }
    world.wait("7d").await;
    world.post("/v1/events/retract", SERVER, json!({"ids": ["2093", "0000", "0694"]})).await.expect(200);
    // Each thread has 300 places, latest first.
    let ids =
        |places: std::ops::Range<usize>| places.map(|place| format!("{:04}", (299 - place % 300) * 7 + place / 300));
    for (from, expected) in [(0, ids(1..299).chain(ids(300..500))), (500, ids(501..700).chain(ids(700..1_000)))] {
        world.take_calls();
        let page = world.open(&format!("{}?from={from}", link(&world.mail()[0], "d"))).await.text;
        let body = page.split_once("<h1").unwrap().1;
        assert_eq!(Vec::from_iter(body.split(">[").skip(1).map(|rest| &rest[..4])), Vec::from_iter(expected));
        assert_eq!(manifest_rows_read(&world), [2]);
    }

    world.post("/v1/erasures", SERVER, json!({"id": "ana"})).await.expect(202);
    world.wait("3m").await;
    assert_eq!(world.rows("manifest").len() + world.rows("listing").len(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_full_row_of_marks_stops_growing_and_further_ones_count_as_well() {
    let world = World::new("").await;
    let key = format!("erased#{}", shard(&Mark::of(&"ana".into()).0, 100));
    let marks: Vec<String> = (0..200).map(|n| format!("{n:016x}")).collect();
    world.put_row(json!({"pk": {"S": key}, "sk": {"S": "erased"}, "v": {"N": "1"}, "marks": {"SS": marks}}));
    let is_refused = async |id: &str| world.events([with(tracked(id), "user_id", "ana")]).await["accepted"] == 0;
    assert!(!is_refused("before").await);

    for id in ["ana", "bo"] {
        world.post("/v1/erasures", SERVER, json!({"id": id})).await.expect(202);
    }
    world.wait("10m").await;
    let mut rows: Vec<_> = world
        .rows("erased")
        .iter()
        .map(|row| (row["marks"]["SS"].as_array().map(Vec::len), row["v"]["N"].to_string()))
        .collect();
    rows.sort();
    assert_eq!(json!(rows), json!([[null, "\"2\""], [1, "\"1\""], [200, "\"2\""]]));
    assert!(is_refused("after").await);
    world.recipient(json!({"id": "ana"})).await;
    assert!(!is_refused("anew").await);
}

fn searches(world: &World) -> usize {
    world
        .take_calls()
        .iter()
        .filter(|call| call.body.contains("events#") && call.body.contains("\"Limit\":5000"))
        .count()
}

#[tokio::test(start_paused = true)]
async fn an_erasure_searches_only_the_days_that_had_requests() {
    let mut calls = Vec::new();
    for age in ["30d", "300d"] {
        let world = World::with_policy(policy(&format!("retention: 400d\n{}", config("")), &[])).await;
        // This one goes uncounted.
        world.intercept(|call, _| {
            (call.operation == "UpdateItem" && call.body.contains("stats#backend")).then(server_error)
        });
        world.events([with(tracked("old"), "user_id", "ana")]).await;
        world.stop_intercepting();
        world.wait(age).await;
        world.post("/v1/erasures", SERVER, json!({"id": "ana"})).await.expect(202);
        assert_eq!((world.rows("event").len(), searches(&world)), (1, 0));
        world.wait("10m").await;
        assert_eq!(world.rows("event").len(), 0);
        calls.push(searches(&world));
    }
    // Twelve shards, for that day of its source, and for today and yesterday of all three.
    assert_eq!(calls, [12 * 7; 2]);
}

#[tokio::test(start_paused = true)]
async fn erasures_that_come_during_a_long_search_share_the_next() {
    let world = World::new("").await;
    for day in 0..8 {
        world.events(["a", "b", "c"].map(|id| with(tracked(format!("{id}{day}")), "user_id", id))).await;
        world.wait("1d").await;
    }
    // Each day takes a minute to search.
    let clock = world.stack.clock.clone();
    world.intercept(move |call, _| {
        if call.body.contains("\"Limit\":5000") && call.body.contains("events#backend") && call.body.contains("#0\"") {
            clock.advance_to(sheaf_aws::clock::Clock::now(&*clock) + jiff::SignedDuration::from_secs(60));
        }
        None
    });
    world.take_calls();
    for id in ["a", "b", "c"] {
        world.post("/v1/erasures", SERVER, json!({"id": id})).await.expect(202);
        world.wait("55s").await;
    }
    world.wait("1h").await;
    assert_eq!((world.rows("event").len(), searches(&world)), (0, 2 * 12 * (7 + 2 * 3)));
}

#[tokio::test(start_paused = true)]
async fn a_trace_reads_no_other_entry_of_a_weekly_buffer() {
    let world = World::new("cadence: weekly").await;
    world.events((0..300).map(|n| note(n, "ana"))).await;
    let (trace, rows) = reading(&world, world.trace("150", "")).await;
    assert!(trace["outcomes"][0]["fate"] == "waiting" && rows < 20, "{rows}: {trace}");
}

//! Bringing a copy of the table up to date. `tests/deploy` walks the whole procedure.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use serde_json::{Value, json};
use sheaf::local::{
    TABLE,
    aws::{Call, LocalAws, Reply, sdk_through},
};
use sheaf_aws::store::{Restored, Store};

use crate::world::*;

const SETTINGS: &str = "channels: [email, in_app]";

/// The local stack refuses a Scan, since no function may make one. This store makes so many calls, and fails after that.
pub fn scannable(aws: &Arc<LocalAws>, calls: usize) -> Store {
    let (aws, made) = (aws.clone(), AtomicUsize::new(0));
    let sdk = sdk_through(move |call| {
        let reply = match &*call.operation {
            _ if made.fetch_add(1, Relaxed) >= calls => Reply::error(400, "ExpiredTokenException", ""),
            "Scan" if call.body.contains("\"Segment\":0") => {
                Reply::ok(json!({"Items": aws.dynamo.scan(TABLE, json!({})).unwrap()}))
            }
            "Scan" => Reply::ok(json!({"Items": []})),
            _ => aws.answer(&call),
        };
        Box::pin(std::future::ready(reply))
    });
    Store::new(&sdk, TABLE)
}

async fn copy_of(world: &World) -> World {
    let copy = World::new(SETTINGS).await;
    world.stack.aws.dynamo.scan(TABLE, json!({})).unwrap().into_iter().for_each(|row| copy.put_row(row));
    copy
}

async fn restore(copy: &World, old: &World) -> Restored {
    copy.set_clock(&old.now().to_string());
    scannable(&copy.stack.aws, usize::MAX).catch_up_with(&scannable(&old.stack.aws, usize::MAX)).await.unwrap()
}

fn lose(world: &World, kind: &str, part: &str) {
    for row in world.rows(kind).iter().filter(|row| format!("{}{}", row["pk"], row["sk"]).contains(part)) {
        let body = json!({"TableName": TABLE, "Key": {"pk": row["pk"], "sk": row["sk"]}}).to_string();
        world.stack.aws.answer(&Call { operation: "DeleteItem".into(), body });
    }
}

#[tokio::test(start_paused = true)]
async fn what_was_lost_comes_back_and_what_was_sent_since_does_not_go_again() {
    let old = World::new(SETTINGS).await;
    old.events(["ana", "bo", "cy", "di"].map(|id| note(id, id))).await;
    let copy = copy_of(&old).await;
    lose(&old, "entry", "bo");
    old.damage("event", "backend#cy");
    lose(&old, "wake", "cy");
    old.until(CUTOFF).await;
    assert_eq!(old.mailed_to(), json!({"ana": [["ana"]], "di": [["di"]]}));
    let unsubscribe = link(old.mail().iter().find(|mail| mail.to.starts_with("di")).unwrap(), "u");
    assert_eq!(old.submit(&unsubscribe, "List-Unsubscribe=One-Click").await.status, 200);
    old.recipient(json!({"id": "ana", "email": "wrong@example.com"})).await;
    old.events([note("later", "ana"), note("unwanted", "di")]).await;

    assert_eq!(restore(&copy, &old).await.unreadable, 1);
    assert_eq!(restore(&copy, &old).await.brought, 0);
    assert_eq!(copy.events([note("ana", "ana"), note("later", "ana")]).await["duplicates"], 2);
    copy.wait("2d").await;
    assert_eq!(copy.mailed_to(), json!({"ana": [["later"]], "bo": [["bo"]], "cy": [["cy"]]}));
    assert_eq!(copy.open(&unsubscribe).await.status, 200);
}

#[tokio::test(start_paused = true)]
async fn whoever_was_erased_since_stays_erased_and_one_who_signed_up_again_keeps_only_the_new() {
    let old = World::new(SETTINGS).await;
    let by =
        |id: &str, field: &str, who: &str| with(with(tracked(id), field, who), "properties", json!({"of": "secret"}));
    let identify = with(with(by("i", "user_id", "gone"), "name", "identify"), "anonymous_id", "visitor");
    let titled = |id, to| with(note(id, to), "properties", json!({"title": "private"}));
    old.events([identify, by("v", "anonymous_id", "visitor"), by("run:0123456789abcdef:0", "user_id", "back")]).await;
    old.events([titled("a", "gone"), titled("b", "back"), with(tracked("kept"), "user_id", "ana")]).await;
    old.until(CUTOFF).await;
    let copy = copy_of(&old).await;
    for id in ["gone", "back"] {
        old.post("/v1/erasures", SERVER, json!({"id": id})).await.expect(202);
    }
    old.wait("10m").await;
    old.recipient(json!({"id": "back", "name": "Anew"})).await;
    old.events([with(tracked("new"), "user_id", "back")]).await;

    assert_eq!(restore(&copy, &old).await.erased, 2);
    let keys = |world: &World| {
        world
            .rows("")
            .iter()
            .map(|row| format!("{}{}", row["pk"], row["sk"]))
            .collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(keys(&copy), keys(&old));
    let events: Value = copy.get("/v1/events", SERVER).await.expect(200)["events"].take();
    assert_eq!(column(&events, "id"), json!(["a", "b", "kept", "new"]));
    assert_eq!(copy.get("/v1/recipients?id=back", SERVER).await.expect(200)["name"], "Anew");
    assert_eq!(copy.events([by("again", "user_id", "gone")]).await["rejected"][0]["code"], "erased");
}

fn visit_and_identify() -> [Value; 2] {
    let visit = with(tracked("visit"), "anonymous_id", "visitor");
    [visit, with(with(with(tracked("tie"), "user_id", "gone"), "name", "identify"), "anonymous_id", "visitor")]
}

async fn event_ids(world: &World) -> Value {
    column(&world.get("/v1/events", SERVER).await.expect(200)["events"], "id")
}

#[tokio::test(start_paused = true)]
async fn a_visitor_who_signed_up_and_was_erased_since_stays_erased_and_keeps_later_visits() {
    let (old, [visit, identify]) = (World::new(SETTINGS).await, visit_and_identify());
    old.events([visit.clone(), with(tracked("other"), "anonymous_id", "someone")]).await;
    let copy = copy_of(&old).await;
    old.events([identify]).await;
    old.post("/v1/erasures", SERVER, json!({"id": "gone"})).await.expect(202);
    old.wait("10m").await;
    old.events([with(visit, "id", "later")]).await;

    let later_copy = copy_of(&old).await;
    restore(&copy, &old).await;
    assert_eq!(event_ids(&copy).await, json!(["other", "later"]));
    lose(&old, "event", "later");
    restore(&later_copy, &old).await;
    assert_eq!(event_ids(&later_copy).await, json!(["other", "later"]));
}

#[tokio::test(start_paused = true)]
async fn an_erasure_that_has_yet_to_run_finds_what_the_old_table_has_lost_the_way_to() {
    let old = World::new(SETTINGS).await;
    old.post("/v1/subscriptions", SERVER, json!({"topic": "news", "recipients": ["gone"]})).await.expect(200);
    old.events(visit_and_identify().into_iter().chain([note("a", "gone")])).await;
    old.until(CUTOFF).await;
    let copy = copy_of(&old).await;
    old.post("/v1/erasures", SERVER, json!({"id": "gone"})).await.expect(202);
    lose(&old, "event", "#tie");
    lose(&old, "digest", "");
    lose(&old, "subscription", "");
    let left = |world: &World| ["output", "subscriber", "tie"].map(|kind| world.rows(kind).len());
    assert!(left(&old)[..2].iter().all(|rows| *rows > 0));

    restore(&copy, &old).await;
    copy.wait("10m").await;
    assert_eq!(event_ids(&copy).await, json!(["a"]));
    assert_eq!(left(&copy), [0; 3]);
}

#[tokio::test(start_paused = true)]
async fn what_was_read_since_stays_read() {
    let old = World::new(SETTINGS).await;
    old.events([note("a", "ana")]).await;
    old.until(CUTOFF).await;
    let (copy, token) = (copy_of(&old).await, old.token("ana").await);
    old.post("/v1/inbox/read", &token, json!({"items": [{"source": "backend", "id": "a"}]})).await.expect(200);
    restore(&copy, &old).await;
    assert_eq!(copy.get("/v1/inbox", &token).await.expect(200)["unread"], 0);
}

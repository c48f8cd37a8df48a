use serde_json::{Value, json};

use crate::world::*;

async fn act(world: &World, digest: &Value, action: &str, body: Value) -> Response {
    world.post(&format!("/v1/digests/{}/{action}", digest["token"].as_str().unwrap()), OPERATOR, body).await
}

async fn closed(settings: &str, script: &[&str]) -> (World, Value) {
    let world = World::new(settings).await;
    world.events([on_thread(note("a", "ana"), 1), on_thread(note("b", "ana"), 1)]).await;
    world.faults(json!({"ses": script})).await;
    world.until(CUTOFF).await;
    let digest = world.digest("ana").await;
    (world, digest)
}

#[tokio::test(start_paused = true)]
async fn an_illegal_move_gives_409_with_from_to_and_allowed() {
    let from_pending = json!(["rendered", "sent", "deferred", "skipped_empty", "suppressed", "failed"]);
    for (script, action, expected) in [
        (&[][..], "retry", json!(["sent", "send_pending", []])),
        (&[], "cancel", json!(["sent", "suppressed", []])),
        (&[], "carry-over", json!(["sent", "failed", []])),
        (&["reject"], "retry", json!(["failed", "send_pending", ["sent"]])),
        (&["reject"], "cancel", json!(["failed", "suppressed", ["sent"]])),
        (&["timeout_lost"], "retry", json!(["send_pending", "send_pending", from_pending])),
    ] {
        let (world, digest) = closed("", script).await;
        let problem = act(&world, &digest, action, json!({})).await.problem(409, "illegal_transition");
        assert_eq!(json!([problem["from"], problem["to"], problem["allowed"]]), expected);
        assert_eq!(world.digest("ana").await, digest);
    }
}

#[tokio::test(start_paused = true)]
async fn retry_brings_the_next_attempt_forward() {
    let (world, digest) = closed("retry_backoff: [1h]", &["throttle"]).await;
    act(&world, &digest, "retry", json!({})).await.expect(200);
    world.wait("1d").await;
    assert_eq!((world.mail_times(), world.ses_calls()), (vec![CUTOFF.to_owned()], 2));
}

#[tokio::test(start_paused = true)]
async fn cancel_ends_a_digest() {
    let (world, digest) = closed("", &["throttle"]).await;
    assert_eq!(act(&world, &digest, "cancel", json!({})).await.expect(200)["reason"], "cancelled");
    world.wait("1d").await;
    assert_eq!((world.standing("ana").await, world.ses_calls()), (json!(["suppressed", "cancelled", 1]), 1));
}

#[tokio::test(start_paused = true)]
async fn flush_closes_now_as_often_as_there_is_something_new() {
    let world = World::new("").await;
    let flush = async || world.post("/v1/digests/flush", OPERATOR, json!({"recipient": "ana"})).await.expect(200);
    for id in ["a", "b"] {
        world.events([note(id, "ana"), note("a", "ana")]).await;
        assert_eq!(column(&flush().await["digests"], "cutoff"), json!([START]));
    }
    assert_eq!(flush().await["digests"], json!([]));
    world.events([note("c", "ana")]).await;
    world.wait("2d").await;
    assert_eq!(world.mailed(), json!([["a"], ["b"], ["c"]]));
    assert_eq!(world.mail_times(), [START, START, CUTOFF]);
}

#[tokio::test(start_paused = true)]
async fn carry_over_gives_a_failed_digests_events_to_the_next_period_once() {
    let (world, digest) = closed("dedup_key: [properties.thread]", &["reject"]).await;
    world.events([note("c", "ana")]).await;
    for _ in 0..2 {
        let carried = act(&world, &digest, "carry-over", json!({})).await.expect(200);
        assert_eq!(json!([carried["state"], carried["carried_over"]]), json!(["failed", true]));
        world.wait("1d").await;
    }
    assert_eq!(world.mailed(), json!([["b", "c"]]));
    assert!(world.mail()[0].text.contains("[b] (2 updates)"));
    let trace = world.get("/v1/events/trace?id=b", SERVER).await.expect(200);
    assert_eq!(column(&trace["outcomes"], "state"), json!(["failed", "sent"]));
}

#[tokio::test(start_paused = true)]
async fn a_carry_over_that_died_is_finished_by_its_repeat() {
    let (world, digest) = closed("", &["reject"]).await;
    world.intercept(|call, _| call.body.contains("nonce").then(server_error));
    act(&world, &digest, "carry-over", json!({})).await.problem(503, "unavailable");
    world.stop_intercepting();
    world.wait("1h").await;
    act(&world, &digest, "carry-over", json!({})).await.expect(200);
    world.wait("3d").await;
    assert_eq!(world.mailed(), json!([["a", "b"]]));
}

#[tokio::test(start_paused = true)]
async fn carry_over_in_bulk_filters_and_needs_force_for_an_unknown_outcome() {
    let world = World::new("on_unknown_outcome: never-resend").await;
    for (recipient, fault) in [("old", "reject"), ("ana", "reject"), ("bo", "timeout_lost")] {
        world.faults(json!({"ses": [fault]})).await;
        world.events([note(recipient, recipient)]).await;
        world.wait("2d").await;
    }
    let (ana, bo) = (world.digest("ana").await, world.digest("bo").await);
    act(&world, &bo, "carry-over", json!({})).await.problem(409, "illegal_transition");
    let bulk = async |mut options: Value| {
        options["since"] = json!("2031-03-05T00:00:00Z");
        let answer = world.post("/v1/digests/carry-over", OPERATOR, options).await.expect(200);
        world.wait("0s").await;
        json!([answer["carried"], answer["need_force"]])
    };
    assert_eq!(bulk(json!({"dry_run": true, "flush": true})).await, json!([[ana["token"]], [bo["token"]]]));
    assert_eq!((world.mail().len(), world.rows("entry").len()), (0, 0));
    assert_eq!(bulk(json!({"reason": "unconfirmed", "force": true, "flush": true})).await, json!([[bo["token"]], []]));
    assert_eq!(world.mailed(), json!([["bo"]]));
    assert_eq!(bulk(json!({})).await, json!([[ana["token"]], []]));
    assert_eq!(bulk(json!({"force": true})).await, json!([[], []]));
    world.wait("2d").await;
    assert_eq!(world.mailed(), json!([["bo"], ["ana"]]));
}

#[tokio::test(start_paused = true)]
async fn lists_page_through_everything_once() {
    let world = World::new("").await;
    let count = async |filter: &str| {
        let (mut recipients, mut cursor) = (Vec::new(), String::new());
        loop {
            let page = world.get(&format!("/v1/digests?{filter}{cursor}"), OPERATOR).await.expect(200);
            recipients.extend(page["digests"].as_array().unwrap().iter().map(|digest| digest["recipient"].to_string()));
            let Some(next) = page["next_cursor"].as_str() else { break };
            cursor = format!("&cursor={next}");
        }
        assert_eq!(recipients.iter().collect::<std::collections::BTreeSet<_>>().len(), recipients.len());
        recipients.len()
    };
    world.events([with(note("a", ""), "recipients", (0..230).map(|n| n.to_string()).collect::<Vec<_>>())]).await;
    assert_eq!((count("state=buffering").await, count("").await), (230, 0));
    world.set_clock(CUTOFF);
    world.tick().await;
    assert_eq!((count("state=buffering").await, count("state=closed").await), (0, 230));
    world.recipient(json!({"id": "7"})).await;
    world.wait("0s").await;
    assert_eq!((count("").await, count("state=suppressed").await, count("state=sent").await), (230, 229, 1));
}

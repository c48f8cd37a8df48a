use serde_json::{Value, json};
use sheaf::local::{Options, aws::Call};
use sheaf_aws::metrics::Metric;

use crate::world::*;

async fn erase(world: &World, id: &str) {
    assert_eq!(world.post("/v1/erasures", SERVER, json!({"id": id})).await.expect(202)["state"], "running");
}

async fn state(world: &World, id: &str) -> Value {
    world.get(&format!("/v1/erasures?id={id}"), SERVER).await.expect(200)["state"].take()
}

fn by(event: Value, user: &str) -> Value {
    with(event, "user_id", user)
}

/// The kinds of the rows that have `text` in the clear.
fn kinds_with(world: &World, text: &str) -> Vec<String> {
    let rows = world.rows("").into_iter().filter(|row| row.to_string().contains(text));
    let mut kinds: Vec<String> =
        rows.map(|row| row["sk"]["S"].as_str().unwrap().split('#').next().unwrap().to_owned()).collect();
    kinds.sort();
    kinds.dedup();
    kinds
}

/// Zelda has had mail, an inbox, a bounce at an earlier address and events of her own, and more is waiting.
async fn lived_in() -> World {
    let world = World::new("channels: [email, in_app], dedup_key: [properties.thread], seen_on: [thread.viewed]").await;
    world.events([note("old", "zelda"), by(tracked("click"), "zelda"), by(tracked("other"), "bo")]).await;
    world.faults(json!({"ses": ["bounce"]})).await;
    world.wait("3d").await;
    world.recipient(json!({"id": "zelda", "email": "zelda@new.example", "name": "Zelda"})).await;
    world.post("/v1/suppressions?email=zelda@new.example", SERVER, json!({})).await.expect(200);
    world.post("/v1/inbox/read", &world.token("zelda").await, json!({})).await.expect(200);
    let viewed = on_thread(with(by(tracked("view"), "zelda"), "name", "thread.viewed"), 1);
    world.events([note("new", "zelda"), by(note("hers", "bo"), "zelda"), note("kept", "bo")]).await;
    world.post("/v1/events", "dev-other", json!({"events": [viewed]})).await.expect(201);
    world
}

async fn assert_erased(world: &World) {
    assert_eq!(state(world, "zelda").await, "done");
    for text in ["zelda@", "Zelda"] {
        assert_eq!(kinds_with(world, text), [""; 0]);
    }
    world.wait("1d").await;
    assert_eq!(kinds_with(world, "zelda"), ["event"], "only as a recipient of other people's events");
    let ids = json!({"ids": ["old", "new", "other", "kept", "click", "hers"]});
    assert_eq!(world.post("/v1/events/lookup", SERVER, ids).await.expect(200)["missing"], json!(["click", "hers"]));
    world.get("/v1/events/trace?id=view", "dev-other").await.problem(404, "not_found");
    assert_eq!(world.mailed(), json!([["old"], ["kept"]]));
    let counts = ["digest", "manifest", "output", "inbox"].map(|kind| world.rows(kind).len());
    assert_eq!(counts, [2, 2, 2, 1], "all of them bo's");
}

#[tokio::test(start_paused = true)]
async fn an_erasure_removes_a_person_and_leaves_suppressions_as_hashes() {
    let world = lived_in().await;
    let listed = async || column(&world.get("/v1/suppressions", OPERATOR).await.expect(200)["suppressions"], "email");
    assert_eq!(listed().await, json!(["zelda@new.example", "zelda@example.com"]));
    world.get("/v1/erasures?id=zelda", SERVER).await.problem(404, "not_found");
    erase(&world, "zelda").await;
    erase(&world, "zelda").await;
    world.get("/v1/recipients?id=zelda", SERVER).await.problem(404, "not_found");
    world.wait("3m").await;
    assert_erased(&world).await;

    assert_eq!(listed().await, json!([null, null]));
    world.events([with(note("again", "z2"), "recipients", json!([{"id": "z2", "email": "Zelda@example.com"}]))]).await;
    world.wait("1d").await;
    assert_eq!(column(&world.digests("recipient=z2&state=suppressed").await, "reason"), json!(["bounced"]));
    world.send(keyed("DELETE", "/v1/suppressions?email=zelda@example.com", SERVER), "").await.expect(200);
    assert_eq!(listed().await, json!([null]));
}

#[tokio::test(start_paused = true)]
async fn an_erasure_is_finished_whichever_of_its_writes_fails() {
    for failing in (0..).step_by(2) {
        let world = lived_in().await;
        erase(&world, "zelda").await;
        world.set_clock("2031-03-07T06:03:00Z");
        let (mut writes, failed) = (0, std::sync::Arc::new(std::sync::atomic::AtomicBool::new(false)));
        let has_failed = failed.clone();
        world.intercept(move |call: &Call, _| {
            writes += usize::from(is_write(call));
            (is_write(call) && writes > failing).then(|| {
                has_failed.store(true, std::sync::atomic::Ordering::Relaxed);
                server_error()
            })
        });
        world.tick().await;
        world.stop_intercepting();
        world.wait("5m").await;
        assert_erased(&world).await;
        if !failed.load(std::sync::atomic::Ordering::Relaxed) {
            return assert!(failing > 10);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_that_lands_late_leaves_no_row_of_a_person_whose_first_request_died() {
    let shuts_out = |call: &Call| call.operation == "PutItem" && call.body.contains("erasing");
    for is_retried in [false, true] {
        let world = World::new("").await;
        world.intercept(move |call, _| shuts_out(call).then(server_error));
        world.post("/v1/erasures", SERVER, json!({"id": "zelda"})).await.expect(503);
        let (noted, puts) = std::sync::mpsc::channel();
        world.intercept(move |call, _| {
            shuts_out(call).then(|| noted.send(call.clone()));
            None
        });
        world.wait("2m").await;
        if is_retried {
            erase(&world, "zelda").await;
        }
        world.wait("1m").await;
        world.stack.aws.answer(&puts.try_recv().unwrap());
        world.wait("3m").await;
        assert_eq!((state(&world, "zelda").await, kinds_with(&world, "zelda")), (json!("done"), vec![]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_buffer_is_not_closed_when_an_erasure_has_removed_only_its_recipients_row() {
    let world = World::new("cadence: 1m").await;
    world.events([note("a", "zelda"), note("b", "ana")]).await;
    erase(&world, "zelda").await;
    let key = json!({"pk": {"S": "recipient#zelda"}, "sk": {"S": "recipient"}});
    let body = json!({"TableName": sheaf::local::TABLE, "Key": key}).to_string();
    world.stack.aws.answer(&Call { operation: "DeleteItem".into(), body });
    world.wait("1m").await;
    assert_eq!((world.rows("digest#").len(), world.rows("manifest#").len()), (1, 1));
}

#[tokio::test(start_paused = true)]
async fn the_manifest_of_a_close_that_never_committed_is_erased() {
    let world = World::new("cadence: 1m").await;
    world.events([note("a", "zelda")]).await;
    world.intercept(|call, _| (call.operation == "TransactWriteItems").then(server_error));
    world.wait("2m").await;
    world.stop_intercepting();
    assert!(world.rows("digest#").is_empty() && !world.rows("manifest#").is_empty());
    erase(&world, "zelda").await;
    world.wait("5m").await;
    assert_eq!((state(&world, "zelda").await, world.rows("manifest#").len()), (json!("done"), 0));
}

#[tokio::test(start_paused = true)]
async fn nothing_of_theirs_goes_out_from_the_moment_of_the_request() {
    let world = World::new("dedup_key: [properties.thread]").await;
    let quiet = json!({"start": "07:00", "end": "09:00"});
    world.recipient(json!({"id": "zelda", "quiet_hours": quiet})).await;
    world.recipient(json!({"id": "bo", "quiet_hours": quiet})).await;
    let thread = [on_thread(note("first", "bo"), 1), on_thread(by(note("hers", "bo"), "zelda"), 1)];
    world.events(thread.into_iter().chain([note("to her", "zelda")])).await;
    world.until("2031-03-04T08:59:59Z").await;
    erase(&world, "zelda").await;
    world.wait("1s").await;
    assert_eq!((world.mailed(), world.outcomes("hers").await), (json!([["first"]]), json!(["retracted"])));
    assert_eq!(world.standing("zelda").await, json!(["suppressed", "erased", 0]));

    assert_eq!(world.rows("manifest").len(), 3, "bo's was replaced when her event was dropped");
    erase(&world, "bo").await;
    world.wait("3m").await;
    assert_eq!(world.rows("manifest").len(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_late_retry_brings_no_one_back_until_a_server_posts_them_anew() {
    let world = World::new("").await;
    let both = with(
        note("both", ""),
        "recipients",
        json!([note("", "zelda")["recipients"][0], note("", "bo")["recipients"][0]]),
    );
    let batch = [both.clone(), by(tracked("click"), "zelda")];
    world.events(batch.clone()).await;
    world.until(CUTOFF).await;
    let token = world.token("zelda").await;
    let mail = world.mail().into_iter().find(|mail| mail.to.starts_with("zelda")).unwrap();
    let post_anew = async || {
        let recipients = json!({"recipients": [{"id": "zelda", "email": "back@example.com"}]});
        column(&world.post("/v1/recipients", SERVER, recipients).await.expect(200)["rejected"], "code")
    };
    erase(&world, "zelda").await;
    assert_eq!(post_anew().await, json!(["erasure_running"]));

    for _ in ["while it runs", "when it is done"] {
        let answer = world.events(batch.clone()).await;
        assert_eq!((&answer["duplicates"], column(&answer["rejected"], "code")), (&json!(1), json!(["erased"])));
        world.events([with(both.clone(), "id", "later"), with(both.clone(), "name", "comment.edited")]).await;
        world.post("/v1/preferences", &token, json!({"timezone": "UTC"})).await.problem(401, "unauthorized");
        world.post("/v1/recipient-tokens", SERVER, json!({"recipient": "zelda"})).await.problem(404, "not_found");
        world.open(&link(&mail, "p")).await.problem(410, "link_expired");
        assert_eq!(world.open(&link(&mail, "u")).await.status, 200);
        world.wait("3m").await;
    }
    world.wait("1d").await;
    assert_eq!((kinds_with(&world, "zelda"), world.mail().len()), (vec!["event".to_owned()], 3));

    assert_eq!(post_anew().await, json!([]));
    let answer = world.events([both.clone(), with(both, "id", "later"), note("fresh", "zelda")]).await;
    assert_eq!((&answer["accepted"], &answer["duplicates"]), (&json!(1), &json!(2)));
    world.wait("1d").await;
    let last = world.mail().pop().unwrap();
    assert_eq!((world.mail().len(), &*last.to, shown(&last)), (4, "back@example.com", vec!["fresh"]));
    world.open(&link(&mail, "d")).await.problem(410, "link_expired");
    assert_eq!(world.open(&link(&last, "d")).await.status, 200);
}

#[tokio::test(start_paused = true)]
async fn the_search_takes_several_ticks_if_it_must_and_covers_a_source_that_left_the_config() {
    let data = tempfile::tempdir().unwrap();
    let start = async |yaml: String, clock| {
        let options = Options { data: Some(data.path().into()), clock: Some(time(clock)), ..Options::default() };
        World::with_options(policy(&yaml, &[]), options).await
    };
    let before = start(config(""), START).await;
    let events: Vec<Value> = (0..101).map(|n| by(tracked(n), &format!("u{n}"))).collect();
    before.post("/v1/events", "dev-other", json!({"events": events})).await.expect(201);
    drop(before);

    let world = start(config("").replace("other: {}, ", ""), "2031-03-10T00:00:00Z").await;
    for n in 0..101 {
        erase(&world, &format!("u{n}")).await;
    }
    let clock = world.stack.clock.clone();
    world.intercept(move |call, _| {
        if call.body.contains("events#") {
            clock.advance_to(sheaf_aws::clock::Clock::now(&*clock) + jiff::SignedDuration::from_secs(1));
        }
        None
    });
    world.set_clock("2031-03-10T00:03:00Z");
    world.tick().await;
    assert_eq!((state(&world, "u0").await, world.rows("event").len()), (json!("running"), 101));
    world.stop_intercepting();
    erase(&world, "u0").await;
    world.wait("5m").await;
    assert_eq!(world.rows("recipient").len(), 0, "asking again in the middle brings no row back");
    assert_eq!((state(&world, "u0").await, state(&world, "u100").await), (json!("done"), json!("done")));
    assert_eq!(world.rows("event").len(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_search_that_fails_is_counted_and_goes_on_from_that_day() {
    let world = World::new("").await;
    world.events([by(tracked("click"), "zelda")]).await;
    world.wait("3d").await;
    erase(&world, "zelda").await;
    world.intercept(|call, _| call.body.contains("events#backend#2031-03-04").then(server_error));
    world.wait("3m").await;
    assert_eq!((state(&world, "zelda").await, world.metric(Metric::FailedErasures)), (json!("running"), vec![1]));
    world.stop_intercepting();
    world.take_calls();
    world.wait("1m").await;
    assert!(!world.take_calls().iter().any(|call| call.body.contains("#2031-03-06#")));
    assert_eq!((state(&world, "zelda").await, world.rows("event").len()), (json!("done"), 0));
}

#[tokio::test(start_paused = true)]
async fn no_answer_to_a_browser_tells_who_was_erased() {
    let world = World::new("").await;
    let post = async |events: Value| {
        let answer = world.send(from_browser("192.0.2.1"), json!({"events": events}).to_string()).await.expect(201);
        json!([answer["accepted"], answer["duplicates"], column(&answer["rejected"], "code")])
    };
    let event = |user: &str, id: &str| {
        with(by(tracked(format!("{id}{}", user.len())), user), "properties", json!({"page": format!("/{user}")}))
    };
    post(json!([event("zelda", "old"), event("bo", "old")])).await;
    erase(&world, "zelda").await;
    for (round, wait) in [("running", "1s"), ("done", "3m")] {
        world.wait(wait).await;
        for user in ["zelda", "bo"] {
            let new = event(user, round);
            assert_eq!(post(json!([new, new])).await, json!([1, 1, []]));
            assert_eq!(post(json!([new, event(user, "old")])).await, json!([0, 2, []]));
            let others = json!([with(new.clone(), "name", "other"), by(new, "cy"), by(event(user, "old"), "cy")]);
            assert_eq!(post(others).await, json!([0, 0, ["id_conflict", "id_conflict", "id_conflict"]]));
        }
    }
    assert_eq!((kinds_with(&world, "zelda"), &world.stats("web").await["stored"]), (vec![], &json!(3)));
    let ids = json!({"source": "web", "ids": ["old5", "done5", "done2"]});
    assert_eq!(world.post("/v1/events/lookup", OPERATOR, ids).await.expect(200)["found"], json!(["done2"]));
    world.get("/v1/events/trace?source=web&id=done5", OPERATOR).await.problem(404, "not_found");
}

#[tokio::test(start_paused = true)]
async fn a_token_from_before_an_erasure_opens_nothing_once_the_id_is_posted_anew() {
    let world = World::new("dedup_key: [properties.thread], seen_on: [thread.viewed]").await;
    let old = world.token("zelda").await;
    erase(&world, "zelda").await;
    world.wait("3m").await;
    world.recipient(json!({"id": "zelda"})).await;
    world.get("/v1/inbox", &old).await.problem(401, "unauthorized");
    world.get("/v1/inbox", &world.token("zelda").await).await.expect(200);

    world.events([on_thread(note("a", "zelda"), 1)]).await;
    let viewed = on_thread(with(by(tracked("view"), "zelda"), "name", "thread.viewed"), 1);
    world
        .send(from_browser("192.0.2.1"), json!({"events": [viewed], "recipient_token": old}).to_string())
        .await
        .expect(201);
    world.until(CUTOFF).await;
    assert_eq!(world.mailed(), json!([["a"]]));
}

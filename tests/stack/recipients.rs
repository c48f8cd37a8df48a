use serde_json::json;

use crate::world::*;

#[tokio::test(start_paused = true)]
async fn given_fields_are_merged_and_null_clears_one() {
    let world = World::new("").await;
    let recipients = json!([
        {"id": "ana", "email": "ana@example.com", "name": "Ana", "preferences": {"activity": {"email": "weekly"}}},
        {"id": "bo", "email": "bo"},
        {"id": "ana", "name": null, "timezone": "Asia/Seoul", "preferences": {"activity": {"in_app": "off"}}},
        {"id": "cy", "preferences": {"activty": {"email": "off"}}},
        {"id": "di", "quiet_hours": {"start": "21:00", "end": "25:00"}},
    ]);
    let answer = world.post("/v1/recipients", SERVER, json!({"recipients": recipients})).await.expect(200);
    assert_eq!((&answer["accepted"], column(&answer["rejected"], "id")), (&json!(2), json!(["bo", "cy", "di"])));
    let ana = world.get("/v1/recipients?id=ana", SERVER).await.expect(200);
    assert_eq!(json!([ana["email"], ana["name"], ana["timezone"]]), json!(["ana@example.com", null, "Asia/Seoul"]));
    assert_eq!(ana["preferences"], json!({"activity": {"email": "weekly", "in_app": "off"}}));
}

#[tokio::test(start_paused = true)]
async fn changes_made_at_once_are_all_kept() {
    let world = World::new("").await;
    let changes = [("name", "Ana"), ("locale", "ko"), ("timezone", "Asia/Seoul")];
    futures::future::join_all(changes.map(|(field, value)| world.recipient(json!({"id": "ana", field: value})))).await;
    let ana = world.get("/v1/recipients?id=ana", SERVER).await.expect(200);
    assert!(changes.iter().all(|(field, value)| ana[field] == *value), "{ana}");
}

#[tokio::test(start_paused = true)]
async fn a_replayed_event_does_not_bring_back_an_old_address() {
    let world = World::new("").await;
    world.events([note("a", "ana")]).await;
    world.recipient(json!({"id": "ana", "email": "new@example.com"})).await;
    world.events([note("a", "ana"), note("b", "ana")]).await;
    world.until(CUTOFF).await;
    assert_eq!(world.mail()[0].to, "new@example.com");
}

#[tokio::test(start_paused = true)]
async fn an_address_may_come_after_the_event_and_without_one_the_digest_says_so() {
    let world = World::new("").await;
    world.events([with(note("a", ""), "recipients", json!(["ana", "bo", {"id": "cy"}]))]).await;
    world.recipient(json!({"id": "ana"})).await;
    world.events([note("b", "cy")]).await;
    world.until(CUTOFF).await;
    assert_eq!(world.standing("ana").await, json!(["sent", null, 1]));
    assert_eq!(world.standing("bo").await, json!(["suppressed", "no_address", 0]));
    assert_eq!(world.standing("cy").await, json!(["sent", null, 1]));
}

#[tokio::test(start_paused = true)]
async fn a_recipients_own_choice_outlasts_the_servers() {
    let world = World::new("").await;
    let token = world.token("ana").await;
    let off = json!({"activity": {"email": "off"}});
    world.post("/v1/preferences", &token, json!({"preferences": off})).await.expect(200);
    world.post("/v1/preferences", &token, json!({"email": "eve@example.com"})).await.problem(400, "invalid_request");
    world.recipient(json!({"id": "ana", "preferences": {"activity": {"email": "hourly"}}})).await;
    assert_eq!(world.get("/v1/preferences", &token).await.expect(200)["preferences"], off);

    world.events([note("a", "ana")]).await;
    world.until(CUTOFF).await;
    assert_eq!(world.standing("ana").await, json!(["suppressed", "opted_out", 0]));
    assert_eq!(world.ses_calls(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_blocked_address_gets_no_mail_until_the_block_is_lifted() {
    let world = World::new("").await;
    let path = "/v1/suppressions?email=ANA@example.com";
    world.get(path, OPERATOR).await.problem(404, "not_found");
    assert_eq!(world.post(path, SERVER, json!({})).await.expect(200)["reason"], "blocked");
    world.events([note("a", "ana")]).await;
    world.until(CUTOFF).await;
    assert_eq!(world.standing("ana").await, json!(["suppressed", "blocked", 0]));

    world.send(keyed("DELETE", path, OPERATOR), "").await.expect(200);
    world.events([note("b", "ana")]).await;
    world.wait("1d").await;
    assert_eq!(world.mailed(), json!([["b"]]));
}

#[tokio::test(start_paused = true)]
async fn an_event_still_brings_the_address_of_someone_who_chose_first_but_not_one_that_was_cleared() {
    let world = World::new("").await;
    world.post("/v1/preferences", &world.token("ana").await, json!({"timezone": "Europe/Paris"})).await.expect(200);
    world.recipient(json!({"id": "bo", "email": null})).await;
    world.events([note("a", "ana"), note("b", "bo")]).await;
    world.until(CUTOFF).await;
    assert_eq!((world.mailed(), world.mail_times()), (json!([["a"]]), vec!["2031-03-04T07:00:00Z".to_owned()]));

    let ana = world.get("/v1/recipients?id=ana", SERVER).await.expect(200);
    world.recipient(ana.clone()).await;
    assert_eq!(world.get("/v1/recipients?id=ana", SERVER).await.expect(200), ana, "it can be posted back as it is");
}

#[tokio::test(start_paused = true)]
async fn held_mail_follows_a_change_of_quiet_hours() {
    for (quiet_hours, sent_at) in [(json!(null), "08:01"), (json!({"start": "07:00", "end": "09:00"}), "09:00")] {
        let world = World::new("").await;
        world.recipient(json!({"id": "ana", "quiet_hours": {"start": "07:00", "end": "23:00"}})).await;
        world.events([note("a", "ana")]).await;
        world.until(CUTOFF).await;
        world.recipient(json!({"id": "ana", "quiet_hours": quiet_hours})).await;
        world.wait("1d").await;
        assert_eq!(world.mail_times(), [format!("2031-03-04T{sent_at}:00Z")]);
    }
}

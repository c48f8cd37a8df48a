//! The key for support, and the one that only posts events.

use serde_json::{Value, json};
use sheaf_core::access::{Key, Keyring, Owner};

use crate::world::*;

const SUPPORT: &str = "dev-support";

/// Each route that takes a key, as its method, its path and the keys' roles.
async fn keyed_routes(world: &World) -> Vec<(String, String, String)> {
    let token = format!("{}-{}-{}", "0".repeat(32), "0".repeat(12), "0".repeat(16));
    let paths = world.open("/openapi.json").await.json["paths"].take();
    let mut routes = Vec::new();
    for (path, methods) in paths.as_object().unwrap() {
        for (method, route) in methods.as_object().unwrap().iter().filter(|(_, route)| route["security"].is_array()) {
            routes.push((method.to_uppercase(), path.replace("{token}", &token), route["security"].to_string()));
        }
    }
    assert!(routes.len() > 50);
    routes
}

#[tokio::test(start_paused = true)]
async fn support_reads_all_that_the_operator_does_and_writes_nothing() {
    let world = World::new("").await;
    world.events([note("a", "ana")]).await;
    world.take_calls();
    for (method, path, roles) in keyed_routes(&world).await {
        let status = async |key| world.send(keyed(&method, &path, key), "{}").await.status;
        let reads = roles.contains("operator") && (method == "GET" || path == "/v1/events/lookup");
        assert_eq!(status(SUPPORT).await, if reads { status(OPERATOR).await } else { 403 }, "{method} {path}");
    }
    assert_eq!(world.take_calls().iter().filter(|call| is_write(call) && call.operation != "GetAccount").count(), 0);
    world.post("/v1/digests/flush", SUPPORT, json!({"recipient": "ana"})).await.problem(403, "read_only");
    for (key, read_only) in [(SUPPORT, true), (OPERATOR, false)] {
        assert_eq!(world.get("/v1/sources", key).await.expect(200)["read_only"], read_only);
    }
}

#[tokio::test(start_paused = true)]
async fn support_sees_a_mail_and_none_of_its_links() {
    let world = World::new("").await;
    world.events([note("a", "ana")]).await;
    world.until(CUTOFF).await;
    let path = format!("/v1/digests/{}", world.digest("ana").await["token"].as_str().unwrap());
    let (whole, shown) = (world.get(&path, OPERATOR).await.text, world.get(&path, SUPPORT).await.text);
    for kind in ["u", "p", "d"] {
        let link = link(&world.mail()[0], kind);
        assert!(whole.contains(&link) && !shown.contains(&link) && shown.contains("[a]"), "{shown}");
        assert!(shown.contains(&format!("/{kind}/hidden")));
        assert_eq!(world.open(&format!("/{kind}/hidden")).await.status, 404);
    }
}

#[tokio::test(start_paused = true)]
async fn a_post_only_key_reaches_only_the_routes_that_take_events() {
    let world = World::new("").await;
    for (method, path, roles) in keyed_routes(&world).await {
        let status = world.send(keyed(&method, &path, POST_ONLY), "{}").await.status;
        let takes_events = method == "POST" && (path == "/v1/events" || roles.contains("write_key"));
        assert_eq!(status != 403, takes_events, "{method} {path}: {status}");
    }
    world.post("/v1/events?source=other", POST_ONLY, json!({"events": []})).await.problem(403, "wrong_source");
}

#[tokio::test(start_paused = true)]
async fn a_post_only_key_notifies_people_and_changes_none() {
    let world = World::new("").await;
    world.recipient(json!({"id": "ana"})).await;
    world.post("/v1/erasures", SERVER, json!({"id": "gone"})).await.expect(202);
    world.wait("10m").await;
    let recipients = world.rows("recipient");

    let slack =
        json!([{"id": "ana", "slack": {"url": "http://127.0.0.1:1/theirs"}}, {"id": "new", "email": "x@example.com"}]);
    let events = json!({"events": [with(note("a", ""), "recipients", slack)]});
    let answer = world.post("/v1/events", POST_ONLY, events).await.expect(201);
    assert_eq!((&answer["accepted"], column(&answer["warnings"], "code")), (&json!(1), json!(["invalid_recipient"])));
    let identify =
        |id| json!({"type": "identify", "messageId": id, "userId": id, "traits": {"email": "x@example.com"}});
    let properties = json!({"title": "[b]", "recipients": [{"id": "ana", "name": "Other"}]});
    let track = json!({"type": "track", "messageId": "b", "event": "comment.created", "userId": "bo", "properties": properties});
    let batch = json!({"writeKey": POST_ONLY, "batch": [identify("ana"), identify("gone"), track]});
    let answer = world.send(axum::http::Request::post("/v1/batch"), batch.to_string()).await.expect(200);
    assert_eq!((&answer["accepted"], column(&answer["rejected"], "code")), (&json!(2), json!(["erased"])));

    assert_eq!(world.rows("recipient"), recipients);
    world.until(CUTOFF).await;
    assert_eq!(world.mailed_to(), json!({"ana": [["a", "b"]]}));
}

#[test]
fn version_1_finds_only_full_keys_in_a_keyring() {
    let owners = [Owner::Operator, Owner::Support, Owner::PostOnly("backend".into()), Owner::Deploy, Owner::Deploy];
    let mut keyring = Keyring::default();
    for (secret, owner) in owners.into_iter().enumerate() {
        keyring.add(&Key::new(owner, &secret.to_string(), time(START))).unwrap();
    }
    let stored: Value = json!(keyring);
    assert_eq!(column(&stored["keys"], "owner"), json!(["operator"]));
    let read: Keyring = serde_json::from_value(stored).unwrap();
    assert_eq!(
        ["1", "3", "4"].map(|secret| read.owner_of(secret)),
        [Some(&Owner::Support), None, Some(&Owner::Deploy)]
    );
}

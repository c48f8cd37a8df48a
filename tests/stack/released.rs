//! Opens what ff080eb stored, and finishes its work. Each recipient there is named for the state that it was left in.

use std::{fs, path::Path};

use axum::http::Request;
use serde_json::{Value, json};
use sheaf::local::{Options, aws::SentMail};
use sheaf_core::value::fingerprint;

use crate::{
    process::{ROOT, Server, sheaf},
    world::*,
};

const KILLED: &str = "2031-03-04T06:01:00Z";

fn fixture(name: &str) -> std::path::PathBuf {
    Path::new(ROOT).join("tests/released/v1").join(name)
}

fn copy_of_data() -> tempfile::TempDir {
    let copy = tempfile::tempdir().unwrap();
    for file in fs::read_dir(fixture("data")).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), copy.path().join(file.file_name())).unwrap();
    }
    copy
}

async fn open(edit: impl Fn(String) -> String) -> (World, Value, tempfile::TempDir) {
    let (data, yaml) = (copy_of_data(), edit(fs::read_to_string(fixture("sheaf.yaml")).unwrap()));
    let options = Options { data: Some(data.path().into()), clock: Some(time(KILLED)), ..Options::default() };
    let issued = fs::read_to_string(fixture("issued.json")).unwrap().parse().unwrap();
    (World::with_options(policy(&yaml, &[]), options).await, issued, data)
}

/// `RECIPIENT: EVENTS` for each mail after the five that had gone.
fn later_mail(world: &World) -> Vec<String> {
    let line = |mail: &SentMail| format!("{}: {}", mail.to.trim_end_matches("@example.com"), shown(mail).join(" "));
    let mut lines: Vec<String> = world.mail()[5..].iter().map(line).collect();
    lines.sort();
    lines
}

#[tokio::test(start_paused = true)]
async fn all_that_was_waiting_goes_once_and_all_that_was_stopped_stays_stopped() {
    let (world, _, _data) = open(|yaml| yaml).await;
    let mut kinds = world.kinds_from_callers();
    kinds.retain(|kind| kind != "reschedule" && kind != "catch-up");
    assert_eq!(kinds.len(), 25, "{kinds:?}");

    let failed = world.post("/v1/digests/carry-over", OPERATOR, json!({})).await.expect(200);
    assert_eq!(failed["carried"].as_array().unwrap().len(), 1, "the other was carried over already");
    let replays = [note("mailed", "ana"), note("waiting", "ana"), tracked("tracked"), tracked("packed")];
    assert_eq!(world.events(replays).await["duplicates"], 4);
    assert_eq!(column(&world.events([note("tracked", "ana")]).await["rejected"], "code"), json!(["id_conflict"]));
    world.events(["bounce", "blocked", "gone", "cleared", "named"].map(|id| note(format!("new-{id}"), id))).await;
    world.wait("8d").await;

    let expected = [
        "ana: waiting",
        "carried: carried",
        "failed: failed",
        "many: many-3 many-4",
        "named: new-named",
        "queued: queued",
        "quiet: held",
        "refused: refused",
        "unknown: unknown",
    ];
    assert_eq!(later_mail(&world), expected);
    assert_eq!(world.get("/v1/erasures?id=leaving", SERVER).await.expect(200)["state"], "done");
    let ids = json!({"ids": ["by-leaving", "tracked", "packed"]});
    assert_eq!(world.post("/v1/events/lookup", SERVER, ids).await.expect(200)["missing"], json!(["by-leaving"]));
    let listed = world.get("/v1/events?source=web&day=2031-03-03", OPERATOR).await.expect(200);
    assert_eq!(column(&listed["events"], "id"), json!(["click"]));
    let stats = world.get("/v1/stats?source=web&day=2031-03-03", OPERATOR).await.expect(200);
    assert_eq!(json!([stats["requests"], stats["stored"]]), json!([1, 1]));
}

#[tokio::test(start_paused = true)]
async fn its_key_token_links_and_queue_message_still_work() {
    let (world, issued, _data) = open(|yaml| yaml).await;
    let text = |path: &str| issued.pointer(path).unwrap().as_str().unwrap();
    world.get("/v1/recipients?id=ana", text("/key")).await.expect(200);
    let inbox = world.get("/v1/inbox", text("/recipient_token")).await.expect(200);
    assert_eq!((&inbox["unread"], &inbox["digests"][0]["items"][0]["title"]), (&json!(1), &json!("[mailed]")));

    world.stack.aws.digests.push(text("/queue_message").to_owned(), world.now());
    world.wait("1s").await;
    assert_eq!(later_mail(&world), ["queued: queued"]);

    assert!(world.open(text("/links/d")).await.text.contains("[mailed]"));
    assert!(world.open(text("/links/p")).await.text.contains("\"daily\" selected"));
    assert_eq!(world.send(Request::post(text("/links/u")), "").await.status, 200);
    world.wait("1d").await;
    assert!(later_mail(&world).iter().all(|line| !line.starts_with("ana")));
}

#[tokio::test(start_paused = true)]
async fn its_inboxes_are_read_item_by_item() {
    let (world, _, _data) = open(|yaml| yaml).await;
    let (many, reader) = (world.token("many").await, world.token("reader").await);
    let read = async |token: &str| {
        let inbox = world.get("/v1/inbox", token).await.expect(200);
        json!([inbox["unread"], column(&inbox["digests"][0]["items"], "read")])
    };
    let item = |id: &Value| json!({"items": [{"source": "backend", "id": id}]});
    assert_eq!([read(&many).await, read(&reader).await], [json!([3, [false, false, false]]), json!([0, [true]])]);
    world.post("/v1/inbox/read", &many, item(&json!("many-1"))).await.expect(200);
    world.post("/v1/events/retract", SERVER, json!({"ids": ["many-0"]})).await.expect(200);
    let own = world.get("/v1/inbox", &reader).await.expect(200)["digests"][0]["items"][0]["id"].take();
    world.post("/v1/inbox/unread", &reader, item(&own)).await.expect(200);
    assert_eq!([read(&many).await, read(&reader).await], [json!([1, [true, false]]), json!([1, [false]])]);
}

#[tokio::test(start_paused = true)]
async fn its_events_are_counted_and_archived_and_its_recipients_found_from_their_next_write_or_digest() {
    let (world, _, _data) = open(|yaml| yaml + "archive: {retention: 365d}\n").await;
    let found = async |id: &str| {
        let path = format!("/v1/recipients/search?email={id}@example.com");
        world.get(&path, SERVER).await.expect(200)["recipients"].as_array().unwrap().len()
    };
    assert_eq!([found("ana").await, found("reader").await], [0, 0]);
    world.recipient(json!({"id": "reader"})).await;
    world.wait("2h").await;
    assert_eq!([found("ana").await, found("reader").await], [1, 1]);
    let counts = world.get("/v1/counts?source=web&from=2031-03-01&by=day", OPERATOR).await.expect(200);
    assert_eq!(counts["counts"], json!([{"key": "2031-03-03", "count": 1}]));
    assert!(crate::archive::archived(&world.stack.functions.services).await.contains(&"click".to_owned()));
}

#[tokio::test(start_paused = true)]
async fn its_manifests_are_erased_with_their_recipient() {
    let (world, _, _data) = open(|yaml| yaml).await;
    let hers =
        world.rows("digest#").into_iter().filter(|row| row["pk"]["S"] == format!("digests#{}", fingerprint("ana")));
    let hers = Value::from_iter(hers).to_string();
    let left = || {
        let manifests = world.rows("manifest#");
        manifests.iter().filter(|row| hers.contains(&row["pk"]["S"].as_str().unwrap()["manifest#".len()..])).count()
    };
    assert!(left() > 0);
    world.post("/v1/erasures", SERVER, json!({"id": "ana"})).await.expect(202);
    world.wait("5m").await;
    assert_eq!(left(), 0);
}

#[tokio::test(start_paused = true)]
async fn an_opt_out_outlasts_an_upgrade_that_also_renames_the_profile() {
    let (world, _, _data) = open(|yaml| yaml.replace("activity", "updates")).await;
    world.events([note("new", "out"), note("new-too", "reader")]).await;
    world.wait("1d").await;
    let mail = later_mail(&world);
    assert!(
        mail.contains(&"reader: new-too".to_owned()) && mail.iter().all(|line| !line.starts_with("out")),
        "{mail:?}"
    );
}

#[tokio::test]
async fn the_binary_opens_the_folder_and_the_audit_is_clean() {
    let (data, config) = (copy_of_data(), fixture("sheaf.yaml"));
    let paths = [data.path(), &config].map(|path| path.to_str().unwrap());
    let server = Server::start(&["dev", "--data", paths[0], "--config", paths[1], "--clock", KILLED]);
    assert_eq!(server.call("/dev/clock", "", Some(json!({"by": "8d"}))).await.0, 200);
    let audit = sheaf(&["audit", "--since", "30d", "--json", "--url", &server.url, "--key", OPERATOR], b"");
    let report: Value = audit.stdout.parse().unwrap();
    assert!(audit.status == 0 && report["outcomes"]["included"].as_u64().unwrap() > 25, "{audit:?}");
}

//! What servers and the operator do in one schedule. Most of it falls close to a cutoff, where the races are.

use std::{collections::BTreeMap, sync::Mutex, time::Duration};

use axum::Router;
use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use sheaf_aws::clock::Clock;

use super::{
    audience::{Audience, Change, Changed},
    identifies,
    network::Network,
    runs, summary,
};
use crate::{
    endpoints::hooked,
    world::{OPERATOR, POST_ONLY, SERVER, call, config, keyed, with},
};

/// A minute before the first cutoff that matters.
pub const START: &str = "2031-03-04T05:59:00Z";
pub const RECIPIENTS: [&str; 3] = ["ana", "bo", "cy"];
/// A fourth person, who is erased in some schedules. No hash has these letters.
pub const ERASED: &str = "zelda";
/// The quiet hours of the last recipient.
pub const QUIET: [&str; 2] = ["2031-03-04T06:01:00Z", "2031-03-04T06:25:00Z"];
/// Short, so that several windows fit in a schedule. The last is too long for one message to cover.
const WINDOWS: [&str; 5] = ["instant", "after 10s", "after 1m", "lull 20s max 1m", "lull 1m max 3m"];
pub const RATE: usize = 1;
pub const MAX_ATTEMPTS: usize = 3;

#[derive(Clone, Debug)]
pub enum Action {
    Post(Vec<Value>),
    Run(Vec<Value>),
    Identify(Value),
    Retract(String),
    Prefer(&'static str, &'static str),
    Flush(&'static str),
    /// `retry` or `cancel`, on each of the recipient's digests.
    Act(&'static str, &'static str),
    CarryOver,
    /// `read` or `archive`, on the items that the inbox lists first.
    Mark(&'static str, &'static str),
    /// With a topic and a person.
    Audience(Change, &'static str, &'static str),
    Erase,
    Poison,
}

pub struct Script {
    pub config: String,
    pub channels: Vec<&'static str>,
    /// It goes on until its events are counted, which takes about as many calls as all the rest.
    pub is_counted: bool,
    pub has_archive: bool,
    pub has_summary: bool,
    pub resends: bool,
    pub first_at_once: bool,
    pub audience: Audience,
    /// The thread of each event that has one.
    pub threads: BTreeMap<String, u64>,
    /// Latest first.
    pub actions: Vec<(Timestamp, Action)>,
}

/// What callers were told.
#[derive(Default)]
pub struct Acknowledged {
    /// Each event's recipients.
    pub events: BTreeMap<String, Vec<String>>,
    pub retractions: Vec<(String, Timestamp)>,
    pub opt_outs: Vec<(&'static str, Timestamp)>,
    /// With the recipient, the digest and the event.
    pub marks: Vec<(&'static str, &'static str, Value, Value)>,
    pub runs: runs::Told,
    pub changes: Vec<Changed>,
    pub erased_at: Option<Timestamp>,
    pub has_identifies: bool,
}

pub fn recipients() -> Value {
    let mut recipients = RECIPIENTS.map(|id| with(hooked(id, id), "email", format!("{id}@example.com")));
    recipients[2]["quiet_hours"] = json!({"start": QUIET[0][11..16], "end": QUIET[1][11..16]});
    json!({"recipients": recipients})
}

impl Script {
    pub fn new(rng: &mut Rng) -> Self {
        let channels = ["email"]
            .into_iter()
            .chain(["in_app", "in_app", "slack", "webhook"].get(rng.usize(..7)).copied())
            .collect::<Vec<_>>();
        let resends = rng.u8(..6) > 0;
        let cadence = if rng.bool() { rng.choice(["1m", "2m"]) } else { rng.choice(WINDOWS) }.unwrap();
        let first_at_once = cadence.contains(' ') && rng.u8(..3) == 0;
        let sending = format!(
            "on_unknown_outcome: {}, max_send_attempts: {MAX_ATTEMPTS}, retry_backoff: [10s, 2m]",
            if resends { "resend-if-receipts-flow" } else { "never-resend" },
        );
        let settings = format!(
            "channels: {}, cadence: {cadence}, first_at_once: {first_at_once}, max_buffer_events: {}, {sending}, \
             dedup_key: [properties.thread], seen_on: [thread.viewed]",
            json!(channels),
            rng.choice([1, 2, 200]).unwrap(),
        );
        let config = config(&settings).replace("email: {", &format!("email: {{max_rate: {RATE}, "));

        let is_counted = rng.u8(..5) == 0;
        let has_archive = is_counted && rng.u8(..3) > 0;
        let config = config + if has_archive { "archive: {retention: 365d}" } else { "" };

        let (start, audience) = (START.parse::<Timestamp>().unwrap(), Audience::new(channels.len(), rng));
        let minutes = rng.i64(1..=3);
        let (mut actions, mut posted) = (Vec::new(), Vec::<Value>::new());
        // Whoever has opted out stays so, which lets the check be exact.
        let may_opt_out = rng.choice(RECIPIENTS).unwrap();
        for _ in 0..rng.choice([3, 3, 4, 6, 12]).unwrap() {
            let offset = if rng.u8(..4) == 0 { rng.i64(-50_000..0) } else { rng.i64(-700..700) };
            let mut at = start + SignedDuration::from_millis(60_000 * rng.i64(1..=minutes) + offset);
            let recipient = rng.choice(RECIPIENTS).unwrap();
            let action = match rng.u8(..20) {
                0 | 1 if !posted.is_empty() => {
                    at += SignedDuration::from_mins(rng.i64(0..4));
                    Action::Post((0..rng.u8(1..4)).map(|_| rng.choice(&posted).unwrap().clone()).collect())
                }
                2 => Action::Retract(format!("e{}", rng.usize(..posted.len() + 2))),
                3 => {
                    let id = format!("v{}", actions.len());
                    let properties = json!({"thread": rng.u8(..3)});
                    Action::Post(vec![
                        json!({"id": id, "name": "thread.viewed", "user_id": recipient, "properties": properties, "tenant": audience.tenant(rng)}),
                    ])
                }
                4 if recipient == may_opt_out => Action::Prefer(recipient, "off"),
                4 | 5 if recipient != may_opt_out => {
                    Action::Prefer(recipient, rng.choice(&[&["1m", "3m", "hourly"], &WINDOWS[..]].concat()).unwrap())
                }
                6..=8 => Action::Flush(recipient),
                9 => Action::Act(recipient, rng.choice(["retry", "cancel"]).unwrap()),
                10 if rng.u8(..3) == 0 => Action::Poison,
                _ => {
                    let first = posted.len();
                    posted.extend(
                        (first..first + rng.usize(1..=3)).map(|number| audience.address(event(number, rng), rng)),
                    );
                    Action::Post([&posted[first..], &[json!({"id": "has no name"})]].concat())
                }
            };
            actions.push((at, action));
        }
        for _ in 0..if channels.contains(&"in_app") { 4 } else { 0 } {
            let at = start + SignedDuration::from_millis(60_000 * rng.i64(2..5) + rng.i64(0..300));
            actions.push((
                at,
                Action::Mark(rng.choice(RECIPIENTS).unwrap(), rng.choice(["read", "read", "archive"]).unwrap()),
            ));
        }
        if rng.bool() {
            actions.push((start + SignedDuration::from_mins(rng.i64(2..30)), Action::CarryOver));
        }
        if rng.u8(..3) == 0 {
            let near_a_cutoff =
                |rng: &mut Rng| start + SignedDuration::from_millis(60_000 * rng.i64(0..=6) + rng.i64(0..700));
            let posts = (0..rng.u8(2..6)).map(|number| {
                (near_a_cutoff(rng), Action::Post(vec![audience.address(about_the_erased(number, rng), rng)]))
            });
            actions.extend(posts.collect::<Vec<_>>());
            actions
                .extend((0..rng.u8(1..=2)).map(|_| (near_a_cutoff(rng) + SignedDuration::from_mins(1), Action::Erase)));
        }
        actions.extend(audience.changes(&actions, rng));
        actions.extend(runs::batches(start, rng));
        // From a generator of their own, so that they leave the rest of a seed's plan as it is.
        actions.extend(identifies::beside(&actions, start, &mut Rng::with_seed(rng.get_seed()).fork()));
        actions.sort_by_key(|(at, _)| std::cmp::Reverse(*at));
        let has_summary = rng.u8(..10) == 0;
        let config = if has_summary { summary::added_to(&config, &sending) } else { config };
        let thread = |event: &Value| Some((event["id"].as_str()?.to_owned(), event["properties"]["thread"].as_u64()?));
        let threads = posted.iter().filter_map(thread).collect();
        Self {
            config,
            channels,
            is_counted,
            has_archive,
            has_summary,
            resends,
            first_at_once,
            audience,
            threads,
            actions,
        }
    }
}

fn event(number: usize, rng: &mut Rng) -> Value {
    let mut recipients = RECIPIENTS.to_vec();
    rng.shuffle(&mut recipients);
    recipients.truncate(rng.usize(1..=2));
    let properties = json!({"title": format!("[e{number}]"), "thread": (rng.u8(..3) == 0).then(|| rng.u8(..3))});
    let user_id = (rng.u8(..12) == 0).then_some(recipients[0]);
    json!({"id": format!("e{number}"), "name": "comment.created", "user_id": user_id, "properties": properties, "recipients": recipients})
}

/// An event for the person who is erased, or by them. The id of one that is their own starts with `own`.
fn about_the_erased(number: u8, rng: &mut Rng) -> Value {
    let (other, id) = (rng.choice(RECIPIENTS).unwrap(), format!("own{number}"));
    let described = json!({"id": ERASED, "email": format!("{ERASED}@example.com")});
    let (id, user_id, recipients) = match rng.u8(..4) {
        0 => return json!({"id": id, "name": "page.viewed", "user_id": ERASED}),
        1 => (id, json!(ERASED), json!([other])),
        _ => (format!("for{number}"), json!(null), json!([described, other])),
    };
    json!({"id": id, "name": "comment.created", "user_id": user_id, "properties": {"title": format!("[{id}]")}, "recipients": recipients})
}

fn as_segment(event: &Value) -> Value {
    let options = json!({"recipients": event["recipients"], "topics": event["topics"], "tenant": event["tenant"]});
    json!({"type": "track", "messageId": event["id"], "event": event["name"], "userId": event["user_id"],
           "properties": event["properties"], "integrations": {"Sheaf": options}})
}

/// Sends a request until it gets an answer that is not a 503, as the docs tell callers to.
async fn insist(network: &Network, api: &Router, method: &str, path: &str, key: &str, body: Value) -> (u16, Value) {
    loop {
        let request = call(api, keyed(method, path, key), body.to_string());
        match network.invoke(Duration::from_secs(29), request).await {
            Some(response) if response.status != 503 => return (response.status, response.json),
            _ => network.pause([2_000, 90_000][network.below(2) as usize]).await,
        }
    }
}

pub async fn perform(action: Action, network: &Network, api: &Router, acknowledged: &Mutex<Acknowledged>) {
    let post = async |path: &str, key: &str, body: Value| {
        let (status, answer) = insist(network, api, "POST", path, key, body).await;
        assert!([200, 201, 202, 409].contains(&status), "{path}: {answer}");
        answer
    };
    match action {
        Action::Post(events) => {
            // A retry may come by another route, or with another key.
            let way = network.clock.now().as_millisecond() % 16;
            let key = if way / 4 == 0 { POST_ONLY } else { SERVER };
            let answer = if way % 4 == 1 {
                network.count("post by Segment");
                post("/v1/batch", key, json!({"batch": Value::from_iter(events.iter().map(as_segment))})).await
            } else {
                post("/v1/events", key, json!({"events": events})).await
            };
            if key == POST_ONLY {
                network.count("post with a post-only key");
            }
            let good: Vec<&Value> = events.iter().filter(|event| event["name"].is_string()).collect();
            let rejected = answer["rejected"].as_array().unwrap().iter().filter(|one| one["code"] != "erased");
            assert_eq!(rejected.count(), events.len() - good.len(), "P2: {answer}");
            // What is the erased person's must be gone in the end, which is checked on its own.
            for event in good.into_iter().filter(|event| event["user_id"] != ERASED) {
                let others = event["recipients"].as_array().into_iter().flatten().filter_map(Value::as_str);
                let recipients = others.map(str::to_owned).collect();
                acknowledged.lock().unwrap().events.insert(event["id"].as_str().unwrap().to_owned(), recipients);
            }
        }
        Action::Run(events) => {
            let answer = post("/v1/events", runs::KEY, json!({"events": events})).await;
            acknowledged.lock().unwrap().runs.add(&events, &answer);
        }
        Action::Identify(message) => {
            let answer = post("/v1/batch", SERVER, json!({"batch": [message]})).await;
            if message["userId"] != ERASED {
                assert_eq!(answer["rejected"], json!([]));
                let mut acknowledged = acknowledged.lock().unwrap();
                acknowledged.events.insert(message["messageId"].as_str().unwrap().to_owned(), Vec::new());
                acknowledged.has_identifies = true;
            }
        }
        Action::Retract(id) => {
            post("/v1/events/retract", SERVER, json!({"ids": [id]})).await;
            acknowledged.lock().unwrap().retractions.push((id, network.clock.now()));
        }
        Action::Prefer(id, choice) => {
            let recipients = json!([{"id": id, "preferences": {"activity": {"email": choice}}}]);
            post("/v1/recipients", SERVER, json!({"recipients": recipients})).await;
            acknowledged.lock().unwrap().opt_outs.extend((choice == "off").then(|| (id, network.clock.now())));
        }
        Action::Flush(recipient) => drop(post("/v1/digests/flush", OPERATOR, json!({"recipient": recipient})).await),
        Action::Act(recipient, action) => {
            let (_, list) =
                insist(network, api, "GET", &format!("/v1/digests?recipient={recipient}"), OPERATOR, json!({})).await;
            for token in list["digests"].as_array().unwrap().iter().filter_map(|digest| digest["token"].as_str()) {
                post(&format!("/v1/digests/{token}/{action}"), OPERATOR, json!({})).await;
            }
        }
        Action::Mark(recipient, how) => {
            let minted = post("/v1/recipient-tokens", SERVER, json!({"recipient": recipient})).await;
            let token = minted["token"].as_str().unwrap();
            let (_, inbox) = insist(network, api, "GET", "/v1/inbox", token, json!({})).await;
            // A token lasts an hour, which is longer than any weather.
            for digest in inbox["digests"].as_array().unwrap().iter().take(2) {
                let items = digest["items"].as_array().unwrap();
                let item =
                    with(items[network.below(items.len() as u32) as usize].clone(), "token", digest["token"].clone());
                post(&format!("/v1/inbox/{how}"), token, json!({"items": [item]})).await;
                acknowledged.lock().unwrap().marks.push((recipient, how, item["token"].clone(), item["id"].clone()));
            }
        }
        Action::CarryOver => {
            drop(post("/v1/digests/carry-over", OPERATOR, json!({"flush": network.below(2) == 0})).await)
        }
        Action::Audience(change, topic, person) => {
            let (asked, (path, body)) = (network.clock.now(), change.request(topic, person));
            post(path, SERVER, body).await;
            acknowledged.lock().unwrap().changes.push(Changed {
                change,
                topic,
                person,
                asked,
                answered: network.clock.now(),
            });
        }
        Action::Erase => {
            post("/v1/erasures", SERVER, json!({"id": ERASED})).await;
            acknowledged.lock().unwrap().erased_at.get_or_insert(network.clock.now());
        }
        Action::Poison => {
            network.aws.queues()[network.below(5) as usize].push("poison".to_owned(), network.clock.now());
        }
    }
}

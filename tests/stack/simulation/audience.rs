//! Topics and tenants in a schedule: who subscribes, leaves and mutes, and whom an event must and must not reach (P9).

use std::collections::BTreeSet;

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use sheaf::local::Functions;

use super::script::{Action, ERASED, RECIPIENTS, START};
use crate::world::{SERVER, call, keyed, time};

pub const TOPICS: [&str; 2] = ["t0", "t1"];
/// The first has a sender of its own, and nobody describes the second.
pub const TENANTS: [&str; 2] = ["acme", "globex"];
pub const OWN_SENDER: &str = "Acme Ltd <news@acme.example>";
const NEVER: &str = "2040-01-01T00:00:00Z";
/// A write can land this long after its call timed out.
const LATE: SignedDuration = SignedDuration::from_secs(6);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    Subscribe,
    Leave,
    Mute,
}

/// A change that was answered. It took effect at some time between these two.
#[derive(Clone, Copy, Debug)]
pub struct Changed {
    pub change: Change,
    pub topic: &'static str,
    pub person: &'static str,
    pub asked: Timestamp,
    pub answered: Timestamp,
}

#[derive(Default)]
pub struct Audience {
    pub has_topics: bool,
    has_tenants: bool,
    /// People who subscribe only after every event. They get nothing, but spread the others over several pages.
    latecomers: usize,
    subscribed: Vec<(&'static str, &'static str)>,
}

impl Audience {
    pub fn new(channels: usize, rng: &mut Rng) -> Self {
        let has_tenants = rng.u8(..3) == 0;
        if rng.bool() {
            return Self { has_tenants, ..Self::default() };
        }
        let people = RECIPIENTS.into_iter().chain([ERASED]);
        let subscribed =
            people.flat_map(|person| TOPICS.map(|topic| (topic, person))).filter(|_| rng.u8(..3) > 0).collect();
        // A page has 500 entries, and each person has one on each channel.
        let latecomers = rng.choice([0, 0, 0, 560, 1_060]).unwrap() / channels;
        Self { has_topics: true, has_tenants, latecomers, subscribed }
    }

    /// Gives what it has done.
    pub async fn set_up(&self, functions: &Functions) -> Vec<Changed> {
        let post = async |path: &str, body: Value| {
            call(&functions.api, keyed("POST", path, SERVER), body.to_string()).await.expect(200)
        };
        post("/v1/tenants", json!({"tenants": [{"id": TENANTS[0], "from": OWN_SENDER}]})).await;
        let latecomers = (0..self.latecomers).map(|number| format!("late{number}").into()).collect();
        functions.services.store.subscribe(&TOPICS[0].into(), latecomers, time(NEVER)).await.unwrap();
        let mut changes = Vec::new();
        for (topic, person) in &self.subscribed {
            post("/v1/subscriptions", json!({"topic": topic, "recipients": [person]})).await;
            changes.push(Changed {
                change: Change::Subscribe,
                topic,
                person,
                asked: time(START),
                answered: time(START),
            });
        }
        changes
    }

    pub fn tenant(&self, rng: &mut Rng) -> Option<&'static str> {
        rng.choice(TENANTS).filter(|_| self.has_tenants && rng.u8(..3) > 0)
    }

    /// Gives an event a tenant and topics, or not. One with topics mostly names nobody.
    pub fn address(&self, mut event: Value, rng: &mut Rng) -> Value {
        event["tenant"] = json!(self.tenant(rng));
        if self.has_topics && event["recipients"].is_array() && rng.u8(..3) > 0 {
            event["topics"] = json!([&TOPICS[..1], &TOPICS[..1], &TOPICS[1..], &TOPICS[..]][rng.usize(..4)]);
            if rng.u8(..3) > 0 {
                event["recipients"] = json!([]);
            }
        }
        event
    }

    /// Changes around the posts: just before, while the first worker is at it, and before the next takes over.
    pub fn changes(&self, actions: &[(Timestamp, Action)], rng: &mut Rng) -> Vec<(Timestamp, Action)> {
        let posts: Vec<_> =
            actions.iter().filter(|(_, action)| self.has_topics && matches!(action, Action::Post(_))).collect();
        let change = |_| {
            let offset = [-300..0, 0..600, 0..600, 600..100_000][rng.usize(..4)].clone();
            let at = rng.choice(&posts)?.0 + SignedDuration::from_millis(rng.i64(offset));
            let change =
                rng.choice([Change::Subscribe, Change::Subscribe, Change::Leave, Change::Leave, Change::Mute])?;
            let person = rng.choice([RECIPIENTS[0], RECIPIENTS[1], RECIPIENTS[2], ERASED])?;
            Some((at.max(time(START)), Action::Audience(change, rng.choice(TOPICS)?, person)))
        };
        (0..6).filter_map(change).collect()
    }
}

impl Change {
    pub fn request(self, topic: &str, person: &str) -> (&'static str, Value) {
        match self {
            Self::Subscribe => ("/v1/subscriptions", json!({"topic": topic, "recipients": [person]})),
            Self::Leave => ("/v1/subscriptions/remove", json!({"topic": topic, "recipients": [person]})),
            Self::Mute => ("/v1/mutes", json!({"topic": topic, "recipient": person, "muted": true})),
        }
    }
}

/// A subscription that was removed after the copy comes back, if the copy has it. So it may be there from then on.
pub fn note_restore(changes: &mut Vec<Changed>, copy_at: Timestamp) {
    let undone = changes.iter().filter(|one| one.change == Change::Leave && one.answered + LATE >= copy_at);
    let undone: Vec<_> =
        undone.map(|left| Changed { change: Change::Subscribe, answered: time(NEVER), ..*left }).collect();
    changes.extend(undone);
}

/// One person's changes to one topic.
pub struct History<'a>(Vec<&'a Changed>);

impl<'a> History<'a> {
    pub fn of(changes: &'a [Changed], topic: &str, person: &str) -> Self {
        Self(changes.iter().filter(|one| one.topic == topic && one.person == person).collect())
    }

    fn each(&self, change: Change) -> impl Iterator<Item = &Changed> {
        self.0.iter().copied().filter(move |one| one.change == change)
    }

    /// Subscribed when the event arrived, and until its fan-out finished.
    fn was_surely_subscribed(&self, arrived: Timestamp, finished: Timestamp) -> bool {
        let lasted = |subscribed: &Changed| {
            self.each(Change::Leave).all(|left| left.answered + LATE < subscribed.asked || left.asked > finished)
        };
        self.each(Change::Subscribe).any(|subscribed| subscribed.answered <= arrived && lasted(subscribed))
    }

    fn may_have_been_subscribed(&self, arrived: Timestamp) -> bool {
        let ended = |subscribed: &Changed| {
            self.each(Change::Leave).any(|left| left.asked > subscribed.answered + LATE && left.answered < arrived)
        };
        self.each(Change::Subscribe).any(|subscribed| subscribed.asked <= arrived && !ended(subscribed))
    }

    pub fn muted_at(&self) -> Option<Timestamp> {
        self.each(Change::Mute).map(|muted| muted.answered).min()
    }
}

/// Holds the topics by which an event's trace says that it came to each person against their changes.
pub fn check_reach(trace: &Value, changes: &[Changed]) {
    let (event, rows) = (&trace["event"], trace["outcomes"].as_array().unwrap());
    for topic in event["topics"].as_array().unwrap().iter().filter_map(Value::as_str) {
        assert_eq!(trace["fan_out"]["state"], "done", "P9: {trace}");
        let [arrived, finished] =
            [&event["received_at"], &trace["fan_out"]["finished_at"]].map(|at| time(at.as_str().unwrap()));
        let by_topic = rows.iter().filter(|row| row["topics"].as_array().unwrap().contains(&json!(topic)));
        let reached: BTreeSet<&str> = by_topic.filter_map(|row| row["recipient"].as_str()).collect();
        assert!(!reached.iter().any(|person| person.starts_with("late")), "P9: {trace}");
        for person in
            RECIPIENTS.into_iter().filter(|person| !event["recipients"].as_array().unwrap().contains(&json!(person)))
        {
            let history = History::of(changes, topic, person);
            match reached.contains(person) {
                true => {
                    assert!(history.may_have_been_subscribed(arrived), "P9: {person} did not have {topic}: {trace}")
                }
                false => {
                    assert!(!history.was_surely_subscribed(arrived, finished), "P9: {person} had {topic}: {trace}")
                }
            }
        }
    }
}

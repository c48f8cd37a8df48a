//! Webhooks and Slack in a schedule: endpoints that fail in every way, and what must hold of the calls that they took.

use std::{collections::BTreeSet, time::Duration};

use futures::future::BoxFuture;
use jiff::Timestamp;
use serde_json::{Value, json};
use sheaf_aws::{
    clock::Clock,
    endpoints::{Endpoints, Request},
};
use sheaf_core::endpoint::Reply;

use super::{
    network::Network,
    script::{MAX_ATTEMPTS, Script},
};
use crate::endpoints::{status, timeout};

#[derive(Debug)]
pub struct Called {
    pub request: Request,
    pub at: Timestamp,
    /// The endpoint acted on it, whatever it answered.
    taken: bool,
}

impl Endpoints for Network {
    fn post(&self, request: Request) -> BoxFuture<'_, Reply> {
        Box::pin(async move {
            self.step(true).await;
            let (taken, reply) = match self.fault(self.weather.ses_faults.max(20)).then(|| self.below(12)) {
                Some(0 | 1) => (false, status(429, Some("30"), "")),
                Some(2) => (false, Reply::Unreachable(String::new())),
                Some(3) => (false, status(400, None, "")),
                Some(4) => (false, status(410, None, "")),
                Some(5 | 6) => (false, timeout()),
                // Of a webhook, a 5xx says that it was not taken.
                Some(7 | 8) => (request.headers.is_empty(), status(500, None, "")),
                Some(_) => (true, timeout()),
                None => (true, status(200, None, "")),
            };
            self.record().called.push(Called { request, at: self.clock.now(), taken });
            if matches!(reply, Reply::Unanswered(_)) {
                tokio::time::sleep(Duration::from_secs(10)).await;
            }
            self.step(true).await;
            reply
        })
    }
}

/// Slack has room for ten items. A thread's latest event stands where its first one arrived.
fn first_ten<'a>(digest: &'a Value, script: &Script) -> Vec<&'a str> {
    let lines = digest["manifest"].as_array().unwrap().iter();
    let shown: Vec<&Value> =
        lines.filter(|line| line["outcome"] == "included" || line["outcome"] == "deduplicated").collect();
    let thread = |line: &Value| script.threads.get(line["id"].as_str().unwrap());
    let place = |line: &Value| {
        shown.iter().position(|other| *other == line || (thread(line).is_some() && thread(other) == thread(line)))
    };
    let mut included: Vec<&Value> = shown.iter().copied().filter(|line| line["outcome"] == "included").collect();
    included.sort_by_key(|line| place(line));
    included.iter().take(10).map(|line| line["id"].as_str().unwrap()).collect()
}

/// Holds a digest on either channel against the calls that had its `link`, which no other digest has.
pub fn check(digest: &Value, link: &str, script: &Script, network: &Network) {
    let (channel, state) = (digest["channel"].as_str().unwrap(), digest["state"].as_str().unwrap());
    assert!(["sent", "skipped_empty", "suppressed", "failed"].contains(&state), "P5: {digest}");
    let record = network.record();
    let calls: Vec<&Called> = record.called.iter().filter(|call| call.request.body.contains(link)).collect();
    let taken: Vec<&Request> = calls.iter().filter(|call| call.taken).map(|call| &call.request).collect();
    let attempts = digest["attempts"].as_u64().unwrap() as usize;
    assert!(calls.len() <= attempts && attempts <= MAX_ATTEMPTS, "P4: {calls:?} for {digest}");
    assert!(calls.iter().all(|call| call.request.url.as_str().contains(digest["recipient"].as_str().unwrap())));
    match channel {
        "slack" => assert!(taken.len() <= 1, "P4: posted twice: {digest}"),
        _ => assert!(calls.iter().all(|call| json!(call.request.headers[0].1) == digest["token"]), "P4: {calls:?}"),
    }
    if state == "sent" {
        let last = taken.last().unwrap_or_else(|| panic!("P5: sent, but nothing was taken: {digest}"));
        let told: BTreeSet<&str> = last.body.split('[').filter_map(|rest| Some(rest.split_once(']')?.0)).collect();
        assert!(first_ten(digest, script).iter().all(|id| told.contains(id)), "P3: {digest}");
    } else if !taken.is_empty() {
        let says_so = digest["may_have_gone"] == true;
        assert!(says_so && digest["carried_over"] == false, "P4: it was taken, and could go again: {digest}");
    }
    let what = format!(
        "{channel} {}",
        if taken.len() > 1 {
            "repeated"
        } else if state != "sent" && !taken.is_empty() {
            "unconfirmed"
        } else {
            state
        }
    );
    drop(record);
    network.count(&what);
}

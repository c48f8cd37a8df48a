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

use super::{network::Network, script::MAX_ATTEMPTS};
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

/// Holds a digest on either channel against the calls that had its `link`, which no other digest has.
pub fn check(digest: &Value, link: &str, network: &Network) {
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
        let included = digest["manifest"].as_array().unwrap().iter().filter(|line| line["outcome"] == "included");
        // Slack has room for ten. They are in order of each thread's first event, which is not the manifest's.
        let shown = included.clone().filter(|line| told.contains(line["id"].as_str().unwrap()));
        assert!(shown.count() >= included.count().min(10), "P3: {digest}");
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

//! A team's summary in a schedule. The day before has events that are not yet counted, and its cutoff falls among the faults.

use serde_json::{Value, json};
use sheaf::local::{FUNCTION_TIMEOUT, Functions, aws::SentMail};

use super::script::RECIPIENTS;
use crate::world::{call, from_browser};

pub const PROFILE: &str = "team";
pub const DAY_BEFORE: &str = "2031-03-03T23:50:00Z";
/// Its job goes on for ever, and has nothing more to tell after this.
pub const OVER: &str = "2031-03-05T00:00:00Z";

pub fn added_to(config: &str, settings: &str) -> String {
    let summary = format!("{{sources: [web], recipients: [{}]}}", RECIPIENTS[0]);
    let profile = format!("{PROFILE}: {{events: ['*'], cutoff: {{time: '06:02'}}, summary: {summary}, {settings}}}");
    config.replace("profiles: {", &format!("profiles: {{{profile}, "))
}

/// With functions whose clock is at [`DAY_BEFORE`].
pub async fn set_up(functions: &Functions) {
    let events = [0, 1, 2].map(|place| json!({"id": format!("run:{:016}:{place}", 9), "name": "page"}));
    call(&functions.api, from_browser("192.0.2.1"), json!({"events": events}).to_string()).await.expect(201);
    functions.services.tick(functions.services.clock.now() + FUNCTION_TIMEOUT).await.unwrap();
}

/// Its digests are checked as all others are. This checks that it was made once, and from whole counts.
pub fn check(digests: &[Value], mail: &[SentMail]) {
    let digests = || digests.iter().filter(|digest| digest["profile"] == PROFILE);
    let lines = digests().flat_map(|digest| digest["manifest"].as_array().unwrap());
    let first: Vec<&Value> = lines.filter(|line| line["carried_from"].is_null()).map(|line| &line["id"]).collect();
    assert_eq!(first, ["team:2031-03-03:2031-03-03"], "P3: the summary");
    for mail in mail.iter().filter(|mail| digests().any(|digest| digest["token"] == *mail.tags["sheaf_token"])) {
        assert_eq!(mail.subject, "Monday 3 March: 3 events", "P12: the summary");
    }
}

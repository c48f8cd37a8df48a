//! Values for the tests that stand beside the rules.

use jiff::Timestamp;

use crate::{
    buffer::{Entry, EntryId, Line, Manifest, Outcome, Period},
    config::Config,
    digest::{Digest, ManifestId},
    id::{BufferId, ChannelName, EventId},
    time::Cadence,
};

/// A time of day on Tuesday 4 March 2031, in UTC.
pub fn at(time: &str) -> Timestamp {
    format!("2031-03-04T{time}Z").parse().unwrap()
}

/// Its one profile, `p`, has these settings, in YAML's flow style.
pub fn config(settings: &str) -> Config {
    let sources = "{backend: {}, web: {origins: ['*']}}";
    let email = "{from: a@example.com, only_to: ['*@example.com']}";
    let yaml = format!("{{sources: {sources}, email: {email}, profiles: {{p: {{events: [note], {settings}}}}}}}");
    Config::parse("test.yaml", yaml.as_bytes(), &[ChannelName::EMAIL]).unwrap()
}

pub fn buffer() -> BufferId {
    BufferId::main(&"ana".into(), &"p".into(), ChannelName::EMAIL)
}

pub fn entry(time: &str) -> Entry {
    let event = EventId { source: "backend".into(), id: time.to_owned() };
    Entry { id: EntryId { entered: at(time), event, carried_from: None }, facts: None }
}

/// One that closed at 08:00.
pub fn digest() -> Digest {
    let manifest = Manifest { lines: vec![Line { entry: entry("07:00"), outcome: Outcome::Included }] };
    let period = Period::until(at("08:00"), Cadence::Daily);
    Digest::close(buffer(), period, &manifest, ManifestId { id: "m".into(), pages: 1, listing_pages: 0 }, at("08:00"))
        .unwrap()
}

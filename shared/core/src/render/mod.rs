//! From a digest's items to the bytes that are delivered.

mod templates;
mod view;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
pub use templates::Templates;
use view::View;
pub use view::{Frame, ItemView, Reader};

use crate::{
    buffer::Channel,
    config::{Config, Profile},
    digest::Digest,
    fold::{Manifest, Outcome},
    hash::sha256,
    limits,
    recipient::Recipient,
    schedule::Zone,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mail {
    pub subject: String,
    pub text: String,
    pub html: String,
}

/// A digest as the inbox shows it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Card {
    pub items: Vec<serde_json::Value>,
    pub event_count: usize,
    pub more: usize,
    pub spilled: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Output {
    Email(Mail),
    InApp(Card),
}

impl Output {
    /// For a mail, the SHA-256 of its subject, text and HTML, with a NUL between them.
    pub fn hash(&self) -> String {
        match self {
            Self::Email(mail) => sha256([&*mail.subject, &mail.text, &mail.html].join("\0")),
            Self::InApp(card) => sha256(serde_json::json!(card).to_string()),
        }
    }

    fn largest_part(&self) -> usize {
        match self {
            Self::Email(mail) => mail.text.len().max(mail.html.len()),
            Self::InApp(card) => serde_json::json!(card).to_string().len(),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum RenderError {
    #[error("{0}")]
    Template(#[from] minijinja::Error),
    #[error("one item makes it larger than {} bytes", limits::RENDERED_BYTES)]
    TooLarge,
}

impl Frame {
    pub fn new(digest: &Digest, manifest: &Manifest, recipient: &Recipient, config: &Config) -> Self {
        let counts = manifest.counts();
        let count = |outcome| counts.get(&outcome).copied().unwrap_or(0);
        Self {
            recipient: Reader {
                id: recipient.id.clone(),
                name: recipient.name.clone(),
                locale: recipient.locale.clone(),
            },
            profile: digest.buffer.profile.clone(),
            cadence: digest.period.cadence,
            cutoff: digest.period.cutoff,
            timezone: recipient.schedule(config, &digest.buffer).zone.clone(),
            public_url: config.public_url.as_ref().map(|url| url.0.clone()),
            event_count: count(Outcome::Included) + count(Outcome::Deduplicated),
            item_count: count(Outcome::Included),
            spilled: count(Outcome::Spilled),
        }
    }

    /// Renders as many of `items` as fit, from the first, and counts the rest.
    pub fn render(&self, items: &[ItemView], channel: Channel, templates: &Templates) -> Result<Output, RenderError> {
        let mut shown = items.len();
        loop {
            let output = match channel {
                Channel::Email => Output::Email(templates.render(&self.profile, &View::new(self, &items[..shown]))?),
                Channel::InApp => Output::InApp(self.card(&items[..shown])),
            };
            let size = output.largest_part();
            if size <= limits::RENDERED_BYTES {
                return Ok(output);
            }
            if shown <= 1 {
                return Err(RenderError::TooLarge);
            }
            shown = (shown * limits::RENDERED_BYTES / size).max(1);
        }
    }

    fn card(&self, items: &[ItemView]) -> Card {
        Card {
            items: items.iter().map(|item| serde_json::json!(ItemView { properties: None, ..item.clone() })).collect(),
            event_count: self.event_count,
            more: self.item_count.saturating_sub(items.len()),
            spilled: self.spilled,
        }
    }
}

/// `text` as a link, if it is one that is safe to put in a mail.
pub fn web_link(text: &str) -> Option<String> {
    let url = url::Url::parse(text).ok()?;
    (matches!(url.scheme(), "http" | "https") && url.as_str().len() <= 4_000).then(|| url.into())
}

/// A digest that uses every field, to try templates on.
fn sample(name: &str, profile: &Profile) -> (Frame, Vec<ItemView>) {
    let text = || "sample".to_owned();
    let frame = Frame {
        recipient: Reader { id: text(), name: Some(text()), locale: Some("en".to_owned()) },
        profile: name.to_owned(),
        cadence: profile.cadence,
        cutoff: Timestamp::UNIX_EPOCH,
        timezone: Zone::default(),
        public_url: Some("https://example.com".to_owned()),
        event_count: 3,
        item_count: 2,
        spilled: 1,
    };
    let item = ItemView {
        source: text(),
        id: text(),
        name: text(),
        title: text(),
        body: Some(text()),
        actor: Some(text()),
        url: frame.public_url.clone(),
        count: 2,
        timestamp: frame.cutoff,
        time: text(),
        group: Some(text()),
        properties: Some(serde_json::json!({})),
    };
    (frame, vec![item])
}

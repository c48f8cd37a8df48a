//! Digests to try templates on.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Frame, ItemView, SummaryView, Templates, view::View};
use crate::{
    access::Urls,
    buffer::Period,
    config::Config,
    counts::{Figure, Summary},
    id::{BufferId, ChannelName},
    recipient::{Brand, Recipient, Tenant},
    time::{Cadence, day_of},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// One event, which has every field.
    Single,
    /// One event and a reader that lack all that is optional, a tenant too.
    Bare,
    /// The weekly overflow, with one merged item that fits, others that do not, and a spill.
    Crowded,
    /// Several items in sections.
    Several,
    /// A page in the middle of the whole digest, which starts with an earlier event of an item.
    Page,
}

pub const SHAPES: [Shape; 5] = [Shape::Single, Shape::Bare, Shape::Crowded, Shape::Several, Shape::Page];

pub struct Sample {
    pub frame: Frame,
    items: Vec<ItemView>,
    shape: Shape,
}

/// A digest with nothing in it yet.
pub fn frame(profile: &str, locale: &str, config: &Config, templates: &Templates) -> Frame {
    let buffer = BufferId::main(&"42".into(), &profile.into(), ChannelName::EMAIL);
    let period = Period::until(Timestamp::UNIX_EPOCH, config.profile(&buffer.profile).cadence);
    let recipient = Recipient { locale: Some(locale.to_owned()), ..Recipient::unknown(&buffer.recipient) };
    let (public_url, urls) = (Some("https://example.com".to_owned()), Urls::samples("https://example.com"));
    let tenant = Tenant {
        name: Some("Globex".to_owned()),
        logo_url: "https://example.com/logo.png".parse().ok(),
        color: "#1f56c9".parse().ok(),
        ..Tenant::undescribed(&"globex".into())
    };
    let brand = Brand::of(Some(&tenant), &config.email);
    Frame { public_url, urls, brand, ..Frame::new(&buffer, &period, &recipient, &BTreeMap::new(), config, templates) }
}

impl Sample {
    /// Its texts, and each of the `properties`, are `filler`.
    pub fn new(empty: &Frame, shape: Shape, filler: &Value, properties: &BTreeSet<String>) -> Self {
        let text = filler.as_str().map_or_else(|| filler.to_string(), str::to_owned);
        let optional = |text: &str| (shape != Shape::Bare).then(|| text.to_owned());
        let properties = properties.iter().filter(|_| shape != Shape::Bare);
        let item = ItemView {
            source: "backend".into(),
            id: text.clone(),
            name: "comment.created".to_owned(),
            title: text.clone(),
            body: optional(&text),
            actor: optional(&text),
            url: optional("https://example.com/t/42"),
            count: if shape == Shape::Crowded { 3 } else { 1 },
            timestamp: empty.cutoff,
            time: empty.words.time("time", empty.cutoff, &empty.timezone),
            group: optional(&text),
            properties: json!(properties.map(|key| (key, filler)).collect::<BTreeMap<_, _>>()).to_string().into(),
            topics: optional("issue:42").into_iter().map(Into::into).collect(),
            is_earlier: shape == Shape::Page,
            summary: None,
        };
        let mut items = vec![item];
        if shape == Shape::Several {
            let other = |n: usize| ItemView { group: Some((n % 2).to_string()), count: n, ..items[0].clone() };
            let others: Vec<_> = (1..12).map(other).collect();
            items.extend(others);
            let (day, figures) = (day_of(empty.cutoff), vec![Figure { key: text.clone(), count: 2, before: 1 }]);
            let (pages, referrers) = (figures.clone(), Vec::new());
            let summary = Summary { from: day, to: day, total: 2, total_before: 1, events: figures, pages, referrers };
            items[0].summary = Some(SummaryView::new(&summary, &empty.words));
        }

        let event_count = items.iter().map(|item| item.count).sum();
        let mut frame = Frame { event_count, item_count: items.len(), ..empty.clone() };
        frame.recipient.name = optional(&text);
        frame.brand.tenant.take_if(|_| shape == Shape::Bare);
        if matches!(shape, Shape::Crowded | Shape::Page) {
            (frame.event_count, frame.item_count, frame.spilled) = (1_200, 600, 2);
            (frame.is_overflow, frame.cadence) = (true, Cadence::Weekly);
        }
        Self { frame, items, shape }
    }

    pub fn view(&self) -> View<'_> {
        match self.shape {
            Shape::Page => self.frame.page_view(500..self.frame.event_count, 501, &self.items),
            _ => View::new(&self.frame, &self.items),
        }
    }
}

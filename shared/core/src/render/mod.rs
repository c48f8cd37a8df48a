//! From a digest's items to the bytes that are delivered.

mod card;
mod check;
mod files;
mod guard;
mod locale;
mod properties;
mod sample;
mod sandbox;
mod summary;
mod templates;
mod test_mail;
mod view;
mod word;
mod words;

use std::{collections::BTreeMap, ops::Range, slice};

pub use card::{Card, InboxCard};
pub use check::Report;
pub use sandbox::CostlyRenders;
use serde::{Deserialize, Serialize};
pub use summary::SummaryView;
pub use templates::Templates;
pub use test_mail::TestMail;
use view::View;
pub use view::{Frame, ItemView, Reader};
pub use word::{PluralForms, Word};
pub use words::Words;

use crate::{
    access::Urls,
    buffer::{Outcome, Period, Token},
    config::Config,
    id::{BufferId, Lane},
    recipient::{Brand, Recipient},
    value::{clean, limits, one_line},
};

/// How many items may each use up a template's limits, before the template is blamed and no more are tried.
pub const RUNAWAY_ITEMS: usize = 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Mail {
    pub subject: String,
    pub text: String,
    pub html: String,
}

#[derive(Debug, thiserror::Error)]
pub enum RenderError {
    #[error("{}", sandbox::cause(.0))]
    Template(#[from] minijinja::Error),
    #[error("one item makes it larger than {} bytes", limits::RENDERED_BYTES)]
    TooLarge,
}

impl RenderError {
    /// How much of [`RUNAWAY_ITEMS`] this failure of one item uses up.
    pub fn runaways(&self) -> usize {
        if self.is_too_costly() { RUNAWAY_ITEMS } else { self.is_runaway().into() }
    }

    /// It says nothing of the item, which was not tried.
    fn is_too_costly(&self) -> bool {
        matches!(self, Self::Template(error) if CostlyRenders::caused(error))
    }

    /// The template used up its limits, which takes far longer than any other failure.
    fn is_runaway(&self) -> bool {
        matches!(self, Self::Template(error) if sandbox::cause(error).kind() == minijinja::ErrorKind::OutOfFuel)
    }
}

impl Frame {
    /// It has no links. A channel that needs them adds them.
    pub fn new(
        buffer: &BufferId,
        period: &Period,
        recipient: &Recipient,
        counts: &BTreeMap<Outcome, usize>,
        config: &Config,
        templates: &Templates,
    ) -> Self {
        let count = |outcome| counts.get(&outcome).copied().unwrap_or(0);
        let profile = config.current_name(&buffer.profile);
        let words = templates.words(profile, recipient.locale.as_deref());
        let timezone = recipient.schedule(config, buffer).zone.clone();
        Self {
            recipient: Reader {
                id: recipient.id.clone(),
                name: recipient.name.as_deref().map(one_line).filter(|name| !name.is_empty()),
                locale: recipient.locale.as_deref().map(clean),
            },
            token: Token::new(buffer, period),
            tenant_id: buffer.tenant.clone(),
            profile: profile.to_owned(),
            cadence: period.cadence,
            cutoff: period.cutoff,
            date: words.time("date", period.cutoff, &timezone),
            brand: Brand::of(recipient.tenant.as_deref(), &config.email),
            timezone,
            public_url: config.public_url.as_ref().map(|url| url.0.clone()),
            event_count: count(Outcome::Included) + count(Outcome::Deduplicated),
            item_count: count(Outcome::Included),
            spilled: count(Outcome::Spilled),
            is_overflow: buffer.lane == Lane::Overflow,
            urls: Urls::default(),
            app_url: config.app_url.clone(),
            words,
            costly_renders: Default::default(),
        }
    }

    /// Renders as many of `items` as fit, from the first, and counts the rest.
    pub fn mail(&self, items: &[ItemView], templates: &Templates) -> Result<Mail, RenderError> {
        let size = |mail: &Mail| mail.text.len().max(mail.html.len());
        fit(items, limits::RENDERED_BYTES, size, |items| Ok(templates.mail(&View::new(self, items))?))
    }

    /// As [`Self::mail`], as data.
    pub fn card(&self, items: &[ItemView]) -> Result<Card, RenderError> {
        let card = |items: &[ItemView]| Card {
            items: items.iter().map(|item| serde_json::json!(item)).collect(),
            event_count: self.event_count,
            more: self.item_count.saturating_sub(items.len()),
            spilled: self.spilled,
        };
        fit(items, limits::RENDERED_BYTES, |card| serde_json::json!(card).to_string().len(), |items| Ok(card(items)))
    }

    /// The mail's HTML as the page of the whole digest that starts at the first of `places`, which run to the digest's
    /// end. Each of `items` has its place. Those that the template fails on are left out, as they are from a mail.
    pub fn page(
        &self,
        places: Range<usize>,
        mut items: Vec<(usize, ItemView)>,
        templates: &Templates,
    ) -> Result<String, RenderError> {
        let error = match self.page_of(&places, &items, templates) {
            Ok(page) => return Ok(page),
            Err(error) => error,
        };
        let mut runaways = 0;
        items.retain(|item| {
            runaways < RUNAWAY_ITEMS
                && (self.page_of(&places, slice::from_ref(item), templates))
                    .inspect_err(|error| runaways += error.runaways())
                    .is_ok()
        });
        if items.is_empty() || runaways >= RUNAWAY_ITEMS {
            Err(error)
        } else {
            self.page_of(&places, &items, templates)
        }
    }

    fn page_of(
        &self,
        places: &Range<usize>,
        items: &[(usize, ItemView)],
        templates: &Templates,
    ) -> Result<String, RenderError> {
        fit(items, limits::PAGE_BYTES, String::len, |items| {
            let next = items.last().map_or(places.start, |(place, _)| place + 1);
            let shown: Vec<ItemView> = items.iter().map(|(_, item)| item.clone()).collect();
            Ok(templates.page_of_digest(&self.page_view(places.clone(), next, &shown))?)
        })
    }

    fn page_view<'a>(
        &'a self,
        Range { start: from, end }: Range<usize>,
        next: usize,
        items: &'a [ItemView],
    ) -> View<'a> {
        let mut view = View::new(self, items);
        (view.is_page, view.more, view.more_url) = (true, end.saturating_sub(next), self.page_url(next));
        view.previous_url = (from > 0).then(|| self.page_url(from.saturating_sub(limits::ITEMS_SHOWN)));
        view
    }

    /// The page of the whole digest that starts at the place `from`.
    pub fn page_url(&self, from: usize) -> String {
        if from == 0 { self.urls.view_url.clone() } else { format!("{}?from={from}", self.urls.view_url) }
    }
}

/// Renders as many of `items`, from the first, as stay within `limit` bytes and the template's own limits.
pub(crate) fn fit<I, T>(
    all: &[I],
    limit: usize,
    size_of: impl Fn(&T) -> usize,
    render: impl Fn(&[I]) -> Result<T, RenderError>,
) -> Result<T, RenderError> {
    let (mut count, mut ran_away) = (all.len(), false);
    let output = loop {
        count = match render(&all[..count]).map(|output| (size_of(&output), output)) {
            Ok((size, output)) if size <= limit => break output,
            Ok(_) if count <= 1 => return Err(RenderError::TooLarge),
            Ok((size, _)) => (count * limit / size).max(1),
            Err(error) if count <= 1 || !error.is_runaway() => return Err(error),
            Err(_) => {
                ran_away = true;
                count / 2
            }
        };
    };
    // One item may be to blame, and would otherwise keep out all that follow it.
    match all[count..].chunks(1).filter(|_| ran_away).try_for_each(|item| render(item).map(drop)) {
        Err(error) if !error.is_too_costly() => Err(error),
        _ => Ok(output),
    }
}

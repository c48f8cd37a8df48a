//! The whole digest, drawn from its manifest with the mail's own template, a page at a time.

use serde_json::json;
use sheaf_core::{
    access::{Purpose, Urls},
    buffer::{Entry, Listed, Outcome},
    id::ChannelName,
    render::{Frame, ItemView},
    value::limits,
};

use super::{Pages, Visit};
use crate::{Error, Result, Services};

impl Pages {
    pub async fn digest(&self, sealed: &str, from: usize) -> Result<String> {
        let visit = &self.visit(sealed, Purpose::View).await?;
        let (Services { store, config, .. }, Visit { link, key, recipient }) = (&self.services, visit);
        let nothing = || self.draw_for(visit, "notice.html", json!({"notice": "empty"}));
        let Some(token) = &link.digest else { return nothing() };
        let Some(digest) = store.digest(token).await?.map(|stored| stored.value) else { return nothing() };
        let (next, end) = (
            from.saturating_add(limits::ITEMS_SHOWN),
            digest.count(Outcome::Included) + digest.count(Outcome::Deduplicated),
        );
        let mut excerpt = store.excerpt(&digest, from..next).await?;
        // A mail cannot be called back, but a page need not go on showing what has been withdrawn since.
        let entries: Vec<&Entry> = excerpt.events.iter().map(|event| &event.entry).collect();
        let withdrawn = self.services.withdrawals(&recipient.id, &entries).await?;
        excerpt.clear(&withdrawn);

        let urls = Urls::new(link, key, config.public_url.as_ref().map_or("..", |url| &url.0));
        let urls = if digest.buffer.channel == ChannelName::EMAIL { urls } else { urls.only_to_view() };
        let frame = Frame {
            urls,
            ..Frame::new(&digest.buffer, &digest.period, recipient, &excerpt.counts, config, self.templates()?)
        };
        let items: Vec<_> = excerpt.events.iter().map(Listed::item).collect();
        let views = self.services.views(&items, &frame, &digest.buffer).await?.into_iter().zip(&excerpt.events);
        let views: Vec<_> = views
            .filter_map(|(view, event)| Some((event.place, ItemView { is_earlier: event.is_earlier, ..view? })))
            .collect();
        if let Some((last, _)) = views.last() {
            // What is withdrawn at the digest's end makes no further page.
            let end = if next < end { end } else { last + 1 };
            return frame.page(from..end, views, self.templates()?).map_err(Error::unavailable);
        }
        let first_url = (from > 0 && frame.event_count > 0).then(|| frame.page_url(0));
        let next_url = (next < end).then(|| frame.page_url(next));
        if first_url.is_none() && next_url.is_none() {
            return nothing();
        }
        self.draw_for(
            visit,
            "notice.html",
            json!({"notice": "empty_page", "first_url": first_url, "next_url": next_url}),
        )
    }
}

//! Works out what a digest shows now, and renders and stores it.

use std::collections::{BTreeMap, BTreeSet};

use sheaf_aws::metrics::Metric;
use sheaf_core::{
    buffer::{EntryId, Item, Manifest},
    digest::{Digest, Reason, Rendering},
    id::ChannelName,
    recipient::Recipient,
    render::{Frame, RUNAWAY_ITEMS},
    value::limits,
};

use super::{Courier, Delivering};
use crate::{Services, channel::Channel};

/// A digest as it is being composed.
struct Draft<'a, R> {
    digest: &'a Digest,
    recipient: &'a Recipient,
    route: &'a R,
    manifest: Manifest,
}

/// Why a draft could not be rendered.
type Flaw = String;

impl<C: Channel> Courier<'_, C> {
    /// `None` if the digest has ended instead, because nothing is left or nothing renders.
    pub(super) async fn compose(
        &self,
        digest: &mut Digest,
        recipient: &Recipient,
        route: &C::Route,
    ) -> anyhow::Result<Option<C::Output>> {
        let services @ Services { store, clock, .. } = self.delivering.services;
        let mut manifest = store.manifest(&digest.manifest).await?;
        let markers = services.markers(&digest.buffer, recipient, &manifest.shown().collect::<Vec<_>>()).await?;
        manifest.clear(&markers);
        if manifest.counts() == digest.counts
            && let Some(mut stored) = store.output::<BTreeMap<ChannelName, C::Output>>(digest).await?
            && let Some(output) = stored.remove(&C::NAME)
        {
            return Ok(Some(output));
        }

        let mut draft = Draft { digest, recipient, route, manifest };
        let mut rendered = self.render(&draft).await?;
        if rendered.is_err() && self.quarantine_unfit(&mut draft).await? {
            rendered = self.render(&draft).await?;
        }
        let manifest = draft.manifest;
        if manifest.counts() != digest.counts {
            digest.amend(&manifest, store.put_manifest(&digest.buffer.recipient, &manifest, digest.expires).await?);
        }
        match &rendered {
            Ok(Some(output)) => {
                let rendering = Rendering { hash: C::hash(output), at: clock.now() };
                store.put_output(digest, output, &rendering).await?;
                digest.rendered = Some(rendering);
            }
            Ok(None) => digest.skip(clock.now())?,
            Err(flaw) => digest.fail(Reason::RenderFailed, Some(flaw), clock.now())?,
        }
        Ok(rendered.ok().flatten())
    }

    fn frame(&self, draft: &Draft<C::Route>) -> Frame {
        let Draft { digest, recipient, manifest, .. } = draft;
        let Delivering { services, templates, .. } = self.delivering;
        Frame::new(&digest.buffer, &digest.period, recipient, &manifest.counts(), &services.config, templates)
    }

    async fn render(&self, draft: &Draft<'_, C::Route>) -> anyhow::Result<Result<Option<C::Output>, Flaw>> {
        let Delivering { services, templates, .. } = self.delivering;
        let mut items = draft.manifest.items();
        items.truncate(limits::ITEMS_SHOWN);
        if items.is_empty() {
            return Ok(Ok(None));
        }
        let frame = self.frame(draft);
        let Some(views) =
            services.views(&items, &frame, &draft.digest.buffer).await?.into_iter().collect::<Option<Vec<_>>>()
        else {
            return Ok(Err("an event is missing or unreadable".to_owned()));
        };
        let output = self.channel.render(draft.route, &frame, &views, templates);
        Ok(output.map(Some).map_err(|error| error.to_string()))
    }

    /// Tries every event on its own, and quarantines those that fail. True if there were any.
    ///
    /// If the template fails on all of them, or runs away on many, the fault is its own. Then they are left, so that
    /// the digest fails and they can be carried over once it is mended.
    async fn quarantine_unfit(&self, draft: &mut Draft<'_, C::Route>) -> anyhow::Result<bool> {
        let Delivering { services, templates, .. } = self.delivering;
        let frame = self.frame(draft);
        let all: Vec<Item> = draft.manifest.shown().map(|entry| Item { entry, count: 1 }).collect();
        let (mut unfit, mut unrenderable, mut runaways) = (BTreeSet::<EntryId>::new(), Vec::new(), 0);
        for items in all.chunks(limits::ITEMS_SHOWN) {
            for (item, view) in items.iter().zip(services.views(items, &frame, &draft.digest.buffer).await?) {
                let Some(view) = view else {
                    unfit.insert(item.entry.id.clone());
                    continue;
                };
                if runaways < RUNAWAY_ITEMS
                    && let Err(error) = self.channel.render(draft.route, &frame, &[view], templates)
                {
                    runaways += error.runaways();
                    unrenderable.push(item.entry.id.clone());
                }
            }
        }
        let unreadable = unfit.len();
        if runaways < RUNAWAY_ITEMS && unreadable + unrenderable.len() < all.len() {
            unfit.extend(unrenderable);
        }
        if !unfit.is_empty() {
            let failed_in_template = unfit.len() - unreadable;
            tracing::error!(token = %draft.digest.token, unreadable, failed_in_template, "events were quarantined");
            services.metrics.count(Metric::QuarantinedEvents, unfit.len());
            draft.manifest.quarantine(&unfit);
        }
        Ok(!unfit.is_empty())
    }
}

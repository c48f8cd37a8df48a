//! Reading and changing recipients, and bringing what waits for them into line.

mod describe;
mod erase;
mod lineage;
mod readers;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

pub(crate) use erase::ErasureStatus;
use futures::TryStreamExt;
pub(crate) use readers::Readers;
use sheaf_api_types::{EndpointView, Id, RecipientList, RecipientView};
use sheaf_aws::store::StoreError;
use sheaf_core::{
    buffer::WakeUp,
    digest::{Digest, LONGEST_LIFE, Reason},
    id::{BufferId, RecipientId, TenantId},
    recipient::{Recipient, RecipientPatch, Tenant},
    value::{Address, check_new_id},
};

use crate::{Error, Result, Services, access::SignedIn};

/// For an id that must be somebody's. `field` names it in the refusal.
pub(crate) fn person(field: &str, id: &Id) -> Result<RecipientId> {
    check_new_id(&id.0).map(|()| id.to()).map_err(|wrong| Error::Invalid(format!("{field} {wrong}")))
}

impl Services {
    /// As the running config sees it. One that has no row is [unknown](Recipient::unknown).
    pub(crate) async fn recipient(&self, id: &RecipientId) -> Result<Recipient, StoreError> {
        let (recipient, successors) = futures::try_join!(self.store.recipient(id), self.successors())?;
        let mut recipient = recipient.map_or_else(|| Recipient::unknown(id), |stored| stored.value);
        recipient.follow(successors);
        Ok(recipient)
    }

    pub(crate) async fn recipient_in(
        &self,
        id: &RecipientId,
        tenant: Option<&TenantId>,
    ) -> Result<Recipient, StoreError> {
        let (recipient, tenant) = futures::try_join!(self.recipient(id), self.tenant(tenant))?;
        Ok(recipient.within(tenant))
    }

    pub(crate) async fn recipient_of(&self, buffer: &BufferId) -> Result<Recipient, StoreError> {
        let mut recipient = self.recipient_in(&buffer.recipient, buffer.tenant.as_ref()).await?;
        // An erasure may have just removed the row, though the caller has read the buffer. The mark outlasts both.
        if recipient.is_unknown() && !recipient.erasing {
            recipient.erasing = self.store.is_erased(&recipient.id).await?;
        }
        Ok(recipient)
    }

    /// Those of the recipients that exist and can be read.
    pub(crate) async fn recipients(
        &self,
        ids: BTreeSet<&RecipientId>,
    ) -> Result<BTreeMap<RecipientId, Recipient>, StoreError> {
        let mut recipients = BTreeMap::new();
        for mut recipient in self.store.recipients(ids).await? {
            recipient.follow(self.successors().await?);
            recipients.insert(recipient.id.clone(), recipient);
        }
        Ok(recipients)
    }

    pub async fn view_recipient(&self, id: &RecipientId) -> Result<RecipientView> {
        let recipient = self.recipient(id).await?;
        if recipient.erasing || recipient.is_unknown() {
            return Err(Error::not_found("there is no such recipient"));
        }
        Ok(self.view_of(recipient))
    }

    /// Those that have the address, in any case.
    pub async fn search_recipients(&self, address: &Address) -> Result<RecipientList> {
        let (mut found, successors) = futures::try_join!(self.store.recipients_with(address), self.successors())?;
        found.sort_by(|one, other| one.id.cmp(&other.id));
        found.iter_mut().for_each(|recipient| recipient.follow(successors));
        Ok(RecipientList { recipients: found.into_iter().map(|recipient| self.view_of(recipient)).collect() })
    }

    fn view_of(&self, recipient: Recipient) -> RecipientView {
        let webhook = recipient
            .webhook
            .as_ref()
            .map(|to| EndpointView { url: Some(to.url.as_str().to_owned()), gone_at: to.gone_at });
        let slack = recipient.slack.as_ref().map(|to| EndpointView { url: None, gone_at: to.gone_at });
        let Recipient { id, email, name, locale, given, unsubscribed, own_choices, in_tenants, erased_at, .. } =
            recipient;
        let (given, own_choices) = (given.within(&self.config), own_choices.within(&self.config));
        let choices_in_tenants =
            in_tenants.into_iter().map(|(id, own)| (id, own.choices.within(&self.config))).collect();
        RecipientView {
            id,
            email,
            name,
            locale,
            webhook,
            slack,
            given,
            unsubscribed,
            own_choices,
            choices_in_tenants,
            erased_at,
        }
    }

    /// Merges what a recipient says, as JSON, into its own choices.
    pub(crate) async fn choose(&self, SignedIn { id, tenant }: &SignedIn, json: &str) -> Result<Recipient> {
        let tenant = self.tenant(tenant.as_ref()).await?;
        let patch = RecipientPatch::from_recipient(json, &Recipient::unknown(id).within(tenant.clone()), &self.config);
        let patch = patch.map_err(Error::Invalid)?;
        let apply = |recipient: &mut Recipient| recipient.choose(|own| patch.apply_to(own));
        Ok(self.change_recipient(id, tenant, patch.touches_schedule(), apply).await?)
    }

    /// Creates it if it is new. It reschedules even if nothing changed, since an earlier request may have died after
    /// its first write.
    pub(crate) async fn change_recipient(
        &self,
        id: &RecipientId,
        tenant: Option<Arc<Tenant>>,
        reschedule: bool,
        change: impl Fn(&mut Recipient),
    ) -> Result<Recipient, StoreError> {
        let Services { store, clock, config, .. } = self;
        let successors = self.successors().await?;
        let change = |recipient: &mut Recipient| {
            recipient.follow(successors);
            recipient.tenant.clone_from(&tenant);
            change(recipient);
        };
        let (before, recipient) = store.change_recipient(id, change).await?;
        if reschedule {
            // The old wake-ups find nothing due, and go.
            let buffers = store.open_buffers(id).await?;
            let readers = self.readers_as(&recipient, &buffers).await?;
            let next = |buffer: &BufferId| WakeUp::next(buffer.clone(), &readers.of(buffer), config, clock.now());
            self.wake(buffers.iter().map(next).collect()).await?;
            // One that had no address has no mail that is held.
            if !before.undescribed {
                self.release_held_mail(&recipient).await?;
            }
        }
        Ok(recipient)
    }

    async fn release_held_mail(&self, recipient: &Recipient) -> Result<(), StoreError> {
        let Services { store, clock, config, .. } = self;
        let mut digests = store.unfinished_digests_since(&recipient.id, clock.now() - LONGEST_LIFE);
        while let Some(digest) = digests.try_next().await? {
            if digest.value.reason != Some(Reason::QuietHours) {
                continue;
            }
            let recipient = recipient.clone().within(self.tenant(digest.value.buffer.tenant.as_ref()).await?);
            let release = |digest: &mut Digest| {
                digest.reconsider_quiet_hours(&recipient, config, clock.now());
                Ok::<_, StoreError>(())
            };
            store.change_digest(digest, release).await?;
        }
        Ok(())
    }
}

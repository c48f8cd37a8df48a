//! Asking for a person to be erased, and shutting them out at once. `job::erasure` does the removing.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use sheaf_api_types::{ErasureView, JobState};
use sheaf_aws::store::{Purged, StoreError, Stored, concurrently};
use sheaf_core::{
    id::RecipientId,
    job::ErasureJob,
    recipient::{OptOuts, Recipient},
};

use crate::{Error, Result, Services};

/// Whether a server may describe an id.
#[derive(Clone, Copy, PartialEq)]
pub enum ErasureStatus {
    NotErased,
    /// Whatever was posted now would be removed with the rest.
    Erasing,
    /// It was finished then.
    Erased(Timestamp),
}

impl Services {
    /// The job comes first, so an erasure that has begun at all is finished. From the answer on, nothing goes to them.
    pub async fn erase(&self, id: &RecipientId) -> Result<ErasureView> {
        let earlier = self.store.job::<ErasureJob>(id).await?;
        // The tick may have removed the recipient's row by now, and it must not come back.
        if let Some(running) = earlier.as_ref().filter(|job| job.value.finished_at().is_none())
            && self.store.is_erased(id).await?
        {
            return Ok(running.value.clone().into());
        }
        // A job whose request died starts anew, so that it removes nothing until this request has ended.
        let erasure = ErasureJob::request(id, self.clock.now());
        let erasure = self.store.save_job(id, erasure, None, earlier.as_ref()).await?.ok_or(StoreError::Contended)?;
        self.shut_out(id).await?;
        Ok(erasure.value.into())
    }

    pub async fn erasure(&self, id: &RecipientId) -> Result<ErasureView> {
        // In this order, since the job hands over to the archive before it is done.
        let erasure = self.store.job::<ErasureJob>(id).await?;
        let view: ErasureView =
            erasure.ok_or_else(|| Error::not_found("no erasure of that id was asked for"))?.value.into();
        Ok(match self.store.purged(id).await? {
            Some(Purged::Waiting(_)) => ErasureView { state: JobState::Running, finished_at: None, ..view },
            Some(Purged::DoneAt(time)) => {
                ErasureView { finished_at: view.finished_at.map(|table| table.max(time)), ..view }
            }
            None => view,
        })
    }

    /// Keeps the opt-outs, leaves a row with nothing in it, which stops closes and sends, and then marks the id.
    pub(crate) async fn shut_out(&self, id: &RecipientId) -> Result<()> {
        let store = &self.store;
        let read = match store.recipient(id).await {
            Err(StoreError::Unreadable(_)) => None,
            read => read?,
        };
        if let Some(Stored { value: recipient, .. }) = &read {
            if let Some(address) = &recipient.email {
                store.forget_address(address).await?;
            }
            let keep = |kept: &mut OptOuts| {
                let mut recipient = recipient.clone();
                // What an earlier erasure kept is in a live row already, or has been taken back since.
                if recipient.erasing {
                    recipient.restore(kept);
                }
                *kept = recipient.opt_outs();
            };
            store.change_kept_opt_outs(id, keep).await?;
        }
        if !store.replace_recipient(&Recipient { erasing: true, ..Recipient::unknown(id) }, read.as_ref()).await? {
            return Err(StoreError::Contended.into());
        }
        Ok(store.mark_erased(id).await?)
    }

    pub(crate) async fn is_shut_out(&self, id: &RecipientId) -> Result<bool> {
        match self.store.recipient(id).await {
            Err(StoreError::Unreadable(_)) => Ok(false),
            read => Ok(read?.is_some_and(|row| row.value.erasing) && self.store.is_erased(id).await?),
        }
    }

    pub(crate) async fn erasure_statuses(
        &self,
        ids: BTreeSet<&RecipientId>,
    ) -> Result<BTreeMap<RecipientId, ErasureStatus>> {
        let store = &self.store;
        let erased = store.erased_among(ids.iter().copied()).await?;
        let status = async |id: &RecipientId| {
            let erasure = if erased.has(id) { store.job::<ErasureJob>(id).await? } else { None };
            let status = erasure
                .map(|erasure| erasure.value.finished_at().map_or(ErasureStatus::Erasing, ErasureStatus::Erased));
            Ok((id.to_owned(), status.unwrap_or(ErasureStatus::NotErased)))
        };
        concurrently(ids.into_iter().map(status)).await.map(BTreeMap::from_iter)
    }
}

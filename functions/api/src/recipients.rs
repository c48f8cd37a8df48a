//! Recipients: what servers say of them, what they choose themselves, and which addresses are suppressed.

use std::collections::BTreeMap;

use axum::Json;
use futures::TryStreamExt;
use serde::Deserialize;
use serde_json::{json, value::RawValue};
use sheaf_aws::{
    Services,
    store::{StoreError, concurrently},
};
use sheaf_core::{
    address::Address,
    digest::{Digest, LONGEST_LIFE, Suppression, SuppressionCause},
    intake::{Code, Rejection},
    limits,
    recipient::{Recipient, RecipientPatch},
    retention,
};

use crate::{
    Answer, Api, Problem, Shared,
    caller::{self, KeyHolder, Server},
    input::{Body, Id, Query},
};

#[derive(Deserialize)]
struct Posted<'a> {
    #[serde(borrow)]
    recipients: Vec<&'a RawValue>,
}

pub async fn post(api: Shared, _: Server, body: Body) -> Answer {
    let posted: Posted = body.json()?;
    Problem::check_count("recipients", posted.recipients.len(), limits::RECIPIENTS_PER_REQUEST)?;
    let mut by_id: BTreeMap<String, Vec<RecipientPatch>> = BTreeMap::new();
    let mut rejected = Vec::new();
    for (index, json) in posted.recipients.iter().enumerate() {
        match RecipientPatch::from_server(json.get(), &api.services.config) {
            Ok(patch) => by_id.entry(patch.id.clone()).or_default().push(patch),
            Err(wrong) => rejected.push(Rejection::of(index, json, Code::InvalidRecipient, wrong)),
        }
    }
    let changes = by_id.iter().map(|(id, patches)| {
        let apply = |recipient: &mut Recipient| patches.iter().for_each(|patch| patch.apply_for_server(recipient));
        api.change_recipient(id, patches.iter().any(RecipientPatch::touches_schedule), apply)
    });
    concurrently(changes).await?;
    Ok(Json(json!({"accepted": posted.recipients.len() - rejected.len(), "rejected": rejected})))
}

#[derive(Deserialize)]
pub struct Which {
    id: Id,
}

pub async fn get(api: Shared, _: KeyHolder, Query(which): Query<Which>) -> Answer {
    let recipient = api.services.store.recipient(which.id.as_str()).await?;
    let recipient = recipient.ok_or_else(|| Problem::not_found("there is no such recipient"))?;
    Ok(Json(json!(Recipient { undescribed: false, ..recipient })))
}

/// A body that names one recipient.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Named {
    pub recipient: Id,
}

pub async fn mint_token(api: Shared, _: Server, body: Body) -> Answer {
    let Services { store, clock, .. } = &api.services;
    let expires = clock.now() + retention::RECIPIENT_TOKEN;
    let token = store.mint_recipient_token(body.json::<Named>()?.recipient.as_str(), expires).await?;
    Ok(Json(json!({"token": token, "expires_at": expires})))
}

pub async fn own_choices(api: Shared, caller::Recipient(id): caller::Recipient) -> Answer {
    Ok(Json(json!(api.services.store.recipient_or_unknown(&id).await?.own_choices)))
}

pub async fn choose(api: Shared, caller::Recipient(id): caller::Recipient, body: Body) -> Answer {
    let patch = RecipientPatch::from_recipient(body.text(), &api.services.config).map_err(Problem::bad_request)?;
    let apply = |recipient: &mut Recipient| patch.apply_to(&mut recipient.own_choices);
    Ok(Json(json!(api.change_recipient(&id, patch.touches_schedule(), apply).await?.own_choices)))
}

impl Api {
    /// Reschedules even if nothing changed, since an earlier request may have died between the two writes.
    pub(crate) async fn change_recipient(
        &self,
        id: &str,
        reschedule: bool,
        change: impl Fn(&mut Recipient),
    ) -> Result<Recipient, StoreError> {
        let Services { store, clock, config, .. } = &self.services;
        let (before, recipient) = store.change_recipient(id, change).await?;
        if reschedule {
            store.reschedule(&recipient, config, clock.now()).await?;
        }
        if before.quiet_hours().is_some()
            && (before.quiet_hours(), before.zone()) != (recipient.quiet_hours(), recipient.zone())
        {
            self.release_held_mail(id).await?;
        }
        Ok(recipient)
    }

    /// Has the sender look again at what waits for quiet hours that are no longer the recipient's.
    async fn release_held_mail(&self, recipient: &str) -> Result<(), StoreError> {
        let Services { store, clock, .. } = &self.services;
        let release = |digest: &mut Digest| {
            digest.reconsider_quiet_hours(clock.now());
            Ok::<_, StoreError>(())
        };
        let mut digests = store.digests_since(recipient, clock.now() - LONGEST_LIFE);
        while let Some(digest) = digests.try_next().await? {
            store.change_digest(digest, release).await?;
        }
        Ok(())
    }
}

#[derive(Deserialize)]
pub struct WhichAddress {
    email: Address,
}

pub async fn suppression(api: Shared, _: KeyHolder, Query(which): Query<WhichAddress>) -> Answer {
    let found = api.services.store.suppression(&which.email).await?;
    let Suppression { reason, since } = found.ok_or_else(|| Problem::not_found("that address is not suppressed"))?;
    Ok(Json(json!({"email": which.email, "reason": reason, "since": since})))
}

pub async fn block(api: Shared, caller: KeyHolder, Query(which): Query<WhichAddress>) -> Answer {
    let blocked = Suppression { reason: SuppressionCause::Blocked, since: api.services.clock.now() };
    api.services.store.suppress(&which.email, blocked).await?;
    suppression(api, caller, Query(which)).await
}

pub async fn lift_suppression(api: Shared, _: KeyHolder, Query(which): Query<WhichAddress>) -> Answer {
    api.services.store.lift_suppression(&which.email).await?;
    Ok(Json(json!({"email": which.email})))
}

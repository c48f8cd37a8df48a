//! Retry, cancel and flush.

use axum::Json;
use serde_json::json;
use sheaf_aws::Services;
use sheaf_core::digest::Digest;

use super::{Named, summary};
use crate::{Answer, Problem, Shared, caller::Operator, input::Body, recipients};

pub async fn retry(api: Shared, Named(digest): Named) -> Answer {
    let Services { store, clock, .. } = &api.services;
    let digest =
        store.change_digest(digest, |digest| digest.retry_now(clock.now()).map_err(Problem::from)).await?.value;
    if let Err(error) = api.cutoff.queue.enqueue(&digest.token).await {
        tracing::warn!(token = %digest.token, %error, "the next tick will enqueue the digest");
    }
    Ok(Json(summary(&digest)))
}

pub async fn cancel(api: Shared, Named(digest): Named) -> Answer {
    let Services { store, clock, .. } = &api.services;
    let digest = store.change_digest(digest, |digest| digest.cancel(clock.now()).map_err(Problem::from)).await?;
    Ok(Json(summary(&digest.value)))
}

pub async fn flush(api: Shared, _: Operator, body: Body) -> Answer {
    let recipient = body.json::<recipients::Named>()?.recipient;
    let mut digests: Vec<Digest> = Vec::new();
    for buffer in api.services.store.open_buffers(recipient.as_str()).await? {
        digests.extend(api.cutoff.flush(&buffer).await.map_err(Problem::unavailable)?);
    }
    Ok(Json(json!({"digests": digests.iter().map(summary).collect::<Vec<_>>()})))
}

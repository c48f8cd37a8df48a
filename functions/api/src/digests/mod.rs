//! The operator's routes for digests.

mod act;
mod carry;
mod read;

pub use act::{cancel, flush, retry};
use axum::{
    extract::{FromRequestParts, Path},
    http::request::Parts,
};
pub use carry::{carry_over, carry_over_all};
pub use read::{get, list};
use serde_json::{Value, json};
use sheaf_aws::store::Stored;
use sheaf_core::digest::Digest;

use crate::{Api, Problem, caller::Operator};

/// The digest that the path names. Only the operator can have one.
pub struct Named(Stored<Digest>);

impl FromRequestParts<std::sync::Arc<Api>> for Named {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, api: &std::sync::Arc<Api>) -> Result<Self, Problem> {
        Operator::from_request_parts(parts, api).await?;
        let unknown = || Problem::not_found("there is no digest with that token");
        let Path(token) = Path::from_request_parts(parts, api).await.map_err(|_| unknown())?;
        api.services.store.digest(&token).await?.map(Self).ok_or_else(unknown)
    }
}

fn summary(digest: &Digest) -> Value {
    let has_ended = digest.state().has_ended();
    json!({
        "token": digest.token,
        "recipient": digest.buffer.recipient,
        "profile": digest.buffer.profile,
        "channel": digest.buffer.channel,
        "lane": digest.buffer.lane,
        "cadence": digest.period.cadence,
        "cutoff": digest.period.cutoff,
        "state": digest.state(),
        "reason": digest.reason,
        "attempts": digest.attempts,
        "last_outcome": digest.last_attempt.as_ref().map(|attempt| attempt.outcome),
        "render_hash": digest.rendered.as_ref().map(|rendering| &rendering.hash),
        "counts": digest.counts,
        "due": (!has_ended).then_some(digest.due),
        "ended_at": has_ended.then_some(digest.due),
        "carried_over": digest.carried.is_some_and(|carried| carried.done),
    })
}

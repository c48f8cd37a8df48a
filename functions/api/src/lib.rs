//! The api function. `docs/http-api.md` describes its routes.

mod caller;
mod cors;
mod digests;
mod events;
mod inbox;
mod ingest;
mod input;
mod problem;
mod recipients;
mod sdk;

use std::{net::IpAddr, sync::Arc, time::Duration};

use axum::{
    Json, Router,
    extract::{DefaultBodyLimit, Request},
    http::{HeaderValue, header},
    middleware::{Next, from_fn, from_fn_with_state},
    response::{IntoResponse, Response},
    routing::{get, post},
};
pub use problem::Problem;
use serde_json::json;
use sheaf_aws::{Services, queue::DigestQueue};
use sheaf_core::{keys::Keyring, limits};
use sheaf_cutoff::Cutoff;

/// The gateway gives up after 30 s, with an answer that has neither `Retry-After` nor CORS headers.
const TIME_LIMIT: Duration = Duration::from_secs(25);

/// The caller's IP address, as a request extension.
#[derive(Clone, Copy, Debug)]
pub struct ClientAddress(pub IpAddr);

pub struct Api {
    services: Services,
    /// An operator's flush closes buffers just as the schedule does.
    cutoff: Cutoff,
    /// Keys besides those in the table. Only the local stack has any.
    extra_keys: Keyring,
    per_address: ingest::PerAddress,
}

type Shared = axum::extract::State<Arc<Api>>;
type Answer = Result<Json<serde_json::Value>, Problem>;

impl Api {
    pub fn new(services: Services, queue: DigestQueue, extra_keys: Keyring) -> Self {
        let cutoff = Cutoff { services: services.clone(), queue };
        Self { services, cutoff, extra_keys, per_address: Default::default() }
    }

    pub fn router(self) -> Router {
        let api = Arc::new(self);
        let suppressions = get(recipients::suppression).post(recipients::block).delete(recipients::lift_suppression);
        Router::new()
            .route("/v1/events", post(ingest::post))
            .route("/v1/events/lookup", post(events::lookup))
            .route("/v1/events/retract", post(events::retract))
            .route("/v1/events/trace", get(events::trace))
            .route("/v1/stats", get(events::stats))
            .route("/v1/recipients", get(recipients::get).post(recipients::post))
            .route("/v1/recipient-tokens", post(recipients::mint_token))
            .route("/v1/preferences", get(recipients::own_choices).post(recipients::choose))
            .route("/v1/suppressions", suppressions)
            .route("/v1/inbox", get(inbox::list))
            .route("/v1/inbox/read", post(inbox::mark_read))
            .route("/v1/digests", get(digests::list))
            .route("/v1/digests/flush", post(digests::flush))
            .route("/v1/digests/carry-over", post(digests::carry_over_all))
            .route("/v1/digests/{token}", get(digests::get))
            .route("/v1/digests/{token}/retry", post(digests::retry))
            .route("/v1/digests/{token}/cancel", post(digests::cancel))
            .route("/v1/digests/{token}/carry-over", post(digests::carry_over))
            .route("/sdk.js", get(sdk::script))
            .route("/health", get(async || Json(json!({"status": "ok"}))))
            .fallback(async || Problem::not_found("there is no such route"))
            .method_not_allowed_fallback(Problem::method_not_allowed)
            .layer(DefaultBodyLimit::max(limits::BODY_BYTES))
            .layer(from_fn(in_time_and_uncached))
            .layer(from_fn_with_state(api.clone(), cors::apply))
            .with_state(api)
    }
}

async fn in_time_and_uncached(request: Request, next: Next) -> Response {
    let late = |_| Problem::unavailable("the request ran out of time").into_response();
    let mut response = tokio::time::timeout(TIME_LIMIT, next.run(request)).await.unwrap_or_else(late);
    response.headers_mut().entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}

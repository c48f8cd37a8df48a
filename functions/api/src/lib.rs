//! The api function: it decodes a request, calls the engine, and encodes the answer. `docs/http-api.md` describes its routes.

mod caller;
mod cors;
mod counts;
mod digests;
mod events;
mod fixed;
mod inbox;
mod ingest;
mod input;
mod openapi;
mod operations;
mod pages;
mod problem;
mod queries;
mod recipients;
mod scripts;
mod signed_in;
mod suppressions;
mod tenants;
mod topics;

use std::{net::IpAddr, sync::Arc, time::Duration};

use axum::{
    Json, Router,
    extract::{DefaultBodyLimit, Request},
    http::{HeaderValue, header},
    middleware::{Next, from_fn, from_fn_with_state},
    response::{IntoResponse, Response},
};
pub use problem::Problem;
use sheaf_aws::mailer::Mailer;
use sheaf_core::{access::Keyring, value::limits};
use sheaf_engine::{
    Services,
    diagnosis::{DeadLetters, Diagnostics},
    ingest::Ingest,
    pages::{LoadTemplates, Pages},
};
use utoipa_axum::{router::OpenApiRouter, routes};

/// The gateway gives up after 30 s, with an answer that has neither `Retry-After` nor CORS headers.
const TIME_LIMIT: Duration = Duration::from_secs(25);

/// The caller's IP address, as a request extension.
#[derive(Clone, Copy, Debug)]
pub struct ClientAddress(pub IpAddr);

/// What the function is put together from.
pub struct Parts {
    pub services: Services,
    /// Only to diagnose the account.
    pub mailer: Mailer,
    pub dead_letters: DeadLetters,
    pub templates: LoadTemplates,
    /// Keys besides those in the table. Only the local stack has any.
    pub extra_keys: Keyring,
}

pub struct Api {
    services: Services,
    ingest: Ingest,
    pages: Pages,
    diagnostics: Diagnostics,
    extra_keys: Keyring,
}

type Shared = axum::extract::State<Arc<Api>>;
type Answer<T> = Result<Json<T>, Problem>;
type Routes = OpenApiRouter<Arc<Api>>;

impl Api {
    pub fn new(parts: Parts) -> Arc<Self> {
        let Parts { services, mailer, dead_letters, templates, extra_keys } = parts;
        Arc::new(Self {
            ingest: Ingest::new(services.clone()),
            pages: Pages::new(services.clone(), templates),
            diagnostics: Diagnostics { services: services.clone(), mailer, dead_letters },
            services,
            extra_keys,
        })
    }

    pub fn router(self: Arc<Self>) -> Router {
        self.serving(all_routes())
    }

    /// Only for `POST /v1/events`. It takes a fraction of the time to build.
    pub fn router_for_events(self: Arc<Self>) -> Router {
        self.serving(ingest::own_route())
    }

    fn serving(self: Arc<Self>, routes: Routes) -> Router {
        Router::from(routes)
            .fallback(async || Problem::not_found("there is no such route"))
            .method_not_allowed_fallback(Problem::method_not_allowed)
            .route_layer(from_fn(queries::refuse_unknown))
            .layer(DefaultBodyLimit::max(limits::BODY_BYTES))
            .layer(from_fn(in_time_and_uncached))
            .layer(from_fn_with_state(self.clone(), cors::apply))
            .layer(from_fn_with_state(self.clone(), ingest::note_refusal))
            .with_state(self)
    }
}

/// A route can be added only with its description, so the OpenAPI document has them all.
fn all_routes() -> Routes {
    let groups = [
        ingest::routes(),
        events::routes(),
        counts::routes(),
        recipients::routes(),
        topics::routes(),
        tenants::routes(),
        suppressions::routes(),
        inbox::routes(),
        signed_in::routes(),
        digests::routes(),
        operations::routes(),
        pages::routes(),
        scripts::routes(),
    ];
    groups.into_iter().fold(Routes::new().routes(routes!(openapi::document)), Routes::merge)
}

async fn in_time_and_uncached(request: Request, next: Next) -> Response {
    let late = |_| Problem::unavailable("the request ran out of time").into_response();
    let mut response = tokio::time::timeout(TIME_LIMIT, next.run(request)).await.unwrap_or_else(late);
    response.headers_mut().entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}

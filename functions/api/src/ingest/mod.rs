//! `POST /v1/events`: which source a request posts to, and whether it may.

mod segment;

use axum::{
    Extension, Json,
    extract::{Query, Request},
    http::{HeaderMap, StatusCode, Uri, header},
    middleware::Next,
    response::Response,
};
pub use segment::{browser::serves as is_for_segments_browsers, server::serves as is_for_segments_servers};
use serde::Deserialize;
use sheaf_api_types::Results;
use sheaf_core::{event::Batch, id::SourceName, value::limits};
use sheaf_engine::{
    access::Caller,
    ingest::{Arrived, Posting},
};
use utoipa_axum::routes;

use crate::{
    Api, ClientAddress, Problem, Routes, Shared,
    caller::{other_source, wrong_role},
    input::Packed,
    problem::Refusal,
};

pub fn routes() -> Routes {
    own_route().merge(segment::routes())
}

pub fn own_route() -> Routes {
    Routes::new().routes(routes!(post_events))
}

/// Post events. Each is judged on its own, and stored once for its source and id
#[utoipa::path(post, path = "/v1/events", tag = "events", security(("server" = []), ()),
    params(("source" = Option<String>, Query, description = "A browser source, in place of a key")),
    request_body(content((Batch = "application/json"), (Batch = "text/plain"))),
    responses((status = 201, body = Results)))]
async fn post_events(
    api: Shared,
    address: Option<Extension<ClientAddress>>,
    uri: Uri,
    headers: HeaderMap,
    body: Packed,
) -> Result<(StatusCode, Json<Results>), Problem> {
    let arrived = api.ingest.arrive(address.map(|Extension(ClientAddress(address))| address));
    let posting = match api.caller(&headers).await? {
        Some(caller) => server_posting(&api, arrived, &caller)?,
        None => api.ingest.posting(arrived, &browser_source(&api, &uri, &headers)?, false),
    };
    if named_source(&uri).is_some_and(|named| named != *posting.source()) {
        return Err(other_source(posting.source()));
    }
    let results = post(&posting, body, user_agent(&headers)).await;
    Ok((StatusCode::CREATED, Json(results.map_err(|problem| problem.of_source(posting.source()))?)))
}

fn server_posting<'a>(api: &'a Api, arrived: Arrived, caller: &Caller) -> Result<Posting<'a>, Problem> {
    api.ingest.posting_by(arrived, caller).ok_or_else(|| wrong_role("a source's key"))
}

async fn post(posting: &Posting<'_>, body: Packed, user_agent: &str) -> Result<Results, Problem> {
    posting.check_room(body.is_gzip).await?;
    let unzipped = if body.is_gzip { limits::BODY_BYTES } else { 0 };
    let body = match body.open() {
        Ok(body) => body,
        Err(problem) => return Err(posting.refuse(problem, unzipped).await),
    };
    match body.json::<Batch>() {
        Ok(batch) => Ok(posting.post_events(&batch, body.size(), user_agent).await?),
        Err(problem) => Err(posting.refuse(problem, body.size()).await),
    }
}

pub async fn note_refusal(api: Shared, request: Request, next: Next) -> Response {
    let response = next.run(request).await;
    if let Some(Refusal { source, code, detail }) = response.extensions().get() {
        api.ingest.posting(api.ingest.arrive(None), source, false).note_refusal(code, detail).await;
    }
    response
}

fn user_agent(headers: &HeaderMap) -> &str {
    headers.get(header::USER_AGENT).and_then(|agent| str::from_utf8(agent.as_bytes()).ok()).unwrap_or_default()
}

fn named_source(uri: &Uri) -> Option<SourceName> {
    #[derive(Deserialize)]
    struct Named {
        source: SourceName,
    }
    Query::<Named>::try_from_uri(uri).ok().map(|named| named.0.source)
}

/// The name of the browser source that a request without a key may post to.
pub fn browser_source(api: &Api, uri: &Uri, headers: &HeaderMap) -> Result<SourceName, Problem> {
    let name = named_source(uri).ok_or_else(|| {
        Problem::unauthorized("a server needs Authorization: Bearer KEY, and a browser needs ?source=NAME")
    })?;
    check_origin(api, name, headers)
}

/// Gives `name` if it is a browser source that has the request's origin.
fn check_origin(api: &Api, name: SourceName, headers: &HeaderMap) -> Result<SourceName, Problem> {
    let Some(source) = api.services.config.sources.get(&name).filter(|source| source.is_browser()) else {
        return Err(Problem::unauthorized(format!(
            "there is no browser source {name:?}; a server source needs its key"
        )));
    };
    let detail = match headers.get(header::ORIGIN).and_then(|origin| origin.to_str().ok()) {
        Some(origin) if source.allows_origin(origin) => return Ok(name),
        Some(origin) => format!("{origin} is not among the origins of the source {name}"),
        None => format!("the source {name} takes only requests that have an Origin header"),
    };
    Err(Problem::forbidden("origin_not_allowed", detail).of_source(&name))
}

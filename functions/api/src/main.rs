use std::sync::{Arc, LazyLock};

use axum::{http::Method, response::IntoResponse};
use lambda_http::{Error, Request, RequestExt, request::RequestContext, service_fn, tower::ServiceExt};
use sheaf_api::{Api, ClientAddress, Parts, Problem};
use sheaf_aws::{lambda::variable, mailer::Mailer};
use sheaf_core::access::Keyring;
use sheaf_engine::{
    diagnosis::DeadLetters,
    setup::{Deployed, deployed, read_templates},
};

/// The SDK makes many small allocations for each row, and the system's allocator is slow at those.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let Deployed { sdk, config_path, services } = deployed().await?;
    let config = services.config.clone();
    let parts = Parts {
        mailer: Mailer::new(&sdk, &config.email.from, &variable("SHEAF_CONFIGURATION_SET")?),
        dead_letters: DeadLetters {
            digests: variable("SHEAF_DIGEST_DEAD_LETTERS_URL")?,
            receipts: variable("SHEAF_RECEIPT_DEAD_LETTERS_URL")?,
        },
        templates: Box::new(move || read_templates(&config_path, &config).map(Arc::new).map_err(|why| why.to_string())),
        extra_keys: Keyring::default(),
        services: services.clone(),
    };
    let api = Api::new(parts);
    // Building every route takes a sixth of a start, and most copies of the function only ever take events.
    let (events, all) = (api.clone().router_for_events(), LazyLock::new(|| api.router()));
    let handle = async |request: Request| match request.request_context_ref() {
        // The WebSocket API calls this function for its `$connect` route alone.
        Some(RequestContext::WebSocket(context)) => {
            let token = request.query_string_parameters_ref().and_then(|query| query.first("token"));
            let opened =
                services.open_socket(token.unwrap_or_default(), context.connection_id.as_deref().unwrap_or_default());
            Ok(opened.await.map_err(Problem::from).into_response())
        }
        _ => {
            let is_for_events = request.method() == Method::POST && request.uri().path() == "/v1/events";
            let router = if is_for_events { &events } else { &*all };
            router.clone().oneshot(with_client_address(request)).await
        }
    };
    lambda_http::run(service_fn(handle)).await
}

/// The gateway's own record of the peer. `X-Forwarded-For` says whatever the caller likes.
fn with_client_address(mut request: Request) -> Request {
    if let Some(RequestContext::ApiGatewayV2(context)) = request.request_context_ref()
        && let Some(address) = context.http.source_ip.as_ref().and_then(|address| address.parse().ok())
    {
        request.extensions_mut().insert(ClientAddress(address));
    }
    request
}

use lambda_http::{Error, Request, RequestExt, request::RequestContext, tower::ServiceBuilder};
use sheaf_api::{Api, ClientAddress};
use sheaf_aws::{lambda, queue::DigestQueue};
use sheaf_core::keys::Keyring;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let started = lambda::start().await?;
    let queue = DigestQueue::new(&started.sdk, &lambda::variable("SHEAF_QUEUE_URL")?);
    let router = Api::new(started.services, queue, Keyring::default()).router();
    lambda_http::run(ServiceBuilder::new().map_request(with_client_address).service(router)).await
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

//! What every function does when it starts on Lambda. `template.yaml` sets the variables.

use std::time::Duration;

use anyhow::Context;
use aws_config::{BehaviorVersion, SdkConfig, environment::EnvironmentVariableCredentialsProvider};
use aws_smithy_http_client::tls::{Provider, rustls_provider::CryptoMode};
use jiff::Timestamp;

use crate::store::Store;

/// Sets up the log, and gives the SDK's settings and the stack's table.
pub async fn start() -> anyhow::Result<(SdkConfig, Store)> {
    // Below INFO the SDK logs whole requests, with their addresses.
    tracing_subscriber::fmt()
        .json()
        .flatten_event(true)
        .with_span_list(false)
        .with_max_level(tracing::Level::INFO)
        .init();
    // Lambda puts them in the environment. The SDK's usual chain would first build clients for its other sources.
    let credentials = EnvironmentVariableCredentialsProvider::new();
    let sdk = aws_config::defaults(BehaviorVersion::latest()).credentials_provider(credentials).load().await;
    let store = Store::new(&with_short_idling(&sdk), &variable("SHEAF_TABLE")?);
    Ok((sdk, store))
}

/// A connection can die unnoticed while Lambda has the function frozen, and the SDK would reuse it for 90 s. A
/// counter's write on it would fail for good, since nobody can tell whether it arrived.
fn with_short_idling(sdk: &SdkConfig) -> SdkConfig {
    let client = aws_smithy_http_client::Builder::new().pool_idle_timeout(Duration::from_secs(10));
    sdk.to_builder().http_client(client.tls_provider(Provider::Rustls(CryptoMode::AwsLc)).build_https()).build()
}

pub fn variable(name: &str) -> anyhow::Result<String> {
    std::env::var(name).with_context(|| format!("{name} is not set"))
}

/// An invocation's deadline, which Lambda gives in milliseconds since 1970.
pub fn deadline(milliseconds: u64) -> anyhow::Result<Timestamp> {
    Ok(Timestamp::from_millisecond(milliseconds.try_into()?)?)
}

//! Sheaf's adapters: the table, the queues, SES, sockets and endpoints, and the other things that the core may not touch.

pub mod archive;
pub mod backlog;
pub mod batch;
pub mod clock;
pub mod endpoints;
pub mod lambda;
pub mod mailer;
pub mod metrics;
pub mod queue;
pub mod sockets;
pub mod store;

use std::{error::Error, time::Duration};

pub use aws_config::SdkConfig;
use aws_config::{retry::RetryConfig, timeout::TimeoutConfig};

/// 128 random bits in hex, for whatever must be unique to one try.
pub fn nonce() -> String {
    hex::encode(rand::random::<[u8; 16]>())
}

/// A new secret. The prefix lets secret scanners and people tell what it is.
pub fn secret(prefix: &str) -> String {
    format!("{prefix}_{}{}", nonce(), nonce())
}

/// The SDK sets no timeouts of its own, and would let one call use up the function's.
pub fn quick_timeouts() -> TimeoutConfig {
    TimeoutConfig::builder()
        .connect_timeout(Duration::from_secs(1))
        .operation_attempt_timeout(Duration::from_secs(3))
        .operation_timeout(Duration::from_secs(8))
        .build()
}

/// For calls that are safe to repeat.
fn quick_retries() -> RetryConfig {
    RetryConfig::standard().with_max_attempts(4).with_initial_backoff(Duration::from_millis(50))
}

/// An SDK error with its causes. Its own text is no more than "service error".
pub fn describe(error: &dyn Error) -> String {
    let causes = std::iter::successors(Some(error), |error| (*error).source());
    let mut texts: Vec<String> = causes.map(ToString::to_string).collect();
    texts.dedup();
    texts.join(": ")
}

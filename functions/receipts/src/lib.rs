//! The receipts function. It takes SES's events from their queue, and has the engine record each.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use sheaf_aws::batch::{Batch, Received, Report};
use sheaf_engine::channel::email::Receipts;

/// Time kept back to tell Lambda which messages are done.
const RESERVE: SignedDuration = SignedDuration::from_secs(1);

/// The receipts are recorded side by side, so that a slow one takes no other to the dead-letter queue with it.
pub async fn handle(receipts: &Receipts, batch: impl Into<Batch>, deadline: Timestamp) -> Report {
    let (batch, time_left) = (batch.into(), receipts.services.clock.left_until(deadline - RESERVE));
    let work = batch.messages.iter().map(|message| is_recorded(receipts, message, time_left));
    let done = futures::future::join_all(work).await;
    batch.report(done)
}

async fn is_recorded(receipts: &Receipts, message: &Received, time_left: Duration) -> bool {
    let result = tokio::time::timeout(time_left, receipts.record(&message.body)).await;
    let result = result.unwrap_or_else(|_| Err(anyhow::anyhow!("the function ran out of time")));
    result.inspect_err(|error| tracing::error!(message_id = message.id, %error, "a receipt failed")).is_ok()
}

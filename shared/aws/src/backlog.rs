//! Readings that show whether a receipt could be stuck on its way.

use futures::future::BoxFuture;
use jiff::Timestamp;
use sheaf_core::email::ReceiptBacklog;

pub trait BacklogGauge: Send + Sync {
    fn read(&self, now: Timestamp) -> BoxFuture<'_, ReceiptBacklog>;
}

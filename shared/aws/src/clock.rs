//! Time, behind a port so that the local stack can stop it and move it.

use std::sync::atomic::{AtomicU64, Ordering};

use futures::future::BoxFuture;
use jiff::{SignedDuration, Timestamp};

pub trait Clock: Send + Sync {
    /// In whole milliseconds, which is how keys hold times.
    fn now(&self) -> Timestamp;

    fn sleep_until(&self, time: Timestamp) -> BoxFuture<'_, ()>;

    /// For a timeout that ends at `deadline`.
    fn left_until(&self, deadline: Timestamp) -> std::time::Duration {
        deadline.duration_since(self.now()).try_into().unwrap_or_default()
    }
}

pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        whole_milliseconds(Timestamp::now())
    }

    fn sleep_until(&self, time: Timestamp) -> BoxFuture<'_, ()> {
        Box::pin(tokio::time::sleep(self.left_until(time)))
    }
}

pub fn whole_milliseconds(time: Timestamp) -> Timestamp {
    time - SignedDuration::from_nanos(i64::from(time.subsec_nanosecond() % 1_000_000))
}

/// A number that orders requests which arrive at the same time. It follows the machine's own clock, so it keeps
/// growing across restarts even where [`Clock`] stands still.
pub fn next_request() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    LAST.fetch_max(Timestamp::now().as_microsecond().unsigned_abs(), Ordering::Relaxed);
    LAST.fetch_add(1, Ordering::Relaxed)
}

//! How long rows live. A row that goes too early loses or doubles mail, so these depend on each other.

use jiff::{SignedDuration, Timestamp};

pub const fn days(days: i64) -> SignedDuration {
    SignedDuration::from_hours(24 * days)
}

/// An entry only points to its event, which must outlast the longest wait.
pub const NOTIFICATION: SignedDuration = days(60);
/// A month in a buffer, then a week and a day as an unfinished digest, and some slack.
const LONGEST_WAIT: SignedDuration = days(45);
/// DynamoDB deletes expired rows days late and in no order.
pub const TTL_LAG: SignedDuration = days(14);
/// From the end of its digest.
pub const RENDERED: SignedDuration = days(14);
/// A day longer than a restore can reach back.
pub const ERASED_VISITOR: SignedDuration = days(36);
/// Of what was rejected.
pub const SAMPLE: SignedDuration = days(7);
const STATS: SignedDuration = days(400);
/// Of a link to the preferences or to a digest, from the close of that digest.
pub const LINK: SignedDuration = days(30);
pub const RECIPIENT_TOKEN: SignedDuration = SignedDuration::from_hours(1);

pub fn event_life(retention: SignedDuration, has_recipients: bool) -> SignedDuration {
    if has_recipients { retention.max(NOTIFICATION) } else { retention }
}

/// Whether an event that expires then could be gone before an entry that is waiting now has been sent.
pub fn may_expire_waiting(expires: Timestamp, now: Timestamp) -> bool {
    expires < now + LONGEST_WAIT
}

/// The new expiry of such an event.
pub fn extended(now: Timestamp) -> Timestamp {
    now + NOTIFICATION
}

/// The expiry of a manifest. Only that stops a repeated event from being mailed again, so it outlives the event.
pub fn outliving(event_expires: Timestamp, now: Timestamp) -> Timestamp {
    event_expires.max(extended(now)) + TTL_LAG
}

/// The expiry of a marker. An event can be carried over on its last day, and must still find its markers when it is sent.
pub fn marker(longest_retention: SignedDuration, now: Timestamp) -> Timestamp {
    outliving(now + longest_retention, now) + LONGEST_WAIT
}

/// The expiry of a day's stats. They tell an erasure which days to search, so they outlive that day's events.
pub fn stats(retention: SignedDuration, now: Timestamp) -> Timestamp {
    (now + STATS).max(marker(retention, now) + NOTIFICATION)
}

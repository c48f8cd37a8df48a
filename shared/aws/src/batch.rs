//! A batch of queue messages as Lambda hands it over, and the report that Lambda wants back.

use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent, SqsMessage};
use jiff::Timestamp;
use sheaf_core::digest::Receive;

pub struct Batch {
    /// A batch comes from one queue.
    pub queue_arn: Option<String>,
    pub messages: Vec<Received>,
}

pub struct Received {
    pub id: Option<String>,
    pub receipt_handle: String,
    pub body: String,
    pub receive: Receive,
}

/// Names the messages that must come back.
pub type Report = SqsBatchResponse;

impl From<SqsEvent> for Batch {
    fn from(event: SqsEvent) -> Self {
        let queue_arn = event.records.first().and_then(|message| message.event_source_arn.clone());
        Self { queue_arn, messages: event.records.into_iter().map(Received::from).collect() }
    }
}

impl From<SqsMessage> for Received {
    fn from(message: SqsMessage) -> Self {
        let attribute = |name: &str| message.attributes.get(name);
        let receive = Receive {
            count: attribute("ApproximateReceiveCount").and_then(|count| count.parse().ok()).unwrap_or(1),
            enqueued: attribute("SentTimestamp").and_then(|time| Timestamp::from_millisecond(time.parse().ok()?).ok()),
        };
        Self {
            id: message.message_id,
            receipt_handle: message.receipt_handle.unwrap_or_default(),
            body: message.body.unwrap_or_default(),
            receive,
        }
    }
}

impl Batch {
    /// `done` says of each message in turn whether it may be deleted.
    pub fn report(self, done: Vec<bool>) -> Report {
        let mut report = Report::default();
        // An empty id in the report would fail the whole batch.
        let left = self.messages.into_iter().zip(done).filter(|(_, is_done)| !is_done);
        left.filter_map(|(message, _)| message.id).for_each(|id| report.add_failure(id));
        report
    }
}

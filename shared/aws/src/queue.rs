//! The sender's queues. A message only says what to look at; the table says what is to be done.

use std::sync::Arc;

use anyhow::{anyhow, ensure};
use aws_config::SdkConfig;
use aws_sdk_sqs::{
    Client,
    config::retry::RetryPartition,
    types::{QueueAttributeName, SendMessageBatchRequestEntry},
};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use sheaf_core::{buffer::Token, digest::QueueName, id::BufferId};

use crate::{describe, lambda::variable, quick_retries, quick_timeouts, store::concurrently};

const FORMAT: u32 = 1;

/// SQS allows 12 hours from when the message was received, not from when it is hidden.
pub const LONGEST_HIDING: SignedDuration = SignedDuration::from_hours(11);

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum Message {
    Digest {
        token: Token,
    },
    /// It stands for the buffer's urgent wake-ups up to a time.
    Look {
        buffer: BufferId,
        until: Timestamp,
    },
    /// With the name of its job.
    FanOut {
        fan_out: String,
    },
    /// Buffers that a tick has found due and cannot close itself. After `until`, a later tick has found them again.
    Close {
        buffers: Vec<BufferId>,
        until: Timestamp,
    },
    /// With its id.
    TestMail {
        test_mail: String,
    },
}

#[derive(Serialize, Deserialize)]
struct Body {
    v: u32,
    #[serde(flatten)]
    message: Message,
}

pub fn read_message(body: &str) -> anyhow::Result<Message> {
    let Body { v, message } = serde_json::from_str(body)?;
    ensure!(v == FORMAT, "the message has format {v}, which this version cannot read");
    Ok(message)
}

fn body(message: Message) -> String {
    serde_json::json!(Body { v: FORMAT, message }).to_string()
}

/// SQS counts whole seconds, and a message should not come a moment early.
fn seconds(wait: SignedDuration) -> i32 {
    wait.as_secs_f64().ceil().max(0.0) as i32
}

#[derive(Clone)]
pub struct Queues {
    client: Client,
    /// In the order of [`QueueName::ALL`].
    urls: Arc<[String; QueueName::ALL.len()]>,
}

impl Queues {
    pub fn new(sdk: &SdkConfig, urls: [String; QueueName::ALL.len()]) -> Self {
        let config = aws_sdk_sqs::config::Builder::from(sdk)
            .timeout_config(quick_timeouts())
            .retry_config(quick_retries())
            .retry_partition(RetryPartition::custom("queue").build());
        Self { client: Client::from_conf(config.build()), urls: Arc::new(urls) }
    }

    pub fn deployed(sdk: &SdkConfig) -> anyhow::Result<Self> {
        let [urgent, urgent_mail, backlog, bulk, endpoints] = [
            "SHEAF_URGENT_QUEUE_URL",
            "SHEAF_URGENT_MAIL_QUEUE_URL",
            "SHEAF_QUEUE_URL",
            "SHEAF_BULK_QUEUE_URL",
            "SHEAF_ENDPOINT_QUEUE_URL",
        ]
        .map(variable);
        Ok(Self::new(sdk, [urgent?, urgent_mail?, backlog?, bulk?, endpoints?]))
    }

    fn url(&self, queue: QueueName) -> &str {
        &self.urls[queue as usize]
    }

    /// An ARN and a URL both end in the queue's name.
    pub fn named_by(&self, arn: &str) -> Option<QueueName> {
        QueueName::ALL.into_iter().find(|queue| self.url(*queue).rsplit('/').next() == arn.rsplit(':').next())
    }

    pub async fn enqueue(&self, queue: QueueName, token: &Token) -> anyhow::Result<()> {
        let call = self.client.send_message().queue_url(self.url(queue));
        let sent = call.message_body(body(Message::Digest { token: token.clone() })).send().await;
        sent.map(drop).map_err(|error| anyhow!("SendMessage: {}", describe(&error)))
    }

    /// Each message comes after its wait, which may be 15 minutes at most.
    pub async fn enqueue_later(
        &self,
        queue: QueueName,
        messages: Vec<(Message, SignedDuration)>,
    ) -> anyhow::Result<()> {
        let entries = messages.into_iter().enumerate().map(|(place, (message, wait))| {
            let entry = SendMessageBatchRequestEntry::builder().id(place.to_string());
            entry.message_body(body(message)).delay_seconds(seconds(wait)).build()
        });
        let send = async |entries: &[SendMessageBatchRequestEntry]| {
            let call = self.client.send_message_batch().queue_url(self.url(queue));
            let sent = call.set_entries(Some(entries.to_vec())).send().await;
            let sent = sent.map_err(|error| anyhow!("SendMessageBatch: {}", describe(&error)))?;
            sent.failed().first().map_or(Ok(()), |failure| Err(anyhow!("SendMessageBatch: {}", failure.code())))
        };
        concurrently(entries.collect::<Result<Vec<_>, _>>()?.chunks(10).map(send)).await.map(drop)
    }

    /// All the messages, hidden or not, in another of the stack's queues.
    pub async fn count_messages_in(&self, queue_url: &str) -> anyhow::Result<u64> {
        let names = [
            QueueAttributeName::ApproximateNumberOfMessages,
            QueueAttributeName::ApproximateNumberOfMessagesNotVisible,
            QueueAttributeName::ApproximateNumberOfMessagesDelayed,
        ];
        let answer = self
            .client
            .get_queue_attributes()
            .queue_url(queue_url)
            .set_attribute_names(Some(names.to_vec()))
            .send()
            .await;
        let answer = answer.map_err(|error| anyhow!("GetQueueAttributes: {}", describe(&error)))?;
        let counts = names.iter().map(|name| answer.attributes()?.get(name)?.parse::<u64>().ok());
        counts.sum::<Option<u64>>().ok_or_else(|| anyhow!("GetQueueAttributes gave no count"))
    }

    /// Makes a received message come back after `wait`.
    pub async fn hide(&self, queue: QueueName, receipt_handle: &str, wait: SignedDuration) -> anyhow::Result<()> {
        let call = self.client.change_message_visibility().queue_url(self.url(queue)).receipt_handle(receipt_handle);
        let hidden = call.visibility_timeout(seconds(wait)).send().await;
        hidden.map(drop).map_err(|error| anyhow!("ChangeMessageVisibility: {}", describe(&error)))
    }
}

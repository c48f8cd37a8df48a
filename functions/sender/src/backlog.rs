//! Reads the receipts' backlog on AWS. It is here so that no other program has to compile CloudWatch's client.

use aws_sdk_cloudwatch::{
    primitives::DateTime,
    types::{Dimension, Statistic},
};
use futures::future::BoxFuture;
use jiff::{SignedDuration, Timestamp};
use sheaf_aws::{SdkConfig, backlog::BacklogGauge, describe, queue::Queues, quick_timeouts};
use sheaf_core::email::ReceiptBacklog;

/// SQS gives the age of a queue's oldest message only as a metric.
pub struct AwsBacklog {
    cloudwatch: aws_sdk_cloudwatch::Client,
    queues: Queues,
    queue_url: String,
    dead_letter_url: String,
}

impl AwsBacklog {
    pub fn new(sdk: &SdkConfig, queues: Queues, queue_url: &str, dead_letter_url: &str) -> Self {
        let sdk = sdk.to_builder().timeout_config(quick_timeouts()).build();
        Self {
            cloudwatch: aws_sdk_cloudwatch::Client::new(&sdk),
            queues,
            queue_url: queue_url.to_owned(),
            dead_letter_url: dead_letter_url.to_owned(),
        }
    }

    /// The worst reading of the last five minutes. An older one says nothing about now.
    async fn oldest(&self, now: Timestamp) -> Option<SignedDuration> {
        // SQS need not report the metric for an empty queue, and a quiet stack's queue is nearly always empty.
        if self.count(&self.queue_url).await == Some(0) {
            return Some(SignedDuration::ZERO);
        }
        let call = (self.cloudwatch.get_metric_statistics())
            .namespace("AWS/SQS")
            .metric_name("ApproximateAgeOfOldestMessage")
            .dimensions(Dimension::builder().name("QueueName").value(self.queue_url.rsplit('/').next()?).build())
            .start_time(DateTime::from_secs(now.as_second() - 300))
            .end_time(DateTime::from_secs(now.as_second()))
            .period(60)
            .statistics(Statistic::Maximum);
        let answer = call.send().await.inspect_err(|error| warn(error)).ok()?;
        let seconds = answer.datapoints().iter().filter_map(|point| point.maximum()).reduce(f64::max)?;
        SignedDuration::try_from_secs_f64(seconds).ok()
    }

    async fn count(&self, queue_url: &str) -> Option<u64> {
        self.queues.count_messages_in(queue_url).await.inspect_err(|error| warn(error.as_ref())).ok()
    }
}

fn warn(error: &dyn std::error::Error) {
    tracing::warn!(error = describe(error), "cannot read the receipt backlog, so unknown outcomes wait");
}

impl BacklogGauge for AwsBacklog {
    fn read(&self, now: Timestamp) -> BoxFuture<'_, ReceiptBacklog> {
        Box::pin(async move {
            // In the order in which a failing receipt travels, so that it cannot slip between the two readings.
            let oldest = self.oldest(now).await;
            ReceiptBacklog { oldest, dead_letters: self.count(&self.dead_letter_url).await }
        })
    }
}

//! Works on a batch of messages from one of the sender's queues, and says which must come back.

use std::sync::Arc;

use anyhow::Context;
use futures::{StreamExt, stream};
use jiff::{SignedDuration, Timestamp};
use sheaf_aws::{
    batch::{Batch, Received, Report},
    queue::{self, Message},
};
use sheaf_core::digest::QueueName;

use super::{Next, RESERVE, Sender};
use crate::{Services, pace::Pace};

/// Every receive counts toward the dead-letter queue, where a message that is only waiting does not belong. After
/// this many, it is let go and the digest's own wake-up takes over.
const RECEIVES_WHILE_WAITING: u32 = 6;
/// The same, for a look or a fan-out. Each comes back every few seconds while it lasts, and its queue allows for that.
const RECEIVES_WHILE_WORKING: u32 = 20;
const AFTER_ERROR: SignedDuration = SignedDuration::from_mins(1);

#[derive(Clone)]
pub struct Handler {
    pub sender: Sender,
    /// For fan-outs, and the closes that a tick hands over.
    pub pace: Arc<Pace>,
    /// For a clock that stands still, on which a message that waits would stop the others in mid-call.
    pub one_at_a_time: bool,
}

/// How many of a batch's messages are worked on side by side. Backlog mail mostly waits for its turn at SES.
pub fn at_once(queue: QueueName) -> usize {
    match queue {
        QueueName::Urgent | QueueName::Bulk | QueueName::Endpoints => 10,
        QueueName::UrgentMail => 5,
        QueueName::Backlog => 2,
    }
}

impl Handler {
    pub async fn handle(&self, batch: impl Into<Batch>, deadline: Timestamp) -> Report {
        let (batch, handler) = (batch.into(), Self { sender: self.sender.reconnected(), ..self.clone() });
        let queue = batch.queue_arn.as_deref().and_then(|arn| self.sender.services.queues.named_by(arn));
        let queue = queue.unwrap_or(QueueName::Backlog);
        let work: Vec<_> =
            batch.messages.iter().map(|message| handler.is_done_with(queue, message, deadline)).collect();
        let done: Vec<bool> =
            stream::iter(work).buffered(if self.one_at_a_time { 1 } else { at_once(queue) }).collect().await;
        batch.report(done)
    }

    async fn is_done_with(&self, queue: QueueName, message: &Received, deadline: Timestamp) -> bool {
        let Services { clock, queues, .. } = &self.sender.services;
        let wait = match Box::pin(self.work_on(queue, message, deadline)).await {
            Ok(Some(time)) if time.duration_since(clock.now()) <= queue::LONGEST_HIDING => {
                time.duration_since(clock.now())
            }
            Ok(_) => return true,
            Err(error) => {
                tracing::error!(message_id = message.id, error = format!("{error:#}"), "a message failed");
                AFTER_ERROR
            }
        };
        let hide = queues.hide(queue, &message.receipt_handle, wait);
        if let Ok(Err(error)) = tokio::time::timeout(clock.left_until(deadline - RESERVE / 2), hide).await {
            tracing::warn!(%error, "the message will come back after the queue's own visibility timeout");
        }
        false
    }

    /// Gives the time at which the message should come back, if it should.
    async fn work_on(
        &self,
        queue: QueueName,
        message: &Received,
        deadline: Timestamp,
    ) -> anyhow::Result<Option<Timestamp>> {
        let receive = message.receive;
        Ok(match queue::read_message(&message.body).context("unreadable message")? {
            Message::Digest { token } => match self.sender.work_on(&token, receive, deadline).await? {
                Next::ComeBackAt(time) if receive.count < RECEIVES_WHILE_WAITING => Some(time),
                Next::ComeBackAt(_) | Next::Done => None,
            },
            Message::Look { buffer, until } => self
                .sender
                .services
                .look_at(&buffer, until, deadline)
                .await
                .filter(|_| receive.count < RECEIVES_WHILE_WORKING),
            Message::FanOut { fan_out } => {
                let services = &self.sender.services;
                let has_more = services.fan_out(&fan_out, queue, &self.pace, deadline).await;
                (has_more && receive.count < RECEIVES_WHILE_WORKING).then(|| services.clock.now())
            }
            Message::Close { buffers, until } => {
                self.sender.services.close_for_tick(&buffers, until, &self.pace, deadline).await;
                None
            }
            Message::TestMail { test_mail } => self.sender.send_test_mail(&test_mail).await.map(|()| None)?,
        })
    }
}

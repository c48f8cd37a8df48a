//! Plays EventBridge and Lambda: runs each function when its time has come on the local clock.

use std::{sync::Arc, task::Poll, time::Duration};

use futures::future::{BoxFuture, poll_fn};
use jiff::{SignedDuration, Timestamp};
use sheaf_aws::clock::Clock;
use sheaf_core::time::{minute_from, minute_of};
use sheaf_engine::deliver::batch::Handler;
use tokio::task::JoinSet;

use super::{FUNCTION_TIMEOUT, Functions, LocalClock, RECEIPTS_TIMEOUT, TABLE, aws::LocalAws};

const MINUTE: SignedDuration = SignedDuration::from_mins(1);
pub const BETWEEN_LOOKS: Duration = Duration::from_millis(50);
/// As in `template.yaml`.
const ENDPOINT_SENDERS: usize = 50;
const BETWEEN_SWEEPS: SignedDuration = SignedDuration::from_hours(1);

pub struct Driver {
    pub functions: Functions,
    aws: Arc<LocalAws>,
    clock: Arc<LocalClock>,
    next_tick: Timestamp,
    /// `None` if the table is someone else's to expire.
    next_sweep: Option<Timestamp>,
    /// For each queue, a sender that is waiting for the send rate, and when it goes on.
    sleeping_senders: [Option<(BoxFuture<'static, ()>, Timestamp)>; 4],
    /// Senders that call endpoints. They run beside all else, so that a slow endpoint holds nothing up.
    callers: JoinSet<()>,
}

impl Driver {
    pub fn new(functions: Functions, aws: Arc<LocalAws>, clock: Arc<LocalClock>, expires_rows: bool) -> Self {
        let now = clock.now();
        Self {
            functions,
            aws,
            clock,
            next_tick: now,
            next_sweep: expires_rows.then_some(now),
            sleeping_senders: Default::default(),
            callers: JoinSet::new(),
        }
    }

    /// Runs everything that falls due on the way, each at its own time.
    pub async fn move_to(&mut self, target: Timestamp) -> anyhow::Result<()> {
        self.run_until_done().await;
        while let Some(next) = self.next_time().await?.filter(|next| *next <= target) {
            self.clock.advance_to(next);
            self.run_until_done().await;
        }
        self.skip_to(target).await;
        Ok(())
    }

    /// Runs nothing until the end, as in an outage.
    pub async fn skip_to(&mut self, target: Timestamp) {
        self.clock.advance_to(target);
        self.run_until_done().await;
    }

    /// Also waits for the calls to endpoints, and does what falls due meanwhile.
    async fn run_until_done(&mut self) {
        self.run_until_idle().await;
        while !self.callers.is_empty() {
            _ = tokio::time::timeout(BETWEEN_LOOKS, self.callers.join_next()).await;
            self.run_until_idle().await;
        }
    }

    /// Ticks with nothing due are left out, which is what makes moving by months quick.
    async fn next_time(&mut self) -> anyhow::Result<Option<Timestamp>> {
        let due = self.functions.services.store.next_due().await?;
        let tick = due.map(|due| minute_from(due).max(self.next_tick));
        let senders = self.sleeping_senders.iter().zip(self.aws.queues());
        let senders =
            senders.map(|(sleeping, queue)| sleeping.as_ref().map(|(_, until)| *until).or(queue.next_visible()));
        Ok(senders.chain([tick, self.aws.receipts.next_visible(), self.aws.endpoints.next_visible()]).flatten().min())
    }

    pub async fn run_until_idle(&mut self) {
        self.sweep();
        while self.run_cutoff().await | self.run_senders().await | self.run_receipts().await {}
    }

    fn sweep(&mut self) {
        let now = self.clock.now();
        if let Some(next) = self.next_sweep.as_mut().filter(|next| now >= **next) {
            *next = now + BETWEEN_SWEEPS;
            if let Err(error) = self.aws.dynamo.expire(TABLE, now) {
                tracing::error!(%error, "expired rows were not deleted");
            }
        }
    }

    async fn run_cutoff(&mut self) -> bool {
        let now = self.clock.now();
        if now < self.next_tick {
            return false;
        }
        self.next_tick = minute_of(now) + MINUTE;
        if let Err(error) = self.clock.note(now) {
            tracing::error!(%error, "the time was not noted in the data folder");
        }
        if let Err(error) = self.functions.services.tick(now + FUNCTION_TIMEOUT).await {
            tracing::error!(%error, "a tick failed");
        }
        true
    }

    /// One batch, of the most urgent queue that has any.
    async fn run_senders(&mut self) -> bool {
        self.start_callers();
        self.run_sender(0).await || self.run_sender(1).await || self.run_sender(3).await || self.run_sender(2).await
    }

    fn start_callers(&mut self) {
        while self.callers.try_join_next().is_some() {}
        let now = self.clock.now();
        while self.callers.len() < ENDPOINT_SENDERS
            && let Some(event) = self.aws.endpoints.receive(now)
        {
            let (handler, aws) = (self.functions.sender.clone(), self.aws.clone());
            self.callers.spawn(async move {
                aws.endpoints.acknowledge(&event, &handler.handle(event.clone(), now + FUNCTION_TIMEOUT).await);
            });
        }
    }

    async fn run_sender(&mut self, queue: usize) -> bool {
        let now = self.clock.now();
        let mut invocation = match self.sleeping_senders[queue].take_if(|(_, until)| now >= *until) {
            Some((invocation, _)) => invocation,
            None if self.sleeping_senders[queue].is_some() => return false,
            None => {
                let Some(event) = self.aws.queues()[queue].receive(now) else { return false };
                // Started cold, so that a change of the SES rate counts at once.
                let mut handler = Handler { one_at_a_time: true, ..self.functions.sender.clone() };
                handler.sender.ses.known_rate = Default::default();
                let aws = self.aws.clone();
                Box::pin(async move {
                    aws.queues()[queue]
                        .acknowledge(&event, &handler.handle(event.clone(), now + FUNCTION_TIMEOUT).await)
                })
            }
        };
        let asleep_until = poll_fn(|context| match invocation.as_mut().poll(context) {
            Poll::Ready(()) => Poll::Ready(None),
            Poll::Pending => self.clock.take_sleeper().map_or(Poll::Pending, |until| Poll::Ready(Some(until))),
        });
        self.sleeping_senders[queue] = asleep_until.await.map(|until| (invocation, until));
        true
    }

    async fn run_receipts(&mut self) -> bool {
        let now = self.clock.now();
        let Some(event) = self.aws.receipts.receive(now) else { return false };
        self.aws.receipts.acknowledge(
            &event,
            &sheaf_receipts::handle(&self.functions.receipts, event.clone(), now + RECEIPTS_TIMEOUT).await,
        );
        true
    }
}

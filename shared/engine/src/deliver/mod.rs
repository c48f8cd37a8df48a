//! Moves a digest as far toward its end as it can go, on whichever channel it has.
//!
//! Queue messages may repeat, come early or be lost. None of that matters to what is sent, which only the table decides.

mod attempt;
pub mod batch;
mod compose;

use std::sync::Arc;

use anyhow::Context;
use jiff::{SignedDuration, Timestamp};
use sheaf_aws::{endpoints::Endpoints, metrics::Metric, store::Stored};
use sheaf_core::{
    buffer::Token,
    digest::{Digest, Reason, Receive, State, Task},
    render::Templates,
};
use tokio::sync::Semaphore;

use crate::{
    Services,
    channel::{Channel, email::Ses},
};

/// A claim, the call to the provider and the record of its answer, each at its timeout. No call may outlive its handler.
const TIME_FOR_AN_ATTEMPT: SignedDuration = SignedDuration::from_secs(40);
/// The largest digests take some 40 MB each while they are rendered.
const RENDERS_AT_ONCE: u32 = 4;
/// Time kept back to tell Lambda which messages are done.
pub const RESERVE: SignedDuration = SignedDuration::from_secs(5);

#[derive(Clone)]
pub struct Sender {
    pub services: Services,
    pub templates: Arc<Templates>,
    pub ses: Ses,
    pub endpoints: Arc<dyn Endpoints>,
    renders: Arc<Semaphore>,
}

/// What becomes of a queue message.
pub enum Next {
    Done,
    ComeBackAt(Timestamp),
}

/// There is no time left in this invocation to begin a call and see it through.
#[derive(Debug, thiserror::Error)]
#[error("the function is out of time")]
pub struct OutOfTime;

/// The work on one queue message, as a channel is given it.
pub struct Delivering<'a> {
    pub services: &'a Services,
    pub ses: &'a Ses,
    pub endpoints: &'a dyn Endpoints,
    templates: &'a Templates,
    renders: &'a Semaphore,
    receive: Receive,
    deadline: Timestamp,
}

impl Delivering<'_> {
    /// The time now, if enough is left for an attempt.
    pub fn check_time(&self) -> Result<Timestamp, OutOfTime> {
        let now = self.services.clock.now();
        if now + TIME_FOR_AN_ATTEMPT > self.deadline { Err(OutOfTime) } else { Ok(now) }
    }
}

impl Sender {
    pub fn new(services: Services, templates: Arc<Templates>, ses: Ses, endpoints: Arc<dyn Endpoints>) -> Self {
        Self { services, templates, ses, endpoints, renders: Arc::new(Semaphore::new(RENDERS_AT_ONCE as usize)) }
    }

    /// The same, with no connection to SES left from an earlier invocation.
    pub fn reconnected(&self) -> Self {
        Self::new(
            self.services.clone(),
            self.templates.clone(),
            Ses { mailer: self.ses.mailer.reconnected(), ..self.ses.clone() },
            self.endpoints.clone(),
        )
    }

    pub async fn work_on(&self, token: &Token, receive: Receive, deadline: Timestamp) -> anyhow::Result<Next> {
        let Self { services, templates, ses, endpoints, renders } = self;
        let work = async {
            let Some(digest) = services.store.digest(token).await? else { return Ok(Next::Done) };
            let delivering =
                Delivering { services, ses, endpoints: &**endpoints, templates, renders, receive, deadline };
            services.channels.get(digest.value.buffer.channel)?.advance(&delivering, digest).await
        };
        let work = tokio::time::timeout(services.clock.left_until(deadline - RESERVE), work);
        match work.await.unwrap_or_else(|_| Err(OutOfTime.into())) {
            Err(error) if error.is::<OutOfTime>() => Ok(Next::ComeBackAt(services.clock.now())),
            result => result.with_context(|| format!("digest {token}")),
        }
    }
}

/// Does for one channel what is the same for all.
pub(crate) struct Courier<'a, C> {
    pub channel: &'a C,
    pub delivering: &'a Delivering<'a>,
}

impl<C: Channel> Courier<'_, C> {
    pub async fn advance(&self, mut digest: Stored<Digest>) -> anyhow::Result<Next> {
        let Services { clock, config, .. } = self.delivering.services;
        let profile = config.profile(&digest.value.buffer.profile);
        match digest.value.task(profile, clock.now()) {
            Task::Nothing => return Ok(Next::Done),
            Task::Investigate => self.channel.settle(self.delivering, &mut digest.value).await?,
            Task::GiveUp(_) | Task::Deliver => {}
        }
        match digest.value.task(profile, clock.now()) {
            Task::Deliver => return self.attempt(digest).await,
            Task::GiveUp(reason) => digest.value.fail(reason, None, clock.now())?,
            Task::Nothing | Task::Investigate => {}
        }
        self.save(digest).await
    }

    /// If someone else has written the digest meanwhile, theirs stands, and has a wake-up time too.
    async fn save(&self, mut digest: Stored<Digest>) -> anyhow::Result<Next> {
        if !self.delivering.services.store.save_digest(&mut digest).await? {
            return Ok(Next::Done);
        }
        self.report_if_ended(&digest.value);
        Ok(if digest.value.reason == Some(Reason::EndpointBusy) {
            Next::ComeBackAt(digest.value.due)
        } else {
            Next::Done
        })
    }

    fn report_if_ended(&self, digest: &Digest) {
        if digest.state().has_ended() {
            let reason = digest.reason.map(|reason| reason.to_string());
            tracing::info!(token = %digest.token, state = %digest.state(), reason, attempts = digest.attempts, "ended");
            self.delivering.services.metrics.record(Metric::TerminalFailure, (digest.state() == State::Failed).into());
        }
    }
}

//! Keeps all senders together within the SES rate. Waiting here uses no attempt.

use std::sync::{Arc, Mutex};

use jiff::{SignedDuration, Timestamp};

use crate::{OutOfTime, Sender};

/// A claim, the call to SES and the record of its answer, each at its timeout. No call may outlive its handler.
const TIME_FOR_AN_ATTEMPT: SignedDuration = SignedDuration::from_secs(40);

/// The account's rate, and until when to go by it. SES allows one `GetAccount` a second.
#[derive(Clone, Default)]
pub struct KnownRate(Arc<Mutex<Option<(u64, Timestamp)>>>);

impl Sender {
    pub(crate) fn check_time(&self, deadline: Timestamp) -> Result<Timestamp, OutOfTime> {
        let now = self.services.clock.now();
        if now + TIME_FOR_AN_ATTEMPT > deadline { Err(OutOfTime) } else { Ok(now) }
    }

    /// Returns when one mail may go. True if that took a wait.
    pub(crate) async fn wait_for_turn(&self, deadline: Timestamp) -> anyhow::Result<bool> {
        let mut waited = false;
        loop {
            let rate = self.rate().await;
            let now = self.check_time(deadline)?;
            if self.services.store.take_turn(now).await? <= rate {
                return Ok(waited);
            }
            self.services.clock.sleep_until(Timestamp::from_second(now.as_second() + 1)?).await;
            waited = true;
        }
    }

    async fn rate(&self) -> u64 {
        let now = self.services.clock.now();
        let known = *self.known_rate.0.lock().expect("no holder panics");
        let account_rate = match known {
            Some((rate, until)) if now < until => rate,
            _ => {
                let (rate, good_for) = match self.mailer.account().await {
                    Ok(account) => ((account.rate as u64).max(1), 300),
                    Err(error) => {
                        tracing::warn!(%error, "the SES rate is unknown");
                        // The sandbox's rate, which every account allows.
                        (known.map_or(1, |(rate, _)| rate), 3)
                    }
                };
                *self.known_rate.0.lock().expect("no holder panics") =
                    Some((rate, now + SignedDuration::from_secs(good_for)));
                rate
            }
        };
        self.services.config.email.max_rate.map_or(account_rate, |configured| account_rate.min(configured.get()))
    }
}

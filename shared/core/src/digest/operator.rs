//! What an operator may do to a digest.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Digest, Moved, Reason, State};

/// A failed digest's events have been given to the next period.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Carried {
    /// Fixed before any entry is written, because it is part of their ids.
    pub at: Timestamp,
    pub done: bool,
}

impl Digest {
    /// Brings the next attempt forward to now.
    pub fn retry_now(&mut self, now: Timestamp) -> Moved {
        if self.retry_at().is_none() {
            let detail = match self.state {
                State::SendPending => "its last attempt may have been delivered; receipts will settle that".to_owned(),
                State::Failed => "a failed digest is never sent again; carry its events over instead".to_owned(),
                state => format!("only a send_pending digest can be retried, and this one is {state}"),
            };
            return Err(self.illegal(State::SendPending, detail));
        }
        self.note(Some("retried by the operator".to_owned()), now);
        self.wait_until(now);
        Ok(())
    }

    pub fn cancel(&mut self, now: Timestamp) -> Moved {
        self.move_to(State::Suppressed, Some(Reason::Cancelled), None, now)
    }

    pub fn begin_carry_over(&mut self, force: bool, now: Timestamp) -> Moved {
        if self.carried.is_some() {
            return Ok(());
        }
        if self.state != State::Failed {
            let detail = format!("only a failed digest can be carried over, and this one is {}", self.state);
            return Err(self.illegal(State::Failed, detail));
        }
        if self.outcome_is_unknown() && !force {
            let detail = "its last attempt may have been delivered; to risk a repeat, pass force".to_owned();
            return Err(self.illegal(State::Failed, detail));
        }
        self.carried = Some(Carried { at: now, done: false });
        Ok(())
    }

    pub fn finish_carry_over(&mut self, now: Timestamp) {
        if let Some(carried) = self.carried.as_mut().filter(|carried| !carried.done) {
            carried.done = true;
            self.note(Some("carried over by the operator".to_owned()), now);
        }
    }
}

//! The local stack's clock, which can stand still and be moved.

use std::{path::PathBuf, sync::Mutex, task::Poll};

use futures::future::{BoxFuture, poll_fn};
use jiff::{SignedDuration, Timestamp};
use sheaf_aws::clock::{Clock, whole_milliseconds};

pub struct LocalClock(Mutex<State>);

struct State {
    time: Time,
    sleeper: Option<Timestamp>,
    file: Option<PathBuf>,
}

enum Time {
    Still(Timestamp),
    Ahead(SignedDuration),
}

impl LocalClock {
    /// Stands still at `time`, or with none runs with the machine's clock, but never behind the time noted in `file`:
    /// the periods up to there have had their digests.
    pub fn new(time: Option<Timestamp>, file: Option<PathBuf>) -> Self {
        let noted = file.as_ref().and_then(|file| std::fs::read_to_string(file).ok()?.parse::<Timestamp>().ok());
        let offset = noted.map_or(SignedDuration::ZERO, |noted| noted.duration_since(Timestamp::now()));
        let time = time.map_or(Time::Ahead(offset.max(SignedDuration::ZERO)), Time::Still);
        Self(Mutex::new(State { time, sleeper: None, file }))
    }

    /// Notes where the clock is about to be moved to.
    pub fn note(&self, target: Timestamp) -> std::io::Result<()> {
        self.state().file.as_ref().map_or(Ok(()), |file| std::fs::write(file, target.to_string()))
    }

    /// Never goes back.
    pub fn advance_to(&self, target: Timestamp) {
        match &mut self.state().time {
            Time::Still(now) => *now = target.max(*now),
            Time::Ahead(offset) => *offset = target.duration_since(Timestamp::now()).max(*offset),
        }
    }

    /// When the function that was just polled wants to go on, if what it waits for is this clock.
    pub fn take_sleeper(&self) -> Option<Timestamp> {
        self.state().sleeper.take()
    }

    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.0.lock().expect("no holder panics")
    }
}

impl Clock for LocalClock {
    fn now(&self) -> Timestamp {
        whole_milliseconds(match self.state().time {
            Time::Still(now) => now,
            Time::Ahead(offset) => Timestamp::now() + offset,
        })
    }

    /// No waker is kept: the driver, which alone runs functions that sleep, polls again when the time has come.
    fn sleep_until(&self, time: Timestamp) -> BoxFuture<'_, ()> {
        Box::pin(poll_fn(move |_| {
            if self.now() >= time {
                return Poll::Ready(());
            }
            self.state().sleeper = Some(time);
            Poll::Pending
        }))
    }
}

//! What lies between the functions and the services: delays, faults and crashes, all drawn from the seed.

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use futures::future::BoxFuture;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use sheaf::local::aws::{Call, LocalAws, Queue, RECEIPT_QUEUE, Reply};
use sheaf_aws::{
    backlog::BacklogGauge,
    clock::Clock,
    mailer::PROBE_ADDRESS,
    metrics::{Metric, Metrics},
};
use sheaf_core::email::ReceiptBacklog;
use tokio::{
    sync::Notify,
    time::{Instant, sleep},
};

use super::{
    Tally,
    ambush::{self, Ambush, IsLastCall},
    endpoints::Called,
    leases::Leases,
    safeguards::Safeguard,
    script::{Action, RATE},
};
use crate::{
    retries::cancelled,
    world::{is_write, server_error},
};

const STALL_MS: u32 = 1_600;

pub struct SimulatedClock {
    pub start: Timestamp,
    pub origin: Instant,
}

impl Clock for SimulatedClock {
    fn now(&self) -> Timestamp {
        self.start + SignedDuration::from_millis(self.origin.elapsed().as_millis() as i64)
    }

    fn sleep_until(&self, time: Timestamp) -> BoxFuture<'_, ()> {
        Box::pin(sleep(self.left_until(time)))
    }
}

/// How harsh one schedule is. Each is a chance in a hundred.
#[derive(Clone, Copy, Debug)]
pub struct Weather {
    pub stalls: u32,
    pub store_faults: u32,
    pub delivery_faults: u32,
    pub ses_faults: u32,
    pub crashes: u32,
    pub has_ambushes: bool,
    /// No receipt ever arrives by that path, not even a probe's.
    pub sns_is_off: bool,
    pub eventbridge_is_off: bool,
    /// After this there are no faults, so that everything can end.
    pub until: Timestamp,
}

/// A call to SES for a digest.
#[derive(Debug)]
pub struct Attempt {
    pub token: String,
    pub at: Timestamp,
    pub accepted: bool,
    /// On both paths.
    pub receipts_lost: bool,
}

#[derive(Default)]
pub struct Record {
    pub calls: Vec<String>,
    pub tally: Tally,
    pub attempts: Vec<Attempt>,
    pub called: Vec<Called>,
    /// For each call to SES, probes too, the second in which its sender had been given a turn.
    pub turns: Vec<Option<i64>>,
    /// Deliveries that are still on their way.
    pub late: usize,
    /// Grows whenever the table may have changed.
    pub changes: u64,
    /// No function is invoked.
    pub is_paused: bool,
    /// What an ambush has callers do at once.
    pub cued: Vec<Action>,
    /// Recipients for whom nothing more is to be posted.
    pub awaits_no_event: BTreeSet<&'static str>,
    index_answers: BTreeMap<String, Reply>,
    leases: Leases,
}

struct Invocation {
    /// It dies when this runs out. Each call takes one before it lands and one after.
    steps_left: Cell<u32>,
    /// Most deaths count only the calls that change something, or nearly all would fall among the reads.
    counts_reads: bool,
    died: Arc<Notify>,
    /// The seconds of the turns that it has been given and has not used.
    turns: RefCell<Vec<i64>>,
    dies_after: Cell<Option<IsLastCall>>,
    /// Without that safeguard, these land only after the entries that they come from are deleted.
    held_spills: RefCell<Vec<Call>>,
}

tokio::task_local!(static INVOCATION: Invocation);

pub struct Network {
    pub aws: Arc<LocalAws>,
    pub clock: Arc<SimulatedClock>,
    pub weather: Weather,
    /// SES puts receipts on the stand-in's own queue, from where they reach this one, or do not.
    pub receipts: Queue,
    /// Something that was late has arrived.
    pub arrived: Notify,
    without: Option<Safeguard>,
    /// While a call is held up for an ambush there are no faults, so that its cues land in time.
    calm_until: Mutex<Timestamp>,
    rng: Mutex<fastrand::Rng>,
    record: Mutex<Record>,
}

impl Network {
    pub fn new(
        aws: Arc<LocalAws>,
        clock: Arc<SimulatedClock>,
        weather: Weather,
        without: Option<Safeguard>,
        rng: fastrand::Rng,
    ) -> Self {
        Self {
            aws,
            clock,
            weather,
            receipts: Queue::new("receipts", RECEIPT_QUEUE),
            arrived: Notify::new(),
            without,
            calm_until: Mutex::new(Timestamp::MIN),
            rng: Mutex::new(rng),
            record: Mutex::default(),
        }
    }

    pub fn record(&self) -> MutexGuard<'_, Record> {
        // A check that fails while it holds this is reported by its own task.
        self.record.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn count(&self, what: &str) {
        *self.record().tally.entry(what.to_owned()).or_default() += 1;
    }

    pub fn below(&self, end: u32) -> u32 {
        self.rng.lock().unwrap().u32(..end)
    }

    pub fn fault(&self, chance: u32) -> bool {
        let now = self.clock.now();
        (*self.calm_until.lock().unwrap()..self.weather.until).contains(&now) && self.below(100) < chance
    }

    pub async fn pause(&self, longest_ms: u32) {
        sleep(Duration::from_millis((1 + self.below(longest_ms)).into())).await;
    }

    /// Runs a handler as Lambda would. `None` if it crashed or ran out of time, or the stack is paused.
    pub async fn invoke<T>(&self, timeout: Duration, handler: impl Future<Output = T>) -> Option<T> {
        if self.record().is_paused {
            return None;
        }
        let (longest, counts_reads) = [(60, true), (6, false), (14, false), (30, false)][self.below(4) as usize];
        let steps = if self.fault(self.weather.crashes) { 1 + self.below(longest) } else { u32::MAX };
        let died = Arc::new(Notify::new());
        let invocation = Invocation {
            steps_left: steps.into(),
            counts_reads,
            died: died.clone(),
            turns: RefCell::default(),
            dies_after: Cell::default(),
            held_spills: RefCell::default(),
        };
        tokio::select! {
            biased;
            () = died.notified() => self.count("crash"),
            () = sleep(timeout) => self.count("function timed out"),
            result = INVOCATION.scope(invocation, Box::pin(handler)) => return Some(result),
        }
        None
    }

    pub async fn step(&self, is_write: bool) {
        // Two stalls still fit in the SDK's timeout, though only just.
        self.pause(if self.fault(self.weather.stalls) { STALL_MS } else { 12 }).await;
        let lives = INVOCATION.with(|invocation| {
            invocation
                .steps_left
                .set(invocation.steps_left.get().saturating_sub((is_write || invocation.counts_reads).into()));
            invocation.steps_left.get() > 0 || (invocation.died.notify_one(), false).1
        });
        if !lives {
            std::future::pending().await
        }
    }

    pub async fn carry(self: Arc<Self>, call: Call) -> Reply {
        let is_write = is_write(&call);
        if self.lay_ambush(&call) {
            let until = self.clock.now() + SignedDuration::from_millis(STALL_MS.into());
            *self.calm_until.lock().unwrap() = until;
            self.clock.sleep_until(until).await;
        } else {
            self.step(is_write).await;
        }
        let call = self.without.into_iter().fold(call, |call, safeguard| safeguard.remove_from(call));
        self.record().calls.push(format!("{} {}", self.clock.now(), call.operation));
        let reply = match call.operation.as_str() {
            "SendEmail" => self.to_ses(&call),
            "SendMessage" | "SendMessageBatch" => self.to_queue(call.clone()),
            "GetAccount" | "ChangeMessageVisibility" if self.fault(self.weather.delivery_faults) => server_error(),
            "GetAccount" | "ChangeMessageVisibility" => self.aws.answer(&call),
            _ if self.without == Some(Safeguard::SpillBeforeDelete) && ambush::spills(&call) => {
                INVOCATION.with(|invocation| invocation.held_spills.borrow_mut().push(call.clone()));
                Reply::ok(json!({}))
            }
            _ => self.to_store(call.clone()),
        };
        INVOCATION.with(|invocation| {
            invocation.turns.borrow_mut().extend(turn_given(&call, &reply));
            if invocation.dies_after.get().is_some_and(|is_last| is_last(&call)) {
                invocation.steps_left.set(0);
            }
        });
        self.step(is_write).await;
        if ambush::deletes_entries(&call) {
            INVOCATION.with(|invocation| invocation.held_spills.take()).iter().for_each(|spill| _ = self.land(spill));
        }
        reply
    }

    /// True if the call is to be held up.
    fn lay_ambush(&self, call: &Call) -> bool {
        let Some(Ambush { name, cues, dies_after }) = Ambush::at(call, self) else { return false };
        self.count(name);
        self.record().cued.extend(cues);
        INVOCATION.with(|invocation| invocation.dies_after.set(dies_after));
        dies_after.is_none()
    }

    fn later(self: &Arc<Self>, longest_ms: u32, action: impl FnOnce(&Self) + Send + 'static) {
        self.record().late += 1;
        let network = self.clone();
        tokio::spawn(async move {
            network.pause(longest_ms).await;
            action(&network);
            network.record().late -= 1;
            network.arrived.notify_one();
        });
    }

    fn to_store(self: &Arc<Self>, call: Call) -> Reply {
        let mut request: Value = call.body.parse().unwrap();
        self.record().changes += u64::from(is_write(&call));
        let why_stuck = request["ExpressionAttributeValues"][":why"].to_string();
        assert!(!why_stuck.contains("TransactionCanceled"), "P2: a healthy buffer was set aside: {why_stuck}");
        if request["IndexName"].is_string() {
            let shard = request["ExpressionAttributeValues"][":pk"].to_string();
            // Events are asked for by stretches of time, so an answer for one says nothing of another.
            let has_events = shard.contains("events#");
            if has_events && self.fault(3 * self.weather.store_faults) {
                return self.without_latest(self.aws.answer(&call));
            }
            let values = &request["ExpressionAttributeValues"];
            let stretch =
                [&values[":from"], &values[":to"], &request["ExclusiveStartKey"]["day_sk"], &request["Limit"]];
            let shard = if has_events { format!("{shard}{stretch:?}") } else { shard };
            let earlier = self.record().index_answers.get(&shard).cloned();
            if let Some(stale) = earlier.filter(|_| self.fault(3 * self.weather.store_faults)) {
                self.count("stale index");
                return stale;
            }
            let reply = self.aws.answer(&call);
            self.record().index_answers.insert(shard, reply.clone());
            return reply;
        }
        if !self.fault(self.weather.store_faults) {
            return self.land(&call);
        }
        match (self.below(6), call.operation.as_str()) {
            (0 | 1, "BatchWriteItem") => self.in_part(&call, &mut request, "/RequestItems/sheaf", "UnprocessedItems"),
            (0 | 1, "BatchGetItem") => self.in_part(&call, &mut request, "/RequestItems/sheaf/Keys", "UnprocessedKeys"),
            (0, "TransactWriteItems") => {
                self.count("conflict");
                cancelled("TransactionConflict")
            }
            (2, "TransactWriteItems") => {
                self.count("transaction throttled");
                cancelled("ThrottlingError")
            }
            (0, "PutItem" | "UpdateItem") if call.body.contains("digest#") => {
                self.count("conflict");
                Reply::error(400, "TransactionConflictException", "")
            }
            (0 | 2, _) => {
                self.count("throttled");
                Reply::error(400, "ProvisionedThroughputExceededException", "")
            }
            (1, _) => {
                self.count("call refused");
                Reply::error(400, "AccessDeniedException", "the SDK does not retry this one")
            }
            (3, _) if is_write(&call) => {
                self.count("late write");
                self.later(5_000, move |network| {
                    network.land(&call);
                    network.record().changes += 1;
                });
                Reply::Timeout
            }
            _ => {
                self.count("lost reply");
                self.land(&call);
                if self.below(2) == 0 { Reply::Timeout } else { server_error() }
            }
        }
    }

    fn land(&self, call: &Call) -> Reply {
        let reply = self.aws.answer(call);
        if matches!(reply, Reply::Http { status: 200, .. }) {
            let noted = self.record().leases.watch(call, self.clock.now());
            noted.into_iter().for_each(|what| self.count(what));
        } else if call.body.contains("run#") {
            self.count("run raced");
        }
        reply
    }

    /// What an index gives that is behind by up to two and a half minutes, which is more than the first counts allow for.
    fn without_latest(&self, reply: Reply) -> Reply {
        let Reply::Http { status: 200, body } = &reply else { return reply };
        let (mut page, lag): (Value, _) = (body.parse().unwrap(), i64::from(self.below(150_000)));
        let known_until = format!("{:015}", self.clock.now().as_millisecond() - lag);
        let Some(items) = page["Items"].as_array_mut() else { return reply };
        let listed = items.len();
        items.retain(|item| item["day_sk"]["S"].as_str().unwrap() < &*known_until);
        if items.len() < listed {
            self.count("index behind");
        }
        Reply::ok(page)
    }

    /// Does the first part of a batch, and hands the rest back.
    fn in_part(&self, call: &Call, request: &mut Value, list: &str, field: &str) -> Reply {
        self.count("unprocessed");
        let mut rest = request.clone();
        let items = request.pointer_mut(list).unwrap().as_array_mut().unwrap();
        let done = self.below(items.len() as u32) as usize;
        *rest.pointer_mut(list).unwrap() = items.split_off(done).into();
        let mut answer = match (done > 0).then(|| self.aws.answer(&Call { body: request.to_string(), ..call.clone() }))
        {
            Some(Reply::Http { status: 200, body }) => body.parse().unwrap(),
            Some(refusal) => return refusal,
            None => json!({}),
        };
        answer[field] = rest["RequestItems"].take();
        Reply::ok(answer)
    }

    fn to_queue(self: &Arc<Self>, call: Call) -> Reply {
        if !self.fault(self.weather.delivery_faults) {
            return self.aws.answer(&call);
        }
        match self.below(5) {
            0 => self.count("message lost"),
            4 if call.body.contains("DelaySeconds") => {
                self.count("message early");
                return self.aws.answer(&Call { body: call.body.replace("DelaySeconds", "Ignored"), ..call });
            }
            1 => {
                self.count("message late");
                self.later(1_200_000, move |network| drop(network.aws.answer(&call)));
            }
            _ => {
                self.count("message repeated");
                self.aws.answer(&call);
                self.later(400, move |network| drop(network.aws.answer(&call)));
            }
        }
        Reply::ok(json!({}))
    }

    fn to_ses(self: &Arc<Self>, call: &Call) -> Reply {
        let turn = INVOCATION.with(|invocation| {
            let mut turns = invocation.turns.borrow_mut();
            let latest = turns.iter().rposition(|second| *second <= self.clock.now().as_second());
            latest.map(|place| turns.remove(place))
        });
        self.record().turns.push(turn);
        let is_probe = call.body.contains(PROBE_ADDRESS);
        let (accepted, reply) = match self.fault(self.weather.ses_faults).then(|| self.below(13)) {
            Some(0..=2) => {
                (false, Some(Reply::error(429, "TooManyRequestsException", "Maximum sending rate exceeded.")))
            }
            Some(3) => (false, Some(Reply::error(400, "SendingPausedException", ""))),
            Some(4) => (false, Some(Reply::error(400, "MessageRejected", ""))),
            Some(5 | 6) => (false, Some(Reply::Timeout)),
            Some(7) => (false, Some(server_error())),
            Some(8) if !is_probe => {
                self.aws.ses.set_faults(serde_json::from_value(json!({"ses": ["bounce"]})).unwrap());
                (true, None)
            }
            Some(9) => (true, Some(server_error())),
            Some(10) => (false, Some(Reply::error(400, "MailFromDomainNotVerifiedException", ""))),
            Some(_) => (true, Some(Reply::Timeout)),
            None => (true, None),
        };
        let real = accepted.then(|| self.aws.answer(call));
        let receipts_lost = accepted && self.forward_receipts() == 0;
        if !is_probe {
            let token = call.body.parse::<Value>().unwrap()["EmailTags"][0]["Value"].as_str().unwrap().to_owned();
            self.record().attempts.push(Attempt { token, at: self.clock.now(), accepted, receipts_lost });
        }
        reply.or(real).unwrap()
    }

    /// Gives how many of the receipts that SES has just made will arrive.
    fn forward_receipts(self: &Arc<Self>) -> usize {
        let made = self.aws.receipts.receive(self.clock.now()).unwrap();
        self.aws.receipts.acknowledge(&made, &Default::default());
        let bodies = made.records.into_iter().map(|receipt| receipt.body.unwrap());
        let (bridged, direct) = bodies.partition(|body| body.contains("detail-type"));
        let by_sns = self.forward_by_one_path(direct, self.weather.sns_is_off);
        let by_eventbridge = self.forward_by_one_path(bridged, self.weather.eventbridge_is_off);
        if by_sns == 0 && by_eventbridge > 0 {
            self.count("receipt by EventBridge alone");
        }
        by_sns + by_eventbridge
    }

    /// Each path draws its own fate, which all of a mail's receipts on it share.
    fn forward_by_one_path(self: &Arc<Self>, receipts: Vec<String>, is_off: bool) -> usize {
        let (what, copies, longest_ms) = match self.fault(self.weather.delivery_faults).then(|| self.below(4)) {
            _ if is_off => ("receipt lost", 0, 0),
            Some(0) => ("receipt lost", 0, 0),
            Some(1) => ("receipt repeated", 2, 20_000),
            // Not as late as `confirm_within`, which would be the same as lost.
            Some(_) => ("receipt late", 1, 600_000),
            None => ("receipt on time", 1, 2_000),
        };
        for receipt in &receipts {
            self.count(what);
            for body in vec![receipt.clone(); copies] {
                self.later(longest_ms, |network| _ = network.receipts.push(body, network.clock.now()));
            }
        }
        receipts.len() * copies
    }
}

/// The second in which the table has given a turn: by a count within the rate, or by taking a booking.
fn turn_given(call: &Call, reply: &Reply) -> Option<i64> {
    let Reply::Http { status: 200, body } = reply else { return None };
    let request: Value = call.body.parse().ok().filter(|_| call.body.contains("pace#"))?;
    let count = body.parse::<Value>().ok()?["Attributes"]["turns"]["N"].as_str().and_then(|count| count.parse().ok());
    request["Key"]["pk"]["S"].as_str()?.strip_prefix("pace#")?.parse().ok().filter(|_| count.unwrap_or(0) <= RATE)
}

impl BacklogGauge for Network {
    fn read(&self, now: Timestamp) -> BoxFuture<'_, ReceiptBacklog> {
        let is_read = || !self.fault(self.weather.delivery_faults);
        Box::pin(std::future::ready(ReceiptBacklog {
            oldest: is_read().then(|| self.receipts.age_of_oldest(now)),
            dead_letters: is_read().then(|| self.receipts.dead_letters().len() as u64),
        }))
    }
}

impl Metrics for Network {
    fn record(&self, _: Metric, _: u64) {}
}

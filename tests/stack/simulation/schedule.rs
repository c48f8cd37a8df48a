//! Runs one schedule until nothing is left to do, playing EventBridge and Lambda with several workers at once.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use aws_config::SdkConfig;
use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};
use object_store::memory::InMemory;
use serde_json::{Value, json};
use sheaf::local::{
    FUNCTION_TIMEOUT, Functions, RECEIPTS_TIMEOUT, TABLE,
    aws::{Call, LocalAws, sdk_through},
    queues,
};
use sheaf_aws::{
    archive::Bucket,
    clock::Clock,
    store::{Store, table::DUE},
};
use sheaf_core::{
    time::{minute_from, minute_of},
    value::sha256,
};
use sheaf_engine::{
    Services,
    pace::{Pace, Shares},
};
use tokio::task::JoinSet;

use super::{
    Run,
    network::{Network, SimulatedClock, Weather},
    promises,
    restore::Restore,
    runs,
    safeguards::Safeguard,
    script::{self, Acknowledged, Action, Script},
    summary,
};
use crate::world::{SERVER, call, keyed, policy, time};

const MINUTE: SignedDuration = SignedDuration::from_mins(1);
const STEP: Duration = Duration::from_millis(100);

fn weather(rng: &mut Rng, start: Timestamp) -> Weather {
    let mut one_of = |chances: &[u32]| *rng.choice(chances).unwrap();
    Weather {
        stalls: one_of(&[0, 5, 15, 30]),
        store_faults: one_of(&[0, 2, 6, 12]),
        delivery_faults: one_of(&[0, 20, 50]),
        ses_faults: one_of(&[0, 20, 60]),
        crashes: one_of(&[0, 15, 40]),
        has_ambushes: one_of(&[0, 1]) == 1,
        // Rarely, because it takes a day of looks to give up on an unknown outcome.
        sns_is_off: one_of(&[[0; 49].as_slice(), &[1]].concat()) == 1,
        eventbridge_is_off: one_of(&[0, 0, 0, 1]) == 1,
        // The longest reaches the last count of the first hour, and its files.
        until: start + MINUTE * one_of(&[3, 8, 25, 25, 34]) as i32,
    }
}

/// When a tick will next have anything to do. `Store::next_due` would take 20 calls each time, a third of a schedule's.
fn next_due(aws: &LocalAws, script: &Script) -> Option<Timestamp> {
    let due = |row: &Value| {
        let [list, at] = ["due_pk", "due_sk"].map(|key| row[key]["S"].as_str().unwrap().split('#').next().unwrap());
        let at = Timestamp::from_millisecond(at.parse().unwrap()).unwrap();
        match list {
            "failed" => None,
            _ if row["sk"]["S"] == "summary" => Some(at).filter(|at| *at < time(summary::OVER)),
            "roll-ups" => script.is_counted.then_some(at),
            // The tick before it enqueues it.
            "urgent" => Some(at - MINUTE),
            _ => Some(at),
        }
    };
    aws.dynamo.scan(TABLE, json!({"IndexName": DUE.name})).unwrap().iter().filter_map(due).min()
}

/// With the generator from which the rest is drawn.
pub fn plan(seed: u64) -> (Script, Weather, Rng) {
    let mut rng = Rng::with_seed(seed);
    (Script::new(&mut rng), weather(&mut rng, time(script::START)), rng.fork())
}

pub async fn run(seed: u64, without: Option<Safeguard>) -> Run {
    let (start, (mut script, weather, rng)) = (time(script::START), plan(seed));
    let clock = Arc::new(SimulatedClock { start, origin: tokio::time::Instant::now() });
    let aws = Arc::new(LocalAws::open(None, clock.clone()).unwrap());
    let network = Arc::new(Network::new(aws.clone(), clock.clone(), weather, without, rng));

    let policy = policy(&script.config, &[]);
    let bucket = Bucket::new(InMemory::new());
    let functions = |sdk: SdkConfig, clock: Arc<SimulatedClock>| {
        let (config, store) = (policy.config.clone(), Store::new(&sdk, TABLE));
        let mut services =
            Services::new(config, policy.channels.clone(), store, queues(&sdk, &aws), clock, network.clone());
        services.bucket = Some(bucket.clone());
        Functions::new(services, &sdk, policy.templates.clone(), network.clone(), network.clone())
    };
    let (carrier, services) = (network.clone(), aws.clone());
    let faulty = functions(sdk_through(move |call| Box::pin(carrier.clone().carry(call))), clock.clone());
    // For setting up, and for looking on.
    let sdk = sdk_through(move |call| Box::pin(std::future::ready(services.answer(&call))));
    let sound = functions(sdk.clone(), clock.clone());
    sound.services.store.create_table().await.unwrap();
    if script.has_summary {
        let earlier = SimulatedClock { start: time(summary::DAY_BEFORE), origin: clock.origin };
        summary::set_up(&functions(sdk, Arc::new(earlier))).await;
    }
    call(&sound.api, keyed("POST", "/v1/recipients", SERVER), script::recipients().to_string()).await.expect(200);

    call(&sound.api, keyed("POST", "/v1/events", runs::KEY), runs::of_the_erased().to_string()).await.expect(201);

    let changes = script.audience.set_up(&sound).await;
    let acknowledged = Arc::new(Mutex::new(Acknowledged { changes, ..Acknowledged::default() }));
    let receipts_resume = start + MINUTE * if network.fault(weather.delivery_faults / 2) { 35 } else { 0 };
    let redrive = start + MINUTE * 45;
    let mut workers =
        Workers { network: network.clone(), functions: faulty, running: JoinSet::new(), hands_over: seed % 4 == 3 };
    let (mut next_tick, mut due, mut changes_seen) = (start + MINUTE, None, 0);
    let mut is_sweeping = script.has_archive;
    let mut last_post = script.actions.iter().find(|(_, action)| matches!(action, Action::Post(_))).map(|(at, _)| *at);
    let mut restore = Restore::of(seed, start);
    loop {
        if let Some(due) = restore.take_if(|restore| restore.due() <= clock.now()) {
            restore = due.step(&network, &acknowledged).await;
        }
        let now = clock.now();
        assert!(now < start + MINUTE * 60 * 24 * 30, "P5: it is still not idle after 30 days");
        if last_post.take_if(|at| *at < now).is_some() {
            network.record().awaits_no_event.extend(script::RECIPIENTS);
        }
        script.actions.extend(network.record().cued.drain(..).map(|action| (now, action)));
        while let Some((_, action)) = script.actions.pop_if(|(at, _)| *at <= now) {
            let (network, api, acknowledged) = (network.clone(), workers.functions.api.clone(), acknowledged.clone());
            workers.running.spawn(async move { script::perform(action, &network, &api, &acknowledged).await });
        }
        if now >= next_tick {
            // What is left by then takes days, and a tick in each of their minutes would be most of all the calls.
            next_tick = minute_of(now) + MINUTE * if now < start + MINUTE * 120 { 1 } else { 60 };
            workers.tick();
        }
        (0..aws.queues().len()).for_each(|queue| workers.send(queue));
        if now >= receipts_resume {
            workers.take_receipts();
        }
        if now >= redrive {
            network.receipts.redrive(now);
        }
        while let Some(finished) = workers.running.try_join_next() {
            finished.unwrap();
        }
        if !workers.running.is_empty() {
            tokio::time::sleep(STEP).await;
            continue;
        }

        // The archive's sweep goes on for ever. By now it has had the time that an erasure gives it.
        if now > start + MINUTE * 60 * 44 && std::mem::take(&mut is_sweeping) {
            let key = json!({"pk": {"S": format!("sweep#{}", sha256(""))}, "sk": {"S": "sweep"}});
            aws.answer(&Call {
                operation: "DeleteItem".into(),
                body: json!({"TableName": TABLE, "Key": key}).to_string(),
            });
            network.record().changes += 1;
        }

        // Nothing is running, so time can jump to whatever comes next.
        let changes = network.record().changes;
        if std::mem::replace(&mut changes_seen, changes) != changes {
            due = next_due(&aws, &script);
        }
        let is_late = network.record().late > 0;
        let next = [
            script.actions.last().map(|(at, _)| *at),
            restore.as_ref().map(Restore::due),
            due.map(|due| minute_from(due).max(next_tick)),
            aws.queues().iter().filter_map(|queue| queue.next_visible()).min(),
            network.receipts.next_visible().map(|visible| visible.max(receipts_resume)),
            (!network.receipts.dead_letters().is_empty()).then_some(redrive),
        ];
        let next = next.into_iter().flatten().min();
        if next.is_none() && !is_late {
            break;
        }
        tokio::select! {
            biased;
            () = network.arrived.notified() => {}
            () = clock.sleep_until(next.unwrap_or(now + MINUTE * 60)) => {}
        }
    }

    let acknowledged = std::mem::take(&mut *acknowledged.lock().unwrap());
    promises::check(&script, &acknowledged, &network, &sound).await;
    let record = std::mem::take(&mut *network.record());
    Run { calls: record.calls, tally: record.tally }
}

struct Workers {
    network: Arc<Network>,
    functions: Functions,
    running: JoinSet<()>,
    /// Its ticks have the senders close some buffers, as they do when very many are due.
    hands_over: bool,
}

impl Workers {
    /// A tick can be missed, come late, or come twice.
    fn tick(&mut self) {
        let copies = if self.network.fault(40) { self.network.below(3) } else { 1 };
        for _ in 0..copies {
            let hands_over = self.hands_over && self.network.clock.now() < self.network.weather.until;
            let (network, cutoff) = (self.network.clone(), self.functions.services.clone());
            self.running.spawn(async move {
                network.pause(if network.fault(5) { 70_000 } else { 300 }).await;
                let deadline = network.clock.now() + FUNCTION_TIMEOUT;
                let mut pace = Pace::unlimited();
                pace.shares = hands_over.then(|| Shares { of_tick: network.below(3) as usize, of_senders: 4 });
                network.invoke(FUNCTION_TIMEOUT.unsigned_abs(), cutoff.tick_at(&pace, deadline)).await;
            });
        }
    }

    /// Each batch gets a worker of its own, and now and then two.
    fn send(&mut self, queue: usize) {
        let Some(batch) = self.network.aws.queues()[queue].receive(self.network.clock.now()) else { return };
        for _ in 0..=u8::from(self.network.fault(self.network.weather.delivery_faults / 2)) {
            let (network, sender, batch) = (self.network.clone(), self.functions.sender.clone(), batch.clone());
            self.running.spawn(async move {
                let handler = sender.handle(batch.clone(), network.clock.now() + FUNCTION_TIMEOUT);
                if let Some(response) = network.invoke(FUNCTION_TIMEOUT.unsigned_abs(), handler).await {
                    network.aws.queues()[queue].acknowledge(&batch, &response);
                }
            });
        }
    }

    fn take_receipts(&mut self) {
        let Some(batch) = self.network.receipts.receive(self.network.clock.now()) else { return };
        let (network, receipts) = (self.network.clone(), self.functions.receipts.clone());
        self.running.spawn(async move {
            let handler = sheaf_receipts::handle(&receipts, batch.clone(), network.clock.now() + RECEIPTS_TIMEOUT);
            if let Some(response) = network.invoke(RECEIPTS_TIMEOUT.unsigned_abs(), handler).await {
                network.receipts.acknowledge(&batch, &response);
            }
        });
    }
}

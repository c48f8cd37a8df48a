//! A seeded simulation: the real handlers and SDK clients on the real store, with overlapping workers and faults.
//!
//! It runs on one thread, on tokio's paused clock, so a seed decides everything and time costs nothing.
//! `SHEAF_SEEDS=A..B` runs those schedules in place of the quick set.

mod ambush;
mod audience;
mod endpoints;
mod identifies;
mod leases;
mod network;
mod promises;
mod restore;
mod runs;
mod safeguards;
mod schedule;
mod script;
mod summary;

use std::{
    collections::BTreeMap,
    ops::Range,
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering},
    },
};

use safeguards::Safeguard;

const QUICK_SET: Range<u64> = 0..40;

/// How often each kind of fault and outcome occurred.
type Tally = BTreeMap<String, u64>;

struct Run {
    /// Every call, with its time.
    calls: Vec<String>,
    tally: Tally,
}

/// The error says which check failed.
fn run(seed: u64, without: Option<Safeguard>) -> Result<Run, String> {
    // A thread of its own, since the SDK draws the jitter of its retries from a generator that belongs to the thread.
    let thread = std::thread::Builder::new().stack_size(16 << 20).spawn(move || {
        fastrand::seed(seed);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
        runtime.block_on(schedule::run(seed, without))
    });
    thread.unwrap().join().map_err(|panic| {
        panic.downcast_ref::<String>().cloned().or(panic.downcast_ref::<&str>().map(|why| why.to_string())).unwrap()
    })
}

fn chosen_seeds() -> Option<Range<u64>> {
    let text = std::env::var("SHEAF_SEEDS").ok()?;
    let (first, end) = text.split_once("..").expect("SHEAF_SEEDS is a range, such as 0..100");
    Some(first.parse().unwrap()..end.parse().unwrap())
}

#[test]
fn the_promises_hold_under_faults() {
    let seeds = chosen_seeds().unwrap_or(QUICK_SET);
    let (next, tally, failures) = (AtomicU64::new(seeds.start), Mutex::new(Tally::new()), Mutex::new(Vec::new()));
    let work = || {
        while let Some(seed) = Some(next.fetch_add(1, Ordering::Relaxed)).filter(|seed| seeds.contains(seed)) {
            match run(seed, None) {
                Ok(run) => {
                    let counts = run
                        .tally
                        .into_iter()
                        .chain([("schedules".into(), 1), ("calls".into(), run.calls.len() as u64)]);
                    counts.for_each(|(what, count)| *tally.lock().unwrap().entry(what).or_default() += count);
                }
                Err(why) => {
                    let replay = format!("SHEAF_SEEDS={seed}..{} cargo test --test stack the_promises", seed + 1);
                    failures.lock().unwrap().push(format!("{replay}  # {why:.100}"));
                }
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().unwrap().get() {
            scope.spawn(work);
        }
    });
    let (tally, failures) = (tally.into_inner().unwrap(), failures.into_inner().unwrap());
    println!("{tally:#?}");
    assert!(failures.is_empty(), "a promise was broken; replay it with:\n{}", failures.join("\n"));

    if chosen_seeds().is_none() {
        let faults = ["crash", "lost reply", "throttled", "unprocessed", "stale index", "index behind", "late write"];
        let deliveries =
            ["message lost", "message repeated", "message late", "receipt lost", "receipt repeated", "receipt late"];
        let outcomes = ["digest sent", "digest failed", "digest suppressed", "line spilled", "resent after silence"];
        let rarer = [
            "transaction throttled",
            "conflict",
            "receipt by EventBridge alone",
            "erasure",
            "event behind a close",
            "crash after a spill",
            "crash in a page",
            "restore",
            "restore interrupted",
            "row lost before a restore",
        ];
        let windows = ["closed by calendar", "closed by instant", "closed by after", "closed by lull", "message early"];
        let topics =
            ["reached by topic", "line muted", "fan-out taken over", "fan-out cursor saved", "mail of a tenant"];
        let channels = [
            "slack sent",
            "slack unconfirmed",
            "webhook sent",
            "webhook repeated",
            "item read",
            "run raced",
            "archive",
            "summary",
            "post by Segment",
            "identify",
            "post with a post-only key",
        ];
        for what in faults
            .iter()
            .chain(&channels)
            .chain(&topics)
            .chain(&windows)
            .chain(&rarer)
            .chain(&deliveries)
            .chain(&outcomes)
        {
            assert!(tally.contains_key(*what), "the quick set never had: {what}");
        }
    }
}

#[test]
fn a_seed_replays_call_for_call() {
    let [first, again, other] = [3, 3, 4].map(|seed| run(seed, None).unwrap().calls);
    assert_eq!(first, again);
    assert_ne!(first, other);
}

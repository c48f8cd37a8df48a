//! The api function beside its baselines: the store's own floor, a lookup and a put in turn, and Node.js.

mod requests;
mod same_work;

use std::{
    fs,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use requests::{Kind, ORIGIN, largest_request};
use serde_json::{Value, json};
use sheaf::local::{
    TABLE,
    aws::{Call, Reply},
};
use sheaf_aws::store::StoreError;
use sheaf_core::access::{Key, Owner};

use crate::{
    Workplace,
    endpoint::{DELAY, Endpoint},
    lambda::{Function, NODE},
    metered::{Metered, samples},
    report::{
        Target::{AtLeast, AtMost},
        against, figure, heading, milliseconds_since, ratios,
    },
};

const EVENTS: usize = 400;
const ROWS_IN_A_CALL: usize = 25;
const ROUNDS: usize = 15;
const REQUESTS_IN_A_ROUND: usize = 5;
/// A lookup and a put in turn take seconds, so only the first rounds have them.
const ROUNDS_IN_TURN: usize = 5;
/// Enough for V8 to have compiled what is hot.
const WARM_UP: usize = 40;

/// A browser source takes 6,000 events a minute unless its config says more. The Node.js handler has these limits too.
fn with_high_limits(place: &Workplace) -> Result<Workplace> {
    let (config, origins) = (place.scratch.join("ingest.yaml"), format!("origins: [{ORIGIN}]"));
    let raised = format!("{origins}, events_per_minute: 1000000, events_per_day: 100000000");
    fs::write(&config, fs::read_to_string(&place.config)?.replace(&origins, &raised))?;
    Ok(Workplace { config, ..place.clone() })
}

async fn stack_with_key(place: &Workplace) -> Result<Metered> {
    let metered = Metered::new(&place.config, Timestamp::now(), Duration::ZERO).await?;
    let key = Key::new(Owner::Source("backend".into()), "dev-backend", Timestamp::now());
    let store = &metered.stack.functions.services.store;
    store.change_keyring(|keyring| keyring.add(&key).map_err(|_| StoreError::Contended)).await?;
    Ok(metered)
}

/// Answers as a table that has only the keyring, and takes every write without keeping it.
fn canned(metered: &Metered) -> impl Fn(Call) -> Reply + Send + Sync + use<> {
    let get = json!({"TableName": TABLE, "Key": {"pk": {"S": "keyring"}, "sk": {"S": "keyring"}}});
    let keyring = metered.stack.aws.answer(&Call { operation: "GetItem".into(), body: get.to_string() });
    move |call| {
        std::thread::sleep(DELAY);
        match &*call.operation {
            "GetItem" if call.body.contains("keyring") => keyring.clone(),
            "BatchGetItem" => Reply::ok(json!({"Responses": {TABLE: []}, "UnprocessedKeys": {}})),
            "BatchWriteItem" => Reply::ok(json!({"UnprocessedItems": {}})),
            "Query" => Reply::ok(json!({"Items": [], "Count": 0, "ScannedCount": 0})),
            _ => Reply::ok(json!({})),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Store {
    Embedded,
    Canned,
}

struct Bench {
    store: Store,
    endpoint: Endpoint,
    /// Sends bodies that were built beforehand, and signs nothing, so no client could do less.
    bare: reqwest::Client,
}

impl Bench {
    async fn new(place: &Workplace, store: Store) -> Result<Self> {
        let metered = stack_with_key(place).await?;
        let endpoint = match store {
            Store::Embedded => Endpoint::start(place, &metered).await?,
            Store::Canned => Endpoint::answering(place, canned(&metered)).await?,
        };
        let certificate = reqwest::Certificate::from_pem(&fs::read(&place.certificate)?)?;
        Ok(Self { store, endpoint, bare: reqwest::Client::builder().no_proxy().tls_certs_only([certificate]).build()? })
    }

    async fn call(&self, operation: &str, body: String) -> Result<()> {
        let request =
            self.bare.post(&self.endpoint.url).header("x-amz-target", format!("DynamoDB_20120810.{operation}"));
        request.body(body).send().await?.error_for_status()?.bytes().await?;
        Ok(())
    }

    async fn floor(&self, rows: &[Value]) -> Result<f64> {
        let puts: Vec<Value> = renamed(rows).map(|row| json!({"PutRequest": {"Item": row}})).collect();
        let bodies: Vec<String> =
            puts.chunks(ROWS_IN_A_CALL).map(|puts| json!({"RequestItems": {TABLE: puts}}).to_string()).collect();
        let start = Instant::now();
        futures::future::try_join_all(bodies.into_iter().map(|body| self.call("BatchWriteItem", body))).await?;
        Ok(milliseconds_since(start))
    }

    async fn in_turn(&self, rows: &[Value]) -> Result<f64> {
        let bodies = renamed(rows).map(|row| {
            let get = json!({"TableName": TABLE, "Key": {"pk": row["pk"], "sk": row["sk"]}, "ConsistentRead": true});
            (get.to_string(), json!({"TableName": TABLE, "Item": row}).to_string())
        });
        let (bodies, start): (Vec<_>, _) = (bodies.collect(), Instant::now());
        for (get, put) in bodies {
            self.call("GetItem", get).await?;
            self.call("PutItem", put).await?;
        }
        Ok(milliseconds_since(start))
    }
}

/// The same rows under new ids.
fn renamed(rows: &[Value]) -> impl Iterator<Item = Value> {
    rows.iter().cloned().map(|mut row| {
        row["pk"]["S"] = json!(format!("event#backend#{}", samples::uuid(&sheaf_aws::nonce())));
        row
    })
}

async fn post(function: &mut Function, payload: String) -> Result<Value> {
    let answer: Value = function.invoke(payload).await?;
    ensure!(answer["statusCode"] == 201, "a request was refused: {answer}");
    Ok(answer["body"].as_str().context("the answer has no body")?.parse()?)
}

async fn time_new_events(function: &mut Function, kind: Kind) -> Result<f64> {
    let (payload, start) = (kind.payload(&kind.new_events(EVENTS))?.to_string(), Instant::now());
    let results = post(function, payload).await?;
    ensure!(results["accepted"] == EVENTS, "not all were accepted: {results}");
    Ok(milliseconds_since(start))
}

pub async fn warm(place: &Workplace) -> Result<()> {
    let place = &with_high_limits(place)?;
    for kind in [Kind::FromSdk, Kind::Tracked] {
        heading(&format!("Answering {EVENTS} {}, warm", kind.name()));
        let (usage, rows) = same_work::check(place, kind).await?;
        figure("calls, of Sheaf and of Node.js", &[usage.call_count() as f64]);
        figure("rounds, of Sheaf and of Node.js", &[usage.rounds as f64]);
        if kind == Kind::Tracked {
            figure("calls of the floor, in one round", &[rows.len().div_ceil(ROWS_IN_A_CALL) as f64]);
        }
        let bench = Bench::new(place, Store::Embedded).await?;
        let [mut api, node] = take_turns(place, &bench, kind, &rows).await?;
        figure("Node.js's peak memory, MB", &[node.process.peak_memory()?]);
        against("Sheaf's peak memory, MB", &[api.process.peak_memory()?], AtMost(128.0));
        if kind == Kind::Tracked {
            post(&mut api, kind.payload(&largest_request())?.to_string()).await?;
            against("the same after 4 MB with 20,000 deliveries", &[api.process.peak_memory()?], AtMost(128.0));
        }
        drop((api, node));

        heading("The same, against a store that takes only its delay");
        take_turns(place, &Bench::new(place, Store::Canned).await?, kind, &rows).await?;
    }
    Ok(())
}

/// Times the api function and Node.js, and gives them. Only tracked events have a row each, and so the other baselines.
async fn take_turns(place: &Workplace, bench: &Bench, kind: Kind, rows: &[Value]) -> Result<[Function; 2]> {
    let mut functions =
        [Function::start(place, &bench.endpoint, "api").await?, Function::start(place, &bench.endpoint, NODE).await?];
    for _ in 0..WARM_UP {
        for function in &mut functions {
            time_new_events(function, kind).await?;
        }
    }
    bench.floor(rows).await?;

    let (mut times, mut cpus) = (<[Vec<f64>; 2]>::default(), <[Vec<f64>; 2]>::default());
    let (mut floors, mut in_turns) = (Vec::new(), Vec::new());
    for round in 0..ROUNDS {
        let before = [functions[0].process.cpu()?, functions[1].process.cpu()?];
        let (mut time, mut floor) = ([0.0; 2], 0.0);
        for request in 0..REQUESTS_IN_A_ROUND {
            for which in [request % 2, 1 - request % 2] {
                time[which] += time_new_events(&mut functions[which], kind).await?;
            }
            floor += bench.floor(rows).await?;
        }
        let each = REQUESTS_IN_A_ROUND as f64;
        floors.push(floor / each);
        for which in 0..2 {
            times[which].push(time[which] / each);
            cpus[which].push((functions[which].process.cpu()? - before[which]) / each);
        }
        if kind == Kind::Tracked && round < ROUNDS_IN_TURN {
            in_turns.push(bench.in_turn(rows).await?);
        }
    }
    let cpu = match kind {
        Kind::Tracked => 1.0 / 3.0,
        Kind::FromSdk => 0.2,
    };
    side_by_side(&times, &cpus);
    against("Sheaf's CPU over Node.js's", &ratios(&cpus[0], &cpus[1]), AtMost(cpu));
    if kind == Kind::Tracked {
        figure("the floor, bare BatchWriteItem, ms", &floors);
        figure("a lookup and a put in turn, ms", &in_turns);
        // It takes more rounds than the floor, so the target can hold only for a store whose writes take time.
        match bench.store {
            Store::Embedded => against("Sheaf's time over the floor's", &ratios(&times[0], &floors), AtMost(2.0)),
            Store::Canned => figure("Sheaf's time over the floor's", &ratios(&times[0], &floors)),
        }
        against("times quicker than a lookup and a put in turn", &ratios(&in_turns, &times[0]), AtLeast(50.0));
    }
    Ok(functions)
}

fn side_by_side(times: &[Vec<f64>; 2], cpus: &[Vec<f64>; 2]) {
    figure("Sheaf, ms", &times[0]);
    figure("Node.js, ms", &times[1]);
    figure("Sheaf's CPU, ms", &cpus[0]);
    figure("Node.js's CPU, ms", &cpus[1]);
}

pub async fn cold(place: &Workplace) -> Result<()> {
    let place = &with_high_limits(place)?;
    let bench = Bench::new(place, Store::Embedded).await?;
    for (kind, count) in [(Kind::Tracked, 1), (Kind::Tracked, EVENTS), (Kind::FromSdk, 1), (Kind::FromSdk, EVENTS)] {
        heading(&format!("From the start of the process to its first answer: {}, {count} in the request", kind.name()));
        let (mut times, mut cpus) = (<[Vec<f64>; 2]>::default(), <[Vec<f64>; 2]>::default());
        for round in 0..ROUNDS {
            for which in [round % 2, 1 - round % 2] {
                let payload = kind.payload(&kind.new_events(count))?.to_string();
                let mut function = Function::start(place, &bench.endpoint, ["api", NODE][which]).await?;
                let results = post(&mut function, payload).await?;
                times[which].push(milliseconds_since(function.started));
                cpus[which].push(function.process.cpu()?);
                ensure!(results["accepted"] == count, "not all were accepted: {results}");
            }
        }
        side_by_side(&times, &cpus);
        against("Sheaf's time over Node.js's", &ratios(&times[0], &times[1]), AtMost(0.2));
    }
    Ok(())
}

//! A local stack on a clock that stands still, with a tap on every call that the functions make.

use std::{
    net::IpAddr,
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{
    Router,
    body::{Body, to_bytes},
    http::{HeaderMap, Request, request},
};
use base64::prelude::*;
use flate2::read::GzDecoder;
use jiff::Timestamp;
use serde_json::{Value, json};
use sheaf::local::{
    FUNCTION_TIMEOUT, Options, Policy, Stack, TABLE,
    aws::{Call, LocalAws, Reply, SentMail},
};
use sheaf_api::ClientAddress;
use sheaf_aws::{
    clock::Clock,
    metrics::{Metric, Metrics},
};
use sheaf_core::{
    config::{Config, PublicUrl},
    render::Templates,
};
use sheaf_engine::channel::Channels;
use tempfile::TempDir;
use tower::ServiceExt;

/// A Tuesday.
pub const START: &str = "2031-03-04T06:00:00Z";
pub const CUTOFF: &str = "2031-03-04T08:00:00Z";
pub const SERVER: &str = "dev-backend";
pub const POST_ONLY: &str = "dev-backend-post-only";
pub const OPERATOR: &str = "dev-operator";
pub const ORIGIN: &str = "https://app.example.com";
pub const PUBLIC_URL: &str = "https://notify.example.com";
/// Each call takes this long on tokio's paused clock, so calls overlap as they would on a network.
pub const LATENCY: Duration = Duration::from_millis(5);

/// A config with one profile, `activity`, which has `settings` in YAML's flow style.
pub fn config(settings: &str) -> String {
    format!(
        "sources: {{backend: {{}}, other: {{}}, web: {{origins: [{ORIGIN}, 'https://*.preview.example.com']}}}}\n\
         email: {{from: Acme <digest@example.com>}}\n\
         profiles: {{activity: {{events: ['comment.*'], {settings}}}}}\n"
    )
}

pub fn policy(yaml: &str, templates: &[(&str, &str)]) -> Policy {
    policy_with(Channels::built_in(), yaml, templates)
}

pub fn policy_with(channels: Channels, yaml: &str, templates: &[(&str, &str)]) -> Policy {
    let mut config = Config::parse("test.yaml", yaml.as_bytes(), &channels.names()).unwrap();
    config.public_url.get_or_insert(PublicUrl(PUBLIC_URL.to_owned()));
    let files = templates.iter().map(|(name, source)| (name.to_string(), source.to_string())).collect();
    Policy { templates: Arc::new(Templates::compile("templates", files, &config).unwrap()), config, channels }
}

/// An event for `recipient`, whose address is RECIPIENT@example.com. Mail shows it as `[ID]`.
pub fn note(id: impl ToString, recipient: &str) -> Value {
    let id = id.to_string();
    let recipients = [json!({"id": recipient, "email": format!("{recipient}@example.com")})];
    json!({"id": id, "name": "comment.created", "properties": {"title": format!("[{id}]")}, "recipients": recipients})
}

/// An event for a topic's subscribers. Mail shows it as `[ID]`.
pub fn on_topic(id: impl ToString, topic: &str) -> Value {
    with(with(note(id, ""), "recipients", json!([])), "topics", json!([topic]))
}

pub fn on_thread(mut event: Value, thread: impl Into<Value>) -> Value {
    event["properties"]["thread"] = thread.into();
    event
}

pub fn with(mut event: Value, field: &str, value: impl Into<Value>) -> Value {
    event[field] = value.into();
    event
}

pub fn tracked(id: impl ToString) -> Value {
    json!({"id": id.to_string(), "name": "page.viewed"})
}

/// The ids of the events that a mail shows, in order.
pub fn shown(mail: &SentMail) -> Vec<&str> {
    mail.text.split('[').skip(1).filter_map(|rest| Some(rest.split_once(']')?.0)).collect()
}

/// The path of a mail's link of a kind: `u`, `p` or `d`.
pub fn link(mail: &SentMail, kind: &str) -> String {
    let (_, rest) = mail.html.split_once(&format!("\"{PUBLIC_URL}/{kind}/")).expect("the mail has the link");
    format!("/{kind}/{}", rest.split('"').next().unwrap())
}

pub fn is_write(call: &Call) -> bool {
    !call.operation.contains("Get") && call.operation != "Query"
}

pub fn time(text: &str) -> Timestamp {
    text.parse().unwrap()
}

/// One field of each item of a list.
pub fn column(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    pub json: Value,
    pub text: String,
}

impl Response {
    #[track_caller]
    pub fn expect(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.json);
        self.json
    }

    #[track_caller]
    pub fn problem(self, status: u16, code: &str) -> Value {
        assert_eq!((self.status, self.json["code"].as_str()), (status, Some(code)), "{}", self.json);
        assert_eq!(self.headers["content-type"], "application/problem+json");
        assert_eq!(self.json["status"], status);
        self.json
    }
}

pub fn keyed(method: &str, path: &str, key: &str) -> request::Builder {
    Request::builder().method(method).uri(path).header("authorization", format!("Bearer {key}"))
}

pub fn from_browser(address: &str) -> request::Builder {
    let address = ClientAddress(address.parse::<IpAddr>().unwrap());
    Request::post("/v1/events?source=web")
        .header("origin", ORIGIN)
        .header("content-type", "text/plain")
        .extension(address)
}

pub async fn call(router: &Router, request: request::Builder, body: impl Into<Body>) -> Response {
    let (parts, body) = router.clone().oneshot(request.body(body.into()).unwrap()).await.unwrap().into_parts();
    let text = String::from_utf8(to_bytes(body, usize::MAX).await.unwrap().into()).unwrap();
    Response { status: parts.status.as_u16(), headers: parts.headers, json: text.parse().unwrap_or_default(), text }
}

/// Answers a call in place of the stand-ins, or leaves it to them.
type Interceptor = Box<dyn FnMut(&Call, &LocalAws) -> Option<Reply> + Send>;

#[derive(Default)]
pub struct Tap {
    calls: Mutex<Vec<Call>>,
    interceptor: Mutex<Option<Interceptor>>,
    metrics: Mutex<Vec<(Metric, u64)>>,
}

impl Metrics for Tap {
    fn record(&self, metric: Metric, value: u64) {
        self.metrics.lock().unwrap().push((metric, value));
    }
}

pub struct World {
    pub stack: Stack,
    router: Router,
    tap: Arc<Tap>,
}

impl World {
    pub async fn new(profile_settings: &str) -> Self {
        Self::with_policy(policy(&config(profile_settings), &[])).await
    }

    pub async fn with_policy(policy: Policy) -> Self {
        Self::with_options(policy, Options { clock: Some(time(START)), ..Options::default() }).await
    }

    /// A stack that starts at `clock` on what is in `data`, as after a deployment.
    pub async fn deployed(data: &TempDir, yaml: &str, clock: &str) -> Self {
        let options = Options { data: Some(data.path().into()), clock: Some(time(clock)), ..Options::default() };
        Self::with_options(policy(yaml, &[]), options).await
    }

    pub async fn with_options(policy: Policy, options: Options) -> Self {
        let tap = Arc::new(Tap::default());
        let tapped = tap.clone();
        let network: sheaf::local::Network = Arc::new(move |call, aws| {
            let tap = tapped.clone();
            Box::pin(async move {
                tokio::time::sleep(LATENCY).await;
                tap.calls.lock().unwrap().push(Call { body: call.body.chars().take(20_000).collect(), ..call.clone() });
                let intercepted = tap.interceptor.lock().unwrap().as_mut().and_then(|intercept| intercept(&call, &aws));
                intercepted.unwrap_or_else(|| aws.answer(&call))
            })
        });
        let stack = Stack::new(policy, Options { network, metrics: tap.clone(), ..options }).await.unwrap();
        Self { router: stack.router(), stack, tap }
    }

    pub async fn send(&self, request: request::Builder, body: impl Into<Body>) -> Response {
        call(&self.router, request, body).await
    }

    pub async fn post(&self, path: &str, key: &str, body: Value) -> Response {
        self.send(keyed("POST", path, key), body.to_string()).await
    }

    pub async fn get(&self, path: &str, key: &str) -> Response {
        self.send(keyed("GET", path, key), "").await
    }

    /// A GET with no key.
    pub async fn open(&self, path: &str) -> Response {
        self.send(Request::get(path), "").await
    }

    /// Posts events as the server.
    pub async fn events(&self, events: impl IntoIterator<Item = Value>) -> Value {
        let events: Vec<Value> = events.into_iter().collect();
        self.post("/v1/events", SERVER, json!({"events": events})).await.expect(201)
    }

    pub async fn recipient(&self, mut recipient: Value) {
        let address = json!(format!("{}@example.com", recipient["id"].as_str().unwrap()));
        recipient.as_object_mut().unwrap().entry("email").or_insert(address);
        let answer = self.post("/v1/recipients", SERVER, json!({"recipients": [recipient]})).await.expect(200);
        assert_eq!(answer, json!({"accepted": 1, "rejected": []}));
    }

    pub async fn token(&self, recipient: &str) -> String {
        let minted = self.post("/v1/recipient-tokens", SERVER, json!({"recipient": recipient})).await.expect(200);
        minted["token"].as_str().unwrap().to_owned()
    }

    pub async fn token_in(&self, recipient: &str, tenant: &str) -> String {
        let minted = self.post("/v1/recipient-tokens", SERVER, json!({"recipient": recipient, "tenant": tenant})).await;
        minted.expect(200)["token"].as_str().unwrap().to_owned()
    }

    pub async fn subscribe(&self, topic: &str, recipients: &[impl AsRef<str>]) {
        for recipients in recipients.iter().map(AsRef::as_ref).collect::<Vec<_>>().chunks(1_000) {
            let answer =
                self.post("/v1/subscriptions", SERVER, json!({"topic": topic, "recipients": recipients})).await;
            assert_eq!(answer.expect(200), json!({"accepted": recipients.len(), "rejected": []}));
        }
    }

    /// Gives each an address too.
    pub async fn followers(&self, topic: &str, recipients: &[&str]) {
        for id in recipients {
            self.recipient(json!({"id": id})).await;
        }
        self.subscribe(topic, recipients).await;
    }

    pub async fn tenant(&self, tenant: Value) {
        let answer = self.post("/v1/tenants", SERVER, json!({"tenants": [tenant]})).await.expect(200);
        assert_eq!(answer, json!({"accepted": 1, "rejected": []}));
    }

    /// Posts a form, as a page does.
    pub async fn submit(&self, path: &str, form: &str) -> Response {
        self.send(Request::post(path).header("content-type", "application/x-www-form-urlencoded"), form.to_owned())
            .await
    }

    pub async fn trace(&self, id: &str, query: &str) -> Value {
        self.get(&format!("/v1/events/trace?id={id}&{query}"), SERVER).await.expect(200)
    }

    /// By the start of each address, what its mails show.
    pub fn mailed_to(&self) -> Value {
        let mut by_reader = std::collections::BTreeMap::<String, Vec<Value>>::new();
        for mail in self.mail() {
            by_reader.entry(mail.to.replace("@example.com", "")).or_default().push(json!(shown(&mail)));
        }
        json!(by_reader)
    }

    pub async fn until(&self, time: &str) {
        self.post("/dev/clock", "", json!({"to": time})).await.expect(200);
    }

    pub async fn wait(&self, span: &str) {
        self.post("/dev/clock", "", json!({"by": span})).await.expect(200);
    }

    pub async fn outage_until(&self, time: &str) {
        self.post("/dev/clock", "", json!({"to": time, "skip": true})).await.expect(200);
    }

    /// Sets the clock and runs nothing, for tests that invoke the functions themselves.
    pub fn set_clock(&self, to: &str) {
        self.stack.clock.advance_to(time(to));
    }

    pub fn now(&self) -> Timestamp {
        self.stack.clock.now()
    }

    pub async fn tick(&self) -> sheaf_engine::close::Report {
        self.stack.functions.services.tick(self.now() + FUNCTION_TIMEOUT).await.unwrap()
    }

    pub async fn faults(&self, faults: Value) {
        self.post("/dev/faults", "", faults).await.expect(200);
    }

    pub fn mail(&self) -> Vec<SentMail> {
        self.stack.aws.ses.mail()
    }

    /// What each mail so far shows.
    pub fn mailed(&self) -> Value {
        self.mail().iter().map(|mail| json!(shown(mail))).collect()
    }

    pub fn mail_times(&self) -> Vec<String> {
        self.mail().iter().map(|mail| mail.sent_at.to_string()).collect()
    }

    pub fn ses_calls(&self) -> u64 {
        self.stack.aws.ses.calls()
    }

    pub async fn digests(&self, query: &str) -> Value {
        self.get(&format!("/v1/digests?{query}"), OPERATOR).await.expect(200)["digests"].take()
    }

    /// The recipient's latest digest, in full.
    pub async fn digest(&self, recipient: &str) -> Value {
        let tokens = column(&self.digests(&format!("recipient={recipient}")).await, "token");
        let token = tokens.as_array().unwrap().iter().find_map(Value::as_str).expect("a digest has closed");
        self.get(&format!("/v1/digests/{token}"), OPERATOR).await.expect(200)
    }

    /// The state, reason and attempts of the recipient's latest digest.
    pub async fn standing(&self, recipient: &str) -> Value {
        let digest = self.digest(recipient).await;
        json!([digest["state"], digest["reason"], digest["attempts"]])
    }

    pub async fn outcomes(&self, id: &str) -> Value {
        let trace = self.get(&format!("/v1/events/trace?source=backend&id={id}"), OPERATOR).await.expect(200);
        column(&trace["outcomes"], "outcome")
    }

    pub async fn stats(&self, source: &str) -> Value {
        self.get(&format!("/v1/stats?source={source}&day=2031-03-04"), OPERATOR).await.expect(200)
    }

    pub fn intercept(&self, interceptor: impl FnMut(&Call, &LocalAws) -> Option<Reply> + Send + 'static) {
        *self.tap.interceptor.lock().unwrap() = Some(Box::new(interceptor));
    }

    pub fn stop_intercepting(&self) {
        *self.tap.interceptor.lock().unwrap() = None;
    }

    /// The calls since this was last asked, with the start of each body.
    pub fn take_calls(&self) -> Vec<Call> {
        std::mem::take(&mut self.tap.calls.lock().unwrap())
    }

    pub fn metric(&self, metric: Metric) -> Vec<u64> {
        self.tap.metrics.lock().unwrap().iter().filter(|(name, _)| *name == metric).map(|(_, value)| *value).collect()
    }

    /// The table's rows whose sort key starts with `kind`, with nothing hidden by compression.
    pub fn rows(&self, kind: &str) -> Vec<Value> {
        let mut rows = self.stack.aws.dynamo.scan(TABLE, json!({})).unwrap();
        rows.retain(|row| row["sk"]["S"].as_str().unwrap().starts_with(kind));
        rows.into_iter().map(unpacked).collect()
    }

    /// All but those in which a stack records its config.
    pub fn rows_from_callers(&self) -> Vec<Value> {
        self.rows("").into_iter().filter(|row| row["pk"]["S"] != "profiles" && row["pk"]["S"] != "configs").collect()
    }

    /// The kinds of those rows, in order.
    pub fn kinds_from_callers(&self) -> Vec<String> {
        let kind = |row: &Value| row["sk"]["S"].as_str().unwrap().split('#').next().unwrap().to_owned();
        self.rows_from_callers().iter().map(kind).collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }

    pub fn put_row(&self, row: Value) {
        let call = Call { operation: "PutItem".into(), body: json!({"TableName": TABLE, "Item": row}).to_string() };
        assert!(matches!(self.stack.aws.answer(&call), Reply::Http { status: 200, .. }));
    }

    /// Overwrites a row's value with garbage, and gives the row as it was.
    pub fn damage(&self, kind: &str, key_part: &str) -> Value {
        let named = |row: &Value| format!("{}{}", row["pk"], row["sk"]).contains(key_part);
        let row = self.rows(kind).into_iter().find(named).unwrap();
        self.put_row(with(row.clone(), "data", json!({"S": "{garbage"})));
        row
    }
}

pub fn unpacked(mut row: Value) -> Value {
    if let Some(bytes) = row["data"]["B"].as_str().map(|text| BASE64_STANDARD.decode(text).unwrap()) {
        row["data"] = json!({"S": std::io::read_to_string(GzDecoder::new(&*bytes)).unwrap()});
    }
    row
}

/// Whether the call puts a row that has `text` in it.
pub fn puts(call: &Call, text: &str) -> bool {
    let row = || unpacked(call.body.parse::<Value>().unwrap()["Item"].take());
    call.operation == "PutItem" && row().to_string().contains(text)
}

pub fn server_error() -> Reply {
    Reply::error(500, "InternalServerError", "injected")
}

//! What a month's volumes use of each service. `tests/stack/cost.rs` holds this to the code and to the template.

use serde::Serialize;
use sheaf_core::{
    digest::QueueName,
    time::{Cadence, retention},
};

use super::counting::{Collected, Counted};

const DAYS: f64 = 30.0;
const MINUTES: f64 = DAYS * 24.0 * 60.0;
const PAGE_ENTRIES: f64 = 500.0;
pub const GIGABYTE: f64 = (1 << 30) as f64;

#[derive(Serialize)]
pub struct Volumes {
    pub notifications: f64,
    pub recipients: f64,
    pub topic_events: f64,
    /// One for each of those events and each of its subscribers.
    pub topic_deliveries: f64,
    pub cadence: Cadence,
    pub digests: f64,
    pub in_app_digests: f64,
    /// Webhooks and Slack messages.
    pub endpoint_digests: f64,
    /// At any one time, on average.
    pub open_inboxes: f64,
    pub inbox_loads: f64,
    pub tracked: f64,
    /// From the browser SDK, which numbers them.
    pub sdk_events: f64,
    pub batch: f64,
    pub event_bytes: f64,
    pub retention_days: f64,
    pub archive_days: f64,
    pub ses_rate: f64,
}

/// What one of something takes. Bytes include the 100 that DynamoDB adds to each row.
#[derive(Serialize)]
pub struct Units {
    write_units: f64,
    read_units: f64,
    table_bytes: f64,
    index_bytes: f64,
    /// Of rendered mail, which goes long before the rest.
    output_bytes: f64,
}

#[derive(Serialize)]
pub struct Measured {
    tick: Units,
    request: Units,
    /// Besides its own bytes, and the write units that those take before any compression.
    tracked_event: Units,
    /// A request from the SDK, and its run's row besides the events.
    sdk_request: Units,
    /// What an event's bytes are compressed to in that row, beside others like it.
    sdk_compression: f64,
    notification: Units,
    /// A notification for one of its recipients.
    delivery: Units,
    /// An event's job, besides its pages.
    fan_out: Units,
    /// Besides its subscribers.
    fan_out_page: Units,
    /// Reading a subscription, recording that it was reached, and naming its topic in a manifest.
    subscriber: Units,
    /// A delivery in one buffer, in a batch whose other events are for other recipients.
    entry: Units,
    /// Besides its entries.
    mailed_digest: Units,
    in_app_digest: Units,
    endpoint_digest: Units,
    /// Of three unread items, each in a digest of its own.
    inbox_count: Units,
    /// Listing those three, and marking one.
    inbox_visit: Units,
    socket: Units,
    /// At a lull that has moved.
    early_look: Units,
    /// Marking an urgent wake-up, and looking for entries again, before it is deleted.
    urgent_close: Units,
}

const fn units(write_units: f64, read_units: f64, table_bytes: f64, index_bytes: f64, output_bytes: f64) -> Units {
    Units { write_units, read_units, table_bytes, index_bytes, output_bytes }
}

pub const MEASURED: Measured = Measured {
    tick: units(1.0, 9.5, 0.0, 0.0, 0.0),
    request: units(1.0, 1.0, 0.0, 0.0, 0.0),
    tracked_event: units(1.0, 2.0, 450.0, 280.0, 0.0),
    sdk_request: units(3.0, 1.0, 625.0, 280.0, 0.0),
    sdk_compression: 0.038,
    notification: units(1.0, 1.0, 510.0, 280.0, 0.0),
    delivery: units(0.0, 1.0, 0.0, 0.0, 0.0),
    fan_out: units(7.0, 2.0, 300.0, 0.0, 0.0),
    fan_out_page: units(1.0, 5.0, 300.0, 0.0, 0.0),
    subscriber: units(0.025, 0.05, 48.0, 0.0, 0.0),
    entry: units(2.15, 2.1, 66.0, 0.0, 100.0),
    mailed_digest: units(19.0, 18.0, 1_100.0, 280.0, 1_800.0),
    in_app_digest: units(22.5, 11.0, 3_800.0, 280.0, 650.0),
    endpoint_digest: units(17.0, 14.0, 1_100.0, 280.0, 1_000.0),
    inbox_count: units(0.0, 13.0, 0.0, 0.0, 0.0),
    inbox_visit: units(2.0, 51.0, 0.0, 0.0, 0.0),
    socket: units(1.0, 2.0, 0.0, 0.0, 0.0),
    early_look: units(0.0, 5.0, 0.0, 0.0, 0.0),
    urgent_close: units(1.0, 1.0, 0.0, 0.0, 0.0),
};

#[derive(Serialize)]
pub struct Deployed {
    api_megabytes: f64,
    cutoff_megabytes: f64,
    sender_megabytes: f64,
    receipts_megabytes: f64,
    close_write_rate: f64,
    senders: f64,
    polled_queues: f64,
    pub alarms: f64,
    pub dashboards: f64,
}

pub const DEPLOYED: Deployed = Deployed {
    api_megabytes: 512.0,
    cutoff_megabytes: 1_769.0,
    sender_megabytes: 512.0,
    receipts_megabytes: 256.0,
    close_write_rate: 3_700.0,
    senders: 2.0,
    polled_queues: 6.0,
    alarms: 12.0,
    dashboards: 1.0,
};

/// What only a deployed stack could show. Each is on the dear side: 10 ms a round, and one message to an invocation.
#[derive(Serialize)]
pub struct Assumed {
    request_seconds: f64,
    /// For the CPU that each event and each entry adds to its request or its fan-out.
    row_seconds: f64,
    tick_seconds: f64,
    /// To read a row of events twice and count it, and what each of its events adds.
    counted_row_seconds: f64,
    counted_event_seconds: f64,
    look_seconds: f64,
    fan_out_page_seconds: f64,
    digest_seconds: f64,
    endpoint_seconds: f64,
    receipt_seconds: f64,
    /// Lambda keeps five long polls of 20 s open on each queue.
    polls_a_minute: f64,
    /// `Send` and `Delivery`.
    sns_receipts_of_a_mail: f64,
    /// `Send` once more.
    eventbridge_receipts_of_a_mail: f64,
    invocation_log_bytes: f64,
    access_log_bytes: f64,
    /// The line and the metric that a tick, a fan-out or a digest logs.
    own_log_bytes: f64,
}

pub const ASSUMED: Assumed = Assumed {
    request_seconds: 0.08,
    row_seconds: 0.002,
    tick_seconds: 0.05,
    counted_row_seconds: 0.000_2,
    counted_event_seconds: 0.000_02,
    look_seconds: 0.12,
    fan_out_page_seconds: 0.15,
    digest_seconds: 0.25,
    endpoint_seconds: 0.55,
    receipt_seconds: 0.03,
    polls_a_minute: 15.0,
    sns_receipts_of_a_mail: 2.0,
    eventbridge_receipts_of_a_mail: 1.0,
    invocation_log_bytes: 350.0,
    access_log_bytes: 68.0,
    own_log_bytes: 600.0,
};

pub struct Usage {
    pub gateway_requests: f64,
    pub socket_minutes: f64,
    pub socket_messages: f64,
    pub invocations: f64,
    pub gigabyte_seconds: f64,
    pub write_units: f64,
    pub read_units: f64,
    pub table_gigabytes: f64,
    pub index_gigabytes: f64,
    pub queue_requests: f64,
    pub polls: f64,
    pub sns_receipts: f64,
    pub eventbridge_receipts: f64,
    pub log_gigabytes: f64,
    pub metrics: f64,
    pub mails: f64,
    pub counted: Counted,
}

/// The rows that `lookups` read, for `people` who all differ, given that each person's mark is in one row of 100.
fn erasure_reads(people: f64, lookups: f64) -> f64 {
    lookups * 100.0 * (1.0 - 0.99_f64.powf(people / lookups.max(1.0)))
}

/// What a month of open inboxes asks for.
struct Inboxes {
    minutes: f64,
    sockets: f64,
    messages: f64,
    counts: f64,
    visits: f64,
}

impl Inboxes {
    /// Besides those that open a socket.
    fn requests(&self) -> f64 {
        self.counts + 2.0 * self.visits
    }
}

impl Volumes {
    fn sdk_requests(&self) -> f64 {
        (self.sdk_events / self.batch).ceil()
    }

    fn all_digests(&self) -> f64 {
        self.digests + self.in_app_digests + self.endpoint_digests
    }

    /// On the dear side: every in-app digest finds its inbox open, and is then listed and marked.
    fn inboxes(&self) -> Inboxes {
        let minutes = self.open_inboxes * MINUTES;
        let visits = if minutes + self.inbox_loads > 0.0 { self.in_app_digests } else { 0.0 };
        // A socket lasts two hours, is pinged every nine minutes, and leaves a poll every five.
        let (sockets, nudges) = (self.inbox_loads + minutes / 120.0, 2.0 * visits);
        let counts = self.inbox_loads + sockets + nudges + minutes / 5.0;
        Inboxes { minutes, sockets, messages: nudges + minutes / 9.0, counts, visits }
    }

    /// Storage is what the table holds once it has filled, and rows expire as fast as they come.
    pub fn usage(&self) -> Usage {
        let (notifications, listed) = (self.notifications + self.topic_events, self.notifications * self.recipients);
        let (events, digests) = (notifications + self.tracked, self.all_digests());
        let inboxes = self.inboxes();
        let requests = (events / self.batch).ceil();
        let channels =
            [self.digests, self.in_app_digests, self.endpoint_digests].iter().filter(|count| **count > 0.0).count()
                as f64;
        let (deliveries, topic_entries) = (listed + self.topic_deliveries, self.topic_deliveries * channels);
        let entries = deliveries * channels;
        let pages = self.topic_events * (topic_entries / self.topic_events.max(1.0) / PAGE_ENTRIES).ceil().max(1.0);
        // Each is a queue message. A lull is looked at once for each event at the most.
        let looks = match self.cadence {
            Cadence::Instant | Cadence::After(_) => digests,
            Cadence::Lull { .. } => entries,
            _ => 0.0,
        };
        let sns_receipts = self.digests * ASSUMED.sns_receipts_of_a_mail;
        let eventbridge_receipts = self.digests * ASSUMED.eventbridge_receipts_of_a_mail;
        let receipts = sns_receipts + eventbridge_receipts;

        let months = |life: jiff::SignedDuration| life.as_hours() as f64 / 24.0 / DAYS;
        let life = |notifies| retention::event_life(retention::days(self.retention_days as i64), notifies);
        let epoch = jiff::Timestamp::UNIX_EPOCH;
        let digest_months = months(retention::outliving(epoch + life(true), epoch).duration_since(epoch));
        let kinds_of_event = [
            (&MEASURED.tracked_event, self.tracked, months(life(false))),
            (&MEASURED.notification, notifications, months(life(true))),
        ];
        let others = [
            (&MEASURED.tick, MINUTES, 0.0),
            (&MEASURED.request, requests, 0.0),
            (&MEASURED.sdk_request, self.sdk_requests(), months(life(false))),
            (&MEASURED.delivery, deliveries, 0.0),
            (&MEASURED.fan_out, self.topic_events, months(life(true))),
            (&MEASURED.fan_out_page, pages, months(life(true))),
            (&MEASURED.subscriber, self.topic_deliveries, months(life(true))),
            (&MEASURED.entry, entries, digest_months),
            (&MEASURED.early_look, (looks - digests).max(0.0), 0.0),
            (&MEASURED.urgent_close, looks.min(digests), 0.0),
            (&MEASURED.mailed_digest, self.digests, digest_months),
            (&MEASURED.in_app_digest, self.in_app_digests, digest_months),
            (&MEASURED.endpoint_digest, self.endpoint_digests, digest_months),
            (&MEASURED.inbox_count, inboxes.counts, 0.0),
            (&MEASURED.inbox_visit, inboxes.visits, 0.0),
            (&MEASURED.socket, inboxes.sockets, 0.0),
        ];
        let (sdk_requests, packed_bytes) = (self.sdk_requests(), self.event_bytes * MEASURED.sdk_compression);
        let run_row_bytes = MEASURED.sdk_request.table_bytes - 100.0 + self.batch * packed_bytes;
        // A browser source's first request of each minute also tidies its row of counters.
        let mut write_units = sdk_requests.min(MINUTES) + sdk_requests * (run_row_bytes / 1_024.0).ceil();
        let (mut read_units, mut index_bytes) = (0.0, 0.0);
        let mut table_bytes = self.sdk_events * packed_bytes * months(life(false));
        for (units, count, months_kept) in kinds_of_event.into_iter().chain(others) {
            write_units += count * units.write_units;
            read_units += count * units.read_units;
            table_bytes += count * (units.table_bytes * months_kept + units.output_bytes * months(retention::RENDERED));
            index_bytes += count * units.index_bytes * months_kept;
        }
        let row_bytes = |units: &Units| self.event_bytes + units.table_bytes - 100.0;
        for (units, count, months_kept) in kinds_of_event {
            write_units += count * (row_bytes(units) / 1_024.0).ceil();
            table_bytes += count * self.event_bytes * months_kept;
        }
        // A sender reads each entry's event. It keeps some that came by topic for a minute, which is not counted on.
        read_units += entries * (row_bytes(&MEASURED.notification) / 4_096.0).ceil();
        // An entry that is to wait looks for a wake-up that will do for it.
        read_units += if self.cadence == Cadence::Instant { 0.0 } else { entries };
        // A close and a send each look for a mute of each topic, which at the dearest is another for every entry.
        read_units += 2.0 * topic_entries;
        // Whether anyone is erased is looked up for each request and page, and at each digest's close and send.
        read_units += erasure_reads(events + listed, requests) + erasure_reads(self.topic_deliveries, pages);
        read_units += 2.0 * erasure_reads(entries, digests);
        // Once a second each mail that a sender has in hand is refused a turn, waits, and then reads its markers anew.
        let in_hand = DEPLOYED.senders * sheaf_engine::deliver::batch::at_once(QueueName::Backlog) as f64;
        let waits = self.digests * (in_hand / self.ses_rate).min(1.0);
        write_units += waits;
        read_units += waits * (MEASURED.mailed_digest.read_units + 2.0 * entries / digests.max(1.0));

        let to_read = |bytes: f64| (bytes / 4_096.0).ceil();
        let collected = Collected {
            requests: requests + sdk_requests,
            rows: events + sdk_requests,
            row_read_units: events * to_read(row_bytes(&MEASURED.notification)) + sdk_requests * to_read(run_row_bytes),
            sdk_events: self.sdk_events,
            other_bytes: events * self.event_bytes,
        };
        let messages = self.topic_events + looks + digests + receipts;
        let requests = requests + sdk_requests;
        let invocations = requests + inboxes.requests() + inboxes.sockets + MINUTES + messages;
        let log_bytes = invocations * ASSUMED.invocation_log_bytes
            + (requests + inboxes.requests()) * ASSUMED.access_log_bytes
            + (MINUTES + self.topic_events + digests) * ASSUMED.own_log_bytes;
        Usage {
            // The gateway counts each started 512 kB as a request.
            gateway_requests: requests * (self.batch * self.event_bytes / (512.0 * 1_024.0)).ceil()
                + inboxes.requests(),
            socket_minutes: inboxes.minutes,
            socket_messages: inboxes.messages,
            invocations,
            gigabyte_seconds: self.megabyte_seconds(requests, [entries, topic_entries], pages, looks, receipts)
                / 1_024.0,
            write_units,
            read_units,
            table_gigabytes: table_bytes / GIGABYTE,
            index_gigabytes: index_bytes / GIGABYTE,
            // A message is sent, received and deleted.
            queue_requests: 3.0 * messages,
            polls: DEPLOYED.polled_queues * ASSUMED.polls_a_minute * MINUTES,
            sns_receipts,
            eventbridge_receipts,
            log_gigabytes: log_bytes / GIGABYTE,
            // A series is billed only for the hours in which it has values. While all is well, those are the
            // tick's, the share of digests that fail, and the age of fan-outs.
            metrics: 1.0 + digests.min(1.0) + self.topic_events.min(1.0),
            mails: self.digests,
            counted: collected.counted(self.archive_days),
        }
    }

    fn megabyte_seconds(
        &self,
        requests: f64,
        [entries, topic_entries]: [f64; 2],
        pages: f64,
        looks: f64,
        receipts: f64,
    ) -> f64 {
        // An event that is packed with others takes a tenth of the time of one with a row.
        let rows =
            self.notifications + self.topic_events + self.tracked + self.sdk_events / 10.0 + entries - topic_entries;
        let fan_outs = pages * ASSUMED.fan_out_page_seconds + topic_entries * ASSUMED.row_seconds;
        let requests = requests + self.inboxes().requests() + self.inboxes().sockets;
        let api = requests * ASSUMED.request_seconds + rows * ASSUMED.row_seconds;
        let closing_units = entries + self.all_digests() * sheaf_engine::pace::units::CLOSE as f64;
        let events = self.notifications + self.topic_events + self.tracked;
        let counting = (events + self.sdk_requests()) * ASSUMED.counted_row_seconds
            + (events + self.sdk_events) * ASSUMED.counted_event_seconds;
        let cutoff = MINUTES * ASSUMED.tick_seconds + counting + closing_units / DEPLOYED.close_write_rate;
        let mail_seconds = ASSUMED.digest_seconds.max(DEPLOYED.senders / self.ses_rate);
        let sender = self.digests * mail_seconds
            + self.in_app_digests * ASSUMED.digest_seconds
            + self.endpoint_digests * ASSUMED.endpoint_seconds;
        api * DEPLOYED.api_megabytes
            + cutoff * DEPLOYED.cutoff_megabytes
            + (sender + fan_outs + looks * ASSUMED.look_seconds) * DEPLOYED.sender_megabytes
            + receipts * ASSUMED.receipt_seconds * DEPLOYED.receipts_megabytes
    }
}

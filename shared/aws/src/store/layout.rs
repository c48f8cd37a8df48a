//! Every key in the table. `docs/architecture.md` has them as a table.
//!
//! Parts are joined by `#`. Names from the config cannot contain one, and an id that a user chose always comes last.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use jiff::{Timestamp, civil::Date};
use serde::{Deserialize, de::IntoDeserializer};
use sheaf_core::{
    buffer::{EntryId, Look, Seen, Token, WakeUp},
    digest::QueueName,
    event::{Arrival, Counter, Visitor},
    id::{BufferId, EventId, Mark, ProfileName, RecipientId, SourceName, TenantId, TopicMark, TopicName},
    job::{ErasureJob, FanOutJob, Place, Subscriber, Work},
    value::{Address, EndpointUrl, fingerprint, sha256, shard},
};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub pk: String,
    pub sk: String,
}

fn key(pk: impl Into<String>, sk: impl Into<String>) -> Key {
    Key { pk: pk.into(), sk: sk.into() }
}

/// The rows of one partition whose sort keys lie between two, both included.
#[derive(Clone, Debug)]
pub struct Range {
    pub pk: String,
    pub from: String,
    pub to: String,
}

/// The rows of a kind, from a place on. `$` sorts just after the `#` that ends the prefix.
fn range(pk: String, prefix: &str, from: &str) -> Range {
    Range { pk, from: format!("{prefix}#{from}"), to: format!("{prefix}$") }
}

/// Every row of a partition. Each sort key starts with a letter.
fn whole(pk: String) -> Range {
    Range { pk, from: "a".to_owned(), to: "~".to_owned() }
}

/// A time, in a form that sorts as text.
fn time(time: Timestamp) -> String {
    format!("{:015}", time.as_millisecond().max(0))
}

fn read_time(text: &str) -> Option<Timestamp> {
    Timestamp::from_millisecond(text.parse().ok()?).ok()
}

fn event_partition(event: &EventId) -> String {
    format!("event#{}#{}", event.source, event.id)
}

/// Of a notification, and in version 1 of any event.
pub fn event(event: &EventId) -> Key {
    key(event_partition(event), "event")
}

/// Events without recipients are written in batches, which take no condition. With a key of their own they can never
/// replace a notification.
pub fn tracked_event(event: &EventId) -> Key {
    key(event_partition(event), "event#t")
}

fn run_partition(source: &SourceName, name: &str) -> String {
    format!("run#{source}#{name}")
}

/// A run is a log, whose rows are numbered from 0.
pub fn run_row(source: &SourceName, name: &str, number: usize) -> Key {
    key(run_partition(source, name), format!("run#{number:06}"))
}

pub fn run_rows(source: &SourceName, name: &str) -> Range {
    range(run_partition(source, name), "run", "")
}

pub fn read_run_row(key: &Key) -> Option<(SourceName, &str, usize)> {
    let (source, name) = key.pk.strip_prefix("run#")?.split_once('#')?;
    Some((source.into(), name, key.sk.strip_prefix("run#")?.parse().ok()?))
}

pub fn retraction(event: &EventId) -> Key {
    key(event_partition(event), "retraction")
}

/// An event can be withdrawn from any number of people, one at a time, so each has a row of their own.
pub fn retraction_from(event: &EventId, recipient: &RecipientId) -> Key {
    key(format!("retraction#{}", sha256(format!("{recipient}\n{}", event_partition(event)))), "retraction")
}

pub fn read_event(key: &Key) -> Option<EventId> {
    let (source, id) = key.pk.strip_prefix("event#")?.split_once('#')?;
    Some(EventId { source: source.into(), id: id.to_owned() })
}

fn recipient_partition(recipient: &RecipientId) -> String {
    format!("recipient#{recipient}")
}

pub fn recipient(id: &RecipientId) -> Key {
    key(recipient_partition(id), "recipient")
}

/// Of any row of its partition.
pub fn read_recipient(key: &Key) -> Option<RecipientId> {
    key.pk.strip_prefix("recipient#").map(RecipientId::from)
}

/// The recipient itself, its buffers, its markers and its subscriptions.
pub fn all_of_recipient(id: &RecipientId) -> Range {
    whole(recipient_partition(id))
}

/// A tenant's id cannot come last here, so it follows the lane in base64, every letter of which sorts after `$`.
fn buffer_prefix(kind: &str, buffer: &BufferId) -> String {
    let tenant = buffer.tenant.as_ref().map(|id| format!(".{}", BASE64_URL_SAFE_NO_PAD.encode(id.as_bytes())));
    format!("{kind}#{}#{}#{}{}", buffer.profile, buffer.channel, buffer.lane, tenant.unwrap_or_default())
}

/// The buffer that an entry or a wake-up belongs to, and the rest of its sort key.
fn read_buffer(key: &Key) -> Option<(BufferId, &str)> {
    fn variant<'a, T: Deserialize<'a>>(name: &'a str) -> Option<T> {
        T::deserialize(IntoDeserializer::<serde::de::value::Error>::into_deserializer(name)).ok()
    }
    let [_, profile, channel, lane, rest] = key.sk.splitn(5, '#').collect::<Vec<_>>()[..] else { return None };
    let recipient = key.pk.strip_prefix("recipient#")?.into();
    let (lane, tenant) = match lane.split_once('.') {
        Some((lane, id)) => (lane, Some(String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(id).ok()?).ok()?.into())),
        None => (lane, None),
    };
    Some((
        BufferId { recipient, tenant, profile: profile.into(), channel: variant(channel)?, lane: variant(lane)? },
        rest,
    ))
}

pub fn head(buffer: &BufferId) -> Key {
    key(recipient_partition(&buffer.recipient), buffer_prefix("head", buffer))
}

pub fn entry(buffer: &BufferId, entry: &EntryId) -> Key {
    let carried_from = entry.carried_from.as_ref().map_or("", Token::as_str);
    let rest = format!("{}#{carried_from}#{}#{}", time(entry.entered), entry.event.source, entry.event.id);
    key(recipient_partition(&buffer.recipient), format!("{}#{rest}", buffer_prefix("entry", buffer)))
}

pub fn read_entry(key: &Key) -> Option<(BufferId, EntryId)> {
    let (buffer, rest) = read_buffer(key)?;
    let [entered, carried_from, source, id] = rest.splitn(4, '#').collect::<Vec<_>>()[..] else { return None };
    let carried_from = if carried_from.is_empty() { None } else { Some(carried_from.parse().ok()?) };
    let event = EventId { source: source.into(), id: id.to_owned() };
    Some((buffer, EntryId { entered: read_time(entered)?, event, carried_from }))
}

pub fn entries(buffer: &BufferId) -> Range {
    range(recipient_partition(&buffer.recipient), &buffer_prefix("entry", buffer), "")
}

/// A recipient's entries in all the buffers that sort after `passed`.
pub fn entries_after(recipient: &RecipientId, passed: Option<&BufferId>) -> Range {
    let all = range(recipient_partition(recipient), "entry", "");
    Range { from: passed.map_or(all.from, |buffer| entries(buffer).to), ..all }
}

pub fn wake_up(wake_up: &WakeUp) -> Key {
    let prefix = buffer_prefix("wake", &wake_up.buffer);
    key(recipient_partition(&wake_up.buffer.recipient), format!("{prefix}#{}", time(wake_up.look.at)))
}

/// `shard` is the partition that lists it in the index.
pub fn read_wake_up(key: &Key, shard: &str) -> Option<WakeUp> {
    let (buffer, at) = read_buffer(key)?;
    Some(WakeUp { buffer, look: Look { at: read_time(at)?, is_urgent: shard.starts_with("urgent#") } })
}

pub fn wake_ups(buffer: &BufferId) -> Range {
    range(recipient_partition(&buffer.recipient), &buffer_prefix("wake", buffer), "")
}

pub fn seen(seen: &Seen) -> Key {
    let Seen { recipient, tenant, profile, dedup_key, until } = seen;
    let tenant = tenant.as_ref().map_or(String::new(), |id| format!("#{id}"));
    let rest = format!("{}#{dedup_key}#{:x}#{:x}{tenant}", time(until.at), until.request, until.place);
    key(recipient_partition(recipient), format!("seen#{profile}#{rest}"))
}

pub fn seen_since(recipient: &RecipientId, profile: &ProfileName, since: Timestamp) -> Range {
    range(recipient_partition(recipient), &format!("seen#{profile}"), &time(since))
}

/// The latest look at what a dedup key stands for, where it can be found without knowing when that was.
pub fn last_seen(buffer: &BufferId, dedup_key: &str) -> Key {
    let tenant = buffer.tenant.as_ref().map_or(String::new(), |id| format!("#{id}"));
    key(recipient_partition(&buffer.recipient), format!("last-seen#{}#{dedup_key}{tenant}", buffer.profile))
}

/// Every event in a digest arrived by its cutoff, which the token's second half starts with. Pages of version 1 have
/// no letter before their number.
pub fn read_in_inbox(recipient: &RecipientId, token: &Token, page: usize) -> Key {
    key(recipient_partition(recipient), format!("read#{}#s{page}", token.halves().1))
}

pub fn read_in_inbox_since(recipient: &RecipientId, since: Timestamp) -> Range {
    range(recipient_partition(recipient), "read", &Token::cutoff_part(since))
}

/// A token says where its digest is, so no index is needed to find one.
fn of_token(kind: &str, token: &Token) -> Key {
    let (recipient, rest) = token.halves();
    key(format!("digests#{recipient}"), format!("{kind}#{rest}"))
}

fn of_recipient(kind: &str, recipient: &RecipientId, from: &str) -> Range {
    range(format!("digests#{}", fingerprint(recipient)), kind, from)
}

/// The token of a digest's row, or of its rows in the inbox.
pub fn read_token(key: &Key) -> Option<Token> {
    format!("{}-{}", key.pk.strip_prefix("digests#")?, key.sk.rsplit_once('#')?.1).parse().ok()
}

pub fn digest(token: &Token) -> Key {
    of_token("digest", token)
}

pub fn digests_since(recipient: &RecipientId, cutoff: Timestamp) -> Range {
    of_recipient("digest", recipient, &Token::cutoff_part(cutoff))
}

/// A recipient's digests, its inbox, and the notes of its suppressed addresses.
pub fn all_of_digests(recipient: &RecipientId) -> Range {
    whole(format!("digests#{}", fingerprint(recipient)))
}

/// Notes that an address of the digest's recipient is suppressed, so that an erasure finds it after it has changed.
pub fn suppression_note(token: &Token, address: &Address) -> Key {
    key(digest(token).pk, format!("suppressed#{}", address_hash(address)))
}

/// The suppression that `key` is a note of, if it is one.
pub fn noted_suppression(key: &Key) -> Option<Key> {
    key.sk.strip_prefix("suppressed#").map(suppression_by_hash)
}

pub fn inbox_item(token: &Token) -> Key {
    of_token("inbox", token)
}

/// The digests whose cutoff is then or later.
pub fn inbox(recipient: &RecipientId, since: Timestamp) -> Range {
    of_recipient("inbox", recipient, &Token::cutoff_part(since))
}

fn tenant_inbox_kind(tenant: &TenantId) -> String {
    format!("tenant-inbox#{}", fingerprint(tenant))
}

/// Lists an item of the inbox among its tenant's.
pub fn tenant_inbox_item(tenant: &TenantId, token: &Token) -> Key {
    of_token(&tenant_inbox_kind(tenant), token)
}

pub fn tenant_inbox(tenant: &TenantId, recipient: &RecipientId) -> Range {
    of_recipient(&tenant_inbox_kind(tenant), recipient, "")
}

/// A tenant's lie together, and among all the others.
fn unread_kind(tenant: Option<&TenantId>) -> String {
    tenant.map_or("unread".to_owned(), |tenant| format!("unread#t{}", fingerprint(tenant)))
}

pub fn unread(tenant: Option<&TenantId>, token: &Token) -> Key {
    of_token(&unread_kind(tenant), token)
}

/// With no tenant, every tenant's too.
pub fn all_unread(tenant: Option<&TenantId>, recipient: &RecipientId) -> Range {
    of_recipient(&unread_kind(tenant), recipient, "")
}

pub fn socket(recipient: &RecipientId, opened: Timestamp, connection: &str) -> Key {
    key(all_of_digests(recipient).pk, format!("socket#{}#{connection}", time(opened)))
}

pub fn sockets_since(recipient: &RecipientId, opened: Timestamp) -> Range {
    of_recipient("socket", recipient, &time(opened))
}

pub fn read_socket(key: &Key) -> Option<(Timestamp, &str)> {
    let (opened, connection) = key.sk.strip_prefix("socket#")?.split_once('#')?;
    Some((read_time(opened)?, connection))
}

/// A recipient's manifests share a partition, so that an erasure also finds those that no digest names.
pub fn new_manifest(recipient: &RecipientId) -> String {
    format!("{}#{}", fingerprint(recipient), &crate::nonce()[..16])
}

/// In version 1 an id is only a nonce, and has a partition to itself.
pub fn manifest_page(id: &str, page: usize) -> Key {
    let (partition, nonce) = id.split_at(id.find('#').unwrap_or(id.len()));
    key(format!("manifest#{partition}"), format!("manifest{nonce}#{page:06}"))
}

pub fn listing_page(id: &str, page: usize) -> Key {
    let Key { pk, sk } = manifest_page(id, page);
    key(pk, sk.replacen("manifest", "listing", 1))
}

pub fn manifests(recipient: &RecipientId) -> Range {
    whole(format!("manifest#{}", fingerprint(recipient)))
}

/// `None` if it is among its recipient's [`manifests`].
pub fn manifest_of_version_1(id: &str) -> Option<Range> {
    (!id.contains('#')).then(|| whole(format!("manifest#{id}")))
}

pub fn output(token: &Token, hash: &str) -> Key {
    key(format!("output#{token}"), format!("output#{hash}"))
}

pub fn outputs(token: &Token) -> Range {
    range(format!("output#{token}"), "output", "")
}

pub fn probe(attempt: &str) -> Key {
    key(format!("probe#{attempt}"), "probe")
}

pub fn test_mail(id: &str) -> Key {
    key(format!("test-mail#{}", sha256(id)), "test-mail")
}

fn address_hash(address: &Address) -> String {
    sha256(address.folded())
}

fn suppression_by_hash(hash: &str) -> Key {
    key(format!("suppression#{hash}"), "suppression")
}

pub fn suppression(address: &Address) -> Key {
    suppression_by_hash(&address_hash(address))
}

pub fn soft_bounces(address: &Address) -> Key {
    key(suppression(address).pk, "soft-bounces")
}

pub fn read_suppression(key: &Key) -> Option<&str> {
    key.pk.strip_prefix("suppression#")
}

pub fn job(kind: &str, name: &str) -> Key {
    key(format!("{kind}#{}", sha256(name)), kind)
}

/// Each of a fan-out's pages is beside its job, under the place at which it starts.
pub fn reached(fan_out: &str, place: &Place) -> Key {
    let start = match place {
        Place::Listed => "listed",
        Place::Subscribers(position) => position,
    };
    key(job(FanOutJob::KIND, fan_out).pk, format!("reached#{start}"))
}

pub fn all_reached(fan_out: &str) -> Range {
    range(job(FanOutJob::KIND, fan_out).pk, "reached", "")
}

/// A topic is spread over these, so that it takes subscriptions as fast as a new table does. This can never change.
const TOPIC_SHARDS: u8 = 4;

pub fn subscriber(topic: &TopicName, id: &RecipientId) -> Key {
    let position = Subscriber::position(id);
    key(format!("topic#{}#{topic}", shard(&position, TOPIC_SHARDS)), format!("subscriber#{position}"))
}

pub fn read_position(key: &Key) -> &str {
    key.sk.trim_start_matches("subscriber#")
}

/// Each shard's, from a position on.
pub fn subscribers(topic: &TopicName, from: &str) -> impl Iterator<Item = Range> {
    (0..TOPIC_SHARDS).map(move |shard| range(format!("topic#{shard}#{topic}"), "subscriber", from))
}

/// The same subscription, under its recipient.
pub fn subscription(id: &RecipientId, topic: &TopicMark) -> Key {
    key(recipient_partition(id), format!("subscription#{}", topic.0))
}

pub fn subscriptions(id: &RecipientId) -> Range {
    range(recipient_partition(id), "subscription", "")
}

/// It has only hashes, so an erasure leaves it.
pub fn mute(id: &RecipientId, topic: &TopicMark) -> Key {
    key(format!("mutes#{}", fingerprint(id)), format!("mute#{}", topic.0))
}

/// Says that the topic is in use in the tenant.
pub fn topic_tenant(topic: &TopicName, tenant: &TenantId) -> Key {
    key(topic_tenants(topic).pk, format!("topic-tenant#{tenant}"))
}

pub fn topic_tenants(topic: &TopicName) -> Range {
    range(format!("topic-tenants#{topic}"), "topic-tenant", "")
}

pub fn tenant(id: &TenantId) -> Key {
    key(format!("tenant#{id}"), "tenant")
}

pub fn sender_hold(id: &TenantId) -> Key {
    key(tenant(id).pk, "sender-hold")
}

pub fn kept_opt_outs(id: &RecipientId) -> Key {
    key(job(ErasureJob::KIND, id).pk, "opt-outs")
}

/// Says that an anonymous visitor was the person who is being erased.
pub fn tie(id: &RecipientId, visitor: &Visitor) -> Key {
    key(job(ErasureJob::KIND, id).pk, format!("tie#{}", visitor.0))
}

pub fn ties(id: &RecipientId) -> Range {
    range(job(ErasureJob::KIND, id).pk, "tie", "")
}

pub fn read_tie(key: &Key) -> Option<Visitor> {
    key.sk.strip_prefix("tie#").map(|visitor| Visitor(visitor.to_owned()))
}

/// Says that a visitor's events were erased, and not whose they were.
pub fn erased_visitor(visitor: &Visitor) -> Key {
    key(format!("erased-visitor#{}", visitor.0), "erased-visitor")
}

pub fn read_erased_visitor(key: &Key) -> Option<Visitor> {
    key.pk.strip_prefix("erased-visitor#").map(|visitor| Visitor(visitor.to_owned()))
}

/// Marks share as many rows as one `BatchGetItem` reads, so any number of ids are looked up in one call.
pub fn erased(mark: &Mark) -> Key {
    key(format!("erased#{}", shard(&mark.0, 100)), "erased")
}

/// For a mark whose shard is full.
pub fn erased_on_its_own(mark: &Mark) -> Key {
    key(format!("erased#{}", mark.0), "erased")
}

pub fn lineage() -> Key {
    key("profiles", "profiles")
}

pub fn config_history() -> Key {
    key("configs", "configs")
}

pub fn last_tick() -> Key {
    key("tick", "tick")
}

/// `template.yaml` names this partition, to let no function but the sender write it.
pub fn link_keys() -> Key {
    key("link-keys", "link-keys")
}

pub fn hold() -> Key {
    key("hold", "hold")
}

pub fn write_turns() -> Key {
    key("write-turns", "write-turns")
}

pub fn sends_in_second(second: i64) -> Key {
    key(format!("pace#{second}"), "pace")
}

/// Says that calls to the URL have been slow.
pub fn slow_endpoint(url: &EndpointUrl) -> Key {
    key(format!("endpoint#{}", url.hash()), "endpoint")
}

pub fn calls_from_second(url: &EndpointUrl, second: i64) -> Key {
    key(slow_endpoint(url).pk, format!("pace#{second}"))
}

pub fn stats(source: &SourceName, day: Date, Counter { place, of }: Counter) -> Key {
    let counter = if of > 1 { format!("#{place}/{of}") } else { String::new() };
    key(format!("stats#{source}#{day}{counter}"), "stats")
}

/// Asks for a day to be rolled up, as its rows of stats do, and says which of its hours an erasure has touched.
pub fn traffic(source: &SourceName, day: Date) -> Key {
    key(format!("traffic#{source}#{day}"), "traffic")
}

pub fn counts_of_day(source: &SourceName, day: Date) -> Key {
    key(format!("counts#{source}#{day}"), "day-counts")
}

pub fn counts_of_hour(source: &SourceName, day: Date, hour: i8) -> Key {
    key(counts_of_day(source, day).pk, format!("hour-counts#{hour:02}"))
}

pub fn counts_of_hours(source: &SourceName, day: Date) -> Range {
    range(counts_of_day(source, day).pk, "hour-counts", "")
}

pub fn read_hour(key: &Key) -> Option<i8> {
    key.sk.strip_prefix("hour-counts#")?.parse().ok()
}

pub fn sample(source: &SourceName, day: Date, code: &str, slot: i64) -> Key {
    key(samples(source, day).pk, format!("sample#{code}#{slot}"))
}

pub fn samples(source: &SourceName, day: Date) -> Range {
    range(format!("samples#{source}#{day}"), "sample", "")
}

pub fn read_sample(key: &Key) -> Option<&str> {
    key.sk.split('#').nth(1)
}

/// An erasure's part in the archive.
pub fn purge(id: &RecipientId) -> Key {
    key(job(ErasureJob::KIND, id).pk, "purge")
}

pub fn address(source: &SourceName, hash: &str) -> Key {
    key(format!("address#{source}#{hash}"), "address")
}

/// Of a row of stats or of traffic.
pub fn read_stats(key: &Key) -> Option<(SourceName, Date)> {
    let (source, day) = key.pk.split_once('#')?.1.split_once('#')?;
    Some((source.into(), day.split('#').next()?.parse().ok()?))
}

/// `template.yaml` names this partition, to deny the functions any write to it.
pub fn keyring() -> Key {
    key("keyring", "keyring")
}

pub fn recipient_token(secret: &str) -> Key {
    key(format!("recipient-token#{}", sha256(secret)), "recipient-token")
}

/// A list in one of the indexes. Each is spread over shards, because a partition takes 1,000 writes a second and a
/// throttled index throttles the table. Readers read every shard, so the counts may grow but never shrink.
#[derive(Clone, Copy, Debug)]
pub enum List<'a> {
    WakeUps,
    UrgentWakeUps,
    StuckWakeUps,
    UnfinishedDigests,
    FailedDigests,
    /// Those that run, of every kind but fan-outs.
    Jobs,
    /// There is one for each event with topics, so they would hide the other jobs, and fill one shard.
    FanOuts,
    /// Days that have had traffic, and their jobs. A long backlog of them would hide the other jobs too.
    RollUps,
    /// Erasures that wait for the archive.
    Purges,
    WithAddress(&'a Address),
    Tenants,
    HeldSenders,
    AllDigests,
    Suppressions,
    /// The days on which each source had requests.
    Stats,
    Events(&'a SourceName, Date),
}

impl List<'_> {
    pub fn index(self) -> super::table::Index {
        match self {
            Self::AllDigests
            | Self::Suppressions
            | Self::Stats
            | Self::Purges
            | Self::WithAddress(_)
            | Self::Tenants
            | Self::HeldSenders
            | Self::Events(..) => super::table::DAY,
            _ => super::table::DUE,
        }
    }

    fn name_and_shards(self) -> (String, u8) {
        match self {
            Self::WakeUps => ("wake".to_owned(), 4),
            Self::UrgentWakeUps => ("urgent".to_owned(), 4),
            Self::StuckWakeUps => ("stuck".to_owned(), 1),
            Self::UnfinishedDigests => ("unfinished".to_owned(), 4),
            Self::FailedDigests => ("failed".to_owned(), 2),
            // Rows are listed under this name since version 1, which had no other jobs.
            Self::Jobs => ("erasures".to_owned(), 1),
            Self::FanOuts => ("fan-outs".to_owned(), 4),
            Self::RollUps => ("roll-ups".to_owned(), 1),
            Self::Purges => ("purges".to_owned(), 1),
            Self::WithAddress(address) => (format!("email#{}", &address_hash(address)[..24]), 1),
            Self::Tenants => ("tenants".to_owned(), 1),
            Self::HeldSenders => ("held-senders".to_owned(), 1),
            Self::Suppressions => ("suppressions".to_owned(), 1),
            Self::Stats => ("stats".to_owned(), 1),
            Self::AllDigests => ("digests".to_owned(), 4),
            Self::Events(source, day) => (format!("events#{source}#{day}"), 12),
        }
    }

    /// Where `row` stands in this list. No two rows share a place, so a place can serve as a cursor.
    pub fn place(self, row: &Key, at: Timestamp) -> Key {
        let ((name, shards), row) = (self.name_and_shards(), format!("{}#{}", row.pk, row.sk));
        key(format!("{name}#{}", shard(&row, shards)), format!("{}#{}", time(at), &fingerprint(&row)[..16]))
    }

    /// As [`Self::place`], and in order of arrival within a millisecond too.
    /// It ends in the number of the row's events, so that they can be counted from the index.
    pub fn place_on_arrival(self, row: &Key, arrival: Arrival, events: usize) -> Key {
        let Key { pk, sk } = self.place(row, arrival.at);
        let events = if events == 1 { String::new() } else { format!("*{events}") };
        key(
            pk,
            format!(
                "{}#{:013x}{:04x}{}{events}",
                time(arrival.at),
                arrival.request,
                arrival.place,
                &sk[sk.len() - 4..]
            ),
        )
    }

    /// Each shard's rows from `since` to `until`, both included.
    pub fn shards(self, since: Timestamp, until: Timestamp) -> impl Iterator<Item = Range> + use<> {
        let (name, shards) = self.name_and_shards();
        (0..shards).map(move |shard| Range { pk: format!("{name}#{shard}"), from: time(since), to: time(until) + "$" })
    }
}

pub fn read_count(place: &str) -> usize {
    place.split_once('*').and_then(|(_, events)| events.parse().ok()).unwrap_or(1)
}

pub fn read_place(place: &str) -> Option<Timestamp> {
    read_time(place.split_once('#')?.0)
}

/// An unfinished digest's place ends in its queue, so that the tick need not read the digest to enqueue it.
pub fn place_of_unfinished(token: &Token, queue: QueueName, at: Timestamp) -> Key {
    let Key { pk, sk } = List::UnfinishedDigests.place(&digest(token), at);
    key(pk, sk + ending_for(queue))
}

pub fn read_queue(place: &str) -> Option<QueueName> {
    let ending = place.get(place.match_indices('#').nth(1).map_or(place.len(), |(start, _)| start)..)?;
    QueueName::ALL.into_iter().find(|queue| ending_for(*queue) == ending)
}

fn ending_for(queue: QueueName) -> &'static str {
    match queue {
        QueueName::Urgent => "#u",
        QueueName::UrgentMail => "#m",
        QueueName::Backlog => "",
        QueueName::Bulk => "#b",
        QueueName::Endpoints => "#e",
    }
}

//! Reads what an audit joins: the events once, then each recipient's entries and digests.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
    rc::Rc,
};

use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use serde_json::json;
use sheaf_api_types::EventView;
use sheaf_core::{
    config::SUMMARY_SOURCE,
    id::{EventId, RecipientId},
    time::day_of,
};

use super::{
    archive::Archive,
    fan_outs::FanOuts,
    fault::{Fault, Kind},
    ledger::{Accepted, Findings, Ledger},
};
use crate::commands::{
    client::{AT_ONCE, Client, Refusal},
    output::counted,
    when::each_day,
};

#[derive(Default)]
pub struct Arrivals {
    /// With those that have no recipients.
    pub events: usize,
    pub by_recipient: BTreeMap<RecipientId, Vec<Rc<Accepted>>>,
    pub unreadable: Vec<Fault>,
    pub fan_outs: FanOuts,
    pub archive: Archive,
}

pub async fn arrivals(
    client: &Client,
    sources: &[String],
    span: RangeInclusive<Timestamp>,
) -> anyhow::Result<Arrivals> {
    let days = each_day(day_of(*span.start()), day_of(*span.end()));
    let lists = days.flat_map(|day| sources.iter().map(move |source| (source, day)));
    client.progress.set_message("Reading the archive");
    // Summaries are not archived.
    let folders = lists.clone().filter(|(source, _)| *source != SUMMARY_SOURCE);
    let archive = Archive::read(client, folders.map(|(source, day)| (source.clone(), day))).await?;
    let lists = lists.map(|(source, day)| client.events(Some(source), day).map_ok(move |page| (source, day, page)));
    let mut pages = stream::iter(lists).flatten_unordered(AT_ONCE);

    let (mut arrivals, mut with_topics) = (Arrivals { archive, ..Arrivals::default() }, Vec::new());
    while let Some((source, day, page)) = pages.try_next().await? {
        for id in page.unreadable {
            let fault = Fault::new(Kind::UnreadableEvent, format!("it arrived on {day}, and its row is damaged"));
            arrivals.unreadable.push(fault.of_event(&EventId { source: source.into(), id }));
        }
        let folder = (source.clone(), day);
        for event in page.events.into_iter().filter(|event| span.contains(&event.received_at)) {
            arrivals.archive.compare(&folder, &event, *span.end())?;
            let EventView { source, id, received_at, recipients, topics, tenant, routes, .. } = event;
            let accepted = Rc::new(Accepted { id: EventId { source, id }, received_at, tenant, routes });
            for recipient in recipients {
                arrivals.by_recipient.entry(recipient).or_default().push(accepted.clone());
            }
            with_topics.extend((!topics.is_empty()).then_some(accepted));
            arrivals.events += 1;
        }
        client.progress.set_message(format!("Listed {}", counted(arrivals.events, "event")));
    }

    let ids: Vec<&EventId> = with_topics.iter().map(|event| &event.id).collect();
    let reached = |place: usize, people: BTreeSet<RecipientId>| {
        // One who is listed now has the event twice, which a ledger takes as once.
        for person in people {
            arrivals.by_recipient.entry(person).or_default().push(with_topics[place].clone());
        }
        client.progress.set_message(format!("Traced {} with topics", counted(place + 1, "event")));
    };
    arrivals.fan_outs = FanOuts::read(client, &ids, reached).await?;

    // A mail may have been doubled for someone whose events are all older.
    let mut digests = client.digests(json!({"since": span.start()}));
    while let Some(digest) = digests.try_next().await? {
        arrivals.by_recipient.entry(digest.buffer.recipient).or_default();
    }
    Ok(arrivals)
}

/// One look at a recipient. The stack goes on meanwhile, so a fault that the first look finds is only a suspect. Few
/// have been erased, so that is asked only of those who are suspect already.
pub async fn look(
    client: &Client,
    recipient: &RecipientId,
    events: &[Rc<Accepted>],
    since: Timestamp,
    is_suspect: bool,
) -> anyhow::Result<Findings> {
    let mut ledger = Ledger::new(recipient, events);
    let mut unreadable = Vec::new();
    // Entries first: one is deleted only after a manifest lists it, so one of the two is always found.
    let entries = add_entries(client, recipient, &mut ledger).await;
    let digests = add_digests(client, recipient, since, &mut ledger).await;
    for error in [entries, digests].into_iter().filter_map(Result::err) {
        let Some(damage) = error.downcast_ref().filter(|refusal: &&Refusal| refusal.is_damage()) else {
            return Err(error);
        };
        let mut fault = Fault::new(Kind::UnreadableRow, format!("its events cannot be audited: {}", damage.detail()));
        fault.key.recipient = Some(recipient.to_owned());
        unreadable = vec![fault];
        ledger.excuse(|_| true);
    }
    // After the rest, so that an erasure which began meanwhile is known.
    if is_suspect && let Some(erasure) = client.erasure(recipient).await? {
        // Its rows go in no order, and what is left of them means nothing.
        if erasure.table_clean_at.is_none() {
            return Ok(Findings::default());
        }
        ledger.excuse(|event| erasure.covers(event.received_at));
    }
    let mut findings = ledger.balance();
    findings.faults.extend(unreadable);
    Ok(findings)
}

async fn add_entries(client: &Client, recipient: &RecipientId, ledger: &mut Ledger<'_>) -> anyhow::Result<()> {
    let mut entries = client.list("entries", client.query("/v1/pending", json!({"recipient": recipient})));
    while let Some(entry) = entries.try_next().await? {
        ledger.add_pending(entry);
    }
    Ok(())
}

/// By recipient, because that list is read from the table itself, and not from an index that may be stale.
async fn add_digests(
    client: &Client,
    recipient: &RecipientId,
    since: Timestamp,
    ledger: &mut Ledger<'_>,
) -> anyhow::Result<()> {
    let mut digests = client.digests(json!({"recipient": recipient, "since": since}));
    while let Some(digest) = digests.try_next().await? {
        if let Some(token) = digest.token
            && let Some(detail) = client.digest(&token, false, 0).await?
        {
            ledger.add_digest(token, detail);
        }
    }
    Ok(())
}

//! The steps of an erasure. Its search reads the whole index of events, so erasures that are level share it.

use std::collections::BTreeSet;

use jiff::{ToSpan, civil::Date};
use sheaf_aws::{
    metrics::Metric,
    store::{EVENTS_PER_PAGE, Store, Whose, concurrently, first_with},
};
use sheaf_core::{
    archive::Waiting,
    config::Source,
    counts::{hour_of, start_of},
    event::{Event, Visitor},
    id::{EventId, RecipientId},
    job::{CatchUpJob, ErasureJob, SETTLE, Search, ShardCursor},
    time::{day_of, retention},
};

use super::Steps;
use crate::{Result, Services, pace::Pace};

impl Steps for ErasureJob {
    const FAILURE: Option<Metric> = Some(Metric::FailedErasures);

    fn shares_steps_with(&self, other: &Self) -> bool {
        match (&self.search, &other.search) {
            (None, None) => self.next_day.is_some() && other.next_day.is_some(),
            (own, others) => (self.next_day, own) == (other.next_day, others),
        }
    }

    /// So those that come during a long search share the next, and do not each read the index beside it.
    fn waits_for(&self, other: &Self) -> bool {
        self.next_day.is_some() && self.search.is_none() && other.search.is_some()
    }

    async fn step(services: &Services, jobs: &mut [Self], _: &Pace) -> Result<bool> {
        let (next_day, search) = match (jobs[0].next_day, jobs[0].search.clone()) {
            (None, _) => {
                let job = &mut jobs[0];
                // A write that is still under way would land after the removal, so that waits until all have ended.
                if !services.is_shut_out(&job.id).await? {
                    services.shut_out(&job.id).await?;
                    job.rests_until = Some(services.clock.now() + SETTLE);
                    return Ok(false);
                }
                job.rests_until = None;
                services.store.remove_recipient(&job.id).await?;
                (day_of(services.clock.now()), None)
            }
            (Some(_), None) => {
                let today = day_of(services.clock.now());
                (today, Some(plan_search(services, today).await?))
            }
            (Some(day), Some(mut search)) => {
                if search.unread.is_empty() {
                    search.unread.extend(search.sources_of(day).clone().iter().flat_map(Store::shards_of_events));
                }
                let ties = async || {
                    concurrently(jobs.iter().map(|job| services.store.ties(&job.id))).await.map(|all| all.concat())
                };
                let whose = match search.is_for_visitors {
                    true => Whose { visitors: ties().await?.into_iter().collect(), ..Whose::default() },
                    false => Whose { users: jobs.iter().map(|job| &job.id).collect(), ..Whose::default() },
                };
                let pages = search.unread.iter().map(|at| remove_events_by(services, &whose, day, at));
                search.unread = concurrently(pages).await?.into_iter().flatten().collect();
                if !search.unread.is_empty() {
                    (day, Some(search))
                } else if let Some(day) = search.day_before(day) {
                    (day, Some(search))
                } else if !search.is_for_visitors && !ties().await?.is_empty() {
                    (day_of(services.clock.now()), Some(Search { is_for_visitors: true, ..search }))
                } else {
                    concurrently(jobs.iter().map(|job| hand_over(services, &job.id, search.is_for_visitors))).await?;
                    return Ok(true);
                }
            }
        };
        jobs.iter_mut().for_each(|job| (job.next_day, job.search) = (Some(next_day), search.clone()));
        Ok(false)
    }
}

/// Leaves the rest to the archive's next sweep, if there has ever been an archive.
async fn hand_over(services: &Services, id: &RecipientId, has_ties: bool) -> Result<()> {
    let Services { store, clock, .. } = services;
    if has_ties {
        store.mark_visitors_erased(&store.ties(id).await?, clock.now() + retention::ERASED_VISITOR).await?;
    }
    if services.history().await?.archive_retention.is_some() {
        store.wait_for_purge(Waiting { id: id.clone(), before: clock.now() }).await?;
    } else if has_ties {
        store.delete_ties(id).await?;
    }
    Ok(())
}

async fn plan_search(services: &Services, today: Date) -> Result<Search> {
    // Version 1 left no trace of a request that went uncounted. The catch-up finds those days, and lists them.
    services.history().await?;
    let is_listed = services.store.job::<CatchUpJob>("").await?.is_none_or(|job| job.value.finished_at().is_some());
    let mut days = services.store.days_with_requests().await?;
    let sources: BTreeSet<_> = days.values().flatten().chain(services.config.sources.keys()).cloned().collect();
    let earliest_day = days.keys().next().map_or(today, |first| today.min(*first)) - 1.day();
    // The list may be a moment behind, and midnight may have passed.
    days.extend([today, today - 1.day()].map(|day| (day, sources.clone())));
    Ok(Search { sources, earliest_day, days: is_listed.then_some(days), unread: Vec::new(), is_for_visitors: false })
}

/// Does one page, and gives the next.
async fn remove_events_by(
    services: &Services,
    whose: &Whose<'_>,
    day: Date,
    at: &ShardCursor,
) -> Result<Option<ShardCursor>> {
    let Services { store, clock, config, .. } = services;
    let (found, next) = store.events_by(whose, day, at).await?;
    if at.shard == 0 && at.from.is_none() && clock.now() < start_of(day, 24) + retention::SAMPLE + retention::TTL_LAG {
        let people = whose.users.iter().map(|id| Visitor::of(id)).chain(whose.visitors.iter().cloned()).collect();
        store.erase_samples(&at.source, day, &people).await?;
    }
    let is_browser = config.sources.get(&at.source).is_some_and(Source::is_browser);
    let mut rest = &found[..];
    while let Some(listed) = rest.split_off(..first_with(EVENTS_PER_PAGE, rest)).filter(|listed| !listed.is_empty()) {
        let mut rows = store.read_event_rows(listed).await?;
        // A row of version 1 that has no user may be anyone's.
        rows.retain(|row| {
            row.events.as_ref().map_or(!whose.users.is_empty(), |events| events.iter().any(|event| whose.has(event)))
        });
        let events = || rows.iter().flat_map(|row| row.events.iter().flatten());
        let ties = events().filter_map(|event| event.user_id.as_ref().zip(event.tied_visitor(is_browser)));
        // The retraction outlasts the person's mark, which goes if they are posted anew.
        let damaged = rows
            .iter()
            .filter_map(|row| Some(EventId { source: at.source.clone(), id: row.events.as_ref().err()?.clone() }));
        let notifying: Vec<EventId> =
            events().filter(|event| event.notifies()).map(Event::key).chain(damaged).collect();
        let expires = retention::marker(config.longest_retention(), clock.now());
        let hours = rows.iter().map(|read| hour_of(read.row.arrival())).collect();
        futures::try_join!(
            store.put_ties(ties.collect()),
            store.retract(&notifying, None, expires),
            store.note_traffic((&at.source, day), &hours, true, services.retention_of(&at.source), clock.now()),
        )?;
        // Anyone can post a browser's event again, and must not learn from the answer that its user was erased.
        store.erase_events(rows, is_browser).await?;
    }
    Ok(next)
}

//! Takes out of a restored copy the people who have been erased since it was made.

use std::collections::{BTreeMap, BTreeSet};

use futures::TryStreamExt;
use sheaf_core::{
    digest::Digest,
    event::{Event, Visitor},
    id::RecipientId,
    job::{ErasureJob, Job, Progress, Work},
};

use crate::store::{Result, Store, events::NO_USER, layout, row::Row, run_rows, table::DAY};

/// How far an erasure has got in the old table.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// It has yet to remove the person's own rows.
    Waiting,
    Searching,
    Done,
}

impl Stage {
    fn of(row: &Row) -> Self {
        match row.value::<Job<ErasureJob>>().map(|job| job.progress) {
            Ok(Progress::Running { work, .. }) if work.next_day.is_none() => Self::Waiting,
            Ok(Progress::Running { .. }) => Self::Searching,
            _ => Self::Done,
        }
    }
}

/// What the old table says of the time since the copy.
#[derive(Default)]
struct Since {
    /// The erasures that have begun or moved on, by partition.
    erasures: BTreeMap<String, Stage>,
    visitors: BTreeSet<Visitor>,
}

impl Since {
    fn stage(&self, id: &RecipientId) -> Option<Stage> {
        self.erasures.get(&layout::job(ErasureJob::KIND, id).pk).copied()
    }

    fn note_tie(&mut self, key: &layout::Key) {
        self.visitors.extend(layout::read_tie(key).filter(|_| self.erasures.contains_key(&key.pk)));
    }
}

impl Store {
    /// Whatever of theirs is in the old table comes back from there. Gives the number of those people.
    pub(super) async fn remove_the_erased(&self, old: &Store) -> Result<usize> {
        let mut since = self.erasures_since_in(old).await?;
        let (mut people, mut ties) = (BTreeSet::new(), BTreeSet::new());
        let mut pages = self.scan();
        while let Some(rows) = pages.try_next().await? {
            for row in &rows {
                since.note_tie(&row.key());
                let Some(id) = person_of(row).filter(|id| since.stage(id).is_some()) else { continue };
                let visitors = events_in(row).into_iter().filter_map(|event| event.tied_visitor(true));
                ties.extend(visitors.map(|visitor| (id.clone(), visitor)));
                people.insert(id);
            }
        }
        // The old table may have lost the event from which its erasure would learn a tie.
        let unfinished = ties.iter().filter(|(id, _)| since.stage(id) != Some(Stage::Done));
        self.put_ties(unfinished.map(|(id, visitor)| (id, visitor.clone())).collect()).await?;
        since.visitors.extend(ties.into_iter().map(|(_, visitor)| visitor));
        if people.is_empty() && since.visitors.is_empty() {
            return Ok(0);
        }

        // The visitors' events go before those that tie them to their people, so that a repeat still finds them.
        let is_by_visitor = |whose: &str| {
            whose.strip_prefix(NO_USER).is_some_and(|hash| since.visitors.contains(&Visitor(hash.to_owned())))
        };
        self.delete_where(|row| row.text(DAY.projects).is_some_and(is_by_visitor) || row.key().kind() == "sample")
            .await?;
        for id in &people {
            // An erasure finds some rows through others, which the old table may have lost. So one that is still to come
            // gets the rows of both tables.
            if since.stage(id) == Some(Stage::Waiting) {
                self.delete_all([layout::recipient(id)]).await?;
            } else {
                self.remove_recipient(id).await?;
            }
        }
        let is_spent = |key: layout::Key| key.kind() == "tie" && since.erasures.get(&key.pk) == Some(&Stage::Done);
        self.delete_where(|row| {
            row.text(DAY.projects).is_some_and(|user| people.contains(user)) || is_spent(row.key())
        })
        .await?;
        Ok(people.len())
    }

    async fn erasures_since_in(&self, old: &Store) -> Result<Since> {
        let (mut since, mut ties, mut pages) = (Since::default(), Vec::new(), old.scan());
        while let Some(mut rows) = pages.try_next().await? {
            ties.extend(rows.iter().map(Row::key).filter(|key| key.kind() == "tie"));
            rows.retain(|row| [ErasureJob::KIND, "erased-visitor"].contains(&row.key().kind()));
            let copied = self.rows_like(&rows).await?;
            let state = |row: &Row| (row.revision().map(str::to_owned), row.expiry());
            for row in rows.iter().filter(|row| copied.get(&row.key()).map(state) != Some(state(row))) {
                match layout::read_erased_visitor(&row.key()) {
                    Some(visitor) => since.visitors.extend([visitor]),
                    None => since.erasures.extend([(row.key().pk, Stage::of(row))]),
                }
            }
        }
        ties.iter().for_each(|key| since.note_tie(key));
        Ok(since)
    }
}

fn person_of(row: &Row) -> Option<RecipientId> {
    match row.key().kind() {
        "digest" => row.value::<Digest>().ok().map(|digest| digest.buffer.recipient),
        _ => row.text(DAY.projects).map(RecipientId::from).or(layout::read_recipient(&row.key())),
    }
}

fn events_in(row: &Row) -> Vec<Event> {
    match row.key().kind() {
        "run" => run_rows::unpack(row).unwrap_or_default(),
        "event" => row.value().into_iter().collect(),
        _ => Vec::new(),
    }
}

//! Erasures: the marks of erased ids and their opt-outs, which never expire, and the removal of a recipient's rows.

use std::collections::BTreeSet;

use aws_sdk_dynamodb::types::AttributeValue;
use futures::TryStreamExt;
use jiff::Timestamp;
use sheaf_core::{
    buffer::Token,
    digest::Digest,
    event::Visitor,
    id::{Erased, Mark, RecipientId},
    recipient::OptOuts,
};

use super::{
    Result, Store,
    calls::{concurrently, conditional, failed, pages, rows},
    formats::FORMAT_ATTRIBUTE,
    layout::{self, Range},
    row::{Row, number},
};

const MARKS: &str = "marks";
/// Says that some of the shard's marks have rows of their own.
const OVERFLOWS: &str = "overflows";
/// So that reading the row takes one unit.
const MARKS_IN_A_ROW: usize = 200;

impl Store {
    pub async fn erased_among<'a>(&self, ids: impl IntoIterator<Item = &'a RecipientId>) -> Result<Erased> {
        let ids: BTreeSet<&RecipientId> = ids.into_iter().collect();
        self.erased_marks(ids.into_iter().map(Mark::of).collect()).await
    }

    pub async fn erased_marks(&self, marks: BTreeSet<Mark>) -> Result<Erased> {
        let (mut erased, mut full) = (Erased::default(), BTreeSet::new());
        for row in self.get_all(marks.iter().map(layout::erased).collect(), None).await? {
            erased.0.extend(row.set(MARKS)?.iter().cloned().map(Mark).filter(|mark| marks.contains(mark)));
            full.extend(row.0.contains_key(OVERFLOWS).then(|| row.key()));
        }
        let in_doubt =
            marks.into_iter().filter(|mark| !erased.0.contains(mark) && full.contains(&layout::erased(mark)));
        let on_their_own = self.present(in_doubt.collect::<Vec<_>>(), layout::erased_on_its_own).await?;
        erased.0.extend(on_their_own);
        Ok(erased)
    }

    pub async fn is_erased(&self, id: &RecipientId) -> Result<bool> {
        Ok(self.erased_among([id]).await?.has(id))
    }

    /// A mark joins its shard's row while that has room, and otherwise has a row of its own.
    pub async fn mark_erased(&self, id: &RecipientId) -> Result<()> {
        let (mark, key) = (Mark::of(id), layout::erased(&Mark::of(id)));
        // Until it overflows, the row is one that version 1 can read.
        let call = (self.update(&key))
            .update_expression(format!(
                "ADD {MARKS} :marks SET {FORMAT_ATTRIBUTE} = if_not_exists({FORMAT_ATTRIBUTE}, :format)"
            ))
            .condition_expression(format!("attribute_not_exists({MARKS}) OR size({MARKS}) < :most"))
            .expression_attribute_values(":marks", AttributeValue::Ss(vec![mark.0.clone()]))
            .expression_attribute_values(":most", number(MARKS_IN_A_ROW))
            .expression_attribute_values(":format", number(1));
        if conditional("UpdateItem", call.send().await)?.is_some() {
            return Ok(());
        }
        let call = (self.update(&key))
            .update_expression(format!("SET {OVERFLOWS} = :yes, {FORMAT_ATTRIBUTE} = :format"))
            .expression_attribute_values(":yes", AttributeValue::Bool(true))
            .expression_attribute_values(":format", key.format());
        call.send().await.map_err(|error| failed("UpdateItem", &error))?;
        self.put(Row::new(&layout::erased_on_its_own(&mark))).await
    }

    pub async fn unmark_erased(&self, id: &RecipientId) -> Result<()> {
        let mark = Mark::of(id);
        self.delete_all([layout::erased_on_its_own(&mark)]).await?;
        let call = (self.update(&layout::erased(&mark)))
            .update_expression(format!("DELETE {MARKS} :marks"))
            .expression_attribute_values(":marks", AttributeValue::Ss(vec![mark.0]));
        call.send().await.map(drop).map_err(|error| failed("UpdateItem", &error))
    }

    pub async fn kept_opt_outs(&self, id: &RecipientId) -> Result<OptOuts> {
        Ok(self.get_value(&layout::kept_opt_outs(id)).await?.unwrap_or_default())
    }

    pub async fn change_kept_opt_outs(&self, id: &RecipientId, change: impl Fn(&mut OptOuts)) -> Result<()> {
        self.change(&layout::kept_opt_outs(id), OptOuts::default(), change).await.map(drop)
    }

    /// Notes that the anonymous visitors were these people, before the events that say so are removed.
    pub async fn put_ties(&self, ties: BTreeSet<(&RecipientId, Visitor)>) -> Result<()> {
        self.put_all(ties.iter().map(|(id, visitor)| Row::new(&layout::tie(id, visitor))).collect::<Vec<_>>()).await
    }

    pub async fn ties(&self, id: &RecipientId) -> Result<Vec<Visitor>> {
        rows(self.query(None, layout::ties(id)))
            .try_filter_map(async |row| Ok(layout::read_tie(&row.key())))
            .try_collect()
            .await
    }

    /// For a restore, whose copy may have the visitors' events and nothing that ties them to anyone.
    pub async fn mark_visitors_erased(&self, visitors: &[Visitor], expires: Timestamp) -> Result<()> {
        let rows = visitors.iter().map(|visitor| Row::new(&layout::erased_visitor(visitor)).expiring(expires));
        self.put_all(rows.collect::<Vec<_>>()).await
    }

    pub async fn delete_ties(&self, id: &RecipientId) -> Result<()> {
        self.delete_range(layout::ties(id)).await
    }

    /// Removes the recipient, with its buffers, markers, subscriptions, digests, manifests, rendered mail and inbox.
    /// It can be repeated, and goes on where it stopped: a row goes only after those that it leads to.
    pub async fn remove_recipient(&self, id: &RecipientId) -> Result<()> {
        let mut pages = std::pin::pin!(pages(self.query(None, layout::all_of_digests(id)).limit(100)));
        while let Some((_, items)) = pages.try_next().await? {
            let rows: Vec<Row> = items.into_iter().map(Row).collect();
            concurrently(rows.iter().map(|row| self.remove_what_it_leads_to(row))).await?;
            self.delete_all(rows.iter().map(Row::key).collect::<Vec<_>>()).await?;
        }
        self.delete_range(layout::manifests(id)).await?;
        self.leave_all_topics(id).await?;
        self.delete_range(layout::all_of_recipient(id)).await
    }

    async fn remove_what_it_leads_to(&self, row: &Row) -> Result<()> {
        let key = row.key();
        if let Some(suppression) = layout::noted_suppression(&key) {
            return self.reduce_to_hash(&suppression).await;
        }
        let is_digest = |token: &Token| layout::digest(token) == key;
        let Some(token) = layout::read_token(&key).filter(is_digest) else { return Ok(()) };
        if let Some(digest) = row.value_if_sound::<Digest>()? {
            let ids = digest.earlier_manifests.iter().chain([&digest.manifest.id]);
            for pages in ids.filter_map(|id| layout::manifest_of_version_1(id)).collect::<Vec<_>>() {
                self.delete_range(pages).await?;
            }
        }
        self.delete_range(layout::outputs(&token)).await
    }

    async fn delete_range(&self, range: Range) -> Result<()> {
        let keys = rows(self.query(None, range).projection_expression("pk, sk")).map_ok(|row| row.key());
        let mut chunks = keys.try_chunks(400).map_err(|stopped| stopped.1);
        while let Some(keys) = chunks.try_next().await? {
            self.delete_all(keys).await?;
        }
        Ok(())
    }
}

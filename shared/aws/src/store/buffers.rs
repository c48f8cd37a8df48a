//! A buffer's entries and head, and the transaction that closes it.

use std::collections::BTreeSet;

use futures::TryStreamExt;
use sheaf_core::{
    buffer::{Entry, EntryId, Head, Line},
    digest::Digest,
    id::{BufferId, RecipientId},
    value::Cursor,
};

use super::{
    Order, Page, Result, Store,
    calls::{Condition, concurrently, first_rows, rows},
    digests, layout,
    row::{Row, number},
};

const VERSION: &str = "version";

/// What is in a buffer.
#[derive(Debug)]
pub struct BufferContents {
    pub head: Head,
    /// Entries that no digest lists.
    pub fresh: Vec<Entry>,
    /// The digests that have closed since the earliest entry came in, each with its lines that are still in the
    /// buffer. Those are left by a close that died, or written anew by a repeat of their event.
    pub closed: Vec<(Digest, Vec<Line>)>,
}

fn read_entry(row: &Row) -> Result<(BufferId, Entry)> {
    let (buffer, id) = layout::read_entry(&row.key()).ok_or_else(|| row.later_format())?;
    Ok((buffer, Entry { id, facts: row.value_if_sound()?.flatten() }))
}

impl Store {
    /// No entry may be given twice.
    pub async fn put_entries(&self, entries: Vec<(BufferId, Entry)>) -> Result<()> {
        fn row((buffer, entry): (BufferId, Entry)) -> Row {
            Row::holding(&layout::entry(&buffer, &entry.id), &entry.facts)
        }
        self.put_all(entries.into_iter().map(row)).await
    }

    pub async fn delete_entries(&self, buffer: &BufferId, lines: &[Line]) -> Result<()> {
        self.delete_all(lines.iter().map(|line| layout::entry(buffer, &line.entry.id)).collect::<Vec<_>>()).await
    }

    pub async fn has_entry(&self, buffer: &BufferId, entry: &EntryId) -> Result<bool> {
        Ok(self.get(&layout::entry(buffer, entry)).await?.is_some())
    }

    pub async fn has_entries(&self, buffer: &BufferId) -> Result<bool> {
        Ok(!first_rows(self.query(None, layout::entries(buffer)), 1).await?.is_empty())
    }

    /// The recipient's buffers that have entries, with one small query for each.
    pub async fn open_buffers(&self, recipient: &RecipientId) -> Result<Vec<BufferId>> {
        let mut buffers = Vec::new();
        loop {
            let rest = self.query(None, layout::entries_after(recipient, buffers.last()));
            let Some(row) = first_rows(rest, 1).await?.pop() else { return Ok(buffers) };
            buffers.push(layout::read_entry(&row.key()).ok_or_else(|| row.later_format())?.0);
        }
    }

    /// Earliest first.
    pub async fn entries(&self, buffer: &BufferId) -> Result<Vec<Entry>> {
        rows(self.query(None, layout::entries(buffer)))
            .and_then(async |row| Ok(read_entry(&row)?.1))
            .try_collect()
            .await
    }

    /// A page of the entries in all of a recipient's buffers, without those that a digest lists.
    pub async fn fresh_entries(
        &self,
        recipient: &RecipientId,
        cursor: Option<&Cursor>,
        size: usize,
    ) -> Result<Page<(BufferId, Vec<Entry>)>> {
        let all = vec![layout::entries_after(recipient, None)];
        let Page { items, next_cursor } = self.page_in(Order::EarliestFirst, None, all, cursor, size).await?;
        Ok(Page { items: self.fresh_among(&items).await?, next_cursor })
    }

    /// As [`Self::fresh_entries`], of only the last `most` in each buffer.
    pub async fn latest_fresh_entries(
        &self,
        recipient: &RecipientId,
        most: usize,
    ) -> Result<Page<(BufferId, Vec<Entry>)>> {
        let last = |buffer| first_rows(self.query(None, layout::entries(&buffer)).scan_index_forward(false), most);
        let of_each = concurrently(self.open_buffers(recipient).await?.into_iter().map(last)).await?;
        let rows: Vec<Row> = of_each.into_iter().flat_map(|rows| rows.into_iter().rev()).collect();
        Ok(Page { items: self.fresh_among(&rows).await?, next_cursor: None })
    }

    /// The rows are in the table's order.
    async fn fresh_among(&self, rows: &[Row]) -> Result<Vec<(BufferId, Vec<Entry>)>> {
        let entries: Vec<_> = rows.iter().map(read_entry).collect::<Result<_>>()?;
        let fresh = async |of_one: &[(BufferId, Entry)]| {
            let (buffer, entries) = (&of_one[0].0, of_one.iter().map(|(_, entry)| entry.clone()).collect());
            Ok((buffer.clone(), self.set_apart(buffer, self.head(buffer).await?, entries).await?.fresh))
        };
        let of_each: Vec<_> = entries.chunk_by(|(one, _), (other, _)| one == other).collect();
        concurrently(of_each.into_iter().map(fresh)).await
    }

    async fn head(&self, buffer: &BufferId) -> Result<Head> {
        Ok(self.get_value(&layout::head(buffer)).await?.unwrap_or_default())
    }

    /// The head is read first. So any digest that this misses has bumped the version, and a commit will fail.
    pub async fn read_buffer(&self, buffer: &BufferId) -> Result<BufferContents> {
        let head = self.head(buffer).await?;
        self.set_apart(buffer, head, self.entries(buffer).await?).await
    }

    /// As [`Self::read_buffer`], as if the buffer had no other entry.
    pub async fn read_buffer_with(&self, buffer: &BufferId, entry: &EntryId) -> Result<BufferContents> {
        let key = layout::entry(buffer, entry);
        let (head, row) = futures::try_join!(self.head(buffer), self.get(&key))?;
        self.set_apart(buffer, head, row.iter().map(|row| Ok(read_entry(row)?.1)).collect::<Result<_>>()?).await
    }

    /// Sets apart those of the entries that a digest lists.
    async fn set_apart(&self, buffer: &BufferId, head: Head, mut fresh: Vec<Entry>) -> Result<BufferContents> {
        let mut closed = Vec::new();
        let earliest = fresh.first().map(|entry| entry.id.entered);
        if let Some(since) = earliest.filter(|earliest| Some(*earliest) <= head.latest_cutoff) {
            let mut unlisted: BTreeSet<EntryId> = fresh.iter().map(|entry| entry.id.clone()).collect();
            let mut digests = self.digests_of_buffer(buffer, since);
            while let Some(digest) = digests.try_next().await? {
                // A digest that closed before every entry that is still in doubt cannot list any of them.
                let may_list = unlisted.first().is_some_and(|entry| digest.period.takes(entry));
                let mut lines = if may_list { self.manifest(&digest.manifest).await?.lines } else { Vec::new() };
                lines.retain(|line| unlisted.remove(&line.entry.id));
                closed.push((digest, lines));
            }
            fresh.retain(|entry| unlisted.contains(&entry.id));
        }
        Ok(BufferContents { head, fresh, closed })
    }

    /// Creates the digest and bumps the buffer's version, unless someone else has closed the buffer since `read`.
    pub async fn commit(&self, read: &Head, digest: &Digest) -> Result<bool> {
        let head = read.after(&digest.period, Some(digest.token.clone()));
        let unchanged = match read.version {
            0 => Condition::Absent,
            version => Condition::Equals(VERSION, number(version)),
        };
        let head = Row::holding(&layout::head(&digest.buffer), &head).with(VERSION, number(head.version));
        self.transact(vec![(head, unchanged), (digests::row(digest).revised(), Condition::Absent)]).await
    }
}

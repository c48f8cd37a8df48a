//! Recipients, and the addresses that are suppressed. Neither ever expires.

use std::collections::{BTreeMap, BTreeSet};

use sheaf_core::{address::Address, digest::Suppression, recipient::Recipient};

use super::{Result, Store, layout, row::Row};

impl Store {
    pub async fn recipient(&self, id: &str) -> Result<Option<Recipient>> {
        self.get_value(&layout::recipient(id)).await
    }

    pub async fn recipient_or_unknown(&self, id: &str) -> Result<Recipient> {
        Ok(self.recipient(id).await?.unwrap_or_else(|| Recipient::unknown(id)))
    }

    /// Those of the recipients that exist and can be read.
    pub async fn recipients(&self, ids: &BTreeSet<&str>) -> Result<BTreeMap<String, Recipient>> {
        let rows = self.get_all(ids.iter().map(|id| layout::recipient(id)).collect(), None).await?;
        let readable = rows.iter().filter_map(|row| row.value::<Recipient>().ok());
        Ok(readable.map(|recipient| (recipient.id.clone(), recipient)).collect())
    }

    /// Creates the recipient if it is new. Gives it as it was and as it is.
    pub async fn change_recipient(&self, id: &str, change: impl Fn(&mut Recipient)) -> Result<(Recipient, Recipient)> {
        let change = |recipient: &mut Recipient| {
            change(recipient);
            Ok(())
        };
        self.modify(&layout::recipient(id), Recipient::unknown(id), change).await
    }

    pub async fn suppression(&self, address: &Address) -> Result<Option<Suppression>> {
        self.get_value(&layout::suppression(address)).await
    }

    /// The first reason stands.
    pub async fn suppress(&self, address: &Address, suppression: Suppression) -> Result<()> {
        self.put_if_absent(Row::holding(&layout::suppression(address), &suppression)).await.map(drop)
    }

    pub async fn lift_suppression(&self, address: &Address) -> Result<()> {
        self.delete_all([layout::suppression(address)]).await
    }
}

//! Keys and recipient tokens. The table holds only their hashes.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sheaf_core::keys::Keyring;

use super::{Result, Store, StoreError, layout, row::Row};

#[derive(Serialize, Deserialize)]
struct Grant {
    recipient: String,
    expires: Timestamp,
}

impl Store {
    pub async fn keyring(&self) -> Result<Keyring> {
        Ok(self.get_value(&layout::keyring()).await?.unwrap_or_default())
    }

    pub async fn change_keyring<E: From<StoreError>>(
        &self,
        change: impl Fn(&mut Keyring) -> Result<(), E>,
    ) -> Result<(), E> {
        self.modify(&layout::keyring(), Keyring::default(), change).await.map(drop)
    }

    /// Makes a secret that stands for `recipient` until `expires`.
    pub async fn mint_recipient_token(&self, recipient: &str, expires: Timestamp) -> Result<String> {
        let (secret, grant) = (crate::secret("sheafr"), Grant { recipient: recipient.to_owned(), expires });
        self.put(Row::holding(&layout::recipient_token(&secret), &grant).expiring(expires)).await?;
        Ok(secret)
    }

    pub async fn recipient_of_token(&self, secret: &str, now: Timestamp) -> Result<Option<String>> {
        let grant: Option<Grant> = self.get_value(&layout::recipient_token(secret)).await?;
        // A row stays readable for days after its TTL.
        Ok(grant.filter(|grant| now < grant.expires).map(|grant| grant.recipient))
    }
}

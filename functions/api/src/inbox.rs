//! A recipient's in-app digests.

use std::collections::BTreeSet;

use axum::Json;
use serde::Deserialize;
use serde_json::json;
use sheaf_aws::store::{Cursor, InboxItem};
use sheaf_core::buffer::Token;

use crate::{
    Answer, Shared,
    caller::Recipient,
    input::{Body, Query},
};

#[derive(Deserialize)]
pub struct Paging {
    cursor: Option<Cursor>,
}

pub async fn list(api: Shared, Recipient(id): Recipient, Query(paging): Query<Paging>) -> Answer {
    let store = &api.services.store;
    // In this order, a digest that arrives in between is not shown as read.
    let page = store.inbox(&id, paging.cursor.as_ref()).await?;
    let unread = store.unread(&id).await?;
    let view = |item: &InboxItem| {
        let mut view = json!(item);
        view["read"] = json!(!unread.contains(&item.token));
        view
    };
    let digests: Vec<_> = page.items.iter().map(view).collect();
    Ok(Json(json!({"digests": digests, "unread": unread.len(), "next_cursor": page.next_cursor})))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Read {
    /// All of them, if left out.
    tokens: Option<BTreeSet<Token>>,
}

pub async fn mark_read(api: Shared, Recipient(id): Recipient, body: Body) -> Answer {
    let (store, Read { tokens }) = (&api.services.store, body.json()?);
    // Starting from the caller's own digests keeps another's token from having any effect.
    let (read, unread): (BTreeSet<Token>, _) = store
        .unread(&id)
        .await?
        .into_iter()
        .partition(|token| tokens.as_ref().is_none_or(|asked| asked.contains(token)));
    store.mark_read(&read).await?;
    Ok(Json(json!({"unread": unread.len()})))
}

//! Follows a list's cursor. A page is asked for only when the one before it has been used.

use std::collections::BTreeMap;

use anyhow::Context;
use futures::{
    StreamExt, TryStreamExt,
    stream::{self, LocalBoxStream},
};
use reqwest::RequestBuilder;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use super::{Client, repeat::copy};

#[derive(Deserialize)]
struct Continuation {
    next_cursor: Option<String>,
}

impl Client {
    pub fn pages<'a, P: DeserializeOwned + 'a>(
        &'a self,
        first: RequestBuilder,
    ) -> LocalBoxStream<'a, anyhow::Result<P>> {
        self.pages_from(first, None)
    }

    pub fn pages_from<'a, P: DeserializeOwned + 'a>(
        &'a self,
        first: RequestBuilder,
        cursor: Option<String>,
    ) -> LocalBoxStream<'a, anyhow::Result<P>> {
        let turn = move |next: Option<(RequestBuilder, Option<String>)>| async move {
            let Some((first, cursor)) = next else { return Ok(None) };
            let body = self.body_of(copy(&first)?.query(&[("cursor", cursor)])).await?;
            let Continuation { next_cursor } = self.read(&body)?;
            Ok(Some((self.read(&body)?, next_cursor.map(|cursor| (first, Some(cursor))))))
        };
        stream::try_unfold(Some((first, cursor)), turn).boxed_local()
    }

    /// The items that each page has in `field`.
    pub fn list<'a, T: DeserializeOwned + 'a>(
        &'a self,
        field: &'a str,
        first: RequestBuilder,
    ) -> LocalBoxStream<'a, anyhow::Result<T>> {
        let items = move |page: BTreeMap<String, Box<RawValue>>| async move {
            let items = page.get(field).with_context(|| format!("the answer from {} has no {field}", self.url))?;
            Ok(stream::iter(self.read::<Vec<T>>(items.get().as_bytes())?).map(Ok))
        };
        self.pages(first).and_then(items).try_flatten().boxed_local()
    }
}

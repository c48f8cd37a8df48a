//! How commands talk to a stack.

use std::time::Duration;

use anyhow::{Context, bail};
use reqwest::{Method, RequestBuilder, Url, redirect::Policy};
use serde_json::Value;

use crate::local::DEFAULT_PORT;

#[derive(clap::Args)]
pub struct Target {
    /// The stack's address [default: `sheaf dev` on its default port]
    #[arg(long, env = "SHEAF_URL")]
    url: Option<Url>,
    /// A secret key [default, for a stack on this machine: its dev key]
    #[arg(long, env = "SHEAF_KEY", hide_env_values = true)]
    key: Option<String>,
}

impl Target {
    pub fn client(self, dev_key: &str) -> anyhow::Result<Client> {
        let url = self.url.map_or_else(|| format!("http://127.0.0.1:{DEFAULT_PORT}").parse(), Ok)?;
        let key = match self.key {
            Some(key) => key,
            None if is_local(&url) => dev_key.to_owned(),
            None => bail!("give a key for {url} with --key or SHEAF_KEY"),
        };
        Client::new(&url, key.trim())
    }
}

fn is_local(url: &Url) -> bool {
    matches!(url.host_str(), Some("127.0.0.1" | "localhost"))
}

pub struct Client {
    http: reqwest::Client,
    pub url: String,
    key: String,
}

impl Client {
    pub fn new(url: &Url, key: &str) -> anyhow::Result<Self> {
        anyhow::ensure!(url.scheme().starts_with("http"), "{url} must start with http:// or https://");
        // Longer than the API can take, so that a slow answer is not taken for none.
        let http = reqwest::Client::builder().timeout(Duration::from_secs(35)).redirect(Policy::none());
        let http = if is_local(url) { http.no_proxy() } else { http };
        Ok(Self { http: http.build()?, url: url.as_str().trim_end_matches('/').to_owned(), key: key.to_owned() })
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url)).bearer_auth(&self.key)
    }

    pub async fn get(&self, path: &str) -> anyhow::Result<Value> {
        answer(self.request(Method::GET, path)).await.with_context(|| format!("GET {path}"))
    }

    pub async fn post(&self, path: &str, body: &Value) -> anyhow::Result<Value> {
        answer(self.request(Method::POST, path).json(body)).await.with_context(|| format!("POST {path}"))
    }
}

async fn answer(request: RequestBuilder) -> anyhow::Result<Value> {
    let response = request.send().await?;
    if !response.status().is_success() {
        bail!(refusal(response).await);
    }
    Ok(response.json().await?)
}

/// The status, with the problem's detail if the answer has one.
pub async fn refusal(response: reqwest::Response) -> String {
    let status = response.status();
    match response.json::<Value>().await.unwrap_or_default()["detail"].as_str() {
        Some(detail) => format!("{status}: {detail}"),
        None => status.to_string(),
    }
}

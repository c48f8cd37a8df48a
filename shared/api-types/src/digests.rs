//! Lists of digests and of waiting entries, and one digest in full.

use std::{collections::BTreeMap, num::NonZeroU8};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sheaf_core::{
    buffer::{Outcome, Token},
    digest::{Delivery, Reason, State, Step},
    endpoint::{slack::SlackMessage, webhook::WebhookCall},
    id::{BufferId, ChannelName, EventId, Lane, ProfileName, TenantId},
    render::{Card, Mail},
    value::Cursor,
};
use utoipa::{IntoParams, ToSchema};

use crate::{DigestSummary, Id};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct DigestFilter {
    pub recipient: Option<Id>,
    pub tenant: Option<Id>,
    pub state: Option<State>,
    pub reason: Option<Reason>,
    pub delivery: Option<Delivery>,
    /// Only digests that have been carried over, or only those that have not.
    pub carried_over: Option<bool>,
    /// Only digests that have quarantined events.
    #[serde(default)]
    pub quarantined: bool,
    /// Only digests that closed then or later.
    pub since: Option<Timestamp>,
    /// Only digests that have closed, and no open buffer.
    #[serde(default)]
    pub closed: bool,
    /// Only the buffers that could not be closed.
    #[serde(default)]
    pub stuck: bool,
    pub cursor: Option<Cursor>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct DigestList {
    pub digests: Vec<DigestSummary>,
    pub next_cursor: Option<Cursor>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct DigestQuery {
    #[param(value_type = Option<String>)]
    pub cursor: Option<usize>,
    /// False leaves the rendered output out.
    pub output: Option<bool>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct DigestDetail {
    #[serde(flatten)]
    pub summary: DigestSummary,
    pub history: Vec<Step>,
    /// A page of it.
    pub manifest: Vec<ManifestLine>,
    pub spill: Option<Spill>,
    pub output: Option<Output>,
    /// Why the manifest cannot be read, if it cannot.
    pub damage: Option<String>,
    pub next_cursor: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ManifestLine {
    #[serde(flatten)]
    pub event: EventId,
    pub outcome: Outcome,
    pub carried_from: Option<Token>,
    /// A carry-over of this digest has taken it along.
    pub carried_over: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Spill {
    pub reason: String,
    pub from: Token,
    pub to: BufferId,
    pub count: usize,
    /// Those on this page of the manifest.
    pub events: Vec<EventId>,
}

/// What was rendered, under the name of its channel.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Output {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub email: Option<Mail>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub in_app: Option<Card>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slack: Option<SlackMessage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub webhook: Option<WebhookCall>,
    #[serde(flatten)]
    #[schema(ignore)]
    pub others: BTreeMap<String, serde_json::Value>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Flushed {
    pub digests: Vec<DigestSummary>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PendingQuery {
    pub recipient: Id,
    /// Only so many of each buffer's entries, the last to come, all on one page.
    #[param(value_type = Option<usize>, minimum = 1, maximum = 255)]
    pub latest: Option<NonZeroU8>,
    pub cursor: Option<Cursor>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Pending {
    pub entries: Vec<PendingEntry>,
    pub next_cursor: Option<Cursor>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct PendingEntry {
    pub tenant: Option<TenantId>,
    pub profile: ProfileName,
    pub channel: ChannelName,
    pub lane: Lane,
    #[serde(flatten)]
    pub event: EventId,
    pub entered: Timestamp,
    pub carried_from: Option<Token>,
    /// Without one, its buffer would never close.
    pub has_wake_up: bool,
}

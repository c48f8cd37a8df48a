//! One digest in full.

use futures::TryStreamExt;
use reqwest::RequestBuilder;
use serde_json::json;
use sheaf_api_types::{DigestDetail, ManifestLine};
use sheaf_core::{buffer::Token, digest::Step};

use super::{buffer_name, sent, summary::state_with_notes};
use crate::commands::{
    client::{Client, Refusal},
    output::{counted, fields, or_dash, table, tally, to_the_second},
};

/// A manifest can have tens of thousands of lines, which would scroll the history away.
const LINES_SHOWN: usize = 50;

impl Client {
    /// Gives the first page of the manifest.
    pub fn digest_request(&self, token: &Token, with_output: bool) -> RequestBuilder {
        self.query(&format!("/v1/digests/{token}"), json!({"output": with_output}))
    }

    /// With its manifest from the line at that place on. A manifest's cursor is a line's place.
    pub async fn digest(&self, token: &Token, with_output: bool, from: usize) -> anyhow::Result<Option<DigestDetail>> {
        let cursor = (from > 0).then(|| from.to_string());
        let mut pages = self.pages_from::<DigestDetail>(self.digest_request(token, with_output), cursor);
        let mut whole: Option<DigestDetail> = None;
        loop {
            match (pages.try_next().await, &mut whole) {
                (Ok(None), _) => return Ok(whole),
                (Ok(Some(page)), Some(whole)) => {
                    whole.manifest.extend(page.manifest);
                    whole.damage = whole.damage.take().or(page.damage);
                    whole.spill.iter_mut().zip(page.spill).for_each(|(spill, more)| spill.events.extend(more.events));
                }
                (Ok(Some(page)), None) => whole = Some(DigestDetail { next_cursor: None, ..page }),
                (Err(error), _) if error.downcast_ref().is_some_and(Refusal::is_not_found) => return Ok(None),
                (Err(error), _) => return Err(error),
            }
        }
    }
}

pub(super) fn paragraphs(detail: &DigestDetail) -> Vec<String> {
    let digest = &detail.summary;
    let mail = detail.output.as_ref().and_then(|output| output.email.as_ref());
    let facts = fields([
        ("Token", Some(or_dash(digest.token.as_ref()))),
        ("Recipient", Some(digest.buffer.recipient.to_string())),
        ("Tenant", digest.buffer.tenant.as_deref().map(str::to_owned)),
        ("Buffer", Some(buffer_name(&digest.buffer))),
        ("Cutoff", digest.cutoff.map(to_the_second)),
        ("State", Some(state_with_notes(digest))),
        ("Due", digest.due.map(to_the_second)),
        ("Attempts", Some(digest.attempts.to_string())),
        ("Events", Some(tally(&digest.counts))),
        ("Damage", detail.damage.clone()),
        ("Subject", mail.map(|mail| mail.subject.clone())),
    ]);
    let step =
        |step: &Step| vec![to_the_second(step.at), step.state.to_string(), step.note.clone().unwrap_or_default()];
    let line = |ManifestLine { event, outcome, carried_from, carried_over }: &ManifestLine| {
        let outcome = format!("{outcome}{}", if *carried_over { " (carried over)" } else { "" });
        vec![event.source.to_string(), event.id.clone(), outcome, or_dash(carried_from.as_ref())]
    };
    let hidden = detail.manifest.len().saturating_sub(LINES_SHOWN);
    vec![
        facts,
        table(&["TIME", "STATE", "NOTE"], detail.history.iter().map(step)),
        table(&["SOURCE", "EVENT", "OUTCOME", "CARRIED FROM"], detail.manifest.iter().take(LINES_SHOWN).map(line)),
        if hidden > 0 { format!("--json has the other {}.", counted(hidden, "event")) } else { String::new() },
        // Set off by a bar, so that nothing in it can pass for a line of this command's.
        detail.output.as_ref().map(sent::text).unwrap_or_default().lines().map(|line| format!("| {line}\n")).collect(),
    ]
}

//! Gathers the evidence on an attempt whose outcome is unknown.

use jiff::Timestamp;
use sheaf_aws::Services;
use sheaf_core::{
    buffer::Channel,
    digest::{Answer, Digest, Evidence},
};

use crate::Sender;

impl Sender {
    /// The digest was read before any of this evidence. So a receipt that has left the queue by the time that the
    /// queue looks healthy has changed the row, and the write that follows will fail.
    pub(crate) async fn investigate(&self, digest: &mut Digest, deadline: Timestamp) -> anyhow::Result<()> {
        let Services { store, clock, config, .. } = &self.services;
        let profile = config.profile(&digest.buffer.profile);
        let Some(attempt) = &digest.last_attempt else { return Ok(()) };

        if digest.buffer.channel == Channel::InApp {
            if store.is_in_inbox(&digest.token).await? {
                digest.accept("it is in the inbox", clock.now())?;
            } else {
                digest.mark_lost(
                    "it is not in the inbox",
                    attempt.over + profile.backoff(digest.attempts),
                    clock.now(),
                );
            }
            return Ok(());
        }

        let mut evidence = Evidence { probe_receipt: store.probe_receipt(&attempt.id).await?, ..Evidence::default() };
        if evidence.probe_receipt.is_some() {
            evidence.backlog = self.backlog.read(clock.now()).await;
        } else if digest.needs_probe(profile) {
            self.wait_for_turn(deadline).await?;
            evidence.probed = matches!(self.mailer.probe(&attempt.id).await, Answer::Accepted(_));
        }
        Ok(digest.weigh(&evidence, profile, clock.now())?)
    }
}

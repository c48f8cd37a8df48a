use jiff::SignedDuration;
use sheaf_core::{
    buffer::{Manifest, Period},
    digest::{Answer, Digest, ManifestId, State},
    email::{Evidence, ReceiptBacklog},
    id::{BufferId, ChannelName, Lane},
    time::Cadence,
};

use crate::{fold::entry, profile, time};

fn claimed() -> Digest {
    let now = time("2031-03-04T08:00Z");
    let buffer = BufferId {
        tenant: None,
        recipient: "ana".into(),
        profile: "p".into(),
        channel: ChannelName::EMAIL,
        lane: Lane::Main,
    };
    let manifest = Manifest::fold(vec![entry(0, None)], &Default::default(), &profile(""), Cadence::Daily);
    let period = Period::until(now, Cadence::Daily);
    let mut digest =
        Digest::close(buffer, period, &manifest, ManifestId { id: "m".into(), pages: 1, listing_pages: 0 }, now)
            .unwrap();
    digest.claim("first", time("2031-03-04T08:02Z"), now).unwrap();
    digest
}

#[test]
fn silence_counts_only_when_every_reading_says_that_receipts_flow() {
    let look = |probe_receipt: Option<&str>, oldest: Option<i64>, dead_letters| Evidence {
        probed: false,
        probe_receipt: probe_receipt.map(time),
        backlog: ReceiptBacklog { oldest: oldest.map(SignedDuration::from_secs), dead_letters },
    };
    let probe = Some("2031-03-04T08:15Z");
    let sound = look(probe, Some(299), Some(0));
    for (case, last, this, is_lost) in [
        ("all is well", sound, sound, true),
        ("the probe has no receipt", sound, look(None, Some(0), Some(0)), false),
        ("the probe's receipt is too recent", sound, look(Some("2031-03-04T08:15:01Z"), Some(0), Some(0)), false),
        ("receipts are backed up", sound, look(probe, Some(300), Some(0)), false),
        ("the queue's age is unknown", sound, look(probe, None, Some(0)), false),
        ("there is a dead letter", sound, look(probe, Some(0), Some(1)), false),
        ("the dead letters are unknown", sound, look(probe, Some(0), None), false),
        ("there was a dead letter at the last look", look(probe, Some(0), Some(1)), sound, false),
    ] {
        let mut digest = claimed();
        digest.weigh(&last, &profile(""), time("2031-03-04T08:25Z")).unwrap();
        assert!(digest.outcome_is_unknown());
        digest.weigh(&this, &profile(""), time("2031-03-04T08:30Z")).unwrap();
        assert_eq!(!digest.outcome_is_unknown(), is_lost, "{case}");
    }
}

#[test]
fn a_late_refusal_changes_nothing_but_a_late_acceptance_wins() {
    let now = time("2031-03-04T09:00Z");
    let mut digest = claimed();
    digest.mark_lost("for the test", now, now);
    digest.claim("second", now, now).unwrap();
    digest.record("first", &Answer::Rejected(String::new()), &profile(""), now).unwrap();
    assert!(digest.state() == State::SendPending && digest.outcome_is_unknown());
    digest.cancel(now).unwrap();
    digest
        .record("first", &Answer::Accepted { proof: "accepted", id: Some("id".to_owned()) }, &profile(""), now)
        .unwrap();
    assert_eq!((digest.state(), digest.reason), (State::Sent, None));
}

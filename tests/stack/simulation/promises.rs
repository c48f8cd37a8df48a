//! Holds an idle stack against what callers were told and what SES accepted. `docs/guarantees.md` has the promises.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use sheaf::local::{Functions, TABLE, aws::SentMail};
use sheaf_core::{
    access::{Link, Purpose},
    buffer::Period,
    time::Cadence,
    value::{fingerprint, sha256},
};

use super::{
    audience::{self, History, OWN_SENDER, TENANTS},
    endpoints::{self, Called},
    identifies,
    network::Network,
    runs,
    script::{Acknowledged, ERASED, MAX_ATTEMPTS, QUIET, RATE, RECIPIENTS, Script},
    summary,
};
use crate::world::{OPERATOR, SERVER, call, keyed, shown, time, unpacked};

/// From a sender's last look to its call, with every call in between at its timeout.
const LAST_LOOK: SignedDuration = SignedDuration::from_secs(45);

fn text<'a>(value: &'a Value, field: &str) -> &'a str {
    value[field].as_str().unwrap()
}

fn list<'a>(value: &'a Value, field: &str) -> &'a [Value] {
    value[field].as_array().unwrap()
}

fn with_outcome<'a>(digest: &'a Value, outcome: &str) -> BTreeSet<&'a str> {
    list(digest, "manifest").iter().filter(|line| line["outcome"] == outcome).map(|line| text(line, "id")).collect()
}

struct Evidence<'a> {
    script: &'a Script,
    acknowledged: &'a Acknowledged,
    network: &'a Network,
    functions: &'a Functions,
    digests: Vec<Value>,
    mail: Vec<SentMail>,
}

pub async fn check(script: &Script, acknowledged: &Acknowledged, network: &Network, functions: &Functions) {
    let mut evidence =
        Evidence { script, acknowledged, network, functions, digests: Vec::new(), mail: network.aws.ses.mail() };
    for recipient in RECIPIENTS {
        for digest in list(&evidence.get(&format!("/v1/digests?recipient={recipient}"), OPERATOR).await, "digests") {
            if digest["state"] == "buffering" {
                // A request can die between an entry and its wake-up, and its retry be rejected since its user is now
                // erased. That event was never accepted, and the buffer's next close drops it.
                let pending = evidence.get(&format!("/v1/pending?recipient={recipient}"), OPERATOR).await;
                let is_erased =
                    |entry: &Value| acknowledged.erased_at.is_some() && text(entry, "id").starts_with("own");
                assert!(list(&pending, "entries").iter().all(is_erased), "P3: entries have no wake-up: {pending}");
                continue;
            }
            let whole = evidence.get(&format!("/v1/digests/{}", text(digest, "token")), OPERATOR).await;
            assert_ne!(whole["reason"], "crashed", "P2: crashes by chance failed a healthy digest: {whole}");
            network.count(&format!("digest {}", text(&whole, "state")));
            evidence.digests.push(whole);
        }
    }
    evidence.nothing_is_left_of_the_erased().await;
    evidence.each_event_is_stored_once();
    let listed = evidence.get("/v1/events?day=2031-03-04", runs::KEY).await;
    acknowledged
        .runs
        .check(list(&listed, "events"), &evidence.get("/v1/stats?source=other&day=2031-03-04", OPERATOR).await);
    if script.is_counted {
        network.count("counted");
        evidence.counts_and_the_archive_have_each_event_once().await;
    }
    // After a restore, a recipient is as the copy has it.
    if acknowledged.has_identifies && !network.record().tally.contains_key("restore") {
        network.count("identify");
        identifies::check(&evidence.get(&format!("/v1/recipients?id={}", identifies::PERSON), SERVER).await);
    }
    if script.has_summary {
        network.count("summary");
        summary::check(&evidence.digests, &evidence.mail);
    }
    evidence.only_poison_is_a_dead_letter();
    evidence.each_event_has_one_outcome_in_each_buffer().await;
    evidence.no_window_closes_early().await;
    evidence.each_token_makes_one_message_and_ends_truthfully();
    evidence.inboxes_match_their_digests().await;
    evidence.endpoints_took_each_digest_once().await;
    evidence.mail_respects_its_recipients_and_the_rate().await;
}

impl Evidence<'_> {
    async fn get(&self, path: &str, key: &str) -> Value {
        call(&self.functions.api, keyed("GET", path, key), "").await.expect(200)
    }

    async fn nothing_is_left_of_the_erased(&self) {
        let Some(erased_at) = self.acknowledged.erased_at else { return };
        assert_eq!(self.get(&format!("/v1/erasures?id={ERASED}"), SERVER).await["state"], "done");
        self.network.count("erasure");
        let hash = fingerprint(ERASED);
        for row in self.network.aws.dynamo.scan(TABLE, json!({})).unwrap().into_iter().map(unpacked) {
            // Someone else's event keeps the ids of its recipients, and of the subscribers that it reached.
            let is_for_them =
                text(&row["pk"], "S").starts_with("event#backend#for") || text(&row["sk"], "S").starts_with("reached");
            let has = |text: &str| row.to_string().contains(text);
            let has_their_token = [format!("digests#{hash}"), format!("manifest#{hash}"), format!("{hash}-")]
                .iter()
                .any(|part| has(part));
            assert!(!has_their_token && (is_for_them || !has(ERASED)), "not erased: {row}");
        }
        for mail in self.mail.iter().filter(|mail| mail.sent_at > erased_at + LAST_LOOK) {
            assert!(
                !mail.to.starts_with(ERASED) && !mail.text.contains("[own"),
                "mailed after the erasure: {}",
                mail.text
            );
        }
    }

    fn each_event_is_stored_once(&self) {
        let rows = self.network.aws.dynamo.scan(TABLE, json!({})).unwrap();
        let events = rows.iter().filter(|row| text(&row["sk"], "S").starts_with("event"));
        let events = events.filter(|row| !text(&row["pk"], "S").starts_with("event#sheaf.summary#"));
        let mut stored: Vec<&str> = events.map(|row| text(&row["pk"], "S").rsplit('#').next().unwrap()).collect();
        stored.sort_unstable();
        assert_eq!(stored, self.acknowledged.events.keys().collect::<Vec<_>>(), "P1");
    }

    async fn counts_and_the_archive_have_each_event_once(&self) {
        let mut stored = Vec::new();
        for (source, day) in [("backend", "2031-03-04"), ("other", "2031-03-04"), ("web", "2031-03-03")] {
            let listed = self.get(&format!("/v1/events?source={source}&day={day}"), OPERATOR).await;
            let mut by_name = BTreeMap::<&str, u64>::new();
            list(&listed, "events").iter().for_each(|event| *by_name.entry(text(event, "name")).or_default() += 1);
            let counts = self.get(&format!("/v1/counts?source={source}&from={day}&to={day}"), OPERATOR).await;
            let counts = list(&counts, "counts").iter().map(|one| (text(one, "key"), one["count"].as_u64().unwrap()));
            assert_eq!(counts.collect::<BTreeMap<_, _>>(), by_name, "P12: the counts of {source}");
            let stats = self.get(&format!("/v1/stats?source={source}&day={day}"), OPERATOR).await;
            assert_eq!(stats["stored"], list(&listed, "events").len(), "P12: the stats of {source}");
            stored.extend(list(&listed, "events").iter().map(|event| text(event, "id").to_owned()));
        }
        if self.script.has_archive {
            let mut archived = crate::archive::archived(&self.functions.services).await;
            archived.sort();
            stored.sort();
            assert_eq!(archived, stored, "P12: the archive");
            self.network.count("archive");
        }
    }

    fn only_poison_is_a_dead_letter(&self) {
        let dead_letters = self.network.aws.queues().map(|queue| queue.dead_letters()).concat();
        for body in dead_letters.iter().filter(|body| *body != "poison") {
            // A message can fail ten times by chance. Its digest must end all the same, which is checked elsewhere.
            assert!(self.network.weather.store_faults + self.network.weather.crashes > 0, "P2: {body}");
        }
    }

    /// Walks each event from buffer to buffer through the manifests. No line may be missing, and none left over.
    async fn each_event_has_one_outcome_in_each_buffer(&self) {
        let mut lines = BTreeMap::new();
        for digest in self.digests.iter().filter(|digest| digest["profile"] != summary::PROFILE) {
            for line in list(digest, "manifest") {
                let place = json!([
                    digest["recipient"],
                    digest["channel"],
                    digest["lane"],
                    line["id"],
                    line["carried_from"],
                    digest["tenant"]
                ]);
                assert!(lines.insert(place.to_string(), (digest, line)).is_none(), "P3: two outcomes for {place}");
                self.network.count(&format!("line {}", text(line, "outcome")));
            }
        }
        for (id, recipients) in &self.acknowledged.events {
            let (mut path, trace) = (Vec::new(), self.get(&format!("/v1/events/trace?id={id}"), SERVER).await);
            audience::check_reach(&trace, &self.acknowledged.changes);
            let by_topic: Vec<&Value> =
                list(&trace, "outcomes").iter().filter(|row| row["topics"] != json!([])).collect();
            by_topic.iter().for_each(|row| self.check_mutes(id, row));
            let mut subscribers: Vec<&str> = by_topic.iter().map(|row| text(row, "recipient")).collect();
            subscribers.dedup();
            let listed: BTreeSet<&str> = recipients.iter().map(String::as_str).collect();
            for recipient in listed.into_iter().chain(subscribers).filter(|recipient| *recipient != ERASED) {
                for channel in &self.script.channels {
                    let mut place = json!([recipient, channel, "main", id, null, trace["event"]["tenant"]]);
                    loop {
                        let (digest, line) =
                            lines.remove(&place.to_string()).unwrap_or_else(|| panic!("P3: no outcome for {place}"));
                        path.push(json!([digest["token"], line["outcome"]]));
                        match text(line, "outcome") {
                            "spilled" => place[2] = json!("overflow"),
                            "included" | "deduplicated" if digest["carried_over"] == true => {
                                place[4] = digest["token"].clone()
                            }
                            "retracted" => {
                                break assert!(self.acknowledged.retractions.iter().any(|(which, _)| which == id));
                            }
                            "muted" => {
                                break assert!(
                                    !recipients.contains(&recipient.to_owned()),
                                    "muted, though named: {id}"
                                );
                            }
                            outcome => break assert_ne!(outcome, "quarantined", "P2: nothing was damaged"),
                        }
                    }
                }
            }
            let traced: Vec<Value> = list(&trace, "outcomes")
                .iter()
                .filter(|row| row["recipient"] != ERASED)
                .map(|row| json!([row["digest"], row["outcome"]]))
                .collect();
            assert_eq!(traced, path, "P3: the trace of {id}");
        }
        lines.retain(|_, (_, line)| !text(line, "id").starts_with("own") || line["outcome"] == "quarantined");
        assert_eq!(lines.keys().next(), None, "P3: an outcome for an entry that never was");
    }

    /// For a row of a trace that came by topic.
    fn check_mutes(&self, id: &str, row: &Value) {
        self.network.count("reached by topic");
        let (person, changes) = (text(row, "recipient"), &self.acknowledged.changes);
        let mutes =
            list(row, "topics").iter().map(|topic| History::of(changes, topic.as_str().unwrap(), person).muted_at());
        let Some(muted_at) = mutes.collect::<Option<Vec<_>>>().and_then(|times| times.into_iter().max()) else {
            return assert_ne!(row["outcome"], "muted", "P9: not all its topics were muted: {row}");
        };
        let mut later =
            self.mail.iter().filter(|mail| mail.to.starts_with(person) && mail.sent_at > muted_at + LAST_LOOK);
        assert!(!later.any(|mail| shown(mail).contains(&id)), "P13: {id} was mailed to {person} after a mute");
    }

    /// However early or often its messages came.
    async fn no_window_closes_early(&self) {
        let store = &self.functions.services.store;
        for digest in &self.digests {
            let stored = store.digest(&text(digest, "token").parse().unwrap()).await.unwrap().unwrap().value;
            let Period { cadence, cutoff, flush: None, .. } = stored.period else { continue };
            let kind = text(digest, "cadence").split(' ').next().unwrap();
            self.network.count(&format!("closed by {}", if cadence.is_on_the_calendar() { "calendar" } else { kind }));
            let lines = store.manifest(&stored.manifest).await.unwrap().lines;
            let entered = || lines.iter().map(|line| line.entry.id.entered);
            let (Some(first), Some(last)) = (entered().min(), entered().max()) else { continue };
            let due = match cadence {
                _ if self.script.first_at_once => first,
                Cadence::After(length) => first + SignedDuration::from(length),
                Cadence::Lull { gap, max } => (last + SignedDuration::from(gap)).min(first + SignedDuration::from(max)),
                _ => first,
            };
            assert!(cutoff >= due, "P10: closed before {due}: {digest}");
        }
    }

    fn each_token_makes_one_message_and_ends_truthfully(&self) {
        let mut known_mail = 0;
        for digest in self.digests.iter().filter(|digest| digest["channel"] == "email") {
            let (token, state) = (text(digest, "token"), text(digest, "state"));
            assert!(["sent", "skipped_empty", "suppressed", "failed"].contains(&state), "P5: {digest}");
            let (calls, unheard): (usize, Vec<bool>) = {
                let record = self.network.record();
                let calls = || record.attempts.iter().filter(|attempt| attempt.token == token);
                (calls().count(), calls().filter(|call| call.accepted).map(|call| call.receipts_lost).collect())
            };
            let attempts = digest["attempts"].as_u64().unwrap() as usize;
            assert!(calls <= attempts && attempts <= MAX_ATTEMPTS, "P4: {calls} calls for {digest}");
            let resends = digest["history"].to_string().matches("was not delivered").count();
            if resends > 0 {
                assert!(self.script.resends && !self.network.weather.sns_is_off, "P4: resent blind: {digest}");
                self.network.count("resent after silence");
            }

            // The one case that the guarantees leave: a call looked failed, and both paths lost all of that mail's
            // receipts while its probe's arrived through SNS.
            if let [earlier @ .., _] = &unheard[..] {
                assert!(earlier.iter().all(|lost| *lost) && earlier.len() <= resends, "P4: sent twice: {digest}");
                earlier.iter().for_each(|_| self.network.count("duplicate, after both paths lost a mail's receipts"));
            }
            let mail: Vec<&SentMail> = self.mail.iter().filter(|mail| mail.tags["sheaf_token"] == token).collect();
            known_mail += mail.len();
            if state != "sent" {
                assert!(unheard.iter().all(|lost| *lost), "P5: it has a receipt, and is not sent: {digest}");
                continue;
            }
            let last = mail.last().unwrap_or_else(|| panic!("P5: sent, but SES accepted nothing: {digest}"));
            assert_eq!(last.to, format!("{}@example.com", text(digest, "recipient")));
            assert_eq!(last.from == OWN_SENDER, digest["tenant"] == TENANTS[0], "another's sender: {digest}");
            self.network.count(if digest["tenant"].is_null() { "mail of no tenant" } else { "mail of a tenant" });
            if digest["profile"] != summary::PROFILE {
                assert_eq!(BTreeSet::from_iter(shown(last)), with_outcome(digest, "included"), "P3: {digest}");
            }
            assert_eq!(digest["render_hash"], sha256([&*last.subject, &last.text, &last.html].join("\0")));
        }
        let kept = self.mail.iter().filter(|mail| !mail.to.starts_with(ERASED));
        assert_eq!(known_mail, kept.count(), "P4: a mail has no digest");
    }

    /// Its digests, with a check of its count.
    async fn inbox(&self, recipient: &str, tenant: Option<&str>) -> Vec<Value> {
        let (mint, whose) =
            (keyed("POST", "/v1/recipient-tokens", SERVER), json!({"recipient": recipient, "tenant": tenant}));
        let minted = call(&self.functions.api, mint, whose.to_string()).await.expect(200);
        let (mut cards, mut query) = (Vec::new(), String::new());
        loop {
            let page = self.get(&format!("/v1/inbox{query}"), text(&minted, "token")).await;
            cards.extend_from_slice(list(&page, "digests"));
            let Some(cursor) = page["next_cursor"].as_str() else {
                let unread = cards.iter().flat_map(|card| list(card, "items")).filter(|item| item["read"] == false);
                assert_eq!(page["unread"], unread.count(), "the count of {cards:?}");
                return cards;
            };
            query = format!("?cursor={cursor}");
        }
    }

    async fn inboxes_match_their_digests(&self) {
        let Acknowledged { retractions, marks, erased_at, .. } = self.acknowledged;
        let is_withdrawn = |id: &str| {
            retractions.iter().any(|(which, _)| which == id) || (erased_at.is_some() && id.starts_with("own"))
        };
        for recipient in RECIPIENTS.into_iter().filter(|_| self.script.channels.contains(&"in_app")) {
            let inbox = self.inbox(recipient, None).await;
            for tenant in TENANTS {
                let own: Vec<Value> = inbox.iter().filter(|card| card["tenant"] == tenant).cloned().collect();
                assert_eq!(self.inbox(recipient, Some(tenant)).await, own, "the inbox in {tenant}");
            }
            for digest in
                self.digests.iter().filter(|digest| digest["channel"] == "in_app" && digest["recipient"] == recipient)
            {
                let card = inbox.iter().find(|card| card["token"] == digest["token"]);
                let items = card.map_or(&[][..], |card| list(card, "items"));
                assert!(!items.iter().any(|item| is_withdrawn(text(item, "id"))), "P11: {card:?}");
                match text(digest, "state") {
                    "sent" => {}
                    "skipped_empty" | "suppressed" | "failed" if card.is_none() => continue,
                    // The operator cancelled it while the write was under way, and the sender then died.
                    "suppressed" if digest["last_outcome"] == "unknown" => {}
                    _ => panic!("P5: {digest} has {card:?} in the inbox"),
                }
                for id in with_outcome(digest, "included").into_iter().filter(|id| !is_withdrawn(id)) {
                    let was = |how: &'static str| marks.contains(&(recipient, how, digest["token"].clone(), json!(id)));
                    let item = items.iter().find(|item| item["id"] == id);
                    assert_eq!(item.is_none(), was("archive"), "P3: {id} of {digest}");
                    if let Some(item) = item.filter(|_| was("read")) {
                        assert_eq!(item["read"], true, "a mark was lost: {card:?}");
                        self.network.count("item read");
                    }
                }
            }
        }
    }

    async fn endpoints_took_each_digest_once(&self) {
        let services = &self.functions.services;
        for digest in
            self.digests.iter().filter(|digest| digest["channel"] == "slack" || digest["channel"] == "webhook")
        {
            let stored = services.store.digest(&text(digest, "token").parse().unwrap()).await.unwrap().unwrap().value;
            let link = services.sealing_key().await.unwrap().seal(&Link::to(&stored), Purpose::View);
            endpoints::check(digest, &link, self.script, self.network);
        }
        for (id, at) in &self.acknowledged.retractions {
            let tells_it = |call: &Called| call.at > *at + LAST_LOOK && call.request.body.contains(&format!("[{id}]"));
            assert!(!self.network.record().called.iter().any(tells_it), "P11: {id} was sent after it was retracted");
        }
    }

    async fn mail_respects_its_recipients_and_the_rate(&self) {
        let mut bounced = BTreeMap::new();
        for recipient in RECIPIENTS {
            let address = format!("{recipient}@example.com").parse().unwrap();
            let suppression = self.functions.services.store.suppression(&address).await.unwrap();
            bounced.extend(suppression.map(|suppression| (recipient, suppression.since)));
        }
        let record = self.network.record();
        for attempt in record.attempts.iter().filter(|attempt| !attempt.token.starts_with(&fingerprint(ERASED))) {
            let digest = self.digests.iter().find(|digest| digest["token"] == attempt.token).unwrap();
            let recipient = text(digest, "recipient");
            let is_after = |then: &Timestamp| attempt.at > *then + LAST_LOOK;
            let is_quiet = recipient == RECIPIENTS[2] && is_after(&time(QUIET[0])) && attempt.at < time(QUIET[1]);
            let has_opted_out = digest["profile"] != summary::PROFILE
                && self.acknowledged.opt_outs.iter().any(|(who, at)| *who == recipient && is_after(at));
            let has_bounced = bounced.get(recipient).is_some_and(is_after);
            assert_eq!((is_quiet, has_opted_out, has_bounced), (false, false, false), "P6: {attempt:?}");
        }
        for (id, at) in &self.acknowledged.retractions {
            let shows_it = |mail: &SentMail| mail.sent_at > *at + LAST_LOOK && shown(mail).contains(&id.as_str());
            assert!(!self.mail.iter().any(shows_it), "P3: {id} was mailed after it was retracted");
        }
        for turn in &record.turns {
            assert!(turn.is_some(), "P6: a call to SES without a turn");
            assert!(
                record.turns.iter().filter(|other| *other == turn).count() <= RATE,
                "P6: too many in the second {turn:?}"
            );
        }
    }
}

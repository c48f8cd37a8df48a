use std::collections::BTreeSet;

use jiff::Timestamp;
use proptest::{collection::vec, option, prelude::*};
use sheaf_core::{
    buffer::{Entry, EntryId, EventFacts, Excerpt, Manifest, Markers, Outcome},
    event::Arrival,
    id::EventId,
    time::Cadence,
};

use crate::{profile, seeded};

pub fn entry(place: usize, key: Option<u8>) -> Entry {
    let at = Timestamp::UNIX_EPOCH;
    let arrival = Arrival { at, request: 0, place: place as u16 };
    Entry {
        id: EntryId { entered: at, event: EventId { source: "s".into(), id: place.to_string() }, carried_from: None },
        facts: Some(EventFacts {
            topics: Vec::new(),
            is_bulk: false,
            arrival,
            expires: at,
            dedup_key: key.map(|key| key.to_string()),
            own_action: false,
            actor: None,
        }),
    }
}

/// Entries in any order, and markers that retract some of them.
fn buffers() -> impl Strategy<Value = (Vec<Entry>, BTreeSet<EventId>)> {
    vec((option::of(0..6_u8), proptest::bool::weighted(0.2)), 1..30).prop_flat_map(|drawn| {
        let entries: Vec<Entry> = drawn.iter().enumerate().map(|(place, (key, _))| entry(place, *key)).collect();
        let retracted =
            entries.iter().zip(&drawn).filter(|(_, (_, gone))| *gone).map(|(entry, _)| entry.id.event.clone());
        (Just(entries.clone()).prop_shuffle(), Just(retracted.collect()))
    })
}

fn markers(retracted: &BTreeSet<EventId>) -> Markers {
    let mut markers = Markers::default();
    markers.retracted.clone_from(retracted);
    markers
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn clearing_a_page_equals_clearing_its_events_from_the_whole((entries, mut retracted) in buffers(), from in 0..20_usize, size in 1..12_usize) {
        let mut whole = Manifest::fold(entries, &Markers::default(), &profile(""), Cadence::Daily);
        let mut page = Excerpt::of(&whole, from..from + size);
        let here: BTreeSet<EventId> = page.events.iter().map(|event| event.entry.id.event.clone()).collect();
        retracted.retain(|id| here.contains(id));
        page.clear(&markers(&retracted));
        whole.clear(&markers(&retracted));

        let told = |excerpt: &Excerpt| {
            let events = excerpt.events.iter().filter(|event| here.contains(&event.entry.id.event));
            let counts = [Outcome::Included, Outcome::Deduplicated].map(|outcome| excerpt.counts.get(&outcome).copied().unwrap_or(0));
            (BTreeSet::from_iter(events.map(|event| (event.entry.id.clone(), event.count, event.is_earlier))), counts)
        };
        assert_eq!(told(&page), told(&Excerpt::of(&whole, 0..usize::MAX)));
    }

    #[test]
    fn each_entry_gets_the_outcome_that_the_docs_describe((entries, retracted) in buffers(), cap in 1..8_usize) {
        let profile = profile(&format!("max_buffer_events: {cap}"));
        let manifest = Manifest::fold(entries.clone(), &markers(&retracted), &profile, Cadence::Daily);

        let mut in_order = entries;
        in_order.sort_by_key(|entry| entry.facts.as_ref().unwrap().arrival);
        let key = |entry: &Entry| entry.facts.clone().unwrap().dedup_key.unwrap_or(format!("only {}", entry.id.event.id));
        let live: Vec<&Entry> = in_order.iter().filter(|entry| !retracted.contains(&entry.id.event)).collect();
        let expected = in_order.iter().map(|entry| {
            let Some(place) = live.iter().position(|other| *other == entry) else { return Outcome::Retracted };
            let earlier_keys: BTreeSet<_> = live.iter().map(|other| key(other)).take_while(|other| *other != key(entry)).collect();
            match live[place + 1..].iter().any(|later| key(later) == key(entry)) {
                _ if earlier_keys.len() >= cap => Outcome::Spilled,
                true => Outcome::Deduplicated,
                false => Outcome::Included,
            }
        });
        let lines: Vec<_> = manifest.lines.iter().map(|line| (&line.entry, line.outcome)).collect();
        assert_eq!(lines, in_order.iter().zip(expected).collect::<Vec<_>>());
        assert_eq!(manifest.items().iter().map(|item| item.count).sum::<usize>(), manifest.shown().count());
    }

    #[test]
    fn clearing_after_the_close_gives_what_clearing_before_it_would((entries, retracted) in buffers()) {
        let fold = |markers: &Markers| Manifest::fold(entries.clone(), markers, &profile("max_buffer_events: 1"), Cadence::Weekly);
        let mut late = fold(&Markers::default());
        late.clear(&markers(&retracted));
        assert_eq!(late, fold(&markers(&retracted)));
    }
}

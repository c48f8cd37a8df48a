//! The part of a digest that one of its pages shows.

use std::{collections::BTreeMap, ops::Range};

use super::{Entry, Item, Manifest, Markers, Outcome};

/// An event at its place in [`Manifest::items_and_earlier`].
#[derive(Clone, Debug)]
pub struct Listed {
    pub place: usize,
    pub entry: Entry,
    /// The events that it stands for, on this page or later ones.
    pub count: usize,
    pub is_earlier: bool,
}

impl Listed {
    pub fn item(&self) -> Item<'_> {
        Item { entry: &self.entry, count: self.count }
    }
}

#[derive(Debug)]
pub struct Excerpt {
    /// In order of place.
    pub events: Vec<Listed>,
    /// Those of the whole digest.
    pub counts: BTreeMap<Outcome, usize>,
}

impl Excerpt {
    pub fn of(manifest: &Manifest, places: Range<usize>) -> Self {
        let here = manifest.items_and_earlier().into_iter().enumerate().skip(places.start).take(places.len());
        let events = here.map(|(place, (item, is_earlier))| Listed {
            place,
            entry: item.entry.clone(),
            count: item.count,
            is_earlier,
        });
        Self { events: events.collect(), counts: manifest.counts() }
    }

    /// As [`Manifest::clear`], of these events alone.
    pub fn clear(&mut self, markers: &Markers) {
        let mut kept = Vec::new();
        for group in self.events.chunk_by(|_, next| next.is_earlier) {
            let mut rest: Vec<Listed> =
                group.iter().filter(|event| markers.verdict(&event.entry).is_none()).cloned().collect();
            // A page can begin among the earlier events of an item on the page before.
            let (first, dropped) = (&group[0], group.len() - rest.len());
            if let Some(latest) = rest.first_mut().filter(|_| !first.is_earlier) {
                (latest.count, latest.is_earlier) = (first.count - dropped, false);
            }
            let items = usize::from(!first.is_earlier && dropped == first.count);
            *self.counts.entry(Outcome::Included).or_default() -= items;
            *self.counts.entry(Outcome::Deduplicated).or_default() -= dropped - items;
            kept.extend(rest);
        }
        self.events = kept;
    }
}

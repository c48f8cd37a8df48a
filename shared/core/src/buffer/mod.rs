//! Buffers: the entries that wait in them, and how a period closes them into a manifest.

mod entry;
mod excerpt;
mod manifest;
mod markers;
mod outcome;
mod period;
mod plan;
mod token;
mod wake_up;
mod window;

pub use entry::{Entry, EntryId, EntrySource, EventFacts};
pub use excerpt::{Excerpt, Listed};
pub use manifest::{Item, Line, Manifest};
pub use markers::{Markers, Seen};
pub use outcome::Outcome;
pub use period::{Head, Period};
pub use plan::{Occasion, OpenBuffer, Plan, foretell_close, plan_close};
pub use token::Token;
pub use wake_up::{Look, WakeUp};
pub use window::{Entered, Window};

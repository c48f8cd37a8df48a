//! Segment's `identify` in a schedule: three for one person that race, and an old one for the person who is erased.

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::script::{Action, ERASED, RECIPIENTS};

/// In the order in which they were made, which need not be the one in which they arrive.
const NAMES: [&str; 3] = ["Oldest", "Older", "Newest"];
pub const PERSON: &str = RECIPIENTS[0];

/// Each is close to one of the other actions. A quarter of the schedules have them.
pub fn beside(actions: &[(Timestamp, Action)], start: Timestamp, rng: &mut Rng) -> Vec<(Timestamp, Action)> {
    if rng.u8(..4) > 0 {
        return Vec::new();
    }
    let identify = |id: &str, user: &str, order: usize, traits: Value| {
        let made_at = start - SignedDuration::from_secs(10 - order as i64);
        Action::Identify(
            json!({"type": "identify", "messageId": id, "userId": user, "timestamp": made_at, "traits": traits}),
        )
    };
    let (near, mut identifies) = (rng.choice(actions).unwrap().0, Vec::new());
    for (order, name) in NAMES.iter().enumerate() {
        let at = near + SignedDuration::from_millis(rng.i64(0..40));
        identifies.push((at, identify(name, PERSON, order, json!({"name": name}))));
    }
    for (erased_at, _) in actions.iter().filter(|(_, action)| matches!(action, Action::Erase)) {
        let at = *erased_at + SignedDuration::from_millis(rng.choice([-100, 0, 100, 60_000, 3_600_000]).unwrap());
        identifies.push((at, identify("own-identify", ERASED, 0, json!({"email": format!("{ERASED}@example.com")}))));
    }
    identifies
}

pub fn check(person: &Value) {
    assert_eq!(person["name"], NAMES[2], "an older identify overwrote a newer");
}

use std::time::{Instant, SystemTime};

use crate::model::Now;

pub fn now() -> Now {
    let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    Now { instant: Instant::now(), wall_ms: since_epoch.as_millis() as i64 }
}

/// For ordering what happens within one millisecond.
pub fn wall_us() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as i64
}

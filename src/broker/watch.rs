//! How a waiting reader hears that partitions have changed, without looking at those that have not.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::Notify;

/// One reader's mailbox. It names each partition that it watches by a token of its own choosing.
#[derive(Default)]
pub struct Watch {
    news: Mutex<News>,
    arrived: Notify,
}

#[derive(Default)]
pub struct News {
    pub changed: Vec<usize>,
    /// The reader should answer its client now, with or without records.
    pub hurry: bool,
}

impl Watch {
    pub fn take_news(&self) -> News {
        std::mem::take(&mut self.news.lock())
    }

    pub fn tell(&self, token: usize, hurry: bool) {
        let mut news = self.news.lock();
        news.changed.push(token);
        news.hurry |= hurry;
        self.arrived.notify_one();
    }

    /// Ends when there may be news. It can end early, but misses none that came since it last ended.
    pub async fn wait(&self) {
        self.arrived.notified().await;
    }
}

/// The readers to tell of a partition's next change. Each is told once, and must then ask again.
#[derive(Default)]
pub struct Watchers(Vec<(Weak<Watch>, usize)>);

impl Watchers {
    pub fn add(&mut self, watch: &Arc<Watch>, token: usize) {
        // Sweeping only when the list would grow keeps an idle partition's list short at a constant cost.
        if self.0.len() == self.0.capacity() {
            self.0.retain(|(watch, _)| watch.strong_count() > 0);
            self.0.reserve(self.0.len());
        }
        self.0.push((Arc::downgrade(watch), token));
    }

    pub fn tell(&mut self, hurry: bool) {
        for (watch, token) in self.0.drain(..) {
            if let Some(watch) = watch.upgrade() {
                watch.tell(token, hurry);
            }
        }
    }
}

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

/// Work that ends sooner shows no bar.
const QUIET_TIME: Duration = Duration::from_millis(300);

/// A bar on stderr, if that is a terminal. It clears itself when dropped.
pub struct Progress {
    bar: ProgressBar,
    shown_from: Option<Instant>,
}

impl Progress {
    pub fn new(verb: &'static str) -> Self {
        let bar = ProgressBar::hidden().with_message(verb).with_finish(ProgressFinish::AndClear);
        Self { bar, shown_from: Some(Instant::now() + QUIET_TIME) }
    }

    /// Without a total, `done` counts bytes.
    pub fn show(&mut self, done: u64, total: Option<u64>) {
        if self.shown_from.take_if(|time| *time <= Instant::now()).is_some() {
            let template = if total.is_some() { "{msg} {wide_bar} {percent}%, {eta} left" } else { "{msg} {bytes}" };
            self.bar.set_style(ProgressStyle::with_template(template).expect("the template is valid"));
            self.bar.set_length(total.unwrap_or(u64::MAX));
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.bar.set_position(done);
    }

    pub fn advance(&mut self, amount: u64, total: Option<u64>) {
        self.show(self.bar.position() + amount, total);
    }
}

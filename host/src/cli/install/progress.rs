//! Progress bars, which show only on a terminal and leave nothing behind.

use std::sync::Arc;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::web::Progress;

const TICK: Duration = Duration::from_millis(100);
/// About what one core compiles in a second.
const BYTES_PER_SECOND: f64 = 2e6;

fn bar(template: &str, length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(length).with_style(style.progress_chars("=> ")).with_finish(ProgressFinish::AndClear)
}

/// The bar goes when this is dropped.
pub fn downloading() -> Progress {
    let bar = bar("Downloading [{bar:40}] {bytes}", 0);
    Arc::new(move |done, total| {
        bar.set_length(total.unwrap_or(done.saturating_mul(2)));
        bar.set_position(done);
    })
}

/// The compiler reports no progress, so the bar is an estimate from the size, which slows near its end.
pub async fn compiling<T>(bytes: u64, work: impl Future<Output = T>) -> T {
    const STEPS: u64 = 1000;
    let bar = bar("Compiling   [{bar:40}] {elapsed}", STEPS);
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let expected = bytes as f64 / BYTES_PER_SECOND / (cores as f64).sqrt();
    let mut work = std::pin::pin!(work);
    loop {
        bar.set_position(
            ((1.0 - (-2.0 * bar.elapsed().as_secs_f64() / expected).exp()) * (STEPS - 1) as f64) as u64,
        );
        if let Ok(done) = tokio::time::timeout(TICK, &mut work).await {
            return done;
        }
    }
}

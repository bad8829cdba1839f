//! Work that is done on several threads at once. No thread outlasts its call.

use std::panic;
use std::sync::LazyLock;
use std::thread::{self, ScopedJoinHandle};

pub fn cores() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

pub fn side_by_side<First: Send, Second>(
    first: impl FnOnce() -> First + Send,
    second: impl FnOnce() -> Second,
) -> (First, Second) {
    thread::scope(|scope| {
        let first = scope.spawn(first);
        let second = second();
        (finish(first), second)
    })
}

/// What `work` gives for each item, in their order. A core gets the `smallest_share` of them at least.
pub fn on_each_core<Item: Sync, Answer: Send>(
    items: &[Item],
    smallest_share: usize,
    work: impl Fn(&Item) -> Answer + Sync,
) -> Vec<Answer> {
    if items.len() <= smallest_share {
        return items.iter().map(work).collect();
    }
    let mut shares = items.chunks(items.len().div_ceil(cores()).max(smallest_share));
    let own_share = shares.next().unwrap_or_default();
    thread::scope(|scope| {
        let mut others = Vec::new();
        for share in shares {
            others.push(scope.spawn(|| share.iter().map(&work).collect::<Vec<_>>()));
        }
        let mut answers = Vec::with_capacity(items.len());
        answers.extend(own_share.iter().map(&work));
        for other in others {
            answers.extend(finish(other));
        }
        answers
    })
}

fn finish<Answer>(thread: ScopedJoinHandle<Answer>) -> Answer {
    match thread.join() {
        Ok(answer) => answer,
        Err(cause) => panic::resume_unwind(cause),
    }
}

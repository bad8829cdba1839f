//! Two pieces of work at once, where each mostly waits for a program of its own.

use std::{panic, thread};

pub fn side_by_side<First: Send, Second>(
    first: impl FnOnce() -> First + Send,
    second: impl FnOnce() -> Second,
) -> (First, Second) {
    thread::scope(|scope| {
        let first = scope.spawn(first);
        let second = second();
        match first.join() {
            Ok(first) => (first, second),
            Err(cause) => panic::resume_unwind(cause),
        }
    })
}

//! This process's own memory.

/// Hands freed memory back to the system, which glibc does not do by itself for small blocks.
pub fn release_unused() {
    #[cfg(target_env = "gnu")]
    // SAFETY: the function takes no pointer, and may be called at any time.
    unsafe {
        libc::malloc_trim(0);
    }
}

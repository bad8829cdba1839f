//! This process's own memory. Left alone, glibc keeps the small blocks that are freed.

/// Lets [`release_unused`] reach the memory that other threads allocate from now on.
pub fn keep_releasable() {
    #[cfg(target_env = "gnu")]
    // SAFETY: the function takes no pointer, and may be called at any time.
    unsafe {
        libc::mallopt(libc::M_MXFAST, 0);
    }
}

/// Hands freed memory back to the system.
pub fn release_unused() {
    #[cfg(target_env = "gnu")]
    // SAFETY: the function takes no pointer, and may be called at any time.
    unsafe {
        libc::malloc_trim(0);
    }
}

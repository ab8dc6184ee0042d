//! Work that needs more stack than its thread has.

use std::io;

/// Runs `work` on a thread with this many bytes of stack, and waits for it. A panic is an error.
pub fn with_stack<T: Send>(bytes: usize, work: impl FnOnce() -> T + Send) -> io::Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(bytes);
        let ended = thread.spawn_scoped(scope, work)?.join();
        ended.map_err(|_| io::Error::other("it met a bug in placeguard"))
    })
}

//! Giving memory back to the system.

/// glibc keeps what has been freed for as long as anything beyond it is in use. The allocators of
/// macOS and Windows are left to themselves.
pub fn release_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    glibc::malloc_trim(0);
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "std has no way to trim the heap")]
mod glibc {
    unsafe extern "C" {
        pub safe fn malloc_trim(pad: usize) -> std::ffi::c_int;
    }
}

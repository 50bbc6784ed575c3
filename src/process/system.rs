//! `fork`, signal handlers, accounts and the allocator: the calls for which there is no safe wrapper.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, OsStr, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::Child;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::{io, mem, ptr};

use rustix::process::Pid;

const FORWARDED: [c_int; 6] = [
    libc::SIGHUP,
    libc::SIGINT,
    libc::SIGQUIT,
    libc::SIGTERM,
    libc::SIGUSR1,
    libc::SIGUSR2,
];

/// The child's id. Before it has started: zero, or minus a signal that is waiting for it.
static RECIPIENT: AtomicI32 = AtomicI32::new(0);

/// Gives the new process's id in the parent, and `None` in the new process.
pub fn fork() -> io::Result<Option<Pid>> {
    // An ignored SIGCHLD is inherited, and would make the children's statuses vanish.
    set_action(libc::SIGCHLD, libc::SIG_DFL);
    // SAFETY: `split` is called before any thread starts, so no lock can be held in the copy.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        id => Ok(Pid::from_raw(id)),
    }
}

/// Ignores the signals that are meant for the command.
pub fn ignore_signals() {
    for signal in FORWARDED {
        set_action(signal, libc::SIG_IGN);
    }
}

/// While this lives, signals sent to this process go to a child instead.
pub struct Forwarding {
    previous: [libc::sighandler_t; FORWARDED.len()],
}

impl Forwarding {
    /// Call before the child starts, so that no signal falls in between.
    pub fn begin() -> Self {
        let previous = FORWARDED.map(|signal| {
            let previous = set_action(signal, forward as *const () as libc::sighandler_t);
            // Under `nohup`, the child must inherit the signal as ignored.
            if previous == libc::SIG_IGN {
                set_action(signal, previous);
            }
            previous
        });
        Self { previous }
    }

    /// Names the child, and sends it a signal that came early.
    pub fn to(&self, child: &Child) {
        let child = child.id().cast_signed();
        let waiting = -RECIPIENT.swap(child, SeqCst);
        if waiting > 0 {
            send(child, waiting);
        }
    }
}

impl Drop for Forwarding {
    fn drop(&mut self) {
        for (signal, action) in FORWARDED.into_iter().zip(self.previous) {
            set_action(signal, action);
        }
    }
}

extern "C" fn forward(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: under SA_SIGINFO the kernel passes a valid record, with a sender for these signals.
    let from_kernel = unsafe { (*info).si_code > 0 && (*info).si_pid() == 0 };
    // A terminal's keys signal the whole group, and a second Ctrl-C often means "quit at once".
    let from_keyboard = from_kernel && matches!(signal, libc::SIGINT | libc::SIGQUIT);
    match RECIPIENT.load(SeqCst) {
        ..=0 => RECIPIENT.store(-signal, SeqCst),
        _ if from_keyboard => {}
        child => send(child, signal),
    }
}

fn send(child: libc::pid_t, signal: c_int) {
    // SAFETY: `kill` touches no memory, and may be called from a signal handler.
    unsafe { libc::kill(child, signal) };
}

/// Gives the action that was in place.
fn set_action(signal: c_int, handler: libc::sighandler_t) -> libc::sighandler_t {
    // SAFETY: all zeros is a valid `sigaction`, and the only handler, `forward`, is signal-safe.
    unsafe {
        let (mut action, mut previous): (libc::sigaction, libc::sigaction) = mem::zeroed();
        action.sa_sigaction = handler;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
        libc::sigaction(signal, ptr::from_ref(&action), &raw mut previous);
        previous.sa_sigaction
    }
}

/// The user id, group id and home of the account with this name.
pub fn account(name: &str) -> Option<(u32, u32, PathBuf)> {
    let name = CString::new(name).ok()?;
    // SAFETY: the record stays valid until the next look-up, and no other thread makes one.
    unsafe {
        let record = libc::getpwnam(name.as_ptr()).as_ref()?;
        let home = OsStr::from_bytes(CStr::from_ptr(record.pw_dir).to_bytes());
        Some((record.pw_uid, record.pw_gid, home.into()))
    }
}

/// Has freed memory kept for the next message, until [`release_freed_memory`]. By itself glibc gives
/// back small blocks so eagerly that each message faults them in again, and never gives back the
/// large ones of other threads. Call it before any thread starts.
pub fn keep_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for (setting, value) in [
        (libc::M_ARENA_MAX, 1),
        (libc::M_MMAP_THRESHOLD, 8 << 20),
        (libc::M_TRIM_THRESHOLD, 32 << 20),
    ] {
        // SAFETY: it takes no pointer, and refuses a value that it cannot use.
        unsafe { libc::mallopt(setting, value) };
    }
}

/// Gives freed memory back to the system.
pub fn release_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, and locks each arena as `free` does.
    unsafe {
        libc::malloc_trim(0);
    }
}

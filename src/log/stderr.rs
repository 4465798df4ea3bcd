//! Writes lines to standard error without ever being stuck behind its reader.
//!
//! A line goes out at once where that can't block. Otherwise it joins a short backlog, which a thread
//! of ours writes out.

use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::os::{self, Owner, Room};

const MAX_BACKLOG_LINES: usize = 256;
/// The line that starts a backlog waits this long, so that a crash straight after it doesn't lose it.
const FIRST_LINE_TIMEOUT: Duration = Duration::from_millis(20);
const FLUSH_TIMEOUT: Duration = Duration::from_millis(200);
const ROOM_POLL_INTERVAL: Duration = Duration::from_millis(20);

static BACKLOG: Mutex<Backlog> =
    Mutex::new(Backlog { lines: VecDeque::new(), dropped: 0, writer: Owner::nobody() });
static EMPTIED: Condvar = Condvar::new();

/// The lines that wait until standard error can take them.
struct Backlog {
    lines: VecDeque<String>,
    /// The number of lines that did not fit. The oldest are dropped first, since the last ones say where the
    /// captures are.
    dropped: u64,
    /// The process in which the writing thread runs. A forked child inherits the lines, but no thread.
    writer: Owner,
}

impl Backlog {
    fn has_writer(&self) -> bool {
        self.writer.is_this_process()
    }

    fn take_line(&mut self) -> Option<String> {
        match std::mem::take(&mut self.dropped) {
            0 => self.lines.pop_front(),
            count => Some(format!(
                "vkshutter: {count} lines are left out here, because standard error was not being read\n"
            )),
        }
    }
}

/// Gives up after a timeout. The lock is held only briefly, unless a fork or a signal handler has interrupted
/// its holder.
fn lock() -> Option<MutexGuard<'static, Backlog>> {
    BACKLOG.try_lock_for(FLUSH_TIMEOUT)
}

pub fn write(line: String) {
    let Some(mut backlog) = lock() else { return };
    if backlog.has_writer() {
        if backlog.lines.len() == MAX_BACKLOG_LINES {
            backlog.lines.pop_front();
            backlog.dropped += 1;
        }
        backlog.lines.push_back(line);
    } else if os::stderr_room(line.len()) == Room::Now {
        drop(backlog);
        os::write_stderr(&line);
    } else if os::spawn("vkshutter-log", write_backlog).is_ok() {
        *backlog = Backlog { lines: [line].into(), dropped: 0, writer: Owner::this_process() };
        EMPTIED.wait_for(&mut backlog, FIRST_LINE_TIMEOUT);
    }
}

/// Gives a slow reader a moment to take the backlog, before the process ends.
pub fn flush() {
    if let Some(mut backlog) = lock() {
        EMPTIED.wait_while_for(&mut backlog, |backlog| backlog.has_writer(), FLUSH_TIMEOUT);
    }
}

fn write_backlog() {
    let mut backlog = BACKLOG.lock();
    while let Some(line) = backlog.take_line() {
        MutexGuard::unlocked(&mut backlog, || {
            while os::stderr_room(line.len()) == Room::None {
                std::thread::sleep(ROOM_POLL_INTERVAL);
            }
            os::write_stderr(&line);
        });
    }
    backlog.writer = Owner::nobody();
    EMPTIED.notify_all();
}

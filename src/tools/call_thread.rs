//! A thread that makes the calls into a vendor's library, so that a call which stalls can't hang the program.

use std::sync::Arc;
use std::thread::Thread;
use std::time::Duration;

use parking_lot::{Condvar, MappedMutexGuard, Mutex, MutexGuard};

use crate::guard::guard;
use crate::os::{self, Owner};

/// The state through which a call thread and those who wait for it exchange requests and results.
#[derive(Default)]
pub struct Exchange<S> {
    inner: Mutex<Inner<S>>,
    changed: Condvar,
}

#[derive(Default)]
struct Inner<S> {
    state: S,
    /// The call thread has ended, so nothing more will be posted.
    is_closed: bool,
}

impl<S> Exchange<S> {
    /// Gives access to the state, and wakes nobody. The guard must not be held across a vendor's call.
    pub fn lock(&self) -> MappedMutexGuard<'_, S> {
        MutexGuard::map(self.inner.lock(), |inner| &mut inner.state)
    }

    /// Changes the state, and wakes those who wait for it.
    pub fn post<T>(&self, change: impl FnOnce(&mut S) -> T) -> T {
        let result = change(&mut self.lock());
        self.changed.notify_all();
        result
    }

    /// Returns the state once it `is_ready`, the timeout has passed, or the exchange's own thread has ended.
    pub fn wait(&self, timeout: Duration, is_ready: fn(&S) -> bool) -> MappedMutexGuard<'_, S> {
        let mut inner = self.inner.lock();
        let is_pending = |inner: &mut Inner<S>| !is_ready(&inner.state) && !inner.is_closed;
        self.changed.wait_while_for(&mut inner, is_pending, timeout);
        MutexGuard::map(inner, |inner| &mut inner.state)
    }

    fn close(&self) {
        self.inner.lock().is_closed = true;
        self.changed.notify_all();
    }
}

/// A handle to a thread that calls a vendor. Every wait for it has a timeout.
///
/// Dropping the handle leaves the thread running, since a stalled call can't be interrupted.
pub struct CallThread<S> {
    pub exchange: Arc<Exchange<S>>,
    thread: Thread,
    owner: Owner,
}

impl<S: Default + Send + 'static> CallThread<S> {
    /// Runs `calls` on a new thread called `name`. The error is for the user, and names the `vendor`.
    pub fn spawn(
        name: &str,
        vendor: &str,
        calls: impl FnOnce(&Exchange<S>) + Send + 'static,
    ) -> Result<Self, String> {
        let exchange = Arc::new(Exchange::default());
        let theirs = exchange.clone();
        let thread = os::spawn(name, move || {
            guard(|| calls(&theirs));
            theirs.close();
        })
        .map_err(|error| format!("no thread could be started for {vendor}: {error}"))?;
        Ok(Self { exchange, thread: thread.thread().clone(), owner: Owner::this_process() })
    }

    /// Returns false in a forked child, which has the handle but not the thread.
    pub fn is_in_this_process(&self) -> bool {
        self.owner.is_this_process()
    }

    /// Wakes the thread if it has parked itself.
    pub fn unpark(&self) {
        self.thread.unpark();
    }

    /// Returns whether the thread has made its last call, or has panicked.
    pub fn has_ended(&self) -> bool {
        self.exchange.inner.lock().is_closed
    }

    /// Returns once the thread has ended, or the timeout has passed.
    pub fn wait_for_end(&self, timeout: Duration) {
        drop(self.exchange.wait(timeout, |_| false));
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;
    use std::time::Instant;

    use super::*;

    const LONG: Duration = Duration::from_secs(60);

    #[test]
    fn a_stalled_call_times_out_and_its_late_result_still_arrives() {
        let (release, released) = mpsc::channel::<()>();
        let thread = CallThread::<Option<u32>>::spawn("test", "a test", move |exchange| {
            let _ = released.recv();
            exchange.post(|result| *result = Some(7));
        })
        .unwrap();
        assert_eq!(*thread.exchange.wait(Duration::from_millis(5), Option::is_some), None);
        assert!(thread.is_in_this_process() && !thread.has_ended());
        drop(release);
        assert_eq!(*thread.exchange.wait(LONG, Option::is_some), Some(7));
    }

    #[test]
    fn a_thread_that_panics_ends_the_wait() {
        let thread = CallThread::<Option<u32>>::spawn("test", "a test", |_| panic!()).unwrap();
        let start = Instant::now();
        assert_eq!(*thread.exchange.wait(LONG, Option::is_some), None);
        assert!(thread.has_ended() && start.elapsed() < LONG);
    }
}

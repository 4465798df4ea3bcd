//! GPUPerfAPI's sessions: one to ask about counters, and one for each counted command buffer.

use std::ffi::{CStr, CString, c_char};
use std::sync::Arc;

use super::catalogue;
use super::formula::Group;
use super::library::{Context, Failure, Getter, Id, Library, Table};
use crate::counters::clock_lock::{ClockLock, Share};
use crate::gpu::VendorQueries;
use crate::model::Counter;
use crate::track::{MISSING, Problem};
use crate::vk;

const DISCRETE_COUNTERS: u32 = 0;
const PRIMARY: u32 = 1;

/// One of the library's sessions, which is deleted when this is dropped.
pub struct Session {
    library: &'static Library,
    id: Id,
}

impl Session {
    pub fn new(Context { library, id: context }: Context) -> Result<Self, Failure> {
        let mut id = 0;
        library.with(|gpa| {
            // SAFETY: the context is open.
            unsafe { (gpa.create_session)(context, DISCRETE_COUNTERS, &mut id) }.check()
        })?;
        Ok(Self { library, id })
    }

    /// Lists the library's own counters. The hardware's follow them by the thousand, and have `_` in their names.
    pub fn counters(&self) -> Result<Vec<Counter>, Failure> {
        // SAFETY: the session is live, each index is in range, and the texts are C strings.
        self.library.with(|gpa| unsafe {
            let mut count = 0;
            (gpa.get_num_counters)(self.id, &mut count).check()?;
            let describe = |index| {
                let number = |get: Getter<u32>| {
                    let mut number = 0;
                    get(self.id, index, &mut number).check().map(|()| number)
                };
                let text = |get: Getter<*const c_char>| {
                    let mut text = c"".as_ptr();
                    get(self.id, index, &mut text).check()?;
                    Ok(CStr::from_ptr(text).to_string_lossy().into_owned())
                };
                let texts = [
                    text(gpa.get_counter_name)?,
                    text(gpa.get_counter_group)?,
                    text(gpa.get_counter_description)?,
                ];
                let data_type = number(gpa.get_counter_data_type)?;
                Ok(catalogue::describe(texts, data_type, number(gpa.get_counter_usage_type)?))
            };
            let is_own =
                |one: &Result<Counter, _>| one.as_ref().map_or(true, |one| !one.name.contains('_'));
            (0..count).map(describe).take_while(is_own).collect()
        })
    }

    pub fn index_of(&self, name: &str) -> Option<u32> {
        let (name, mut index) = (CString::new(name).ok()?, 0);
        let found = self.library.with(|gpa| {
            // SAFETY: the session is live, and the name is a C string.
            unsafe { (gpa.get_counter_index)(self.id, name.as_ptr(), &mut index) }.check()
        });
        found.ok().map(|()| index)
    }

    pub fn is_one_pass(&mut self, indices: &[u32]) -> bool {
        self.library.with(|gpa| self.enable(gpa, indices)).is_ok_and(|passes| passes == 1)
    }

    /// Enables only these counters, and returns how many counter passes they take. Results come in the order of
    /// `indices`.
    fn enable(&self, gpa: &Table, indices: &[u32]) -> Result<u32, Failure> {
        let mut passes = 0;
        // SAFETY: the session is live and not begun.
        unsafe {
            (gpa.disable_all_counters)(self.id).check()?;
            indices.iter().try_for_each(|&at| (gpa.enable_counter)(self.id, at).check())?;
            (gpa.get_pass_count)(self.id, &mut passes).check().map(|()| passes)
        }
    }

    /// Gives the session its one command list, and ends it before that has any samples.
    ///
    /// A context has one active session at a time, which on Windows holds a mutex of the thread that began it.
    /// Command buffers are recorded side by side, and may never be ended or submitted, so none can keep its session
    /// active or share one with another. A session of one counter pass lets its list go on after its end, and gives
    /// results once the list has ended and run.
    unsafe fn attach(&self, indices: &[u32], buffer: vk::CommandBuffer) -> Result<Id, Failure> {
        // SAFETY: the session is live and not yet begun, and the command buffer is recording.
        self.library.with(|gpa| unsafe {
            let mut list = 0;
            self.enable(gpa, indices)?;
            (gpa.begin_session)(self.id).check()?;
            let begun = (gpa.begin_command_list)(self.id, 0, buffer, PRIMARY, &mut list).check();
            let ended = (gpa.end_session)(self.id).check();
            if ended.is_err() {
                let _ = (gpa.abort_session)(self.id).check();
            }
            begun.and(ended).map(|()| list)
        })
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // SAFETY: the session is not active, and its buffer will not run again.
        let _ = self.library.with(|gpa| unsafe { (gpa.delete_session)(self.id) }.check());
    }
}

/// The samples of one recording of a command buffer, with one for each segment.
pub struct Samples {
    context: Context,
    group: Arc<Group>,
    clock_lock: Option<Arc<ClockLock>>,
    /// This is taken for the first segment.
    clock_share: Option<Share>,
    buffer: vk::CommandBuffer,
    /// The session is created for the first segment. It stays even after a failure, since the command buffer may
    /// refer to it.
    session: Option<Session>,
    list: Option<Id>,
    count: u32,
    has_failed: bool,
    submissions: u32,
}

impl Samples {
    pub fn new(
        context: Context,
        group: Arc<Group>,
        clock_lock: Option<Arc<ClockLock>>,
        buffer: vk::CommandBuffer,
    ) -> Self {
        let (session, list) = (None, None);
        Self {
            context,
            group,
            clock_lock,
            clock_share: None,
            buffer,
            session,
            list,
            count: 0,
            has_failed: false,
            submissions: 0,
        }
    }

    unsafe fn begin_sample(&mut self) -> Result<(), Failure> {
        // SAFETY: the command buffer is recording, and the list belongs to a session that `self` keeps alive.
        unsafe {
            let list = match self.list {
                Some(list) => list,
                None => {
                    let session = self.session.insert(Session::new(self.context)?);
                    *self.list.insert(session.attach(&self.group.inputs, self.buffer)?)
                }
            };
            self.context.library.with(|gpa| (gpa.begin_sample)(self.count, list).check())
        }
    }

    fn on_list(&mut self, call: impl FnOnce(&Table, Id) -> Result<(), Failure>) {
        if let Some(list) = self.list {
            self.has_failed |= self.context.library.with(|gpa| call(gpa, list)).is_err();
        }
    }
}

impl VendorQueries for Samples {
    unsafe fn begin_segment(&mut self, _: u32) -> Result<(), Problem> {
        if let Some(lock) = self.clock_lock.as_ref().filter(|_| self.clock_share.is_none()) {
            self.clock_share = Some(lock.share()?);
        }
        // SAFETY: a segment is begun only while the command buffer is recording.
        self.has_failed = self.has_failed || unsafe { self.begin_sample() }.is_err();
        if self.has_failed {
            return Err(Problem::GpaRefused);
        }
        self.count += 1;
        Ok(())
    }

    unsafe fn end_segment(&mut self) {
        // SAFETY: the buffer is recording, and has a sample open.
        self.on_list(|gpa, list| unsafe { (gpa.end_sample)(list) }.check());
    }

    unsafe fn finish(&mut self) {
        // SAFETY: the buffer is recording.
        self.on_list(|gpa, list| unsafe { (gpa.end_command_list)(list) }.check());
    }

    unsafe fn rewind(&mut self) {
        self.submissions = self.submissions.saturating_add(1);
        self.clock_share.take_if(|_| self.submissions > 1);
    }

    fn read(&mut self, values: &mut [u64]) -> Result<(), Problem> {
        let session = match &self.session {
            _ if self.has_failed => return Err(Problem::GpaRefused),
            None => return Ok(()),
            // The library keeps the first results that it reads, for good.
            Some(_) if self.submissions > 1 => return Err(Problem::GpaRanBefore),
            Some(session) => session,
        };
        // SAFETY: the session is live, and `results` has room for a sample.
        let read = session.library.with(|gpa| unsafe {
            // Asking for a result that is not there would wait for 5 s.
            if (gpa.is_session_complete)(session.id).check().is_err() {
                return Ok(());
            }
            let mut results = vec![0; self.group.inputs.len()];
            (0..).zip(values.chunks_mut(self.group.width())).try_for_each(|(sample, row)| {
                (gpa.get_sample_result)(
                    session.id,
                    sample,
                    size_of_val(&*results),
                    results.as_mut_ptr(),
                )
                .check()
                .map(|()| self.group.evaluate(&results, row))
            })
        });
        // A later execution gives no values, so it needs no pinned clocks.
        self.clock_share = None;
        read.map_err(|_| {
            values.fill(MISSING);
            Problem::GpaRefused
        })
    }
}

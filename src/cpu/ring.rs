//! A ring buffer of one thread's records. The writer never waits. It overwrites the oldest records, and
//! a reader that was too slow finds that out afterwards.

use std::cell::Cell;
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64, Ordering, fence};

use super::Call;
use crate::os;

/// A ring takes 512 KB, but each memory page is touched only when it is first written.
const SLOTS: u64 = 1 << 14;
/// A slot of text has a tag, so that a reader can start anywhere, and this many bytes.
const TEXT_BYTES: usize = 24;
pub const MAX_TEXT_LENGTH: usize = 10 * TEXT_BYTES;
/// A writer fills at most this many slots before it advances the head.
const MAX_UNPUBLISHED: u64 = 1 + (MAX_TEXT_LENGTH / TEXT_BYTES) as u64;
/// The thread's name is written again this often, so that a reader that starts late still finds it.
const SLOTS_PER_NAME: u64 = 2048;

type Slot = [u64; 4];

/// One entry of a ring. Some kinds are followed by text.
#[derive(Clone, Copy)]
pub enum Record {
    Call {
        call: &'static Call,
        begin_ns: u64,
        end_ns: u64,
    },
    /// The text is the scope's name. The token is also the time, in ticks.
    ScopeBegin {
        token: u64,
        colour: u32,
        group: u64,
    },
    ScopeEnd {
        token: u64,
        ticks: u64,
    },
    /// The text is the thread's name.
    Thread,
}

const TEXT: u8 = 0;
const CALL: u8 = 1;
const SCOPE_BEGIN: u8 = 2;
const SCOPE_END: u8 = 3;
const THREAD: u8 = 4;

/// The records of one thread. A ring is never freed: when its thread ends, another takes it over.
pub struct Ring {
    /// How many slots were ever written.
    head: AtomicU64,
    thread: AtomicU32,
    is_taken: AtomicBool,
    slots: Box<[[AtomicU64; 4]; SLOTS as usize]>,
    next: AtomicPtr<Ring>,
}

static NEWEST: AtomicPtr<Ring> = AtomicPtr::new(ptr::null_mut());

thread_local! {
    static OWN: Cell<Option<&'static Ring>> = const { Cell::new(None) };
    /// This is separate from `OWN`, which is quicker to access because it has no destructor.
    static RELEASE: ReleaseOnThreadExit = const { ReleaseOnThreadExit };
}

struct ReleaseOnThreadExit;

impl Drop for ReleaseOnThreadExit {
    fn drop(&mut self) {
        OWN.take().inspect(|ring| ring.is_taken.store(false, Ordering::Release));
    }
}

/// Runs `work` on the calling thread's ring. Returns `None` on a thread that is ending.
#[inline(always)]
pub fn with_ring<T>(work: impl FnOnce(&Ring) -> T) -> Option<T> {
    OWN.get().or_else(take_ring).map(work)
}

#[cold]
fn take_ring() -> Option<&'static Ring> {
    RELEASE.try_with(|_| {}).ok()?;
    let spare = all().find(|ring| !ring.is_taken.swap(true, Ordering::Acquire));
    let ring = spare.unwrap_or_else(Ring::add);
    ring.write_thread_name();
    OWN.set(Some(ring));
    Some(ring)
}

pub fn all() -> impl Iterator<Item = &'static Ring> {
    // SAFETY: rings are whole before they are linked, and never freed.
    let follow = |link: &AtomicPtr<Ring>| unsafe { link.load(Ordering::Acquire).as_ref() };
    std::iter::successors(follow(&NEWEST), move |ring| follow(&ring.next))
}

impl Ring {
    fn add() -> &'static Self {
        let ring = Box::leak(Box::new(Self {
            head: AtomicU64::new(0),
            thread: AtomicU32::new(0),
            is_taken: AtomicBool::new(true),
            // SAFETY: zeroes are valid atomics.
            slots: unsafe { Box::new_zeroed().assume_init() },
            next: AtomicPtr::default(),
        }));
        let ring = &*ring;
        NEWEST.update(Ordering::AcqRel, Ordering::Acquire, |newest| {
            ring.next.store(newest, Ordering::Release);
            ptr::from_ref(ring).cast_mut()
        });
        ring
    }

    pub fn thread(&self) -> u32 {
        self.thread.load(Ordering::Relaxed)
    }

    #[inline(always)]
    pub fn write(&self, record: Record, text: &[u8]) {
        let (from, to) = self.append(record, text);
        if from / SLOTS_PER_NAME != to / SLOTS_PER_NAME {
            self.write_thread_name();
        }
    }

    #[cold]
    fn write_thread_name(&self) {
        let (id, name) = os::this_thread();
        self.thread.store(id as u32, Ordering::Relaxed);
        self.append(Record::Thread, name.as_bytes());
    }

    /// Writes a record, and returns the head before and after it.
    #[inline(always)]
    fn append(&self, record: Record, text: &[u8]) -> (u64, u64) {
        let text = &text[..text.len().min(MAX_TEXT_LENGTH)];
        let (tag, a, b, c) = match record {
            Record::Call { call, begin_ns, end_ns } => {
                (CALL, begin_ns, end_ns, ptr::from_ref(call).expose_provenance() as u64)
            }
            Record::ScopeBegin { token, colour, group } => {
                (SCOPE_BEGIN, token, group, colour.into())
            }
            Record::ScopeEnd { token, ticks } => (SCOPE_END, token, ticks, 0),
            Record::Thread => (THREAD, 0, 0, 0),
        };
        let from = self.head.load(Ordering::Relaxed);
        let mut head = from;
        let mut put = |slot: Slot| {
            let place = &self.slots[(head % SLOTS) as usize];
            place.iter().zip(slot).for_each(|(place, word)| place.store(word, Ordering::Relaxed));
            head += 1;
        };
        // A reader that sees these slots must also see the head that they follow.
        fence(Ordering::Release);
        put([u64::from(tag) | (text.len() as u64) << 8 | u64::from(self.thread()) << 32, a, b, c]);
        for start in (0..text.len()).step_by(TEXT_BYTES) {
            put([TEXT.into(), word(text, start), word(text, start + 8), word(text, start + 16)]);
        }
        self.head.store(head, Ordering::Release);
        (from, head)
    }

    /// Calls `see` with each record from `cursor` on, with its thread and its text. Returns whether
    /// none was lost.
    pub fn read(&self, cursor: &mut u64, mut see: impl FnMut(u32, Record, &[u8])) -> bool {
        let head = self.head.load(Ordering::Acquire);
        let first = head.saturating_sub(SLOTS).max(*cursor);
        let load = |at: u64| {
            self.slots[(at % SLOTS) as usize].each_ref().map(|word| word.load(Ordering::Relaxed))
        };
        let copied: Vec<Slot> = (first..head).map(load).collect();
        fence(Ordering::Acquire);
        let intact = (self.head.load(Ordering::Relaxed) + MAX_UNPUBLISHED).saturating_sub(SLOTS);
        let is_whole = intact <= std::mem::replace(cursor, head);

        let slots = copied.get(intact.saturating_sub(first) as usize..).unwrap_or_default();
        let mut text = Vec::new();
        for record in slots.chunk_by(|_, next| next[0] as u8 == TEXT) {
            let [header, a, b, c] = record[0];
            text.clear();
            text.extend(
                record[1..].iter().flat_map(|slot| &slot[1..]).flat_map(|word| word.to_le_bytes()),
            );
            text.truncate((header >> 8) as u8 as usize);
            let record = match header as u8 {
                CALL => Record::Call {
                    // SAFETY: the slot is intact, so this is the `&'static Call` that was written.
                    call: unsafe { &*ptr::with_exposed_provenance(c as usize) },
                    begin_ns: a,
                    end_ns: b,
                },
                SCOPE_BEGIN => Record::ScopeBegin { token: a, group: b, colour: c as u32 },
                SCOPE_END => Record::ScopeEnd { token: a, ticks: b },
                THREAD => Record::Thread,
                _ => continue,
            };
            see((header >> 32) as u32, record, &text);
        }
        is_whole
    }
}

/// Packs up to eight bytes from `start` on, the first lowest. Copying them to a buffer first would cost
/// as much as all the rest of a scope.
#[inline(always)]
fn word(text: &[u8], start: usize) -> u64 {
    let rest = text.get(start..).unwrap_or_default();
    match (rest.first_chunk(), text.last_chunk()) {
        (Some(&bytes), _) => u64::from_le_bytes(bytes),
        (None, Some(&last)) => u64::from_le_bytes(last).unbounded_shr(64 - 8 * rest.len() as u32),
        (None, None) => rest.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A scope whose name and group both follow from its number.
    fn write_scope(ring: &Ring, token: u64) {
        let name = token.to_string().repeat(token as usize % 20);
        ring.write(Record::ScopeBegin { token, colour: 0, group: !token }, name.as_bytes());
    }

    fn read_scopes(ring: &Ring, cursor: &mut u64, tokens: &mut Vec<u64>) -> bool {
        ring.read(cursor, |_, record, text| {
            if let Record::ScopeBegin { token, group, .. } = record {
                assert_eq!(
                    (group, text),
                    (!token, token.to_string().repeat(token as usize % 20).as_bytes())
                );
                tokens.push(token);
            }
        })
    }

    #[test]
    fn a_reader_that_keeps_up_gets_everything_and_a_slow_one_is_told() {
        let (ring, mut cursor, mut tokens) = (Ring::add(), 0, Vec::new());
        for token in 0..20_000 {
            write_scope(ring, token);
            assert!(token % 1000 != 999 || read_scopes(ring, &mut cursor, &mut tokens));
        }
        assert!(tokens.drain(..).eq(0..20_000));
        assert!(!read_scopes(ring, &mut 0, &mut tokens));
        assert!(tokens.iter().copied().eq(tokens[0]..20_000) && tokens.len() > 3000);
    }

    #[test]
    fn a_reader_never_sees_a_record_that_is_half_overwritten() {
        let (ring, mut cursor, mut tokens) = (Ring::add(), 0, Vec::new());
        let writer =
            std::thread::spawn(move || (0..100_000).for_each(|token| write_scope(ring, token)));
        while !writer.is_finished() {
            read_scopes(ring, &mut 0, &mut Vec::new());
            read_scopes(ring, &mut cursor, &mut tokens);
        }
        assert!(tokens.is_sorted());
    }
}

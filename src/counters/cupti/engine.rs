//! The thread that makes all of one device's calls into CUPTI.

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::catalog::Catalog;
use super::history::{self, History, Layout};
use super::host::Chip;
use super::library::Cupti;
use super::passes::{self, Pass};
use super::stream::{Stream, StreamError};
use crate::log::log;
use crate::model::Unavailable;
use crate::os;

const READ_INTERVAL: Duration = Duration::from_millis(2);
const RETRY_INTERVAL: Duration = Duration::from_secs(1);
/// Falling behind this soon after starting shows too short an interval, and not a passing stall.
const SOON_NS: u64 = 2_000_000_000;
const MAX_SLOWNESS: u64 = 32;

const FAILED: &str = "some samples have no counters, because CUPTI failed; the log says why";
const CLOCK_WAS_SET: &str = "some samples have no counters, because the system's clock was set";

pub struct SamplerConfig {
    pub path: Option<PathBuf>,
    pub uuid: [u8; 16],
    /// Whether the default counters are sure to be the ones chosen.
    pub is_default: bool,
}

/// What the thread and those who wait for it tell each other.
#[derive(Default)]
pub struct Handshake {
    pub catalog: Option<Result<Arc<Catalog>, Unavailable>>,
    pub chosen: Option<Vec<usize>>,
    /// The passes, and warnings.
    pub arranged: Option<(Vec<Arc<Layout>>, Vec<String>)>,
    /// It has started sampling, or failed to, since it last stopped.
    pub has_tried: bool,
    pub has_ended: bool,
}

/// Whoever gives the thread something to do unparks it.
#[derive(Default)]
pub struct Shared {
    pub mail: Mutex<Handshake>,
    pub has_mail: Condvar,
    pub holds: AtomicUsize,
    pub is_closing: AtomicBool,
    /// The pass that is wanted.
    pub pass: AtomicUsize,
    /// While it samples, the time from which samples are still to come. Otherwise 0.
    pub pending_from_ns: AtomicU64,
    pub history: Mutex<History>,
}

impl Shared {
    pub fn post(&self, write: impl FnOnce(&mut Handshake)) {
        write(&mut self.mail.lock());
        self.has_mail.notify_all();
    }

    fn is_open(&self) -> bool {
        !self.is_closing.load(Ordering::Relaxed)
    }
}

struct Engine<'a> {
    shared: &'a Shared,
    /// Kept between holds, as a capture gives too little notice to make it again.
    stream: Option<Stream>,
    passes: Vec<Rc<Pass>>,
    chip: Chip,
    slowness: u64,
    has_complained: bool,
}

/// `opened` is called once CUPTI has been through all its first uses.
pub fn run(shared: &Shared, order: &SamplerConfig, opened: fn()) {
    let started_ns = os::now_ns();
    let outcome = Engine::open(shared, order);
    opened();
    log!(Debug, "CUPTI took {} ms to open", (os::now_ns() - started_ns) / 1_000_000);
    let (mut engine, catalog) = match outcome {
        Ok(both) => both,
        Err(why) => {
            log!(Debug, "CUPTI is not used, because {why}");
            return shared.post(|mail| mail.catalog = Some(Err(why)));
        }
    };
    shared.post(|mail| mail.catalog = Some(Ok(catalog.clone())));
    while shared.is_open() {
        let chosen = shared.mail.lock().chosen.take();
        if let Some(chosen) = chosen {
            let arranged = engine.arrange(&catalog, &chosen);
            shared.post(|mail| mail.arranged = Some(arranged));
        }
        match engine.step() {
            Ok(true) => thread::park_timeout(READ_INTERVAL),
            Ok(false) => thread::park(),
            Err(trouble) => engine.recover(trouble),
        }
    }
}

impl<'a> Engine<'a> {
    /// Samples the default counters for a moment: only that shows whether this user may, and
    /// whether the GPU is free.
    fn open(
        shared: &'a Shared,
        order: &SamplerConfig,
    ) -> Result<(Self, Arc<Catalog>), Unavailable> {
        let cupti = Cupti::get(order.path.as_deref())?;
        let chip = Chip::new(&cupti.api, cupti.device_index(order.uuid)?)?;
        let mut catalog = Catalog::read(&chip)?;
        let mut defaults = catalog.candidates();
        let counters = defaults.iter().map(|&place| catalog.counters[place].clone()).collect();
        let pass = passes::arrange(&chip, counters).0.into_iter().next().map(Rc::new).ok_or_else(
            || {
                Unavailable::new(
                    "CUPTI has none of the usual counters for this GPU",
                    "use a newer CUPTI",
                )
            },
        )?;
        defaults.retain(|&place| pass.layout.columns.contains(&catalog.counters[place]));
        catalog.defaults = defaults;

        let mut stream = Stream::new(&chip, &pass, 1)?;
        stream.start()?;
        if let Err(StreamError::Failed(failure)) = stream.read() {
            return Err(failure.into());
        }
        stream.stop()?;
        let (stream, passes) =
            if order.is_default { (Some(stream), vec![pass]) } else { (None, Vec::new()) };
        Ok((
            Self { shared, stream, passes, chip, slowness: 1, has_complained: false },
            Arc::new(catalog),
        ))
    }

    fn arrange(&mut self, catalog: &Catalog, chosen: &[usize]) -> (Vec<Arc<Layout>>, Vec<String>) {
        let mut warnings = Vec::new();
        if self.passes.is_empty() || chosen != catalog.defaults {
            let counters = chosen.iter().map(|&place| catalog.counters[place].clone()).collect();
            let passes;
            (passes, warnings) = passes::arrange(&self.chip, counters);
            self.passes = passes.into_iter().map(Rc::new).collect();
        }
        // Here the device's creation waits for it, so that an early frame is not missed.
        if let Err(StreamError::Failed(failure)) = self.step() {
            warnings.push(format!(
                "CUPTI's counters are absent, because {}",
                Unavailable::from(failure)
            ));
            self.passes.clear();
        }
        (self.passes.iter().map(|pass| pass.layout.clone()).collect(), warnings)
    }

    /// Brings the GPU into line with what is wanted, and says whether it is sampling.
    fn step(&mut self) -> Result<bool, StreamError> {
        let shared = self.shared;
        self.read()?;
        let wanted = self.passes.get(shared.pass.load(Ordering::Relaxed)).cloned();
        if self.stream.as_ref().map(|stream| Rc::as_ptr(&stream.pass))
            != wanted.as_ref().map(Rc::as_ptr)
        {
            // A sampler that is given a second config completes no more samples.
            self.abandon_stream(history::NOT_RUNNING);
            self.stream =
                wanted.map(|pass| Stream::new(&self.chip, &pass, self.slowness)).transpose()?;
        }
        let Some(stream) = &mut self.stream else { return Ok(false) };
        let is_held = shared.holds.load(Ordering::Relaxed) > 0;
        match (is_held, stream.running_since_ns()) {
            (true, None) => {
                let asked_ns = os::now_ns();
                shared.pending_from_ns.store(asked_ns, Ordering::Release);
                stream.start()?;
                shared.post(|mail| mail.has_tried = true);
                let (took, interval) =
                    ((os::now_ns() - asked_ns) / 1000, stream.interval_ns / 1000);
                log!(Debug, "CUPTI took {took} µs to start, and samples every {interval} µs");
            }
            (false, Some(_)) => {
                // Each frame keeps a hold until it has been read.
                *shared.history.lock() = History::default();
                shared.pending_from_ns.store(0, Ordering::Release);
                shared.post(|mail| mail.has_tried = false);
                stream.stop()?;
            }
            _ => {}
        }
        Ok(is_held)
    }

    fn read(&mut self) -> Result<(), StreamError> {
        let Some(stream) = &mut self.stream else { return Ok(()) };
        let (batch, layout) = (stream.read()?, &stream.pass.layout);
        let mut history = self.shared.history.lock();
        for (time_ns, values) in batch.times_ns.iter().zip(batch.values.chunks(layout.rules.len()))
        {
            history.add(layout, time_ns.clone(), values);
        }
        if let Some(last) = batch.times_ns.last() {
            // How a sample is divided depends on the one after it.
            self.shared.pending_from_ns.store(last.start, Ordering::Release);
        }
        Ok(())
    }

    fn abandon_stream(&mut self, why: &'static str) {
        if self.stream.is_some() || why == FAILED {
            self.shared.history.lock().interrupt(why);
        }
        self.shared.pending_from_ns.store(0, Ordering::Release);
        self.stream = None;
    }

    /// The next step makes a new stream, which is the only way past an overflow.
    fn recover(&mut self, trouble: StreamError) {
        match trouble {
            StreamError::FellBehind => {
                let since_ns = self.stream.as_ref().and_then(Stream::running_since_ns);
                let lasted_ns = since_ns.map_or(0, |since| os::now_ns() - since);
                log!(Debug, "CUPTI's buffer overflowed after {} ms", lasted_ns / 1_000_000);
                if lasted_ns < SOON_NS {
                    self.slowness = MAX_SLOWNESS.min(self.slowness * 2);
                }
                self.abandon_stream(history::LOST);
            }
            StreamError::ClockWasSet => self.abandon_stream(CLOCK_WAS_SET),
            StreamError::Failed(failure) => {
                if !std::mem::replace(&mut self.has_complained, true) {
                    log!(Warn, "counters are interrupted, because {}", Unavailable::from(failure));
                }
                self.abandon_stream(FAILED);
                self.shared.post(|mail| mail.has_tried = true);
                self.pause();
            }
        }
    }

    /// Until it is worth trying again.
    fn pause(&self) {
        let until_ns = os::now_ns() + RETRY_INTERVAL.as_nanos() as u64;
        while self.shared.is_open() {
            match until_ns.checked_sub(os::now_ns()) {
                Some(left) => thread::park_timeout(Duration::from_nanos(left)),
                None if self.shared.holds.load(Ordering::Relaxed) == 0 => thread::park(),
                None => return,
            }
        }
    }
}

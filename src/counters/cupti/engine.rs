//! The thread that makes all of one device's calls into CUPTI.

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;

use super::advice::Candidate;
use super::catalogue::{Catalogue, DefaultSet};
use super::history::{self, History, Layout};
use super::host::Chip;
use super::library::Cupti;
use super::passes::{self, SamplingPass};
use super::reservation::Reservation;
use super::stream::{Stream, StreamError};
use super::{abi, defaults};
use crate::log::log;
use crate::model::{Counter, Unavailable};
use crate::os;
use crate::tools::call_thread::Exchange;

const READ_INTERVAL: Duration = Duration::from_millis(2);
const RETRY_INTERVAL: Duration = Duration::from_secs(1);
/// Falling behind this soon after starting shows too short an interval, and not a passing stall.
const EARLY_OVERFLOW_NS: u64 = 2_000_000_000;
const MAX_DOUBLINGS: u32 = 5;
/// Only this many of the chosen counters are candidates for a suggestion, since sizing each takes 2 ms.
const MAX_CHOSEN_CANDIDATES: usize = 8;

const FAILED: &str = "some samples have no counters, because CUPTI failed; the log says why";
const CLOCK_WAS_SET: &str = "some samples have no counters, because the system's clock was set";

/// Why a stream is given up, which leaves a gap in the history.
#[derive(Clone, Copy, PartialEq)]
enum Interruption {
    PassChanged,
    Overflow,
    ClockWasSet,
    Failure,
}

impl Interruption {
    /// Returns the warning for the samples that fall into the gap.
    fn warning(self) -> &'static str {
        match self {
            Self::PassChanged => history::NOT_RUNNING,
            Self::Overflow => history::LOST,
            Self::ClockWasSet => CLOCK_WAS_SET,
            Self::Failure => FAILED,
        }
    }
}

/// What the thread needs in order to open CUPTI on one device.
pub struct SamplerConfig {
    /// The library that the user has named, if any.
    pub path: Option<PathBuf>,
    pub uuid: [u8; 16],
    /// Whether the default counters are sure to be the ones chosen.
    pub is_default: bool,
    pub default_set: DefaultSet,
}

/// What the thread and those who wait for it tell each other.
#[derive(Default)]
pub struct Handshake {
    pub catalogue: Option<Result<Arc<Catalogue>, Unavailable>>,
    /// The indices in the catalogue of the counters to sample.
    pub chosen: Option<Vec<usize>>,
    /// The counter passes for `chosen`, and the warnings about counters that are in none.
    pub arranged: Option<(Vec<Arc<Layout>>, Vec<String>)>,
    /// The thread has started sampling, or failed to, since it last stopped.
    pub has_tried: bool,
}

/// The state that the thread shares while it samples. Whoever gives the thread something to do unparks it.
#[derive(Default)]
pub struct Shared {
    /// How many guards want the sampler to run.
    pub holds: AtomicUsize,
    pub is_closing: AtomicBool,
    /// The index of the counter pass that is to be sampled.
    pub pass: AtomicUsize,
    /// The time from which samples are still to come, or 0 while the thread is not sampling.
    pub pending_from_ns: AtomicU64,
    pub history: Mutex<History>,
    /// How often the sampling interval has been doubled, each time after an early overflow.
    doublings: AtomicU32,
    /// The counters that a warning may suggest, with the most wanted first.
    pub candidates: Mutex<Vec<Candidate>>,
}

impl Shared {
    /// Returns the factor on the usual sampling interval.
    pub fn interval_scale(&self) -> u64 {
        1 << self.doublings.load(Ordering::Relaxed)
    }

    fn is_open(&self) -> bool {
        !self.is_closing.load(Ordering::Relaxed)
    }
}

/// The thread's own state, which includes all of CUPTI's objects.
struct Engine<'a> {
    shared: &'a Shared,
    exchange: &'a Exchange<Handshake>,
    /// The stream is kept while sampling is off, since a capture gives too little notice to create it again.
    stream: Option<Stream>,
    passes: Vec<Rc<SamplingPass>>,
    chip: Chip,
    has_warned: bool,
}

/// Runs the thread until it is told to close. `opened` is called once CUPTI has been through all its first uses.
pub fn run(shared: &Shared, exchange: &Exchange<Handshake>, config: &SamplerConfig, opened: fn()) {
    let started_ns = os::now_ns();
    let outcome = Engine::open(shared, exchange, config);
    opened();
    log!(Debug, "CUPTI took {} ms to open", (os::now_ns() - started_ns) / 1_000_000);
    let (mut engine, catalogue) = match outcome {
        Ok(both) => both,
        Err(why) => {
            log!(Debug, "CUPTI is not used, because {why}");
            return exchange.post(|handshake| handshake.catalogue = Some(Err(why)));
        }
    };
    exchange.post(|handshake| handshake.catalogue = Some(Ok(catalogue.clone())));
    while shared.is_open() {
        let chosen = exchange.lock().chosen.take();
        if let Some(chosen) = chosen {
            let arranged = engine.arrange(&catalogue, &chosen);
            exchange.post(|handshake| handshake.arranged = Some(arranged));
        }
        match engine.step() {
            Ok(true) => thread::park_timeout(READ_INTERVAL),
            Ok(false) => thread::park(),
            Err(error) => engine.recover(error),
        }
    }
}

impl<'a> Engine<'a> {
    /// Opens CUPTI and samples the default counters for a moment, since only that shows whether this user may, and
    /// whether the GPU is free.
    fn open(
        shared: &'a Shared,
        exchange: &'a Exchange<Handshake>,
        config: &SamplerConfig,
    ) -> Result<(Self, Arc<Catalogue>), Unavailable> {
        let cupti = Cupti::get(config.path.as_deref())?;
        let chip = Chip::new(&cupti.api, cupti.device_index(config.uuid)?)?;
        let mut catalogue = Catalogue::read(&chip)?;
        let mut defaults = catalogue.candidates();
        let reservation = Reservation::new(&chip)?;
        *shared.candidates.lock() =
            candidates(&reservation, defaults.iter().map(|&index| &catalogue.counters[index]));
        if config.default_set == DefaultSet::ForKernels {
            defaults =
                defaults::for_kernels(&reservation, &catalogue, &defaults).unwrap_or(defaults);
        }
        let counters = defaults.iter().map(|&index| catalogue.counters[index].clone()).collect();
        let pass = passes::arrange(&chip, counters).0.into_iter().next().map(Rc::new).ok_or_else(
            || {
                Unavailable::new(
                    "CUPTI has none of the usual counters for this GPU",
                    "use a newer CUPTI",
                )
            },
        )?;
        defaults.retain(|&index| pass.layout.columns.contains(&catalogue.counters[index]));
        catalogue.defaults = defaults;

        let mut stream = Stream::new(&chip, reservation, &pass, 1)?;
        stream.start()?;
        if let Err(StreamError::Failed(failure)) = stream.read() {
            return Err(failure.into());
        }
        stream.stop()?;
        let (stream, passes) =
            if config.is_default { (Some(stream), vec![pass]) } else { (None, Vec::new()) };
        Ok((
            Self { shared, exchange, stream, passes, chip, has_warned: false },
            Arc::new(catalogue),
        ))
    }

    fn arrange(
        &mut self,
        catalogue: &Catalogue,
        chosen: &[usize],
    ) -> (Vec<Arc<Layout>>, Vec<String>) {
        let mut warnings = Vec::new();
        let mut prepared = Ok(());
        if self.passes.is_empty() || chosen != catalogue.defaults {
            let counters = chosen.iter().map(|&index| catalogue.counters[index].clone()).collect();
            let passes;
            (passes, warnings) = passes::arrange(&self.chip, counters);
            self.passes = passes.into_iter().map(Rc::new).collect();
            prepared = self.prepare_first_pass();
        }
        if let Err(StreamError::Failed(failure)) =
            prepared.map_err(Into::into).and_then(|()| self.step())
        {
            warnings.push(format!(
                "CUPTI's counters are absent, because {}",
                Unavailable::from(failure)
            ));
            self.passes.clear();
        }
        (self.passes.iter().map(|pass| pass.layout.clone()).collect(), warnings)
    }

    /// Puts the chosen counters first among the candidates, and creates the stream. That is done now, while the
    /// device's creation waits, so that an early frame is not missed.
    fn prepare_first_pass(&mut self) -> abi::Result {
        self.stream = None;
        let Some(first) = self.passes.first() else { return Ok(()) };
        let reservation = Reservation::new(&self.chip)?;
        let chosen = self.passes.iter().flat_map(|pass| pass.layout.columns.iter());
        let mut all = candidates(&reservation, chosen.take(MAX_CHOSEN_CANDIDATES));
        let mut defaults = std::mem::take(&mut *self.shared.candidates.lock());
        defaults.retain(|default| all.iter().all(|chosen| chosen.name != default.name));
        all.extend(defaults);
        *self.shared.candidates.lock() = all;
        self.stream = Some(Stream::new(&self.chip, reservation, first, 1)?);
        Ok(())
    }

    /// Reads new samples, and then changes the counter pass, starts or stops as is wanted. Returns whether it is
    /// sampling.
    fn step(&mut self) -> Result<bool, StreamError> {
        let shared = self.shared;
        self.read()?;
        let wanted = self.passes.get(shared.pass.load(Ordering::Relaxed)).cloned();
        if self.stream.as_ref().map(|stream| Rc::as_ptr(&stream.pass))
            != wanted.as_ref().map(Rc::as_ptr)
        {
            // A sampler that is given a second config completes no more samples.
            self.abandon_stream(Interruption::PassChanged);
            self.stream = wanted
                .map(|pass| {
                    Stream::new(
                        &self.chip,
                        Reservation::new(&self.chip)?,
                        &pass,
                        shared.interval_scale(),
                    )
                })
                .transpose()?;
        }
        let Some(stream) = &mut self.stream else { return Ok(false) };
        let is_held = shared.holds.load(Ordering::Relaxed) > 0;
        match (is_held, stream.running_since_ns()) {
            (true, None) => {
                let asked_ns = os::now_ns();
                shared.pending_from_ns.store(asked_ns, Ordering::Release);
                stream.start()?;
                self.exchange.post(|handshake| handshake.has_tried = true);
                let (took, interval) =
                    ((os::now_ns() - asked_ns) / 1000, stream.interval_ns / 1000);
                log!(Debug, "CUPTI took {took} µs to start, and samples every {interval} µs");
            }
            (false, Some(_)) => {
                // Each frame keeps a guard until it has been read, so nobody needs the history now.
                *shared.history.lock() = History::default();
                shared.pending_from_ns.store(0, Ordering::Release);
                self.exchange.post(|handshake| handshake.has_tried = false);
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

    fn abandon_stream(&mut self, why: Interruption) {
        // A failure may have come while the stream was being made, and leaves a gap all the same.
        if self.stream.is_some() || why == Interruption::Failure {
            self.shared.history.lock().interrupt(why.warning());
        }
        self.shared.pending_from_ns.store(0, Ordering::Release);
        self.stream = None;
    }

    /// Drops the stream after an error. The next step creates a new one, which is the only way past an overflow.
    fn recover(&mut self, error: StreamError) {
        match error {
            StreamError::FellBehind => {
                let since_ns = self.stream.as_ref().and_then(Stream::running_since_ns);
                let lasted_ns = since_ns.map_or(0, |since| os::now_ns() - since);
                log!(Debug, "CUPTI's buffer overflowed after {} ms", lasted_ns / 1_000_000);
                let doublings = &self.shared.doublings;
                if lasted_ns < EARLY_OVERFLOW_NS
                    && doublings.load(Ordering::Relaxed) < MAX_DOUBLINGS
                {
                    doublings.fetch_add(1, Ordering::Relaxed);
                }
                self.abandon_stream(Interruption::Overflow);
            }
            StreamError::ClockWasSet => self.abandon_stream(Interruption::ClockWasSet),
            StreamError::Failed(failure) => {
                if !std::mem::replace(&mut self.has_warned, true) {
                    log!(Warn, "counters are interrupted, because {}", Unavailable::from(failure));
                }
                self.abandon_stream(Interruption::Failure);
                self.exchange.post(|handshake| handshake.has_tried = true);
                self.pause();
            }
        }
    }

    /// Waits for [`RETRY_INTERVAL`], and then until sampling is wanted, unless the thread is told to close.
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

/// Sizes each counter by itself. One that can't be sized is never suggested.
fn candidates<'a>(
    reservation: &Reservation,
    counters: impl Iterator<Item = &'a Counter>,
) -> Vec<Candidate> {
    let size = |counter: &Counter| {
        Some(Candidate {
            name: counter.name.clone(),
            sample_bytes: reservation.sample_bytes_of([counter]).ok()?,
        })
    };
    counters.filter_map(size).collect()
}

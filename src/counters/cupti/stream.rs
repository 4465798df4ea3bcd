//! Sets up the GPU's counters for one counter pass, and reads the samples that come from them.

use std::ops::Range;
use std::rc::Rc;

use super::abi::{self, Api, Failure, call};
use super::host::Chip;
use super::interval;
use super::passes::SamplingPass;
use super::reservation::Reservation;
use crate::os;

/// The GPU writes raw records to the buffer, and CUPTI decodes them into the image. What doesn't fit in the image is
/// lost, and the image fills first.
const BUFFER_BYTES: usize = 32 << 20;
const IMAGE_BYTES: usize = 32 << 20;
const CLOCK_TOLERANCE_NS: u64 = 10_000;
/// The raw clock that CUPTI uses on WSL may drift from ours by this many parts in a million, as NTP slews ours.
const MAX_DRIFT_PPM: u64 = 500;
const MAX_FULL_IMAGES_IN_A_ROW: u32 = 3;

/// Why a stream can't be read. After any of these, the stream is of no more use.
pub enum StreamError {
    FellBehind,
    ClockWasSet,
    Failed(Failure),
}

impl From<Failure> for StreamError {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

/// CUPTI's sampler, configured for one counter pass. Creating it takes over 100 ms, but starting it only 1 ms.
pub struct Stream {
    /// This comes first, so that the sampler is disabled before its config is freed.
    reservation: Reservation,
    pub pass: Rc<SamplingPass>,
    pub interval_ns: u64,
    image_size: usize,
    running: Option<Running>,
}

/// The state of a stream between its start and its stop.
struct Running {
    since_ns: u64,
    /// How far CUPTI's clock was ahead of ours when that was last measured, and when that was.
    offset_ns: u64,
    offset_at_ns: u64,
    image: Vec<u8>,
    /// How many of the image's samples have been read.
    read: usize,
    /// How many reads in a row have found the image full.
    full_images: u32,
}

/// The samples that one read has decoded.
#[derive(Default)]
pub struct Batch {
    /// The time of each sample, on the clock of `os::now_ns`.
    pub times_ns: Vec<Range<u64>>,
    /// For each time, a value for each metric.
    pub values: Vec<f64>,
}

impl Stream {
    /// Creates a stream whose sampling interval is `interval_scale` times the usual one.
    pub fn new(
        chip: &Chip,
        reservation: Reservation,
        pass: &Rc<SamplingPass>,
        interval_scale: u64,
    ) -> abi::Result<Self> {
        let (api, sampler, names) = (reservation.api, reservation.sampler, &pass.config.names);
        // SAFETY: the config's names are C strings. They and its image outlive the sampler.
        unsafe {
            let sample_bytes = reservation.sample_bytes(names)?;
            let interval = interval::for_sample_bytes(sample_bytes) * interval_scale;
            // A cycle of the system clock is about a nanosecond, and each sample has its own times.
            let trigger =
                if chip.has_timer() { abi::TRIGGER_BY_TIME } else { abi::TRIGGER_BY_CYCLES };
            let (size, config) = (pass.config.image.len(), pass.config.image.as_ptr());
            call!(
                api,
                SetConfig { sampler, size, config, buffer_size: BUFFER_BYTES, interval, trigger }
            )?;
            let image_size = reservation.image_size(names, (IMAGE_BYTES / sample_bytes) as u32)?;
            Ok(Self {
                reservation,
                pass: pass.clone(),
                interval_ns: interval,
                image_size,
                running: None,
            })
        }
    }

    pub fn running_since_ns(&self) -> Option<u64> {
        self.running.as_ref().map(|running| running.since_ns)
    }

    pub fn start(&mut self) -> abi::Result {
        let (since_ns, (offset_ns, _)) = (os::now_ns(), clock_offset(self.reservation.api)?);
        // SAFETY: the sampler is configured.
        unsafe { call!(self.reservation.api, Start { sampler: self.reservation.sampler }) }?;
        self.running = Some(Running {
            since_ns,
            offset_ns,
            offset_at_ns: since_ns,
            image: Vec::new(),
            read: 0,
            full_images: 0,
        });
        Ok(())
    }

    pub fn stop(&mut self) -> abi::Result {
        let Reservation { api, sampler } = self.reservation;
        match self.running.take() {
            // SAFETY: the sampler is started.
            Some(_) => unsafe { call!(api, Stop { sampler }) }.map(drop),
            None => Ok(()),
        }
    }

    /// Returns the samples since the last call.
    pub fn read(&mut self) -> Result<Batch, StreamError> {
        let (api, sampler, size) =
            (self.reservation.api, self.reservation.sampler, self.image_size);
        let mut batch = Batch::default();
        let Some(running) = &mut self.running else { return Ok(batch) };
        let is_new = running.image.is_empty();
        if is_new {
            running.image = vec![0; size];
        }
        let image = running.image.as_mut_ptr();
        // SAFETY: the image has the size that CUPTI asked for, and each index is of a sample in it.
        unsafe {
            if is_new {
                call!(api, ClearImage { sampler, size, image })?;
            }
            let is_full = match call!(api, Decode { sampler, image, size }) {
                Ok(decoded) if decoded.overflow == 0 => {
                    decoded.stop_reason == abi::STOPPED_AT_FULL_IMAGE
                }
                Err(failure) if failure.code != abi::OUT_OF_MEMORY => return Err(failure.into()),
                _ => return Err(StreamError::FellBehind),
            };
            running.full_images = if is_full { running.full_images + 1 } else { 0 };
            let ((offset_ns, uncertainty_ns), now_ns) = (clock_offset(api)?, os::now_ns());
            let drift_ns = (now_ns - running.offset_at_ns) * MAX_DRIFT_PPM / 1_000_000;
            let change_ns = offset_ns.wrapping_sub(running.offset_ns).cast_signed().unsigned_abs();
            // The offset stays while it is within the noise, so that one read's samples join the next's exactly.
            running.offset_at_ns = now_ns;
            if change_ns > uncertainty_ns {
                running.offset_ns = offset_ns;
            }
            if change_ns > CLOCK_TOLERANCE_NS + uncertainty_ns + drift_ns {
                return Err(StreamError::ClockWasSet);
            } else if running.full_images == MAX_FULL_IMAGES_IN_A_ROW {
                return Err(StreamError::FellBehind);
            }
            let info = call!(api, ImageInfo { image, size })?;
            for index in running.read..info.complete {
                let sample = call!(api, SampleInfo { sampler, image, size, index })?;
                let [start, end] =
                    [sample.start, sample.end].map(|ns| ns.wrapping_sub(running.offset_ns));
                // The first sample reaches back to whenever the counters were last read.
                if running.since_ns <= start && start < end {
                    self.pass.config.evaluate(&running.image, index, &mut batch.values)?;
                    batch.times_ns.push(start..end);
                }
            }
            running.read = info.complete;
            // Clearing takes as long however little is in it, and would lose a sample half decoded.
            if is_full || info.complete > info.room / 2 && info.begun == info.complete {
                call!(api, ClearImage { sampler, size, image: running.image.as_mut_ptr() })?;
                running.read = 0;
            }
        }
        Ok(batch)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let _ = self.stop();
    }
}

/// Returns how far CUPTI's clock is ahead of ours, and the uncertainty of that.
fn clock_offset(api: &Api) -> abi::Result<(u64, u64)> {
    let measure = |_| {
        let (before, theirs, after) = (os::now_ns(), api.now_ns()?, os::now_ns());
        Ok((theirs.wrapping_sub(before.midpoint(after)), after - before))
    };
    let all: Vec<_> = (0..5).map(measure).collect::<abi::Result<_>>()?;
    Ok(all.into_iter().min_by_key(|&(_, uncertainty)| uncertainty).unwrap_or_default())
}

//! RGP on AMD's own driver, through DevDriverAPI or its successor.

mod devdriver;
mod interface;
mod library;
mod rdp;
mod trace;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::task::Poll;

use crate::config::Settings;
use crate::gpu::{Marker, Markers};
use crate::journal;
use crate::model::Unavailable;
use crate::tools::frame_capture::{FrameCapture, PendingFile};
use crate::tools::vendor::{Attach, Vendor};
use crate::vk::{self, DeviceFacts};
use interface::Bounds;
use library::Library;
use trace::TraceRequest;

/// The driver lets this many frames, or pairs of markers, pass before the one that it traces.
const PREPARATION_FRAMES: u64 = 4;
const TOO_EARLY: &str = "AMD's library must be told 5 presents before its frame, and takes one trace at a time; ask \
    for frame 5 or later, and well after any other capture";

pub fn prepare(settings: &Settings) -> Box<dyn Vendor> {
    match Library::get(settings.devdriver_lib.as_deref()) {
        Ok(library) => Box::new(library),
        Err(why) => Box::new(why),
    }
}

impl Vendor for &'static Library {
    fn uses_markers(&self) -> bool {
        self.takes(Bounds::Markers)
    }

    fn check(&self, _: &DeviceFacts) -> Result<String, Unavailable> {
        Ok(self.description.clone())
    }

    fn attach(&self, attach: &Attach) -> Result<Box<dyn FrameCapture>, Unavailable> {
        Ok(Box::new(Tracer {
            library: self,
            scratch: journal::scratch_path(attach.folder, &journal::new_key(), 0),
            markers: attach.markers.cloned(),
            announced: None,
            running: None,
        }))
    }
}

/// Takes one device's traces with AMD's library, between presents or between markers.
struct Tracer {
    library: &'static Library,
    /// The start of each trace's file name, which the library needs before the trace begins.
    scratch: PathBuf,
    markers: Option<Arc<Markers>>,
    /// The request for a coming frame, made early because of the driver's preparation frames.
    announced: Option<Result<TraceRequest, String>>,
    running: Option<(TraceRequest, Bounds)>,
}

impl Tracer {
    fn is_preparing(&self) -> bool {
        matches!(&self.announced, Some(Ok(request)) if !request.is_over())
    }

    fn mark(&self, markers: impl IntoIterator<Item = Marker>) -> Result<(), String> {
        let submitted = self.markers.as_ref().map_or_else(
            || Err("the driver can't tag command buffers".into()),
            |queue| queue.submit(markers),
        );
        submitted.map_err(|why| format!("the markers around the work could not be set: {why}"))
    }
}

impl FrameCapture for Tracer {
    fn extension(&self) -> &'static str {
        "rgp"
    }

    fn needs_presents(&self) -> bool {
        !self.library.takes(Bounds::Markers)
    }

    /// The driver waits for the GPU as it is given the last marker.
    fn idles_device(&self) -> bool {
        match &self.running {
            Some((_, bounds)) => *bounds == Bounds::Markers,
            None => self.announced.is_none() && !self.needs_presents(),
        }
    }

    fn lead(&self) -> u64 {
        if self.library.takes(Bounds::Presents) { PREPARATION_FRAMES + 1 } else { 1 }
    }

    fn announce(&mut self) {
        if self.library.takes(Bounds::Presents) && !self.is_preparing() && self.running.is_none() {
            self.announced = Some(self.library.request(&self.scratch, Bounds::Presents));
        }
    }

    fn begin(&mut self) -> Result<(), String> {
        match self.announced.take() {
            Some(announced) => {
                let request = announced?;
                request.mark_due();
                self.running = Some((request, Bounds::Presents));
                Ok(())
            }
            None if self.needs_presents() => Err(TOO_EARLY.into()),
            None => self.begin_partial(),
        }
    }

    fn begin_partial(&mut self) -> Result<(), String> {
        if self.is_preparing() {
            return Err("AMD's driver was preparing to trace a frame; ask for work that lies further from it".into());
        }
        let request = self.library.request(&self.scratch, Bounds::Markers)?;
        let empty_frames = (0..PREPARATION_FRAMES).flat_map(|_| [Marker::Begin, Marker::End]);
        self.mark(empty_frames.chain([Marker::Begin]))?;
        self.running = Some((request, Bounds::Markers));
        Ok(())
    }

    fn end(&mut self, _: &Path, _: vk::Queue) -> PendingFile {
        let running = self.running.take().ok_or_else(|| "no trace was started".to_string());
        let ended = running.and_then(|(request, bounds)| {
            if bounds == Bounds::Markers {
                request.mark_due();
                self.mark([Marker::End])?;
            }
            Ok(request)
        });
        match ended {
            Ok(request) => request.into_file(trace::DEADLINE),
            Err(reason) => Box::new(move || Poll::Ready(Err(reason.clone()))),
        }
    }
}

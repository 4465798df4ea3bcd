//! Takes captures through RenderDoc's in-application API, and collects their files.

use std::ffi::{CStr, CString};
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::task::Poll;
use std::time::{Duration, Instant};

use super::library::{Library, call};
use super::{program_api, rdc};
use crate::os;
use crate::tools::{FrameCapture, PendingFile};
use crate::vk;

/// How long a RenderDoc above us may take to write its file after our part of the present.
const WRITE_TIMEOUT: Duration = Duration::from_secs(120);
const PROGRAM_IS_CAPTURING: &str = "RenderDoc was already taking a capture that vkshutter did not start, or had \
    been triggered to take one; ask for other work";

impl Library {
    /// Returns the tool for a RenderDoc beneath us. `instance_key` is the instance's dispatch key.
    pub fn capture_within_calls(&'static self, instance_key: usize) -> Box<dyn FrameCapture> {
        Box::new(Beneath { library: self, instance_key })
    }

    /// Returns the tool for a RenderDoc above us, where starting a capture inside one of its calls would deadlock.
    pub fn capture_from_presents(&'static self) -> Box<dyn FrameCapture> {
        Box::new(Above { library: self, announced: None, capturing: 0 })
    }

    fn capture_count(&self) -> u32 {
        // SAFETY: the function takes no argument, and RenderDoc stays loaded.
        unsafe { (self.originals.count)() }
    }

    fn capture_path(&self, index: u32) -> Option<PathBuf> {
        let mut length = 0;
        // SAFETY: the first call gives the room, with the terminator, that the second needs.
        let path = unsafe {
            ((self.originals.describe)(index, null_mut(), &mut length, null_mut()) == 1)
                .then_some(())?;
            let mut path = vec![0u8; length as usize + 1];
            (self.originals.describe)(index, path.as_mut_ptr().cast(), &mut length, null_mut());
            path
        };
        Some(os::path_from_bytes(CStr::from_bytes_until_nul(&path).ok()?.to_bytes()))
    }

    /// Runs `end` with RenderDoc's files going to `scratch`, and then restores the program's own path. If the user
    /// loaded RenderDoc, the path is left alone, because RenderDoc's interface may expect the files there.
    fn writing_to(&self, scratch: &Path, end: impl FnOnce() -> u32) {
        let ours =
            CString::new(scratch.as_os_str().as_encoded_bytes()).ok().filter(|_| self.loaded_by_us);
        let Some(ours) = ours else {
            end();
            return;
        };
        // SAFETY: RenderDoc gives a C string, and copies those that it is given. Each union's names are one function.
        unsafe {
            let programs = call!(self, __bindgen_anon_3.GetCaptureFilePathTemplate());
            let programs = CStr::from_ptr(programs).to_owned();
            call!(self, __bindgen_anon_2.SetCaptureFilePathTemplate(ours.as_ptr()));
            end();
            call!(self, __bindgen_anon_2.SetCaptureFilePathTemplate(programs.as_ptr()));
        }
    }

    /// Takes capture number `index` into the capture folder, once RenderDoc lists it.
    fn collect(&'static self, index: u32, scratch: &Path, timeout: Duration) -> PendingFile {
        let (target, deadline) = (scratch.with_extension("rdc"), Instant::now() + timeout);
        Box::new(move || match self.capture_path(index) {
            Some(written) => Poll::Ready(self.take(&written, &target).map(|()| target.clone())),
            None if Instant::now() < deadline => Poll::Pending,
            None => Poll::Ready(Err("RenderDoc wrote no file".into())),
        })
    }

    /// Links or copies RenderDoc's file to `target`. The original is removed unless RenderDoc's interface is connected.
    fn take(&self, written: &Path, target: &Path) -> Result<(), String> {
        // SAFETY: the function takes no argument, and all of the union's fields name that one function.
        let shown_in_ui = unsafe { call!(self, __bindgen_anon_4.IsTargetControlConnected()) } == 1;
        let taken = if !rdc::is_whole(written).unwrap_or(false) {
            Err("RenderDoc's file was cut short; check that the disk has room".into())
        } else {
            target
                .parent()
                .map_or(Ok(()), std::fs::create_dir_all)
                .and_then(|()| {
                    std::fs::hard_link(written, target)
                        .or_else(|_| std::fs::copy(written, target).map(drop))
                })
                .map_err(|error| format!("RenderDoc's file could not be moved: {error}"))
        };
        if taken.is_err() {
            let _ = std::fs::remove_file(target);
        }
        if !shown_in_ui {
            let _ = std::fs::remove_file(written);
        }
        taken
    }
}

/// A RenderDoc beneath our hooks, which can start and stop inside any call.
struct Beneath {
    library: &'static Library,
    instance_key: usize,
}

impl FrameCapture for Beneath {
    fn extension(&self) -> &'static str {
        "rdc"
    }

    fn idles_device(&self) -> bool {
        true
    }

    fn begin(&mut self) -> Result<(), String> {
        let Library { api, originals, .. } = self.library;
        // SAFETY: this is RenderDoc's table. The program may have had it filled in anew since the last time.
        unsafe { program_api::replace_entries(*api) };
        if !program_api::try_open_ours(originals) {
            return Err(PROGRAM_IS_CAPTURING.into());
        }
        // SAFETY: RenderDoc names a Vulkan "device" by the instance's dispatch key, and null is any window.
        unsafe { (originals.start)(self.instance_key as _, null_mut()) };
        Ok(())
    }

    fn end(&mut self, scratch: &Path, _: vk::Queue) -> PendingFile {
        let library = self.library;
        let _alone = library.writing.lock();
        let index = library.capture_count();
        // RenderDoc claims success even when it wrote nothing, so only its list is believed.
        // SAFETY: the key is that of a live instance, on which `begin` started a capture.
        library.writing_to(scratch, || unsafe {
            (library.originals.end)(self.instance_key as _, null_mut())
        });
        let listed = (library.capture_count() > index).then_some(index);
        program_api::close_ours(listed);
        library.collect(listed.unwrap_or(u32::MAX), scratch, Duration::ZERO)
    }
}

/// A RenderDoc above our hooks, which can only be triggered for a whole frame.
struct Above {
    library: &'static Library,
    /// The number that the announced capture will have in RenderDoc's list.
    announced: Option<u32>,
    /// This is the number of the capture under way, in RenderDoc's list.
    capturing: u32,
}

impl FrameCapture for Above {
    fn extension(&self) -> &'static str {
        "rdc"
    }

    fn needs_presents(&self) -> bool {
        true
    }

    fn announce(&mut self) {
        // SAFETY: these take no argument. RenderDoc acts on them once our present has returned.
        unsafe {
            self.announced =
                Some(self.library.capture_count() + call!(self.library, IsFrameCapturing()));
            (self.library.originals.trigger)(1);
        }
    }

    fn begin(&mut self) -> Result<(), String> {
        let reason = "the program was started under RenderDoc, which then captures only from one present to the \
            next; ask for a later frame, or start the program without RenderDoc";
        self.capturing = self.announced.take().ok_or(reason)?;
        Ok(())
    }

    fn end(&mut self, scratch: &Path, _: vk::Queue) -> PendingFile {
        self.library.collect(self.capturing, scratch, WRITE_TIMEOUT)
    }
}

//! The interface of a GPU vendor's tool, from before an instance exists until it is attached to a device.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use super::frame_capture::FrameCapture;
use crate::gpu::Markers;
use crate::model::Unavailable;
use crate::vk::DeviceFacts;

/// What a vendor's tool is given as it is attached to a new device.
pub struct Attach<'a> {
    pub device: &'a DeviceFacts,
    /// The markers are there if some vendor [uses them](Vendor::uses_markers) and the device supports them.
    pub markers: Option<&'a Arc<Markers>>,
    /// The capture folder, for a tool that must name its files before [`FrameCapture::end`].
    pub folder: &'a Path,
}

/// A GPU vendor's tool, made ready before an instance exists.
pub trait Vendor: Send + Sync {
    /// Returns the environment variables that the driver must find while the instance and its devices are created.
    /// They are set only for that time.
    fn variables(&self) -> Vec<(&'static str, OsString)> {
        Vec::new()
    }

    /// Returns whether the tool needs [`Markers`], for which the instance must have `VK_EXT_debug_utils`.
    fn uses_markers(&self) -> bool {
        false
    }

    /// Describes what would capture on such a device, for `doctor`, or says why nothing can.
    fn check(&self, device: &DeviceFacts) -> Result<String, Unavailable>;

    /// Creates the tool's capture interface for a new device.
    fn attach(&self, attach: &Attach) -> Result<Box<dyn FrameCapture>, Unavailable>;
}

/// An [`Unavailable`] stands in for a tool that can't work on any device.
impl Vendor for Unavailable {
    fn check(&self, _: &DeviceFacts) -> Result<String, Unavailable> {
        Err(self.clone())
    }

    fn attach(&self, _: &Attach) -> Result<Box<dyn FrameCapture>, Unavailable> {
        Err(self.clone())
    }
}

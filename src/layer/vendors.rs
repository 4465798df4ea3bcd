//! The GPU vendors' tools that an instance was made with.

use super::setup::Setup;
use crate::capture::{self, Attached, DeviceFacts, Vendor};
use crate::config::Tool;
use crate::os;

#[derive(Default)]
pub struct Vendors(Vec<(Tool, Box<dyn Vendor>)>);

impl Vendors {
    pub fn prepare(setup: Option<&Setup>) -> Self {
        let Some(Setup { settings, .. }) = setup else { return Self::default() };
        Self(
            settings
                .wanted_tools()
                .into_iter()
                .filter_map(|tool| Some((tool, capture::prepare(tool, settings)?)))
                .collect(),
        )
    }

    /// Runs the creation of the instance, or of one of its devices.
    pub fn around<T>(&self, create: impl FnOnce() -> T) -> T {
        os::with_variables(
            self.0.iter().flat_map(|(_, vendor)| vendor.variables()).collect(),
            create,
        )
    }

    pub fn attach(&self, device: &DeviceFacts) -> impl Iterator<Item = Attached> {
        self.0.iter().map(|(tool, vendor)| (*tool, vendor.attach(device)))
    }
}

//! The GPU vendors' tools that an instance was made with.

use crate::config::Tool;
use crate::guard::{self, guard};
use crate::process::environment;
use crate::process::setup::Setup;
use crate::tools::{self, Attach, Attached, Vendor};

/// The vendors' tools that the settings ask for, each made ready before the instance.
#[derive(Default)]
pub struct Vendors(Vec<(Tool, Box<dyn Vendor>)>);

impl Vendors {
    pub fn prepare(setup: Option<&Setup>) -> Self {
        guard::fault_point("vendors");
        let Some(Setup { settings, .. }) = setup else { return Self::default() };
        Self(
            settings
                .wanted_tools()
                .into_iter()
                .filter_map(|tool| Some((tool, tools::prepare(tool, settings)?)))
                .collect(),
        )
    }

    /// Runs the creation of the instance, or of one of its devices.
    pub fn around<T>(&self, create: impl FnOnce() -> T) -> T {
        let variables = guard(|| {
            guard::fault_point("variables");
            self.0.iter().flat_map(|(_, vendor)| vendor.variables()).collect()
        });
        environment::with_variables(variables.unwrap_or_default(), create)
    }

    pub fn use_markers(&self) -> bool {
        self.0.iter().any(|(_, vendor)| vendor.uses_markers())
    }

    pub fn attach(&self, attach: &Attach) -> Vec<Attached> {
        self.0.iter().map(|(tool, vendor)| (*tool, vendor.attach(attach))).collect()
    }
}

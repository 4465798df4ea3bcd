//! The ways in which the program is run. Each is a column of the table.

use crate::subject::Setup;

const LABEL: &[&str] = &["--label", "never recorded"];
/// A process stands still between its turns, which must not count as a hitch.
const HITCH: &[&str] = &["--hitch", "1000s"];

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// The later cases with the same output are measured against this one.
    Baseline,
    /// It runs long enough for the budget to settle.
    AlwaysOn,
    /// It runs few frames, since they all go into a sidecar and no budget applies.
    Capture,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Output {
    None,
    Swapchain,
}

pub struct Case {
    pub title: &'static str,
    pub setup: Setup,
    pub role: Role,
    pub output: Output,
}

impl Case {
    const fn new(title: &'static str, setup: Setup, role: Role) -> Self {
        Self { title, setup, role, output: Output::None }
    }

    const fn presenting(title: &'static str, setup: Setup, role: Role) -> Self {
        Self { title, setup, role, output: Output::Swapchain }
    }
}

pub static CASES: [Case; 14] = [
    Case::new("Bare", Setup::Bare, Role::Baseline),
    Case::new("Bare again", Setup::Bare, Role::AlwaysOn),
    Case::new("Waiting", Setup::Ours(&[]), Role::AlwaysOn),
    Case::new("Label", Setup::Ours(LABEL), Role::AlwaysOn),
    Case::new("Hitch", Setup::Ours(HITCH), Role::AlwaysOn),
    Case::new("Defaults", Setup::Defaults(&[]), Role::AlwaysOn),
    Case::new("Defaults, label", Setup::Defaults(LABEL), Role::AlwaysOn),
    Case::presenting("Presenting, bare", Setup::Bare, Role::Baseline),
    Case::presenting("Presenting, waiting", Setup::Ours(&[]), Role::AlwaysOn),
    Case::presenting("Presenting, hitch", Setup::Ours(HITCH), Role::AlwaysOn),
    Case::new("Capture", Setup::Ours(&["--frame", "0-"]), Role::Capture),
    Case::new("Isolate", Setup::Ours(&["--frame", "0-", "--isolate"]), Role::Capture),
    Case::new("Draws", Setup::Ours(&["--frame", "0-", "--detail", "draw"]), Role::Capture),
    // Counters that are named are measured in every frame of a range, and these two take a query on any device.
    Case::new(
        "Counters",
        Setup::Ours(&["--frame", "0-", "--counters", "CSInvocations,PSInvocations"]),
        Role::Capture,
    ),
];

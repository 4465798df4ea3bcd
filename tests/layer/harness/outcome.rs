//! What a finished program printed and left behind.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitStatus;

use super::capture::HIDES;
use super::run::Sandbox;
use super::{Capture, Rig};

pub struct Outcome {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
    pub pid: u32,
    /// Where captures go.
    pub folder: PathBuf,
    pub(super) rig: Rig,
    pub(super) _sandbox: Sandbox,
}

impl Outcome {
    /// The layer's lines, without their `vkshutter: `.
    pub fn log(&self) -> Vec<&str> {
        self.stderr.lines().filter_map(|line| line.strip_prefix("vkshutter: ")).collect()
    }

    /// The layer's warnings and errors, apart from those of `hiding_warnings`.
    pub fn complaints(&self) -> Vec<&str> {
        let mut lines = self.log();
        lines.retain(|line| line.starts_with("warning: ") || line.starts_with("error: "));
        lines.retain(|line| !is_of_hiding(line));
        lines
    }

    /// The warnings that RenderDoc hides what changes performance, as it does on the newer rig.
    pub fn hiding_warnings(&self) -> Vec<&str> {
        self.log().into_iter().filter(|line| is_of_hiding(line)).collect()
    }

    /// Checks that the layer complained just once, in a line with all of these in it.
    #[track_caller]
    pub fn assert_complaint(&self, parts: &[&str]) {
        let complaints = self.complaints();
        let is_right = matches!(complaints[..], [line] if parts.iter().all(|p| line.contains(p)));
        assert!(is_right, "wanted one complaint with {parts:?}, got {complaints:#?}");
    }

    /// The identifiers of the errors that validation reported.
    pub fn broken_rules(&self) -> BTreeSet<&str> {
        let lines = self.stdout.lines().chain(self.stderr.lines());
        lines
            .filter_map(|line| line.split_once("Validation Error: [ ")?.1.split(' ').next())
            .collect()
    }

    /// How often `function` reached the driver. Needs `Run::faulty`.
    pub fn driver_calls(&self, function: &str) -> usize {
        self.stderr.lines().filter(|line| line.strip_prefix("faults: ") == Some(function)).count()
    }

    /// The number of timestamps in each submission. Needs `Run::counting`.
    pub fn timestamps(&self) -> Vec<u32> {
        self.submitted(0)
    }

    /// The number of counter queries in each submission. Needs `Run::counting`.
    pub fn queries(&self) -> Vec<u32> {
        self.submitted(1)
    }

    fn submitted(&self, column: usize) -> Vec<u32> {
        let lines = self.stderr.lines().filter_map(|line| line.strip_prefix("faults: submitted "));
        lines.map(|line| line.split(' ').nth(column).unwrap().parse().unwrap()).collect()
    }

    /// The layers of the first device, from the top. Needs `VK_LOADER_DEBUG=layer`.
    pub fn layer_stack(&self) -> Vec<&str> {
        let (_, stack) = self.stderr.split_once("vkCreateDevice layer callstack").unwrap();
        let (stack, _) = stack.split_once("<Device>").unwrap();
        let names = stack.lines().filter_map(|line| line.split_whitespace().last());
        names.filter(|name| name.starts_with("VK_LAYER_") && !name.contains("MESA")).collect()
    }

    /// Every capture, checked, in the order of their first frames.
    pub fn captures(&self) -> Vec<Capture> {
        Capture::load_all(&self.folder, self.rig)
    }

    /// The only capture, checked.
    #[track_caller]
    pub fn capture(&self) -> Capture {
        let mut captures = self.captures();
        assert_eq!(captures.len(), 1, "the number of captures");
        captures.remove(0)
    }
}

fn is_of_hiding(line: &str) -> bool {
    line.strip_prefix("warning: ").is_some_and(|warning| warning.starts_with(HIDES))
}

//! RenderDoc's own view of an `.rdc`.

use std::path::Path;

use serde::Deserialize;

use super::{Rig, Run, Switch, source};

#[derive(Debug, Deserialize)]
pub struct Rdc {
    /// Every call that the file holds, by name.
    pub calls: Vec<String>,
    /// The labels, draws and dispatches that the replay went through.
    pub labels: Vec<String>,
    pub draws: usize,
    pub dispatches: usize,
}

impl Rdc {
    pub fn read(rig: Rig, file: &Path, flag: &str) -> Self {
        // Debian's module is for Debian's interpreter.
        let replay = || {
            let python = Run::program(rig, "/usr/bin/python3", "").switch(Switch::Off);
            python.arg(source("tests/layer/harness/read_rdc.py")).arg(file).arg(flag)
        };
        // RenderDoc's replay crashes now and then on a busy machine. A bad file would crash it again.
        let first = replay().finish();
        let outcome = if first.status.success() { first } else { replay().succeed() };
        serde_json::from_str(&outcome.stdout).unwrap()
    }

    pub fn count(&self, call: &str) -> usize {
        self.calls.iter().filter(|&name| name == call).count()
    }
}

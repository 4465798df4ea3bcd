//! One execution of a primary command buffer.

use std::sync::Arc;

use super::{CommandLog, Instruments};

/// A primary command buffer's place in a submission.
#[derive(Clone)]
pub struct Execution {
    /// This is `None` if the buffer was not instrumented.
    pub log: Option<Arc<CommandLog>>,
    /// The queue may have stood idle just before, waiting for the batch's semaphores.
    pub starts_batch: bool,
}

impl Execution {
    /// Counts what we added to a submission. A timestamp after its last work holds nothing up, and is left out.
    pub fn instruments(submission: &[Self]) -> Instruments {
        let mut all = Instruments::default();
        for (index, execution) in submission.iter().enumerate() {
            let Some(log) = &execution.log else { continue };
            all.add_all(log.instruments);
            all.add(log.closing_timestamp.filter(|_| index + 1 < submission.len()));
        }
        all
    }
}

/// What kind of work some command buffers hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Workload {
    /// They use no pipeline, render pass or label, as when a program uploads its data.
    #[default]
    Transfers,
    /// They run shaders, or may.
    Shaders,
}

impl Workload {
    pub fn of(executions: &[Execution]) -> Self {
        let only_transfers = |execution: &Execution| {
            execution.log.as_ref().is_some_and(|log| {
                log.names.is_empty() && log.text.is_empty() && log.secondaries.is_empty()
            })
        };
        if executions.iter().all(only_transfers) { Self::Transfers } else { Self::Shaders }
    }
}

//! One execution of a primary command buffer.

use std::sync::Arc;

use super::{CommandLog, Instruments};

/// A primary command buffer's place in a submission.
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

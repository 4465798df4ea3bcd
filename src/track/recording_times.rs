//! When, and on which thread, a buffer and its labels were recorded.

use std::ops::Range;
use std::sync::atomic::AtomicBool;

/// Times are the CPU's ticks.
#[derive(Debug, Default)]
pub struct RecordingTimes {
    /// `None` if no capture was near, and then the rest is empty.
    pub thread: Option<u32>,
    pub ticks: Range<u64>,
    /// In the order in which they opened.
    pub labels: Vec<RecordedLabel>,
    /// Places among `labels`.
    open: Vec<u32>,
    /// An earlier execution has put it among the CPU events.
    pub is_listed: AtomicBool,
}

#[derive(Clone, Copy, Debug)]
pub struct RecordedLabel {
    pub begin: u64,
    /// 0 if it is closed in another buffer.
    end: u64,
    /// 0 is none.
    group: u64,
}

impl RecordingTimes {
    /// Keeps only the memory.
    pub fn cleared(mut self) -> Self {
        self.labels.clear();
        self.open.clear();
        Self { labels: self.labels, open: self.open, ..Self::default() }
    }

    #[inline]
    pub fn open_label(&mut self, begin: u64, group: Option<u64>) {
        self.open.push(self.labels.len() as u32);
        self.labels.push(RecordedLabel { begin, end: 0, group: group.unwrap_or(0) });
    }

    #[inline]
    pub fn close_label(&mut self, end: u64) {
        if let Some(label) = self.open.pop() {
            self.labels[label as usize].end = end;
        }
    }
}

impl RecordedLabel {
    pub fn end(&self) -> Option<u64> {
        (self.end != 0).then_some(self.end.max(self.begin))
    }

    pub fn group(&self) -> Option<u64> {
        (self.group != 0).then_some(self.group)
    }
}

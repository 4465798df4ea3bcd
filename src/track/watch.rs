//! Looks out for a label as work is submitted, and follows it to its end.

use super::{Event, Notes};

#[derive(Default)]
pub struct LabelWatch {
    /// The queue on which the label is open, and how many labels are open from it inwards.
    open: Option<(usize, usize)>,
}

impl LabelWatch {
    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    /// A label opens, or with `None` closes. Says whether it is a wanted one that opens.
    pub fn see(
        &mut self,
        queue: usize,
        name: Option<&[u8]>,
        is_wanted: &impl Fn(&str) -> bool,
    ) -> bool {
        match (&mut self.open, name) {
            (None, Some(name)) if is_wanted(&String::from_utf8_lossy(name)) => {
                self.open = Some((queue, 1));
                return true;
            }
            (Some((watched, depth)), Some(_)) if *watched == queue => *depth += 1,
            (Some((watched, 1)), None) if *watched == queue => self.open = None,
            (Some((watched, depth)), None) if *watched == queue => *depth -= 1,
            _ => {}
        }
        false
    }

    /// The same for all the labels of a command buffer.
    pub fn see_all(
        &mut self,
        queue: usize,
        notes: &Notes,
        is_wanted: &impl Fn(&str) -> bool,
    ) -> bool {
        notes.events.iter().fold(false, |found, &event| {
            found
                | match event {
                    Event::OpenLabel { start, length } => {
                        self.see(queue, Some(notes.label_name(start, length)), is_wanted)
                    }
                    Event::CloseLabel => self.see(queue, None, is_wanted),
                    Event::Execute(index) => {
                        self.see_all(queue, &notes.secondaries[index as usize].notes, is_wanted)
                    }
                    _ => false,
                }
        })
    }
}

//! Which of an instance's physical devices the program sees as RenderDoc shows them, and which as the driver does.
//!
//! RenderDoc takes one live device in an instance. While it has one, a device on another GPU would go past it, so that
//! GPU is shown as it is. What a GPU shows never changes while it has a live device, because a program may take
//! whatever it reads later to be what it enabled.

use crate::vk;

/// Who answers the program's queries about a physical device.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum View {
    RenderDoc,
    Driver,
}

/// A physical device whose extensions the program has listed, or on which it has created a device.
struct Seen {
    physical: vk::PhysicalDevice,
    view: View,
    live_devices: u32,
}

/// The views of those physical devices that RenderDoc could take, by RenderDoc's handles.
#[derive(Default)]
pub struct Views {
    seen: Vec<Seen>,
    /// The physical device of the one device that goes through RenderDoc.
    captured: Option<vk::PhysicalDevice>,
}

impl Views {
    pub fn get(&self, physical: vk::PhysicalDevice) -> View {
        match self.seen.iter().find(|seen| seen.physical == physical && seen.live_devices > 0) {
            Some(seen) => seen.view,
            None if self.captured.is_some() => View::Driver,
            None => View::RenderDoc,
        }
    }

    /// Notes that the program lists the extensions, from which it will choose those of its next device.
    pub fn note_listing(&mut self, physical: vk::PhysicalDevice) {
        self.entry(physical).view = self.get(physical);
    }

    pub fn add_captured(&mut self, physical: vk::PhysicalDevice) {
        let seen = self.entry(physical);
        if seen.live_devices == 0 {
            seen.view = View::RenderDoc;
        }
        seen.live_devices += 1;
        self.captured = Some(physical);
    }

    pub fn remove_captured(&mut self) {
        if let Some(physical) = self.captured.take() {
            self.remove_bypassed(physical);
        }
    }

    pub fn add_bypassed(&mut self, physical: vk::PhysicalDevice) {
        self.entry(physical).live_devices += 1;
    }

    pub fn remove_bypassed(&mut self, physical: vk::PhysicalDevice) {
        let seen = self.entry(physical);
        seen.live_devices = seen.live_devices.saturating_sub(1);
    }

    fn entry(&mut self, physical: vk::PhysicalDevice) -> &mut Seen {
        let index =
            self.seen.iter().position(|seen| seen.physical == physical).unwrap_or_else(|| {
                self.seen.push(Seen { physical, view: self.get(physical), live_devices: 0 });
                self.seen.len() - 1
            });
        &mut self.seen[index]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::vk::Handle;

    fn two_gpus() -> (Views, [vk::PhysicalDevice; 2]) {
        (Views::default(), [1, 2].map(vk::PhysicalDevice::from_raw))
    }

    #[test]
    fn another_gpu_is_shown_as_it_is_only_while_renderdoc_is_taken() {
        let (mut views, gpus @ [first, _]) = two_gpus();
        views.add_captured(first);
        assert_eq!(gpus.map(|gpu| views.get(gpu)), [View::RenderDoc, View::Driver]);
        views.remove_captured();
        assert_eq!(gpus.map(|gpu| views.get(gpu)), [View::RenderDoc; 2]);
    }

    #[test]
    fn a_gpu_with_a_live_device_keeps_the_view_that_the_device_was_chosen_from() {
        let (mut views, [first, second]) = two_gpus();
        views.note_listing(second);
        views.add_captured(first);
        views.add_bypassed(second);
        assert_eq!(views.get(second), View::RenderDoc);

        views.remove_bypassed(second);
        views.note_listing(second);
        views.add_bypassed(second);
        views.remove_captured();
        assert_eq!(views.get(second), View::Driver);
        views.remove_bypassed(second);
        assert_eq!(views.get(second), View::RenderDoc);
    }
}

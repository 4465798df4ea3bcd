//! Decides which presents end a frame, in a program that presents to several windows one at a time.

use crate::vk::SurfaceKHR;

/// A frame ends when the main window is presented. That is the window which completes the first round of them all, and
/// later any that is presented twice while the main one is not.
#[derive(Default)]
pub struct MainWindow {
    surface: Option<SurfaceKHR>,
    /// These have been presented in the current frame.
    presented: Vec<SurfaceKHR>,
}

impl MainWindow {
    /// Returns whether a present to these surfaces ends the frame. `live` are all those that have a swapchain.
    pub fn ends_frame(
        &mut self,
        now: impl Iterator<Item = SurfaceKHR>,
        mut live: impl Iterator<Item = SurfaceKHR> + Clone,
    ) -> bool {
        let main = self.surface.filter(|&main| live.clone().any(|one| one == main));
        let earlier = self.presented.len();
        self.presented.extend(now);
        let (earlier, now) = self.presented.split_at(earlier);
        let has_all = main.is_none() && live.all(|one| self.presented.contains(&one));
        let ending = main
            .filter(|main| now.contains(main))
            .or(now.iter().copied().find(|one| has_all || earlier.contains(one)));
        let ends = ending.is_some() || now.is_empty();
        if ends {
            self.surface = ending.or(main);
            self.presented.clear();
        }
        ends
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::vk::Handle;

    /// Each word is a present, and each letter a window. The result has a `|` after each frame.
    fn frames(live: &str, presents: &str) -> String {
        let surfaces = |letters: &str| {
            Vec::from_iter(letters.bytes().map(|it| SurfaceKHR::from_raw(it.into())))
        };
        let mut main = MainWindow::default();
        let show =
            |word| match main.ends_frame(surfaces(word).into_iter(), surfaces(live).into_iter()) {
                true => format!("{word}|"),
                false => format!("{word} "),
            };
        presents.split(' ').map(show).collect()
    }

    #[test]
    fn a_frame_holds_each_window_once() {
        assert_eq!(frames("a", "a a a"), "a|a|a|");
        assert_eq!(frames("ab", "a b a b a b"), "a b|a b|a b|");
        assert_eq!(frames("ab", "ab ab"), "ab|ab|");
        assert_eq!(frames("abc", "a b c a b c"), "a b c|a b c|");
    }

    #[test]
    fn a_window_that_is_seldom_presented_does_not_lengthen_the_frames() {
        assert_eq!(frames("ab", "a a a b a a"), "a a|a|b a|a|");
        assert_eq!(frames("ab", "a b a a a b a"), "a b|a a|a|b a|");
    }
}

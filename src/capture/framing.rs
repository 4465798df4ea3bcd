//! Chooses what ends a device's frames, from the settings and the device's extensions.

use crate::config::{Delimiter, Settings, Span};
use crate::model::FrameDelimiter;

/// How a device's work is cut into frames.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Framing {
    Fixed(FrameDelimiter),
    /// Waits or submissions end the frames, as suits the program. This delimiter does so for now.
    Inferred(FrameDelimiter),
    /// Frames are inferred until the first present or frame boundary. All that came before that is then frame 0.
    Provisional(FrameDelimiter),
}

/// The device's extension, if any, by which the program can say where its frames end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FrameExtension {
    None,
    FrameBoundary,
    Swapchain,
}

impl Framing {
    pub fn new(settings: &Settings, extension: FrameExtension) -> Self {
        use FrameDelimiter::{Label, Present, Submit, Wait};
        // A frame's number and the end of a label's capture must mean one thing for the whole run.
        let needs_fixed = !settings.frames.is_empty() || settings.label.is_some();
        let is_whole_run = matches!(settings.frames[..], [] | [Span { first: 0, last: None }]);
        match (&settings.delimiter, extension) {
            (Delimiter::Present, _) => Self::Fixed(Present),
            (Delimiter::Submit, _) => Self::Fixed(Submit),
            (Delimiter::Wait, _) => Self::Fixed(Wait),
            (Delimiter::Label(_), _) => Self::Fixed(Label),
            (Delimiter::Auto, FrameExtension::None) if needs_fixed => Self::Fixed(Submit),
            (Delimiter::Auto, FrameExtension::None) => Self::Inferred(Submit),
            (Delimiter::Infer, FrameExtension::None) => Self::Inferred(Wait),
            (Delimiter::Auto, _) if !needs_fixed => Self::Provisional(Submit),
            (Delimiter::Infer, _) if is_whole_run => Self::Provisional(Wait),
            (Delimiter::Auto | Delimiter::Infer, _) => Self::Fixed(Present),
        }
    }

    /// Returns what ends a frame for now.
    pub fn delimiter(self) -> FrameDelimiter {
        let (Self::Fixed(it) | Self::Inferred(it) | Self::Provisional(it)) = self;
        it
    }

    /// Returns the same framing with another delimiter, unless it is fixed.
    pub fn inferring(self, delimiter: FrameDelimiter) -> Self {
        match self {
            Self::Fixed(_) => self,
            Self::Inferred(_) => Self::Inferred(delimiter),
            Self::Provisional(_) => Self::Provisional(delimiter),
        }
    }

    pub fn is_provisional(self) -> bool {
        matches!(self, Self::Provisional(_))
    }

    /// Returns whether a present or a frame boundary ends a frame.
    pub fn follows_presents(self) -> bool {
        matches!(self, Self::Fixed(FrameDelimiter::Present) | Self::Provisional(_))
    }

    /// Returns whether a wait can ever end a frame.
    pub fn follows_waits(self) -> bool {
        !matches!(self, Self::Fixed(delimiter) if delimiter != FrameDelimiter::Wait)
    }
}

//! Parses the value of `DELIMITER`.

use std::ffi::OsStr;

use super::text::clean;
use super::value::{Glob, Value, keyword, quoted};

/// What the user wants to end a frame.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Delimiter {
    #[default]
    Auto,
    Present,
    Submit,
    Wait,
    Label(Glob),
    /// What the program does decides: its presents, else its waits, else its submissions.
    Infer,
}

impl Delimiter {
    /// Says what a program whose first frame never ended has failed to do, and what to ask for instead.
    pub fn why_no_frame_ended(&self) -> String {
        match self {
            Self::Wait => "it never waited for all of its work; use --delimiter submit".into(),
            Self::Label(glob) => format!(
                "no label matched {} after its first submission; choose another --delimiter",
                quoted(glob.to_string())
            ),
            _ => "it never presented; add --delimiter submit or --delimiter wait, or use --submit"
                .into(),
        }
    }
}

impl Value for Delimiter {
    const PLACEHOLDER: &str = "WHAT";

    fn accepts() -> String {
        "auto, infer, wait, label:GLOB, present or submit".into()
    }

    fn parse(text: &OsStr) -> Result<Self, String> {
        let text = text.to_string_lossy();
        let (word, rest) = text.split_once(':').unwrap_or((&text, ""));
        if word.trim_end().eq_ignore_ascii_case("label") {
            return match clean(rest.as_ref()) {
                glob if glob.is_empty() => Err("the label's name is missing".into()),
                glob => Glob::parse(glob).map(Self::Label),
            };
        }
        let words = [
            ("auto", &Self::Auto),
            ("infer", &Self::Infer),
            ("present", &Self::Present),
            ("submit", &Self::Submit),
            ("wait", &Self::Wait),
        ];
        keyword((*text).as_ref(), &words).cloned()
    }
}

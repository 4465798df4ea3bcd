//! The settings of this process, read once.

use std::path::PathBuf;
use std::sync::{LazyLock, Once};

use wildmatch::WildMatch;

use crate::config::{Glob, Settings, quoted};
use crate::guard::{self, guard};
use crate::log::{self, log};
use crate::os;
use crate::session::Context;

pub struct Setup {
    pub settings: Settings,
    pub executable: String,
    pub folder: PathBuf,
}

/// `None` if the layer is to stay idle.
pub fn get() -> Option<&'static Setup> {
    static SETUP: LazyLock<Option<Setup>> = LazyLock::new(|| guard(read).flatten());
    SETUP.as_ref().filter(|_| !guard::is_switched_off())
}

fn read() -> Option<Setup> {
    guard::report_panics();
    let parsed = Settings::from_vars(std::env::vars_os());
    let (settings, executable) = (parsed.settings, os::executable_name());
    let folder = os::start_directory().join(&settings.dir);
    log::set_level(settings.log);
    if parsed.is_under_steam {
        os::logbook::keep_in(&folder);
    }
    if parsed.disabled {
        return None;
    }
    if !is_chosen(&settings.process, &executable) {
        log!(Debug, "leaving {executable} alone: VK_CAPTURE_PROCESS is {}", settings.process);
        return None;
    }
    if is_helper(&executable, &settings.process.to_string(), parsed.is_under_steam) {
        return None;
    }
    parsed.warnings.iter().for_each(|warning| log!(Warn, "{warning}"));
    parsed.errors.iter().for_each(|error| log!(Error, "{error}; nothing will be captured"));
    parsed.errors.is_empty().then_some(Setup { settings, executable, folder })
}

/// Windows ignores the case of a name, and so do its users.
fn is_chosen(process: &Glob, executable: &str) -> bool {
    let is_for_windows = executable.to_ascii_lowercase().ends_with(".exe");
    process.matches(executable)
        || is_for_windows
            && WildMatch::new_case_insensitive(&process.to_string()).matches(executable)
}

fn is_helper(executable: &str, process: &str, is_under_steam: bool) -> bool {
    if process.eq_ignore_ascii_case(executable) || os::steam::is_named_like_a_helper(process) {
        return false;
    }
    if os::is_system_service() {
        log!(Debug, "leaving {executable} alone: it is a part of Wine");
        return true;
    }
    let is_likely = is_under_steam && os::steam::is_named_like_a_helper(executable);
    if is_likely {
        // A guess, so the user has to hear of it.
        log!(
            Info,
            "leaving {executable} alone, as it is named like a helper; if it is the game, set VK_CAPTURE_PROCESS to {}",
            quoted(executable)
        );
    }
    is_likely
}

/// The start-up line. It comes with the first device, since instances are often only probes.
pub fn greet(context: &Context) {
    static GREETED: Once = Once::new();
    GREETED.call_once(|| {
        let plan = match plans(context.settings) {
            plans if plans.is_empty() => "waiting for a trigger".into(),
            plans => format!("will capture {} into {}", plans.join(" and "), context.folder.display()),
        };
        let tools = match context.loaded_tools.is_empty() {
            true => "no tool loaded".into(),
            false => format!("loaded {}, which slows every frame and can change what the driver offers (VK_CAPTURE_TOOLS=none leaves it out)", context.loaded_tools.join(", ")),
        };
        let key = context.settings.hotkey.0.as_ref().filter(|_| context.frames_are_presents);
        let key = key.map(|key| format!("; {key} captures a frame")).unwrap_or_default();
        log!(Info, "on in {}, {plan}{key}; {tools}", context.application.executable);
        if context.counters.is_named {
            context.counters.warnings.iter().for_each(|warning| log!(Warn, "{warning}"));
        }
    });
}

fn plans(settings: &Settings) -> Vec<String> {
    let numbered = [("frame", &settings.frames), ("submission", &settings.submits)]
        .into_iter()
        .filter(|(_, spans)| !spans.is_empty());
    let numbered = numbered.map(|(unit, spans)| {
        format!("{unit} {}", Vec::from_iter(spans.iter().map(ToString::to_string)).join(","))
    });
    let label = settings.label.iter().map(|label| {
        format!("label {} (at most {})", quoted(label.to_string()), settings.label_limit())
    });
    let hitch = settings
        .hitch
        .map(|limit| format!("frames that take over {limit} (at most {})", settings.hitch_limit()));
    numbered.chain(label).chain(hitch).collect()
}

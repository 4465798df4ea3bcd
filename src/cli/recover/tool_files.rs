//! Delivers the files that tools had finished when their program died.

use std::path::{Path, PathBuf};

use tempfile::TempPath;
use vkshutter::config::Tool;
use vkshutter::journal::{Leftovers, State, Stem};
use vkshutter::model::{ToolOutcome, ToolReport};
use vkshutter::{renderdoc, tools};

/// A hidden file of a tool's, with its capture's key and its frame.
pub type ToolFile = (String, Option<u64>, PathBuf);

/// A tool's whole file.
pub struct Found {
    tool: String,
    frame: Option<u64>,
    extension: String,
    /// This is `None` if the file has its name already, or is gone.
    path: Option<PathBuf>,
}

/// Returns the tool and the extension of a file whose structure shows it to be whole.
fn whole(path: &Path) -> Option<(Tool, &'static str)> {
    match path.extension()?.to_str()? {
        "rdc" => renderdoc::is_whole_rdc(path).ok()?.then_some((Tool::RenderDoc, "rdc")),
        "rgp" => tools::is_whole_rgp(path).ok()?.then_some((Tool::Rgp, "rgp")),
        _ => None,
    }
}

/// Finds a capture's files: those that the layer knew to be finished, and then those that it had not yet heard of.
pub fn find(state: &State, key: &str, files: &[ToolFile]) -> Vec<Found> {
    let known = state
        .finished_files
        .iter()
        .filter(|file| !file.extension.contains(std::path::is_separator));
    let known = known.map(|file| Found {
        tool: file.tool.clone(),
        frame: Some(file.frame),
        extension: file.extension.clone(),
        path: files
            .iter()
            .map(|file| &file.2)
            .find(|path| path.ends_with(&file.hidden_name))
            .cloned(),
    });
    let others = files.iter().filter(|file| file.0 == key).filter_map(|(_, frame, path)| {
        let (tool, extension) = whole(path)?;
        Some(Found {
            tool: tool.name().into(),
            frame: *frame,
            extension: extension.into(),
            path: Some(path.clone()),
        })
    });
    known.chain(others).collect()
}

/// Gives each tool's first file the stem. `frame_of` makes the frame that a file names one of the capture's.
pub fn deliver(
    found: &[Found],
    stem: &Stem,
    reports: &mut [ToolReport],
    frame_of: impl Fn(Option<u64>) -> u64,
) {
    for report in reports {
        let published = found.iter().filter(|file| file.tool == report.name).find(|file| {
            stem.path(&file.extension).exists()
                || file
                    .path
                    .as_ref()
                    .is_some_and(|path| stem.publish(path, &file.extension).is_ok())
        });
        if let Some(Found { extension, frame, .. }) = published {
            report.outcome =
                ToolOutcome::Captured { file: stem.file_name(extension), frame: frame_of(*frame) };
            // RenderDoc's own file and our link to it are one capture.
            let copies = found.iter().filter(|file| file.tool == report.name);
            copies.flat_map(|file| &file.path).for_each(|path| _ = std::fs::remove_file(path));
        }
    }
}

/// Gives a visible name to each whole file that belongs to no capture, and returns those names.
pub fn deliver_strays(leftovers: &Leftovers) -> Vec<PathBuf> {
    let deliver = |(index, (.., path)): (usize, &ToolFile)| {
        let name = format!("recovered_{}_{index}.{}", leftovers.owner, whole(path)?.1);
        let target = path.with_file_name(name);
        TempPath::try_from_path(path).ok()?.persist_noclobber(&target).ok().map(|()| target)
    };
    leftovers.tool_files.iter().enumerate().filter_map(deliver).collect()
}

//! Reads a sidecar as a stream, so that a file of gigabytes never has to be in memory.

mod json;

use std::fmt;
use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use vkshutter::model::{CpuEvent, FORMAT_VERSION, Frame, Head};

use crate::output::{self, Failure};
pub use json::invalid;
use json::{Json, MAX_FILE_BYTES};

/// A smaller file is read too quickly for a progress bar to be of use.
const WORTH_A_BAR: u64 = 32 << 20;

/// What is wrong with a file, to follow its name: "is cut short".
pub type ParseError = String;

/// Receives a sidecar's frames piece by piece, so that no frame has to be held whole.
pub trait Sink {
    /// Each sample is parsed into this type, which is `model::Sample` or a cheaper form of it.
    type Sample<'a>: Deserialize<'a>;

    fn sample(&mut self, sample: Self::Sample<'_>);

    fn cpu_event(&mut self, event: CpuEvent);

    /// Receives a frame after its samples and CPU events. The frame's own two lists are empty.
    fn frame(&mut self, frame: Frame) -> Result<(), ParseError>;
}

/// Reads all of a sidecar, whatever the order of its fields, with a progress bar on a terminal.
pub fn read(path: &Path, sink: &mut impl Sink) -> output::Result<Head> {
    let mut read = || {
        let file = File::open(path).map_err(json::unreadable)?;
        let size = file.metadata().map_err(json::unreadable)?.len();
        if size > MAX_FILE_BYTES {
            return Err(json::too_large());
        }
        let style = ProgressStyle::with_template("reading {wide_bar} {bytes}/{total_bytes}");
        let bar = if size < WORTH_A_BAR { ProgressBar::hidden() } else { ProgressBar::new(size) }
            .with_style(style.expect("the template is valid"))
            .with_finish(ProgressFinish::AndClear);
        read_fields(&mut Json::open(Box::new(bar.wrap_read(file)))?, sink)
    };
    read().map_err(|flaw| refuse(path, &flaw))
}

pub fn refuse(path: &Path, flaw: &str) -> Failure {
    Failure::usage(vec![format!("{} {flaw}", path.display())])
}

fn read_fields(json: &mut Json, sink: &mut impl Sink) -> Result<Head, ParseError> {
    const NO_VERSION: &str = "is JSON, but not a sidecar: it has no format_version";
    let (mut fields, mut has_frames) = (Map::new(), false);
    json.object(|json, key| {
        if key == "frames" {
            has_frames = true;
            return json.array(|json| read_frame(json, sink));
        }
        let value = json.value()?;
        if key == "format_version" {
            check_version(&value)?;
        }
        fields.insert(key, value);
        Ok(())
    })?;
    json.end()?;
    if !fields.contains_key("format_version") {
        return Err(NO_VERSION.into());
    } else if !has_frames {
        return Err(invalid("missing field `frames`"));
    }
    serde_json::from_value(Value::Object(fields)).map_err(invalid)
}

fn check_version(version: &Value) -> Result<(), ParseError> {
    match version.as_u64() {
        Some(number) if number > FORMAT_VERSION.into() => Err(format!(
            "has format_version {number}, which is newer than this vkshutter reads \
             ({FORMAT_VERSION}); update vkshutter"
        )),
        Some(1..) => Ok(()),
        _ => Err(invalid(format_args!("format_version is {version}, not a version number"))),
    }
}

fn read_frame<S: Sink>(json: &mut Json, sink: &mut S) -> Result<(), ParseError> {
    const REQUIRED: [&str; 5] = ["index", "cpu_begin_ns", "cpu_end_ns", "disturbed_by", "samples"];
    let (mut frame, mut missing) = (Frame::default(), REQUIRED.map(Some));
    json.object(|json, key| {
        if let Some(place) = REQUIRED.iter().position(|name| *name == key) {
            missing[place] = None;
        }
        match &*key {
            "index" => frame.index = json.value()?,
            "cpu_begin_ns" => frame.cpu_begin_ns = json.value()?,
            "cpu_end_ns" => frame.cpu_end_ns = json.value()?,
            "disturbed_by" => frame.disturbed_by = json.value()?,
            "gpu_busy_ns" => frame.gpu_busy_ns = json.value()?,
            "gpu_idle_ns" => frame.gpu_idle_ns = json.value()?,
            "submit_latency_ns" => frame.submit_latency_ns = json.value()?,
            "hitch" => frame.hitch = json.value()?,
            "cpu_events" => json.array(|json| json.value().map(|event| sink.cpu_event(event)))?,
            "samples" => json.array(|json| json.value().map(|sample| sink.sample(sample)))?,
            _ => _ = json.value::<IgnoredAny>()?,
        }
        Ok(())
    })?;
    match missing.into_iter().flatten().next() {
        Some(name) => Err(json.invalid_here(format_args!("a frame has no `{name}`"))),
        None => sink.frame(frame),
    }
}

/// Reads as far as `frames`, which the layer writes last and which can be huge.
pub fn read_head(path: &Path) -> io::Result<Head> {
    let mut fields = Map::new();
    let mut json = serde_json::Deserializer::from_reader(BufReader::new(File::open(path)?));
    // The parser takes stopping early for an error, so its result is ignored. A real error shows below, as a missing
    // field.
    let _ = json.deserialize_map(UntilFrames(&mut fields));
    Ok(serde_json::from_value(Value::Object(fields))?)
}

struct UntilFrames<'a>(&'a mut Map<String, Value>);

impl<'de> Visitor<'de> for UntilFrames<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a sidecar")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()?.filter(|key| key != "frames") {
            self.0.insert(key, map.next_value()?);
        }
        Ok(())
    }
}

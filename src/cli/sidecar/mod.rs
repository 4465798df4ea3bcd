//! Reads a sidecar as a stream, so that a file of gigabytes never has to be in memory.

mod error;
mod frame;
mod json;

use std::fmt;
use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Deserializer;
use serde::de::{MapAccess, Visitor};
use serde_json::{Map, Value};
use vkshutter::model::{FORMAT_VERSION, Head};

use crate::output::{self, Failure};
use error::unreadable;
pub use error::{ParseError, invalid};
pub use frame::Sink;
use frame::read_frame;
use json::{Json, MAX_FILE_BYTES};

/// A smaller file is read too quickly for a progress bar to be of use.
const MIN_BYTES_FOR_PROGRESS_BAR: u64 = 32 << 20;

/// Reads all of a sidecar, whatever the order of its fields, with a progress bar on a terminal.
pub fn read(path: &Path, sink: &mut impl Sink) -> output::Result<Head> {
    let mut read = || {
        let file = File::open(path).map_err(unreadable)?;
        let size = file.metadata().map_err(unreadable)?.len();
        if size > MAX_FILE_BYTES {
            return Err(json::too_large());
        }
        let style = ProgressStyle::with_template("reading {wide_bar} {bytes}/{total_bytes}");
        let bar = if size < MIN_BYTES_FOR_PROGRESS_BAR {
            ProgressBar::hidden()
        } else {
            ProgressBar::new(size)
        }
        .with_style(style.expect("the template is valid"))
        .with_finish(ProgressFinish::AndClear);
        read_fields(&mut Json::open(Box::new(bar.wrap_read(file)))?, sink)
    };
    read().map_err(|problem| refuse(path, &problem))
}

pub fn refuse(path: &Path, problem: &str) -> Failure {
    Failure::usage(vec![format!("{} {problem}", path.display())])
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

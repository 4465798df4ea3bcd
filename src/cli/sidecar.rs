//! Reading sidecars.

use std::fmt;
use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;

use serde::Deserializer;
use serde::de::{MapAccess, Visitor};
use serde_json::{Map, Value};
use vkshutter::model::Head;

/// Reads as far as `frames`, which the layer writes last and which can be huge.
pub fn read_head(path: &Path) -> io::Result<Head> {
    let mut fields = Map::new();
    let mut json = serde_json::Deserializer::from_reader(BufReader::new(File::open(path)?));
    // Stopping early is an error to the parser. A real one shows below, as a missing field.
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

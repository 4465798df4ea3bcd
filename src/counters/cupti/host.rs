//! What CUPTI works out on the CPU: a chip's metrics, how to measure some, and their values.

use std::ffi::{CStr, CString};
use std::ptr::null;

use super::abi::{self, Api, Object, Result, Text, call};

/// The model of one of CUDA's devices, from which CUPTI lists and configures metrics.
pub struct Chip {
    pub api: &'static Api,
    pub device: usize,
    name: CString,
    /// CUPTI's image of the available counters. It is slow to get, and is needed only for a chip that is newer than
    /// the library.
    availability: Option<Vec<u8>>,
}

/// A metric before its suffix, such as `dram__bytes_read`.
pub struct Base {
    pub name: String,
    pub description: String,
    pub hardware: String,
    pub dimension: String,
}

/// Metrics that the hardware measures together.
pub struct Config {
    host: Host,
    pub image: Vec<u8>,
    pub names: Vec<Text>,
    /// These are the strings that `names` points to.
    _owned: Vec<CString>,
}

/// Owns one of CUPTI's host objects.
struct Host(&'static Api, Object);

/// # Safety
/// `text` is null or a C string.
unsafe fn string(text: Text) -> String {
    // SAFETY: `text` is not null here, so it is a C string.
    let text = if text.is_null() { c"" } else { unsafe { CStr::from_ptr(text) } };
    text.to_string_lossy().trim().into()
}

impl Chip {
    pub fn new(api: &'static Api, device: usize) -> Result<Self> {
        // SAFETY: CUPTI gives a C string, and the image has the size that it asked for.
        unsafe {
            let name = string(call!(api, ChipName { device })?.name);
            let mut chip = Self {
                api,
                device,
                name: CString::new(name).unwrap_or_default(),
                availability: None,
            };
            if chip.host().is_err() {
                let size = call!(api, Availability { device })?.size;
                let image = chip.availability.insert(vec![0; size]).as_mut_ptr();
                call!(api, Availability { device, size, image })?;
            }
            Ok(chip)
        }
    }

    /// Returns whether the chip can sample by time. Turing and GA100 can only count cycles between samples.
    pub fn has_timer(&self) -> bool {
        !self.name.as_bytes().starts_with(b"TU") && *self.name != *c"GA100"
    }

    /// Lists the metrics of one of the `METRIC_` kinds, which all take this suffix.
    pub fn bases(&self, kind: u32, suffix: &str) -> Result<Vec<Base>> {
        let Host(api, host) = &self.host()?;
        // SAFETY: the names and their properties live as long as the host object.
        unsafe {
            let listed = call!(api, BaseMetrics { host: *host, kind })?;
            let describe = |&name: &Text| {
                // CUPTI 12 knows a metric only by its whole name.
                let whole = CString::new(string(name) + suffix).ok()?;
                let found = call!(api, Properties { host: *host, name: whole.as_ptr() }).ok()?;
                let [name, description, hardware, dimension] =
                    [name, found.description, found.hardware, found.dimension]
                        .map(|text| string(text));
                Some(Base { name, description, hardware, dimension })
            };
            let names = crate::vk::items(listed.names, listed.count as u32).to_vec();
            Ok(names.iter().filter_map(describe).collect())
        }
    }

    /// Configures these metrics. Returns `None` if they take more than one counter pass, or the chip lacks one of
    /// them.
    pub fn config(&self, metrics: &[&str]) -> Option<Config> {
        let owned: Vec<_> =
            metrics.iter().map(|&name| CString::new(name).unwrap_or_default()).collect();
        let names: Vec<_> = owned.iter().map(|name| name.as_ptr()).collect();
        // Metrics can't be taken out of a host object, so each config has its own.
        let (api, own) = (self.api, self.host().ok()?);
        let host = own.1;
        // SAFETY: the names are C strings, and the image has the size that CUPTI asked for.
        unsafe {
            call!(api, AddMetrics { host, names: names.as_ptr(), count: names.len() }).ok()?;
            let size = call!(api, ConfigSize { host }).ok()?.size;
            let mut image = vec![0; size];
            call!(api, ConfigImage { host, size, config: image.as_mut_ptr() }).ok()?;
            let passes = call!(api, PassCount { size, config: image.as_ptr() }).ok()?.count;
            (passes == 1).then_some(Config { host: own, image, names, _owned: owned })
        }
    }

    fn host(&self) -> Result<Host> {
        let (kind, chip) = (abi::PROFILER_TYPE_PM_SAMPLING, self.name.as_ptr());
        let availability = self.availability.as_ref().map_or(null(), |image| image.as_ptr());
        // SAFETY: the chip's name and its availability image outlive the call.
        let made = unsafe { call!(self.api, HostInitialize { kind, chip, availability }) }?;
        Ok(Host(self.api, made.host))
    }
}

impl Config {
    /// Appends a value for each metric, from one sample of an image that was decoded for them.
    pub fn evaluate(&self, image: &[u8], index: usize, out: &mut Vec<f64>) -> Result {
        let (Host(api, host), count, first) = (&self.host, self.names.len(), out.len());
        out.resize(first + count, 0.0);
        let (names, values) = (self.names.as_ptr(), out[first..].as_mut_ptr());
        // SAFETY: there is room for a value for each name.
        unsafe {
            call!(
                api,
                Evaluate {
                    host: *host,
                    image: image.as_ptr(),
                    size: image.len(),
                    index,
                    names,
                    count,
                    values
                }
            )
        }
        .map(drop)
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        // SAFETY: this is the object's only owner.
        let _ = unsafe { call!(self.0, HostDeinitialize { host: self.1 }) };
    }
}

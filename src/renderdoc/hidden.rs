//! What RenderDoc hides of a physical device from the program, and how that is said.

use std::ffi::CStr;

/// What a program commonly has other shaders or another code path for, by the extensions that bring it. The rows that
/// change timings most come first. A vendor's forerunner of a common extension is not listed, since RenderDoc may know
/// the common one.
const CHANGE_PERFORMANCE: [(&str, &[&CStr]); 17] = [
    ("cooperative matrices", &[c"VK_KHR_cooperative_matrix", c"VK_NV_cooperative_matrix2"]),
    ("ray tracing", &[c"VK_KHR_ray_tracing_pipeline", c"VK_KHR_ray_query"]),
    ("mesh shaders", &[c"VK_EXT_mesh_shader"]),
    ("descriptor buffers", &[c"VK_EXT_descriptor_buffer"]),
    ("descriptor heaps", &[c"VK_EXT_descriptor_heap"]),
    ("cooperative vectors", &[c"VK_NV_cooperative_vector"]),
    ("bfloat16", &[c"VK_KHR_shader_bfloat16"]),
    ("float8", &[c"VK_EXT_shader_float8"]),
    ("shader objects", &[c"VK_EXT_shader_object"]),
    ("device-generated commands", &[c"VK_EXT_device_generated_commands"]),
    ("work graphs", &[c"VK_AMDX_shader_enqueue"]),
    ("opacity micromaps", &[c"VK_EXT_opacity_micromap"]),
    (
        "ray reordering",
        &[c"VK_EXT_ray_tracing_invocation_reorder", c"VK_NV_ray_tracing_invocation_reorder"],
    ),
    ("variable-rate shading", &[c"VK_KHR_fragment_shading_rate"]),
    ("host image copies", &[c"VK_EXT_host_image_copy"]),
    ("video coding", &[c"VK_KHR_video_queue"]),
    ("CUDA kernels such as DLSS", &[c"VK_NVX_binary_import", c"VK_NV_cuda_kernel_launch"]),
];
const CONSEQUENCE: &str = "so the timings may be of other code than the program normally runs";
/// The log's warning names this many, since the start-up line before it names them all.
const NAMED_IN_BRIEF: usize = 3;

/// Who put RenderDoc into the layer chain, which decides how it is left out.
#[derive(Clone, Copy, PartialEq)]
pub enum PlacedBy {
    Us,
    User,
}

/// How much of what RenderDoc hides we can see from our place in the chain.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Count {
    #[default]
    Exact,
    AtLeast,
    Unknown,
}

/// The ways in which the program's view of a physical device falls short of the driver's.
#[derive(Default)]
pub(super) struct Differences<'a> {
    pub count: Count,
    pub extensions: Vec<&'a CStr>,
    /// The number of extensions that the driver has.
    pub drivers_extensions: usize,
    pub features: usize,
    /// RenderDoc reports Vulkan 1.2 to a program that asked for more, and that the driver would give more.
    pub lowers_version: bool,
}

/// What RenderDoc hides from the program, in words.
pub struct Hidden {
    amount: String,
    changing_performance: Vec<&'static str>,
    remedy: &'static str,
}

impl Hidden {
    /// Returns `None` if nothing is hidden.
    pub(super) fn new(differences: &Differences, placed_by: PlacedBy) -> Option<Self> {
        let Differences { count, extensions, drivers_extensions, features, lowers_version } =
            differences;
        let parts = [
            (!extensions.is_empty())
                .then(|| format!("{} of {drivers_extensions} extensions", extensions.len())),
            (*features > 0)
                .then(|| format!("{features} feature{}", if *features == 1 { "" } else { "s" })),
            lowers_version.then(|| "every Vulkan version after 1.2".into()),
        ];
        let parts = Vec::from_iter(parts.into_iter().flatten());
        let amount = match count {
            Count::Unknown => "the extensions that it does not know".into(),
            _ if parts.is_empty() => return None,
            Count::Exact => in_words(&parts),
            Count::AtLeast => format!("at least {}", in_words(&parts)),
        };
        let rows = CHANGE_PERFORMANCE.iter();
        let rows = rows.filter(|(_, names)| names.iter().any(|name| extensions.contains(name)));
        let remedy = match placed_by {
            PlacedBy::Us => "--tools none (VK_CAPTURE_TOOLS=none) leaves it out",
            PlacedBy::User => {
                "start the program without it, and with --tools none (VK_CAPTURE_TOOLS=none)"
            }
        };
        Some(Self { amount, changing_performance: rows.map(|row| row.0).collect(), remedy })
    }

    /// Returns the sentence for the start-up line and the sidecar.
    pub fn sentence(&self) -> String {
        let among = match &self.changing_performance[..] {
            [] => String::new(),
            names => format!(", among them {}", in_words(names)),
        };
        format!("RenderDoc hides {}{among}, {CONSEQUENCE}; {}", self.amount, self.remedy)
    }

    /// Returns the log's warning, if any of what is hidden changes performance.
    pub fn warning(&self) -> Option<String> {
        let more = (self.changing_performance.len() > NAMED_IN_BRIEF).then_some(&"more");
        let names = self.changing_performance.iter().take(NAMED_IN_BRIEF).chain(more);
        let names = in_words(&Vec::from_iter(names));
        (!names.is_empty())
            .then(|| format!("RenderDoc hides {names}, {CONSEQUENCE}; {}", self.remedy))
    }
}

/// Joins a list as `a, b and c`.
fn in_words(items: &[impl AsRef<str>]) -> String {
    match &Vec::from_iter(items.iter().map(AsRef::as_ref))[..] {
        [rest @ .., last] if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        one_or_none => one_or_none.concat(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hiding(extensions: &[&'static CStr], features: usize) -> Option<Hidden> {
        let extensions = extensions.to_vec();
        let differences =
            Differences { extensions, drivers_extensions: 9, features, ..Default::default() };
        Hidden::new(&differences, PlacedBy::Us)
    }

    #[test]
    fn only_what_changes_performance_is_named_and_warned_of() {
        assert!(hiding(&[], 0).is_none());
        let harmless = hiding(&[c"VK_EXT_device_fault", c"VK_NV_mesh_shader"], 1).unwrap();
        assert!(
            harmless.sentence().starts_with("RenderDoc hides 2 of 9 extensions and 1 feature, so ")
        );
        assert_eq!(harmless.warning(), None);

        let names = [
            c"VK_KHR_shader_bfloat16",
            c"VK_KHR_ray_query",
            c"VK_KHR_ray_tracing_pipeline",
            c"VK_EXT_mesh_shader",
            c"VK_KHR_cooperative_matrix",
        ];
        let hidden = hiding(&names, 0).unwrap();
        let named = "cooperative matrices, ray tracing, mesh shaders and";
        assert!(
            hidden
                .sentence()
                .contains(&format!("5 of 9 extensions, among them {named} bfloat16, so "))
        );
        assert!(
            hidden.warning().unwrap().starts_with(&format!("RenderDoc hides {named} more, so "))
        );
    }
}

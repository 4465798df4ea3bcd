//! Guesses which pipeline stage a counter is about. Vendors say so only in names and headings.

use vkshutter::model::Counter;

/// The stages, in the order in which they are shown.
pub const STAGES: [&str; 11] = [
    "Vertex",
    "Tessellation",
    "Geometry",
    "Rasterizer",
    "Pixel",
    "Compute",
    "All shaders",
    "Texture",
    "Depth",
    "Memory",
    "Other",
];

/// The prefixes of each stage's counter names. The first match wins. Letter case counts, because a prefix such as
/// `CS` is short enough to match by chance.
const PREFIXES: &[(&str, &[&str])] = &[
    ("Tessellation", &["HS", "DS", "PreTess", "PostTess", "Tess"]),
    ("Vertex", &["InputVertices", "InputPrimitives", "VS", "VsGs", "Vertex", "pda__", "vaf__"]),
    ("Geometry", &["GS", "Geometry"]),
    ("Rasterizer", &["Clip", "Culled", "Primitive", "PAStalled", "raster__"]),
    ("Pixel", &["PS", "Pixel", "CB", "ColorBuffer", "crop__"]),
    ("Compute", &["CS", "Compute"]),
    ("Texture", &["Tex", "l1tex__"]),
    ("Depth", &["HiZ", "PreZ", "PostZ", "Depth", "ZUnit", "zrop__"]),
    ("Memory", &["Mem", "GlobalMemory", "Fetch", "Write", "dram__", "lts__", "fbpa__", "pcie__"]),
    ("All shaders", &["sm__", "smsp__", "tpc__"]),
];

/// The words that are looked for anywhere in the lower-case text, if no prefix matches.
const WORDS: &[(&str, &[&str])] = &[
    ("Tessellation", &["tessell", "hull", "domain"]),
    ("Vertex", &["vertex", "vertices"]),
    ("Pixel", &["pixel", "fragment"]),
    ("Compute", &["compute"]),
    ("Texture", &["texture", "sampler"]),
    ("Depth", &["depth", "stencil"]),
    ("All shaders", &["instruction", "valu ", "salu ", "waves", "shader"]),
    ("Memory", &["vram", "cache", "memory"]),
];

pub fn stage(counter: &Counter) -> &'static str {
    let texts = [&*counter.name, counter.category.as_deref().unwrap_or_default()];
    let find = |rules: &[(&'static str, &[&str])], matches: &dyn Fn(&str) -> bool| {
        rules.iter().find(|(_, parts)| parts.iter().any(|part| matches(part))).map(|rule| rule.0)
    };
    let of = |text: &str| {
        let lower = text.to_lowercase();
        find(PREFIXES, &|part| text.starts_with(part))
            .or_else(|| find(WORDS, &|part| lower.contains(part)))
    };
    texts.into_iter().find_map(of).unwrap_or("Other")
}

/// Returns whether this is a pipeline statistic other than the three that say the most about a pass.
pub fn is_minor(counter: &Counter) -> bool {
    counter.source == "pipeline_statistics"
        && !["VSInvocations", "PSInvocations", "CSInvocations"].contains(&&*counter.name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_vendors_names_find_their_stage() {
        for (wanted, names) in [
            ("Vertex", "InputVertices,VSInvocations,VsGsBusy"),
            ("Tessellation", "HSPatches,DSInvocations,PreTessellationBusy,PostTessVALUInstCount"),
            ("Geometry", "GSPrimitives"),
            ("Rasterizer", "ClipperInvocations"),
            ("Pixel", "PSInvocations,PSVALUInstCount,CBMemRead"),
            ("Compute", "CSInvocations,CSBusy"),
            ("All shaders", "VALU Instructions,sm__inst_executed.sum"),
            ("Texture", "TexUnitBusy,l1tex__t_bytes.sum"),
            ("Depth", "HiZTilesAccepted,PostZQuads,DepthStencilTestBusy"),
            ("Memory", "L2CacheHit,MemUnitBusy,dram__bytes.sum,VRAM read size"),
            ("Other", "GPUBusy"),
        ] {
            for name in names.split(',') {
                let counter = serde_json::json!({
                    "name": name, "description": "", "type": "", "unit": "", "source": ""
                });
                assert_eq!(stage(&serde_json::from_value(counter).unwrap()), wanted, "{name}");
            }
        }
        assert!(PREFIXES.iter().chain(WORDS).all(|(stage, _)| STAGES.contains(stage)));
    }
}

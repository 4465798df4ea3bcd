//! The tables of hooks agree with the Vulkan registry.

use std::collections::BTreeSet;

use crate::read;
use crate::registry::{Registry, Type};

/// These are newer than Vulkan 1.4.341, the oldest registry that the tests may get. A newer one checks them too.
const NOT_YET_IN_THE_REGISTRY: &str = "
    vkCmdCopyImageToMemoryKHR vkCmdCopyMemoryKHR vkCmdCopyMemoryToImageKHR vkCmdCopyQueryPoolResultsToMemoryKHR
    vkCmdDispatchIndirect2KHR vkCmdDrawIndexedIndirect2KHR vkCmdDrawIndexedIndirectCount2KHR vkCmdDrawIndirect2KHR
    vkCmdDrawIndirectByteCount2EXT vkCmdDrawIndirectCount2KHR vkCmdDrawMeshTasksIndirect2EXT
    vkCmdDrawMeshTasksIndirectCount2EXT vkCmdFillMemoryKHR vkCmdUpdateMemoryKHR";

struct Hook {
    name: String,
    parameters: Vec<String>,
    result: String,
}

/// Reads entries such as `Active vkName | vkAlias(first: u32) -> vk::Result => handler;`.
fn parse_table(table: &str) -> Vec<Hook> {
    let mut hooks = Vec::new();
    for (signature, _) in table.split(';').filter_map(|entry| entry.split_once("=>")) {
        let (names, rest) = signature.split_once('(').unwrap();
        let (parameters, result) = rest.split_once(')').unwrap();
        for name in names.split_whitespace().filter(|word| word.starts_with("vk")) {
            let types = parameters.split(',').filter_map(|parameter| parameter.split_once(": "));
            let mut parameters = Vec::from_iter(types.map(|(_, kind)| kind.trim().to_owned()));
            // The tables of commands leave out the command buffer.
            if name.starts_with("vkCmd") && name != "vkCmdExecuteCommands" {
                parameters.insert(0, "vk::CommandBuffer".into());
            }
            let result = result.trim().trim_start_matches("-> ").into();
            hooks.push(Hook { name: name.into(), parameters, result });
        }
    }
    hooks
}

fn hooks() -> Vec<Hook> {
    let tables = ["device_calls", "commands", "actions"]
        .map(|name| read(format!("src/layer/tables/{name}.rs")));
    tables
        .iter()
        .flat_map(|file| parse_table(file.split_once("hook_table! {").unwrap().1))
        .collect()
}

/// Whether a Rust type is the registry's, or is passed as that is on every platform.
fn stands_for(registry: &Registry, ours: &str, theirs: &Type) -> bool {
    let pointee = ours.strip_prefix("*const ").or(ours.strip_prefix("*mut "));
    if let Some(pointee) = pointee {
        let target = Type { is_pointer: false, ..theirs.clone() };
        return theirs.is_pointer && stands_for(registry, pointee, &target);
    }
    if theirs.is_pointer {
        return ours == "Pointer";
    }
    let base = registry.base(&theirs.name);
    match ours.trim_end_matches("<'static>") {
        "" => base == "void",
        "Pointer" => base == "VK_DEFINE_HANDLE",
        "Handle" => base == "VK_DEFINE_NON_DISPATCHABLE_HANDLE",
        "u32" => matches!(base, "uint32_t" | "enum"),
        "i32" => base == "int32_t",
        "u64" => base == "uint64_t",
        "usize" => base == "size_t",
        "waits::PresentWait2Info" => theirs.name == "VkPresentWait2InfoKHR",
        // ash names a set of flags as the registry does, and uses it for a single flag too.
        ours => {
            let theirs = registry.canonical(&theirs.name).replace("FlagBits", "Flags");
            registry.canonical(&ours.replace("vk::", "Vk")) == theirs
        }
    }
}

fn differences(registry: &Registry, hooks: &[Hook]) -> Vec<String> {
    let mut found = Vec::new();
    for Hook { name, parameters, result } in hooks {
        let Some(command) = registry.commands.get(name) else { continue };
        if parameters.len() != command.parameters.len() {
            found.push(format!("{name} has {} parameters", command.parameters.len()));
            continue;
        }
        let pairs = parameters.iter().zip(&command.parameters).chain([(result, &command.result)]);
        for (ours, theirs) in pairs.filter(|(ours, theirs)| !stands_for(registry, ours, theirs)) {
            found.push(format!("{name} has {theirs:?}, not `{ours}`"));
        }
    }
    found
}

#[test]
fn every_hook_has_the_registrys_signature() {
    let (registry, hooks) = (Registry::read(), hooks());
    assert_eq!(differences(&registry, &hooks), [""; 0]);

    let unknown =
        hooks.iter().map(|hook| &*hook.name).filter(|name| !registry.commands.contains_key(*name));
    let excused = BTreeSet::from_iter(NOT_YET_IN_THE_REGISTRY.split_whitespace());
    assert_eq!(Vec::from_iter(unknown.filter(|name| !excused.contains(name))), [""; 0]);
}

#[test]
fn the_check_finds_a_wrong_count_width_pointee_and_result() {
    let planted = parse_table(
        "Passes vkCmdDispatch(x: u32, y: u32) => Compute;
        Passes vkCmdDispatchIndirect(buffer: Handle, offset: u32) => Compute;
        Passes vkCmdCopyBuffer2(info: *const vk::CopyImageInfo2) => Copy;
        Active vkQueueWaitIdle(handle: vk::Queue) => wait;",
    );
    assert_eq!(differences(&Registry::read(), &planted).len(), 4);
}

/// An action that is not hooked would count as no work.
#[test]
fn every_command_is_hooked_or_known_to_need_no_hook() {
    let (registry, hooks) = (Registry::read(), hooks());
    let listed = read("src/gpu/quirks/known_commands.rs");
    let listed = BTreeSet::from_iter(listed.split(|letter: char| !letter.is_alphanumeric()));
    let mut overlooked = BTreeSet::new();
    for (name, command) in &registry.commands {
        let Some(short) = name.strip_prefix("vkCmd") else { continue };
        // Queries and markers take no time of their own. The last is not for Vulkan itself.
        const IDLE: [&str; 6] = [
            "WriteTimestamp",
            "Marker",
            "SetCheckpoint",
            "ConditionalRendering",
            "CustomResolve",
            "RefreshObjects",
        ];
        let needs_hook = (command.tasks.contains("action")
            || command.tasks.contains("synchronization"))
            && !IDLE.iter().any(|part| name.contains(part));
        if !hooks.iter().any(|hook| hook.name == *name) && (needs_hook || !listed.contains(short)) {
            overlooked.insert(name);
        }
    }
    assert!(overlooked.is_empty(), "{overlooked:?}");
}

/// RenderDoc's handle reaches the driver for a function that this list lacks.
#[test]
fn the_prefixes_of_physical_device_functions_cover_the_registry() {
    let source = read("src/renderdoc/forwarding.rs");
    let list = source.split_once("const PREFIXES").unwrap().1.split_once("];").unwrap().0;
    let prefixes = Vec::from_iter(list.split('"').skip(1).step_by(2));
    for (name, command) in &Registry::read().commands {
        let takes_one =
            command.parameters[0].name == "VkPhysicalDevice" && name != "vkCreateDevice";
        assert_eq!(prefixes.iter().any(|prefix| name.starts_with(prefix)), takes_one, "{name}");
    }
}

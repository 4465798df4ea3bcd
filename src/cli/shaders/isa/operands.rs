//! Which registers each instruction reads and writes.

use super::bits::Set;
use super::parse::{EXEC, Line, Operand, Operation};

/// Vector registers are followed in three parts, since an instruction may touch only one: a lane's
/// low half, its high half, and the register as `v_readlane` sees it, whatever `exec` holds.
pub const PARTS: usize = 3;
pub const ANY_LANE: usize = 2;

/// Low and high.
type Halves = [bool; 2];
const BOTH: Halves = [true, true];

#[derive(Clone, Copy, Debug, Default)]
pub struct Access {
    pub reads: Set,
    pub writes: Set,
    /// Those of `writes` of whose old value nothing is left.
    pub replaces: Set,
}

#[derive(Clone, Debug, Default)]
pub struct Effect {
    pub scalar: Access,
    pub vector: [Access; PARTS],
}

pub fn effects(lines: &[Line], generation: u32) -> Vec<Effect> {
    // Going down the listing: values that no instruction has read yet, and holders of single lanes.
    let (mut unread, mut by_lane) = (Set::default(), Set::default());
    let effects = lines.iter().map(|line| {
        let mut effect = Effect::default();
        let mut guessed = Set::default();
        for operation in line.operations() {
            effect.add(&operation, generation, unread | by_lane);
            if generation < 10 && operation.mnemonic.starts_with("image_") {
                let [certain, third] = image_address(&operation, unread);
                effect.read_vector(certain, BOTH);
                guessed = third;
            }
        }
        let [low, high, any] = effect.vector;
        unread = (unread - low.reads - high.reads - any.reads) | any.writes;
        by_lane = match line.mnemonic.starts_with("v_writelane") {
            true => by_lane | any.writes,
            false => by_lane - any.writes,
        };
        effect.read_vector(guessed, BOTH);
        effect
    });
    effects.collect()
}

impl Effect {
    fn add(&mut self, operation: &Operation<'_>, generation: u32, holding: Set) {
        let name = operation.mnemonic;
        let destinations = destinations(operation).min(operation.operands.len());
        let (written, read) = operation.operands.split_at(destinations);
        for (index, operand) in read.iter().enumerate() {
            self.scalar.reads |= scalars(operand);
            if has_prefix(name, &["v_readlane", "v_readfirstlane"]) {
                self.vector[ANY_LANE].reads |= vectors(operand);
            } else {
                self.read_vector(vectors(operand), source_halves(operation, index, operand));
            }
        }
        for operand in written {
            let halves = destination_halves(operation, operand, generation);
            if reads_destination(operation) {
                self.scalar.reads |= scalars(operand);
                self.read_vector(vectors(operand), halves);
            }
            self.scalar.writes |= scalars(operand);
            self.scalar.replaces |= scalars(operand);

            let mut registers = vectors(operand);
            if name.contains("atomic_cmpswap") && !has_prefix(name, &["flat_", "global_"]) {
                // The value that comes back takes only the first half of the pair.
                let pair = operand.vector.first().cloned().unwrap_or_default();
                registers = Set::of(pair.start..(pair.start + pair.end).div_ceil(2));
            }
            let kept = if name.starts_with("v_writelane") {
                holding
            } else if keeps_part(operation) {
                registers
            } else {
                Set::default()
            };
            for (part, is_written) in self.vector.iter_mut().zip([halves[0], halves[1], true]) {
                if is_written {
                    part.writes |= registers;
                    part.replaces |= registers - kept;
                }
            }
        }
        if name.starts_with("v_cmpx") || name.contains("saveexec") || name.contains("wrexec") {
            self.scalar.writes |= Set::one(EXEC);
        }
    }

    fn read_vector(&mut self, registers: Set, halves: Halves) {
        for (part, is_read) in self.vector.iter_mut().zip(halves) {
            if is_read {
                part.reads |= registers;
            }
        }
    }
}

fn scalars(operand: &Operand<'_>) -> Set {
    Set::of(operand.scalar.clone().unwrap_or_default())
}

fn vectors(operand: &Operand<'_>) -> Set {
    operand.vector.iter().fold(Set::default(), |set, range| set | Set::of(range.clone()))
}

fn has_prefix(name: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| name.starts_with(prefix))
}

fn has_part(name: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| name.contains(part))
}

/// How many operands, from the first on, it writes.
fn destinations(operation: &Operation<'_>) -> usize {
    #[rustfmt::skip]
    const SCALAR_READERS: &[&str] = &[
        "s_cmp", "s_bitcmp", "s_cbranch", "s_set", "s_wait", "s_dcache", "s_prefetch", "s_rfe",
        "s_buffer_prefetch", "s_atc_probe", "s_sleep", "s_barrier",
    ];
    const WITH_CARRY: &[&str] = &["_co_", "v_div_scale", "_u64_u32", "_i64_i32", "v_swap"];
    const DS_RESULTS: &[&str] =
        &["_read", "_load", "_rtn", "permute", "swizzle", "append", "consume", "ordered_count"];
    let (name, count) = (operation.mnemonic, operation.operands.len());
    if name.starts_with("exp") || has_prefix(name, SCALAR_READERS) {
        0
    } else if name.starts_with("v_cmpx") {
        // From gfx10 on it writes only `exec`, which is not listed.
        usize::from(count > 2)
    } else if name.starts_with("v_") {
        // gfx8 has no `co` in these names.
        let carries = has_prefix(name, &["v_addc_", "v_subb_", "v_subbrev_"])
            || count == 4 && has_prefix(name, &["v_add_u32", "v_sub_u32", "v_subrev_u32"]);
        1 + usize::from(carries || has_part(name, WITH_CARRY))
    } else if name.starts_with("ds_") {
        usize::from(has_part(name, DS_RESULTS))
    } else if name.contains("atomic") {
        let returns = operation.modifier("th").is_some_and(|hint| hint.contains("RETURN"));
        usize::from(returns || ["glc", "sc0"].iter().any(|it| operation.modifier(it).is_some()))
    } else {
        usize::from(!name.contains("store") && operation.modifier("lds").is_none())
    }
}

fn reads_destination(operation: &Operation<'_>) -> bool {
    #[rustfmt::skip]
    const ACCUMULATING: &[&str] = &[
        "_mac_", "_fmac_", "dot2c_", "dot4c_", "dot8c_", "dot2acc_", "v_swap", "s_addk", "s_mulk",
        "s_cmov", "s_bitset", "v_cvt_pkaccum",
    ];
    let name = operation.mnemonic;
    has_part(name, ACCUMULATING)
        // gfx11 lists the accumulator as an operand of its own.
        || name.starts_with("v_interp_p2_f32") && operation.operands.len() == 3
        // These return the old value where their data was.
        || name.contains("atomic") && has_prefix(name, &["buffer_", "image_", "s_"])
        // A texel that is not resident leaves the registers as they were.
        || operation.modifier("tfe").is_some()
}

/// Whether some lanes, or some bytes of a half, keep what they held.
fn keeps_part(operation: &Operation<'_>) -> bool {
    const SHIFTS: [&str; 5] = ["row_shl", "row_shr", "row_bcast", "wave_shl", "wave_shr"];
    let has = |name: &str| operation.modifier(name).is_some();
    let is_masked = |name| operation.modifier(name).is_some_and(|mask| mask != "0xf");
    let is_byte = operation.modifier("dst_sel").is_some_and(|part| part.starts_with("BYTE"));
    is_masked("row_mask")
        || is_masked("bank_mask")
        || !has("bound_ctrl") && SHIFTS.into_iter().any(has)
        || is_byte && operation.modifier("dst_unused") == Some("UNUSED_PRESERVE")
        || operation.mnemonic.starts_with("v_movreld")
}

fn half(is_high: bool) -> Halves {
    [!is_high, is_high]
}

/// The half that a suffix such as `.h`, or an SDWA selector, names.
fn named_half(operand: &Operand<'_>, selector: Option<&str>) -> Option<Halves> {
    match selector {
        Some("WORD_0" | "BYTE_0" | "BYTE_1") => Some(half(false)),
        Some("WORD_1" | "BYTE_2" | "BYTE_3") => Some(half(true)),
        _ if operand.vector.is_empty() => None,
        _ if operand.text.contains(".h") => Some(half(true)),
        _ => operand.text.contains(".l").then(|| half(false)),
    }
}

/// The widths in a name such as `v_cvt_f32_f16`: the result's first, the sources' last.
fn widths(name: &str) -> impl DoubleEndedIterator<Item = u32> {
    name.split('_').filter_map(|word| word.strip_prefix(['f', 'i', 'u', 'b'])?.parse().ok())
}

fn source_halves(operation: &Operation<'_>, index: usize, operand: &Operand<'_>) -> Halves {
    let name = operation.mnemonic;
    let selector = ["src0_sel", "src1_sel"].get(index).and_then(|it| operation.modifier(it));
    let selected = half(operation.selects("op_sel", index));
    if let Some(halves) = named_half(operand, selector) {
        halves
    } else if has_prefix(name, &["v_fma_mix", "v_mad_mix"]) {
        if operation.selects("op_sel_hi", index) { selected } else { BOTH }
    } else if name.starts_with("v_") {
        let is_wide = has_part(name, &["v_pk_", "dot", "interp", "wmma", "v_sat_pk"])
            || index == 2 && widths(name).next() == Some(32);
        if !is_wide && widths(name).next_back() == Some(16) { selected } else { BOTH }
    } else if has_part(name, &["store", "write"]) && index == data_index(name) {
        let is_narrow = has_part(name, &["_byte", "_short", "_b8", "_b16"]);
        if is_narrow { half(name.contains("d16_hi")) } else { BOTH }
    } else {
        BOTH
    }
}

/// Where a store lists its data.
fn data_index(name: &str) -> usize {
    usize::from(!has_prefix(name, &["buffer_", "tbuffer_", "image_"]))
}

fn destination_halves(operation: &Operation<'_>, operand: &Operand<'_>, generation: u32) -> Halves {
    let name = operation.mnemonic;
    if let Some(selector) = operation.modifier("dst_sel") {
        let preserves = operation.modifier("dst_unused") == Some("UNUSED_PRESERVE");
        named_half(operand, Some(selector)).filter(|_| preserves).unwrap_or(BOTH)
    } else if let Some(halves) = named_half(operand, None) {
        halves
    } else if has_part(name, &["mixlo", "mixhi"]) {
        half(name.contains("mixhi"))
    } else if name.contains("_d16") && !name.contains("_xy") {
        half(name.contains("d16_hi"))
    } else if name.starts_with("v_") && widths(name).next() == Some(16) {
        // gfx9 clears the high half in most of them, and gfx8 in all.
        let keeps = generation > 9
            || generation == 9 && has_part(name, &["mad", "fma", "3_", "v_interp_p2", "v_mac"]);
        let is_packed = has_part(name, &["_pk", "wmma", "legacy", "v_interp_p1"]);
        let is_high = operation.selects("op_sel", operation.operands.len() - 1);
        if keeps && !is_packed { half(is_high) } else { BOTH }
    } else {
        BOTH
    }
}

/// Before gfx10 the encoding, and so the listing, has only the first register of an image's
/// address. This is the rest for a 2D image, and for a third dimension if a value waits there.
fn image_address(operation: &Operation<'_>, unread: Set) -> [Set; 2] {
    let Some(first) = operation.operands.get(1).and_then(|operand| operand.vector.first()) else {
        return Default::default();
    };
    if operation.mnemonic.contains("resinfo") {
        return Default::default();
    }
    let has = |words: &[&str]| operation.mnemonic.split('_').any(|word| words.contains(&word));
    let count = |words: &[&str]| u32::from(has(words));
    let mut coordinates =
        2 + u32::from(operation.modifier("da").is_some()) + count(&["l", "mip", "cl"]);
    if operation.modifier("a16").is_some() {
        coordinates = coordinates.div_ceil(2);
    }
    let derivatives = count(&["d", "cd"]);
    let end =
        first.start + count(&["o"]) + count(&["b"]) + count(&["c"]) + 4 * derivatives + coordinates;
    let third = (end..end + 1 + 2 * derivatives).take_while(|&register| unread.has(register));
    [Set::of(first.start..end), Set::of(end..end + third.count() as u32)]
}

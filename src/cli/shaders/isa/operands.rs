//! Works out which registers each instruction reads and writes.

use super::dataflow::RegisterSet;
use super::parse::{EXEC, Line, Operand, Operation};

/// A vector register is followed in three parts, since an instruction may touch only one of them. They are a lane's low
/// half, its high half, and the register as `v_readlane` sees it, whatever `exec` holds.
pub const PARTS: usize = 3;
pub const ANY_LANE: usize = 2;

/// The first entry is true if an access touches a register's low 16 bits, and the second if it touches the high 16.
type Halves = [bool; 2];
const LOW: Halves = [true, false];
const HIGH: Halves = [false, true];
const BOTH: Halves = [true, true];

/// The registers of one kind that an instruction reads and writes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Access {
    pub reads: RegisterSet,
    pub writes: RegisterSet,
    /// The written registers that keep nothing of their old value. Only such a write ends that value's life.
    pub replaces: RegisterSet,
}

/// All that one instruction does to the scalar registers, and to each part of the vector registers.
#[derive(Clone, Debug, Default)]
pub struct Effect {
    pub scalar: Access,
    pub vector: [Access; PARTS],
}

pub fn effects(lines: &[Line], generation: u32) -> Vec<Effect> {
    // Going down the listing, these hold the VGPRs that were written but not yet read, and those that `v_writelane` fills.
    let (mut unread, mut by_lane) = (RegisterSet::default(), RegisterSet::default());
    let effects = lines.iter().map(|line| {
        let mut effect = Effect::default();
        let mut guessed = RegisterSet::default();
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
    fn add(&mut self, operation: &Operation<'_>, generation: u32, holding: RegisterSet) {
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
                // A compare-and-swap returns its value in only the first half of the registers that it lists.
                let pair = operand.vector.first().cloned().unwrap_or_default();
                registers = RegisterSet::of(pair.start..(pair.start + pair.end).div_ceil(2));
            }
            let kept = if name.starts_with("v_writelane") {
                holding
            } else if keeps_part(operation) {
                registers
            } else {
                RegisterSet::default()
            };
            for (part, is_written) in self.vector.iter_mut().zip([halves[0], halves[1], true]) {
                if is_written {
                    part.writes |= registers;
                    part.replaces |= registers - kept;
                }
            }
        }
        if name.starts_with("v_cmpx") || name.contains("saveexec") || name.contains("wrexec") {
            self.scalar.writes |= RegisterSet::one(EXEC);
        }
    }

    fn read_vector(&mut self, registers: RegisterSet, halves: Halves) {
        for (part, is_read) in self.vector.iter_mut().zip(halves) {
            if is_read {
                part.reads |= registers;
            }
        }
    }
}

fn scalars(operand: &Operand<'_>) -> RegisterSet {
    RegisterSet::of(operand.scalar.clone().unwrap_or_default())
}

fn vectors(operand: &Operand<'_>) -> RegisterSet {
    operand
        .vector
        .iter()
        .fold(RegisterSet::default(), |set, range| set | RegisterSet::of(range.clone()))
}

fn has_prefix(name: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| name.starts_with(prefix))
}

fn has_part(name: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| name.contains(part))
}

/// Returns the number of operands that an operation writes. They always come first.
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
        // From gfx10 on, `v_cmpx` writes only `exec`, which is not among its listed operands.
        usize::from(count > 2)
    } else if name.starts_with("v_") {
        // On gfx8 the instructions that write a carry have no `co` in their names.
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
        // On gfx11 this instruction lists its accumulator as a fourth operand, so only the older form reads its destination.
        || name.starts_with("v_interp_p2_f32") && operation.operands.len() == 3
        // These atomics return the old value in the registers that held their data.
        || name.contains("atomic") && has_prefix(name, &["buffer_", "image_", "s_"])
        // With `tfe`, a texel that is not resident leaves the registers as they were.
        || operation.modifier("tfe").is_some()
}

/// Tells whether a write leaves some lanes, or some bytes of a half, as they were.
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

/// Returns the half that `op_sel` picks for the operand at `index`.
fn selected_half(operation: &Operation<'_>, index: usize) -> Halves {
    if operation.selects("op_sel", index) { HIGH } else { LOW }
}

/// Returns the half that an instruction such as `ds_read_u16_d16_hi` or `v_fma_mixhi_f16` has in its name.
fn half_in_mnemonic(name: &str) -> Halves {
    if has_part(name, &["d16_hi", "mixhi"]) { HIGH } else { LOW }
}

/// Returns the half that an SDWA selector names, or that a suffix such as `.h` does.
fn named_half(operand: &Operand<'_>, selector: Option<&str>) -> Option<Halves> {
    match selector {
        Some("WORD_0" | "BYTE_0" | "BYTE_1") => Some(LOW),
        Some("WORD_1" | "BYTE_2" | "BYTE_3") => Some(HIGH),
        _ if operand.vector.is_empty() => None,
        _ if operand.text.contains(".h") => Some(HIGH),
        _ => operand.text.contains(".l").then_some(LOW),
    }
}

/// Returns the widths in a name such as `v_cvt_f32_f16`. The result's width comes first, and the sources' comes last.
fn widths(name: &str) -> impl DoubleEndedIterator<Item = u32> {
    name.split('_').filter_map(|word| word.strip_prefix(['f', 'i', 'u', 'b'])?.parse().ok())
}

fn source_halves(operation: &Operation<'_>, index: usize, operand: &Operand<'_>) -> Halves {
    let name = operation.mnemonic;
    let selector = ["src0_sel", "src1_sel"].get(index).and_then(|it| operation.modifier(it));
    let selected = selected_half(operation, index);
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
        if is_narrow { half_in_mnemonic(name) } else { BOTH }
    } else {
        BOTH
    }
}

/// Returns the index of the operand that holds the data of a store.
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
    } else if has_part(name, &["mixlo", "mixhi"]) || name.contains("_d16") && !name.contains("_xy")
    {
        half_in_mnemonic(name)
    } else if name.starts_with("v_") && widths(name).next() == Some(16) {
        // A 16-bit result clears the high half in every instruction on gfx8, and in most of them on gfx9.
        let keeps = generation > 9
            || generation == 9 && has_part(name, &["mad", "fma", "3_", "v_interp_p2", "v_mac"]);
        let is_packed = has_part(name, &["_pk", "wmma", "legacy", "v_interp_p1"]);
        if keeps && !is_packed {
            selected_half(operation, operation.operands.len() - 1)
        } else {
            BOTH
        }
    } else {
        BOTH
    }
}

/// Before gfx10, a listing shows only the first register of an image's address. This returns the registers that a 2D
/// image needs, and then those of a third dimension, which are assumed only if they hold unread values.
fn image_address(operation: &Operation<'_>, unread: RegisterSet) -> [RegisterSet; 2] {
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
    [RegisterSet::of(first.start..end), RegisterSet::of(end..end + third.count() as u32)]
}

//! Finds the paths that one lane can take.
//!
//! A wave runs both sides of a divergent branch, and a write doesn't touch the lanes that are masked off. So whether a
//! write ends a value's life depends on the lane. This module follows one lane's bit through `exec`, and through the
//! scalar registers in which masks are saved. The result is a graph whose nodes each pair an instruction with those
//! bits. It assumes nothing about the idioms of any one compiler.

use std::collections::HashMap;

use super::dataflow::{Graph, RegisterSet, propagate, reversed};
use super::flow::ControlFlow;
use super::operands::Effect;
use super::parse::{EXEC, Line, Operand};

/// This is the register number of `scc`. Its bit is known only when this lane alone makes the last result nonzero.
const SCC: u32 = 253;

/// Once an instruction has this many nodes, the saved masks are forgotten. That bounds the graph, and can only add paths.
const MAX_STATES: usize = 64;

/// The states that a lane can pass through, and the steps between them. `graph` is indexed as `nodes` is.
pub struct StateGraph {
    pub nodes: Vec<Node>,
    pub graph: Graph,
}

/// A lane at the instruction with index `at`, either active in `exec` or masked off.
#[derive(Clone, Copy)]
pub struct Node {
    pub at: usize,
    pub is_active: bool,
}

/// The lane's bit in each mask for which it is known. The entries are sorted by the mask's first register.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct LaneBits(Vec<(u32, bool)>);

impl LaneBits {
    fn get(&self, register: u32) -> Option<bool> {
        self.0.iter().find(|(it, _)| *it == register).map(|(_, bit)| *bit)
    }

    fn with(mut self, register: u32, bit: bool) -> Self {
        self.0.retain(|(it, _)| *it != register);
        self.0.insert(self.0.partition_point(|(it, _)| *it < register), (register, bit));
        self
    }

    fn only(mut self, registers: RegisterSet) -> Self {
        self.0.retain(|(register, _)| registers.has(*register));
        self
    }

    /// Returns the possible states in which this register's bit is known: one if it is known already, and otherwise two.
    fn cases(self, register: u32) -> Vec<Self> {
        match self.get(register) {
            Some(_) => vec![self],
            None => vec![self.clone().with(register, false), self.with(register, true)],
        }
    }
}

/// An operation on masks takes the lane's bit from one of these.
#[derive(Clone, Copy)]
enum Source {
    Constant(bool),
    Register(u32),
}

/// A scalar instruction that treats each bit separately, so one lane's result follows from that lane's bits alone.
struct MaskOperation {
    function: fn(bool, bool) -> bool,
    sources: [Source; 2],
    destination: u32,
    /// The register in which a `saveexec` instruction first saves `exec`.
    saved: Option<u32>,
    sets_scc: bool,
}

impl MaskOperation {
    fn of(line: &Line) -> Option<Self> {
        let operation = line.operations().next()?;
        let name = operation.mnemonic.strip_prefix("s_")?;
        let name = name.strip_suffix("_b64").or(name.strip_suffix("_b32"))?;
        let saving = name.strip_suffix("_saveexec");
        let function: fn(bool, bool) -> bool = match saving.unwrap_or(name) {
            "mov" | "wqm" => |a, _| a,
            "not" => |a, _| !a,
            "and" => |a, b| a & b,
            "or" => |a, b| a | b,
            "xor" => |a, b| a ^ b,
            "xnor" => |a, b| a == b,
            "nand" => |a, b| !(a & b),
            "nor" => |a, b| !(a | b),
            "andn1" | "and_not0" => |a, b| !a & b,
            "andn2" | "and_not1" => |a, b| a & !b,
            "orn1" | "or_not0" => |a, b| !a | b,
            "orn2" | "or_not1" => |a, b| a | !b,
            _ => return None,
        };
        let first = |operand: &Operand<'_>| Some(operand.scalar.as_ref()?.start);
        let source = |operand: &Operand<'_>| match operand.text {
            "0" => Some(Source::Constant(false)),
            "-1" => Some(Source::Constant(true)),
            _ => first(operand).map(Source::Register),
        };
        let (written, read) = operation.operands.split_first()?;
        let (a, b) = (source(read.first()?)?, source(read.last()?)?);
        let (sources, destination, saved) = match saving {
            Some(_) => ([a, Source::Register(EXEC)], EXEC, first(written)),
            None => ([a, b], first(written)?, None),
        };
        Some(Self { function, sources, destination, saved, sets_scc: name != "mov" })
    }

    fn registers(&self) -> impl Iterator<Item = u32> {
        self.sources.into_iter().filter_map(|source| match source {
            Source::Register(register) => Some(register),
            Source::Constant(_) => None,
        })
    }

    /// Returns the lane's bit of the result. The caller must have made every source's bit known.
    fn result(&self, bits: &LaneBits) -> bool {
        let [a, b] = self.sources.map(|source| match source {
            Source::Constant(bit) => bit,
            Source::Register(register) => bits.get(register) == Some(true),
        });
        (self.function)(a, b)
    }
}

impl StateGraph {
    pub fn of(lines: &[Line], effects: &[Effect], flow: &ControlFlow) -> Self {
        let operation: Vec<_> = lines.iter().map(MaskOperation::of).collect();
        let exec = RegisterSet::one(EXEC);
        // Only bits that can still reach `exec` are worth following, so this finds their registers after each instruction.
        let masks = propagate(&reversed(&flow.graph()), (0..lines.len()).rev(), |at, after| {
            let feeding = operation[at].as_ref().filter(|it| (after | exec).has(it.destination));
            let sources = feeding.into_iter().flat_map(MaskOperation::registers);
            sources.fold(after - effects[at].scalar.writes, |set, it| set | RegisterSet::one(it))
        });

        let mut states = vec![(0, LaneBits::default().with(EXEC, true))];
        let mut numbers = HashMap::from([(states[0].clone(), 0)]);
        let mut counts = vec![0; lines.len()];
        let mut graph = Graph::new();
        while let Some((at, bits)) = states.get(graph.len()).cloned() {
            let wanted = masks[at] | exec;
            let operation = operation[at].as_ref();
            let mut successors = Vec::new();
            for after in step(&lines[at], &effects[at], operation, wanted, bits.clone()) {
                for next in next_instructions(&lines[at], at, flow, &bits) {
                    let kept = if counts[next] < MAX_STATES { wanted } else { exec };
                    let state = (next, after.clone().only(kept | RegisterSet::one(SCC)));
                    successors.push(*numbers.entry(state).or_insert_with_key(|state| {
                        counts[next] += 1;
                        states.push(state.clone());
                        states.len() - 1
                    }));
                }
            }
            graph.push(successors);
        }
        let node = |(at, bits): &(usize, LaneBits)| Node {
            at: *at,
            is_active: bits.get(EXEC) == Some(true),
        };
        Self { nodes: states.iter().map(node).collect(), graph }
    }
}

/// Returns the states that the lane's bits can have after an instruction. The bit of `exec` is known in each.
fn step(
    line: &Line,
    effect: &Effect,
    operation: Option<&MaskOperation>,
    wanted: RegisterSet,
    bits: LaneBits,
) -> Vec<LaneBits> {
    const KEEPING_SCC: [&str; 4] = ["s_mov", "s_wait", "s_nop", "s_delay"];
    let name = line.mnemonic.as_str();
    let was_active = bits.get(EXEC) == Some(true);
    let keeps_scc = !name.starts_with("s_") || KEEPING_SCC.iter().any(|it| name.starts_with(it));
    let forget = |mut bits: LaneBits| {
        bits.0.retain(|&(it, _)| !effect.scalar.writes.has(it) && (it != SCC || keeps_scc));
        bits
    };
    let is_known =
        |operation: &MaskOperation| operation.registers().all(|it| bits.get(it).is_some());
    let Some(operation) = operation.filter(|it| wanted.has(it.destination) || is_known(it)) else {
        let mut after = forget(bits);
        let result = line.operations().next().and_then(|it| it.operands.first()?.scalar.clone());
        if name.starts_with("v_cmp") && !was_active {
            let result = result.filter(|it| effect.scalar.writes.has(it.start));
            after = result.into_iter().fold(after, |bits, it| bits.with(it.start, false));
            after = after.with(EXEC, false);
        } else if name.contains("saveexec") {
            after = result.into_iter().fold(after, |bits, it| bits.with(it.start, was_active));
        }
        return after.cases(EXEC);
    };
    let split =
        |cases: Vec<LaneBits>, it| cases.into_iter().flat_map(|bits| bits.cases(it)).collect();
    let cases = operation.registers().fold(vec![bits], split).into_iter().map(|before| {
        let result = operation.result(&before);
        let mut after = forget(before).with(operation.destination, result);
        if let Some(saved) = operation.saved {
            after = after.with(saved, was_active);
        }
        if result && operation.sets_scc { after.with(SCC, true) } else { after }
    });
    cases.collect()
}

/// Returns the instructions that the wave can go to next, given that one of its lanes has these bits.
fn next_instructions(
    line: &Line,
    at: usize,
    flow: &ControlFlow,
    bits: &LaneBits,
) -> impl Iterator<Item = usize> + use<> {
    let is_active = bits.get(EXEC) == Some(true);
    let taken = match line.mnemonic.as_str() {
        "s_cbranch_execz" if is_active => Some(false),
        "s_cbranch_execnz" if is_active => Some(true),
        "s_cbranch_scc0" => bits.get(SCC).map(|scc| !scc),
        "s_cbranch_scc1" => bits.get(SCC),
        _ => None,
    };
    let falls_through = flow.falls_through[at] && taken != Some(true);
    falls_through
        .then_some(at + 1)
        .into_iter()
        .chain(flow.targets[at].filter(|_| taken != Some(false)))
}

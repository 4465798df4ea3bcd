//! The paths that one lane can take.
//!
//! A wave runs both sides of a divergent branch, and a write leaves the lanes that are masked off
//! as they were. So whether a write ends a value's life depends on the lane. Here a lane's own bit
//! is followed through `exec` and the scalar registers that masks are saved in, which gives a graph
//! whose nodes are an instruction together with those bits. No compiler's idioms are assumed.

use std::collections::HashMap;

use super::bits::{Graph, Set, propagate, reversed};
use super::flow::Flow;
use super::operands::Effect;
use super::parse::{EXEC, Line, Operand};

/// As a bit that is known: set when this lane alone makes the last result other than zero.
const SCC: u32 = 253;

/// Past this many nodes for one instruction the saved masks are forgotten, which can only add paths.
const MOST_STATES: usize = 64;

pub struct Paths {
    pub nodes: Vec<Node>,
    pub graph: Graph,
}

#[derive(Clone, Copy)]
pub struct Node {
    pub at: usize,
    pub is_active: bool,
}

/// The lane's bit in each mask where that is known, by the mask's first register, in order.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Bits(Vec<(u32, bool)>);

impl Bits {
    fn get(&self, register: u32) -> Option<bool> {
        self.0.iter().find(|(it, _)| *it == register).map(|(_, bit)| *bit)
    }

    fn with(mut self, register: u32, bit: bool) -> Self {
        self.0.retain(|(it, _)| *it != register);
        self.0.insert(self.0.partition_point(|(it, _)| *it < register), (register, bit));
        self
    }

    fn only(mut self, registers: Set) -> Self {
        self.0.retain(|(register, _)| registers.has(*register));
        self
    }

    /// The cases in which a register's bit is known.
    fn cases(self, register: u32) -> Vec<Self> {
        match self.get(register) {
            Some(_) => vec![self],
            None => vec![self.clone().with(register, false), self.with(register, true)],
        }
    }
}

#[derive(Clone, Copy)]
enum Source {
    Constant(bool),
    Register(u32),
}

/// A scalar instruction that works on each bit by itself.
struct Logic {
    function: fn(bool, bool) -> bool,
    sources: [Source; 2],
    destination: u32,
    /// Where `exec` is saved first.
    saved: Option<u32>,
    sets_scc: bool,
}

impl Logic {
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

    /// Every source's bit must be known.
    fn result(&self, bits: &Bits) -> bool {
        let [a, b] = self.sources.map(|source| match source {
            Source::Constant(bit) => bit,
            Source::Register(register) => bits.get(register) == Some(true),
        });
        (self.function)(a, b)
    }
}

impl Paths {
    pub fn of(lines: &[Line], effects: &[Effect], flow: &Flow) -> Self {
        let logic: Vec<_> = lines.iter().map(Logic::of).collect();
        let exec = Set::one(EXEC);
        // After each instruction, the registers whose bits can still reach `exec`.
        let masks = propagate(&reversed(&flow.graph()), (0..lines.len()).rev(), |at, after| {
            let feeding = logic[at].as_ref().filter(|it| (after | exec).has(it.destination));
            let sources = feeding.into_iter().flat_map(Logic::registers);
            sources.fold(after - effects[at].scalar.writes, |set, it| set | Set::one(it))
        });

        let mut states = vec![(0, Bits::default().with(EXEC, true))];
        let mut numbers = HashMap::from([(states[0].clone(), 0)]);
        let mut counts = vec![0; lines.len()];
        let mut graph = Graph::new();
        while let Some((at, bits)) = states.get(graph.len()).cloned() {
            let wanted = masks[at] | exec;
            let logic = logic[at].as_ref();
            let mut successors = Vec::new();
            for after in step(&lines[at], &effects[at], logic, wanted, bits.clone()) {
                for next in follow(&lines[at], at, flow, &bits) {
                    let kept = if counts[next] < MOST_STATES { wanted } else { exec };
                    let state = (next, after.clone().only(kept | Set::one(SCC)));
                    successors.push(*numbers.entry(state).or_insert_with_key(|state| {
                        counts[next] += 1;
                        states.push(state.clone());
                        states.len() - 1
                    }));
                }
            }
            graph.push(successors);
        }
        let node =
            |(at, bits): &(usize, Bits)| Node { at: *at, is_active: bits.get(EXEC) == Some(true) };
        Self { nodes: states.iter().map(node).collect(), graph }
    }
}

/// What the bits can be after an instruction. That of `exec` is always known.
fn step(line: &Line, effect: &Effect, logic: Option<&Logic>, wanted: Set, bits: Bits) -> Vec<Bits> {
    const KEEPING_SCC: [&str; 4] = ["s_mov", "s_wait", "s_nop", "s_delay"];
    let name = line.mnemonic.as_str();
    let was_active = bits.get(EXEC) == Some(true);
    let keeps_scc = !name.starts_with("s_") || KEEPING_SCC.iter().any(|it| name.starts_with(it));
    let forget = |mut bits: Bits| {
        bits.0.retain(|&(it, _)| !effect.scalar.writes.has(it) && (it != SCC || keeps_scc));
        bits
    };
    let is_known = |logic: &Logic| logic.registers().all(|it| bits.get(it).is_some());
    let Some(logic) = logic.filter(|it| wanted.has(it.destination) || is_known(it)) else {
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
    let split = |cases: Vec<Bits>, it| cases.into_iter().flat_map(|bits| bits.cases(it)).collect();
    let cases = logic.registers().fold(vec![bits], split).into_iter().map(|before| {
        let result = logic.result(&before);
        let mut after = forget(before).with(logic.destination, result);
        if let Some(saved) = logic.saved {
            after = after.with(saved, was_active);
        }
        if result && logic.sets_scc { after.with(SCC, true) } else { after }
    });
    cases.collect()
}

/// Where the wave can go, given that it has a lane with these bits.
fn follow(line: &Line, at: usize, flow: &Flow, bits: &Bits) -> impl Iterator<Item = usize> + use<> {
    let is_active = bits.get(EXEC) == Some(true);
    let taken = match line.mnemonic.as_str() {
        "s_cbranch_execz" if is_active => Some(false),
        "s_cbranch_execnz" if is_active => Some(true),
        "s_cbranch_scc0" => bits.get(SCC).map(|scc| !scc),
        "s_cbranch_scc1" => bits.get(SCC),
        _ => None,
    };
    let falls = flow.falls[at] && taken != Some(true);
    falls.then_some(at + 1).into_iter().chain(flow.targets[at].filter(|_| taken != Some(false)))
}

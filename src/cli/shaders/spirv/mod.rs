//! Reading and writing SPIR-V.

mod builder;
pub mod partner;
pub mod reflect;

use std::collections::{HashMap, HashSet};

use spirv::{Decoration, ExecutionMode, ExecutionModel, Op};
use vkshutter::model::{SpecializationConstant, Stage};

const HEADER_WORDS: usize = 5;

#[derive(Clone)]
pub struct Module {
    header: Vec<u32>,
    instructions: Vec<Instruction>,
    /// Where each type, constant and variable is defined.
    definitions: HashMap<u32, usize>,
    /// By target, member and kind: the first operand, or 0.
    decorations: HashMap<(u32, Option<u32>, u32), u32>,
}

#[derive(Clone)]
struct Instruction {
    code: u32,
    operands: Vec<u32>,
}

#[derive(Clone)]
pub struct EntryPoint {
    pub name: String,
    /// None for one that can't be compiled here, such as ray tracing's.
    pub stage: Option<Stage>,
    function: u32,
    interface: Vec<u32>,
}

impl Instruction {
    fn op(&self) -> Op {
        Op::from_u32(self.code).unwrap_or(Op::Nop)
    }

    /// One that a damaged module lacks reads as 0, which is no valid id.
    fn operand(&self, index: usize) -> u32 {
        self.operands.get(index).copied().unwrap_or(0)
    }
}

pub fn has_magic(bytes: &[u8]) -> bool {
    let magic = spirv::MAGIC_NUMBER;
    bytes.starts_with(&magic.to_le_bytes()) || bytes.starts_with(&magic.to_be_bytes())
}

impl Module {
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let words = ash::util::read_spv(&mut std::io::Cursor::new(bytes));
        let words = words.map_err(|error| error.to_string())?;
        let (header, mut rest) =
            words.split_at_checked(HEADER_WORDS).ok_or("it ends within its header")?;
        let mut instructions = Vec::new();
        while let Some(first) = rest.first() {
            let at = words.len() - rest.len();
            let length = (first >> 16) as usize;
            let operands = rest.get(1..length).filter(|_| length > 0);
            let operands = operands.ok_or(format!("the instruction at word {at} is cut short"))?;
            instructions.push(Instruction { code: first & 0xffff, operands: operands.to_vec() });
            rest = &rest[length..];
        }
        Ok(Self::new(header.to_vec(), instructions))
    }

    fn new(header: Vec<u32>, instructions: Vec<Instruction>) -> Self {
        let (mut definitions, mut decorations) = (HashMap::new(), HashMap::new());
        for (index, it) in instructions.iter().enumerate() {
            let [a, b, c, d] = [0, 1, 2, 3].map(|index| it.operand(index));
            match it.op() {
                Op::Decorate => drop(decorations.insert((a, None, b), c)),
                Op::MemberDecorate => drop(decorations.insert((a, Some(b), c), d)),
                Op::Constant | Op::SpecConstant | Op::Variable | Op::Function => {
                    definitions.insert(b, index);
                }
                op if op == Op::TypeAccelerationStructureKHR
                    || (Op::TypeVoid as u32..=Op::TypePointer as u32).contains(&it.code) =>
                {
                    definitions.insert(a, index);
                }
                _ => {}
            }
        }
        Self { header, instructions, definitions, decorations }
    }

    pub fn bytes(&self) -> Vec<u8> {
        let mut words = self.header.clone();
        for it in &self.instructions {
            words.push((it.operands.len() as u32 + 1) << 16 | it.code);
            words.extend(&it.operands);
        }
        words.into_iter().flat_map(u32::to_le_bytes).collect()
    }

    pub fn entry_points(&self) -> impl Iterator<Item = EntryPoint> {
        self.all(Op::EntryPoint).map(|it| {
            let rest = it.operands.get(2..).unwrap_or_default();
            let bytes = rest.iter().flat_map(|word| word.to_le_bytes());
            let name: Vec<_> = bytes.take_while(|&byte| byte != 0).collect();
            EntryPoint {
                name: String::from_utf8_lossy(&name).into_owned(),
                stage: Stage::ALL.into_iter().find(|&stage| model(stage) as u32 == it.operand(0)),
                function: it.operand(1),
                interface: rest.get(name.len() / 4 + 1..).unwrap_or_default().to_vec(),
            }
        })
    }

    /// A copy with no other entry point, and with these values as its constants' defaults.
    pub fn narrowed(&self, entry: &EntryPoint, constants: &[SpecializationConstant]) -> Self {
        let mut instructions = self.instructions.clone();
        instructions.retain(|it| match it.op() {
            Op::EntryPoint => it.operand(1) == entry.function,
            Op::ExecutionMode | Op::ExecutionModeId => it.operand(0) == entry.function,
            _ => true,
        });
        for it in &mut instructions {
            let id = self.decoration(it.operand(1), None, Decoration::SpecId);
            let Some(constant) = constants.iter().find(|constant| Some(constant.id) == id) else {
                continue;
            };
            let is_true = constant.bytes.iter().any(|&byte| byte != 0);
            match it.op() {
                Op::SpecConstantTrue | Op::SpecConstantFalse if is_true => {
                    it.code = Op::SpecConstantTrue as u32;
                }
                Op::SpecConstantTrue => it.code = Op::SpecConstantFalse as u32,
                Op::SpecConstant => {
                    for (word, bytes) in
                        it.operands.iter_mut().skip(2).zip(constant.bytes.chunks(4))
                    {
                        *word = bytes.iter().rev().fold(0, |word, &b| word << 8 | u32::from(b));
                    }
                }
                _ => {}
            }
        }
        Self::new(self.header.clone(), instructions)
    }

    /// The mode's first operand, or 0, if the entry point has that mode.
    fn mode(&self, entry: &EntryPoint, mode: ExecutionMode) -> Option<u32> {
        let mut modes = self.all(Op::ExecutionMode);
        let found =
            modes.find(|it| [it.operand(0), it.operand(1)] == [entry.function, mode as u32]);
        found.map(|it| it.operand(2))
    }

    fn all(&self, op: Op) -> impl Iterator<Item = &Instruction> {
        self.instructions.iter().filter(move |it| it.code == op as u32)
    }

    fn definition(&self, id: u32) -> Option<&Instruction> {
        self.definitions.get(&id).map(|&index| &self.instructions[index])
    }

    /// The type in one of a type's operands. Only an earlier one counts, so that none holds itself.
    fn inner(&self, of: &Instruction, index: usize) -> Option<&Instruction> {
        let id = of.operand(index);
        let is_earlier = self.definitions.get(&id)? < self.definitions.get(&of.operand(0))?;
        self.definition(id).filter(|_| is_earlier)
    }

    fn decoration(&self, id: u32, member: Option<u32>, kind: Decoration) -> Option<u32> {
        self.decorations.get(&(id, member, kind as u32)).copied()
    }

    /// Every operand in the functions that an entry point reaches. That holds its variables' ids.
    fn mentioned(&self, entry: &EntryPoint) -> HashSet<u32> {
        let (mut mentioned, mut called) = (HashSet::new(), HashSet::from([entry.function]));
        let mut pending = vec![entry.function];
        while let Some(function) = pending.pop() {
            let Some(&begin) = self.definitions.get(&function) else { continue };
            for it in self.instructions[begin..].iter().take_while(|it| it.op() != Op::FunctionEnd)
            {
                mentioned.extend(&it.operands);
                if it.op() == Op::FunctionCall && called.insert(it.operand(2)) {
                    pending.push(it.operand(2));
                }
            }
        }
        mentioned
    }
}

fn model(stage: Stage) -> ExecutionModel {
    match stage {
        Stage::Vertex => ExecutionModel::Vertex,
        Stage::TessellationControl => ExecutionModel::TessellationControl,
        Stage::TessellationEvaluation => ExecutionModel::TessellationEvaluation,
        Stage::Geometry => ExecutionModel::Geometry,
        Stage::Task => ExecutionModel::TaskEXT,
        Stage::Mesh => ExecutionModel::MeshEXT,
        Stage::Fragment => ExecutionModel::Fragment,
        Stage::Compute => ExecutionModel::GLCompute,
    }
}

//! Assembles a module with one function of one block.

use std::collections::{BTreeSet, HashMap};

use rspirv::spirv::{
    self, AddressingModel, BuiltIn, Capability, Decoration, ExecutionMode, MemoryModel, Op,
    StorageClass,
};
use vkshutter::model::Stage;

use super::instruction::Instruction;
use super::interface::NumericType;
use super::module::{Module, model};

const MAIN: u32 = 1;
/// SPIR-V 1.5 needs no extension for 16-bit varyings, or for a layer that a vertex shader chooses.
const VERSION: u32 = 0x0001_0500;

#[derive(Default)]
pub struct Builder {
    ids: u32,
    capabilities: BTreeSet<u32>,
    modes: Vec<Instruction>,
    decorations: Vec<Instruction>,
    globals: Vec<Instruction>,
    body: Vec<Instruction>,
    interface: Vec<u32>,
    declared: HashMap<(Op, Vec<u32>), u32>,
}

fn instruction(op: Op, operands: &[&[u32]]) -> Instruction {
    Instruction { opcode: op as u32, operands: operands.concat() }
}

impl Builder {
    fn id(&mut self) -> u32 {
        self.ids += 1;
        MAIN + self.ids
    }

    pub fn require(&mut self, capability: Capability) {
        self.capabilities.insert(capability as u32);
    }

    pub fn mode(&mut self, mode: ExecutionMode, operands: &[u32]) {
        self.modes.push(instruction(Op::ExecutionMode, &[&[MAIN, mode as u32], operands]));
    }

    pub fn decorate(&mut self, id: u32, kind: Decoration, operands: &[u32]) {
        self.decorations.push(instruction(Op::Decorate, &[&[id, kind as u32], operands]));
    }

    pub fn built_in(&mut self, id: u32, built_in: BuiltIn) {
        match built_in {
            BuiltIn::ClipDistance => self.require(Capability::ClipDistance),
            BuiltIn::CullDistance => self.require(Capability::CullDistance),
            BuiltIn::Layer => self.require(Capability::ShaderLayer),
            BuiltIn::ViewportIndex => self.require(Capability::ShaderViewportIndex),
            _ => {}
        }
        self.decorate(id, Decoration::BuiltIn, &[built_in as u32]);
    }

    /// A type or a constant, which is made only once.
    fn declare(&mut self, op: Op, operands: &[u32]) -> u32 {
        let key = (op, operands.to_vec());
        if !self.declared.contains_key(&key) {
            let id = self.id();
            let (before, after) = operands.split_at(usize::from(op == Op::Constant));
            self.globals.push(instruction(op, &[before, &[id], after]));
            self.declared.insert(key.clone(), id);
        }
        self.declared[&key]
    }

    pub fn scalar(&mut self, kind: NumericType, bits: u32) -> u32 {
        match (kind, bits) {
            (NumericType::Float, 16) => self.require(Capability::Float16),
            (NumericType::Float, 64) => self.require(Capability::Float64),
            (_, 16) => self.require(Capability::Int16),
            (_, 64) => self.require(Capability::Int64),
            _ => {}
        }
        if bits == 16 {
            self.require(Capability::StorageInputOutput16);
        }
        match kind {
            NumericType::Float => self.declare(Op::TypeFloat, &[bits]),
            _ => self.declare(Op::TypeInt, &[bits, u32::from(kind == NumericType::Signed)]),
        }
    }

    pub fn vector(&mut self, of: u32, count: u32) -> u32 {
        self.declare(Op::TypeVector, &[of, count])
    }

    pub fn array(&mut self, of: u32, length: u32) -> u32 {
        let length = self.integer(length);
        self.declare(Op::TypeArray, &[of, length])
    }

    pub fn integer(&mut self, value: u32) -> u32 {
        let of = self.scalar(NumericType::Signed, 32);
        self.declare(Op::Constant, &[of, value])
    }

    pub fn variable(&mut self, class: StorageClass, of: u32) -> u32 {
        let (pointer, id) = (self.declare(Op::TypePointer, &[class as u32, of]), self.id());
        self.globals.push(instruction(Op::Variable, &[&[pointer, id, class as u32]]));
        self.interface.push(id);
        id
    }

    /// A pointer to an element, whose type is `of`.
    pub fn element(&mut self, class: StorageClass, of: u32, array: u32, index: u32) -> u32 {
        let pointer = self.declare(Op::TypePointer, &[class as u32, of]);
        self.compute(Op::AccessChain, pointer, &[array, index])
    }

    pub fn compute(&mut self, op: Op, result: u32, operands: &[u32]) -> u32 {
        let id = self.id();
        self.body.push(instruction(op, &[&[result, id], operands]));
        id
    }

    pub fn store(&mut self, pointer: u32, value: u32) {
        self.body.push(instruction(Op::Store, &[&[pointer, value]]));
    }

    /// Its entry point is `main`.
    pub fn finish(mut self, stage: Stage) -> Module {
        self.require(Capability::Shader);
        let void = self.declare(Op::TypeVoid, &[]);
        let (function, label) = (self.declare(Op::TypeFunction, &[void]), self.id());
        let header = vec![spirv::MAGIC_NUMBER, VERSION, 0, self.id(), 0];
        let memory = [AddressingModel::Logical as u32, MemoryModel::GLSL450 as u32];
        let entry = [model(stage) as u32, MAIN, u32::from_le_bytes(*b"main"), 0];
        let sections = [
            self.capabilities.iter().map(|&it| instruction(Op::Capability, &[&[it]])).collect(),
            vec![
                instruction(Op::MemoryModel, &[&memory]),
                instruction(Op::EntryPoint, &[&entry, &self.interface]),
            ],
            self.modes,
            self.decorations,
            self.globals,
            vec![
                instruction(Op::Function, &[&[void, MAIN, 0, function]]),
                instruction(Op::Label, &[&[label]]),
            ],
            self.body,
            vec![instruction(Op::Return, &[]), instruction(Op::FunctionEnd, &[])],
        ];
        Module::new(header, sections.concat())
    }
}

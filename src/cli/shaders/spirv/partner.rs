//! Stand-ins for the stages that a lone shader needs around it.
//!
//! A driver optimises across stages. So the stand-in before gives each input a different value that
//! is not constant, and the one after uses every output in a way that can't be moved into the shader.

use spirv::StorageClass::{Input, Output};
use spirv::{BuiltIn, Capability, Decoration, ExecutionMode as Mode, Op, StorageClass};
use vkshutter::model::Stage::{self, *};

use super::builder::Builder;
use super::reflect::{Kind, Varying, patch_size, varyings};
use super::{EntryPoint, Module};

const MOST_PATCH_VERTICES: u32 = 32;

/// Each has the entry point `main`.
pub fn stand_ins(module: &Module, entry: &EntryPoint) -> Vec<(Stage, Module)> {
    let (inputs, outputs) = (varyings(module, entry, Input), varyings(module, entry, Output));
    let has = |modes: &[Mode]| modes.iter().any(|&mode| module.mode(entry, mode).is_some());
    // Either tessellation stage may hold these.
    let mut modes = Vec::new();
    if !has(&[Mode::Triangles, Mode::Quads, Mode::Isolines]) {
        let is_quad = patch_size(module, entry) == Some(4);
        modes.push(if is_quad { Mode::Quads } else { Mode::Triangles });
    }
    if !has(&[Mode::SpacingEqual, Mode::SpacingFractionalEven, Mode::SpacingFractionalOdd]) {
        modes.push(Mode::SpacingEqual);
    }
    if !has(&[Mode::VertexOrderCw, Mode::VertexOrderCcw]) {
        modes.push(Mode::VertexOrderCcw);
    }
    let vertices = patch_size(module, entry).unwrap_or(3);
    let tessellation = |stage| Partner::new(stage, vertices).with_modes(&modes);
    let vertex = |outputs| Partner::new(Vertex, 0).writing(outputs);
    let fragment = |inputs| Partner::new(Fragment, 0).reading(inputs);
    let partners = match entry.stage {
        Some(Vertex) => vec![fragment(&outputs)],
        Some(TessellationControl) => {
            vec![vertex(&inputs), tessellation(TessellationEvaluation).reading(&outputs)]
        }
        Some(TessellationEvaluation) => {
            vec![
                vertex(&[]),
                tessellation(TessellationControl).writing(&inputs),
                fragment(&outputs),
            ]
        }
        Some(Geometry) => vec![vertex(&inputs), fragment(&outputs)],
        Some(Fragment) => vec![vertex(&inputs)],
        _ => Vec::new(),
    };
    partners.into_iter().map(|it| (it.stage, it.code.finish(it.stage))).collect()
}

#[derive(Clone, Copy)]
enum Place {
    Location,
    BuiltIn(BuiltIn),
}

fn floats(count: u32) -> Varying {
    Varying { location: 0, component: 0, kind: Kind::Float, bits: 32, count, per_patch: false }
}

struct Partner {
    stage: Stage,
    code: Builder,
    /// Of a patch.
    vertices: u32,
    /// An integer that differs between invocations.
    seed: u32,
    values: u32,
}

impl Partner {
    fn new(stage: Stage, vertices: u32) -> Self {
        let mut it = Self { stage, code: Builder::default(), vertices, seed: 0, values: 0 };
        let integer = it.code.vector(Kind::Signed, 32, 1);
        it.seed = match stage {
            Vertex => it.built_in(BuiltIn::VertexIndex, integer),
            TessellationControl => it.built_in(BuiltIn::InvocationId, integer),
            _ => {
                let (built_in, count) = if stage == Fragment {
                    (BuiltIn::FragCoord, 4)
                } else {
                    (BuiltIn::TessCoord, 3)
                };
                let [vector, float] = [count, 1].map(|n| it.code.vector(Kind::Float, 32, n));
                let place = it.built_in(built_in, vector);
                let x = it.code.compute(Op::CompositeExtract, float, &[place, 0]);
                it.code.compute(Op::ConvertFToS, integer, &[x])
            }
        };
        match stage {
            Fragment => it.code.mode(Mode::OriginUpperLeft, &[]),
            TessellationControl => it.code.mode(Mode::OutputVertices, &[vertices]),
            _ => {}
        }
        it
    }

    fn with_modes(mut self, modes: &[Mode]) -> Self {
        self.code.require(Capability::Tessellation);
        modes.iter().for_each(|&mode| self.code.mode(mode, &[]));
        self
    }

    fn built_in(&mut self, built_in: BuiltIn, of: u32) -> u32 {
        let variable = self.code.variable(Input, of);
        self.code.decorate(variable, Decoration::BuiltIn, &[built_in as u32]);
        self.code.compute(Op::Load, of, &[variable])
    }

    /// Declares a varying. Returns a pointer to this invocation's, and its type.
    fn declare(&mut self, class: StorageClass, place: Place, varying: &Varying) -> (u32, u32) {
        let code = &mut self.code;
        let of = code.vector(varying.kind, varying.bits, varying.count);
        let length = match (self.stage, class) {
            (TessellationControl, Output) => Some(self.vertices),
            (TessellationEvaluation, Input) => Some(MOST_PATCH_VERTICES),
            _ => None,
        };
        let array = length.filter(|_| !varying.per_patch).map(|length| code.array(of, length));
        let variable = code.variable(class, array.unwrap_or(of));
        if let Place::BuiltIn(built_in) = place {
            code.decorate(variable, Decoration::BuiltIn, &[built_in as u32]);
        } else {
            code.decorate(variable, Decoration::Location, &[varying.location]);
        }
        if varying.component > 0 {
            code.decorate(variable, Decoration::Component, &[varying.component]);
        }
        if varying.per_patch {
            code.decorate(variable, Decoration::Patch, &[]);
        }
        if self.stage == Fragment && (varying.kind != Kind::Float || varying.bits == 64) {
            code.decorate(variable, Decoration::Flat, &[]);
        }
        (array.map_or(variable, |_| code.element(class, of, variable, self.seed)), of)
    }

    /// A scalar unlike any before it.
    fn value(&mut self, kind: Kind, bits: u32) -> u32 {
        self.values += 1;
        let code = &mut self.code;
        let (integer, of) = (code.vector(Kind::Signed, 32, 1), code.vector(kind, bits, 1));
        let offset = code.integer(self.values);
        let sum = code.compute(Op::IAdd, integer, &[self.seed, offset]);
        match (kind, bits) {
            (Kind::Signed, 32) => sum,
            (_, 32) => code.compute(Op::Bitcast, of, &[sum]),
            (Kind::Float, _) => code.compute(Op::ConvertSToF, of, &[sum]),
            _ => code.compute(Op::SConvert, of, &[sum]),
        }
    }

    fn write(&mut self, place: Place, varying: &Varying, parts: &[u32]) {
        let (pointer, of) = self.declare(Output, place, varying);
        let value = match parts {
            [scalar] => *scalar,
            _ => self.code.compute(Op::CompositeConstruct, of, parts),
        };
        self.code.store(pointer, value);
    }

    fn writing(mut self, outputs: &[Varying]) -> Self {
        let built_ins = [(BuiltIn::Position, floats(4)), (BuiltIn::PointSize, floats(1))];
        let built_ins = built_ins.map(|(built_in, it)| (Place::BuiltIn(built_in), it));
        for (place, it) in outputs.iter().map(|it| (Place::Location, *it)).chain(built_ins) {
            let parts: Vec<_> = (0..it.count).map(|_| self.value(it.kind, it.bits)).collect();
            self.write(place, &it, &parts);
        }
        if self.stage == TessellationControl {
            for (built_in, length) in [(BuiltIn::TessLevelOuter, 4), (BuiltIn::TessLevelInner, 2)] {
                let float = self.code.vector(Kind::Float, 32, 1);
                let of = self.code.array(float, length);
                let variable = self.code.variable(Output, of);
                self.code.decorate(variable, Decoration::BuiltIn, &[built_in as u32]);
                self.code.decorate(variable, Decoration::Patch, &[]);
                let levels: Vec<_> = (0..length).map(|_| self.value(Kind::Float, 32)).collect();
                let levels = self.code.compute(Op::CompositeConstruct, of, &levels);
                self.code.store(variable, levels);
            }
        }
        self
    }

    fn reading(mut self, inputs: &[Varying]) -> Self {
        let position = Place::BuiltIn(BuiltIn::Position);
        let is_fragment = self.stage == Fragment;
        let float = self.code.vector(Kind::Float, 32, 1);
        let mut total = self.value(Kind::Float, 32);
        let inputs = inputs.iter().map(|it| (Place::Location, *it));
        for (place, it) in inputs.chain((!is_fragment).then_some((position, floats(4)))) {
            let (pointer, of) = self.declare(Input, place, &it);
            let code = &mut self.code;
            let scalar = code.vector(it.kind, it.bits, 1);
            let whole = code.compute(Op::Load, of, &[pointer]);
            for index in 0..it.count {
                let part = match it.count {
                    1 => whole,
                    _ => code.compute(Op::CompositeExtract, scalar, &[whole, index]),
                };
                let part = match (it.kind, it.bits) {
                    (Kind::Float, 32) => part,
                    (Kind::Float, _) => code.compute(Op::FConvert, float, &[part]),
                    (_, 32) => code.compute(Op::Bitcast, float, &[part]),
                    _ => code.compute(Op::ConvertSToF, float, &[part]),
                };
                let sum = code.compute(Op::FAdd, float, &[total, part]);
                total = code.compute(Op::FMul, float, &[sum, total]);
            }
        }
        self.write(if is_fragment { Place::Location } else { position }, &floats(4), &[total; 4]);
        self
    }
}

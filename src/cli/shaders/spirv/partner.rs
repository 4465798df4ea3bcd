//! Writes stand-ins for the stages that a lone shader needs around it.
//!
//! A driver optimises across stages. So the stand-in before the shader gives each input its own value, which is not
//! constant. The stand-in after it uses every output in a way that the driver can't move into the shader.

use rspirv::spirv::StorageClass::{Input, Output};
use rspirv::spirv::{BuiltIn, Capability, Decoration, ExecutionMode, Op, StorageClass};
use vkshutter::model::Stage::{self, *};

use super::builder::Builder;
use super::interface::NumericType::{self, Float, Signed};
use super::interface::{Interface, MAX_PATCH_VERTICES, PER_VERTEX_BUILT_INS, Varying};
use super::module::{EntryPoint, Module};
use super::state::output_patch_size;

/// Returns the stand-ins that make a whole pipeline of this shader. The entry point of each is `main`.
pub fn stand_ins(module: &Module, entry: &EntryPoint) -> Result<Vec<(Stage, Module)>, String> {
    let (inputs, outputs) = (Interface::inputs(module, entry)?, Interface::outputs(module, entry)?);
    let tessellation = |stage| -> Result<_, String> {
        let modes = missing_tessellation_modes(module, entry, &outputs);
        Ok(StubStage::tessellation(stage, output_patch_size(module, entry)?, &modes))
    };
    let vertex = |inputs| StubStage::new(Vertex).writing(inputs);
    let fragment = || StubStage::new(Fragment).reading(&outputs);
    let stubs = match entry.stage {
        Some(Vertex) => vec![fragment()],
        Some(TessellationControl) => {
            vec![vertex(&inputs), tessellation(TessellationEvaluation)?.reading(&outputs)]
        }
        Some(TessellationEvaluation) => {
            vec![
                vertex(&Interface::default()),
                tessellation(TessellationControl)?.writing(&inputs),
                fragment(),
            ]
        }
        Some(Geometry) => vec![vertex(&inputs), fragment()],
        Some(Fragment) => vec![vertex(&inputs)],
        _ => Vec::new(),
    };
    Ok(stubs.into_iter().map(|it| (it.stage, it.code.finish(it.stage))).collect())
}

/// Either tessellation stage may declare the domain, the spacing and the winding, so the stand-in declares those that
/// the shader doesn't (VUID-VkGraphicsPipelineCreateInfo-pStages-00732).
fn missing_tessellation_modes(
    module: &Module,
    entry: &EntryPoint,
    outputs: &Interface,
) -> Vec<ExecutionMode> {
    use ExecutionMode::*;
    // The driver drops the tessellation levels that the domain doesn't have.
    let levels = |built_in| outputs.built_in(built_in).map_or(0, |it| it.used_length);
    let domain = match (levels(BuiltIn::TessLevelOuter), levels(BuiltIn::TessLevelInner)) {
        (4.., _) | (_, 2..) => Quads,
        (1 | 2, 0) => Isolines,
        _ => Triangles,
    };
    let choices: [(&[ExecutionMode], _); 3] = [
        (&[Triangles, Quads, Isolines], domain),
        (&[SpacingEqual, SpacingFractionalEven, SpacingFractionalOdd], SpacingEqual),
        (&[VertexOrderCw, VertexOrderCcw], VertexOrderCcw),
    ];
    let is_missing =
        |modes: &[ExecutionMode]| modes.iter().all(|&it| module.mode(entry, it).is_none());
    choices.into_iter().filter(|(modes, _)| is_missing(modes)).map(|(_, choice)| choice).collect()
}

/// An input or output that a stand-in declares.
#[derive(Clone, Copy)]
struct Variable {
    place: Place,
    numeric_type: NumericType,
    bits: u32,
    shape: Shape,
    per_patch: bool,
}

/// What matches a variable with the other stage's.
#[derive(Clone, Copy)]
enum Place {
    Location { location: u32, component: u32 },
    BuiltIn(BuiltIn),
}

/// How a variable's scalars are arranged.
#[derive(Clone, Copy)]
enum Shape {
    Scalar,
    Vector(u32),
    Array(u32),
}

impl Variable {
    fn of(varying: &Varying) -> Self {
        let Varying { location, component, numeric_type, bits, count, per_patch, .. } = *varying;
        let shape = if count == 1 { Shape::Scalar } else { Shape::Vector(count) };
        Self {
            place: Place::Location { location, component },
            numeric_type,
            bits,
            shape,
            per_patch,
        }
    }

    /// `length` is that of a built-in that is an array.
    fn built_in(built_in: BuiltIn, length: Option<u32>) -> Self {
        use BuiltIn::*;
        let (numeric_type, shape) = match built_in {
            Position | FragCoord => (Float, Shape::Vector(4)),
            TessCoord => (Float, Shape::Vector(3)),
            VertexIndex | InvocationId | Layer | ViewportIndex => (Signed, Shape::Scalar),
            _ => (Float, length.map_or(Shape::Scalar, Shape::Array)),
        };
        let per_patch = matches!(built_in, TessLevelOuter | TessLevelInner);
        Self { place: Place::BuiltIn(built_in), numeric_type, bits: 32, shape, per_patch }
    }

    /// Returns the shader's rasterized varyings, and those of these built-ins that it uses.
    fn matching(interface: &Interface, built_ins: &[BuiltIn]) -> Vec<Self> {
        let varyings = interface.varyings.iter().filter(|it| it.stream == 0).map(Self::of);
        let used = built_ins.iter().filter_map(|&it| interface.built_in(it));
        varyings.chain(used.map(|it| Self::built_in(it.built_in, it.length))).collect()
    }

    fn scalars(&self) -> u32 {
        match self.shape {
            Shape::Scalar => 1,
            Shape::Vector(count) | Shape::Array(count) => count,
        }
    }
}

/// One stand-in while it is being written.
struct StubStage {
    stage: Stage,
    code: Builder,
    /// The number of vertices that a tessellation control stand-in puts out.
    patch_size: u32,
    /// The id of an integer that differs between invocations, from which all values are made.
    seed: u32,
    /// How many values have been made.
    values: u32,
}

impl StubStage {
    fn new(stage: Stage) -> Self {
        let mut stub = Self { stage, code: Builder::default(), patch_size: 0, seed: 0, values: 0 };
        let source = match stage {
            Vertex => BuiltIn::VertexIndex,
            TessellationControl => BuiltIn::InvocationId,
            TessellationEvaluation => BuiltIn::TessCoord,
            _ => BuiltIn::FragCoord,
        };
        stub.seed = stub.read(&Variable::built_in(source, None))[0];
        if stage == TessellationEvaluation {
            // Here the seed also picks a vertex, so it has to be a small number.
            let (integer, mask) =
                (stub.code.scalar(Signed, 32), stub.code.integer(MAX_PATCH_VERTICES - 1));
            stub.seed = stub.code.compute(Op::BitwiseAnd, integer, &[stub.seed, mask]);
        }
        if stage == Fragment {
            stub.code.mode(ExecutionMode::OriginUpperLeft, &[]);
        }
        stub
    }

    fn tessellation(stage: Stage, patch_size: u32, modes: &[ExecutionMode]) -> Self {
        let mut stub = Self { patch_size, ..Self::new(stage) };
        stub.code.require(Capability::Tessellation);
        stub.code.mode(ExecutionMode::OutputVertices, &[patch_size]);
        modes.iter().for_each(|&mode| stub.code.mode(mode, &[]));
        stub
    }

    /// Makes the stand-in write everything that the next stage reads.
    fn writing(mut self, inputs: &Interface) -> Self {
        use BuiltIn::*;
        let mut outputs =
            Variable::matching(inputs, &[ClipDistance, CullDistance, Layer, ViewportIndex]);
        outputs.extend([Position, PointSize].map(|it| Variable::built_in(it, None)));
        if self.stage == TessellationControl {
            outputs.push(Variable::built_in(TessLevelOuter, Some(4)));
            outputs.push(Variable::built_in(TessLevelInner, Some(2)));
        }
        for output in &outputs {
            let values: Vec<_> = (0..output.scalars()).map(|_| self.unique_value(output)).collect();
            self.write(output, &values);
        }
        self
    }

    /// Makes the stand-in's result depend on everything that the stage before it writes.
    fn reading(mut self, outputs: &Interface) -> Self {
        let color = Place::Location { location: 0, component: 0 };
        let position = Variable::built_in(BuiltIn::Position, None);
        // The rasterizer uses the built-ins of the stage before it, so a fragment stand-in need not.
        let (built_ins, result) = match self.stage {
            Fragment => (&[][..], Variable { place: color, ..position }),
            _ => (&PER_VERTEX_BUILT_INS[..], position),
        };
        // The arithmetic is on integers. Mesa reads an output that was never written as NaN, which would absorb a float total.
        let (integer, float) = (self.code.scalar(Signed, 32), self.code.scalar(Float, 32));
        let mut total = self.seed;
        for input in Variable::matching(outputs, built_ins) {
            for part in self.read(&input) {
                let sum = self.code.compute(Op::IAdd, integer, &[total, part]);
                total = self.code.compute(Op::IMul, integer, &[sum, total]);
            }
        }
        let total = self.code.compute(Op::Bitcast, float, &[total]);
        self.write(&result, &[total; 4]);
        self
    }

    /// Declares a variable. Returns a pointer to this invocation's value, and the type of that value.
    fn declare(&mut self, class: StorageClass, variable: &Variable) -> (u32, u32) {
        let code = &mut self.code;
        let scalar = code.scalar(variable.numeric_type, variable.bits);
        let of = match variable.shape {
            Shape::Scalar => scalar,
            Shape::Vector(count) => code.vector(scalar, count),
            Shape::Array(length) => code.array(scalar, length),
        };
        let is_per_vertex = match variable.place {
            Place::Location { .. } => !variable.per_patch,
            Place::BuiltIn(built_in) => PER_VERTEX_BUILT_INS.contains(&built_in),
        };
        let per_vertex_array = match (self.stage, class) {
            (TessellationControl, Output) if is_per_vertex => Some(code.array(of, self.patch_size)),
            (TessellationEvaluation, Input) if is_per_vertex => {
                Some(code.array(of, MAX_PATCH_VERTICES))
            }
            _ => None,
        };
        let id = code.variable(class, per_vertex_array.unwrap_or(of));
        match variable.place {
            Place::BuiltIn(built_in) => code.built_in(id, built_in),
            Place::Location { location, component } => {
                code.decorate(id, Decoration::Location, &[location]);
                if component > 0 {
                    code.decorate(id, Decoration::Component, &[component]);
                }
            }
        }
        if variable.per_patch {
            code.decorate(id, Decoration::Patch, &[]);
        }
        // Integers and doubles can't be interpolated (VUID-StandaloneSpirv-Flat-04744).
        if self.stage == Fragment && (variable.numeric_type != Float || variable.bits == 64) {
            code.decorate(id, Decoration::Flat, &[]);
        }
        (per_vertex_array.map_or(id, |_| code.element(class, of, id, self.seed)), of)
    }

    /// Declares and loads an input. Returns a 32-bit integer for each scalar, which depends on all of the scalar's bits.
    fn read(&mut self, input: &Variable) -> Vec<u32> {
        let (pointer, of) = self.declare(Input, input);
        let code = &mut self.code;
        let (integer, float) = (code.scalar(Signed, 32), code.scalar(Float, 32));
        let scalar = code.scalar(input.numeric_type, input.bits);
        let whole = code.compute(Op::Load, of, &[pointer]);
        let part = |index| {
            let part = match input.shape {
                Shape::Scalar => whole,
                _ => code.compute(Op::CompositeExtract, scalar, &[whole, index]),
            };
            let word = match (input.numeric_type, input.bits) {
                (Signed, 32) => return part,
                (_, 32) => part,
                (Float, _) => code.compute(Op::FConvert, float, &[part]),
                _ => code.compute(Op::ConvertSToF, float, &[part]),
            };
            code.compute(Op::Bitcast, integer, &[word])
        };
        (0..input.scalars()).map(part).collect()
    }

    /// Declares an output, and stores these scalars in it.
    fn write(&mut self, output: &Variable, scalars: &[u32]) {
        let (pointer, of) = self.declare(Output, output);
        let value = match output.shape {
            Shape::Scalar => scalars[0],
            _ => self.code.compute(Op::CompositeConstruct, of, scalars),
        };
        self.code.store(pointer, value);
    }

    /// Returns a scalar for an output that is unlike any before it, so that the driver can't merge two outputs.
    fn unique_value(&mut self, output: &Variable) -> u32 {
        self.values += 1;
        let code = &mut self.code;
        let (integer, of) =
            (code.scalar(Signed, 32), code.scalar(output.numeric_type, output.bits));
        let offset = code.integer(self.values);
        let sum = code.compute(Op::IAdd, integer, &[self.seed, offset]);
        match (output.numeric_type, output.bits) {
            (Signed, 32) => sum,
            (_, 32) => code.compute(Op::Bitcast, of, &[sum]),
            (Float, _) => code.compute(Op::ConvertSToF, of, &[sum]),
            _ => code.compute(Op::SConvert, of, &[sum]),
        }
    }
}

//! Writes the stub stages, called stand-ins in the output, that a lone shader needs around it.
//!
//! A driver optimises across stages. So the stand-in before the shader gives each input its own value, which is not
//! constant. The stand-in after it uses every output in a way that the driver can't move into the shader.

use rspirv::binary::Assemble;
use rspirv::dr::{self, Builder, Operand};
use rspirv::spirv::StorageClass::{Input, Output};
use rspirv::spirv::{
    AddressingModel, BuiltIn, Capability, Decoration, ExecutionMode, FunctionControl, MemoryModel,
    StorageClass, Word,
};
use vkshutter::model::Stage::{self, *};

use super::interface::NumericType::{self, Float, Signed};
use super::interface::{Interface, MAX_PATCH_VERTICES, PER_VERTEX_BUILT_INS, Varying};
use super::module::{EntryPoint, Module, execution_model};
use super::state::output_patch_size;

/// The name of every stand-in's entry point.
pub const ENTRY_POINT: &str = "main";

/// The result of a call to `rspirv`'s builder, which fails only if an instruction is added outside a block.
type Built<T> = Result<T, dr::Error>;

/// Returns the stand-ins that make a whole pipeline of this shader.
pub fn stand_ins(module: &Module, entry: &EntryPoint) -> Result<Vec<(Stage, Module)>, String> {
    let (inputs, outputs) = (Interface::inputs(module, entry)?, Interface::outputs(module, entry)?);
    let (patch_size, modes) =
        (output_patch_size(module, entry)?, missing_tessellation_modes(module, entry, &outputs));
    let tessellation = |stage| StubStage::tessellation(stage, patch_size, &modes);
    let vertex = |inputs: &Interface| StubStage::new(Vertex)?.writing(inputs);
    let fragment = || StubStage::new(Fragment)?.reading(&outputs);
    let build = || -> Built<Vec<_>> {
        let stubs = match entry.stage {
            Some(Vertex) => vec![fragment()?],
            Some(TessellationControl) => {
                vec![vertex(&inputs)?, tessellation(TessellationEvaluation)?.reading(&outputs)?]
            }
            Some(TessellationEvaluation) => {
                vec![
                    vertex(&Interface::default())?,
                    tessellation(TessellationControl)?.writing(&inputs)?,
                    fragment()?,
                ]
            }
            Some(Geometry) => vec![vertex(&inputs)?, fragment()?],
            Some(Fragment) => vec![vertex(&inputs)?],
            _ => Vec::new(),
        };
        stubs.into_iter().map(|it| Ok((it.stage, it.finish()?))).collect()
    };
    let stubs = build().expect("a stand-in's one block stays open until it is finished");
    stubs.into_iter().map(|(stage, words)| Ok((stage, Module::from_words(&words)?))).collect()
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

/// The driver matches a variable with the other stage's by its place.
#[derive(Clone, Copy)]
enum Place {
    Location { location: u32, component: u32 },
    BuiltIn(BuiltIn),
}

/// A variable holds its scalars in one of these shapes.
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

/// One stand-in while it is being written. It has a single function with a single block.
struct StubStage {
    stage: Stage,
    code: Builder,
    function: Word,
    /// The variables that the entry point has to list.
    interface: Vec<Word>,
    /// The number of vertices that a tessellation control stand-in puts out.
    patch_size: u32,
    /// An integer that differs between invocations, from which all values are made.
    seed: Word,
    /// The number of values that have been made.
    values: u32,
}

impl StubStage {
    fn new(stage: Stage) -> Built<Self> {
        let mut code = Builder::new();
        // SPIR-V 1.5 needs no extension for 16-bit varyings, or for a layer that a vertex shader chooses.
        code.set_version(1, 5);
        code.capability(Capability::Shader);
        code.memory_model(AddressingModel::Logical, MemoryModel::GLSL450);
        let void = code.type_void();
        let signature = code.type_function(void, []);
        let function = code.begin_function(void, None, FunctionControl::NONE, signature)?;
        code.begin_block(None)?;
        if stage == Fragment {
            code.execution_mode(function, ExecutionMode::OriginUpperLeft, []);
        }

        let mut stub = Self {
            stage,
            code,
            function,
            interface: Vec::new(),
            patch_size: 0,
            seed: 0,
            values: 0,
        };
        let source = match stage {
            Vertex => BuiltIn::VertexIndex,
            TessellationControl => BuiltIn::InvocationId,
            TessellationEvaluation => BuiltIn::TessCoord,
            _ => BuiltIn::FragCoord,
        };
        stub.seed = stub.read(&Variable::built_in(source, None))?[0];
        if stage == TessellationEvaluation {
            // In this stage the seed also picks a vertex, so it has to be a small number.
            let (integer, mask) =
                (stub.scalar_type(Signed, 32), stub.integer(MAX_PATCH_VERTICES - 1));
            stub.seed = stub.code.bitwise_and(integer, None, stub.seed, mask)?;
        }
        Ok(stub)
    }

    fn tessellation(stage: Stage, patch_size: u32, modes: &[ExecutionMode]) -> Built<Self> {
        let mut stub = Self { patch_size, ..Self::new(stage)? };
        stub.code.capability(Capability::Tessellation);
        stub.code.execution_mode(stub.function, ExecutionMode::OutputVertices, [patch_size]);
        modes.iter().for_each(|&mode| stub.code.execution_mode(stub.function, mode, []));
        Ok(stub)
    }

    /// Makes the stand-in write everything that the next stage reads.
    fn writing(mut self, inputs: &Interface) -> Built<Self> {
        use BuiltIn::*;
        let mut outputs =
            Variable::matching(inputs, &[ClipDistance, CullDistance, Layer, ViewportIndex]);
        outputs.extend([Position, PointSize].map(|it| Variable::built_in(it, None)));
        if self.stage == TessellationControl {
            outputs.push(Variable::built_in(TessLevelOuter, Some(4)));
            outputs.push(Variable::built_in(TessLevelInner, Some(2)));
        }
        for output in &outputs {
            let values =
                (0..output.scalars()).map(|_| self.unique_value(output)).collect::<Built<_>>()?;
            self.write(output, values)?;
        }
        Ok(self)
    }

    /// Makes the stand-in's result depend on everything that the stage before it writes.
    fn reading(mut self, outputs: &Interface) -> Built<Self> {
        let color = Place::Location { location: 0, component: 0 };
        let position = Variable::built_in(BuiltIn::Position, None);
        // The rasterizer uses the built-ins of the stage before it, so a fragment stand-in need not.
        let (built_ins, result) = match self.stage {
            Fragment => (&[][..], Variable { place: color, ..position }),
            _ => (&PER_VERTEX_BUILT_INS[..], position),
        };
        // The total is an integer, because Mesa reads an unwritten output as NaN, which would absorb a float total.
        let (integer, float) = (self.scalar_type(Signed, 32), self.scalar_type(Float, 32));
        let mut total = self.seed;
        for input in Variable::matching(outputs, built_ins) {
            for part in self.read(&input)? {
                let sum = self.code.i_add(integer, None, total, part)?;
                total = self.code.i_mul(integer, None, sum, total)?;
            }
        }
        let total = self.code.bitcast(float, None, total)?;
        self.write(&result, vec![total; 4])?;
        Ok(self)
    }

    /// Returns the words of the finished module.
    fn finish(mut self) -> Built<Vec<u32>> {
        self.code.ret()?;
        self.code.end_function()?;
        self.code.entry_point(
            execution_model(self.stage),
            self.function,
            ENTRY_POINT,
            self.interface,
        );
        let mut module = self.code.module();
        module.capabilities.sort_by_key(Assemble::assemble);
        module.capabilities.dedup();
        Ok(module.assemble())
    }

    /// Declares and loads an input. Returns a 32-bit integer for each scalar, which depends on all of the scalar's bits.
    fn read(&mut self, input: &Variable) -> Built<Vec<Word>> {
        let (pointer, of) = self.declare(Input, input)?;
        let (integer, float) = (self.scalar_type(Signed, 32), self.scalar_type(Float, 32));
        let scalar = self.scalar_type(input.numeric_type, input.bits);
        let code = &mut self.code;
        let whole = code.load(of, None, pointer, None, [])?;
        let part = |index| {
            let part = match input.shape {
                Shape::Scalar => whole,
                _ => code.composite_extract(scalar, None, whole, [index])?,
            };
            let word = match (input.numeric_type, input.bits) {
                (Signed, 32) => return Ok(part),
                (_, 32) => part,
                (Float, _) => code.f_convert(float, None, part)?,
                _ => code.convert_s_to_f(float, None, part)?,
            };
            code.bitcast(integer, None, word)
        };
        (0..input.scalars()).map(part).collect()
    }

    /// Declares an output, and stores these scalars in it.
    fn write(&mut self, output: &Variable, scalars: Vec<Word>) -> Built<()> {
        let (pointer, of) = self.declare(Output, output)?;
        let value = match output.shape {
            Shape::Scalar => scalars[0],
            _ => self.code.composite_construct(of, None, scalars)?,
        };
        self.code.store(pointer, value, None, [])
    }

    /// Returns a scalar for an output that is unlike any before it, so that the driver can't merge two outputs.
    fn unique_value(&mut self, output: &Variable) -> Built<Word> {
        self.values += 1;
        let (integer, of) =
            (self.scalar_type(Signed, 32), self.scalar_type(output.numeric_type, output.bits));
        let offset = self.integer(self.values);
        let sum = self.code.i_add(integer, None, self.seed, offset)?;
        match (output.numeric_type, output.bits) {
            (Signed, 32) => Ok(sum),
            (_, 32) => self.code.bitcast(of, None, sum),
            (Float, _) => self.code.convert_s_to_f(of, None, sum),
            _ => self.code.s_convert(of, None, sum),
        }
    }

    /// Declares a variable. Returns a pointer to this invocation's value, and the type of that value.
    fn declare(&mut self, class: StorageClass, variable: &Variable) -> Built<(Word, Word)> {
        let scalar = self.scalar_type(variable.numeric_type, variable.bits);
        let of = match variable.shape {
            Shape::Scalar => scalar,
            Shape::Vector(count) => self.code.type_vector(scalar, count),
            Shape::Array(length) => self.array_type(scalar, length),
        };
        let is_per_vertex = match variable.place {
            Place::Location { .. } => !variable.per_patch,
            Place::BuiltIn(built_in) => PER_VERTEX_BUILT_INS.contains(&built_in),
        };
        let per_vertex_array = match (self.stage, class) {
            (TessellationControl, Output) if is_per_vertex => {
                Some(self.array_type(of, self.patch_size))
            }
            (TessellationEvaluation, Input) if is_per_vertex => {
                Some(self.array_type(of, MAX_PATCH_VERTICES))
            }
            _ => None,
        };
        let pointer = self.code.type_pointer(None, class, per_vertex_array.unwrap_or(of));
        // The builder puts a variable in the selected block, and makes a global one only if there is none.
        self.code.select_block(None)?;
        let id = self.code.variable(pointer, None, class, None);
        self.code.select_block(Some(0))?;
        self.interface.push(id);
        self.decorate(id, variable);
        if per_vertex_array.is_none() {
            return Ok((id, of));
        }
        let element = self.code.type_pointer(None, class, of);
        Ok((self.code.access_chain(element, None, id, [self.seed])?, of))
    }

    fn decorate(&mut self, id: Word, variable: &Variable) {
        let code = &mut self.code;
        match variable.place {
            Place::BuiltIn(built_in) => {
                match built_in {
                    BuiltIn::ClipDistance => code.capability(Capability::ClipDistance),
                    BuiltIn::CullDistance => code.capability(Capability::CullDistance),
                    BuiltIn::Layer => code.capability(Capability::ShaderLayer),
                    BuiltIn::ViewportIndex => code.capability(Capability::ShaderViewportIndex),
                    _ => {}
                }
                code.decorate(id, Decoration::BuiltIn, [Operand::BuiltIn(built_in)]);
            }
            Place::Location { location, component } => {
                code.decorate(id, Decoration::Location, [Operand::LiteralBit32(location)]);
                if component > 0 {
                    code.decorate(id, Decoration::Component, [Operand::LiteralBit32(component)]);
                }
            }
        }
        if variable.per_patch {
            code.decorate(id, Decoration::Patch, []);
        }
        // Integers and doubles can't be interpolated (VUID-StandaloneSpirv-Flat-04744).
        if self.stage == Fragment && (variable.numeric_type != Float || variable.bits == 64) {
            code.decorate(id, Decoration::Flat, []);
        }
    }

    /// Returns a scalar type, and declares the capabilities that an input or output of that type needs.
    fn scalar_type(&mut self, numeric_type: NumericType, bits: u32) -> Word {
        let capabilities: &[_] = match (numeric_type, bits) {
            (Float, 16) => &[Capability::Float16, Capability::StorageInputOutput16],
            (_, 16) => &[Capability::Int16, Capability::StorageInputOutput16],
            (Float, 64) => &[Capability::Float64],
            (_, 64) => &[Capability::Int64],
            _ => &[],
        };
        capabilities.iter().for_each(|&it| self.code.capability(it));
        match numeric_type {
            Float => self.code.type_float(bits, None),
            _ => self.code.type_int(bits, u32::from(numeric_type == Signed)),
        }
    }

    fn array_type(&mut self, of: Word, length: u32) -> Word {
        let length = self.integer(length);
        self.code.type_array(of, length)
    }

    fn integer(&mut self, value: u32) -> Word {
        let of = self.scalar_type(Signed, 32);
        self.code.constant_bit32(of, value)
    }
}

//! Reads a shader's inputs and outputs, by the Vulkan specification's "Shader Input and Output Interfaces".

use std::collections::BTreeSet;

use rspirv::spirv::{BuiltIn, Decoration, Op, StorageClass};
use vkshutter::model::Stage;

use super::instruction::Instruction;
use super::module::{EntryPoint, Module};
use super::usage::{self, Path};

/// RADV has this many locations for a stage's inputs, and as many for its outputs (VUID-RuntimeSpirv-Location-06272).
const MAX_LOCATIONS: u32 = 32;
/// This is RADV's `maxTessellationPatchSize`, and the length that GLSL gives to an array of a patch's input vertices.
pub const MAX_PATCH_VERTICES: u32 = 32;
/// A walk of one variable's type stops after this many steps, so that an invalid type can't make it endless.
const MAX_TYPE_PARTS: u32 = 1000;

/// These built-ins have a value for each vertex, and pass from one stage to the next as varyings do.
pub const PER_VERTEX_BUILT_INS: [BuiltIn; 4] =
    [BuiltIn::Position, BuiltIn::PointSize, BuiltIn::ClipDistance, BuiltIn::CullDistance];

/// The numeric type of a scalar or of a vector's components.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NumericType {
    Float,
    Signed,
    Unsigned,
}

/// A user-defined scalar or vector that passes into or out of a stage. Arrays, matrices and structs are split into these.
#[derive(Clone, Copy, Debug)]
pub struct Varying {
    pub location: u32,
    /// The first component of the location that the varying takes, counted in 32 bits whatever its own width.
    pub component: u32,
    pub numeric_type: NumericType,
    pub bits: u32,
    /// A vector has this many components, and a scalar has 1.
    pub count: u32,
    pub per_patch: bool,
    /// The vertex stream of a geometry shader's output. Only stream 0 is rasterized.
    pub stream: u32,
}

/// A built-in that the shader reads or writes.
#[derive(Clone, Copy, Debug)]
pub struct UsedBuiltIn {
    pub built_in: BuiltIn,
    /// The declared length, if it is an array such as `ClipDistance`.
    pub length: Option<u32>,
    /// One more than the highest index at which the shader may access that array.
    pub used_length: u32,
}

/// An interface holds either the inputs or the outputs of one entry point, for the stand-ins and the state to match.
#[derive(Default)]
pub struct Interface {
    pub varyings: Vec<Varying>,
    pub built_ins: Vec<UsedBuiltIn>,
    /// The declared length of the arrays that have an element for each vertex of a patch or primitive.
    pub declared_vertices: Option<u32>,
    /// One more than the highest constant index into those arrays.
    pub indexed_vertices: u32,
    /// This is true if any variable is interpolated at the centroid.
    pub has_centroid: bool,
    /// This is true if a fragment shader declares the second source of a blend.
    pub has_second_source: bool,
}

impl Interface {
    pub fn inputs(module: &Module, entry: &EntryPoint) -> Result<Self, String> {
        Self::read(module, entry, StorageClass::Input)
    }

    pub fn outputs(module: &Module, entry: &EntryPoint) -> Result<Self, String> {
        Self::read(module, entry, StorageClass::Output)
    }

    pub fn built_in(&self, built_in: BuiltIn) -> Option<&UsedBuiltIn> {
        self.built_ins.iter().find(|it| it.built_in == built_in)
    }

    fn read(module: &Module, entry: &EntryPoint, class: StorageClass) -> Result<Self, String> {
        let mut accesses = usage::accesses(module, entry);
        let mut interface = Self::default();
        let variables = entry.interface.iter().filter_map(|&id| module.variable(id));
        for variable in variables.filter(|it| it.operand(2) == class as u32) {
            let id = variable.operand(1);
            let paths = accesses.remove(&id).unwrap_or_default();
            interface.add(module, entry, variable, &paths).map_err(|why| {
                let direction = if class == StorageClass::Input { "input" } else { "output" };
                format!("can't read the {direction} {}: {why}", module.name(id))
            })?;
        }
        interface.varyings.sort_by_key(|it| (it.location, it.component));
        Ok(interface)
    }

    fn add(
        &mut self,
        module: &Module,
        entry: &EntryPoint,
        variable: &Instruction,
        paths: &BTreeSet<Path>,
    ) -> Result<(), String> {
        let own = |kind| module.decoration(variable.operand(1), None, kind);
        let mut of = module.data_type(variable)?;
        let mut element = of;
        while element.op() == Op::TypeArray {
            element = module.inner_type(element, 1)?;
        }
        // Compilers put a block's qualifiers either on its variable or on each of its members.
        let of_member = |member, kind| module.decoration(element.operand(0), Some(member), kind);
        let members = 0..element.operands_from(1).len() as u32;
        let anywhere =
            |kind| own(kind).or_else(|| members.clone().find_map(|it| of_member(it, kind)));
        self.has_centroid |= anywhere(Decoration::Centroid).is_some();
        self.has_second_source |= own(Decoration::Index) == Some(1);

        let per_patch = anywhere(Decoration::Patch).is_some();
        let is_input = variable.operand(2) == StorageClass::Input as u32;
        let stage_has_vertex_arrays = match entry.stage {
            Some(Stage::TessellationControl) => true,
            Some(Stage::TessellationEvaluation | Stage::Geometry) => is_input,
            _ => anywhere(Decoration::PerVertexKHR).is_some(),
        };
        let is_per_vertex = |built_in| PER_VERTEX_BUILT_INS.iter().any(|&it| it as u32 == built_in);
        let mut paths: Vec<&[Option<u32>]> = paths.iter().map(Vec::as_slice).collect();
        if stage_has_vertex_arrays
            && !per_patch
            && own(Decoration::BuiltIn).is_none_or(is_per_vertex)
        {
            if of.op() != Op::TypeArray {
                return Err("it is not an array with an element for each vertex".into());
            }
            self.declared_vertices = self.declared_vertices.max(Some(module.array_length(of)?));
            let highest = paths.iter().filter_map(|path| *path.first()?).max();
            self.indexed_vertices =
                self.indexed_vertices.max(highest.map_or(0, |it| it.saturating_add(1)));
            paths.iter_mut().for_each(|path| *path = path.get(1..).unwrap_or_default());
            of = module.inner_type(of, 1)?;
        }

        if let Some(built_in) = own(Decoration::BuiltIn) {
            self.add_built_in(module, built_in, of, &paths)
        } else if anywhere(Decoration::BuiltIn).is_some() {
            members.clone().try_for_each(|member| {
                let built_in = of_member(member, Decoration::BuiltIn)
                    .ok_or("only some of its members are built-ins")?;
                let reaching =
                    paths.iter().filter(|path| path.first().is_none_or(|&it| it == Some(member)));
                let paths: Vec<_> =
                    reaching.map(|path| path.get(1..).unwrap_or_default()).collect();
                self.add_built_in(
                    module,
                    built_in,
                    module.inner_type(element, member as usize + 1)?,
                    &paths,
                )
            })
        } else {
            let mut walk = LocationWalk {
                module,
                location: own(Decoration::Location),
                component: own(Decoration::Component).unwrap_or(0),
                per_patch,
                stream: anywhere(Decoration::Stream).unwrap_or(0),
                steps: 0,
                found: &mut self.varyings,
            };
            walk.visit(of)
        }
    }

    /// Skips a built-in that nothing accesses, since GLSL declares all of `gl_PerVertex` in every shader.
    /// A built-in that is newer than our grammar is left to the driver, which refuses what it doesn't know.
    fn add_built_in(
        &mut self,
        module: &Module,
        built_in: u32,
        of: &Instruction,
        paths: &[&[Option<u32>]],
    ) -> Result<(), String> {
        let Some(built_in) = BuiltIn::from_u32(built_in).filter(|_| !paths.is_empty()) else {
            return Ok(());
        };
        let length = (of.op() == Op::TypeArray).then(|| module.array_length(of)).transpose()?;
        if length > Some(MAX_LOCATIONS) {
            return Err(format!("its {built_in:?} has over {MAX_LOCATIONS} elements"));
        }
        let end = |path: &&[Option<u32>]| match path.first() {
            Some(Some(index)) => index.saturating_add(1),
            _ => length.unwrap_or(1),
        };
        let used_length = paths.iter().map(end).max().unwrap_or(0);
        self.built_ins.push(UsedBuiltIn { built_in, length, used_length });
        Ok(())
    }
}

/// A depth-first walk of one variable's type, which gives each scalar and vector in it the next location.
struct LocationWalk<'a> {
    module: &'a Module,
    /// The next location. A block may have none until its first member gives one (VUID-StandaloneSpirv-Location-04919).
    location: Option<u32>,
    component: u32,
    per_patch: bool,
    stream: u32,
    steps: u32,
    found: &'a mut Vec<Varying>,
}

impl LocationWalk<'_> {
    fn visit(&mut self, of: &Instruction) -> Result<(), String> {
        self.steps += 1;
        if self.steps > MAX_TYPE_PARTS {
            return Err(format!("its type has over {MAX_TYPE_PARTS} parts"));
        }
        let module = self.module;
        match of.op() {
            Op::TypeArray => (0..module.array_length(of)?)
                .try_for_each(|_| self.visit(module.inner_type(of, 1)?)),
            Op::TypeMatrix => {
                (0..of.operand(2)).try_for_each(|_| self.visit(module.inner_type(of, 1)?))
            }
            Op::TypeStruct => (1..of.operands.len()).try_for_each(|operand| {
                let decoration =
                    |kind| module.decoration(of.operand(0), Some(operand as u32 - 1), kind);
                self.location = decoration(Decoration::Location).or(self.location);
                self.component = decoration(Decoration::Component).unwrap_or(0);
                self.visit(module.inner_type(of, operand)?)
            }),
            Op::TypeVector => self.add(module.inner_type(of, 1)?, of.operand(2)),
            _ => self.add(of, 1),
        }
    }

    fn add(&mut self, scalar: &Instruction, count: u32) -> Result<(), String> {
        // A float with a third operand has another encoding than IEEE 754's, as bfloat16 does.
        let (numeric_type, bits) = match (scalar.op(), scalar.operands_from(1)) {
            (Op::TypeFloat, &[bits @ (16 | 32 | 64)]) => (NumericType::Float, bits),
            (Op::TypeInt, &[bits @ (16 | 32 | 64), 0]) => (NumericType::Unsigned, bits),
            (Op::TypeInt, &[bits @ (16 | 32 | 64), _]) => (NumericType::Signed, bits),
            (op, _) => {
                return Err(format!(
                    "its Op{op:?} is not an integer or IEEE float of 16, 32 or 64 bits"
                ));
            }
        };
        let Self { component, per_patch, stream, .. } = *self;
        if !(1..=4).contains(&count) || component > 3 {
            return Err(format!(
                "{count} components from component {component} don't fit in a location"
            ));
        }
        let location = self.location.ok_or("it has no location")?;
        let end = location.saturating_add(if bits == 64 && count > 2 { 2 } else { 1 });
        if end > MAX_LOCATIONS {
            return Err(format!(
                "it reaches location {}, and the last is {}",
                end - 1,
                MAX_LOCATIONS - 1
            ));
        }
        self.found.push(Varying {
            location,
            component,
            numeric_type,
            bits,
            count,
            per_patch,
            stream,
        });
        self.location = Some(end);
        Ok(())
    }
}

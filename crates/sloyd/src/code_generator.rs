//! Objects and assembly.

use std::process::Command;

use sloyd_codegen::assembler::{self, Assembled};
use sloyd_codegen::{FileType, Options, RelocationModel};
use sloyd_ir as ir;
use sloyd_x86::X86;

use crate::{Error, Module, Result};

/// Compiles modules for x86-64 Linux, on all cores. It needs the feature `codegen`.
///
/// ```
/// use sloyd::{CodeGenerator, Module, Pipeline};
/// let mut module = Module::parse("define i32 @twice(i32 %x) {\n  %y = mul i32 %x, 2\n  ret i32 %y\n}")?;
/// let generator = CodeGenerator::for_processor("x86-64-v3");
/// generator.set_target_of(&mut module)?;
/// Pipeline::parse("default<O2>")?.run(&mut module)?;
/// assert!(generator.assembly(&module)?.contains("twice:"));
/// assert!(generator.object(&module)?.starts_with(b"\x7fELF"));
/// # Ok::<(), sloyd::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct CodeGenerator {
    pub(crate) options: Options,
}

impl Default for CodeGenerator {
    /// For any x86-64.
    fn default() -> Self {
        Self::for_processor("x86-64")
    }
}

impl CodeGenerator {
    /// The target, which is the only one so far.
    pub const TRIPLE: &str = "x86_64-unknown-linux-gnu";

    /// For this machine's processor. Its code may not run on an older one.
    pub fn for_host() -> Self {
        Self::for_processor("native")
    }

    /// For a processor that `llc -mcpu` knows, such as `znver3`. A function's own `"target-cpu"` comes first. An unknown
    /// name is an error when code is generated.
    pub fn for_processor(name: &str) -> Self {
        let (level, relocation_model) = (2, RelocationModel::Pic);
        Self {
            options: Options {
                level,
                relocation_model,
                cpu: name.into(),
                assembler: Some(assemble),
                ..Options::default()
            },
        }
    }

    /// Adds to the features of every function, as in `+avx2,-bmi`.
    pub fn features(mut self, list: &str) -> Self {
        self.options.features = list.into();
        self
    }

    /// How hard to work on the code, from 0 to 3; 2 by default. No level runs the optimizer, which is a
    /// [`Pipeline`](crate::Pipeline).
    pub fn level(mut self, level: u8) -> Self {
        self.options.level = level.min(3);
        self
    }

    /// Whether the code can be loaded at any address, as linkers expect by default. It can, unless this says otherwise.
    pub fn position_independent(mut self, is_wanted: bool) -> Self {
        self.options.relocation_model = if is_wanted { RelocationModel::Pic } else { RelocationModel::Static };
        self
    }

    /// Gives each function and variable a section of its own, so that the linker can drop those that are unused.
    pub fn separate_sections(mut self) -> Self {
        (self.options.function_sections, self.options.data_sections) = (true, true);
        self
    }

    /// Gives a module the triple and the data layout, and the functions that it has so far the processor. Passes need the
    /// layout for the offsets of fields, and the processor for the width of vectors.
    pub fn set_target_of(&self, module: &mut Module) -> Result<()> {
        module.set_target(Self::TRIPLE)?;
        let Options { cpu, features, .. } = &self.options;
        sloyd_transform::set_processor(module.raw_mut(), Some(cpu), features);
        Ok(())
    }

    /// Verifies the module, and gives a relocatable ELF object. Only inline assembly needs an assembler, which is `as` or
    /// the one that `SLOYD_AS` names.
    pub fn object(&self, module: &Module) -> Result<Vec<u8>> {
        self.compile(&mut module.try_clone()?.for_x86()?, FileType::Object)
    }

    /// The same, as text for the GNU assembler.
    pub fn assembly(&self, module: &Module) -> Result<String> {
        let text = self.compile(&mut module.try_clone()?.for_x86()?, FileType::Assembly)?;
        Ok(String::from_utf8_lossy(&text).into_owned())
    }

    /// Uses the module up.
    pub(crate) fn compile(&self, module: &mut ir::Module, file_type: FileType) -> Result<Vec<u8>> {
        let refusal = |message| Error::CannotCompile { message };
        let mut output = sloyd_codegen::compile_module(module, &X86, &self.options, file_type).map_err(refusal)?;
        if file_type == FileType::Object {
            output.make_object(assemble).map_err(refusal)?;
        }
        Ok(output.bytes)
    }
}

impl Module {
    /// The code generator imposes its data layout, which must not disagree with what passes have relied on.
    pub(crate) fn for_x86(self) -> Result<ir::Module> {
        let Some(assumed) = &self.layout_of_passes else { return Ok(self.raw) };
        if ir::Triple::new(CodeGenerator::TRIPLE).default_layout().as_ref() == Some(assumed) {
            return Ok(self.raw);
        }
        let message = "passes have placed the fields of this module's structs by another data layout than x86-64's: \
            set its target before running them";
        Err(Error::CannotCompile { message: message.into() })
    }
}

fn assemble(text: &[u8]) -> Assembled {
    let run = |command: &mut Command| command.output().map(|output| (output.status, output.stderr));
    assembler::assemble(text, tempfile::tempdir().map_err(assembler::no_room)?.path(), run)
}

//! `sloyd llc`: read, verify, generate code, write.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::ValueEnum;
use sloyd_codegen::{Backend, FileType, FramePointer, Options, RelocationModel};
use sloyd_ir::Triple;
use sloyd_x86::X86;

use super::diagnostic::{Error, tell};
use super::input::Input;
use super::threads::Threads;
use super::{assembler, output, processor};

/// Compile a module of LLVM IR for x86-64 Linux, as `llc` does
///
/// Reads textual IR or bitcode, verifies it, and compiles its functions on all cores. Options may be written with one
/// dash or two. The output is the same at any number of threads.
#[derive(clap::Args)]
#[command(
    args_override_self = true,
    after_help = "Examples:
  sloyd llc -O2 -filetype=obj -relocation-model=pic app.bc -o app.o
  sloyd llc -mcpu=x86-64-v3 app.ll -o -"
)]
pub struct Arguments {
    /// The module to read; - is standard input
    #[arg(default_value = "-")]
    input: PathBuf,
    /// Where to write; - is standard output [default: the input's name, with .s or .o]
    #[arg(short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// What to write
    #[arg(long, value_name = "TYPE", default_value = "asm")]
    filetype: Product,
    /// How hard to work on the code, from 0 to 3
    #[arg(short = 'O', value_name = "LEVEL", default_value_t = 2, value_parser = level)]
    level: u8,
    #[command(flatten)]
    threads: Threads,

    /// Replace the module's target triple
    #[arg(long, value_name = "TRIPLE", help_heading = "Target")]
    mtriple: Option<String>,
    /// The architecture
    #[arg(long, value_name = "ARCH", value_parser = ["x86-64"], help_heading = "Target")]
    march: Option<String>,
    /// The processor for functions that name none, such as x86-64-v3; native is this machine's
    #[arg(long, value_name = "CPU", default_value = "", hide_default_value = true, help_heading = "Target")]
    mcpu: String,
    /// Add to every function's features, such as +avx2,-bmi
    #[arg(long, value_name = "FEATURES", value_delimiter = ',', allow_hyphen_values = true, help_heading = "Target")]
    mattr: Vec<String>,
    /// Whether the code is position-independent
    #[arg(long, value_name = "MODEL", default_value = "static", help_heading = "Target")]
    relocation_model: Relocation,
    /// How large the program may be
    #[arg(long, value_name = "MODEL", value_parser = ["small"], help_heading = "Target")]
    code_model: Option<String>,
    /// Which functions keep a frame pointer, unless they say so themselves
    #[arg(long, value_name = "WHICH", help_heading = "Target")]
    frame_pointer: Option<Frames>,

    /// Give each function a section of its own
    #[arg(long, help_heading = "Objects")]
    function_sections: bool,
    /// Give each variable a section of its own
    #[arg(long, help_heading = "Objects")]
    data_sections: bool,
    /// The version of DWARF, in place of the module's
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(2..=5), help_heading = "Objects")]
    dwarf_version: Option<u16>,

    /// Do not verify the input. The code generator may fail on a module that is not well formed
    #[arg(long, help_heading = "Looking inside")]
    disable_verify: bool,
    /// Check the register allocation of each function
    #[arg(long, help_heading = "Looking inside")]
    verify_machineinstrs: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Product {
    /// Text for the GNU assembler
    Asm,
    /// An ELF object
    Obj,
    /// Nothing
    Null,
}

#[derive(Clone, Copy, ValueEnum)]
enum Relocation {
    Static,
    Pic,
}

#[derive(Clone, Copy, ValueEnum)]
enum Frames {
    All,
    NonLeaf,
    None,
}

fn level(text: &str) -> Result<u8, &'static str> {
    match text.parse() {
        Ok(level @ 0..=3) => Ok(level),
        _ => Err("the levels are 0 to 3; for small code, give functions the attribute 'optsize'"),
    }
}

impl Arguments {
    /// A slip would otherwise give slower code in silence.
    fn check_target(&self) -> Result<(), Error> {
        if !matches!(&self.mcpu[..], "" | "native") && sloyd_target::x86_features(&self.mcpu).is_none() {
            return Err(Error::new(format!("-mcpu: unknown processor '{}'", self.mcpu)));
        }
        for mention in processor::feature_list(&self.mattr).split_terminator(',') {
            if !sloyd_target::is_x86_feature(&mention[1..]) {
                return Err(Error::new(format!("-mattr: unknown feature '{}'", &mention[1..])));
            }
        }
        Ok(())
    }

    fn options(&self) -> Options {
        Options {
            level: self.level,
            relocation_model: match self.relocation_model {
                Relocation::Static => RelocationModel::Static,
                Relocation::Pic => RelocationModel::Pic,
            },
            cpu: self.mcpu.clone(),
            features: processor::feature_list(&self.mattr),
            frame_pointer: self.frame_pointer.map(|which| match which {
                Frames::All => FramePointer::All,
                Frames::NonLeaf => FramePointer::NonLeaf,
                Frames::None => FramePointer::None,
            }),
            checks_allocation: self.verify_machineinstrs,
            function_sections: self.function_sections,
            data_sections: self.data_sections,
            dwarf_version: self.dwarf_version,
            assembler: Some(assembler::assemble),
        }
    }

    fn output(&self) -> PathBuf {
        if let Some(output) = &self.output {
            return output.clone();
        }
        if self.input == Path::new("-") {
            return self.input.clone();
        }
        let is_ir = self.input.extension().is_some_and(|extension| extension == "ll" || extension == "bc");
        let mut name = if is_ir { self.input.with_extension("") } else { self.input.clone() }.into_os_string();
        name.push(if self.filetype == Product::Obj { ".o" } else { ".s" });
        name.into()
    }
}

pub fn run(arguments: &Arguments) -> Result<ExitCode, Error> {
    arguments.check_target()?;
    let path = arguments.output();
    if arguments.filetype == Product::Obj && path == Path::new("-") && std::io::stdout().is_terminal() {
        return Err(Error::new("an object would garble the terminal: name a file with -o"));
    }
    let mut input = Input::open(&arguments.input)?;
    input.start_threads(arguments.threads.count)?;
    input.options.triple = arguments.mtriple.as_deref().map(Triple::normalized);
    // The target's layout holds whatever the module says, and the reader needs it for default alignments.
    input.options.layout = Triple::new(X86.machine().default_triple).default_layout();
    let mut module = input.parse()?;
    let refusal = |cause| Error::new(format!("{}: {cause}", input.name));
    sloyd_codegen::settle_target(&mut module.cx, &X86).map_err(refusal)?;
    if !arguments.disable_verify {
        input.verify(&mut module)?;
    }
    let wanted = if arguments.filetype == Product::Asm { FileType::Assembly } else { FileType::Object };
    let mut compiled =
        sloyd_codegen::compile_module(&mut module, &X86, &arguments.options(), wanted).map_err(refusal)?;
    if arguments.filetype == Product::Obj {
        assembler::make_object(&mut compiled).map_err(refusal)?;
    }
    for warning in &compiled.warnings {
        tell(&format!("sloyd: warning: {}: {warning}\n", input.name));
    }
    if arguments.filetype != Product::Null {
        output::write(&path, |out| out.write_all(&compiled.bytes))?;
    }
    // The process is about to end, and freeing a large module takes long.
    std::mem::forget((module, compiled));
    Ok(ExitCode::SUCCESS)
}

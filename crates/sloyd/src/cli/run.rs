//! `sloyd run`: compile a module into this process, and call its `main`.

use std::ffi::{CString, OsString, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use sloyd_codegen::{Backend, FileType, Options, RelocationModel};
use sloyd_ir::{Linkage, Module, Triple, Type};
use sloyd_jit::Linker;
use sloyd_transform::{LinkInput, link_modules};
use sloyd_x86::X86;

use super::diagnostic::{Error, tell};
use super::input::Input;
use super::threads::Threads;
use super::{assembler, processor};

/// Compile a module of LLVM IR in memory and run it, as `lli` does
///
/// The program can call the C and C++ libraries. The exit status is its own.
#[derive(clap::Args)]
#[command(
    args_override_self = true,
    after_help = "Examples:
  sloyd run hello.ll
  sloyd run -dlopen=libz.so.1 tool.bc -v input.txt"
)]
pub struct Arguments {
    /// The module to run, which is standard input for -, and the program's arguments
    #[arg(value_name = "FILE [ARGS]", default_value = "-", trailing_var_arg = true)]
    program: Vec<OsString>,
    /// How hard to work on the code, from 0 to 3. No level runs the optimizer
    #[arg(short = 'O', value_name = "LEVEL", default_value_t = 2, value_parser = clap::value_parser!(u8).range(0..=3))]
    level: u8,
    /// The processor for functions that name none
    #[arg(long, value_name = "CPU", default_value = "native")]
    mcpu: String,
    /// Add to every function's features, such as +avx2,-bmi
    #[arg(long, value_name = "FEATURES", value_delimiter = ',', allow_hyphen_values = true)]
    mattr: Vec<String>,
    /// The function to call
    #[arg(long, value_name = "NAME", default_value = "main")]
    entry_function: String,
    /// Link this module in too; may be repeated
    #[arg(long, value_name = "FILE")]
    extra_module: Vec<PathBuf>,
    /// Let the program call this shared library; may be repeated
    #[arg(long, value_name = "LIBRARY")]
    dlopen: Vec<PathBuf>,
    /// The same
    #[arg(long, value_name = "LIBRARY")]
    load: Vec<PathBuf>,
    /// List the program's functions in /tmp/perf-PID.map, for perf
    #[arg(long)]
    perf_map: bool,
    #[command(flatten)]
    threads: Threads,
}

#[allow(unsafe_code)]
pub fn run(arguments: &Arguments) -> Result<ExitCode, Error> {
    let (name, mut module) = load(arguments)?;
    let refusal = |cause: String| Error::new(format!("{name}: {cause}"));
    let has_status = export_entry(&mut module, &arguments.entry_function).map_err(refusal)?;
    let object = compile(&mut module, arguments).map_err(refusal)?;
    for library in arguments.dlopen.iter().chain(&arguments.load) {
        // SAFETY: running the user's code is what this command is for.
        unsafe { sloyd_jit::open_library(library) }.map_err(Error::new)?;
    }
    let linker = Linker::default();
    if arguments.perf_map {
        linker.write_perf_map().map_err(|cause| Error::new(format!("cannot write the map for perf: {cause}")))?;
    }
    linker.add(object).map_err(|cause| refusal(cause.to_string()))?;
    let entry = linker.find(arguments.entry_function.as_bytes()).expect("it is defined and exported").0;

    let word = |word: &OsString| CString::new(word.as_bytes()).expect("an argument holds no NUL").into_raw();
    let mut words: Vec<*mut c_char> = arguments.program.iter().map(word).chain([std::ptr::null_mut()]).collect();
    type Main = extern "C" fn(c_int, *mut *mut c_char, *mut *mut c_char) -> c_int;
    unsafe extern "C" {
        static mut environ: *mut *mut c_char;
    }
    // SAFETY: as above. A `main` may ignore arguments in registers, and `exit` runs its handlers while all is still loaded.
    unsafe {
        // Rust's runtime has changed these, and a C program expects them as they were.
        for signal in [libc::SIGPIPE, libc::SIGSEGV, libc::SIGBUS] {
            libc::signal(signal, libc::SIG_DFL);
        }
        *libc::__errno_location() = 0;
        linker.initialize(&words);
        let status = std::mem::transmute::<usize, Main>(entry)(words.len() as c_int - 1, words.as_mut_ptr(), environ);
        libc::exit(if has_status { status } else { 0 })
    }
}

/// The main module's name, and all modules as one.
fn load(arguments: &Arguments) -> Result<(String, Module), Error> {
    let mut modules = Vec::new();
    for path in [Path::new(&arguments.program[0])].into_iter().chain(arguments.extra_module.iter().map(Path::new)) {
        let mut input = Input::open(path)?;
        if modules.is_empty() {
            input.start_threads(arguments.threads.count)?;
        }
        input.options.layout = Triple::new(X86.machine().default_triple).default_layout();
        let mut module = input.parse()?;
        input.verify(&mut module)?;
        modules.push(LinkInput::new(input.name, module));
    }
    let name = modules[0].name.clone();
    if modules.len() == 1 {
        return Ok((name, modules.remove(0).module));
    }
    Ok((name, link_modules(modules).map_err(Error::new)?.module))
}

/// Gives whether the function returns a status.
fn export_entry(module: &mut Module, name: &str) -> Result<bool, String> {
    let function = module.cx.find_global(name).and_then(|id| module.function(id));
    let function = function.ok_or_else(|| format!("no function '@{name}' is defined"))?;
    let (id, signature) = (function.id, function.signature());
    let takes_words = signature.params.len() <= 3
        && signature.params.iter().enumerate().all(|(index, ty)| if index == 0 { ty.is_int() } else { ty.is_ptr() });
    let has_status = signature.result.is_int();
    if !takes_words || !has_status && signature.result != Type::VOID {
        return Err(format!("'@{name}' does not have the type of C's 'main'"));
    }
    module.cx.global_mut(id).linkage = Linkage::External;
    Ok(has_status)
}

fn compile(module: &mut Module, arguments: &Arguments) -> Result<Vec<u8>, String> {
    let options = Options {
        level: arguments.level,
        relocation_model: RelocationModel::Pic,
        cpu: arguments.mcpu.clone(),
        features: processor::feature_list(&arguments.mattr),
        assembler: Some(assembler::assemble),
        ..Options::default()
    };
    sloyd_codegen::prepare_for_jit(module);
    let mut compiled = sloyd_codegen::compile_module(module, &X86, &options, FileType::Object)?;
    assembler::make_object(&mut compiled)?;
    for warning in &compiled.warnings {
        tell(&format!("sloyd: warning: {warning}\n"));
    }
    Ok(compiled.bytes)
}

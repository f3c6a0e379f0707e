//! Reading and verifying a module named on the command line.

use std::io::Read;
use std::ops::Deref;
use std::path::Path;

use sloyd_ir::{Module, ReadOptions, VerifyError};

use super::diagnostic::{Error, tell};
use super::output::Format;
use super::text_file;

pub type Bytes = Box<dyn Deref<Target = [u8]> + Send + Sync>;

/// The bytes of an input file.
pub struct Input {
    /// For messages.
    pub name: String,
    bytes: Bytes,
    /// Its name is the module's.
    pub options: ReadOptions,
}

impl Input {
    /// `-` is standard input.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let (name, bytes) = read(path)?;
        Self::of(name, bytes)
    }

    pub fn of(name: &Path, bytes: Bytes) -> Result<Self, Error> {
        let options = ReadOptions { name: name.as_os_str().as_encoded_bytes().to_vec(), ..ReadOptions::default() };
        let name = name.display().to_string();
        text_file::refuse_foreign(&name, &bytes, "LLVM IR")?;
        Ok(Self { name, bytes, options })
    }

    /// Sets how many threads are to work on it. Zero is one for each core, as is the default for all but small input.
    pub fn start_threads(&self, count: Option<u16>) -> Result<(), Error> {
        /// Input this small is done sooner than threads start.
        const SMALL_INPUT: usize = 16 << 10;
        const WORTH_A_HUGE_PAGE: usize = 128 << 10;
        if self.bytes.len() > WORTH_A_HUGE_PAGE {
            crate::allocator::prefer_huge_pages();
        }
        let by_default = usize::from(self.bytes.len() <= SMALL_INPUT);
        super::use_threads(count.map_or(by_default, usize::from))
    }

    pub fn format(&self) -> Format {
        if sloyd_bitcode::is_bitcode(&self.bytes) { Format::Bitcode } else { Format::Text }
    }

    pub fn parse(&self) -> Result<Module, Error> {
        if self.format() == Format::Bitcode {
            let module = sloyd_bitcode::read(&self.bytes, &self.options);
            return module.map_err(|error| Error::finished(format!("{}: error: {error}", self.name)));
        }
        sloyd_text::read(&self.bytes, &self.options).map_err(|error| {
            let place = Error::at(&self.name, &self.bytes, error.offset, &error.message);
            match text_file::advice_for_source(&self.name, &self.bytes) {
                Some(advice) => place.with_note(&format!("this looks like {advice}")),
                None => place,
            }
        })
    }

    /// Verifies the module that [`Input::parse`] gave. Like `opt`, this drops broken debug information with a warning.
    pub fn verify(&self, module: &mut Module) -> Result<(), Error> {
        let mut verdict = sloyd_ir::verify(module);
        if let Err(VerifyError { message, in_debug_info: true, .. }) = &verdict {
            tell(&format!("{}: warning: ignoring invalid debug information: {message}\n", self.name));
            sloyd_ir::strip_debug_info(module);
            verdict = sloyd_ir::verify(module);
        }
        verdict.map_err(|error| self.explain(module, &error))
    }

    /// Unmapping a large file takes a thirtieth of a run that only prints it, so this thread does not wait for that.
    pub fn release(self) {
        if rayon::current_num_threads() > 1 {
            rayon::spawn(move || drop(self));
        }
    }

    fn explain(&self, module: &Module, error: &VerifyError) -> Error {
        let is_text = self.format() == Format::Text;
        match is_text.then(|| sloyd_text::locate(&self.bytes, &self.options, error.site)).flatten() {
            Some(offset) => Error::at(&self.name, &self.bytes, offset, &error.message),
            None => Error::new(format!("{}: {}", self.name, describe(module, error))),
        }
    }
}

/// The name for messages, and the contents. `-` is standard input.
pub fn read(path: &Path) -> Result<(&Path, Bytes), Error> {
    let (name, bytes) = if path == Path::new("-") {
        let mut bytes = Vec::new();
        (Path::new("<stdin>"), std::io::stdin().read_to_end(&mut bytes).map(|_| Box::new(bytes) as Bytes))
    } else {
        (path, contents(path))
    };
    bytes.map(|bytes| (name, bytes)).map_err(|cause| Error::new(format!("cannot read {}: {cause}", name.display())))
}

/// Parses and verifies each. Small ones are read side by side, and a large one has all the threads to itself.
pub fn read_all(inputs: &[Input]) -> Vec<Result<Module, Error>> {
    const LARGE: usize = 512 << 10;
    if inputs.iter().map(|input| input.bytes.len()).sum::<usize>() > LARGE {
        crate::allocator::prefer_huge_pages();
    }
    let is_small = |input: &Input| input.bytes.len() < LARGE;
    let mut modules = Vec::new();
    for run in inputs.chunk_by(|left, right| is_small(left) && is_small(right)) {
        let parsed = sloyd_ir::map_tasks(run.iter().collect(), |input: &Input| {
            input.parse().map(|module| (sloyd_ir::verify(&module).is_ok(), module))
        });
        // Warnings come in the order of the files.
        for (input, outcome) in run.iter().zip(parsed) {
            modules.push(outcome.and_then(|(is_valid, mut module)| {
                if !is_valid {
                    input.verify(&mut module)?;
                }
                Ok(module)
            }));
        }
    }
    modules
}

/// A broken rule, with the global and the instruction that break it.
pub fn describe(module: &Module, error: &VerifyError) -> String {
    sloyd_text::explain(&module.cx, error.site.global().and_then(|id| module.function(id)), error)
}

/// A large file is mapped, since copying it in would keep every other thread waiting.
pub fn contents(path: &Path) -> std::io::Result<Bytes> {
    const WORTH_MAPPING: u64 = 256 << 10;
    let (mut file, mut bytes) = (std::fs::File::open(path)?, Vec::new());
    if file.metadata().is_ok_and(|about| about.is_file() && about.len() > WORTH_MAPPING) {
        // SAFETY: the bytes stay as they are unless the file is written while we read it. Sloyd never does that: it
        // replaces an output by renaming. Like other compilers, it relies on no one else doing so.
        #[allow(unsafe_code)]
        if let Ok(mapped) = unsafe { memmap2::Mmap::map(&file) } {
            return Ok(Box::new(mapped));
        }
    }
    file.read_to_end(&mut bytes).map(|_| Box::new(bytes) as Bytes)
}

//! The linker's command line, as far as link-time optimization needs it: the input files, and the options for LLVM.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::cli::cc::plan::Job;
use crate::cli::response_files;

/// The options whose value is the next word, without their dashes. Those whose value is neither a file nor a symbol need
/// not all be here.
#[rustfmt::skip]
const TAKE_A_VALUE: &[&str] = &[
    "o", "output", "m", "z", "e", "entry", "u", "undefined", "y", "h", "soname", "L", "library-path", "l", "library",
    "T", "script", "R", "just-symbols", "rpath", "rpath-link", "dynamic-linker", "Map", "version-script", "dynamic-list",
    "exclude-libs", "out-implib", "dependency-file", "retain-symbols-file", "plugin", "plugin-opt", "mllvm", "wrap",
    "defsym", "b", "format", "sysroot", "init", "fini", "require-defined", "export-dynamic-symbol", "undefined-glob",
    "trace-symbol", "dT", "default-script",
];

/// The options whose value is a linker script.
pub const SCRIPTS: &[&str] = &["T", "script", "dT", "default-script"];

/// The starts of the options for LLVM that say only how to go about the work.
const IDLE_OPTIONS: [&str; 8] =
    ["thinlto", "jobs=", "cache-dir=", "cache-policy=", "-debugger-tune=", "lto-partitions=", "partitions=", "CGO"];

/// A word of the command, or an option with its value.
#[derive(Clone)]
pub struct Argument {
    pub words: Vec<OsString>,
    /// The option's name without dashes; empty for a file.
    pub option: String,
    pub value: OsString,
    /// The file that it puts into the link.
    pub input: Option<PathBuf>,
}

pub struct LinkCommand {
    pub program: OsString,
    /// All but those for LLVM.
    pub arguments: Vec<Argument>,
    pub level: Option<u8>,
    pub cpu: String,
    pub function_sections: bool,
    pub data_sections: bool,
    /// Whether the bitcode in a fat object counts, and not its code.
    pub takes_fat_objects: bool,
    /// What it asks that only LLVM can do.
    pub obstacle: Option<String>,
}

/// Whether the job is a link that can take bitcode: with LLVM's plugin, or by lld.
pub fn takes_bitcode(job: &Job) -> bool {
    is_lld(&job.0[0]) || !job.is_compiler() && job.flags().any(is_llvm_plugin)
}

pub fn is_lld(program: &OsStr) -> bool {
    Path::new(program).file_name().is_some_and(|name| name.as_bytes().starts_with(b"ld.lld"))
}

fn is_llvm_plugin(word: &str) -> bool {
    word.ends_with("LLVMgold.so")
}

impl LinkCommand {
    pub fn parse(job: &Job) -> Self {
        let mut command = Self {
            program: job.0[0].clone(),
            arguments: Vec::new(),
            level: None,
            cpu: String::new(),
            function_sections: false,
            data_sections: false,
            takes_fat_objects: false,
            obstacle: None,
        };
        let mut words = Vec::new();
        command.expand(&job.0[1..], 0, &mut words);
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            command.add(Argument::read(word, &mut words));
        }
        command.find_libraries();
        command
    }

    fn expand(&mut self, given: &[OsString], depth: usize, words: &mut Vec<OsString>) {
        const MOST_NESTED: usize = 20;
        for word in given {
            let Some(name) = word.as_bytes().strip_prefix(b"@").map(|name| Path::new(OsStr::from_bytes(name))) else {
                words.push(word.clone());
                continue;
            };
            // A pipe must be left for the linker to read.
            if depth < MOST_NESTED
                && name.is_file()
                && let Ok(text) = std::fs::read(name)
            {
                self.expand(&response_files::split(&text), depth + 1, words);
            } else {
                self.obstacle = Some(word.display().to_string());
            }
        }
    }

    fn add(&mut self, argument: Argument) {
        let value = argument.value.to_string_lossy();
        let is_understood = match argument.option.as_str() {
            "plugin" => {
                self.takes_fat_objects = true;
                is_llvm_plugin(&value)
            }
            "fat-lto-objects" | "no-fat-lto-objects" => {
                self.takes_fat_objects = argument.option == "fat-lto-objects";
                true
            }
            "plugin-opt" => self.add_for_llvm(&value),
            "mllvm" | "save-temps" | "load-pass-plugin" | "reproduce" | "b" | "format" => false,
            option if option.starts_with("opt-remarks") => false,
            "thinlto-jobs" | "thinlto-cache-dir" | "thinlto-cache-policy" => true,
            option if option.starts_with("thinlto-") => false,
            option => match option.strip_prefix("lto-") {
                Some(rest) if value.is_empty() => self.add_for_llvm(rest),
                Some(rest) => self.add_for_llvm(&format!("{rest}={value}")),
                None => return self.arguments.push(argument),
            },
        };
        if !is_understood {
            self.obstacle = Some(argument.words.join(OsStr::new(" ")).display().to_string());
        }
    }

    fn add_for_llvm(&mut self, option: &str) -> bool {
        match option {
            "O0" | "O1" | "O2" | "O3" => self.level = option[1..].parse().ok(),
            "-function-sections=1" | "-function-sections=0" => self.function_sections = option.ends_with('1'),
            "-data-sections=1" | "-data-sections=0" => self.data_sections = option.ends_with('1'),
            _ if option.starts_with("thinlto-") => return false,
            _ => match option.strip_prefix("mcpu=") {
                Some(cpu) => self.cpu = cpu.into(),
                None => return IDLE_OPTIONS.iter().any(|start| option.starts_with(start)),
            },
        }
        true
    }

    /// One that is only in the linker's own folders stays unknown. If it has bitcode, the trial link fails.
    fn find_libraries(&mut self) {
        let root = self.value_of(&["sysroot"]).unwrap_or_default().as_bytes();
        let folder = |name: &OsStr| match name.as_bytes().strip_prefix(b"=") {
            Some(rest) => PathBuf::from(OsStr::from_bytes(&[root, rest].concat())),
            None => name.into(),
        };
        let folders: Vec<PathBuf> = self.values_of(&["L", "library-path"]).map(folder).collect();
        let mut is_static = self.is_relocatable();
        let mut pushed = Vec::new();
        for argument in &mut self.arguments {
            match argument.option.as_str() {
                "static" | "Bstatic" | "dn" | "non_shared" => is_static = true,
                "Bdynamic" | "dy" | "call_shared" => is_static = false,
                "push-state" => pushed.push(is_static),
                "pop-state" => is_static = pushed.pop().unwrap_or(is_static),
                "l" | "library" => {
                    let name = argument.value.as_bytes();
                    let names = match name.strip_prefix(b":") {
                        Some(exact) => vec![exact.to_vec()],
                        None if is_static => vec![[b"lib", name, b".a"].concat()],
                        None => vec![[b"lib", name, b".so"].concat(), [b"lib", name, b".a"].concat()],
                    };
                    let mut paths =
                        folders.iter().flat_map(|folder| names.iter().map(|name| folder.join(OsStr::from_bytes(name))));
                    argument.input = paths.find(|path| path.is_file());
                }
                _ => {}
            }
        }
    }

    /// Makes the linker look for these symbols, and says whether any is new to it.
    pub fn require(&mut self, names: &[OsString]) -> bool {
        let before = self.arguments.len();
        for name in names {
            if !self.values_of(&["undefined"]).any(|known| known == name) {
                self.arguments.push(Argument::read("--undefined".into(), &mut [name.clone()].into_iter()));
            }
        }
        self.arguments.len() > before
    }

    pub fn values_of(&self, options: &[&str]) -> impl Iterator<Item = &OsStr> {
        let given = self.arguments.iter().filter(|argument| options.contains(&argument.option.as_str()));
        given.map(|argument| argument.value.as_os_str())
    }

    pub fn value_of(&self, options: &[&str]) -> Option<&OsStr> {
        self.values_of(options).last()
    }

    pub fn has(&self, options: &[&str]) -> bool {
        self.value_of(options).is_some()
    }

    pub fn output(&self) -> &OsStr {
        self.value_of(&["o", "output"]).unwrap_or(OsStr::new("a.out"))
    }

    pub fn is_relocatable(&self) -> bool {
        self.has(&["r", "i", "relocatable"])
    }

    pub fn is_executable(&self) -> bool {
        !self.is_relocatable() && !self.has(&["shared", "Bshareable"])
    }

    pub fn is_position_independent(&self) -> bool {
        !self.is_executable() || self.has(&["pie", "pic-executable"])
    }
}

impl Argument {
    fn read(word: OsString, rest: &mut impl Iterator<Item = OsString>) -> Self {
        let bytes = word.as_bytes();
        let Some(undashed) = bytes.strip_prefix(b"--").or(bytes.strip_prefix(b"-")) else {
            let input = Some(PathBuf::from(&word));
            return Self { words: vec![word], option: String::new(), value: OsString::new(), input };
        };
        let (mut option, mut value) = match memchr::memchr(b'=', undashed) {
            Some(equals) => (&undashed[..equals], Some(&undashed[equals + 1..])),
            None => (undashed, None),
        };
        let takes_value = |option: &[u8]| TAKE_A_VALUE.iter().any(|known| known.as_bytes() == option);
        if let [b'-', b'l' | b'L' | b'T', _, ..] = bytes
            && !takes_value(option)
        {
            (option, value) = (&bytes[1..2], Some(&bytes[2..]));
        }
        let next = if value.is_none() && takes_value(option) { rest.next() } else { None };
        let value = value.map(OsStr::from_bytes).or(next.as_deref()).unwrap_or_default().to_owned();
        let option = String::from_utf8_lossy(option).into_owned();
        Self { words: [word].into_iter().chain(next).collect(), option, value, input: None }
    }
}

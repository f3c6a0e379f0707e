//! The commands that clang's driver would run, and which of them Sloyd can take part in.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use sloyd_codegen::FileType;
use sloyd_pipeline::Tuning;

/// What `clang -###` says.
#[derive(Default)]
pub struct Plan {
    /// The lines on clang's version, which it shows only with `-v`.
    pub banner: Vec<u8>,
    /// The driver's own warnings.
    pub diagnostics: Vec<u8>,
    pub jobs: Vec<Job>,
}

/// A program and its arguments.
#[derive(Clone)]
pub struct Job(pub Vec<OsString>);

/// The starts of the compiler's flags that ask for work inside LLVM's own pipeline.
#[rustfmt::skip]
const FLAGS_FOR_LLVM: &[&str] = &[
    "-fsanitize", "-fexperimental-sanitize-metadata", "-fmemory-profile",
    "-fprofile-", "-fcoverage-mapping", "-coverage-notes-file", "-coverage-data-file", "-ftest-coverage",
    "-fpseudo-probe", "-fdebug-info-for-profiling", "-finstrument-function", "-pg",
    "-fsplit-lto-unit", "-fthin-link-bitcode", "-fembed-bitcode", "-fthinlto-index",
    "-fpass-plugin", "-load", "-mllvm",  "-opt-record-", "-fenable-matrix", "-fmerge-functions",
    "-falloc-token", "-fallow-runtime-check", "-funified-lto", "-fwhole-program-vtables", "-fvirtual-function-elimination",
    "-fexperimental-loop-fusion", "-fdevirtualize-speculatively", "-fveclib=",
    "-ftime-trace", "-ftime-report", "-stats-file", "-print-stats", "-fdebug-pass-manager",
    "-llvm-verify-each", "-fverify-debuginfo-preserve", "-fexperimental-assignment-tracking=", "--hipstdpar",
    "-fopenmp-targets", "--offload-targets", "-fopenmp-is-target-device", "-fembed-offload-object",
    "-fcuda-is-device", "-fsycl-is-device", "-mlink-bitcode-file", "-mlink-builtin-bitcode",
];

/// Those of them that ask for nothing after all.
const IDLE_FLAGS: [&str; 2] = ["-fveclib=none", "-fexperimental-assignment-tracking=disabled"];

/// The flags whose file just one of the three steps opens.
const OPENED_ONCE: [&str; 5] = ["-o", "-include", "-imacros", "-dependency-file", "-header-include-file"];

/// These targets add passes of their own to the pipeline, and need them.
const TARGETS_FOR_LLVM: [&str; 6] = ["amdgcn", "bpf", "dxil", "nvptx", "r600", "spir"];

const ACTIONS: [&str; 4] = ["-emit-obj", "-S", "-emit-llvm", "-emit-llvm-bc"];

/// Whether a flag, which `-Xclang` can give, makes the compiler do something else than generate code.
fn is_other_action(flag: &str) -> bool {
    let starts = ["-emit-", "-ast-", "-dump-", "-rewrite-"].iter().any(|start| flag.starts_with(start));
    starts && !ACTIONS.contains(&flag) && flag != "-emit-llvm-uselists"
        || ["-E", "-Eonly", "-fsyntax-only", "-analyze", "-plugin"].contains(&flag)
}

impl Plan {
    pub fn parse(mut text: &[u8]) -> Self {
        let mut plan = Self::default();
        while !text.is_empty() {
            if text.starts_with(b" \"") {
                plan.jobs.push(Job(std::iter::from_fn(|| quoted_word(&mut text)).collect()));
                text = text.strip_prefix(b"\n").unwrap_or(text);
                continue;
            }
            let line;
            (line, text) = text.split_at(memchr::memchr(b'\n', text).map_or(text.len(), |end| end + 1));
            let has = |part: &str| memchr::memmem::find(line, part.as_bytes()).is_some();
            if ["warning: ", "note: ", "remark: ", "error: "].into_iter().any(has) || line.starts_with(b"### ") {
                plan.diagnostics.extend(line);
            } else if !has("(in-process)") {
                plan.banner.extend(line);
            }
        }
        plan
    }

    /// The configuration files that the driver has read.
    pub fn configurations(&self) -> impl Iterator<Item = &Path> {
        let lines = self.banner.split(|&byte| byte == b'\n');
        lines.filter_map(|line| line.strip_prefix(b"Configuration file: ")).map(|name| OsStr::from_bytes(name).as_ref())
    }

    /// The flag for whose sake the driver has to run the jobs itself: it adds its own warnings to their file.
    pub fn needs_driver(&self) -> Option<&'static str> {
        let is_serialized = self.jobs.iter().any(|job| job.position("-serialize-diagnostic-file").is_some());
        (is_serialized && !self.diagnostics.is_empty()).then_some("--serialize-diagnostics")
    }
}

pub fn is_for_llvm(flag: &str) -> bool {
    FLAGS_FOR_LLVM.iter().any(|start| flag.starts_with(start)) && !IDLE_FLAGS.contains(&flag)
}

/// Whether an argument, or its part after `=`, names a pipe.
pub fn names_pipe(word: &OsStr) -> bool {
    let name = match word.as_bytes() {
        flag @ [b'-', ..] => memchr::memchr(b'=', flag).map_or(&[][..], |equals| &flag[equals + 1..]),
        name => name,
    };
    std::fs::metadata(OsStr::from_bytes(name)).is_ok_and(|about| about.file_type().is_fifo())
}

/// Takes a space and a word in quotes, in which a backslash makes the next byte plain.
fn quoted_word(text: &mut &[u8]) -> Option<OsString> {
    let (mut bytes, mut word) = (text.strip_prefix(b" \"")?.iter(), Vec::new());
    while let Some(&byte) = bytes.next().filter(|&&byte| byte != b'"') {
        word.extend(if byte == b'\\' { bytes.next().copied() } else { Some(byte) });
    }
    *text = bytes.as_slice();
    Some(OsString::from_vec(word))
}

impl Job {
    fn position(&self, flag: &str) -> Option<usize> {
        self.0.iter().rposition(|word| word == flag)
    }

    pub fn value_of(&self, flag: &str) -> Option<&OsStr> {
        self.0.get(self.position(flag)? + 1).map(OsString::as_os_str)
    }

    /// The file that it writes.
    pub fn output(&self) -> Option<&Path> {
        self.value_of("-o").filter(|&name| name != "-").map(Path::new)
    }

    /// The driver leaves the flag out when it is asked through a pipe.
    pub fn add_colour(&mut self) {
        if self.is_compiler() {
            self.0.insert(2, "-fcolor-diagnostics".into());
        }
    }

    pub fn is_compiler(&self) -> bool {
        self.0.get(1).is_some_and(|word| word == "-cc1")
    }

    /// The level at which it compiles one file, if it does.
    pub fn level(&self) -> Option<&'static str> {
        let has = |flag: &str| self.position(flag).is_some();
        let generates = self.is_compiler()
            && ACTIONS.into_iter().any(has)
            && !self.flags().any(is_other_action)
            && !has("-disable-llvm-passes")
            && !has("-disable-llvm-optzns")
            && has("-o")
            && has("-x");
        if !generates {
            return None;
        }
        let flag = self.0.iter().rev().find_map(|word| word.to_str()?.strip_prefix("-O")).unwrap_or("0");
        match flag {
            "0" => Some("O0"),
            "" | "1" | "g" => Some("O1"),
            "2" => Some("O2"),
            "3" | "fast" => Some("O3"),
            "s" => Some("Os"),
            "z" => Some("Oz"),
            _ if flag.parse::<u32>().is_ok_and(|level| level > 3) => Some("O3"),
            _ => None,
        }
    }

    /// The kind of code that it writes, unless that is IR.
    pub fn file_type(&self) -> Option<FileType> {
        match self.flags().rfind(|word| ACTIONS.contains(word))? {
            "-emit-obj" => Some(FileType::Object),
            "-S" => Some(FileType::Assembly),
            _ => None,
        }
    }

    /// Whether it writes bitcode for a link to optimize, alone or in a fat object.
    pub fn is_for_lto(&self) -> bool {
        self.flags().any(|word| word == "-flto" || word.starts_with("-flto="))
    }

    pub fn writes_bitcode(&self) -> bool {
        self.flags().rfind(|word| ACTIONS.contains(word)) == Some("-emit-llvm-bc")
    }

    pub fn flags(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.iter().filter_map(|word| word.to_str())
    }

    pub fn tuning(&self) -> Tuning {
        Tuning {
            vectorizes_loops: self.position("-vectorize-loops").is_some(),
            vectorizes_straight_lines: self.position("-vectorize-slp").is_some(),
            unrolls_loops: self.position("-fno-unroll-loops") <= self.position("-funroll-loops"),
            interchanges_loops: self.position("-fno-loop-interchange") <= self.position("-floop-interchange"),
        }
    }

    /// The flag or the target for whose sake LLVM has to optimize.
    pub fn needs_llvm(&self) -> Option<&str> {
        let starts = |word: &&str, starts: &[&str]| starts.iter().any(|start| word.starts_with(start));
        for word in self.flags() {
            // The compiler has response files of its own, which may hold any flag.
            let is_response_file = word.strip_prefix('@').is_some_and(|name| Path::new(name).exists());
            if is_response_file || is_for_llvm(word) {
                return Some(word);
            }
        }
        // The driver's own flag has moved this process there too, but one from `-Xclang` has not.
        let joined = self.flags().filter_map(|word| word.strip_prefix("-working-directory=")).next_back();
        let folder = joined.map(OsStr::new).or(self.value_of("-working-directory"));
        if folder.is_some_and(|folder| Path::new(folder).canonicalize().ok() != std::env::current_dir().ok()) {
            return Some("-working-directory");
        }
        // Both ends would open it. The last word is the source, which only the front end gets.
        let flags = &self.0[..self.0.len() - 1];
        if flags.windows(2).any(|pair| !OPENED_ONCE.iter().any(|flag| pair[0] == *flag) && names_pipe(&pair[1])) {
            return Some("a pipe among its arguments");
        }
        self.value_of("-triple")?.to_str().filter(|triple| starts(triple, &TARGETS_FOR_LLVM))
    }

    /// Whether it can run twice, which it cannot on a pipe.
    pub fn is_repeatable(&self) -> bool {
        self.0.last().is_some_and(|input| Path::new(input).is_file())
            && self.output().is_some()
            && !self.0.iter().any(|word| names_pipe(word))
    }

    /// The same compilation, up to the bitcode that the front end gives.
    pub fn front_end(&self, bitcode: &OsStr) -> Self {
        let mut words = self.0.clone();
        words[self.position("-o").expect("it has a level") + 1] = bitcode.into();
        ACTIONS
            .iter()
            .filter_map(|action| self.position(action))
            .for_each(|index| words[index] = "-emit-llvm-bc".into());
        words.insert(2, "-disable-llvm-passes".into());
        Self(words)
    }

    /// The rest of it, from bitcode. The front end has written the files of dependencies and diagnostics.
    pub fn back_end(&self, bitcode: &OsStr, is_optimized: bool) -> Self {
        let mut words = self.0.clone();
        words.splice(self.position("-x").expect("it has a level") + 1.., ["ir".into(), bitcode.into()]);
        self.position("-serialize-diagnostic-file").into_iter().for_each(|index| drop(words.drain(index..index + 2)));
        words.retain(|word| word != "-v");
        // The first was said already. The second would quote the bitcode, as if it were the source.
        let last_flags = ["-Wno-unknown-warning-option", "-fno-caret-diagnostics"];
        words.splice(words.len() - 3..words.len() - 3, last_flags.map(OsString::from));
        words.splice(2..2, is_optimized.then(|| "-disable-llvm-passes".into()));
        Self(words)
    }
}

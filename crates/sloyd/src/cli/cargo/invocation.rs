//! Rustc's command line: what it asks for, and whether Sloyd can give that.
//!
//! Options are listed if they are known to be harmless or are honoured. So one that a later rustc adds goes to LLVM.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use sloyd_codegen::{Options, RelocationModel};
use sloyd_pipeline::Tuning;

#[rustfmt::skip]
const WITH_VALUE: &[&str] = &[
    "-A", "-C", "-D", "-F", "-L", "-W", "-Z", "-l", "--allow", "--cap-lints", "--cfg", "--check-cfg", "--codegen", "--color",
    "--crate-name", "--crate-type", "--deny", "--diagnostic-width", "--edition", "--emit", "--error-format", "--extern",
    "--forbid", "--force-warn", "--json", "--out-dir", "--print", "--remap-path-prefix", "--remap-path-scope", "--sysroot",
    "--target", "--warn",
];
const WITHOUT_VALUE: &[&str] = &["-O", "-g", "-v", "--test", "--verbose"];

/// Those of `-C` that act on the front end or the linker, reach Sloyd in the bitcode, or are read here.
#[rustfmt::skip]
const CODEGEN_OPTIONS: &[&str] = &[
    "ar", "codegen-units", "collapse-macro-debuginfo", "control-flow-guard", "debug-assertions", "debuginfo",
    "default-linker-libraries", "dlltool", "dwarf-version", "embed-bitcode", "extra-filename", "force-frame-pointers",
    "force-unwind-tables", "incremental", "inline-threshold", "jump-tables", "link-arg", "link-args", "link-dead-code",
    "link-self-contained", "linker", "linker-features", "lto", "metadata", "no-redzone", "no-stack-check",
    "no-vectorize-loops", "no-vectorize-slp", "opt-level", "overflow-checks", "panic", "prefer-dynamic", "relro-level",
    "rpath", "save-temps", "strip", "symbol-mangling-version", "target-cpu", "target-feature", "unsafe-allow-abi-mismatch",
];

/// Those of `-Z` that concern the front end alone.
#[rustfmt::skip]
const UNSTABLE_OPTIONS: &[&str] = &[
    "allow-features", "binary-dep-depinfo", "checksum-hash-algorithm", "crate-attr", "force-unstable-if-unmarked",
    "hint-mostly-unused", "location-detail", "macro-backtrace", "next-solver", "proc-macro-backtrace", "randomize-layout",
    "share-generics", "threads", "unstable-options",
];

pub struct Invocation {
    /// Rustc, after any wrapper of the workspace.
    pub compiler: Vec<OsString>,
    /// Each with its value. The source file is a value with no name.
    options: Vec<(String, Option<String>)>,
    /// Whether the arguments are too long for a command line.
    pub has_argument_file: bool,
}

/// What becomes of a crate's bitcode.
#[derive(Clone, Copy, PartialEq)]
pub enum Lto {
    /// It is compiled.
    None,
    /// It stays, for the program that the library is linked into.
    Later,
    /// It is compiled, and also kept in the objects.
    Either,
    /// It is compiled together with that of all the crate's dependencies.
    Now,
}

impl Invocation {
    /// None if rustc would not take them.
    pub fn parse(words: &[OsString]) -> Option<Self> {
        let start = words.iter().position(|word| matches!(word.as_encoded_bytes().first(), Some(b'-' | b'@')))?;
        let mut arguments = Vec::new();
        let mut has_argument_file = false;
        for word in &words[start..] {
            let word = word.to_str()?;
            let Some(file) = word.strip_prefix('@') else {
                arguments.push(word.to_owned());
                continue;
            };
            has_argument_file = true;
            arguments.extend(std::fs::read_to_string(file).ok()?.lines().map(str::to_owned));
        }
        let mut options = Vec::new();
        let mut arguments = arguments.into_iter();
        while let Some(word) = arguments.next() {
            let (name, value) = match word.split_once('=') {
                _ if !word.starts_with('-') || word == "-" => ("", Some(word.clone())),
                _ if WITH_VALUE.contains(&&*word) => (&*word, Some(arguments.next()?)),
                Some((name, value)) if word.starts_with("--") => (name, Some(value.to_owned())),
                _ => match word.split_at_checked(2) {
                    Some((name, value)) if WITH_VALUE.contains(&name) => (name, Some(value.to_owned())),
                    _ => (&*word, None),
                },
            };
            options.push(match name {
                "--codegen" => ("-C".into(), value),
                "-O" => ("-C".into(), Some("opt-level=3".into())),
                "-g" => ("-C".into(), Some("debuginfo=2".into())),
                _ => (name.to_owned(), value),
            });
        }
        Some(Self { compiler: words[..start].to_vec(), options, has_argument_file })
    }

    fn values(&self, option: &str) -> impl Iterator<Item = &str> {
        self.options.iter().filter(move |(name, _)| name == option).filter_map(|(_, value)| value.as_deref())
    }

    fn lists(&self, option: &str) -> impl Iterator<Item = &str> {
        self.values(option).flat_map(|list| list.split(','))
    }

    /// The last value of an option of `-C`, which is empty if it has none.
    fn codegen(&self, wanted: &str) -> Option<&str> {
        self.values("-C").map(setting).filter(|(name, _)| name == wanted).last().map(|(_, value)| value)
    }

    fn switch(&self, name: &str) -> Option<bool> {
        self.codegen(name).map(|value| !matches!(value, "n" | "no" | "off" | "false"))
    }

    pub fn crate_name(&self) -> &str {
        self.values("--crate-name").next().unwrap_or_default()
    }

    pub fn out_dir(&self) -> &Path {
        Path::new(self.values("--out-dir").next().unwrap_or_default())
    }

    pub fn target(&self) -> Option<&str> {
        self.values("--target").next()
    }

    pub fn linker(&self) -> &Path {
        Path::new(self.codegen("linker").unwrap_or("cc"))
    }

    /// Whether cargo wants code, as it does not for `cargo check`. Neither do the probes of build scripts matter.
    pub fn is_build_by_cargo(&self) -> bool {
        self.values("--error-format").eq(["json"])
            && self.values("--print").all(|what| what.starts_with("native-static-libs"))
            && self.lists("--emit").any(|kind| kind == "link")
            && !self.crate_name().is_empty()
            && !self.out_dir().as_os_str().is_empty()
    }

    /// Whether other crates may be compiled against this one's metadata while its code is still being made.
    pub fn is_pipelined(&self) -> bool {
        self.lists("--emit").any(|kind| kind == "metadata")
    }

    fn crate_types(&self) -> Vec<&str> {
        let types: Vec<&str> = self.lists("--crate-type").map(|ty| if ty == "lib" { "rlib" } else { ty }).collect();
        if types.is_empty() || self.options.iter().any(|(name, _)| name == "--test") { vec!["bin"] } else { types }
    }

    pub fn is_linked(&self) -> bool {
        self.crate_types().iter().any(|ty| !matches!(*ty, "rlib" | "staticlib"))
    }

    /// The crate's name with cargo's suffix.
    pub fn stem(&self) -> String {
        format!("{}{}", self.crate_name(), self.codegen("extra-filename").unwrap_or_default())
    }

    /// The file names of the rlib and the static library, as far as they are asked for.
    pub fn archives(&self) -> Vec<String> {
        let mut names = Vec::new();
        for (ty, extension) in [("rlib", "rlib"), ("staticlib", "a")] {
            if self.crate_types().contains(&ty) {
                names.push(format!("lib{}.{extension}", self.stem()));
            }
        }
        names
    }

    pub fn lto(&self) -> Lto {
        let types = self.crate_types();
        if self.switch("lto") == Some(true) && types != ["rlib"] {
            Lto::Now
        } else if self.switch("linker-plugin-lto") == Some(true) {
            Lto::Later
        } else if types.contains(&"rlib") && self.switch("embed-bitcode") != Some(false) {
            Lto::Either
        } else {
            Lto::None
        }
    }

    /// The option for whose sake LLVM has to compile the crate.
    pub fn obstacle(&self) -> Option<String> {
        for (name, value) in &self.options {
            let value = value.as_deref().unwrap_or_default();
            let is_honoured = match name.as_str() {
                "-C" => self.honours(value),
                "-Z" => UNSTABLE_OPTIONS.contains(&&*setting(value).0),
                "--emit" => value.split(',').all(|kind| matches!(kind, "link" | "metadata" | "dep-info" | "mir")),
                name => name.is_empty() || WITH_VALUE.contains(&name) || WITHOUT_VALUE.contains(&name),
            };
            if !is_honoured {
                return Some(format!("{name} {value}").trim_end().to_owned());
            }
        }
        None
    }

    fn honours(&self, option: &str) -> bool {
        let (name, value) = setting(option);
        let embeds_bitcode = self.switch("embed-bitcode") != Some(false);
        match &*name {
            "code-model" => value == "small",
            "relocation-model" => matches!(value, "static" | "pic" | "pie"),
            "split-debuginfo" => self.codegen(&name) == Some("off") || !self.has_debug_info(),
            // Alone, it also chooses the program.
            "linker-flavor" => self.codegen("linker").is_some(),
            // Cargo gives it to the libraries of a profile with LTO. Any other use is for a real plugin.
            "linker-plugin-lto" => {
                let count = self.values("-C").filter(|other| setting(other).0 == name).count();
                let is_cargos = value.is_empty() && count == 1 && embeds_bitcode && self.crate_types() == ["rlib"];
                is_cargos || self.switch(&name) == Some(false)
            }
            // Rustc refuses most of the rest, and must be the one to say so.
            "lto" if self.switch("lto") == Some(true) => {
                let types = self.crate_types();
                let is_final = types.iter().all(|ty| matches!(*ty, "bin" | "cdylib" | "staticlib"));
                matches!(value, "" | "y" | "yes" | "on" | "true" | "fat" | "thin")
                    && embeds_bitcode
                    && (types == ["rlib"] || is_final && self.switch("prefer-dynamic") != Some(true))
            }
            name => CODEGEN_OPTIONS.contains(&name),
        }
    }

    fn has_debug_info(&self) -> bool {
        !matches!(self.codegen("debuginfo"), None | Some("0" | "none"))
    }

    /// Whether the linker will drop all debug information.
    pub fn is_stripped(&self) -> bool {
        self.archives().is_empty() && matches!(self.codegen("strip"), Some("debuginfo" | "symbols"))
    }

    /// One of `0123sz`.
    pub fn level(&self) -> &str {
        self.codegen("opt-level").unwrap_or("0")
    }

    /// Where objects are kept from one build to the next, if rustc is to keep its codegen units apart. Optimized code
    /// needs them in one module, to inline across them.
    pub fn object_cache(&self) -> Option<PathBuf> {
        let folder = self.codegen("incremental").filter(|_| self.level() == "0" && self.lto() != Lto::Now)?;
        Some(Path::new(folder).join(format!("sloyd-{}", self.stem())))
    }

    /// As rustc sets LLVM's.
    pub fn tuning(&self) -> Tuning {
        Tuning {
            vectorizes_loops: matches!(self.level(), "2" | "3") && self.codegen("no-vectorize-loops").is_none(),
            vectorizes_straight_lines: self.level() == "3" && self.codegen("no-vectorize-slp").is_none(),
            unrolls_loops: !matches!(self.level(), "s" | "z"),
            interchanges_loops: false,
        }
    }

    /// The processor and its features are attributes of each function.
    pub fn codegen_options(&self) -> Options {
        let is_static = self.codegen("relocation-model") == Some("static");
        Options {
            level: self.level().parse().unwrap_or(2),
            relocation_model: if is_static { RelocationModel::Static } else { RelocationModel::Pic },
            function_sections: true,
            data_sections: true,
            ..Options::default()
        }
    }

    /// The arguments for making the same library in another folder, and touching nothing in cargo's.
    pub fn redirected(&self, folder: &Path) -> Vec<OsString> {
        let mut words: Vec<OsString> = vec!["--emit=link".into(), "--out-dir".into(), folder.into()];
        for (name, value) in &self.options {
            if matches!(&**name, "--emit" | "--out-dir") {
                continue;
            }
            words.extend([name].into_iter().filter(|name| !name.is_empty()).chain(value).map(OsString::from));
        }
        // It cannot just be left out, since it decides which functions other crates inline.
        if self.codegen("incremental").is_some() {
            words.push(codegen_path("incremental", &folder.join("incremental")));
        }
        words
    }
}

/// The name and the value of an option of `-C` or `-Z`.
fn setting(option: &str) -> (String, &str) {
    let (name, value) = option.split_once('=').unwrap_or((option, ""));
    (name.replace('_', "-"), value)
}

pub fn codegen_path(name: &str, path: &Path) -> OsString {
    let mut option = OsString::from(format!("-C{name}="));
    option.push(path);
    option
}

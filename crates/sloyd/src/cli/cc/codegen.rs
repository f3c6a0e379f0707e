//! Which code generator a compilation gets, and what its flags ask of Sloyd's.

use sloyd_codegen::{Backend, FileType, Options, RelocationModel};
use sloyd_ir::{Attr, Module, Triple};
use sloyd_x86::X86;

use super::plan::Job;
use crate::cli::assembler;
use crate::cli::diagnostic::Error;

/// The starts of the compiler's flags that change what LLVM's code generator does, and that Sloyd's does not honour.
/// Most others reach it as attributes, which it refuses by itself.
#[rustfmt::skip]
const FLAGS_FOR_LLVM: &[&str] = &[
    "-mcmodel=", "-mlarge-data-threshold", "-femulated-tls", "-enable-tlsdesc", "-exception-model=", "-mthread-model",
    "-fbasic-block-", "-fsplit-machine-functions", "-fno-unique-section-names", "-fseparate-named-sections",
    "-fpartition-static-data-sections", "-fsymbol-partition", "-fno-zero-initialized-in-bss", "-fno-use-init-array",
    "-fstack-size-section", "-stack-usage-file", "-fwarn-stack-size", "-fexperimental-call-graph-section",
    "-split-dwarf-", "-gdwarf64", "-gstrict-dwarf", "-gembed-source", "-debug-info-macro", "-gpubnames", "-ggnu-pubnames",
    "-gcodeview", "-fforce-dwarf-frame", "-compress-debug-sections", "--compress-debug-sections",
    "-debug-info-kind=line-directives-only",
    "-mrelax-relocations=no", "--crel", "--gsframe", "-msse2avx", "-msave-temp-labels", "-massembler-", "-as-secure-log-file",
    "-falign-loops", "-fxray-", "-fpatchable-function-entry", "-fms-hotpatch", "-fjmc", "-ftrap-function",
    "-mstack-protector-guard", "-mstack-alignment", "-mindirect-branch-cs-prefix", "-mfunction-return",
    "+retpoline", "+harden-sls", "+lvi-", "+seses", "+soft-float", "+tagged-globals",
];

/// Those of them that ask for what it does anyway.
const IDLE_FLAGS: [&str; 3] = ["-mcmodel=small", "-exception-model=dwarf", "--compress-debug-sections=none"];

#[derive(Clone, Copy, PartialEq)]
pub enum Generator {
    Llvm,
    Sloyd,
    /// Sloyd's for the targets that it has. Nobody has asked for it, so another target is worth no note.
    ByTarget,
}

impl Generator {
    pub fn from_environment() -> Result<Self, Error> {
        let name = std::env::var_os("SLOYD_CODEGEN").unwrap_or_default();
        match name.to_str() {
            Some("") => Ok(Self::ByTarget),
            Some("llvm") => Ok(Self::Llvm),
            Some("sloyd") => Ok(Self::Sloyd),
            _ => Err(Error::new(format!("SLOYD_CODEGEN is '{}', but must be 'sloyd' or 'llvm'", name.display()))),
        }
    }

    /// Whether Sloyd's generator is to try the job.
    pub fn is_sloyd_for(self, job: &Job) -> bool {
        self == Self::Sloyd || self == Self::ByTarget && has_target_of(job)
    }

    /// The level of the pipeline, if Sloyd has anything to do for the job.
    pub fn level_of(self, job: &Job) -> Option<&'static str> {
        job.level().filter(|&level| level != "O0" || self.is_sloyd_for(job) && job.file_type().is_some())
    }
}

fn has_target_of(job: &Job) -> bool {
    let triple = job.value_of("-triple").and_then(|triple| triple.to_str());
    triple.is_some_and(|triple| (X86.machine().supports)(&Triple::new(triple)))
}

/// What a job asks of Sloyd's code generator.
pub struct Request {
    pub options: Options,
    pub file_type: FileType,
    features: String,
}

impl Request {
    /// An error is the flag or the target for whose sake LLVM has to generate the code.
    pub fn of(job: &Job, level: &str, file_type: FileType) -> Result<Self, String> {
        let value = |flag| job.value_of(flag).and_then(|value| value.to_str()).unwrap_or_default();
        let has = |flag| job.flags().any(|word| word == flag);
        if !has_target_of(job) {
            return Err(value("-triple").into());
        }
        let is_unknown =
            |word: &&str| FLAGS_FOR_LLVM.iter().any(|start| word.starts_with(start)) && !IDLE_FLAGS.contains(word);
        // It brings flags that the user has not typed.
        if job.value_of("-split-dwarf-file").is_some() {
            return Err("-gsplit-dwarf".into());
        }
        if let Some(flag) = job.flags().find(is_unknown) {
            return Err(flag.into());
        }
        let options = Options {
            level: match level {
                "O0" => 0,
                "O1" => 1,
                "O3" => 3,
                _ => 2,
            },
            relocation_model: match value("-mrelocation-model") {
                "static" => RelocationModel::Static,
                "" | "pic" => RelocationModel::Pic,
                other => return Err(format!("-mrelocation-model {other}")),
            },
            cpu: value("-target-cpu").into(),
            function_sections: has("-ffunction-sections"),
            data_sections: has("-fdata-sections"),
            assembler: Some(assembler::assemble),
            ..Options::default()
        };
        let features = job.0.windows(2).filter(|pair| pair[0] == "-target-feature").filter_map(|pair| pair[1].to_str());
        Ok(Self { options, file_type, features: features.collect::<Vec<_>>().join(",") })
    }

    /// The job's features are for the functions that name none, which only a source in IR has.
    pub fn give_features(&self, module: &mut Module) {
        const KEY: &str = "target-features";
        if self.features.is_empty() {
            return;
        }
        let attr = Attr::String(module.cx.symbol(KEY), module.cx.symbol(&self.features));
        for id in module.functions().map(|function| function.id).collect::<Vec<_>>() {
            let set = module.cx.global(id).as_function().expect("a function").attrs.function;
            if module.cx.string_attr(set, KEY).is_none() {
                let set = module.cx.with_attr(set, attr.clone());
                module.cx.global_mut(id).as_function_mut().expect("a function").attrs.function = set;
            }
        }
    }
}

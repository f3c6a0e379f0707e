//! From the modules that a link has loaded to the whole program: linked, internalized and optimized.

use rustc_hash::FxHashSet;
use sloyd_ir::{AttrKind, Context, GlobalId, Linkage, Module, Visibility};
use sloyd_pipeline::{Pipeline, RunOptions};
use sloyd_target::LibFunc;
use sloyd_transform::{LinkInput, base_object, internalize, link_modules};

use super::assembly::{pinned_locals, words_in};
use super::command::{LinkCommand, SCRIPTS};
use super::inputs::Inputs;
use super::marks;
use super::stub::{Definition, symbol_name, symbols_of_assembly};
use super::trial::Trial;
use crate::cli::assembler;
use crate::cli::diagnostic::tell;

/// The starts of the names of intrinsics that only LLVM's link-time passes lower.
const INTRINSICS_FOR_LLVM: [&str; 4] = ["llvm.type.", "llvm.public.type.", "llvm.icall.", "llvm.pseudoprobe"];

const SANITIZERS: [AttrKind; 4] =
    [AttrKind::SanitizeAddress, AttrKind::SanitizeHWAddress, AttrKind::SanitizeMemory, AttrKind::SanitizeThread];

/// What a linker looks for without being told.
const ENTRY_POINTS: [&[u8]; 4] = [b"_start", b"start", b"_init", b"_fini"];

pub struct Program {
    pub module: Module,
    pub level: String,
    /// The names of the definitions that have been made local.
    pub internalized: FxHashSet<Vec<u8>>,
    pub warnings: Vec<String>,
}

/// What in a module only LLVM can optimize.
pub fn obstacle(module: &Module) -> Option<String> {
    let cx = &module.cx;
    for &id in cx.globals() {
        if INTRINSICS_FOR_LLVM.iter().any(|start| cx.global_name(id).starts_with(start.as_bytes())) {
            return Some(format!("'{}'", String::from_utf8_lossy(cx.global_name(id))));
        }
        if cx.global(id).as_function().is_some_and(|header| cx.has_any_attr(header.attrs.function, SANITIZERS)) {
            return Some("a sanitizer".into());
        }
    }
    sloyd_pipeline::find_unsupported(module).map(|unsupported| unsupported.cause)
}

/// `modules` are those that the trial has loaded, each with its number. An error is the reason to leave it all to LLVM.
pub fn build(
    command: &LinkCommand,
    inputs: &Inputs,
    trial: &Trial<'_>,
    modules: Vec<(usize, Module)>,
) -> Result<Program, String> {
    let pinned: Vec<Vec<&[u8]>> = modules.iter().map(|(_, module)| pinned_locals(module)).collect();
    for ((unit, _), names) in modules.iter().zip(&pinned) {
        for &name in names {
            let mut others = modules.iter().zip(&pinned).filter(|((other, _), _)| other != unit);
            if others.any(|((_, module), names)| module.cx.find_global(name).is_some() || names.contains(&name)) {
                let (name, file) = (String::from_utf8_lossy(name), &inputs.units[*unit].name);
                return Err(format!("assembly in {file} that names '{name}', which another file has too"));
            }
        }
    }
    let (mut linked_inputs, mut instantiated) = (Vec::new(), Vec::new());
    for (unit, mut module) in modules {
        let cx = &module.cx;
        let kept = cx.globals().iter().filter(|&&id| cx.global(id).linkage == Linkage::WeakOdr);
        instantiated.extend(kept.map(|&id| cx.global_name(id).to_vec()));
        module.cx.remove_module_flags(marks::FLAGS_OF_SUMMARIES);
        // Files may differ in it under LLVM's thin LTO, and only calls of `wcslen` are the better for it.
        module.cx.remove_module_flags(&["wchar_size"]);
        assembler::restore_state(&mut module);
        let preempted =
            module.cx.globals().iter().copied().filter(|&id| is_preempted(&module.cx, id, unit, trial)).collect();
        linked_inputs.push(LinkInput { preempted, ..LinkInput::new(&inputs.units[unit].name, module) });
    }
    let linked = link_modules(linked_inputs).map_err(|error| format!("this: {error}"))?;
    let mut module = linked.module;
    module.source_filename = b"ld-temp.o".into();
    // An earlier file's implicit instantiation of a template may have prevailed over the explicit one, which must stay.
    for name in instantiated {
        if let Some(id) = module.cx.find_global(name)
            && module.cx.global(id).linkage == Linkage::LinkOnceOdr
        {
            module.cx.global_mut(id).linkage = Linkage::WeakOdr;
        }
    }
    let level = marks::take_level(&mut module.cx, command.level.unwrap_or(2));

    for wrapped in command.values_of(&["wrap"]) {
        // The linker redirects only the references that are still undefined in their object.
        if module.cx.find_global(wrapped.as_encoded_bytes()).is_some_and(|id| !module.cx.global(id).is_declaration()) {
            return Err(format!("--wrap={}", wrapped.display()));
        }
    }
    let internalized = hide(&mut module, command, inputs, trial);
    if command.has(&["exclude-libs"]) && !command.is_relocatable() {
        hide_unexported(&mut module, trial)?;
    }
    if let Err(error) = sloyd_ir::verify(&module) {
        return Err(format!("this: {}", error.message));
    }
    let settings = crate::cli::own_rules::settings().map_err(|_| "an error in SLOYD_RULES")?;
    let pipeline = Pipeline::parse(&format!("lto<{level}>"), &settings).expect("a level of the table");
    let outcome = pipeline.run(&mut module, &settings, RunOptions { verify: true, ..RunOptions::default() });
    tell(&outcome.report.messages);
    if let Some(failure) = &outcome.failure {
        return Err(format!("a bug in Sloyd: {}", crate::cli::opt::describe(&module, failure).first_line()));
    }
    Ok(Program { module, level, internalized, warnings: linked.warnings })
}

/// Of definitions that are all alike, or that a comdat or a size decides among, any choice is the linker's too.
fn is_preempted(cx: &Context, id: GlobalId, unit: usize, trial: &Trial<'_>) -> bool {
    let global = cx.global(id);
    matches!(global.linkage, Linkage::External | Linkage::Weak | Linkage::LinkOnce)
        && !global.is_declaration()
        && cx.global(base_object(cx, id)).comdat.is_none()
        && symbol_name(cx, id).is_some_and(|name| trial.is_preempted(name, unit))
}

/// Internalizes what nothing outside the module can refer to, and gives those names.
fn hide(module: &mut Module, command: &LinkCommand, inputs: &Inputs, trial: &Trial<'_>) -> FxHashSet<Vec<u8>> {
    let cx = &module.cx;
    let scripts: Vec<Vec<u8>> = command.values_of(SCRIPTS).filter_map(|path| read_script(command, path)).collect();
    let mut mentioned: FxHashSet<&[u8]> = ENTRY_POINTS.into_iter().collect();
    mentioned.extend(words_in(module.inline_asm.text()));
    mentioned.extend(inputs.scripts.iter().flat_map(|text| words_in(text)));
    mentioned.extend(scripts.iter().flat_map(|text| words_in(text)));
    for argument in &command.arguments {
        if argument.input.is_some() || matches!(argument.option.as_str(), "o" | "L" | "l") {
            continue;
        }
        for word in argument.words.iter().map(|word| word.as_encoded_bytes()) {
            mentioned.extend(words_in(word));
            mentioned.extend(word.strip_prefix(b"-u").or(word.strip_prefix(b"-e")));
        }
    }
    mentioned.extend(cx.globals().iter().filter_map(|&id| cx.global_name(id).strip_prefix(b"\x01")));
    let keeps_all = command.is_relocatable()
        || command.has(&["undefined-glob"])
        || scripts.len() < command.values_of(SCRIPTS).count()
        || mentioned.contains(&b"INCLUDE"[..]);

    let mut public = FxHashSet::default();
    let mut needed = Vec::new();
    let mut defined = Vec::new();
    for &id in cx.globals() {
        let global = cx.global(id);
        let Some(name) = symbol_name(cx, id) else { continue };
        if global.is_declaration() || global.linkage == Linkage::AvailableExternally {
            continue;
        }
        defined.push((id, name.to_vec()));
        // The optimizer and the code generator may make new calls of the C library and of the compiler's own.
        let is_runtime = name.starts_with(b"__") || name == b"_Unwind_Resume" || LibFunc::of(cx, id).is_some();
        let is_needed = trial.is_known_natively(name) || mentioned.contains(name) || global.section.is_some();
        if is_needed || is_runtime || keeps_all || trial.is_dynamic(name) {
            public.insert(id);
        }
        // Whoever else uses an inline function has a copy, but a variable must stay the only one.
        let is_written = global.as_variable().is_some_and(|variable| !variable.constant);
        if is_needed || is_runtime || public.contains(&id) && (is_written || global.linkage == Linkage::LinkOnce) {
            needed.push(id);
        }
    }
    for id in needed {
        let global = module.cx.global_mut(id);
        match global.linkage {
            Linkage::LinkOnce => global.linkage = Linkage::Weak,
            Linkage::LinkOnceOdr => global.linkage = Linkage::WeakOdr,
            _ => {}
        }
    }
    internalize(module, |_, id| public.contains(&id));
    let mut internalized = FxHashSet::default();
    for (id, name) in defined {
        let global = module.cx.global_mut(id);
        global.dso_local |= command.is_executable();
        if global.linkage.is_local() {
            internalized.insert(name);
        }
    }
    internalized
}

/// The program's object comes from no archive, so `--exclude-libs` does not reach its symbols.
fn hide_unexported(module: &mut Module, trial: &Trial<'_>) -> Result<(), String> {
    for id in module.cx.globals().to_vec() {
        let global = module.cx.global(id);
        let is_defined = !global.is_declaration() && global.linkage != Linkage::AvailableExternally;
        if is_defined && symbol_name(&module.cx, id).is_some_and(|name| !trial.is_dynamic(name)) {
            let global = module.cx.global_mut(id);
            global.visibility = Visibility::Hidden;
            global.dso_local = true;
        }
    }
    for entry in symbols_of_assembly(module.inline_asm.text())? {
        if entry.definition != Definition::None && !trial.is_dynamic(&entry.name) {
            module.inline_asm.push(&Vec::new(), &[b".hidden \"", &entry.name[..], b"\""].concat());
        }
    }
    Ok(())
}

/// None if it is not where its name says, but in a folder that the linker searches.
fn read_script(command: &LinkCommand, name: &std::ffi::OsStr) -> Option<Vec<u8>> {
    let folders = command.values_of(&["L", "library-path"]).map(std::path::Path::new);
    [".".as_ref()].into_iter().chain(folders).find_map(|folder| std::fs::read(folder.join(name)).ok())
}

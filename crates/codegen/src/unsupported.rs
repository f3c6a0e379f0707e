//! Requests that would be lost without a word if nothing looked for them, and so are refused.

use sloyd_ir::{AttrKind, Context, Function, GlobalId, Linkage, MdKind, Module};

use crate::emit::describe;

const ATTRIBUTES: [(AttrKind, &str); 4] = [
    (AttrKind::FnRetThunkExtern, "fn_ret_thunk_extern"),
    (AttrKind::SafeStack, "safestack"),
    (AttrKind::ShadowCallStack, "shadowcallstack"),
    (AttrKind::SpeculativeLoadHardening, "speculative_load_hardening"),
];

/// Each with the value that asks for nothing, if it has one.
const STRING_ATTRIBUTES: [(&str, Option<&str>); 13] = [
    ("fentry-call", Some("false")),
    ("function-instrument", Some("xray-never")),
    ("instrument-function-entry-inlined", None),
    ("instrument-function-exit-inlined", None),
    ("no_callee_saved_registers", None),
    ("no_caller_saved_registers", None),
    ("patchable-function", None),
    ("patchable-function-entry", Some("0")),
    ("patchable-function-prefix", Some("0")),
    ("split-stack", None),
    ("use-soft-float", Some("false")),
    ("xray-instruction-threshold", None),
    ("zero-call-used-regs", Some("skip")),
];

const ATTACHMENTS: [MdKind; 3] = [MdKind::FUNC_SANITIZE, MdKind::KCFI_TYPE, MdKind::PCSECTIONS];

const CODE_MODELS: [&str; 5] = ["tiny", "small", "kernel", "medium", "large"];

pub fn check_module(cx: &Context) -> Result<(), String> {
    let Some(model) = cx.module_flag("Code Model").and_then(|flag| cx.md_int(flag)) else { return Ok(()) };
    match CODE_MODELS.get(model.low_u64() as usize) {
        Some(&"small") => Ok(()),
        Some(name) => Err(format!("the {name} code model is not supported")),
        None => Err(format!("the code model {model} is unknown")),
    }
}

pub fn check_function(function: Function<'_>) -> Result<(), String> {
    let cx = function.cx;
    let header = function.header();
    for (kind, name) in ATTRIBUTES {
        if function.has_attr(kind) {
            return Err(format!("the attribute {name} is not supported"));
        }
    }
    for (name, idle) in STRING_ATTRIBUTES {
        if cx.string_attr(header.attrs.function, name).is_some_and(|value| Some(value) != idle.map(str::as_bytes)) {
            return Err(format!("the attribute \"{name}\" is not supported"));
        }
    }
    for kind in ATTACHMENTS {
        if function.global().attachment(kind).is_some() {
            return Err(format!("!{} is not supported", String::from_utf8_lossy(cx.md_kind_name(kind))));
        }
    }
    if header.prologue.is_some() {
        return Err("prologue data is not supported".into());
    }
    match header.gc {
        Some(name) => Err(format!("the garbage collector \"{}\" is not supported", cx.text(name))),
        None => Ok(()),
    }
}

/// Finds the calls that `__attribute__((error))` and `__attribute__((warning))` forbid. Gives the warnings.
pub fn check_calls(module: &Module) -> Result<Vec<String>, String> {
    const ERROR: &str = "dontcall-error";
    const WARNING: &str = "dontcall-warn";
    let cx = &module.cx;
    let mut warnings = Vec::new();
    if cx.find_symbol(ERROR).is_none() && cx.find_symbol(WARNING).is_none() {
        return Ok(warnings);
    }
    for function in module.functions().filter(|function| function.global().linkage != Linkage::AvailableExternally) {
        for inst in function.all_insts() {
            let Some(callee) = function.call(inst).and_then(|call| call.direct_callee()) else { continue };
            if let Some(message) = complaint(cx, function.id, callee, ERROR) {
                return Err(message);
            }
            warnings.extend(complaint(cx, function.id, callee, WARNING));
        }
    }
    Ok(warnings)
}

fn complaint(cx: &Context, caller: GlobalId, callee: GlobalId, attribute: &str) -> Option<String> {
    let note = String::from_utf8_lossy(cx.string_attr(cx.global(callee).as_function()?.attrs.function, attribute)?);
    Some(format!(
        "in function {}: call to {} marked \"{attribute}\": {note}",
        describe(cx, caller),
        describe(cx, callee)
    ))
}

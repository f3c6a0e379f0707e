//! Assembly refers to symbols by their names, which a link of modules may change.

use rustc_hash::FxHashSet;
use sloyd_ir::Module;

/// All that may be the name of a symbol in assembly, a script or an option.
pub fn words_in(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
    text.split(move |byte| !is_plain(byte) && !b".$".contains(byte)).chain(text.split(move |byte| !is_plain(byte)))
}

/// The names that are the module's own, and that a link cannot change since its assembly has them.
pub fn pinned_locals(module: &Module) -> Vec<&[u8]> {
    [named_statics(module), local_definitions(module.inline_asm.text())].concat()
}

/// The labels and macros of module-level assembly that other files do not see.
fn local_definitions(text: &[u8]) -> Vec<&[u8]> {
    let (mut names, mut public) = (Vec::new(), FxHashSet::default());
    for statement in text.split(|byte| b"\n;".contains(byte)).map(<[u8]>::trim_ascii) {
        let first = words_in(statement).next().unwrap_or_default();
        let rest = statement[first.len()..].trim_ascii_start();
        match first {
            // A number may label any number of places.
            [] | [b'0'..=b'9', ..] => {}
            b".globl" | b".global" | b".weak" => public.extend(words_in(rest)),
            b".macro" => names.extend(words_in(rest).next()),
            _ if rest.starts_with(b":") => names.push(first),
            _ => {}
        }
    }
    names.retain(|name| !public.contains(name));
    names
}

/// The local globals that are marked as used and that the module's assembly names.
fn named_statics(module: &Module) -> Vec<&[u8]> {
    let cx = &module.cx;
    let lists = ["llvm.used", "llvm.compiler.used"].into_iter().filter_map(|name| cx.find_global(name));
    let used = lists.flat_map(|list| cx.global(list).operands()).flat_map(|list| cx.globals_in(list));
    let mut names: Vec<&[u8]> =
        used.filter(|&id| cx.global(id).linkage.is_local()).map(|id| cx.global_name(id)).collect();
    if names.is_empty() {
        return names;
    }
    let mut words: FxHashSet<&[u8]> = words_in(module.inline_asm.text()).collect();
    for function in module.functions() {
        let callees = function.all_insts().filter_map(|inst| function.operands(inst).last()?.as_const());
        for assembly in callees.filter_map(|callee| cx.as_inline_asm(callee)) {
            words.extend(words_in(cx.bytes(assembly.text)));
        }
    }
    names.retain(|name| words.contains(name));
    names
}

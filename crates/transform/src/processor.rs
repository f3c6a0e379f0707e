//! Saying which processor a module is for.

use sloyd_ir::{Arch, Attr, Module};

/// Gives every function the features, as `"target-features"` lists them, and the processor unless it has one. On x86,
/// `native` becomes this machine's level and features, which mean the same elsewhere.
pub fn set_processor(module: &mut Module, mut cpu: Option<&str>, features: &str) {
    let mut of_cpu = String::new();
    if cpu == Some("native") && matches!(module.cx.triple.arch(), Arch::X86_64 | Arch::X86) {
        let (level, host_features) = sloyd_target::x86_host();
        (cpu, of_cpu) = (Some(level), host_features.join(","));
    }
    for id in module.cx.globals().to_vec() {
        let cx = &module.cx;
        let Some(mut set) = cx.global(id).as_function().map(|header| header.attrs.function) else { continue };
        let attr = |key: &str, value: &[u8]| Attr::String(cx.symbol(key), cx.symbol(value));
        let mut lists = vec![cx.string_attr(set, "target-features").unwrap_or_default(), features.as_bytes()];
        if let Some(cpu) = cpu.filter(|_| cx.string_attr(set, "target-cpu").is_none()) {
            set = cx.with_attr(set, attr("target-cpu", cpu.as_bytes()));
            lists.insert(0, of_cpu.as_bytes());
        }
        lists.retain(|list| !list.is_empty());
        if !lists.is_empty() {
            set = cx.with_attr(set, attr("target-features", &lists.join(&b',')));
        }
        module.cx.global_mut(id).as_function_mut().into_iter().for_each(|header| header.attrs.function = set);
    }
}

//! Saying which processor a module is for.

use sloyd_ir::{Attr, Module};

/// Gives every function the features, as `"target-features"` lists them, and the processor unless it has one.
pub fn set_processor(module: &mut Module, cpu: Option<&str>, features: &str) {
    for id in module.cx.globals().to_vec() {
        let cx = &module.cx;
        let Some(mut set) = cx.global(id).as_function().map(|header| header.attrs.function) else { continue };
        let attr = |key: &str, value: &[u8]| Attr::String(cx.symbol(key), cx.symbol(value));
        if let Some(cpu) = cpu.filter(|_| cx.string_attr(set, "target-cpu").is_none()) {
            set = cx.with_attr(set, attr("target-cpu", cpu.as_bytes()));
        }
        if !features.is_empty() {
            let own = cx.string_attr(set, "target-features").filter(|own| !own.is_empty());
            let all = own.into_iter().chain([features.as_bytes()]).collect::<Vec<_>>().join(&b',');
            set = cx.with_attr(set, attr("target-features", &all));
        }
        module.cx.global_mut(id).as_function_mut().into_iter().for_each(|header| header.attrs.function = set);
    }
}

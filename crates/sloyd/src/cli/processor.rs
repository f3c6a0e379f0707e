//! `-mcpu` and `-mattr`.

use sloyd_ir::{Attr, Module};

/// The features as `"target-features"` has them.
pub fn feature_list(features: &[String]) -> String {
    let signed = |feature: &String| {
        if feature.starts_with(['+', '-']) { feature.to_lowercase() } else { format!("+{}", feature.to_lowercase()) }
    };
    features.iter().filter(|feature| !feature.is_empty()).map(signed).collect::<Vec<_>>().join(",")
}

/// Gives every function the features, and the processor unless it has one.
pub fn set_processor(module: &mut Module, cpu: Option<&str>, features: &[String]) {
    let features = feature_list(features);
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

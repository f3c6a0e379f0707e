//! Module flags, and the other named metadata that LLVM gives a meaning.

use rustc_hash::FxHashSet;

use super::{Checked, Site, VerifyError, at, require};
use crate::{Context, Md};

const REQUIRE: u64 = 3;

pub(super) fn verify(cx: &Context) -> Result<(), VerifyError> {
    for name in ["llvm.ident", "llvm.commandline"] {
        cx.named_metadata(name).iter().try_for_each(|&node| at(Site::Node(node), one_string(cx, name, node)))?;
    }
    let mut keys = FxHashSet::default();
    cx.named_metadata("llvm.module.flags").iter().try_for_each(|&node| at(Site::Node(node), flag(cx, node, &mut keys)))
}

fn one_string(cx: &Context, name: &str, node: Md) -> Checked {
    require!(
        matches!(cx.md_fields(node), [only] if only.as_string().is_some()),
        "an entry of '!{name}' must hold one string"
    );
    Ok(())
}

fn flag(cx: &Context, node: Md, keys: &mut FxHashSet<Md>) -> Checked {
    let [behaviour, key, value] = *cx.md_fields(node) else {
        return super::broken(format_args!("a module flag needs a behaviour, a key and a value"));
    };
    let behaviour = cx.md_int(behaviour).and_then(|number| number.to_u64()).unwrap_or(0);
    require!((1..=8).contains(&behaviour), "a module flag's behaviour must be a number from 1 to 8");
    require!(
        key.as_string().is_some() && (behaviour == REQUIRE || keys.insert(key)),
        "a module flag needs a string of its own as its key"
    );
    let value_fits = match (behaviour, cx.md_string(key).unwrap_or_default()) {
        (REQUIRE, _) => {
            matches!(*cx.md_fields(value), [other, wanted] if other.as_string().is_some_and(|other| cx.module_flag(&cx.text(other)) == Some(wanted)))
        }
        (_, b"Linker Options") => !cx.named_metadata("llvm.linker.options").is_empty(),
        (7 | 8, _) | (_, b"wchar_size" | b"SemanticInterposition") => cx.md_int(value).is_some(),
        (5 | 6, _) => value.node_index().is_some(),
        _ => true,
    };
    require!(value_fits, "this module flag's value does not fit its behaviour or key");
    Ok(())
}

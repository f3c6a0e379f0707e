//! Prints which function calls which, by their names in the source where debug information has them.
//!
//!     rustc -g --emit=llvm-bc program.rs
//!     cargo run --example call_graph -- program.bc

use std::collections::BTreeSet;

use sloyd::{Form, Module, Strip, ValueRef};

/// `outer::inner::name`, or else the symbol.
fn source_name(function: ValueRef<'_>) -> String {
    let scopes = std::iter::successors(function.attachment("dbg"), |scope| scope.field("scope"));
    let names = scopes.filter_map(|scope| scope.field("name")?.as_str());
    names.reduce(|inner, outer| format!("{outer}::{inner}").into()).unwrap_or_else(|| function.name()).into_owned()
}

/// Each caller with each of its callees.
pub fn edges(module: &Module) -> BTreeSet<(String, String)> {
    let mut edges = BTreeSet::new();
    for caller in module.functions() {
        for call in caller.instructions().filter(|inst| inst.intrinsic().is_none()) {
            let Form::Call { callee, .. } = call.form() else { continue };
            let callee = callee.strip(Strip::CastsAndAliases);
            let name = if callee.as_global().is_some() { source_name(callee) } else { "(indirect)".into() };
            edges.insert((source_name(caller.as_value()), name));
        }
    }
    edges
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let module = Module::read(std::env::args_os().nth(1).ok_or("usage: call_graph MODULE")?)?;
    edges(&module).iter().for_each(|(caller, callee)| println!("{caller} -> {callee}"));
    Ok(())
}

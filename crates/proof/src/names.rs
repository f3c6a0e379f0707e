//! The names of values, for messages.

use sloyd_ir::{Function, Type, Value, ValueKind};

/// As the printer spells it, quoting aside.
pub fn value_name(function: Function<'_>, value: Value) -> String {
    if let ValueKind::Const(constant) = value.kind() {
        let name = function.cx.as_global(constant).map(|id| String::from_utf8_lossy(function.cx.global_name(id)));
        return name.map_or("(a constant)".into(), |name| format!("@{name}"));
    }
    if !function.name(value).is_empty() {
        return format!("%{}", String::from_utf8_lossy(function.name(value)));
    }
    let in_block = |block| {
        let results = function.body.insts(block).filter(move |&inst| function[inst].ty != Type::VOID);
        std::iter::once(Value::from(block)).chain(results.map(Value::from))
    };
    let all = function.args().map(Value::from).chain(function.body.blocks().flat_map(in_block));
    let number = all.filter(|&other| function.name(other).is_empty()).position(|other| other == value);
    number.map_or(String::new(), |number| format!("%{number}"))
}

//! `instnamer`: numbered values get names, which stay as they are when the text is edited.

use sloyd_ir::{Editor, Type, Value};

pub fn run(editor: &mut Editor<'_>) {
    let mut values: Vec<(Value, &str)> = editor.args().map(|arg| (arg.into(), "arg")).collect();
    for block in editor.blocks() {
        values.push((block.into(), "bb"));
        values.extend(editor.insts(block).filter(|&inst| editor[inst].ty != Type::VOID).map(|inst| (inst.into(), "i")));
    }
    for (value, name) in values {
        if !editor.is_named(value) {
            editor.set_name(value, name);
        }
    }
}

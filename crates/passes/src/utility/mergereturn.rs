//! `mergereturn`: a function gets at most one `ret` and one `unreachable`. A `ret` that must follow its call stays.

use sloyd_ir::{Detail, Editor, Flags, Function, Inst, Intrinsic, Md, Opcode, Position, TailKind, Type, Value};

pub fn run(editor: &mut Editor<'_>) {
    unify(editor, Opcode::Unreachable, "UnifiedUnreachableBlock");
    unify(editor, Opcode::Ret, "UnifiedReturnBlock");
}

fn unify(editor: &mut Editor<'_>, opcode: Opcode, name: &str) {
    let function = editor.function();
    // A block can belong to only one funclet.
    if function.all_insts().any(|inst| matches!(function[inst].opcode, Opcode::CatchPad | Opcode::CleanupPad)) {
        return;
    }
    let ends = function.blocks().filter_map(|block| function.terminator(block));
    let ends: Vec<Inst> =
        ends.filter(|&end| function[end].opcode == opcode && !is_tied_to_call(function, end)).collect();
    if ends.len() < 2 {
        return;
    }
    let incoming: Vec<_> =
        ends.iter().filter_map(|&end| Some((*function.operands(end).first()?, function.block_of(end)))).collect();
    let result_type = function.signature().result;
    let unified = editor.add_block();
    editor.set_name(unified, name);
    editor.build_at(Position::End(unified), Md::NULL);
    let mut operands: Vec<Value> = Vec::new();
    if !incoming.is_empty() {
        let result = editor.phi(result_type, &incoming);
        editor.set_name(result, "UnifiedRetVal");
        operands.push(result.into());
    }
    editor.emit(opcode, Type::VOID, &operands, Flags::empty(), Detail::None);
    for end in ends {
        editor.build_before(end);
        editor.branch(unified);
        editor.erase(end);
    }
}

/// A cast may stand between the two.
fn is_tied_to_call(function: Function<'_>, end: Inst) -> bool {
    let before = std::iter::successors(function.previous(end), |&inst| function.previous(inst));
    before
        .take(2)
        .filter_map(|inst| function.call(inst))
        .any(|call| call.info.tail == TailKind::MustTail || call.intrinsic() == Some(Intrinsic::ExperimentalDeoptimize))
}

//! Tail merging of a function's exits: all `ret`s become one, and so do all `resume`s, so that the paths to them can be
//! joined.
//!
//! ```text
//! a: ret 1        a: br exit
//! b: ret 2    =>  b: br exit
//!                 exit: ret phi [1, a], [2, b]
//! ```

use sloyd_analysis::cfg::{Insts, inner_insts, terminator_of};
use sloyd_ir::{Detail, Editor, Flags, Function, Inst, Intrinsic, Md, Opcode, Position, TailKind, Type, Value};

pub fn merge_exits(editor: &mut Editor<'_>) {
    let mut returns = Insts::new();
    let mut resumes = Insts::new();
    for block in editor.blocks() {
        let terminator = terminator_of(editor, block);
        match editor[terminator].opcode {
            Opcode::Ret => returns.push(terminator),
            Opcode::Resume => resumes.push(terminator),
            _ => {}
        }
    }
    for mut exits in [returns, resumes] {
        if exits.len() > 1 {
            exits.retain(|exit| may_become_branch(editor.function(), *exit));
        }
        if exits.len() > 1 {
            merge(editor, &exits);
        }
    }
}

/// Whether the function's exit must come straight after this instruction.
pub fn must_precede_return(function: Function<'_>, inst: Inst) -> bool {
    function.call(inst).is_some_and(|call| {
        call.info.tail == TailKind::MustTail || call.intrinsic() == Some(Intrinsic::ExperimentalDeoptimize)
    })
}

fn may_become_branch(function: Function<'_>, exit: Inst) -> bool {
    !function.operands(exit).iter().any(|&value| function.cx.is_token_like(function.type_of(value)))
        && !inner_insts(&function, function.block_of(exit)).any(|inst| must_precede_return(function, inst))
}

fn merge(editor: &mut Editor<'_>, exits: &[Inst]) {
    let opcode = editor[exits[0]].opcode;
    let first = editor.block_of(exits[0]);
    let common = editor.add_block();
    editor.move_block_after(common, editor.previous_block(first).unwrap_or(first));
    editor.set_name(common, format!("common.{opcode}"));
    editor.build_at(Position::End(common), Md::NULL);
    let mut operand: Option<Value> = None;
    if let Some(&value) = editor.operands(exits[0]).first() {
        let incoming: Vec<_> = exits.iter().map(|&exit| (editor.operand(exit, 0), editor.block_of(exit))).collect();
        let phi = editor.phi(editor.type_of(value), &incoming);
        editor.set_name_after(phi, common, ".op");
        operand = Some(phi.into());
    }
    let merged = editor.emit(opcode, Type::VOID, operand.as_slice(), Flags::empty(), Detail::None);
    editor.set_location(merged, sloyd_transform::without_line(editor.cx, editor.location(exits[0])));
    for &exit in exits {
        editor.build_before(exit);
        editor.branch(common);
        editor.erase(exit);
    }
}

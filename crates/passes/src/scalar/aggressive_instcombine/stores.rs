//! Store merging: an integer that is stored byte by byte is stored whole.
//!
//! ```text
//! p[0] = x; p[1] = x >> 8    =>    store i16 x, p
//! ```

use sloyd_analysis::{AliasAnalysis, Analyses, Effects, Inspect, MemoryLocation};
use sloyd_ir::{Editor, Function, Inst, Intrinsic, ModRef, Opcode, Type, Value};
use sloyd_transform::{binary, cast, erase_dead};

use super::{Piece, Run};

/// How many instructions after the first store are looked at.
const WINDOW: usize = 48;

/// Merges `first` with later stores of its block, and gives the number of those that went.
pub fn merge(editor: &mut Editor<'_>, analyses: &Analyses, first: Inst) -> usize {
    let function = editor.function();
    let Some((source, _)) = as_piece(function, first) else { return 0 };
    if function.has_one_use(source) {
        return 0;
    }
    let aliases = AliasAnalysis::new(function, analyses);
    let place = |store: Inst| MemoryLocation::of(function, store).expect("a store");
    let mut pieces: Vec<Piece> = Vec::new();
    for inst in std::iter::successors(Some(first), |&inst| function.next(inst)).take(WINDOW) {
        if let Some((own, piece)) = as_piece(function, inst)
            && own == source
            && !pieces.iter().any(|earlier| earlier.shift == piece.shift)
            && let Some(offset) = aliases.distance(&place(first), &place(inst))
        {
            pieces.push(Piece { offset, ..piece });
        }
    }
    pieces.sort_by_key(|piece| piece.shift);
    let may_pass = |store: Inst, inst: Inst| {
        function.always_continues(inst) && aliases.mod_ref(inst, &place(store)) == ModRef::None
    };
    let mut runs = (0..pieces.len()).filter_map(|start| Run::longest(function, &pieces[start..]));
    let Some(run) = runs.find(|run| run.may_gather(function, may_pass)) else { return 0 };

    let ty = Type::int(run.bits);
    let lowest = run.lowest();
    editor.build_before(run.last(function));
    let mut value = source;
    if run.pieces[0].shift > 0 {
        let amount = editor.cx.int_of(editor.type_of(source), run.pieces[0].shift.into());
        value = binary(editor, Opcode::LShr, value, amount.into());
    }
    value = cast(editor, Opcode::Trunc, value, ty);
    if run.is_swapped {
        value = editor.call_intrinsic(Intrinsic::Bswap, ty, &[value]).into();
    }
    editor.store(value, editor.operand(lowest, 1), editor.access(lowest).expect("a store").align);
    for piece in run.pieces {
        let operands = editor.operands(piece.access).to_vec();
        editor.erase(piece.access);
        erase_dead(editor, operands);
    }
    run.pieces.len()
}

/// A store of `trunc(source >> shift)`, and that source.
fn as_piece(function: Function<'_>, access: Inst) -> Option<(Value, Piece)> {
    let [stored, _] = function.operands_of(access.into(), Opcode::Store)?;
    let [shifted] = function.operands_of(stored, Opcode::Trunc)?;
    let bits = function.type_of(stored).int_width()?;
    let width = function.int_width(shifted)?;
    let (source, shift) = match function.with_constant(shifted, Opcode::LShr) {
        Some((source, amount)) => (source, amount.clamp_to(width)),
        None => (shifted, 0),
    };
    let is_piece = bits.is_multiple_of(8) && shift + bits <= width && function.is_simple_access(access);
    is_piece.then_some((source, Piece { access, shift, bits, offset: 0 }))
}

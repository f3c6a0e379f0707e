//! Load combining: an integer that is put together from neighbouring bytes is loaded whole.
//!
//! ```text
//! p[0] | p[1] << 8    =>    load i16, p
//! p[1] | p[0] << 8    =>    bswap(load i16, p)
//! ```
//!
//! One poison byte spoils the result either way.

use sloyd_analysis::{AliasAnalysis, Analyses, Effects, Inspect, MemoryLocation};
use sloyd_ir::{Editor, Function, Inst, Intrinsic, MdKind, Opcode, Type, Value};
use sloyd_transform::{binary, cast, shared_attachments};
use smallvec::{SmallVec, smallvec};

use super::{Piece, Run};

const MAX_TERMS: usize = 32;

/// What stands for the tree of `or`s that ends in `root`.
pub fn merge(editor: &mut Editor<'_>, analyses: &Analyses, root: Inst) -> Option<Value> {
    let function = editor.function();
    let mut terms = terms(function, root)?;
    let mut loaded: SmallVec<[(Value, Piece); 8]> =
        terms.iter().filter_map(|&term| Some((term, as_piece(function, term)?))).collect();
    loaded.sort_by_key(|(_, piece)| piece.shift);
    let aliases = AliasAnalysis::new(function, analyses);
    let place = |piece: &Piece| MemoryLocation::of(function, piece.access).expect("a load");
    let mut runs: Vec<(Vec<Piece>, u32, bool)> = Vec::new();
    while loaded.len() > 1 {
        let first = loaded[0].1;
        let near = |&(_, piece): &(Value, Piece)| {
            if function.block_of(piece.access) != function.block_of(first.access) {
                return None;
            }
            Some(Piece { offset: aliases.distance(&place(&first), &place(&piece))?, ..piece })
        };
        let pieces: Vec<Piece> = loaded.iter().filter_map(near).collect();
        let may_pass =
            |load: Inst, inst: Inst| !function.may_write_memory(inst) || !aliases.may_overwrite_input(inst, load);
        let Some(run) = Run::longest(function, &pieces).filter(|run| run.may_gather(function, may_pass)) else {
            loaded.remove(0);
            continue;
        };
        for piece in run.pieces {
            let (term, _) = loaded.remove(loaded.iter().position(|(_, own)| own.access == piece.access)?);
            terms.retain(|other| *other != term);
        }
        runs.push((run.pieces.to_vec(), run.bits, run.is_swapped));
    }
    if runs.is_empty() {
        return None;
    }
    for (pieces, bits, is_swapped) in runs {
        terms.push(build(editor, root, &Run { pieces: &pieces, bits, is_swapped }));
    }
    editor.build_before(root);
    terms.into_iter().reduce(|so_far, term| binary(editor, Opcode::Or, so_far, term))
}

fn terms(function: Function<'_>, root: Inst) -> Option<SmallVec<[Value; 8]>> {
    let mut terms = SmallVec::new();
    let mut pending: SmallVec<[Value; 8]> = smallvec![root.into()];
    while let Some(value) = pending.pop() {
        match function.operands_of::<2>(value, Opcode::Or) {
            Some(operands) if value == root || function.has_one_use(value) => pending.extend(operands),
            _ => terms.push(value),
        }
        if terms.len() + pending.len() > MAX_TERMS {
            return None;
        }
    }
    Some(terms)
}

/// `zext(load) << shift`, where no bit is lost and nothing else uses any of it.
fn as_piece(function: Function<'_>, term: Value) -> Option<Piece> {
    let width = function.int_width(term)?;
    let (extended, shift) = match function.with_constant(term, Opcode::Shl) {
        Some((extended, amount)) => (extended, amount.clamp_to(width)),
        None => (term, 0),
    };
    let [loaded] = function.operands_of(extended, Opcode::ZExt)?;
    let access = function.as_op(loaded, Opcode::Load)?;
    let bits = function[access].ty.int_width()?;
    let is_piece = bits.is_multiple_of(8)
        && shift + bits <= width
        && function.is_simple_access(access)
        && [term, extended, loaded].into_iter().all(|value| function.has_one_use(value));
    is_piece.then_some(Piece { access, shift, bits, offset: 0 })
}

/// The term that stands for a run.
fn build(editor: &mut Editor<'_>, root: Inst, run: &Run<'_>) -> Value {
    let lowest = run.lowest();
    let loads: Vec<Inst> = run.pieces.iter().map(|piece| piece.access).collect();
    let ty = Type::int(run.bits);
    editor.build_before(run.last(editor.function()));
    let mut wide = editor.load(ty, editor.operand(lowest, 0), editor.access(lowest).expect("a load").align);
    for (kind, node) in shared_attachments(editor.function(), &loads) {
        if [MdKind::ALIAS_SCOPE, MdKind::NOALIAS, MdKind::ACCESS_GROUP].contains(&kind) {
            editor.set_attachment(wide, kind, node);
        }
    }
    editor.build_before(root);
    if run.is_swapped {
        wide = editor.call_intrinsic(Intrinsic::Bswap, ty, &[wide.into()]);
    }
    let extended = cast(editor, Opcode::ZExt, wide.into(), editor[root].ty);
    match run.pieces[0].shift {
        0 => extended,
        shift => binary(editor, Opcode::Shl, extended, editor.cx.int_of(editor[root].ty, shift.into()).into()),
    }
}

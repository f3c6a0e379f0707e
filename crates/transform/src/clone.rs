//! Copying instructions within a function, and giving the values that are then defined twice their phis.

use rustc_hash::FxHashMap;
use sloyd_analysis::cfg::{Insts, inner_insts, terminator_of};
use sloyd_ir::{
    AttrKind, Block, Body, DebugRecord, Editor, Function, Inst, Intrinsic, Opcode, Position, Tracked, Use, Value,
};
use smallvec::SmallVec;

use crate::{Simplify, SsaUpdater, add_phi_entries, each_phi, erase_dead, redirect_edges, remove_phi_entries};

/// What stands for each original value in a copy.
#[derive(Default)]
pub struct ValueMap(FxHashMap<Value, Value>);

impl ValueMap {
    pub fn get(&self, original: impl Into<Value>) -> Value {
        let original = original.into();
        if original.is_const() { original } else { self.0.get(&original).copied().unwrap_or(original) }
    }

    pub fn set(&mut self, original: impl Into<Value>, copy: impl Into<Value>) {
        self.0.insert(original.into(), copy.into());
    }

    /// For a copy of `block` that is entered only from `from`.
    pub fn entering(body: &Body, block: Block, from: Block) -> Self {
        let incoming = |phi: Inst| (phi.into(), body.incoming_from(phi, from).expect("an entry for each edge"));
        Self(body.phis(block).map(incoming).collect())
    }

    /// Copies an instruction, and the debug records before it.
    pub fn copy(&mut self, editor: &mut Editor<'_>, original: Inst, at: Position) -> Inst {
        let copy = editor.duplicate(original, at);
        self.adapt(editor, copy);
        for id in editor.records(original).collect::<SmallVec<[_; 2]>>() {
            let record = *editor.record(id);
            let [value, address] = [record.value, record.address].map(|tracked| {
                let values: SmallVec<[Value; 2]> =
                    editor.tracked_values(tracked).iter().map(|&old| self.get(old)).collect();
                track_like(editor, tracked, &values)
            });
            editor.insert_record(Position::Before(copy), DebugRecord { value, address, ..record });
        }
        if !editor.name(original).is_empty() {
            editor.set_name_after(copy, original, "");
        }
        self.set(original, copy);
        copy
    }

    /// Like [`Self::copy`], but the copy stands for the original only if no simpler value can.
    pub fn copy_simplified(&mut self, editor: &mut Editor<'_>, simplify: &dyn Simplify, original: Inst, at: Position) {
        let copy = self.copy(editor, original, at);
        if let Some(value) = simplify.simplified_locally(editor.function(), copy) {
            self.set(original, value);
            editor.replace_uses(copy, value);
            if sloyd_analysis::Effects::is_removable(editor.function(), copy) {
                editor.erase(copy);
            }
        }
    }

    /// Makes an instruction use the copies of its operands.
    pub fn adapt(&self, editor: &mut Editor<'_>, inst: Inst) {
        for index in 0..editor.operands(inst).len() {
            editor.set_one_use(editor.operand_use(inst, index), self.get(editor.operand(inst, index)));
        }
    }

    /// Lets the uses, outside `block`, of its values take those of its copy where they are reached from `twin`.
    pub fn merge(&self, editor: &mut Editor<'_>, block: Block, twin: Block) {
        let is_outside = |body: &Body, slot: Use| body.use_block(slot) != block;
        let escaping: Insts =
            editor.insts(block).filter(|&inst| editor.uses(inst).any(|slot| is_outside(editor, slot))).collect();
        let uses = |&inst: &Inst| (inst, editor.uses(inst).filter(|&slot| is_outside(editor, slot)).collect());
        for (inst, slots) in escaping.iter().map(uses).collect::<Vec<(Inst, SmallVec<[Use; 4]>)>>() {
            let mut updater = SsaUpdater::new(editor[inst].ty);
            updater.define(block, inst.into());
            updater.define(twin, self.get(inst));
            for slot in slots {
                updater.rewrite(editor, slot);
            }
            if !editor.name(inst).is_empty() {
                updater.phis.into_iter().for_each(|phi| editor.set_name_after(phi, inst, ""));
            }
        }
    }
}

/// A reference of the same form as `model` to these values.
pub fn track_like(editor: &mut Editor<'_>, model: Tracked, values: &[Value]) -> Tracked {
    match model {
        Tracked::Md(_) => model,
        Tracked::Value(_) => editor.track(values[0]),
        Tracked::List(_) => editor.track_list(values),
    }
}

/// Whether a second copy of an instruction may exist, with phis to choose between the two results.
pub fn may_duplicate(function: Function<'_>, inst: Inst) -> bool {
    let is_unique = |call: sloyd_ir::Call<'_>| {
        call.has_attr(AttrKind::NoDuplicate)
            || call.has_attr(AttrKind::Convergent) || call.returns_twice()
            // Its scopes would have to be copied too.
            || call.intrinsic() == Some(Intrinsic::ExperimentalNoaliasScopeDecl)
            || call.args.iter().any(|&arg| arg.as_meta().is_some() && function.operand_md(arg).is_none())
    };
    let opcode = function[inst].opcode;
    !(function.cx.is_token_like(function[inst].ty)
        || matches!(opcode, Opcode::Alloca | Opcode::IndirectBr | Opcode::CallBr)
        || function.call(inst).is_some_and(is_unique))
}

/// Sends the edges from `from` to `block` through a copy of it that goes straight on to `target`, and gives the copy.
/// No phi of `block` may take a value of `block` from `from`.
pub fn thread_edge(
    editor: &mut Editor<'_>,
    simplify: &dyn Simplify,
    from: Block,
    block: Block,
    target: Block,
) -> Block {
    let (twin, mut copies) = (editor.add_block(), ValueMap::entering(editor, block, from));
    editor.move_block_after(twin, from);
    if !editor.name(block).is_empty() {
        editor.set_name_after(twin, block, ".thread");
    }
    editor.build_at(Position::End(twin), editor.location(terminator_of(editor, block)));
    let branch = editor.branch(target);
    for inst in inner_insts(editor, block).collect::<Insts>() {
        copies.copy_simplified(editor, simplify, inst, Position::Before(branch));
    }
    add_phi_entries(editor, twin, target, block, |value| copies.get(value));
    (0..redirect_edges(editor, from, block, twin)).for_each(|_| remove_phi_entries(editor, from, block));
    copies.merge(editor, block, twin);
    erase_dead(editor, inner_insts(editor, twin).map(Value::from).collect::<SmallVec<[Value; 8]>>());
    each_phi(editor, block, |editor, phi| {
        if editor.is_unused(phi) {
            editor.erase(phi);
        }
    });
    twin
}

/// Whether [`thread_edge`] may be used on this edge, apart from what the block holds.
pub fn may_thread(body: &Body, from: Block, block: Block) -> bool {
    let is_own = |value: Value| value.as_inst().is_some_and(|inst| body.block_of(inst) == block);
    from != block
        && !matches!(body[terminator_of(body, from)].opcode, Opcode::IndirectBr | Opcode::CallBr)
        && body.first_non_phi(block).is_some_and(|first| !body[first].opcode.is_pad())
        && !body.phis(block).any(|phi| body.incoming_from(phi, from).is_some_and(is_own))
}

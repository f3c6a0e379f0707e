//! Copying instructions within a function, and giving the values that are then defined twice their phis.

use rustc_hash::{FxHashMap, FxHashSet};
use sloyd_analysis::cfg::{Insts, inner_insts, terminator_of};
use sloyd_analysis::{declared_scopes, without_domains};
use sloyd_ir::{
    AttrKind, Block, Body, Context, DebugRecord, Editor, Function, Inst, Intrinsic, Loop, Loops, Md, MdKind, Opcode,
    Position, RecordKind, Tracked, Use, Value,
};
use smallvec::SmallVec;

use crate::ssa_updater::Funnel;
use crate::{Simplify, SsaUpdater, add_phi_entries, each_phi, erase_dead, redirect_edges, remove_phi_entries};

/// What stands for each original value in a copy.
#[derive(Default)]
pub struct ValueMap {
    values: FxHashMap<Value, Value>,
    /// The alias scopes that the copy has of its own.
    scopes: FreshScopes,
}

impl ValueMap {
    pub fn get(&self, original: impl Into<Value>) -> Value {
        let original = original.into();
        if original.is_const() { original } else { self.values.get(&original).copied().unwrap_or(original) }
    }

    pub fn block(&self, original: Block) -> Block {
        self.get(original).as_block().expect("a block's copy is a block")
    }

    pub fn contains(&self, original: impl Into<Value>) -> bool {
        self.values.contains_key(&original.into())
    }

    pub fn set(&mut self, original: impl Into<Value>, copy: impl Into<Value>) {
        self.values.insert(original.into(), copy.into());
    }

    /// For a copy of `block` that is entered only from `from`.
    pub fn entering(body: &Body, block: Block, from: Block) -> Self {
        let incoming = |phi: Inst| (phi.into(), body.incoming_from(phi, from).expect("an entry for each edge"));
        Self { values: body.phis(block).map(incoming).collect(), ..Self::default() }
    }

    /// Gives the copies their own versions of these alias scopes.
    pub fn renew_scopes(&mut self, cx: &Context, declared: &[Md]) {
        self.scopes = FreshScopes::new(cx, declared);
    }

    /// Copies an instruction, and the debug records before it.
    pub fn copy(&mut self, editor: &mut Editor<'_>, original: Inst, at: Position) -> Inst {
        let copy = editor.duplicate(original, at);
        self.adapt(editor, copy);
        self.scopes.apply(editor, copy);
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
        let funnel = Funnel::below(editor, [block, twin]);
        self.merge_with(editor, block, twin, |user| funnel.as_ref().map_or(user, |funnel| funnel.stand_in(user)));
    }

    /// The same, given for each block one nearer to the two that is bound to see the same values.
    pub fn merge_with(&self, editor: &mut Editor<'_>, block: Block, twin: Block, stand_in: impl Fn(Block) -> Block) {
        let mut escaping: Vec<(Inst, SmallVec<[Use; 4]>)> = Vec::new();
        for inst in editor.insts(block) {
            let slots: SmallVec<[Use; 4]> = editor.uses(inst).filter(|&slot| editor.use_block(slot) != block).collect();
            if !slots.is_empty() || editor.has_records() && editor.is_tracked(inst.into()) {
                escaping.push((inst, slots));
            }
        }

        let assignments = last_assignments(editor, block);
        for (inst, slots) in escaping {
            let mut updater = SsaUpdater::new(editor[inst].ty);
            updater.define(block, inst.into());
            updater.define(twin, self.get(inst));
            for slot in slots {
                let value = updater.value_in(editor, stand_in(editor.use_block(slot)));
                editor.set_use(slot, value);
            }
            update_records(editor, &mut updater, inst, twin, &stand_in);
            for phi in updater.phis {
                if !editor.name(inst).is_empty() {
                    editor.set_name_after(phi, inst, "");
                }
                if editor.predecessors(editor.block_of(phi)).all(|from| from == block || from == twin) {
                    describe_phi(editor, &assignments, inst, phi);
                }
            }
        }
    }
}

/// Debug records in other blocks follow the uses, but get no phi of their own: `-g` must not change the code.
fn update_records(
    editor: &mut Editor<'_>,
    updater: &mut SsaUpdater,
    inst: Inst,
    twin: Block,
    stand_in: impl Fn(Block) -> Block,
) {
    for id in editor.records_of(inst.into()).collect::<SmallVec<[_; 4]>>() {
        let Some(block) = editor.record_anchor(id).map(|anchor| editor.block_of(anchor)) else { continue };
        if block == editor.block_of(inst) || block == twin {
            continue;
        }
        let value =
            updater.existing_value_in(editor, stand_in(block)).unwrap_or(editor.cx.poison(editor[inst].ty).into());
        editor.replace_in_record(id, inst.into(), value);
    }
}

/// For each variable that a block assigns, the record that holds at its end.
fn last_assignments(editor: &Editor<'_>, block: Block) -> Vec<DebugRecord> {
    if !editor.has_records() {
        return Vec::new();
    }
    let records = editor.insts(block).flat_map(|inst| editor.records(inst));
    let mut records: Vec<DebugRecord> = records.map(|id| *editor.record(id)).collect();
    let inlined_at = |record: &DebugRecord| editor.cx.node(record.location).map(|location| location.get("inlinedAt"));
    let mut seen = FxHashSet::default();
    records.reverse();
    records.retain(|record| seen.insert((record.variable, inlined_at(record))) && record.kind == RecordKind::Value);
    records.reverse();
    records
}

/// The variables that were `inst` are the phi that joins it with its copy.
fn describe_phi(editor: &mut Editor<'_>, assignments: &[DebugRecord], inst: Inst, phi: Inst) {
    for record in assignments {
        if editor.tracked_values(record.value) == [Value::from(inst)]
            && let Some(last_leader) =
                editor.first_insertion_point(editor.block_of(phi)).and_then(|first| editor.previous(first))
        {
            let value = track_like(editor, record.value, &[phi.into()]);
            editor.insert_record(Position::After(last_leader), DebugRecord { value, ..*record });
        }
    }
}

/// New alias scopes for one copy of some code, in place of those that the code declares.
///
/// A scope speaks of one run of its declaration. If two copies shared it, it would seem to speak of both together.
#[derive(Default)]
pub struct FreshScopes(FxHashMap<Md, Md>);

impl FreshScopes {
    pub fn new(cx: &Context, declared: &[Md]) -> Self {
        // A scope's first field is its identity; its domain and its name follow.
        let fresh = |scope: Md| cx.self_referential_tuple(cx.md_fields(scope).get(1..).unwrap_or_default());
        Self(declared.iter().map(|&scope| (scope, fresh(scope))).collect())
    }

    /// Makes an access or a declaration name the new scopes.
    pub fn apply(&self, editor: &mut Editor<'_>, inst: Inst) {
        if self.0.is_empty() {
            return;
        }
        let cx = editor.cx;
        let renewed = |scopes: &[Md]| {
            let scopes: Vec<Md> = scopes.iter().map(|scope| *self.0.get(scope).unwrap_or(scope)).collect();
            cx.tuple(&scopes)
        };
        for kind in [MdKind::ALIAS_SCOPE, MdKind::NOALIAS] {
            if let Some(list) = editor.attachment(inst, kind) {
                editor.set_attachment(inst, kind, renewed(cx.md_fields(list)));
            }
        }
        let declared = declared_scopes(editor.function(), inst);
        if !declared.is_empty() {
            let list = renewed(declared);
            let operand = editor.add_meta_operand(Tracked::Md(list));
            editor.set_operand(inst, 0, operand);
        }
    }
}

/// The alias scopes that these blocks declare.
pub fn scopes_declared_in(function: Function<'_>, blocks: &[Block]) -> Vec<Md> {
    let insts = blocks.iter().flat_map(|&block| function.body.insts(block));
    insts.flat_map(|inst| declared_scopes(function, inst)).copied().collect()
}

/// Takes each scope off the accesses outside the loop that comes with it. This must come before the loop is cloned: such
/// an access may then follow any of the copies, and so belongs with none.
pub fn confine_scopes(editor: &mut Editor<'_>, loops: &Loops, scopes: impl Iterator<Item = (Md, Loop)>) {
    let mut homes: FxHashMap<Md, SmallVec<[Loop; 1]>> = FxHashMap::default();
    for (scope, home) in scopes {
        homes.entry(scope).or_default().push(home);
    }
    if homes.is_empty() {
        return;
    }
    for inst in editor.all_insts().collect::<Vec<Inst>>() {
        let block = editor.block_of(inst);
        let is_astray =
            |scope: &Md| homes.get(scope).is_some_and(|homes| homes.iter().any(|&home| !loops.contains(home, block)));
        for kind in [MdKind::ALIAS_SCOPE, MdKind::NOALIAS] {
            let Some(list) = editor.attachment(inst, kind) else { continue };
            let astray: Vec<Md> = editor.cx.md_fields(list).iter().copied().filter(is_astray).collect();
            if !astray.is_empty() {
                editor.set_attachment(inst, kind, without_domains(editor.cx, list, &astray));
            }
        }
    }
}

/// As [`may_duplicate`], for a caller that gives each copy [fresh scopes](FreshScopes).
pub fn may_duplicate_with_scopes(function: Function<'_>, inst: Inst) -> bool {
    may_duplicate(function, inst) || !declared_scopes(function, inst).is_empty()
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
    let twin = editor.add_block();
    let mut copies = ValueMap::entering(editor, block, from);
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
    for _ in 0..redirect_edges(editor, from, block, twin) {
        remove_phi_entries(editor, from, block);
    }
    copies.merge(editor, block, twin);
    erase_dead(editor, inner_insts(editor, twin).map(Value::from).collect::<SmallVec<[Value; 8]>>());
    each_phi(editor, block, |editor, phi| {
        if editor.is_unused(phi) {
            crate::erase_salvaging(editor, phi);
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

//! Values that are live across a suspend. Each is stored in the frame where it is defined, and loaded where it is used.
//!
//! Where the frame may be gone, a use takes instead what was loaded when the part started, by way of phis.

use rustc_hash::FxHashMap;
use sloyd_analysis::Pointers;
use sloyd_analysis::cfg::terminator_of;
use sloyd_ir::{Align, Block, Body, DomTree, Editor, Flags, Function, Inst, Loops, Md, Opcode, Position, Use, Value};
use sloyd_transform::{SsaUpdater, erase_dead, offset_pointer};

use super::Plan;
use super::layout::{Field, Layout};
use super::points::after_definition;

#[derive(Default)]
pub struct Spills {
    fields: FxHashMap<Value, Field>,
    /// The values in order, each with whether it is defined before the frame exists.
    order: Vec<(Value, bool)>,
}

impl Spills {
    pub fn field(&self, value: Value) -> Option<Field> {
        self.fields.get(&value).copied()
    }

    pub fn give_fields(&mut self, part: Function<'_>, stranded: &[Use], layout: &mut Layout, limit: Align) {
        for value in stranded.iter().map(|&slot| part.used_value(slot)) {
            self.fields.entry(value).or_insert_with(|| {
                self.order.push((value, false));
                layout.add_value(part.cx, part.type_of(value), limit)
            });
        }
    }

    pub fn place_stores(&mut self, ramp: Function<'_>, begin: Inst) {
        let dominators = DomTree::new(ramp.body);
        for (value, is_early) in &mut self.order {
            *is_early = dominators.value_dominates(ramp.body, *value, begin);
        }
    }

    /// In a part, `begin` has moved to the entry, and the values that came before it are not defined at all.
    pub fn store(&self, editor: &mut Editor<'_>, begin: Inst, is_ramp: bool) {
        for &(value, is_early) in self.order.iter().rev() {
            let definition = match value.as_inst() {
                Some(definition) if !is_early => definition,
                _ if is_ramp => begin,
                _ => continue,
            };
            editor.build_at(after_definition(editor.function(), definition), editor.location(definition));
            self.fields[&value].store(editor, begin, value);
        }
    }
}

/// The instruction before which a use needs its value.
fn use_point(body: &Body, slot: Use) -> Inst {
    let user = body.user(slot);
    if body[user].opcode == Opcode::Phi { terminator_of(body, body.use_block(slot)) } else { user }
}

/// The uses in a part that their definitions do not dominate. An address at a constant offset is computed anew, and so
/// only its base can be among them.
pub fn find_stranded(editor: &mut Editor<'_>) -> Vec<Use> {
    let dominators = DomTree::new(editor);
    let is_stranded = |body: &Body, slot: Use| {
        let value = body.used_value(slot);
        dominators.is_reachable(body.use_block(slot))
            && (value.as_arg().is_some() || !dominators.dominates_use(body, value, slot))
    };
    let mut stranded = Vec::new();
    for inst in editor.all_insts().collect::<Vec<Inst>>() {
        for index in 0..editor.operands(inst).len() {
            let mut slot = editor.operand_use(inst, index);
            while is_stranded(editor, slot) {
                let value = editor.used_value(slot);
                let displaced = editor.function().displaced(value);
                if displaced.base == value || editor.type_of(displaced.base) != editor.type_of(value) {
                    stranded.push(slot);
                    break;
                }
                editor.build_before(use_point(editor, slot));
                let flags = if displaced.turns_back { Flags::empty() } else { displaced.flags };
                let copy = offset_pointer(editor, displaced.base, displaced.offset, flags);
                editor.set_use(slot, copy);
                if let Some(copy) = copy.as_inst().filter(|&copy| displaced.base != copy) {
                    if editor.is_named(value) {
                        editor.set_name_after(copy, value, "");
                    }
                    slot = editor.operand_use(copy, 0);
                }
            }
        }
    }
    stranded
}

/// `entries` are the blocks that the part's entry leads to.
pub fn reload(editor: &mut Editor<'_>, plan: &Plan, entries: &[Block], stranded: &[Use]) {
    let dominators = DomTree::new(editor);
    let loops = Loops::new(editor, &dominators);

    // Each value and block gets one load, before the first instruction that needs it.
    let mut loads: FxHashMap<(Value, Block), usize> = FxHashMap::default();
    let mut wanted: Vec<(Value, Inst, Vec<Use>)> = Vec::new();
    let mut exposed: Vec<Use> = Vec::new();
    for &slot in stranded {
        let (value, mut block) = (editor.used_value(slot), editor.use_block(slot));
        if plan.flow.is_exposed(block) {
            exposed.push(slot);
            continue;
        }
        let mut point = use_point(editor, slot);
        // No alias analysis can tell later that a loop leaves the field alone.
        while let Some(around) = loops.innermost(block)
            && loops.is_invariant(editor, around, value)
            && let Some(before) = loops.entering_node(editor, around)
            && !plan.flow.is_exposed(before)
            && loops.innermost(before) == loops.parent(around)
            && value != terminator_of(editor, before)
        {
            (block, point) = (before, terminator_of(editor, before));
        }
        let position = *loads.entry((value, block)).or_insert_with(|| {
            wanted.push((value, plan.flow.exposing(block).unwrap_or(point), Vec::new()));
            wanted.len() - 1
        });
        let (_, first, uses) = &mut wanted[position];
        if editor.comes_before(point, *first) {
            *first = point;
        }
        uses.push(slot);
    }
    for (value, point, uses) in wanted {
        editor.build_before(point);
        let load = load(editor, plan, value);
        uses.into_iter().for_each(|slot| editor.set_use(slot, load));
    }
    reload_at_entries(editor, plan, &dominators, entries, &exposed);
}

fn load(editor: &mut Editor<'_>, plan: &Plan, value: Value) -> Inst {
    let field = plan.spills.field(value).expect("it has been given one");
    let load = field.load(editor, plan.coroutine.begin, editor.type_of(value));
    if editor.is_named(value) {
        editor.set_name_after(load, value, ".reload");
    }
    load
}

fn reload_at_entries(editor: &mut Editor<'_>, plan: &Plan, dominators: &DomTree, entries: &[Block], uses: &[Use]) {
    let uses: Vec<(Use, Value)> = uses.iter().map(|&slot| (slot, editor.used_value(slot))).collect();
    let mut updaters: FxHashMap<Value, SsaUpdater> = FxHashMap::default();
    let mut loads: Vec<Value> = Vec::new();
    for (slot, value) in uses {
        let updater = updaters.entry(value).or_insert_with(|| {
            let mut updater = SsaUpdater::new(editor.type_of(value));
            for &entry in entries {
                editor.build_at(Position::Start(entry), Md::NULL);
                loads.push(load(editor, plan, value).into());
                updater.define(entry, loads[loads.len() - 1]);
            }
            if let Some(definition) = value.as_inst().filter(|&inst| dominators.is_reachable(editor.block_of(inst))) {
                updater.define(editor.block_of(definition), value);
            }
            updater
        });
        updater.rewrite(editor, slot);
    }
    erase_dead(editor, loads);
}

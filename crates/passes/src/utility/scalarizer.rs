//! `scalarizer`: operations on fixed vectors become one for each lane. Loads, stores, calls and `ret` keep their vectors.
//!
//! Blocks are taken in reverse postorder. Each result is packed again for the users that need a vector, and the packs that
//! none needs are erased at the end.

use rustc_hash::FxHashMap;
use sloyd_ir::{Editor, Flags, Inst, Opcode, POISON_LANE, Value};
use sloyd_target::Operation;
use sloyd_transform::{build_extract, build_operation, build_pack, erase_dead};

use crate::{Analyses, FunctionPass, Report};

/// Longer vectors stay.
const MAX_LANES: u64 = 1024;

#[derive(Default)]
pub struct Scalarizer {
    /// The lanes of each pack.
    lanes: FxHashMap<Value, Vec<Value>>,
    /// Each phi of vectors that is still to go, and the phis of its lanes.
    phis: Vec<(Inst, Vec<Inst>)>,
}

impl FunctionPass for Scalarizer {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, _: &mut Report) {
        let blocks = analyses.dominators(editor).reverse_postorder().to_vec();
        let mut packs = Vec::new();
        for inst in blocks.into_iter().flat_map(|block| editor.insts(block)).collect::<Vec<Inst>>() {
            editor.build_before(inst);
            if let Some(lane) = self.extracted(editor, inst) {
                editor.replace(inst, lane);
            } else if let Some(lanes) = self.split(editor, inst) {
                let pack = build_pack(editor, &lanes);
                editor.replace_uses(inst, pack);
                if editor[inst].opcode != Opcode::Phi {
                    editor.erase(inst);
                }
                self.lanes.insert(pack, lanes);
                packs.push(pack);
            }
        }
        for (old, new) in std::mem::take(&mut self.phis) {
            for (vector, from) in editor.incoming(old).collect::<Vec<_>>() {
                editor.build_before(editor.terminator(from).expect("a block has a terminator"));
                for (&phi, lane) in new.iter().zip(0..) {
                    let scalar = self.lane(editor, vector, lane);
                    editor.add_incoming(phi, scalar, from);
                }
            }
            editor.erase(old);
        }
        erase_dead(editor, packs);
        self.lanes.clear();
    }
}

impl Scalarizer {
    fn lane(&self, editor: &mut Editor<'_>, vector: Value, lane: u32) -> Value {
        if let Some(lanes) = self.lanes.get(&vector) {
            return lanes[lane as usize];
        }
        match vector.as_const().and_then(|constant| editor.cx.element(constant, lane.into())) {
            Some(element) => element.into(),
            None => build_extract(editor, vector, lane),
        }
    }

    /// The result of an `extractelement`, if it is known.
    fn extracted(&self, editor: &Editor<'_>, inst: Inst) -> Option<Value> {
        let &[vector, index] = editor.operands(inst) else { return None };
        let index = editor.function().as_u64(index).filter(|_| editor[inst].opcode == Opcode::ExtractElement)?;
        self.lanes.get(&vector)?.get(index as usize).copied()
    }

    /// Makes the lanes of an instruction's result, and leaves the builder where they can be packed.
    fn split(&mut self, editor: &mut Editor<'_>, inst: Inst) -> Option<Vec<Value>> {
        let (cx, function, ty) = (editor.cx, editor.function(), editor[inst].ty);
        let count = cx.element_count(ty).filter(|&count| ty.is_vector() && count <= MAX_LANES)? as u32;
        let (operands, flags) = (function.operands(inst).to_vec(), function[inst].flags);
        match function[inst].opcode {
            Opcode::Phi => self.split_phi(editor, inst, count),
            Opcode::InsertElement => {
                let index = function.as_u64(operands[2]).filter(|&index| index < count.into())? as u32;
                Some(
                    (0..count)
                        .map(|lane| if lane == index { operands[1] } else { self.lane(editor, operands[0], lane) })
                        .collect(),
                )
            }
            Opcode::ShuffleVector => {
                let (mask, width) = (function.indices(inst).to_vec(), cx.lanes(function.type_of(operands[0]))?.count);
                let pick = |lane: u32| match lane {
                    POISON_LANE => cx.poison(cx.scalar_type(ty)).into(),
                    _ => self.lane(editor, operands[(lane / width) as usize], lane % width),
                };
                Some(mask.into_iter().map(pick).collect())
            }
            opcode => {
                let operation = Operation::of(function, inst)?;
                let mut operands = function.call(inst).map_or(operands, |call| call.args.to_vec());
                if opcode == Opcode::BitCast && cx.lanes(function.type_of(operands[0])) != cx.lanes(ty) {
                    return None;
                }
                // All lanes must go the same way, even if the condition is undef.
                if opcode == Opcode::Select && !editor.type_of(operands[0]).is_vector() {
                    operands[0] = editor.unary(Opcode::Freeze, Flags::empty(), operands[0]).into();
                }
                let mut lanes = Vec::new();
                for lane in 0..count {
                    let mut scalars = operands.clone();
                    for scalar in scalars.iter_mut() {
                        if editor.type_of(*scalar).is_vector() {
                            *scalar = self.lane(editor, *scalar, lane);
                        }
                    }
                    let result = build_operation(editor, operation, flags, cx.scalar_type(ty), &scalars);
                    editor.set_name_after(result, inst, &format!(".i{lane}"));
                    lanes.push(result);
                }
                Some(lanes)
            }
        }
    }

    fn split_phi(&mut self, editor: &mut Editor<'_>, phi: Inst, count: u32) -> Option<Vec<Value>> {
        let first = editor.first_insertion_point(editor.block_of(phi))?;
        // A lane is extracted before the terminator of its block.
        let has_no_room = |(value, from): (Value, sloyd_ir::Block)| {
            editor.terminator(from).is_none_or(|end| value == end || editor[end].opcode == Opcode::CatchSwitch)
        };
        if editor.incoming(phi).any(has_no_room) {
            return None;
        }
        let (element, flags) = (editor.cx.scalar_type(editor[phi].ty), editor[phi].flags);
        let mut new = Vec::new();
        for lane in 0..count {
            let scalar = editor.phi(element, &[]);
            editor.set_flags(scalar, flags);
            editor.set_name_after(scalar, phi, &format!(".i{lane}"));
            new.push(scalar);
        }
        editor.build_before(first);
        self.phis.push((phi, new.clone()));
        Some(new.into_iter().map(Value::from).collect())
    }
}

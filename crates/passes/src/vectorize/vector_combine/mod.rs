//! `vector-combine`: peephole rewrites between vectors and their lanes, which pay on some processors and not on others.
//!
//! | before | after |
//! |---|---|
//! | `extract(a, i) + extract(b, i)` | `extract(a + b, i)` |
//! | `insert(C, x, i) + insert(D, y, i)` | `insert(C + D, x + y, i)` |
//! | `shuffle(a + b, c + d)`, and shuffles of shuffles | `shuffle(a, c) + shuffle(b, d)`, where shuffles then cancel |
//! | a load of a vector whose lanes are only extracted | loads of those lanes |
//! | `store(insert(load p, x, i), p)` | a store of that lane |

mod reorder;

use sloyd_analysis::{AliasAnalysis, Effects, Facts, Inspect, fold_with};
use sloyd_ir::{Editor, Flags, Function, Inst, Opcode, Type, Value};
use sloyd_target::{Operation, SecondOperand, VectorUnit};
use sloyd_transform::{build_operation, erase_dead, stride_type, vector_of};

use crate::{Analyses, FunctionPass, Report};

/// Past how many instructions a load is taken to give the same.
const MAX_DISTANCE: usize = 32;

#[derive(Default)]
pub struct VectorCombine;

struct Combiner<'a, 'e> {
    editor: &'a mut Editor<'e>,
    analyses: &'a Analyses,
    unit: VectorUnit,
}

impl FunctionPass for VectorCombine {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        let moves_lanes = |inst: Inst| {
            matches!(editor[inst].opcode, Opcode::ExtractElement | Opcode::InsertElement | Opcode::ShuffleVector)
        };
        if !editor.all_insts().any(moves_lanes) {
            return;
        }
        let Some(unit) = VectorUnit::of(editor.function()) else { return };
        let blocks = analyses.dominators(editor).reverse_postorder();
        let insts: Vec<Inst> = blocks.iter().flat_map(|&block| editor.insts(block)).collect();
        let mut combiner = Combiner { editor, analyses, unit };
        let changes = insts.into_iter().filter(|&inst| combiner.visit(inst)).count();
        report.count("vector-combine", "instructions combined", changes);
    }
}

impl Combiner<'_, '_> {
    fn visit(&mut self, inst: Inst) -> bool {
        if self.editor.is_erased(inst) {
            return false;
        }
        self.editor.build_before(inst);
        let replacement = match self.editor[inst].opcode {
            Opcode::Load => return self.scalarize_load(inst),
            Opcode::Store => return self.store_one_lane(inst),
            Opcode::ShuffleVector => reorder::reorder(self.editor, &self.unit, inst),
            opcode if opcode.is_binary() || opcode.is_compare() => {
                self.combine_extracts(inst).or_else(|| self.scalarize_inserts(inst))
            }
            _ => None,
        };
        let Some(replacement) = replacement else { return false };
        self.editor.replace_uses(inst, replacement);
        erase_dead(self.editor, [inst.into()]);
        true
    }

    /// The type and the number of the lanes of a vector that registers can hold.
    fn shape(&self, value: Value) -> Option<(Type, u32)> {
        let (element, lanes) = self.editor.cx.as_vector(self.editor.type_of(value))?;
        if self.unit.holds(element) && !lanes.scalable { Some((element, lanes.count)) } else { None }
    }

    fn cost(&self, inst: Inst, operation: Operation, lanes: u32) -> u32 {
        let [from, to] = [self.editor.operand(inst, 0), inst.into()]
            .map(|value| self.editor.cx.scalar_type(self.editor.type_of(value)));
        self.unit.cost(operation, from, to, SecondOperand::Varying, lanes)
    }

    fn combine_extracts(&mut self, inst: Inst) -> Option<Value> {
        let function = self.editor.function();
        let scalars = [0, 1].map(|index| function.operand(inst, index));
        let [a, index] = function.operands_of(scalars[0], Opcode::ExtractElement)?;
        let [b, other_index] = function.operands_of(scalars[1], Opcode::ExtractElement)?;
        let (element, lanes) = self.shape(a)?;
        let lane =
            function.as_u64(index).filter(|&lane| lane < lanes.into() && Some(lane) == function.as_u64(other_index))?;
        // The other lanes may hold a zero to divide by.
        if function.type_of(a) != function.type_of(b) || function[inst].opcode.is_int_division() {
            return None;
        }
        let operation = Operation::of(function, inst)?;
        let extract = self.unit.extract_cost(element, lane as u32);
        let saved = scalars.iter().filter(|&&scalar| function.has_one_use(scalar)).count() as u32 * extract
            + self.cost(inst, operation, 1);
        if self.cost(inst, operation, lanes) + self.unit.extract_cost(function[inst].ty, lane as u32) >= saved {
            return None;
        }
        let (ty, flags) = (vector_of(function.cx, function[inst].ty, lanes), function[inst].flags);
        let vector = build_operation(self.editor, operation, flags, ty, &[a, b]);
        Some(self.editor.extract_element(vector, index).into())
    }

    fn scalarize_inserts(&mut self, inst: Inst) -> Option<Value> {
        let function = self.editor.function();
        let vectors = [0, 1].map(|index| function.operand(inst, index));
        let [first, a, index] = function.operands_of(vectors[0], Opcode::InsertElement)?;
        let [second, b, other_index] = function.operands_of(vectors[1], Opcode::InsertElement)?;
        let (_, lanes) = self.shape(vectors[0])?;
        let is_one_lane = function.as_u64(index).is_some_and(|lane| lane < lanes.into()) && index == other_index;
        if !is_one_lane
            || function[inst].opcode.is_int_division()
            || !vectors.iter().all(|&vector| function.has_one_use(vector))
        {
            return None;
        }
        let rest = fold_with(
            function,
            inst,
            |vector| if vector == vectors[0] { first.as_const() } else { second.as_const() },
        )?;
        let operation = Operation::of(function, inst)?;
        let (element, flags) = (function.cx.scalar_type(function[inst].ty), function[inst].flags);
        let scalar = build_operation(self.editor, operation, flags, element, &[a, b]);
        Some(self.editor.insert_element(rest, scalar, index).into())
    }

    /// Whether an index surely names a lane that has an address. One that does not gives poison, but no fault.
    fn is_addressable(&self, vector: Value, index: Value, at: Inst) -> bool {
        let Some((element, lanes)) = self.shape(vector) else { return false };
        let facts = Facts::new(self.editor.function(), self.analyses).at(at);
        let greatest = facts.bounds(index, &facts.known_bits(index), false).bounds(false).1;
        element != Type::I1
            && !greatest.is_negative()
            && greatest.to_u64().is_some_and(|last| last < lanes.into())
            && facts.is_well_defined(index)
    }

    /// Whether a load would give the same just before `later`.
    fn still_holds(&self, function: Function<'_>, load: Inst, later: Inst) -> bool {
        let aliases = AliasAnalysis::new(function, self.analyses);
        for inst in std::iter::successors(function.next(load), |&inst| function.next(inst)).take(MAX_DISTANCE) {
            if inst == later {
                return true;
            }
            if function.may_write_memory(inst) && aliases.may_overwrite_input(inst, load) {
                return false;
            }
        }
        false
    }

    /// The address of a lane of the vector that an access is for, and its alignment.
    fn lane_address(&mut self, access: Inst, element: Type, index: Value) -> (Value, sloyd_ir::Align) {
        let pointer = self.editor.accessed_pointer(access).expect("an access");
        let size = u64::from(self.unit.lane_bits(element) / 8);
        let offset = self.editor.function().as_u64(index).unwrap_or(1) * size;
        let align = self.editor.access(access).expect("an access").align.at_offset(offset);
        let stride = stride_type(self.editor.cx, size);
        (self.editor.gep(stride, Flags::INBOUNDS | Flags::NUSW, &[pointer, index]).into(), align)
    }

    fn scalarize_load(&mut self, load: Inst) -> bool {
        let function = self.editor.function();
        let Some((element, lanes)) = self.shape(load.into()) else {
            return false;
        };
        let users: Vec<Inst> = function.users(load).collect();
        let mut saved = self.unit.access_cost(element, lanes);
        for &user in &users {
            let Some([_, index]) = function.operands_of(user.into(), Opcode::ExtractElement) else { return false };
            if !self.is_addressable(load.into(), index, user) || !self.still_holds(function, load, user) {
                return false;
            }
            // A lane that is not known is found by way of the stack.
            saved += function.as_u64(index).map_or(2, |lane| self.unit.extract_cost(element, lane as u32));
        }
        if !function.is_simple_access(load) || users.is_empty() || users.len() as u32 > saved {
            return false;
        }
        for user in users {
            self.editor.build_before(user);
            let (address, align) = self.lane_address(load, element, self.editor.operand(user, 1));
            let scalar = self.editor.load(element, address, align);
            self.editor.replace(user, scalar);
        }
        erase_dead(self.editor, [load.into()]);
        true
    }

    fn store_one_lane(&mut self, store: Inst) -> bool {
        let function = self.editor.function();
        let inserted = function.operand(store, 0);
        let Some([vector, scalar, index]) = function.operands_of(inserted, Opcode::InsertElement) else { return false };
        let Some(load) = function.as_op(vector, Opcode::Load) else { return false };
        if !function.is_simple_access(load)
            || !function.is_simple_access(store)
            || function.operand(load, 0) != function.operand(store, 1)
            || !sloyd_analysis::keeps_type(function, load, store)
            || !self.is_addressable(vector, index, store)
            || !self.still_holds(function, load, store)
        {
            return false;
        }
        let (address, align) = self.lane_address(store, function.type_of(scalar), index);
        self.editor.store(scalar, address, align);
        self.editor.erase(store);
        erase_dead(self.editor, [inserted]);
        true
    }
}

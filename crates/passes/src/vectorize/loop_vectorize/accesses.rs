//! How each load and store is widened, and which conditional ones can do without their masks.
//!
//! A load may run in all lanes if its object is known to reach that far, or if each iteration touches the same bytes
//! anyway. A store may write back what a lane holds only if each iteration writes there, since another thread may own it.

use sloyd_analysis::scev::{ScalarEvolution, Scev, ScevKind};
use sloyd_analysis::{Dereferenceability, LoopAccess};
use sloyd_ir::{Align, Function, Value};
use sloyd_target::VectorUnit;
use sloyd_transform::may_speculate_loads;

use super::plan::{Group, Plan, Widening};
use super::shape::BodyGraph;

/// The most fields of a record that are accessed as one.
const MAX_FACTOR: i64 = 8;
/// A loop is not limited to fewer iterations than this for the sake of dropping a mask.
const LEAST_LIMIT: u64 = 16;

pub(super) fn choose_widenings(scev: &mut ScalarEvolution<'_>, graph: &BodyGraph<'_>, plan: &mut Plan) {
    let function = scev.facts.function;
    let has_test = !plan.count.tested.is_empty();
    for index in 0..plan.accesses.len() {
        let access = plan.memory.accesses[index];
        let id = plan.accesses[index].node;
        let is_masked = plan[id].mask.is_some();
        if access.is_store {
            plan.accesses[index].may_blend = is_masked && is_touched_anyway(function, graph, plan, index);
        } else if is_masked || has_test {
            let safe = safe_iterations(scev, plan, &access);
            let is_safe = safe >= plan.count.most.min(LEAST_LIMIT);
            if is_safe {
                plan.count.limit = plan.count.limit.min(safe);
                plan[id].is_speculatable = true;
            }
            if is_safe || is_masked && is_touched_anyway(function, graph, plan, index) {
                plan[id].mask = None;
                plan.accesses[index].is_speculated = true;
            }
        }
        let is_masked = plan[id].mask.is_some();
        // A load moves before all else, and a store after.
        let end =
            |dependence: &sloyd_analysis::Dependence| if access.is_store { dependence.from } else { dependence.to };
        let may_move = !is_masked
            && (!has_test || plan[id].is_speculatable)
            && !plan.memory.dependences.iter().any(|dependence| end(dependence) == index);
        plan.accesses[index].widening = match plan.memory.step_of(index) {
            Some(0) if may_move => Widening::Invariant,
            Some(step) if step.abs() == access.size => Widening::Consecutive,
            _ if is_masked => Widening::Gathered,
            _ => Widening::Scalarized,
        };
    }
}

/// Whether every iteration accesses the same bytes, and for a store: writes them.
fn is_touched_anyway(function: Function<'_>, graph: &BodyGraph<'_>, plan: &Plan, index: usize) -> bool {
    let own = plan.memory.accesses[index];
    let mut blocks = 0;
    for (other_index, other) in plan.memory.accesses.iter().enumerate() {
        if own.stream.is_none() || other.stream != own.stream {
            continue;
        }
        // Writing back as one type what was stored as another could lose a pointer's provenance, or spread poison.
        let is_like = plan.accessed_type(function, other_index) == plan.accessed_type(function, index);
        if own.is_store && (!is_like || plan.accesses[other_index].is_bytewise) {
            return false;
        }
        if other.offset == own.offset && other.size >= own.size && (other.is_store || !own.is_store) {
            blocks |= 1 << graph.position(function.block_of(other.inst)).expect("it is in the loop");
        }
    }
    graph.is_covered(0, blocks)
}

/// For how many iterations from the first a load is harmless, whatever the conditions.
fn safe_iterations(scev: &mut ScalarEvolution<'_>, plan: &Plan, access: &LoopAccess) -> u64 {
    let function = scev.facts.function;
    let Some(stream) = access.stream.map(|stream| plan.memory.streams[stream]) else { return 0 };
    let Some((object, offset)) = split_pointer(scev, stream.start) else { return 0 };
    let may_be_poison = |kind: &ScevKind| match *kind {
        ScevKind::Unknown(leaf) | ScevKind::PtrToInt(leaf) => !scev.facts.is_well_defined(leaf),
        _ => false,
    };
    let size = function.dereferenceable(object).bytes;
    if size == 0
        || scev.any_part(offset, may_be_poison)
        || !function.is_dereferenceable(object, size, Align::ONE)
        || !may_speculate_loads(function)
    {
        return 0;
    }
    let bounds = scev.bounds(offset);
    let (Some(least), Some(greatest)) = (bounds.least(true).to_i64(), bounds.greatest(true).to_i64()) else { return 0 };
    let below = i128::from(least) + i128::from(access.offset);
    let above = i128::from(size) - i128::from(greatest) - i128::from(access.offset + access.size);
    match stream.step {
        _ if below < 0 || above < 0 => 0,
        0 => u64::MAX,
        step if step > 0 => (above / i128::from(step)) as u64 + 1,
        step => (below / i128::from(-step)) as u64 + 1,
    }
}

/// The pointer among the terms of an address, and the rest.
fn split_pointer(scev: &mut ScalarEvolution<'_>, address: Scev) -> Option<(Value, Scev)> {
    let mut part = address;
    loop {
        if let ScevKind::Unknown(pointer) = *scev.kind(part) {
            let [whole, base] = [address, part].map(|each| scev.as_integer(each));
            return Some((pointer, scev.sub(whole, base)));
        }
        part = scev.operands(part).into_iter().find(|&operand| scev.is_pointer(operand))?;
    }
}

/// The groups of accesses with a small stride that cost less together than lane by lane.
pub(super) fn find_groups(function: Function<'_>, unit: &VectorUnit, plan: &Plan, is_live: &[bool]) -> Vec<Group> {
    let mut candidates: Vec<usize> = (0..plan.accesses.len()).collect();
    candidates.retain(|&index| {
        let size = plan.memory.accesses[index].size;
        let has_factor = |step: i64| step % size == 0 && (2..=MAX_FACTOR).contains(&(step.abs() / size));
        plan.accesses[index].widening == Widening::Scalarized
            && is_live[plan.accesses[index].node.0]
            && plan.memory.step_of(index).is_some_and(has_factor)
    });
    let ahead = |index: usize| plan.memory.accesses[index].offset * plan.memory.step_of(index).map_or(0, i64::signum);
    candidates.sort_by_key(|&index| ahead(index));
    let mut groups = Vec::new();
    while let Some(&first) = candidates.first() {
        let leader = plan.memory.accesses[first];
        let element = plan.accessed_type(function, first);
        let step = plan.memory.step_of(first).expect("it has a factor");
        let mut members = vec![None; (step.abs() / leader.size) as usize];
        candidates.retain(|&index| {
            let own = plan.memory.accesses[index];
            let distance = ahead(index) - ahead(first);
            let fits = (own.stream, own.is_store) == (leader.stream, leader.is_store)
                && plan.accessed_type(function, index) == element
                && distance % own.size == 0;
            match members.get_mut((distance / own.size) as usize) {
                Some(field @ None) if fits => *field = Some(index),
                _ => return true,
            }
            false
        });
        let group = Group { members };
        // A gap lies between bytes that the scalar loop reads, if that loop is sure to make one more iteration.
        let may_read_gaps = !leader.is_store
            && plan.count.tested.is_empty()
            && may_speculate_loads(function)
            && group.accesses().all(|member| !plan.accesses[member].is_speculated);
        let lanes = unit.lanes_per_register(element);
        let count = group.accesses().count() as u32;
        let moves = if leader.is_store { unit.unpack_cost(element, lanes) } else { unit.pack_cost(element, lanes) };
        let together = unit.interleaved_cost(leader.is_store, element, lanes, group.factor(), count);
        if (count == group.factor() || may_read_gaps) && together <= count * (lanes + moves) {
            groups.push(group);
        }
    }
    groups
}

impl Group {
    pub fn factor(&self) -> u32 {
        self.members.len() as u32
    }

    pub fn accesses(&self) -> impl Iterator<Item = usize> {
        self.members.iter().flatten().copied()
    }

    pub fn leader(&self) -> usize {
        self.members[0].expect("a group starts with an access")
    }

    /// Whether it reads past the last byte that the same iterations of the scalar loop would.
    pub fn has_final_gap(&self) -> bool {
        self.members.last() == Some(&None)
    }
}

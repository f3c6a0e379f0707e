//! What a loop must look like: the instructions in it, the control flow of its body, and its exits.

use sloyd_analysis::scev::{ScalarEvolution, ScevPredicate};
use sloyd_analysis::{Loop, Loops};
use sloyd_ir::{Block, Function, Inst, Intrinsic, Opcode, Type};
use sloyd_target::{Operation, VectorUnit};

use super::copies::copied_word;
use super::plan::{Refusal, TripCount};

/// Sets of blocks are the bits of a word.
const MAX_BLOCKS: usize = 64;
/// All pairs of them are tested.
const MAX_ACCESSES: usize = 256;
const MAX_INSTRUCTIONS: usize = 4000;
const MAX_SWITCH_CASES: usize = 16;

const TOO_LARGE: Refusal = Refusal("TooLarge", "it is too large");
pub(super) const CONTROL_FLOW: Refusal = Refusal("CFGNotUnderstood", "its control flow cannot be turned into masks");
const TYPE: Refusal = Refusal("UnsupportedType", "it has a value of a type that no vector holds");

/// Whether the instruction says nothing that the vector loop needs, or other instructions stand in for it.
pub(super) fn is_ignored(function: Function<'_>, inst: Inst) -> bool {
    matches!(
        function.intrinsic(inst),
        Some(
            Intrinsic::Assume | Intrinsic::ExperimentalNoaliasScopeDecl | Intrinsic::Sideeffect | Intrinsic::Donothing
        )
    ) || copied_word(function, inst).is_some()
}

/// Whether each instruction can be widened. This is quick, and needs no canonical form.
pub(super) fn scan(function: Function<'_>, unit: &VectorUnit, blocks: &[Block]) -> Result<(), Refusal> {
    if blocks.len() > MAX_BLOCKS {
        return Err(TOO_LARGE);
    }
    let mut accesses = 0;
    for (position, inst) in blocks.iter().flat_map(|&block| function.body.insts(block)).enumerate() {
        let operands = function.operands(inst);
        let holds = |ty: Type| if unit.holds(ty) { Ok(()) } else { Err(TYPE) };
        match function[inst].opcode {
            _ if position > MAX_INSTRUCTIONS || accesses > MAX_ACCESSES => return Err(TOO_LARGE),
            Opcode::Br => {}
            Opcode::Switch if operands.len() <= 2 * (MAX_SWITCH_CASES + 1) => holds(function.type_of(operands[0]))?,
            Opcode::Load | Opcode::Store if !function.is_simple_access(inst) => {
                return Err(Refusal("NonSimpleAccess", "it has a volatile or an atomic access"));
            }
            opcode @ (Opcode::Load | Opcode::Store) => {
                let ty = if opcode == Opcode::Load { function[inst].ty } else { function.type_of(operands[0]) };
                // Truth values are bytes in an array, and bits in a vector.
                holds(if ty == Type::I1 { Type::VOID } else { ty })?;
                holds(function.type_of(operands[operands.len() - 1]))?;
                accesses += 1;
            }
            Opcode::Phi | Opcode::GetElementPtr => holds(function[inst].ty)?,
            _ if Operation::of(function, inst).is_some() => {
                holds(function[inst].ty)?;
                holds(function.type_of(operands[0]))?;
            }
            _ if is_ignored(function, inst) => accesses += 2 * usize::from(copied_word(function, inst).is_some()),
            opcode if opcode.is_call() => {
                return Err(Refusal("CantVectorizeCall", "it has a call with no form for vectors"));
            }
            opcode if opcode.is_terminator() => return Err(CONTROL_FLOW),
            _ => return Err(Refusal("CantVectorizeInstruction", "it has an instruction with no form for vectors")),
        }
    }
    Ok(())
}

/// The body of a loop as an acyclic graph, without the back edge and the exits. Blocks go by their positions.
pub(super) struct BodyGraph<'a> {
    pub blocks: &'a [Block],
    successors: Vec<u64>,
    descendants: Vec<u64>,
}

impl<'a> BodyGraph<'a> {
    pub fn new(function: Function<'_>, loops: &'a Loops, of: Loop) -> Result<Self, Refusal> {
        let blocks = loops.blocks(of);
        if blocks.len() > MAX_BLOCKS {
            return Err(TOO_LARGE);
        }
        let mut graph = Self { blocks, successors: vec![0; blocks.len()], descendants: vec![0; blocks.len()] };
        for (position, &block) in blocks.iter().enumerate().rev() {
            for target in function.successors(block) {
                match graph.position(target) {
                    None | Some(0) => {}
                    Some(earlier) if earlier <= position => return Err(CONTROL_FLOW),
                    Some(later) => {
                        graph.successors[position] |= 1 << later;
                        graph.descendants[position] |= 1 << later | graph.descendants[later];
                    }
                }
            }
        }
        Ok(graph)
    }

    pub fn position(&self, block: Block) -> Option<usize> {
        self.blocks.iter().position(|&own| own == block)
    }

    /// Whether every path from the block `from` to the back edge passes one of the set.
    pub fn is_covered(&self, from: usize, mut set: u64) -> bool {
        for position in (from..self.blocks.len()).rev() {
            if self.successors[position] != 0 && self.successors[position] & !set == 0 {
                set |= 1 << position;
            }
        }
        set & 1 << from != 0
    }

    pub fn is_unconditional(&self, position: usize) -> bool {
        self.is_covered(0, 1 << position)
    }

    /// Whether no iteration runs both.
    pub fn are_exclusive(&self, a: usize, b: usize) -> bool {
        a != b && self.descendants[a.min(b)] & 1 << a.max(b) == 0
    }
}

/// An exit that has a count is never taken in the vector loop, which stops short of it. Any other must be tested.
pub(super) fn trip_count(
    scev: &mut ScalarEvolution<'_>,
    of: Loop,
    latch: Block,
    predicates: &mut Vec<ScevPredicate>,
) -> Result<TripCount, Refusal> {
    let exiting = scev.exiting_blocks(of);
    let mut tested = Vec::new();
    let mut last = scev.predicated_backedge_taken_count(of, predicates);
    if last.is_none() {
        last = scev.symbolic_max_backedge_taken_count(of);
        tested.extend(
            exiting.iter().filter(|&&block| scev.exit_count(of, block).is_none_or(|count| count.exact.is_none())),
        );
    }
    let (Some(last), Some(entry)) = (last, scev.entry(of)) else {
        return Err(Refusal("UnknownTripCount", "the number of its iterations is not known before it starts"));
    };
    let most_taken = scev.bounds_at(last, entry).greatest(false).to_u64().unwrap_or(u64::MAX);
    let reserved = u64::from(*exiting != [latch] || !tested.is_empty());
    Ok(TripCount { last, reserved, tested, most: most_taken.saturating_add(1), limit: u64::MAX })
}

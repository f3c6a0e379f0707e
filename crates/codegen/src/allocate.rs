//! Register allocation, by regalloc2's backtracking allocator.

use regalloc2::checker::Checker;
pub use regalloc2::{Allocation, Edit, InstOrEdit, InstPosition, Output, ProgPoint};
use regalloc2::{Inst, InstRange, MachineEnv, PRegSet, RegallocOptions};

use crate::mir::{BlockId, MachineFunction, Operand, RegClass, RegSet, VReg};

/// Below this frequency a block is cold.
const COLD: f32 = 1.0 / 64.0;

/// The registers that the allocator may use.
#[derive(Clone, Copy)]
pub struct Registers {
    /// Those that cost nothing to use.
    pub free: RegSet,
    /// Those that the function must then save and restore.
    pub saved: RegSet,
    /// How many spill slots of eight bytes a vector register takes.
    pub vector_slots: usize,
}

struct Problem<'a, I> {
    machine: &'a MachineFunction<I>,
    vector_slots: usize,
    /// For each instruction that ends a block, whether the block has successors.
    ends: Vec<Option<bool>>,
    labels: Vec<(VReg, Inst, Inst, u32)>,
}

fn preg_set(set: RegSet) -> PRegSet {
    set.iter().collect()
}

pub fn allocate<I>(machine: &MachineFunction<I>, registers: Registers, checks: bool) -> Result<Output, String> {
    let by_class = |set: RegSet| {
        let of = |class| preg_set(set.intersection(RegSet::of_class(class, 32)));
        [of(RegClass::Int), of(RegClass::Float), PRegSet::empty()]
    };
    let environment = MachineEnv {
        preferred_regs_by_class: by_class(registers.free),
        non_preferred_regs_by_class: by_class(registers.saved),
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    };
    let mut ends = vec![None; machine.insts.len()];
    for block in &machine.blocks {
        ends[block.insts.end as usize - 1] = Some(!block.successors.is_empty());
    }
    let mut described = machine.described_values();
    described.sort_unstable();
    described.dedup();
    let (first, end) = (Inst::new(0), Inst::new(machine.insts.len()));
    let labels = described.into_iter().map(|reg| (reg, first, end, reg.vreg() as u32)).collect();
    let problem = Problem { machine, vector_slots: registers.vector_slots, ends, labels };
    let options = RegallocOptions { validate_ssa: checks, ..RegallocOptions::default() };
    let output = regalloc2::run(&problem, &environment, &options)
        .map_err(|cause| format!("operands that no choice of registers can satisfy ({cause})"))?;
    if checks {
        let mut checker = Checker::new(&problem, &environment);
        checker.prepare(&output);
        checker.run().map_err(|errors| format!("a register allocation that the checker rejects ({errors:?})"))?;
    }
    Ok(output)
}

impl<I> regalloc2::Function for Problem<'_, I> {
    fn num_insts(&self) -> usize {
        self.machine.insts.len()
    }

    fn num_blocks(&self) -> usize {
        self.machine.blocks.len()
    }

    fn entry_block(&self) -> BlockId {
        BlockId::new(0)
    }

    fn block_insns(&self, block: BlockId) -> InstRange {
        let range = &self.machine.blocks[block.index()].insts;
        InstRange::new(Inst::new(range.start as usize), Inst::new(range.end as usize))
    }

    fn block_succs(&self, block: BlockId) -> &[BlockId] {
        &self.machine.blocks[block.index()].successors
    }

    fn block_preds(&self, block: BlockId) -> &[BlockId] {
        &self.machine.blocks[block.index()].predecessors
    }

    fn block_params(&self, block: BlockId) -> &[VReg] {
        self.machine.params_of(&self.machine.blocks[block.index()])
    }

    fn is_ret(&self, inst: Inst) -> bool {
        self.ends[inst.index()] == Some(false)
    }

    fn is_branch(&self, inst: Inst) -> bool {
        self.ends[inst.index()] == Some(true)
    }

    fn branch_blockparams(&self, block: BlockId, _: Inst, _: usize) -> &[VReg] {
        self.machine.arguments_of(&self.machine.blocks[block.index()])
    }

    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        self.machine.operands_of(&self.machine.insts[inst.index()])
    }

    fn inst_clobbers(&self, inst: Inst) -> PRegSet {
        preg_set(self.machine.insts[inst.index()].clobbers)
    }

    fn num_vregs(&self) -> usize {
        self.machine.vreg_count
    }

    fn debug_value_labels(&self) -> &[(VReg, Inst, Inst, u32)] {
        &self.labels
    }

    fn spillslot_size(&self, class: RegClass) -> usize {
        if class == RegClass::Int { 1 } else { self.vector_slots }
    }

    fn is_block_cold(&self, block: BlockId) -> bool {
        self.machine.blocks[block.index()].frequency < COLD
    }
}

//! What the walk must know ahead of the blocks that it enters: where loops end, how many values they keep live, and which
//! blocks could do without a frame.

use super::liveness::Liveness;
use crate::mir::{MachineFunction, Payload};
use crate::shrink_wrap;

pub struct Regions {
    /// For a block that edges lead back to, the last block that one comes from.
    pub loop_ends: Vec<Option<u32>>,
    /// For each block and class, how many values are live at its start, and at most. Empty if there are no loops.
    pub pressure: Vec<[(u32, u32); 2]>,
    /// Whether shrink wrapping could leave a block without the frame, if saved registers and spills are kept out of it.
    pub is_frameless: Vec<bool>,
}

impl Regions {
    pub fn new<I: Payload>(machine: &MachineFunction<I>, liveness: &Liveness, optimizes: bool) -> Self {
        let last_latch = |(index, block): (usize, &crate::mir::MachineBlock)| {
            block.predecessors.last().map(|last| last.index() as u32).filter(|&last| last as usize >= index)
        };
        let loop_ends: Vec<Option<u32>> = machine.blocks.iter().enumerate().map(last_latch).collect();
        let mut regions = Self { loop_ends, pressure: Vec::new(), is_frameless: vec![false; machine.blocks.len()] };
        if optimizes && machine.blocks.len() > 1 {
            let needs_frame = |block| machine.insts_of(block).iter().any(|inst| inst.payload.needs_frame());
            let has_frame = shrink_wrap(machine, &machine.blocks.iter().map(needs_frame).collect::<Vec<_>>());
            regions.is_frameless = has_frame.into_iter().map(|has_frame| !has_frame).collect();
        }
        if optimizes && regions.loop_ends.iter().any(Option::is_some) {
            regions.measure_pressure(machine, liveness);
        }
        regions
    }

    fn measure_pressure<I>(&mut self, machine: &MachineFunction<I>, liveness: &Liveness) {
        let mut changes = vec![[0_i32; 2]; 2 * machine.insts.len() + 1];
        for value in machine.all_vregs().filter(|&value| !machine.is_constant(value)) {
            for interval in liveness.intervals(value) {
                changes[interval.start as usize][value.class() as usize] += 1;
                changes[interval.end as usize][value.class() as usize] -= 1;
            }
        }
        let mut live = [0; 2];
        for block in &machine.blocks {
            let changes = &changes[2 * block.insts.start as usize..2 * block.insts.end as usize];
            self.pressure.push([0, 1].map(|class| {
                let (at_start, mut most) = (live[class] + changes[0][class], 0);
                for change in changes {
                    live[class] += change[class];
                    most = most.max(live[class]);
                }
                (at_start as u32, most as u32)
            }));
        }
    }
}

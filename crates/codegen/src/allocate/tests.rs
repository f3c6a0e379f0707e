//! The allocator on generated machine functions with few registers, and the checker on allocations that are spoiled.

use fastrand::Rng;

use super::{Allocation, Edit, Location, Registers, allocate, check};
use crate::mir::*;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Opaque;

impl Payload for Opaque {
    fn needs_frame(&self) -> bool {
        false
    }

    fn follows_pointer(&self) -> bool {
        false
    }

    fn traits(&self) -> Traits {
        Traits::default()
    }

    fn significant_bits(&self, _: &[u8]) -> u8 {
        64
    }

    fn unchanged_bits(&self) -> Option<u8> {
        None
    }
}

const fn register(number: usize) -> PReg {
    PReg::new(number, RegClass::Int)
}

const REGISTERS: Registers = Registers {
    usable: RegSet::of_class(RegClass::Int, 6),
    saved: RegSet::of(&[register(4), register(5)]),
    awkward: RegSet::EMPTY,
    is_base_above: true,
};

struct Generator {
    random: Rng,
    machine: MachineFunction<Opaque>,
}

impl Generator {
    fn value(&mut self, constant: Option<u32>) -> VReg {
        self.machine.vregs.push(VRegData { class: RegClass::Int, bytes: 8, constant });
        VReg::new(self.machine.vregs.len() - 1, RegClass::Int)
    }

    fn push(&mut self, operands: &[Operand], clobbers: RegSet) {
        let start = self.machine.operands.len() as u32;
        self.machine.operands.extend(operands);
        let operands = start..self.machine.operands.len() as u32;
        self.machine.insts.push(MachineInst { payload: Opaque, operands, clobbers, location: Default::default() });
    }

    fn values(&mut self, values: &[VReg]) -> std::ops::Range<u32> {
        self.machine.block_values.extend(values);
        (self.machine.block_values.len() - values.len()) as u32..self.machine.block_values.len() as u32
    }

    fn instruction(&mut self, known: &mut Vec<VReg>) {
        use Constraint::*;
        let [a, b] = [(); 2].map(|()| known[self.random.usize(..known.len())]);
        let (first, result) = (self.random.usize(..4), self.value(None));
        let (constraints, clobbers) = match self.random.u32(..5) {
            0 => ([Register, Register, Any], RegSet::EMPTY),
            1 => ([Tied, Register, Any], RegSet::EMPTY),
            2 => ([TiedToEither, Register, Any], RegSet::EMPTY),
            3 => ([Tied, Register, Fixed(register(first))], RegSet::EMPTY),
            _ => (
                [Fixed(register(0)), Fixed(register(first)), Fixed(register((first + 1) % 4))],
                RegSet::of_class(RegClass::Int, 4).without(register(0)),
            ),
        };
        self.push(
            &[
                Operand::written(result, constraints[0]),
                Operand::read(a, constraints[1]),
                Operand::read(b, constraints[2]),
            ],
            clobbers,
        );
        known.push(result);
    }

    /// A row of joins, each of which goes through edge blocks to the next and to any other.
    fn function(seed: u64) -> MachineFunction<Opaque> {
        let machine = MachineFunction {
            blocks: Vec::new(),
            insts: Vec::new(),
            operands: Vec::new(),
            block_values: Vec::new(),
            vregs: Vec::new(),
            constants: vec![Opaque],
            widest: [8, 16],
            slots: Vec::new(),
            jump_tables: Vec::new(),
            block_addresses: Vec::new(),
            records: Vec::new(),
            has_second_returns: false,
        };
        let mut generator = Self { random: Rng::with_seed(seed), machine };
        let (joins, phis) = (generator.random.usize(2..7), generator.random.usize(1..9));
        let mut everywhere = vec![generator.value(Some(0)), generator.value(Some(0))];
        for join in 0..joins {
            let params: Vec<VReg> = (0..if join == 0 { 0 } else { phis }).map(|_| generator.value(None)).collect();
            let mut known = [&everywhere[..], &params].concat();
            let is_last = join + 1 == joins;
            let targets = if is_last { vec![] } else { vec![join + 1, generator.random.usize(1..joins)] };
            let start = generator.machine.insts.len() as u32;
            for _ in 0..generator.random.usize(3..12) {
                generator.instruction(&mut known);
            }
            generator.push(&[], RegSet::EMPTY);
            let (params, insts) = (generator.values(&params), start..generator.machine.insts.len() as u32);
            let successors = (1..=targets.len()).map(|arm| BlockId::new(3 * join + arm)).collect();
            let frequency = 1.0 + generator.random.f32() * 8.0;
            generator.machine.blocks.push(MachineBlock { insts, params, successors, frequency, ..Default::default() });
            for target in targets {
                let arguments: Vec<VReg> = (0..phis).map(|_| known[generator.random.usize(..known.len())]).collect();
                let (arguments, start) = (generator.values(&arguments), generator.machine.insts.len() as u32);
                generator.push(&[], RegSet::EMPTY);
                let (successors, frequency) = ([BlockId::new(3 * target)].into_iter().collect(), frequency / 2.0);
                let edge = MachineBlock {
                    insts: start..start + 1,
                    arguments,
                    successors,
                    frequency,
                    is_edge: true,
                    ..Default::default()
                };
                generator.machine.blocks.push(edge);
            }
            if join == 0 {
                everywhere = known;
            }
        }
        let mut machine = generator.machine;
        for index in 0..machine.blocks.len() {
            for successor in machine.blocks[index].successors.clone() {
                machine.blocks[successor.index()].predecessors.push(BlockId::new(index));
            }
        }
        machine
    }
}

#[test]
fn crowded_functions_with_any_flow_pass_the_checker() {
    for seed in 0..3000 {
        let machine = Generator::function(seed);
        for optimizes in [false, true] {
            assert_eq!(check(&machine, REGISTERS, &allocate(&machine, REGISTERS, optimizes)), Ok(()), "seed {seed}");
        }
    }
}

/// How many of 200 allocations the checker rejects once they are spoiled.
fn rejected(spoil: fn(&mut Allocation, &mut Rng)) -> usize {
    let is_rejected = |&seed: &u64| {
        let machine = Generator::function(seed);
        let mut allocation = allocate(&machine, REGISTERS, true);
        spoil(&mut allocation, &mut Rng::with_seed(seed));
        check(&machine, REGISTERS, &allocation).is_err()
    };
    (0..200).filter(is_rejected).count()
}

/// Some changes do no harm, as to a move for a phi that nothing uses.
#[test]
fn the_checker_rejects_spoiled_allocations() {
    assert!(rejected(|allocation, random| _ = allocation.edits.remove(random.usize(..allocation.edits.len()))) > 100);
    let in_another_register = rejected(|allocation, random| {
        let location = random.choice(allocation.locations.iter_mut()).unwrap();
        *location = Location::Register(register(location.register().map_or(0, |old| (old.number() + 1) % 6)));
    });
    assert!(in_another_register > 150);
    let copied_in_part = rejected(|allocation, _| {
        for (_, edit) in &mut allocation.edits {
            if let Edit::Move { bytes, .. } = edit {
                *bytes = 4;
            }
        }
    });
    assert!(copied_in_part > 190);
}

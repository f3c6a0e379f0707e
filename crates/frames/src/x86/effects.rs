//! The registers and the stack memory that an instruction touches, derived from iced-x86's tables.

use std::cell::RefCell;

use iced_x86::{Code, FlowControl, Instruction, InstructionInfo, InstructionInfoFactory, Mnemonic, OpAccess, OpKind};
use iced_x86::{Register, UsedMemory};
use smallvec::SmallVec;

use super::{GENERAL, Place, Places, R11, RAX, RBP, RCX, RSP, place_of};

#[derive(Clone, Debug, Default)]
pub struct Effects {
    /// Registers whose values matter, those in addresses included. A partial or conditional write is also a read.
    pub reads: Places,
    pub writes: Places,
    /// Those of `reads` that do more than serve as the base of one of `accesses`. This is how an address escapes.
    pub values: Places,
    /// Every access whose base is rsp or rbp.
    pub accesses: SmallVec<[Access; 1]>,
    /// It hands all registers to the kernel or a debugger.
    pub is_barrier: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub base: Place,
    pub displacement: i32,
    /// `None` if it may reach anywhere: it is indexed, or has no fixed size.
    pub size: Option<u16>,
    pub loads: bool,
    pub stores: bool,
}

/// A copy of 64 bits with no other effect than on rsp, which can be deleted or replaced.
#[derive(Clone, Copy, Debug)]
pub struct Move {
    pub to: Side,
    pub from: Side,
}

#[derive(Clone, Copy, Debug)]
pub enum Side {
    Register(Place),
    Memory(Access),
}

pub(super) fn with_info<T>(instruction: &Instruction, look: impl FnOnce(&InstructionInfo) -> T) -> T {
    thread_local!(static FACTORY: RefCell<InstructionInfoFactory> = RefCell::new(InstructionInfoFactory::new()));
    FACTORY.with_borrow_mut(|factory| look(factory.info(instruction)))
}

/// Whether the old value of `register` matters, and whether it may change.
pub(super) fn register_use(instruction: &Instruction, register: Register, access: OpAccess) -> (bool, bool) {
    // A search of zero leaves its destination alone, and older processors run the counts as searches.
    let may_keep = matches!(instruction.mnemonic(), Mnemonic::Bsf | Mnemonic::Bsr | Mnemonic::Tzcnt | Mnemonic::Lzcnt);
    match access {
        OpAccess::None | OpAccess::NoMemAccess => (false, false),
        OpAccess::Read | OpAccess::CondRead => (true, false),
        OpAccess::Write => (register.size() < 4 || may_keep, true),
        _ => (true, true),
    }
}

impl Effects {
    pub fn of(instruction: &Instruction) -> Self {
        let mut effects = Self::default();
        with_info(instruction, |info| {
            let mut read_counts = [0_i8; 16];
            for used in info.used_registers() {
                let Some(place) = place_of(used.register()) else { continue };
                let (reads, writes) = register_use(instruction, used.register(), used.access());
                read_counts[place] += i8::from(reads);
                effects.writes.set(place, writes || effects.writes.has(place));
            }
            effects.reads = (0..16).filter(|&place| read_counts[place] > 0).collect();
            effects.accesses.extend(info.used_memory().iter().filter_map(|used| Access::of(instruction, used)));
            effects.accesses.iter().for_each(|access| read_counts[access.base] -= 1);
            effects.values = (0..16).filter(|&place| read_counts[place] > 0).collect();
            // The tables list a register once where it has two roles.
            for operand in 0..instruction.op_count() {
                let register = match instruction.op_kind(operand) {
                    OpKind::Register => instruction.op_register(operand),
                    OpKind::Memory => instruction.memory_index(),
                    _ => continue,
                };
                effects.values |= place_of(register).into_iter().collect::<Places>() & effects.reads;
            }
        });
        effects.is_barrier = match instruction.flow_control() {
            FlowControl::Interrupt => true,
            FlowControl::Call => !instruction.is_call_near(),
            _ => instruction.is_privileged(),
        };
        if effects.is_barrier {
            effects.reads |= GENERAL;
            effects.writes |= Places::of(&[RAX, RCX, R11]);
        }
        effects
    }

    pub fn as_move(&self, instruction: &Instruction) -> Option<Move> {
        let memory = || self.accesses.first().filter(|access| access.size == Some(8)).copied().map(Side::Memory);
        let operand = |index| match instruction.op_kind(index) {
            OpKind::Register => {
                place_of(instruction.op_register(index)).filter(|&place| place != RSP).map(Side::Register)
            }
            _ => memory(),
        };
        let (to, from) = match instruction.code() {
            Code::Mov_r64_rm64 | Code::Mov_rm64_r64 => (operand(0)?, operand(1)?),
            Code::Push_r64 => (memory()?, operand(0)?),
            Code::Pop_r64 => (operand(0)?, memory()?),
            Code::Leaveq => (Side::Register(RBP), memory()?),
            _ => return None,
        };
        Some(Move { to, from })
    }
}

/// Whether a store may leave some of its bytes as they were: it is masked, or an image of the processor's state.
fn leaves_gaps(instruction: &Instruction, size: u16) -> bool {
    use Mnemonic::{Vmaskmovpd, Vmaskmovps, Vpmaskmovd, Vpmaskmovq};
    matches!(instruction.mnemonic(), Vmaskmovpd | Vmaskmovps | Vpmaskmovd | Vpmaskmovq)
        || instruction.has_op_mask()
        || !size.is_power_of_two()
        || size > 64
}

impl Access {
    fn of(instruction: &Instruction, used: &UsedMemory) -> Option<Self> {
        let base = match used.base() {
            Register::RSP => RSP,
            Register::RBP => RBP,
            _ => return None,
        };
        let size = used.memory_size().size() as u16;
        let (loads, stores) = match used.access() {
            OpAccess::None | OpAccess::NoMemAccess => return None,
            OpAccess::Read | OpAccess::CondRead => (true, false),
            OpAccess::Write => (leaves_gaps(instruction, size), true),
            _ => (true, true),
        };
        let is_bit_string =
            matches!(instruction.mnemonic(), Mnemonic::Bt | Mnemonic::Btc | Mnemonic::Btr | Mnemonic::Bts)
                && instruction.op1_kind() == OpKind::Register;

        let is_bounded = size != 0
            && used.index() == Register::None
            && !matches!(used.segment(), Register::FS | Register::GS)
            && !is_bit_string;
        Some(Self { base, displacement: used.displacement() as i32, size: is_bounded.then_some(size), loads, stores })
    }
}

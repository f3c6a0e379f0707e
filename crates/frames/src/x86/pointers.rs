//! Following rsp and rbp through instructions.

use iced_x86::{Code, Instruction, Mnemonic, OpKind, Register};

use super::{Access, Effects, Place, Places, RBP, RSP, place_of};

/// Where rsp and rbp point, as offsets from the return address. `None` is anywhere; for rbp, that is ordinary data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pointers {
    pub rsp: Option<i32>,
    pub rbp: Option<i32>,
}

/// Larger offsets are treated as unknown, so that sums of a few cannot overflow.
const FARTHEST: i64 = 1 << 28;

fn offset(base: Option<i32>, distance: i64) -> Option<i32> {
    Some(i64::from(base?) + distance).filter(|sum| sum.abs() < FARTHEST).map(|sum| sum as i32)
}

impl Pointers {
    pub const ENTRY: Self = Self { rsp: Some(0), rbp: None };

    pub fn get(self, register: Place) -> Option<i32> {
        match register {
            RSP => self.rsp,
            RBP => self.rbp,
            _ => None,
        }
    }

    pub fn is_frame_address(self, register: Place) -> bool {
        self.frame_addresses().has(register)
    }

    pub fn frame_addresses(self) -> Places {
        if self.rbp.is_some() { Places::of(&[RSP, RBP]) } else { Places::one(RSP) }
    }

    /// From the state after a call: the unwinder has popped its arguments.
    pub fn at_landing_pad(self, pushed_arguments: u16) -> Self {
        Self { rsp: offset(self.rsp, pushed_arguments.into()), ..self }
    }

    /// The bytes of the frame that an access covers, if they are known.
    pub fn extent(self, access: &Access) -> Option<std::ops::Range<i32>> {
        let start = offset(self.get(access.base), access.displacement.into())?;
        Some(start..start + i32::from(access.size?))
    }

    /// Where the base and displacement of the memory operand point.
    pub fn operand(self, instruction: &Instruction) -> Option<i32> {
        let base = Some(instruction.memory_base()).filter(|base| base.is_gpr64()).and_then(place_of)?;
        offset(self.get(base), instruction.memory_displacement64() as i64)
    }

    /// For an instruction that only sets a register to a known address in the frame: that register and address.
    pub fn assignment(self, instruction: &Instruction) -> Option<(Place, i32)> {
        let target = Some(instruction.op0_register()).filter(|register| register.is_gpr64()).and_then(place_of)?;
        let address = match (instruction.mnemonic(), instruction.op1_kind()) {
            (Mnemonic::Mov, OpKind::Register) => self.get(place_of(instruction.op1_register())?),
            (Mnemonic::Lea, _) if instruction.memory_index() == Register::None => self.operand(instruction),
            (Mnemonic::Add | Mnemonic::Sub, OpKind::Immediate8to64 | OpKind::Immediate32to64) if target == RSP => {
                let sign = if instruction.mnemonic() == Mnemonic::Add { 1 } else { -1 };
                offset(self.rsp, sign * instruction.immediate(1) as i64)
            }
            _ => None,
        };
        Some((target, address?))
    }

    /// The state after an instruction, or after the return from a call. rbp is followed only if it is the function's
    /// frame pointer.
    pub fn after(self, instruction: &Instruction, effects: &Effects, has_frame_pointer: bool) -> Self {
        match self.assignment(instruction) {
            Some((RSP, address)) => return Self { rsp: Some(address), ..self },
            Some((RBP, address)) if has_frame_pointer => return Self { rbp: Some(address), ..self },
            _ => {}
        }
        let rbp = self.rbp.filter(|_| !effects.writes.has(RBP));
        let pops_rsp = instruction.mnemonic() == Mnemonic::Pop && place_of(instruction.op0_register()) == Some(RSP);
        let rsp = match instruction.stack_pointer_increment() {
            _ if instruction.is_call_near() || instruction.is_call_near_indirect() => self.rsp,
            _ if instruction.code() == Code::Leaveq => offset(self.rbp, 8),
            0 => self.rsp.filter(|_| !effects.writes.has(RSP)),
            _ if pops_rsp => None,
            increment => offset(self.rsp, increment.into()),
        };
        Self { rsp, rbp }
    }

    /// Whether the instruction puts an address of the frame where it is not followed, or reaches an unknown part of it.
    pub fn escapes(self, instruction: &Instruction, effects: &Effects, has_frame_pointer: bool) -> bool {
        if self.assignment(instruction).is_some_and(|(target, _)| target == RSP || target == RBP && has_frame_pointer) {
            return false;
        }
        let is_operand = |place| {
            (0..instruction.op_count()).any(|operand| match instruction.op_kind(operand) {
                OpKind::Register => place_of(instruction.op_register(operand)) == Some(place),
                OpKind::Memory => {
                    !instruction.memory_base().is_gpr64() && place_of(instruction.memory_base()) == Some(place)
                }
                _ => false,
            })
        };
        let is_value = |place| effects.values.has(place) && (!instruction.is_stack_instruction() || is_operand(place));
        [RSP, RBP].into_iter().any(|place| self.is_frame_address(place) && is_value(place))
            || effects.accesses.iter().any(|access| self.is_frame_address(access.base) && self.extent(access).is_none())
    }
}

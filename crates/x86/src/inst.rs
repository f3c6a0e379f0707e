//! The payload of a machine instruction: one of iced's forms or a short fixed sequence, and where its operands go.

use iced_x86::Code;
use sloyd_codegen::compiled::Referent;
use sloyd_codegen::mir::{FrameObject, PReg};
use sloyd_ir::{Predicate, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Size {
    S8,
    S16,
    S32,
    S64,
}

impl Size {
    /// Of an integer of up to 64 bits, or a pointer.
    pub fn of(ty: Type) -> Self {
        match ty.int_width() {
            Some(..=8) => Self::S8,
            Some(..=16) => Self::S16,
            Some(..=32) => Self::S32,
            _ => Self::S64,
        }
    }

    /// The size in which it is computed where the upper bits do not matter, so that no register is written in part.
    pub fn full(self) -> Self {
        self.max(Self::S32)
    }

    pub fn bits(self) -> u32 {
        8 << self as u32
    }
}

/// A test of the flags. The first sixteen have their numbers in instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[rustfmt::skip]
pub enum Cond {
    O, No, B, Ae, E, Ne, Be, A, S, Ns, P, Np, L, Ge, Le, G,
    /// `E` and `Np`.
    FloatEqual,
    /// `Ne` or `P`.
    FloatUnequal,
}

impl Cond {
    #[rustfmt::skip]
    pub const ALL: [Self; 18] = {
        use Cond::*;
        [O, No, B, Ae, E, Ne, Be, A, S, Ns, P, Np, L, Ge, Le, G, FloatEqual, FloatUnequal]
    };

    pub fn inverse(self) -> Self {
        Self::ALL[self as usize ^ 1]
    }

    /// For an integer predicate, after `cmp`.
    pub fn of(predicate: Predicate) -> Self {
        match predicate {
            Predicate::Eq => Self::E,
            Predicate::Ne => Self::Ne,
            Predicate::Ugt => Self::A,
            Predicate::Uge => Self::Ae,
            Predicate::Ult => Self::B,
            Predicate::Ule => Self::Be,
            Predicate::Sgt => Self::G,
            Predicate::Sge => Self::Ge,
            Predicate::Slt => Self::L,
            Predicate::Sle => Self::Le,
            _ => unreachable!("{predicate} compares floats"),
        }
    }

    /// The instruction that sets a byte by one of the sixteen.
    pub fn set(self) -> Code {
        Code::try_from(Code::Seto_rm8 as usize + self as usize).expect("they are in this order")
    }

    /// The 32-bit instruction that moves on one of the sixteen.
    pub fn cmov(self) -> Code {
        Code::try_from(Code::Cmovo_r32_rm32 as usize + 3 * self as usize)
            .expect("they are in this order, in three sizes")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Plain(Code),
    Locked(Code),
    /// No bytes: it only defines or uses registers.
    Nothing,
    /// Gives its register the immediate, and keeps the flags if they are needed.
    Constant,
    /// Clears a vector register, or sets all its bits.
    VectorZero,
    VectorOnes {
        is_wide: bool,
    },
    /// The second vector register goes to the first, if the condition holds.
    MoveVectorIf(Cond),
    /// `rep movsb`
    CopyBytes,
    /// `maskmovdqu`, which stores at `rdi`.
    StoreMaskedBytes,
    /// Lowers the stack pointer to its register, and touches each page on the way.
    ProbeDown,
    /// The call of `__tls_get_addr` for the symbol of its address, in the form that linkers know.
    TlsCall,
    Call(CallKind),
    /// An index into [`Tables::assembly`](crate::select::Tables::assembly).
    Assembly(u32),

    Jump,
    /// To the first successor if the condition holds, and otherwise to the second.
    Branch(Cond),
    /// `is_tracked` is whether the target starts with `endbr64`.
    JumpIndirect {
        is_tracked: bool,
    },
    TailCall {
        passes_ymm: bool,
    },
    Return {
        passes_ymm: bool,
    },
    Unreachable,
}

/// The target is the first slot, or if there is none, the symbol of the address. A call that ends its block goes on to the
/// first successor and unwinds to the second, with the actions that the immediate names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CallKind {
    pub may_unwind: bool,
    pub passes_ymm: bool,
    pub returns_twice: bool,
    pub is_tracked: bool,
    pub may_merge: bool,
}

/// What stands in one of an instruction's places for operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    None,
    /// An index into the instruction's register operands.
    Operand(u8),
    Memory,
    Immediate,
    /// A register that is never allocated.
    Physical(PReg),
    /// A place on the x87 stack.
    St(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Segment {
    None,
    Fs,
    Gs,
}

/// Registers are `R`: virtual ones while selecting, and then indices into the instruction's operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Base<R> {
    None,
    Register(R),
    Physical(PReg),
    Frame(FrameObject),
    /// The arguments of the next call.
    Outgoing,
    /// Just above those, where the latest dynamic `alloca` lies.
    Dynamic,
    /// An index into [`Tables::symbols`](crate::select::Tables::symbols).
    Symbol(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address<R> {
    pub base: Base<R>,
    pub index: Option<R>,
    pub scale: u8,
    pub segment: Segment,
    pub displacement: i32,
    /// Whether it is that of a constant in the pool.
    pub is_pooled: bool,
}

impl<R> Address<R> {
    pub const fn at(base: Base<R>) -> Self {
        Self { base, index: None, scale: 1, segment: Segment::None, displacement: 0, is_pooled: false }
    }

    /// Selection leaves room in every displacement for the parts of an object.
    pub fn plus(self, bytes: u64) -> Self {
        Self { displacement: self.displacement.wrapping_add(bytes as i32), ..self }
    }
}

/// How an instruction names a symbol. The numbers are ELF's types of relocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reference {
    Relative = 2,
    Call = 4,
    Absolute = 11,
    GeneralDynamic = 19,
    LocalDynamic = 20,
    ModuleOffset = 21,
    InitialExec = 22,
    LocalExec = 23,
    GotCall = 41,
    GotLoad = 42,
}

impl Reference {
    /// Whether it counts from the instruction's end, and so allows no register beside it.
    pub fn is_relative(self) -> bool {
        !matches!(self, Self::Absolute | Self::ModuleOffset | Self::LocalExec)
    }
}

pub type Symbol = (Referent, Reference);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    pub op: Op,
    pub slots: [Slot; 4],
    pub address: Address<u8>,
    pub immediate: i64,
}

impl Inst {
    pub const fn bare(op: Op) -> Self {
        Self { op, slots: [Slot::None; 4], address: Address::at(Base::None), immediate: 0 }
    }
}

//! The System V calling convention and its kin, on IR that a front end has already fitted to them.

use sloyd_codegen::mir::{PReg, RegSet};
use sloyd_codegen::select::{I128, Part, parts_of};
use sloyd_ir::{AttrKind, AttrSet, CallingConv, Context, FloatFormat, Function, Global, Type};
use smallvec::SmallVec;

use crate::registers::*;

pub const X87: Type = Type::float(FloatFormat::X87);

pub const INT_ARGUMENTS: [PReg; 6] = [RDI, RSI, RDX, RCX, R8, R9];
pub const VECTOR_ARGUMENTS: usize = 8;
/// With the largest frame below them, they are still within reach of a displacement.
const MAX_STACK_ARGUMENTS: u64 = 1 << 28;
const INT_RESULTS: [PReg; 3] = [RAX, RDX, RCX];

const C_SAVED: RegSet = RegSet::of(&[RBX, RBP, R12, R13, R14, R15]);

/// They all pass arguments and results alike, and differ in the registers that a callee keeps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Convention {
    C,
    Cold,
    PreserveMost,
    PreserveAll,
}

impl Convention {
    pub fn of(convention: CallingConv) -> Result<Self, String> {
        match convention.name() {
            Some("ccc" | "fastcc" | "x86_64_sysvcc") => Ok(Self::C),
            Some("coldcc") => Ok(Self::Cold),
            Some("preserve_mostcc") => Ok(Self::PreserveMost),
            Some("preserve_allcc") => Ok(Self::PreserveAll),
            Some(name) => Err(format!("the calling convention {name}")),
            None => Err(format!("the calling convention cc {}", convention.0)),
        }
    }

    /// What a callee keeps, unless its result is there.
    pub fn promised(self) -> RegSet {
        match self {
            Self::C => C_SAVED,
            Self::Cold => ALL.without(RAX),
            Self::PreserveMost => GPRS.without(R11),
            Self::PreserveAll => ALL.without(R11),
        }
    }

    /// What a caller counts on. That is less: the dynamic linker's stubs take `r10`, and `vzeroupper` half of each vector.
    pub fn relied_on(self) -> RegSet {
        match self {
            Self::C | Self::Cold => C_SAVED,
            Self::PreserveMost | Self::PreserveAll => GPRS.difference(RegSet::of(&[RAX, R10, R11])),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Location {
    Register(PReg),
    /// So many bytes into the arguments on the stack.
    Stack(u32),
    /// A result on the x87 stack, the first on top.
    X87,
}

pub type Locations = SmallVec<[(Part, Location); 2]>;

pub enum Argument {
    Parts(Locations),
    /// A copy on the stack of what the pointer points to.
    ByValue {
        offset: u32,
        size: u64,
    },
}

pub fn is_ymm(cx: &Context, ty: Type) -> bool {
    ty.is_vector() && cx.bit_size(ty).is_some_and(|size| size.min > 128)
}

/// Finds the places of arguments, one after another.
pub struct Assigner {
    pub gprs: usize,
    pub vectors: usize,
    pub stack_size: u64,
    pub stack_align: u64,
    pub passes_ymm: bool,
    is_variadic: bool,
}

impl Assigner {
    pub fn new(is_variadic: bool) -> Self {
        Self { gprs: 0, vectors: 0, stack_size: 0, stack_align: 16, passes_ymm: false, is_variadic }
    }

    fn on_stack(&mut self, size: u64, align: u64) -> u32 {
        let offset = self.stack_size.next_multiple_of(align);
        self.stack_size = offset + size.next_multiple_of(8);
        self.stack_align = self.stack_align.max(align);
        offset as u32
    }

    /// `attrs` are those of the call, and of the callee.
    pub fn assign(&mut self, cx: &Context, ty: Type, attrs: [AttrSet; 2]) -> Result<Argument, String> {
        use AttrKind::*;
        const REFUSED: [AttrKind; 5] = [InAlloca, Preallocated, SwiftSelf, SwiftAsync, SwiftError];
        let mut is_chain = false;
        for set in attrs {
            if !cx.has_any_attr(set, [ByVal, Nest, InAlloca, Preallocated, SwiftSelf, SwiftAsync, SwiftError]) {
                continue;
            }
            if let Some(kind) = REFUSED.into_iter().find(|&kind| cx.has_attr(set, kind)) {
                return Err(format!("an argument that is {}", kind.name()));
            }
            if let Some(copied) = cx.type_attr(set, ByVal) {
                let size = cx.alloc_size(copied).map_or(0, |size| size.min);
                let stated = cx.int_attr(set, StackAlignment).or(cx.align_attr(set).map(|align| align.bytes()));
                let align = stated.or(cx.abi_align(copied).map(|align| align.bytes())).unwrap_or(8);
                if size.saturating_add(self.stack_size.next_multiple_of(align)) > MAX_STACK_ARGUMENTS {
                    return Err("arguments of more than 256 MiB".into());
                }
                return Ok(Argument::ByValue { offset: self.on_stack(size.max(8), align.max(8)), size });
            }
            is_chain = true;
        }
        let mut locations = Locations::new();
        // Where the high half of an `i128` goes, if the low half is on the stack. Within an aggregate, the halves may part.
        let mut high_half = None;
        for part in parts_of(cx, ty) {
            let location = if is_chain {
                Location::Register(R10)
            } else if let Some(offset) = high_half.take() {
                Location::Stack(offset)
            } else if ty == I128 && part.offset == 0 && self.gprs + 2 > INT_ARGUMENTS.len() {
                let offset = self.on_stack(16, 16);
                high_half = Some(offset + 8);
                Location::Stack(offset)
            } else {
                self.assign_part(cx, part.ty)
            };
            locations.push((part, location));
        }
        Ok(Argument::Parts(locations))
    }

    fn assign_part(&mut self, cx: &Context, ty: Type) -> Location {
        if ty.is_int() || ty.is_ptr() {
            let Some(&register) = INT_ARGUMENTS.get(self.gprs) else { return Location::Stack(self.on_stack(8, 8)) };
            self.gprs += 1;
            return Location::Register(register);
        }
        let is_ymm = is_ymm(cx, ty);
        if ty != X87 && self.vectors < VECTOR_ARGUMENTS && !(is_ymm && self.is_variadic) {
            self.vectors += 1;
            self.passes_ymm |= is_ymm;
            return Location::Register(xmm(self.vectors - 1));
        }
        let size = match ty.float_format() {
            Some(format) if format.bits() <= 64 => 8,
            _ if is_ymm => 32,
            _ => 16,
        };
        Location::Stack(self.on_stack(size, size))
    }
}

/// None if the parts do not all fit in registers.
pub fn result_locations(parts: impl IntoIterator<Item = Part>) -> Option<Locations> {
    let (mut gprs, mut vectors, mut stacked) = (INT_RESULTS.into_iter(), 0, 0);
    let mut locations = Locations::new();
    for part in parts {
        let is_plain_float = part.ty == Type::FLOAT || part.ty == Type::DOUBLE;
        let location = if part.ty.is_int() || part.ty.is_ptr() {
            Location::Register(gprs.next()?)
        } else if part.ty == X87 || is_plain_float && vectors >= 2 {
            stacked += 1;
            Location::X87
        } else {
            vectors += 1;
            Location::Register(xmm(vectors - 1))
        };
        let limit = if part.ty == Type::float(FloatFormat::Quad) { 2 } else { 4 };
        if stacked > 2 || vectors > limit {
            return None;
        }
        locations.push((part, location));
    }
    Some(locations)
}

/// Whether a function takes or passes a vector that AVX-512 has one register for, and that would here be split.
pub fn passes_zmm(function: Function<'_>) -> bool {
    let cx = function.cx;
    // Both sides of a call that stays in the module split it alike.
    let is_private = |global: &Global| {
        global.linkage.is_local() && global.as_function().is_some_and(|header| header.convention == CallingConv::FAST)
    };
    let own = function.signature();
    if !is_private(function.global()) && own.params.iter().chain([&own.result]).any(|&ty| holds_zmm(cx, ty)) {
        return true;
    }
    function.all_insts().any(|inst| {
        let Some(call) = function.call(inst).filter(|call| !call.is_reserved()) else { return false };
        if call.direct_callee().is_some_and(|callee| is_private(cx.global(callee))) {
            return false;
        }
        holds_zmm(cx, function[inst].ty) || call.args.iter().any(|&arg| holds_zmm(cx, function.type_of(arg)))
    })
}

fn holds_zmm(cx: &Context, ty: Type) -> bool {
    let mut holds = ty.is_vector() && cx.bit_size(ty).is_some_and(|size| size.min > 256);
    if ty.is_aggregate() {
        cx.for_each_subtype(ty, |member| holds |= holds_zmm(cx, member));
    }
    holds
}

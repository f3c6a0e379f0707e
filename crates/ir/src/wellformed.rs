//! What the verifier takes for granted of types and constants, for whoever makes them from untrusted input.

use rustc_hash::FxHashMap;

use crate::{Const, ConstKind, Context, Lanes, Opcode, POISON_LANE, Type, TypeKind};

/// How deeply types, constants and metadata may be written inside one another.
pub const MAX_NESTING: u32 = 256;

/// The longest vector whose lanes are ever listed one by one where the input does not list them.
const MAX_LISTED_LANES: u32 = 1 << 20;

impl Context {
    /// Checks that the types directly inside `ty` may stand there.
    pub fn check_type(&self, ty: Type) -> Result<(), &'static str> {
        let is_element = |ty| self.is_element(ty);
        let (is_valid, cause) = match self.type_kind(ty) {
            TypeKind::Vector(_, Lanes { count: 0, .. }) => (false, "a vector must have from 1 to 2^32 - 1 elements"),
            TypeKind::Vector(lane, _) => {
                // The one target extension type that LLVM lets be a vector's element.
                let is_test_type = matches!(self.type_kind(lane), TypeKind::Target(target)
                    if self.bytes(target.name) == b"llvm.test.vectorelement");
                (
                    lane.is_int() || lane.is_float() || lane.is_ptr() || lane.is_byte() || is_test_type,
                    "a vector's elements must be numbers or pointers",
                )
            }
            TypeKind::Array(element, _) => {
                (is_element(element) && element != Type::X86_AMX, "an array cannot have elements of this type")
            }
            TypeKind::Struct(structure) => {
                (structure.fields.iter().copied().all(is_element), "a struct cannot have a field of this type")
            }
            TypeKind::Function(function)
                if function.result != Type::TOKEN && function.result != Type::VOID && !is_element(function.result) =>
            {
                (false, "a function cannot return this type")
            }
            TypeKind::Function(function) => (
                function.params.iter().all(|&param| param.is_first_class() && param != Type::LABEL),
                "a parameter cannot have this type",
            ),
            TypeKind::Target(target) => {
                let given = (target.types.len(), target.ints.len());
                match self.bytes(target.name) {
                    b"aarch64.svcount" => (given == (0, 0), "this target type takes no parameters"),
                    b"riscv.vector.tuple" => (given == (1, 1), "this target type takes one type and one integer"),
                    b"amdgcn.named.barrier" => (given == (0, 1), "this target type takes one integer"),
                    _ => return Ok(()),
                }
            }
            _ => return Ok(()),
        };
        if is_valid { Ok(()) } else { Err(cause) }
    }

    /// Whether a type is at most [`MAX_NESTING`] deep, which one that contains itself is not. `depths` is a cache.
    pub fn is_shallow(&self, ty: Type, depths: &mut FxHashMap<Type, u32>) -> bool {
        self.depth(ty, 0, depths).is_some()
    }

    fn depth(&self, ty: Type, above: u32, known: &mut FxHashMap<Type, u32>) -> Option<u32> {
        if ty.is_primitive() {
            return Some(0);
        }
        let mut deepest = known.get(&ty).copied();
        if deepest.is_none() && above < MAX_NESTING {
            deepest = Some(1);
            self.for_each_subtype(ty, |inner| {
                deepest = deepest.and_then(|so_far| Some(so_far.max(self.depth(inner, above + 1, known)? + 1)))
            });
            known.insert(ty, deepest?);
        }
        deepest.filter(|deepest| above + deepest <= MAX_NESTING)
    }

    /// Whether there are constants of this type, `undef` and `poison` at least.
    pub fn has_constants(&self, ty: Type) -> bool {
        ty.is_first_class() && ty != Type::LABEL && ty != Type::METADATA
    }

    /// Whether a struct can have a field of this type.
    pub fn is_element(&self, ty: Type) -> bool {
        self.has_constants(ty) && ty != Type::TOKEN
    }

    /// Whether a global variable can hold this type.
    pub fn fits_variable(&self, ty: Type) -> bool {
        self.is_element(ty) && ty != Type::X86_AMX
    }

    /// The type of a shuffle of two `operand`s and the lanes that the constant `mask` picks, if it is a mask for them.
    pub fn shuffle_mask(&self, operand: Type, mask: Const) -> Option<(Type, Vec<u32>)> {
        let ((element, inputs), (Type::I32, outputs)) =
            (self.as_vector(operand)?, self.as_vector(self.const_type(mask))?)
        else {
            return None;
        };
        let is_uniform = self.is_zero(mask) || self.is_undef_or_poison(mask);
        if inputs.scalable != outputs.scalable || outputs.scalable && !is_uniform || outputs.count > MAX_LISTED_LANES {
            return None;
        }
        let lane = |index: u32| match self.const_kind(self.element(mask, index.into())?) {
            ConstKind::Int(lane) => (lane.low_u64() < 2 * u64::from(inputs.count)).then(|| lane.low_u64() as u32),
            ConstKind::Undef | ConstKind::Poison => Some(POISON_LANE),
            _ => None,
        };
        let picked = (0..outputs.count).map(lane).collect::<Option<_>>()?;
        Some((self.vector_type(element, Lanes { count: outputs.count, ..inputs }), picked))
    }

    /// A binary or vector operation on constants, if they fit it. A shuffle's third operand is its mask.
    pub fn checked_const_expr(&self, opcode: Opcode, flags: crate::Flags, operands: &[Const]) -> Option<Const> {
        let ty = |constant| self.const_type(constant);
        Some(match (opcode, operands) {
            (Opcode::Add | Opcode::Sub | Opcode::Xor, &[a, b])
                if ty(a) == ty(b) && self.scalar_type(ty(a)).is_int() =>
            {
                self.const_binary(opcode, flags, a, b)
            }
            (Opcode::ExtractElement, &[vector, index]) if ty(vector).is_vector() && ty(index).is_int() => {
                self.const_extract_element(vector, index)
            }
            (Opcode::InsertElement, &[vector, element, index]) => {
                let (lane, lanes) = self.as_vector(ty(vector))?;
                let fits = lane == ty(element) && ty(index).is_int() && lanes.count <= MAX_LISTED_LANES;
                fits.then(|| self.const_insert_element(vector, element, index))?
            }
            (Opcode::ShuffleVector, &[left, right, mask]) if ty(left) == ty(right) => {
                self.const_shuffle(left, right, &self.shuffle_mask(ty(left), mask)?.1)
            }
            _ => return None,
        })
    }

    /// `ptrauth` of a pointer, an `i32` key and, optionally, an `i64` discriminator and two more pointers.
    pub fn checked_ptr_auth(&self, given: &[Const]) -> Option<Const> {
        let null = self.zero(Type::PTR);
        let mut parts = [null, null, self.zero(Type::I64), null, null];
        parts.get_mut(..given.len())?.copy_from_slice(given);
        let is_int = |index: usize, width| self.as_int(parts[index]).is_some_and(|value| value.width() == width);
        let pointers = [0, 3, 4].iter().all(|&index| self.const_type(parts[index]).is_ptr());
        (pointers && is_int(1, 32) && is_int(2, 64)).then(|| self.ptr_auth(parts))
    }
}

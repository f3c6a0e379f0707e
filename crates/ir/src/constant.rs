//! Constants. Small integers, null pointers and addresses of globals are encoded in the handle; the rest are interned.
//!
//! Each constant has one form: the constructors turn an array of zeros into `Zero`, a vector of equal lanes into
//! `Splat`, and so on. So equal constants have equal handles.

use crate::value::{INDEX_BITS, INDEX_MASK};
use crate::{ConstExpr, Context, Float, GlobalId, Int, Symbol, Type, TypeKind};

/// A constant of any type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Const(pub(crate) u32);

const INTERNED: u32 = 4;
/// A global in address space 0.
const GLOBAL: u32 = 5;
/// An index into `SMALL_WIDTHS`, above a signed value of `SMALL_BITS` bits.
const SMALL_INT: u32 = 6;
/// A null pointer, by address space.
const NULL: u32 = 7;

const SMALL_BITS: u32 = 26;
const SMALL_WIDTHS: [u32; 8] = [1, 8, 16, 32, 64, 0, 0, 0];

impl Const {
    pub const FALSE: Self = Self::new(SMALL_INT, 0);
    pub const TRUE: Self = Self::new(SMALL_INT, (1 << SMALL_BITS) - 1);

    const fn new(tag: u32, payload: u32) -> Self {
        Self(tag << INDEX_BITS | payload)
    }

    #[inline]
    const fn tag(self) -> u32 {
        self.0 >> INDEX_BITS
    }

    #[inline]
    const fn payload(self) -> u32 {
        self.0 & INDEX_MASK
    }

    pub const fn bool(value: bool) -> Self {
        if value { Self::TRUE } else { Self::FALSE }
    }

    /// `value` must be sign-extended from `width`.
    #[inline]
    fn small(width: u32, value: i64) -> Option<Self> {
        let code = match width {
            1 => 0,
            8 => 1,
            16 => 2,
            32 => 3,
            64 => 4,
            _ => return None,
        };
        let fits = (-1 << (SMALL_BITS - 1)..1 << (SMALL_BITS - 1)).contains(&value);
        fits.then(|| Self::new(SMALL_INT, code << SMALL_BITS | value as u32 & ((1 << SMALL_BITS) - 1)))
    }

    /// The global whose address it is, if that lies in address space 0.
    #[inline]
    pub(crate) fn as_plain_global(self) -> Option<GlobalId> {
        (self.tag() == GLOBAL).then(|| GlobalId(self.payload()))
    }

    /// The width and signed value of an integer that the handle holds itself: a shortcut that needs no context.
    #[inline]
    pub fn as_small_int(self) -> Option<(u32, i64)> {
        let value = (self.0 << (32 - SMALL_BITS)) as i32 >> (32 - SMALL_BITS);
        (self.tag() == SMALL_INT).then(|| (SMALL_WIDTHS[(self.payload() >> SMALL_BITS) as usize], value.into()))
    }

    /// Whether it has no type or constant inside it: a shortcut for walks, which may say no to a simple constant.
    #[inline]
    pub fn is_inline(self) -> bool {
        self.tag() != INTERNED
    }
}

/// Names a block from outside its function. The function's body maps it to a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlockToken(pub Symbol);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct InlineAsm {
    pub function_type: Type,
    pub text: Symbol,
    pub constraints: Symbol,
    pub side_effects: bool,
    pub align_stack: bool,
    pub intel_dialect: bool,
    pub can_unwind: bool,
}

#[derive(PartialEq, Eq, Hash)]
pub(crate) struct ConstEntry {
    ty: Type,
    data: ConstData,
}

#[derive(PartialEq, Eq, Hash)]
pub(crate) enum ConstData {
    Int(Int),
    Float(Box<Float>),
    Zero,
    Undef,
    Poison,
    Aggregate(Box<[Const]>),
    Bytes(Box<[u8]>),
    Splat(Const),
    Global(GlobalId),
    BlockAddress(GlobalId, BlockToken),
    DsoLocalEquivalent(GlobalId),
    NoCfi(GlobalId),
    PtrAuth([Const; 5]),
    Expr(Box<ConstExpr>),
    InlineAsm(InlineAsm),
}

/// A constant taken apart.
#[derive(Clone, Debug)]
pub enum ConstKind<'a> {
    /// A scalar integer.
    Int(Int),
    /// A scalar float.
    Float(Float),
    /// `null`, `none` or `zeroinitializer`. Never of a scalar integer or float type.
    Zero,
    Undef,
    Poison,
    /// The elements of a struct, an array or a fixed vector.
    Aggregate(&'a [Const]),
    /// An array of `i8`.
    Bytes(&'a [u8]),
    /// A vector whose lanes are all this constant, which is not zero, undef or poison.
    Splat(Const),
    /// The address of a global.
    Global(GlobalId),
    BlockAddress(GlobalId, BlockToken),
    DsoLocalEquivalent(GlobalId),
    NoCfi(GlobalId),
    /// Pointer, key, discriminator, address discriminator and deactivation symbol.
    PtrAuth(&'a [Const; 5]),
    Expr(&'a ConstExpr),
    /// Only ever a callee.
    InlineAsm(&'a InlineAsm),
}

impl Context {
    pub(crate) fn intern_const(&self, ty: Type, data: ConstData) -> Const {
        Const::new(INTERNED, self.constants.intern(ConstEntry { ty, data }))
    }

    #[inline]
    fn interned(&self, constant: Const) -> Option<&ConstData> {
        (constant.tag() == INTERNED).then(|| &self.constants.get(constant.payload()).data)
    }

    #[inline]
    pub fn const_type(&self, constant: Const) -> Type {
        match constant.tag() {
            INTERNED => self.constants.get(constant.payload()).ty,
            GLOBAL => Type::PTR,
            SMALL_INT => Type::int(SMALL_WIDTHS[(constant.payload() >> SMALL_BITS) as usize]),
            _ => Type::ptr(constant.payload()),
        }
    }

    #[inline(always)]
    pub fn const_kind(&self, constant: Const) -> ConstKind<'_> {
        match constant.as_small_int() {
            Some((width, value)) => ConstKind::Int(Int::from_i64(width, value)),
            None => self.stored_kind(constant),
        }
    }

    fn stored_kind(&self, constant: Const) -> ConstKind<'_> {
        match self.interned(constant) {
            None if constant.tag() == GLOBAL => ConstKind::Global(GlobalId(constant.payload())),
            None | Some(ConstData::Zero) => ConstKind::Zero,
            Some(ConstData::Int(value)) => ConstKind::Int(value.clone()),
            Some(ConstData::Float(value)) => ConstKind::Float(**value),
            Some(ConstData::Undef) => ConstKind::Undef,
            Some(ConstData::Poison) => ConstKind::Poison,
            Some(ConstData::Aggregate(elements)) => ConstKind::Aggregate(elements),
            Some(ConstData::Bytes(bytes)) => ConstKind::Bytes(bytes),
            Some(&ConstData::Splat(element)) => ConstKind::Splat(element),
            Some(&ConstData::Global(global)) => ConstKind::Global(global),
            Some(&ConstData::BlockAddress(function, token)) => ConstKind::BlockAddress(function, token),
            Some(&ConstData::DsoLocalEquivalent(global)) => ConstKind::DsoLocalEquivalent(global),
            Some(&ConstData::NoCfi(global)) => ConstKind::NoCfi(global),
            Some(ConstData::PtrAuth(parts)) => ConstKind::PtrAuth(parts),
            Some(ConstData::Expr(expr)) => ConstKind::Expr(expr),
            Some(ConstData::InlineAsm(asm)) => ConstKind::InlineAsm(asm),
        }
    }

    /// A scalar integer, as wide as `value`.
    #[inline]
    pub fn int(&self, value: Int) -> Const {
        let width = value.width();
        let small = value.to_i64().and_then(|signed| Const::small(width, signed));
        small.unwrap_or_else(|| self.intern_const(Type::int(width), ConstData::Int(value)))
    }

    /// `value`, sign-extended or truncated, in an integer type or in each lane of an integer vector.
    #[inline]
    pub fn int_of(&self, ty: Type, value: i64) -> Const {
        let width = self.scalar_width(ty).expect("an integer type");
        let lane = self.int(Int::from_i64(width, value));
        if ty.is_int() { lane } else { self.splat(ty, lane) }
    }

    /// A scalar float.
    pub fn float(&self, value: Float) -> Const {
        self.intern_const(Type::float(value.format()), ConstData::Float(Box::new(value)))
    }

    /// The constant of `ty` whose bits are all zero.
    pub fn zero(&self, ty: Type) -> Const {
        match self.type_kind(ty) {
            TypeKind::Int(width) => self.int(Int::zero(width)),
            TypeKind::Float(format) => self.float(Float::zero(format)),
            TypeKind::Ptr(address_space) => Const::new(NULL, address_space),
            _ => self.intern_const(ty, ConstData::Zero),
        }
    }

    pub fn undef(&self, ty: Type) -> Const {
        self.intern_const(ty, ConstData::Undef)
    }

    pub fn poison(&self, ty: Type) -> Const {
        self.intern_const(ty, ConstData::Poison)
    }

    /// `element` in every lane of `ty`, or `element` itself where `ty` is no vector.
    #[inline]
    pub fn splat(&self, ty: Type, element: Const) -> Const {
        if !ty.is_vector() {
            return element;
        }
        self.uniform(ty, &[element]).unwrap_or_else(|| self.intern_const(ty, ConstData::Splat(element)))
    }

    /// The constant of type `ty` to which elements that are all zero, all poison or all undef collapse.
    fn uniform(&self, ty: Type, elements: &[Const]) -> Option<Const> {
        if elements.iter().all(|&element| self.is_zero(element)) {
            Some(self.zero(ty))
        } else if elements.iter().all(|&element| self.is_poison(element)) {
            Some(self.poison(ty))
        } else if elements.iter().all(|&element| matches!(self.interned(element), Some(ConstData::Undef))) {
            Some(self.undef(ty))
        } else {
            None
        }
    }

    /// A struct, an array or a fixed vector with these elements, which must fit `ty`.
    pub fn aggregate(&self, ty: Type, elements: &[Const]) -> Const {
        if let Some(uniform) = self.uniform(ty, elements) {
            return uniform;
        }
        if ty.is_vector() && elements.iter().all(|&element| element == elements[0]) {
            return self.splat(ty, elements[0]);
        }
        let byte = |element: &Const| element.as_small_int().filter(|&(width, _)| width == 8).map(|(_, v)| v as u8);
        if ty.is_array()
            && let Some(bytes) = elements.iter().map(byte).collect()
        {
            return self.intern_const(ty, ConstData::Bytes(bytes));
        }
        self.intern_const(ty, ConstData::Aggregate(elements.into()))
    }

    /// An array of `i8`. No terminator is added.
    pub fn byte_array(&self, bytes: impl Into<Box<[u8]>>) -> Const {
        let bytes = bytes.into();
        let ty = self.array_type(Type::I8, bytes.len() as u64);
        if bytes.iter().all(|&byte| byte == 0) { self.zero(ty) } else { self.intern_const(ty, ConstData::Bytes(bytes)) }
    }

    /// The address of a global.
    pub fn address_of(&self, global: GlobalId) -> Const {
        self.address_in(global, self.global(global).address_space)
    }

    /// The address of a global whose header may not be filled in yet.
    #[inline]
    pub fn address_in(&self, global: GlobalId, address_space: u32) -> Const {
        if address_space == 0 {
            return Const::new(GLOBAL, global.0);
        }
        self.intern_const(Type::ptr(address_space), ConstData::Global(global))
    }

    pub fn block_address(&self, ty: Type, function: GlobalId, token: BlockToken) -> Const {
        self.intern_const(ty, ConstData::BlockAddress(function, token))
    }

    pub fn dso_local_equivalent(&self, ty: Type, global: GlobalId) -> Const {
        self.intern_const(ty, ConstData::DsoLocalEquivalent(global))
    }

    pub fn no_cfi(&self, ty: Type, global: GlobalId) -> Const {
        self.intern_const(ty, ConstData::NoCfi(global))
    }

    pub fn ptr_auth(&self, parts: [Const; 5]) -> Const {
        self.intern_const(self.const_type(parts[0]), ConstData::PtrAuth(parts))
    }

    pub fn inline_asm(&self, asm: InlineAsm) -> Const {
        self.intern_const(Type::PTR, ConstData::InlineAsm(asm))
    }

    /// The value of a scalar integer.
    #[inline]
    pub fn as_int(&self, constant: Const) -> Option<Int> {
        match self.const_kind(constant) {
            ConstKind::Int(value) => Some(value),
            _ => None,
        }
    }

    /// The zero-extended value of a scalar integer that fits 64 bits.
    pub fn as_u64(&self, constant: Const) -> Option<u64> {
        self.as_int(constant)?.to_u64()
    }

    /// The value of a scalar float.
    pub fn as_float(&self, constant: Const) -> Option<Float> {
        match self.interned(constant)? {
            ConstData::Float(value) => Some(**value),
            _ => None,
        }
    }

    #[inline]
    pub fn as_global(&self, constant: Const) -> Option<GlobalId> {
        match self.interned(constant) {
            Some(&ConstData::Global(global)) => Some(global),
            _ => constant.as_plain_global(),
        }
    }

    #[inline]
    pub fn as_expr(&self, constant: Const) -> Option<&ConstExpr> {
        match self.interned(constant)? {
            ConstData::Expr(expr) => Some(expr),
            _ => None,
        }
    }

    #[inline]
    pub fn as_inline_asm(&self, constant: Const) -> Option<&InlineAsm> {
        match self.interned(constant)? {
            ConstData::InlineAsm(asm) => Some(asm),
            _ => None,
        }
    }

    /// The constant in every lane of a vector, or a non-vector itself.
    #[inline]
    pub fn splat_value(&self, constant: Const) -> Option<Const> {
        match self.interned(constant) {
            Some(&ConstData::Splat(element)) => Some(element),
            Some(ConstData::Aggregate(_)) if self.const_type(constant).is_vector() => None,
            _ if self.const_type(constant).is_vector() => self.element(constant, 0),
            _ => Some(constant),
        }
    }

    /// The value of a scalar integer or of every lane of an integer vector.
    #[inline]
    pub fn as_splat_int(&self, constant: Const) -> Option<Int> {
        self.as_int(self.splat_value(constant)?)
    }

    /// An element of a struct, an array or a vector. `None` out of range, and for an expression.
    pub fn element(&self, constant: Const, index: u64) -> Option<Const> {
        let ty = self.element_type(self.const_type(constant), index)?;
        match self.interned(constant)? {
            ConstData::Zero => Some(self.zero(ty)),
            ConstData::Undef => Some(self.undef(ty)),
            ConstData::Poison => Some(self.poison(ty)),
            ConstData::Aggregate(elements) => Some(elements[index as usize]),
            ConstData::Bytes(bytes) => Const::small(8, (bytes[index as usize] as i8).into()),
            &ConstData::Splat(element) => Some(element),
            _ => None,
        }
    }

    /// Every element of a struct, an array or a fixed vector.
    pub fn elements(&self, constant: Const) -> Option<Vec<Const>> {
        (0..self.element_count(self.const_type(constant))?).map(|index| self.element(constant, index)).collect()
    }

    /// Whether all its bits are zero.
    #[inline]
    pub fn is_zero(&self, constant: Const) -> bool {
        match self.interned(constant) {
            Some(ConstData::Zero) => true,
            Some(ConstData::Int(value)) => value.is_zero(),
            Some(ConstData::Float(value)) => value.bits() == 0,
            Some(_) => false,
            None => constant.tag() == NULL || matches!(constant.as_small_int(), Some((_, 0))),
        }
    }

    #[inline]
    pub fn is_poison(&self, constant: Const) -> bool {
        matches!(self.interned(constant), Some(ConstData::Poison))
    }

    #[inline]
    pub fn is_undef_or_poison(&self, constant: Const) -> bool {
        matches!(self.interned(constant), Some(ConstData::Undef | ConstData::Poison))
    }

    /// The constants directly inside this one. A global's initializer is not inside its address.
    #[inline]
    pub fn const_operands(&self, constant: Const) -> &[Const] {
        match self.interned(constant) {
            Some(ConstData::Aggregate(elements)) => elements,
            Some(ConstData::Splat(element)) => std::slice::from_ref(element),
            Some(ConstData::PtrAuth(parts)) => parts,
            Some(ConstData::Expr(expr)) => &expr.operands,
            _ => &[],
        }
    }
}

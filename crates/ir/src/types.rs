//! Types. Scalars are encoded in the handle itself; the rest are interned.

use std::hash::{Hash, Hasher};
use std::sync::OnceLock;

use crate::size::StructLayout;
use crate::{Context, FloatFormat, Symbol};

/// A type. Two types are the same exactly when their handles are equal.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type(u32);

const PAYLOAD_BITS: u32 = 28;
const SIMPLE: u32 = 0;
const INT: u32 = 1;
const POINTER: u32 = 2;
const FLOAT: u32 = 3;
const BYTE: u32 = 4;
const FIXED_VECTOR: u32 = 5;
const SCALABLE_VECTOR: u32 = 6;
const ARRAY: u32 = 7;
const STRUCT: u32 = 8;
const FUNCTION: u32 = 9;
const TARGET: u32 = 10;

impl Type {
    pub const VOID: Self = Self::new(SIMPLE, 0);
    pub const LABEL: Self = Self::new(SIMPLE, 1);
    pub const METADATA: Self = Self::new(SIMPLE, 2);
    pub const TOKEN: Self = Self::new(SIMPLE, 3);
    pub const X86_AMX: Self = Self::new(SIMPLE, 4);
    pub const I1: Self = Self::int(1);
    pub const I8: Self = Self::int(8);
    pub const I16: Self = Self::int(16);
    pub const I32: Self = Self::int(32);
    pub const I64: Self = Self::int(64);
    pub const PTR: Self = Self::ptr(0);
    pub const FLOAT: Self = Self::float(FloatFormat::Single);
    pub const DOUBLE: Self = Self::float(FloatFormat::Double);

    pub const MAX_INT_WIDTH: u32 = 1 << 23;
    pub const MAX_ADDRESS_SPACE: u32 = (1 << 24) - 1;

    const fn new(tag: u32, payload: u32) -> Self {
        Self(tag << PAYLOAD_BITS | payload)
    }

    #[inline]
    const fn tag(self) -> u32 {
        self.0 >> PAYLOAD_BITS
    }

    #[inline]
    const fn payload(self) -> u32 {
        self.0 & ((1 << PAYLOAD_BITS) - 1)
    }

    #[inline]
    pub const fn int(width: u32) -> Self {
        debug_assert!(width >= 1 && width <= Self::MAX_INT_WIDTH);
        Self::new(INT, width)
    }

    #[inline]
    pub const fn ptr(address_space: u32) -> Self {
        Self::new(POINTER, address_space)
    }

    #[inline]
    pub const fn float(format: FloatFormat) -> Self {
        Self::new(FLOAT, format as u32)
    }

    /// A place in a table of `1 << bits` entries. At six bits, no two of the common scalar types share one.
    #[inline]
    pub const fn hash_bits(self, bits: u32) -> usize {
        (self.0.wrapping_mul(0x2265_b1f5) >> (32 - bits)) as usize
    }

    /// The width of a scalar integer type.
    #[inline]
    pub const fn int_width(self) -> Option<u32> {
        if self.is_int() { Some(self.payload()) } else { None }
    }

    /// The width, in bits, of a scalar byte type.
    pub const fn byte_width(self) -> Option<u32> {
        if self.is_byte() { Some(self.payload()) } else { None }
    }

    #[inline]
    pub const fn is_byte(self) -> bool {
        self.tag() == BYTE
    }

    /// The address space of a scalar pointer type.
    #[inline]
    pub const fn address_space(self) -> Option<u32> {
        if self.is_ptr() { Some(self.payload()) } else { None }
    }

    /// The format of a scalar floating-point type.
    #[inline]
    pub fn float_format(self) -> Option<FloatFormat> {
        self.is_float().then(|| FloatFormat::ALL[self.payload() as usize])
    }

    #[inline]
    pub const fn is_int(self) -> bool {
        self.tag() == INT
    }

    #[inline]
    pub const fn is_ptr(self) -> bool {
        self.tag() == POINTER
    }

    #[inline]
    pub const fn is_float(self) -> bool {
        self.tag() == FLOAT
    }

    #[inline]
    pub const fn is_vector(self) -> bool {
        matches!(self.tag(), FIXED_VECTOR | SCALABLE_VECTOR)
    }

    pub const fn is_fixed_vector(self) -> bool {
        self.tag() == FIXED_VECTOR
    }

    pub const fn is_scalable_vector(self) -> bool {
        self.tag() == SCALABLE_VECTOR
    }

    pub const fn is_array(self) -> bool {
        self.tag() == ARRAY
    }

    pub const fn is_struct(self) -> bool {
        self.tag() == STRUCT
    }

    /// An array or a struct.
    pub const fn is_aggregate(self) -> bool {
        matches!(self.tag(), ARRAY | STRUCT)
    }

    pub const fn is_function(self) -> bool {
        self.tag() == FUNCTION
    }

    pub const fn is_target(self) -> bool {
        self.tag() == TARGET
    }

    /// Whether a value can have this type.
    pub fn is_first_class(self) -> bool {
        self != Self::VOID && !self.is_function()
    }

    /// Whether it contains no other type, so that it can be understood without a context.
    #[inline]
    pub const fn is_primitive(self) -> bool {
        self.tag() <= BYTE
    }
}

impl std::fmt::Debug for Type {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.tag() {
            INT => write!(f, "i{}", self.payload()),
            POINTER => write!(f, "ptr({})", self.payload()),
            tag => write!(f, "Type({tag}, {})", self.payload()),
        }
    }
}

/// How many elements a vector has: `count`, times `vscale` if it is scalable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Lanes {
    pub count: u32,
    pub scalable: bool,
}

impl Lanes {
    pub const fn fixed(count: u32) -> Self {
        Self { count, scalable: false }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FunctionType {
    pub result: Type,
    pub params: Box<[Type]>,
    pub variadic: bool,
}

/// `target("name", types..., ints...)`
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TargetType {
    pub name: Symbol,
    pub types: Box<[Type]>,
    pub ints: Box<[u32]>,
}

/// A literal struct, which equals any other with the same fields, or an identified one, which equals only itself.
#[derive(Debug, Default)]
pub struct StructType {
    pub identified: bool,
    pub name: Option<Symbol>,
    /// An identified struct whose fields are unknown.
    pub opaque: bool,
    pub packed: bool,
    pub fields: Box<[Type]>,
    /// `None` inside where the struct has no size.
    pub(crate) layout: OnceLock<Option<StructLayout>>,
}

// Only literal structs are ever compared or hashed.
impl PartialEq for StructType {
    fn eq(&self, other: &Self) -> bool {
        self.packed == other.packed && self.fields == other.fields
    }
}

impl Eq for StructType {}

impl Hash for StructType {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.fields.hash(state);
    }
}

#[derive(PartialEq, Eq, Hash)]
pub(crate) enum TypeData {
    Vector(Type, Lanes),
    Array(Type, u64),
    Struct(StructType),
    Function(FunctionType),
    Target(TargetType),
}

impl TypeData {
    pub(crate) fn forget_layout(&mut self) {
        if let Self::Struct(structure) = self {
            structure.layout.take();
        }
    }
}

/// A type taken apart.
#[derive(Clone, Copy, Debug)]
pub enum TypeKind<'a> {
    Void,
    Label,
    Metadata,
    Token,
    X86Amx,
    Int(u32),
    /// Raw memory of so many bits. Passes never meet it: see [`lower_newer_forms`](crate::lower_newer_forms).
    Byte(u32),
    Float(FloatFormat),
    Ptr(u32),
    Vector(Type, Lanes),
    Array(Type, u64),
    Struct(&'a StructType),
    Function(&'a FunctionType),
    Target(&'a TargetType),
}

impl Context {
    #[inline(always)]
    pub fn type_kind(&self, ty: Type) -> TypeKind<'_> {
        const SIMPLE_KINDS: [TypeKind<'_>; 5] =
            [TypeKind::Void, TypeKind::Label, TypeKind::Metadata, TypeKind::Token, TypeKind::X86Amx];
        match ty.tag() {
            SIMPLE => SIMPLE_KINDS[ty.payload() as usize],
            INT => TypeKind::Int(ty.payload()),
            BYTE => TypeKind::Byte(ty.payload()),
            POINTER => TypeKind::Ptr(ty.payload()),
            FLOAT => TypeKind::Float(FloatFormat::ALL[ty.payload() as usize]),
            _ => match self.types.get(ty.payload()) {
                &TypeData::Vector(element, lanes) => TypeKind::Vector(element, lanes),
                &TypeData::Array(element, length) => TypeKind::Array(element, length),
                TypeData::Struct(structure) => TypeKind::Struct(structure),
                TypeData::Function(function) => TypeKind::Function(function),
                TypeData::Target(target) => TypeKind::Target(target),
            },
        }
    }

    pub fn byte_type(&self, width: u32) -> Type {
        self.note_llvm_23();
        self.has_byte_types.store(true, std::sync::atomic::Ordering::Relaxed);
        Type::new(BYTE, width)
    }

    pub fn vector_type(&self, element: Type, lanes: Lanes) -> Type {
        let tag = if lanes.scalable { SCALABLE_VECTOR } else { FIXED_VECTOR };
        Type::new(tag, self.types.intern(TypeData::Vector(element, lanes)))
    }

    pub fn array_type(&self, element: Type, length: u64) -> Type {
        Type::new(ARRAY, self.types.intern(TypeData::Array(element, length)))
    }

    /// A literal struct.
    pub fn struct_type(&self, fields: &[Type], packed: bool) -> Type {
        let structure = StructType { packed, fields: fields.into(), ..StructType::default() };
        Type::new(STRUCT, self.types.intern(TypeData::Struct(structure)))
    }

    /// A new identified struct, opaque until it is given fields. The caller keeps names unique.
    pub fn identified_struct(&self, name: Option<Symbol>) -> Type {
        let structure = StructType { identified: true, name, opaque: true, ..StructType::default() };
        Type::new(STRUCT, self.types.items.push(TypeData::Struct(structure)))
    }

    /// All identified structs, in the order in which they were made. Readers make them in the file's order.
    pub fn identified_structs(&self) -> impl Iterator<Item = Type> {
        let is_identified = |&index: &u32| matches!(self.types.get(index), TypeData::Struct(found) if found.identified);
        (0..self.types.items.len() as u32).filter(is_identified).map(|index| Type::new(STRUCT, index))
    }

    /// Whether any struct type has been made, literal or not.
    pub fn has_struct_types(&self) -> bool {
        (0..self.types.items.len() as u32).any(|index| matches!(self.types.get(index), TypeData::Struct(_)))
    }

    /// The names of the identified structs.
    pub fn struct_names(&self) -> impl Iterator<Item = Symbol> {
        self.identified_structs().filter_map(|ty| self.as_struct(ty)?.name)
    }

    /// Leaves all identified structs numbered.
    pub fn clear_struct_names(&mut self) {
        for data in self.types.items.settle() {
            if let TypeData::Struct(structure) = data {
                structure.name = None;
            }
        }
    }

    /// Gives an identified struct its fields, which must not contain the struct itself.
    pub fn set_struct_fields(&mut self, ty: Type, fields: &[Type], packed: bool) {
        match &mut self.types.items.settle()[ty.payload() as usize] {
            TypeData::Struct(structure) if ty.is_struct() && structure.identified => {
                let name = structure.name;
                *structure = StructType { identified: true, name, packed, fields: fields.into(), ..Default::default() };
            }
            _ => panic!("only an identified struct can be given fields"),
        }
    }

    pub fn function_type(&self, result: Type, params: &[Type], variadic: bool) -> Type {
        let function = FunctionType { result, params: params.into(), variadic };
        Type::new(FUNCTION, self.types.intern(TypeData::Function(function)))
    }

    pub fn target_type(&self, target: TargetType) -> Type {
        Type::new(TARGET, self.types.intern(TypeData::Target(target)))
    }

    /// The parts of a function type. Panics on any other type.
    #[inline]
    pub fn signature(&self, ty: Type) -> &FunctionType {
        match self.type_kind(ty) {
            TypeKind::Function(function) => function,
            _ => panic!("not a function type"),
        }
    }

    #[inline]
    pub fn as_struct(&self, ty: Type) -> Option<&StructType> {
        match self.type_kind(ty) {
            TypeKind::Struct(structure) => Some(structure),
            _ => None,
        }
    }

    /// A vector's element type; any other type itself.
    #[inline]
    pub fn scalar_type(&self, ty: Type) -> Type {
        self.as_vector(ty).map_or(ty, |(element, _)| element)
    }

    #[inline]
    pub fn as_vector(&self, ty: Type) -> Option<(Type, Lanes)> {
        if !ty.is_vector() {
            return None;
        }
        match self.type_kind(ty) {
            TypeKind::Vector(element, lanes) => Some((element, lanes)),
            _ => None,
        }
    }

    #[inline]
    pub fn lanes(&self, ty: Type) -> Option<Lanes> {
        self.as_vector(ty).map(|(_, lanes)| lanes)
    }

    /// `scalar`, or a vector of it with as many lanes as `shape` has.
    #[inline]
    pub fn with_scalar(&self, shape: Type, scalar: Type) -> Type {
        self.lanes(shape).map_or(scalar, |lanes| self.vector_type(scalar, lanes))
    }

    /// The width of an integer type, or of the elements of an integer vector.
    #[inline]
    pub fn scalar_width(&self, ty: Type) -> Option<u32> {
        self.scalar_type(ty).int_width()
    }

    /// The number of elements of an array, a struct or a fixed vector.
    pub fn element_count(&self, ty: Type) -> Option<u64> {
        match self.type_kind(ty) {
            TypeKind::Vector(_, lanes) if !lanes.scalable => Some(lanes.count.into()),
            TypeKind::Array(_, length) => Some(length),
            TypeKind::Struct(structure) => Some(structure.fields.len() as u64),
            _ => None,
        }
    }

    /// The type of an element of an array, a struct or a vector, if `index` is in range.
    pub fn element_type(&self, ty: Type, index: u64) -> Option<Type> {
        match self.type_kind(ty) {
            TypeKind::Vector(element, lanes) => (index < lanes.count.into()).then_some(element),
            TypeKind::Array(element, length) => (index < length).then_some(element),
            TypeKind::Struct(structure) => structure.fields.get(index as usize).copied(),
            _ => None,
        }
    }

    /// The type that `extractvalue` gives with these indices.
    pub fn extracted_type(&self, ty: Type, indices: &[u32]) -> Option<Type> {
        indices.iter().try_fold(ty, |ty, &index| self.element_type(ty, index.into()).filter(|_| ty.is_aggregate()))
    }

    /// Calls `visit` on each type directly inside `ty`.
    pub fn for_each_subtype(&self, ty: Type, mut visit: impl FnMut(Type)) {
        match self.type_kind(ty) {
            TypeKind::Vector(element, _) | TypeKind::Array(element, _) => visit(element),
            TypeKind::Struct(structure) => structure.fields.iter().copied().for_each(visit),
            TypeKind::Function(function) => {
                visit(function.result);
                function.params.iter().copied().for_each(visit);
            }
            TypeKind::Target(target) => target.types.iter().copied().for_each(visit),
            _ => {}
        }
    }

    /// Whether a `phi`, `select` or `call` of this type may carry fast-math flags.
    pub fn takes_fast_math(&self, mut ty: Type) -> bool {
        if let Some(structure) = self.as_struct(ty) {
            let Some(&first) = structure.fields.first() else { return false };
            if structure.identified || structure.fields.iter().any(|&field| field != first) {
                return false;
            }
            ty = first;
        } else {
            while let TypeKind::Array(element, _) = self.type_kind(ty) {
                ty = element;
            }
        }
        self.scalar_type(ty).is_float()
    }
}

//! Sizes, alignments and offsets of types under the module's data layout.

use crate::{Context, Global, Lanes, Linkage, StructType, TargetType, Type, TypeKind};

/// An alignment: a power of two bytes, up to 2^32.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Align(u8);

impl Align {
    pub const ONE: Self = Self(0);
    pub const MAX: Self = Self(32);

    pub fn new(bytes: u64) -> Option<Self> {
        (bytes.is_power_of_two() && bytes <= Self::MAX.bytes()).then(|| Self(bytes.ilog2() as u8))
    }

    /// Clamps to [`Align::MAX`].
    pub const fn from_log2(log2: u32) -> Self {
        if log2 < 32 { Self(log2 as u8) } else { Self::MAX }
    }

    pub const fn log2(self) -> u32 {
        self.0 as u32
    }

    pub const fn bytes(self) -> u64 {
        1 << self.0
    }

    /// The alignment of an address `offset` bytes past one with this alignment.
    pub fn at_offset(self, offset: u64) -> Self {
        self.min(Self::from_log2(offset.trailing_zeros()))
    }

    /// `size` rounded up to a multiple of this, wrapping.
    pub const fn round_up(self, size: u64) -> u64 {
        size.wrapping_add(self.bytes() - 1) & !(self.bytes() - 1)
    }

    fn covering(bits: u64) -> Self {
        Self::from_log2(bits.div_ceil(8).next_power_of_two().ilog2())
    }
}

/// A size: `min`, times `vscale` if it is scalable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    pub min: u64,
    pub scalable: bool,
}

impl Size {
    /// The size, unless it is scalable.
    pub fn fixed(self) -> Option<u64> {
        (!self.scalable).then_some(self.min)
    }

    fn map(self, change: impl FnOnce(u64) -> u64) -> Self {
        Self { min: change(self.min), ..self }
    }
}

/// Where a struct's fields lie, in bytes. If the size is scalable, so is each offset.
#[derive(Debug)]
pub struct StructLayout {
    pub size: Size,
    pub align: Align,
    pub offsets: Box<[u64]>,
}

/// Each of these gives `None` for a type that has no size: void, labels, functions, opaque structs and the like.
impl Context {
    /// The number of bits that a value holds: 1 for `i1`, 80 for `x86_fp80`.
    pub fn bit_size(&self, ty: Type) -> Option<Size> {
        let fixed = |bits: u32| Some(Size { min: bits.into(), scalable: false });
        match self.type_kind(ty) {
            TypeKind::Int(width) | TypeKind::Byte(width) => fixed(width),
            TypeKind::Float(format) => fixed(format.bits()),
            TypeKind::Ptr(address_space) => fixed(self.layout.pointer(address_space).bits),
            TypeKind::X86Amx => fixed(8192),
            TypeKind::Vector(element, lanes) => {
                Some(Size { min: self.bit_size(element)?.min * u64::from(lanes.count), scalable: lanes.scalable })
            }
            TypeKind::Array(..) | TypeKind::Struct(_) => Some(self.alloc_size(ty)?.map(|bytes| bytes.wrapping_mul(8))),
            TypeKind::Target(target) => self.bit_size(self.target_layout(target)?),
            TypeKind::Void | TypeKind::Label | TypeKind::Metadata | TypeKind::Token | TypeKind::Function(_) => None,
        }
    }

    /// The number of bytes that a store may write.
    pub fn store_size(&self, ty: Type) -> Option<Size> {
        if ty.is_aggregate() { self.alloc_size(ty) } else { Some(self.bit_size(ty)?.map(|bits| bits.div_ceil(8))) }
    }

    /// The distance in bytes between the elements of an array of `ty`.
    #[inline]
    pub fn alloc_size(&self, ty: Type) -> Option<Size> {
        // Most addresses count in bytes, and a layout cannot give those another alignment.
        if ty == Type::I8 { Some(Size { min: 1, scalable: false }) } else { self.padded_size(ty) }
    }

    fn padded_size(&self, ty: Type) -> Option<Size> {
        let unpadded = match self.type_kind(ty) {
            TypeKind::Array(element, length) => {
                return Some(self.alloc_size(element)?.map(|one| one.wrapping_mul(length)));
            }
            TypeKind::Struct(_) => self.struct_layout(ty)?.size,
            _ => self.store_size(ty)?,
        };
        let align = self.abi_align(ty)?;
        Some(unpadded.map(|bytes| align.round_up(bytes)))
    }

    /// The distance between elements that a `getelementptr` steps over inside `outer`, which is none for its first index.
    /// The lanes of a vector lie side by side, however their type is aligned on its own.
    #[inline]
    pub fn element_stride(&self, outer: Option<Type>, element: Type) -> Option<Size> {
        if outer.is_some_and(Type::is_vector) { self.store_size(element) } else { self.alloc_size(element) }
    }

    #[inline]
    pub fn is_sized(&self, ty: Type) -> bool {
        ty.is_ptr() || ty.is_int() || self.abi_align(ty).is_some()
    }

    pub fn abi_align(&self, ty: Type) -> Option<Align> {
        Some(self.alignments(ty)?.0)
    }

    pub fn preferred_align(&self, ty: Type) -> Option<Align> {
        Some(self.alignments(ty)?.1)
    }

    /// The alignment that a variable is sure to have. A code generator gives a definition with none of its own the
    /// preferred one, unless another may replace it or it must fit a section.
    pub fn variable_align(&self, global: &Global) -> Option<Align> {
        global.as_variable()?;
        let is_final = !global.is_declaration() && (global.linkage == Linkage::External || global.linkage.is_local());
        let ty = global.value_type;
        global.align.or_else(|| match is_final && global.section.is_none() {
            true if self.bit_size(ty)?.min > 128 => self.preferred_align(ty).max(Align::new(16)),
            true => self.preferred_align(ty),
            false => self.abi_align(ty),
        })
    }

    fn has_vector_spec(&self, ty: Type) -> bool {
        self.bit_size(ty).is_some_and(|bits| self.layout.vectors.iter().any(|spec| u64::from(spec.bits) == bits.min))
    }

    fn alignments(&self, ty: Type) -> Option<(Align, Align)> {
        let layout = &self.layout;
        let natural = |specs| {
            let specs: &Vec<crate::target::ScalarSpec> = specs;
            let bits = self.bit_size(ty)?.min;
            let exact = specs.iter().find(|spec| u64::from(spec.bits) == bits);
            Some(exact.map_or((Align::covering(bits), Align::covering(bits)), |spec| (spec.abi, spec.preferred)))
        };
        match self.type_kind(ty) {
            TypeKind::Int(width) | TypeKind::Byte(width) => {
                let spec = layout.ints.iter().find(|spec| spec.bits >= width).or(layout.ints.last())?;
                Some((spec.abi, spec.preferred))
            }
            TypeKind::Ptr(space) => Some((layout.pointer(space).abi, layout.pointer(space).preferred)),
            TypeKind::Float(_) => natural(&layout.floats),
            TypeKind::Vector(element, _) if layout.aligns_vectors_as_elements && !self.has_vector_spec(ty) => {
                self.alignments(element)
            }
            TypeKind::Vector(..) => natural(&layout.vectors),
            TypeKind::X86Amx => Some((Align(6), Align(6))),
            TypeKind::Array(element, _) => self.alignments(element),
            TypeKind::Struct(structure) => {
                let fields = self.struct_layout(ty)?.align;
                let abi = if structure.packed { Align::ONE } else { fields.max(layout.aggregate.abi) };
                Some((abi, fields.max(layout.aggregate.preferred)))
            }
            TypeKind::Target(target) => self.alignments(self.target_layout(target)?),
            TypeKind::Void | TypeKind::Label | TypeKind::Metadata | TypeKind::Token | TypeKind::Function(_) => None,
        }
    }

    pub fn struct_layout(&self, ty: Type) -> Option<&StructLayout> {
        let structure = self.as_struct(ty)?;
        structure.layout.get_or_init(|| self.lay_out(structure)).as_ref()
    }

    fn lay_out(&self, structure: &StructType) -> Option<StructLayout> {
        if structure.opaque {
            return None;
        }
        let (mut end, mut align, mut scalable) = (0, Align::ONE, false);
        let mut offsets = Vec::with_capacity(structure.fields.len());
        for &field in &structure.fields {
            let size = self.alloc_size(field)?;
            scalable |= size.scalable;
            let field_align = if structure.packed { Align::ONE } else { self.abi_align(field)? };
            offsets.push(field_align.round_up(end));
            end = field_align.round_up(end).wrapping_add(size.min);
            align = align.max(field_align);
        }
        // Offsets are either all fixed or all scalable, so a scalable field admits only others of its type.
        let uniform = || structure.fields.iter().all(|&field| field == structure.fields[0] && !field.is_aggregate());
        let size = Size { min: align.round_up(end), scalable };
        (!scalable || uniform()).then(|| StructLayout { size, align, offsets: offsets.into() })
    }

    /// The type that a target extension type is stored as, where its target gives it one.
    fn target_layout(&self, target: &TargetType) -> Option<Type> {
        let scalable = |element, count| self.vector_type(element, Lanes { count, scalable: true });
        match self.bytes(target.name) {
            b"aarch64.svcount" => Some(scalable(Type::I1, 16)),
            b"amdgcn.named.barrier" => Some(self.vector_type(Type::I32, Lanes::fixed(4))),
            b"llvm.test.vectorelement" => Some(Type::I32),
            b"riscv.vector.tuple" => {
                let bytes = self.lanes(*target.types.first()?)?.count.max(8).checked_mul(*target.ints.first()?)?;
                Some(scalable(Type::I8, bytes))
            }
            name if name.starts_with(b"spirv.") || name.starts_with(b"dx.") => Some(Type::PTR),
            _ => None,
        }
    }

    /// The integer type of offsets from a pointer, or the vector of them for a vector of pointers.
    pub fn index_type(&self, pointer: Type) -> Option<Type> {
        let spec = self.layout.pointer(self.scalar_type(pointer).address_space()?);
        Some(self.with_scalar(pointer, Type::int(spec.index_bits)))
    }

    /// The integer type as wide as a pointer, or the vector of them for a vector of pointers.
    pub fn int_ptr_type(&self, pointer: Type) -> Option<Type> {
        let spec = self.layout.pointer(self.scalar_type(pointer).address_space()?);
        Some(self.with_scalar(pointer, Type::int(spec.bits)))
    }
}

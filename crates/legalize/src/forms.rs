//! Type legalization's plan: the form in which a value of each type is held.

use sloyd_ir::{AttrKind, Context, FloatFormat, Function, Lanes, Type, TypeKind};

use crate::Legality;

pub const I128: Type = Type::int(128);

/// As many as the widest integer has limbs.
const MAX_PIECES: u64 = Type::MAX_INT_WIDTH as u64 / 64;

/// How a value of some type is held. What holds it may be illegal in turn: `<3 x ptr>` is held in a `<3 x i64>`, and that
/// in two `<2 x i64>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Legal,
    /// In the low bits of this integer, or each lane in those of a lane of this integer.
    Promoted(Type),
    /// In pieces of `i64`, the lowest first.
    Limbs,
    /// In vectors of so many lanes. Those of the last that are left over hold anything.
    Registers(u32),
    /// In a scalar for each lane.
    Scalars,
    /// In a vector of integers that are 0 or -1. Their width belongs to the value, not to the type.
    Mask,
    /// In a value for each field or element.
    Fields,
    Unsupported,
}

/// The processor, as one function sees it.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub cx: &'a Context,
    pub legality: &'a dyn Legality,
    pub vector_bits: u32,
    pub minimizes_size: bool,
}

impl<'a> Target<'a> {
    pub fn new(cx: &'a Context, function: Function<'_>, legality: &'a dyn Legality) -> Self {
        Self { cx, legality, vector_bits: legality.vector_bits(), minimizes_size: function.has_attr(AttrKind::MinSize) }
    }

    #[inline]
    pub fn is_legal(&self, ty: Type) -> bool {
        is_machine_int(ty) || ty.is_ptr() || ty == Type::VOID || ty == Type::I1 || self.form(ty) == Form::Legal
    }

    pub fn form(&self, ty: Type) -> Form {
        match self.cx.type_kind(ty) {
            TypeKind::Int(1 | 8 | 16 | 32 | 64 | 128) => Form::Legal,
            TypeKind::Int(width @ ..128) => Form::Promoted(Type::int(width.next_power_of_two().max(8))),
            TypeKind::Int(width) if width % 64 == 0 => Form::Limbs,
            TypeKind::Int(width) => Form::Promoted(Type::int(width.next_multiple_of(64))),
            TypeKind::Float(FloatFormat::PpcDoubleDouble) | TypeKind::X86Amx | TypeKind::Target(_) => Form::Unsupported,
            TypeKind::Vector(element, lanes) => self.vector_form(element, lanes),
            TypeKind::Array(_, 0) => Form::Legal,
            TypeKind::Array(..) | TypeKind::Struct(_) if self.is_too_large(ty) => Form::Unsupported,
            TypeKind::Array(element, _) => self.aggregate_form(&[element]),
            TypeKind::Struct(structure) => self.aggregate_form(&structure.fields),
            _ => Form::Legal,
        }
    }

    /// Whether a value has more pieces than it makes sense to write code for.
    pub fn is_too_large(&self, ty: Type) -> bool {
        self.pieces(ty) > MAX_PIECES
    }

    /// The lanes, fields and limbs in a type, counted only until they are too many.
    fn pieces(&self, ty: Type) -> u64 {
        match self.cx.type_kind(ty) {
            TypeKind::Int(width) => width.div_ceil(64).into(),
            TypeKind::Float(format) => format.bits().div_ceil(64).into(),
            TypeKind::Vector(element, lanes) => self.pieces(element) * u64::from(lanes.count),
            TypeKind::Array(element, length) => self.pieces(element).saturating_mul(length).max(1),
            TypeKind::Struct(structure) => {
                let mut sum: u64 = 0;
                for &field in &structure.fields {
                    sum = sum.saturating_add(self.pieces(field));
                    if sum > MAX_PIECES {
                        break;
                    }
                }
                sum.max(1)
            }
            _ => 1,
        }
    }

    fn aggregate_form(&self, fields: &[Type]) -> Form {
        let mut form = Form::Legal;
        for &field in fields {
            match self.form(field) {
                Form::Legal => {}
                Form::Unsupported => return Form::Unsupported,
                _ => form = Form::Fields,
            }
        }
        form
    }

    fn vector_form(&self, element: Type, lanes: Lanes) -> Form {
        if lanes.scalable || self.form(element) == Form::Unsupported {
            return Form::Unsupported;
        }
        let bits = self.bits(element);
        if lanes.count == 1 || bits > 64 {
            return Form::Scalars;
        }
        if bits == 1 {
            return Form::Mask;
        }
        if !is_machine_int(element) && !is_vector_float(element) {
            return Form::Promoted(Type::int(bits.next_power_of_two().max(8)));
        }
        match self.register_lanes(bits, lanes.count) {
            all if all == lanes.count => Form::Legal,
            some => Form::Registers(some),
        }
    }

    /// Whether it is a vector of legal elements in one or more registers.
    pub fn is_in_registers(&self, ty: Type) -> bool {
        ty.is_vector() && matches!(self.form(ty), Form::Legal | Form::Registers(_))
    }

    /// How many of `count` lanes of so many bits go in one register, with the padding.
    pub fn register_lanes(&self, bits: u32, count: u32) -> u32 {
        count.min(self.vector_bits / bits).next_power_of_two()
    }

    /// The width of a scalar, or of a vector's lanes.
    pub fn bits(&self, ty: Type) -> u32 {
        match self.cx.type_kind(self.cx.scalar_type(ty)) {
            TypeKind::Int(width) => width,
            TypeKind::Float(format) => format.bits(),
            _ => self.cx.bit_size(self.cx.scalar_type(ty)).expect("a scalar has a size").min as u32,
        }
    }

    /// One for a scalar.
    pub fn lane_count(&self, ty: Type) -> u32 {
        self.cx.lanes(ty).map_or(1, |lanes| lanes.count)
    }

    pub fn vector(&self, element: Type, lanes: u32) -> Type {
        self.cx.vector_type(element, Lanes::fixed(lanes))
    }

    /// A vector of the same elements as `ty`.
    pub fn with_lanes(&self, ty: Type, lanes: u32) -> Type {
        self.vector(self.cx.scalar_type(ty), lanes)
    }

    /// An integer, or a vector of them with as many lanes as `ty`.
    pub fn with_bits(&self, ty: Type, bits: u32) -> Type {
        self.cx.with_scalar(ty, Type::int(bits))
    }

    pub fn float_format(&self, ty: Type) -> Option<FloatFormat> {
        self.cx.scalar_type(ty).float_format()
    }

    /// How many parts hold an aggregate, or a value that is in limbs, registers or scalars.
    pub fn part_count(&self, ty: Type) -> u32 {
        if ty.is_aggregate() {
            return self.cx.element_count(ty).expect("an aggregate") as u32;
        }
        match self.form(ty) {
            Form::Limbs => self.bits(ty) / 64,
            Form::Registers(lanes) => self.lane_count(ty).div_ceil(lanes),
            _ => self.lane_count(ty),
        }
    }

    pub fn part_type(&self, ty: Type, index: u32) -> Type {
        if ty.is_int() {
            return Type::I64;
        }
        if ty.is_vector()
            && let Form::Registers(lanes) = self.form(ty)
        {
            return self.with_lanes(ty, lanes);
        }
        self.cx.element_type(ty, index.into()).expect("an index within the type")
    }

    pub fn type_name(&self, ty: Type) -> String {
        sloyd_text::type_to_string(self.cx, ty)
    }
}

/// `i8` to `i64`.
#[inline]
pub fn is_machine_int(ty: Type) -> bool {
    ty == Type::I64 || ty == Type::I32 || ty == Type::I8 || ty == Type::I16
}

#[inline]
pub fn is_word(ty: Type) -> bool {
    ty == Type::I64 || ty == Type::I32
}

#[inline]
pub fn is_vector_float(ty: Type) -> bool {
    ty == Type::DOUBLE || ty == Type::FLOAT
}

/// Whether the processor has arithmetic for it.
#[inline]
pub fn is_computed_float(ty: Type) -> bool {
    is_vector_float(ty) || ty == Type::float(FloatFormat::X87)
}

//! Looking at types.

use std::borrow::Cow;

use sloyd_ir::{self as ir, TypeKind};
use sloyd_text::Part;

use crate::{Context, Type};

/// A view of a type.
///
/// ```
/// let module = sloyd::Module::parse("%pair = type { i8, i32 }\n@g = external global %pair")?;
/// let pair = module.find("g").unwrap().value_type().unwrap();
/// assert_eq!((pair.to_string(), pair.size(), pair.field_offset(1)), ("%pair".into(), Some(8), Some(4)));
/// # Ok::<(), sloyd::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct TypeRef<'m> {
    pub(crate) cx: Context<'m>,
    pub(crate) raw: ir::Type,
}

/// A type taken apart.
///
/// ```
/// use sloyd::{Type, TypeForm};
/// let module = sloyd::Module::new("example");
/// let cx = module.context();
/// let bytes = cx.ty(cx.array_type(Type::I8, 4)?);
/// assert!(matches!(bytes.form(), TypeForm::Array { element: Type::I8, length: 4, .. }));
/// # Ok::<(), sloyd::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are those of the language reference")]
pub enum TypeForm<'m> {
    Void,
    #[non_exhaustive]
    Int {
        width: u32,
    },
    #[non_exhaustive]
    Float {
        width: u32,
    },
    #[non_exhaustive]
    Ptr {
        address_space: u32,
    },
    #[non_exhaustive]
    Vector {
        element: Type,
        lanes: u32,
        scalable: bool,
    },
    #[non_exhaustive]
    Array {
        element: Type,
        length: u64,
    },
    /// An opaque struct has no fields.
    #[non_exhaustive]
    Struct {
        name: Option<Cow<'m, str>>,
        fields: Vec<Type>,
        packed: bool,
    },
    #[non_exhaustive]
    Function {
        result: Type,
        params: Vec<Type>,
        variadic: bool,
    },
    /// A label, a token, metadata, or a target's own type.
    Other,
}

impl<'m> TypeRef<'m> {
    /// The handle.
    pub fn id(self) -> Type {
        self.cx.type_handle(self.raw)
    }

    /// What kind of type it is, and what it is made of.
    pub fn form(self) -> TypeForm<'m> {
        let one = |ty| self.cx.type_handle(ty);
        let all = |types: &[ir::Type]| types.iter().copied().map(one).collect();
        match self.cx.raw.type_kind(self.raw) {
            TypeKind::Void => TypeForm::Void,
            TypeKind::Int(width) => TypeForm::Int { width },
            TypeKind::Float(format) => TypeForm::Float { width: format.bits() },
            TypeKind::Ptr(address_space) => TypeForm::Ptr { address_space },
            TypeKind::Vector(element, lanes) => {
                TypeForm::Vector { element: one(element), lanes: lanes.count, scalable: lanes.scalable }
            }
            TypeKind::Array(element, length) => TypeForm::Array { element: one(element), length },
            TypeKind::Struct(ir::StructType { name, fields, packed, .. }) => {
                TypeForm::Struct { name: name.map(|name| self.cx.raw.text(name)), fields: all(fields), packed: *packed }
            }
            TypeKind::Function(ir::FunctionType { result, params, variadic }) => {
                TypeForm::Function { result: one(*result), params: all(params), variadic: *variadic }
            }
            _ => TypeForm::Other,
        }
    }

    /// The bytes from one element of an array of it to the next, if that is a constant.
    pub fn size(self) -> Option<u64> {
        self.cx.raw.alloc_size(self.raw)?.fixed()
    }

    /// The alignment in bytes that the target's ABI asks for.
    pub fn alignment(self) -> Option<u64> {
        self.cx.raw.abi_align(self.raw).map(ir::Align::bytes)
    }

    /// Where a struct's field starts, in bytes.
    pub fn field_offset(self, field: usize) -> Option<u64> {
        self.cx.raw.struct_layout(self.raw).filter(|layout| !layout.size.scalable)?.offsets.get(field).copied()
    }
}

impl std::fmt::Display for TypeRef<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.cx.print(Part::Type(self.raw)))
    }
}

impl std::fmt::Debug for TypeRef<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

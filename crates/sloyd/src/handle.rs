//! Handles: the passes' bare ones, together with whose they are.

use std::sync::atomic::{AtomicU64, Ordering};

use sloyd_ir as ir;

use crate::{BlockRef, FunctionRef, MetadataRef, TypeRef, ValueRef};

/// Tells modules apart. No two in a process have the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Owner(u64);

impl Owner {
    /// Of what means the same in every module.
    pub const ANY: Self = Self(0);

    pub fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// Names anything that can be an operand: an instruction, an argument, a block, a global or another constant.
///
/// ```
/// let module = sloyd::Module::new("one");
/// let seven: sloyd::Value = module.context().i32(7);
/// assert_eq!(module.value(seven).as_int(), Some(7));
/// assert!(matches!(sloyd::Module::new("other").try_value(seven), Err(sloyd::Error::Foreign)));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    pub(crate) owner: Owner,
    /// `None` for a constant.
    pub(crate) function: Option<ir::GlobalId>,
    /// Which of that function's bodies it is in; 0 for a constant.
    pub(crate) generation: u32,
    pub(crate) raw: ir::Value,
}

/// Names a basic block.
///
/// ```
/// let module = sloyd::Module::parse("define void @f() {\nstart:\n  ret void\n}")?;
/// let entry: sloyd::Block = module.find_function("f").unwrap().blocks().next().unwrap().id();
/// assert_eq!(module.value(entry).name(), "start");
/// # Ok::<(), sloyd::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block(pub(crate) Value);

/// Names a function, a variable, an alias or an ifunc. As a value, it is the address.
///
/// ```
/// let mut module = sloyd::Module::new("example");
/// let count: sloyd::Global = module.add_variable("count", sloyd::Type::I64, None)?;
/// assert_eq!(module.value(count).to_string(), "@count = external global i64");
/// # Ok::<(), sloyd::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Global(pub(crate) Value);

impl From<Block> for Value {
    fn from(block: Block) -> Self {
        block.0
    }
}

impl From<Global> for Value {
    fn from(global: Global) -> Self {
        global.0
    }
}

/// Names a type. Scalars serve in every module; the others come from one's [`Context`](crate::Context).
///
/// ```
/// use sloyd::Type;
/// let module = sloyd::Module::new("example");
/// let pair = module.context().struct_type(&[Type::int(7), Type::PTR])?;
/// assert_eq!(module.context().ty(pair).to_string(), "{ i7, ptr }");
/// # Ok::<(), sloyd::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub(crate) owner: Owner,
    pub(crate) raw: ir::Type,
}

macro_rules! scalars {
    ($($name:ident = $text:literal, $raw:expr;)*) => {$(
        #[doc = concat!("`", $text, "`")]
        pub const $name: Self = Self { owner: Owner::ANY, raw: $raw };
    )*};
}

impl Type {
    scalars! {
        VOID = "void", ir::Type::VOID;
        I1 = "i1", ir::Type::I1;
        I8 = "i8", ir::Type::I8;
        I16 = "i16", ir::Type::I16;
        I32 = "i32", ir::Type::I32;
        I64 = "i64", ir::Type::I64;
        I128 = "i128", ir::Type::int(128);
        PTR = "ptr", ir::Type::PTR;
        HALF = "half", ir::Type::float(ir::FloatFormat::Half);
        BFLOAT = "bfloat", ir::Type::float(ir::FloatFormat::BFloat);
        FLOAT = "float", ir::Type::FLOAT;
        DOUBLE = "double", ir::Type::DOUBLE;
        X86_FP80 = "x86_fp80", ir::Type::float(ir::FloatFormat::X87);
        FP128 = "fp128", ir::Type::float(ir::FloatFormat::Quad);
        PPC_FP128 = "ppc_fp128", ir::Type::float(ir::FloatFormat::PpcDoubleDouble);
        TOKEN = "token", ir::Type::TOKEN;
        METADATA = "metadata", ir::Type::METADATA;
    }

    /// An integer of any width. Panics unless that is from 1 to 2<sup>23</sup>.
    pub const fn int(width: u32) -> Self {
        assert!(width >= 1 && width <= ir::Type::MAX_INT_WIDTH, "an integer must be from 1 to 2^23 bits wide");
        Self { owner: Owner::ANY, raw: ir::Type::int(width) }
    }

    /// A pointer into an address space. Panics unless that fits 24 bits.
    pub const fn ptr(address_space: u32) -> Self {
        assert!(address_space <= ir::Type::MAX_ADDRESS_SPACE, "an address space must fit 24 bits");
        Self { owner: Owner::ANY, raw: ir::Type::ptr(address_space) }
    }
}

/// Names a piece of metadata: a string, a constant or a node.
///
/// ```
/// let module = sloyd::Module::new("example");
/// let text: sloyd::Metadata = module.context().metadata_string("hello");
/// assert_eq!(module.context().metadata(text).to_string(), r#"!"hello""#);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Metadata {
    pub(crate) owner: Owner,
    pub(crate) raw: ir::Md,
}

/// A view compares as its handle does, and converts into a handle, which is what serves as a key.
macro_rules! like_handles {
    ($($view:ident => $handle:ident,)*) => {$(
        impl From<$view<'_>> for $handle {
            fn from(view: $view<'_>) -> Self {
                view.id().into()
            }
        }

        impl PartialEq for $view<'_> {
            fn eq(&self, other: &Self) -> bool {
                self.id() == other.id()
            }
        }

        impl Eq for $view<'_> {}
    )*};
}

like_handles! {
    ValueRef => Value, BlockRef => Value, FunctionRef => Value, TypeRef => Type, MetadataRef => Metadata,
}

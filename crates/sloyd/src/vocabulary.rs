//! The enumerations that the library shares with the passes.

/// ```
/// let module = sloyd::Module::parse("@g = external global i64")?;
/// let promise: sloyd::Dereferenceable = module.find("g").unwrap().dereferenceable();
/// assert_eq!((promise.bytes, promise.can_be_null, promise.can_be_freed), (8, false, false));
/// # Ok::<(), sloyd::Error>(())
/// ```
///
#[doc(inline)]
pub use sloyd_analysis::Dereferenceable;
/// ```
/// use sloyd::Strip;
/// let module = sloyd::Module::parse("@g = global i8 0\n@a = alias i8, ptr @g")?;
/// let alias = module.find("a").unwrap();
/// assert_eq!((alias.strip(Strip::Casts).name(), alias.strip(Strip::CastsAndAliases).name()), ("a".into(), "g".into()));
/// # Ok::<(), sloyd::Error>(())
/// ```
///
#[doc(inline)]
pub use sloyd_analysis::Strip;
/// ```
/// let module = sloyd::Module::parse("declare void @f() nounwind")?;
/// assert!(module.find("f").unwrap().has_attribute(sloyd::AttrKind::NoUnwind));
/// # Ok::<(), sloyd::Error>(())
/// ```
///
#[doc(inline)]
pub use sloyd_ir::AttrKind;
/// ```
/// use sloyd::{Flags, Opcode};
/// assert_eq!(Opcode::Add.permitted_flags(), Flags::NUW | Flags::NSW);
/// ```
///
#[doc(inline)]
pub use sloyd_ir::Flags;
/// ```
/// assert!(sloyd::Linkage::Internal.is_local() && sloyd::Linkage::Weak.is_interposable());
/// ```
///
#[doc(inline)]
pub use sloyd_ir::Linkage;
/// ```
/// assert_eq!(sloyd::Opcode::from_name("sdiv"), Some(sloyd::Opcode::SDiv));
/// ```
///
#[doc(inline)]
pub use sloyd_ir::Opcode;
/// ```
/// assert_eq!(sloyd::Ordering::SeqCst.name(), "seq_cst");
/// ```
///
#[doc(inline)]
pub use sloyd_ir::Ordering;
/// ```
/// assert_eq!(sloyd::Predicate::Slt.inverse(), sloyd::Predicate::Sge);
/// ```
///
#[doc(inline)]
pub use sloyd_ir::Predicate;
/// ```
/// assert!(sloyd::RmwOp::FAdd.is_float());
/// ```
///
#[doc(inline)]
pub use sloyd_ir::RmwOp;

//! Giving attributes to functions and calls.

use sloyd_ir::{self as ir, AttrPlaces, AttrShape};

use crate::{AttrKind, Context, Error, FunctionMut, Global, Module, Result, Type, Value};

/// An attribute with its argument. An [`AttrKind`] that takes none converts into one.
///
/// ```
/// use sloyd::{AttrKind, AttrPlace, Attribute, Type};
/// let mut module = sloyd::Module::parse("declare i8 @f(ptr)")?;
/// let f = module.find("f").unwrap().id();
/// module.add_attribute(f, AttrPlace::Result, AttrKind::ZExt)?;
/// module.add_attribute(f, AttrPlace::Parameter(0), Attribute::Type(AttrKind::ByVal, Type::I64))?;
/// module.add_attribute(f, AttrPlace::Parameter(0), Attribute::Bytes(AttrKind::Align, 8))?;
/// assert_eq!(module.value(f).to_string(), "declare zeroext i8 @f(ptr byval(i64) align 8)");
/// # Ok::<(), sloyd::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Attribute {
    /// One that takes no argument. `uwtable` counts as such.
    Flag(AttrKind),
    /// `byval`, `byref`, `sret`, `inalloca`, `preallocated` or `elementtype`.
    Type(AttrKind, Type),
    /// `align`, `alignstack`, `dereferenceable` or `dereferenceable_or_null`.
    Bytes(AttrKind, u64),
    /// Any other, with what textual IR has between its parentheses: `Spelled(AttrKind::Memory, "argmem: read".into())`.
    Spelled(AttrKind, String),
    /// `"key"="value"`
    String(String, String),
}

impl From<AttrKind> for Attribute {
    fn from(kind: AttrKind) -> Self {
        Self::Flag(kind)
    }
}

/// Names an attribute, whatever its argument. An [`AttrKind`] and the key of a string attribute convert into one.
///
/// ```
/// use sloyd::{AttrKind, AttrPlace};
/// let mut module = sloyd::Module::parse(r#"declare void @f(ptr align 8) "key"="value""#)?;
/// let f = module.find("f").unwrap().id();
/// module.remove_attribute(f, AttrPlace::Parameter(0), AttrKind::Align)?;
/// module.remove_attribute(f, AttrPlace::Function, "key")?;
/// assert_eq!(module.value(f).to_string(), "declare void @f(ptr)");
/// # Ok::<(), sloyd::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AttrKey {
    /// A built-in one.
    Kind(AttrKind),
    /// `"key"="value"`
    String(String),
}

impl From<AttrKind> for AttrKey {
    fn from(kind: AttrKind) -> Self {
        Self::Kind(kind)
    }
}

impl From<&str> for AttrKey {
    fn from(key: &str) -> Self {
        Self::String(key.into())
    }
}

impl AttrKey {
    fn remove_from(&self, cx: &ir::Context, list: &mut ir::AttrList, place: AttrPlace) {
        let stays = |attr: &ir::Attr| match (self, attr) {
            (Self::String(wanted), &ir::Attr::String(key, _)) => cx.bytes(key) != wanted.as_bytes(),
            (Self::String(_), _) => true,
            (Self::Kind(kind), _) => attr.kind() != Some(kind.raw()),
        };
        match place {
            AttrPlace::Function => list.function = cx.retain_attrs(list.function, stays),
            AttrPlace::Result => list.result = cx.retain_attrs(list.result, stays),
            AttrPlace::Parameter(index) => list.set_param(index, cx.retain_attrs(list.param(index), stays)),
        }
    }
}

/// What part of a function or a call an attribute speaks of.
///
/// ```
/// use sloyd::{AttrKind, AttrPlace};
/// let mut module = sloyd::Module::parse("declare void @f(ptr)")?;
/// let f = module.find("f").unwrap().id();
/// module.add_attribute(f, AttrPlace::Function, AttrKind::NoUnwind)?;
/// assert!(module.add_attribute(f, AttrPlace::Parameter(0), AttrKind::NoUnwind).is_err());
/// # Ok::<(), sloyd::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AttrPlace {
    /// The whole.
    Function,
    /// What it returns.
    Result,
    /// A parameter or an argument, by its position.
    Parameter(usize),
}

impl Attribute {
    fn raw(&self, cx: Context<'_>) -> Result<ir::Attr> {
        use AttrKind::{Align, Dereferenceable, DereferenceableOrNull, StackAlignment, UWTable};
        const ASYNCHRONOUS: u64 = 2;
        Ok(match *self {
            Self::Flag(UWTable) => ir::Attr::Int(UWTable.raw(), ASYNCHRONOUS),
            Self::Flag(kind) if kind.raw().shape() == AttrShape::Flag => ir::Attr::Flag(kind.raw()),
            Self::Type(kind, ty) if kind.raw().shape() == AttrShape::Type => {
                ir::Attr::Type(kind.raw(), cx.raw_type(ty)?)
            }
            Self::Bytes(kind @ (Align | StackAlignment), bytes) if ir::Align::new(bytes).is_some() => {
                ir::Attr::Int(kind.raw(), bytes)
            }
            Self::Bytes(kind @ (Dereferenceable | DereferenceableOrNull), bytes @ 1..) => {
                ir::Attr::Int(kind.raw(), bytes)
            }
            Self::Spelled(kind, ref arguments) if !matches!(kind.raw().shape(), AttrShape::Flag | AttrShape::Type) => {
                read_attribute(cx, kind, arguments)?
            }
            Self::String(ref key, ref value) => ir::Attr::String(cx.raw.symbol(key), cx.raw.symbol(value)),
            Self::Flag(kind) | Self::Type(kind, _) | Self::Bytes(kind, _) | Self::Spelled(kind, _) => {
                return Err(Error::invalid(format!("the attribute '{kind}' cannot be given in this form")));
            }
        })
    }

    /// Adds it to the list of a function or a call with these types, if it fits there.
    pub(crate) fn add_to(
        &self,
        cx: Context<'_>,
        list: &mut ir::AttrList,
        place: AttrPlace,
        (result, params): (ir::Type, &[ir::Type]),
    ) -> Result<()> {
        let attr = self.raw(cx)?;
        let (places, ty) = match place {
            AttrPlace::Function => (AttrPlaces::FUNCTION, None),
            AttrPlace::Result => (AttrPlaces::RETURN, Some(result)),
            AttrPlace::Parameter(index) => {
                (AttrPlaces::PARAM, Some(*params.get(index).ok_or(Error::WrongKind("the position of a parameter"))?))
            }
        };
        let fits = |kind: &ir::AttrKind| {
            kind.places().contains(places) && ty.is_none_or(|ty| cx.raw.attr_fits_type(&attr, ty))
        };
        if let Some(kind) = attr.kind().filter(|kind| !fits(kind)) {
            return Err(Error::invalid(format!("the attribute '{kind}' does not apply here")));
        }
        match place {
            AttrPlace::Function => list.function = cx.raw.with_attr(list.function, attr),
            AttrPlace::Result => list.result = cx.raw.with_attr(list.result, attr),
            AttrPlace::Parameter(index) => list.set_param(index, cx.raw.with_attr(list.param(index), attr)),
        }
        Ok(())
    }
}

/// The reader of text knows the grammar of every attribute, so this has it read a declaration that holds only this one.
fn read_attribute(cx: Context<'_>, kind: AttrKind, arguments: &str) -> Result<ir::Attr> {
    let (spelled, of_function) = (format!("{kind}({arguments})"), kind.raw().places().contains(AttrPlaces::FUNCTION));
    let text =
        if of_function { format!("declare void @f() {spelled}") } else { format!("declare void @f(ptr {spelled})") };
    let refusal = |cause: &str| Error::invalid(format!("'{spelled}' is not an attribute: {cause}"));
    let holder = sloyd_text::parse(text).map_err(|error| refusal(&error.message))?;
    let header = match *holder.cx.globals() {
        [only] => holder.cx.global(only).as_function(),
        _ => None,
    };
    let set = header.map(|header| if of_function { header.attrs.function } else { header.attrs.param(0) });
    let bound = |bound| cx.raw.int(holder.cx.as_splat_int(bound).expect("the bounds of a range are integers"));
    match holder.cx.attrs(set.unwrap_or_default()) {
        &[ir::Attr::Range(low, high)] => Ok(ir::Attr::Range(bound(low), bound(high))),
        [only @ (ir::Attr::Int(..) | ir::Attr::Initializes(_))] if only.kind() == Some(kind.raw()) => Ok(only.clone()),
        _ => Err(refusal("it is none, or several")),
    }
}

impl Module {
    /// Gives a function or a call an attribute, in place of any of the same kind or key. For a function, it is
    /// [`Module::verify`] that finds attributes which exclude each other.
    pub fn add_attribute(
        &mut self,
        to: impl Into<Value>,
        place: AttrPlace,
        attribute: impl Into<Attribute>,
    ) -> Result<()> {
        let to = self.try_value(to)?.id();
        if let Some(function) = to.function {
            return self.edit_function(function, |function| function.add_attribute(to, place, attribute));
        }
        let cx = self.context();
        let global = cx.raw.global(cx.raw_global(to)?);
        let mut list = global.as_function().ok_or(Error::WrongKind("a function or a call"))?.attrs.clone();
        let signature = cx.raw.signature(global.value_type);
        attribute.into().add_to(cx, &mut list, place, (signature.result, &signature.params))?;
        self.header(Global(to))?.as_function_mut().expect("it is a function").attrs = list;
        Ok(())
    }

    /// Takes an attribute from a function or a call, if it has one.
    pub fn remove_attribute(
        &mut self,
        from: impl Into<Value>,
        place: AttrPlace,
        key: impl Into<AttrKey>,
    ) -> Result<()> {
        let from = self.try_value(from)?.id();
        if let Some(function) = from.function {
            return self.edit_function(function, |function| function.remove_attribute(from, place, key));
        }
        let cx = self.context();
        let header = cx.raw.global(cx.raw_global(from)?).as_function();
        let mut list = header.ok_or(Error::WrongKind("a function or a call"))?.attrs.clone();
        key.into().remove_from(cx.raw, &mut list, place);
        self.header(Global(from))?.as_function_mut().expect("it is a function").attrs = list;
        Ok(())
    }
}

impl FunctionMut<'_> {
    /// Gives a call an attribute, in place of any of the same kind or key.
    pub fn add_attribute(
        &mut self,
        call: impl Into<Value>,
        place: AttrPlace,
        attribute: impl Into<Attribute>,
    ) -> Result<()> {
        let (inst, mut info) = self.call_info(call)?;
        let arguments = self.editor.function().call(inst).expect("it is a call").args;
        let params: Vec<_> = arguments.iter().map(|&argument| self.editor.type_of(argument)).collect();
        attribute.into().add_to(self.context(), &mut info.attrs, place, (self.editor[inst].ty, &params))?;
        self.change_call(inst, info)
    }

    /// Takes an attribute from a call, if it has one.
    pub fn remove_attribute(
        &mut self,
        call: impl Into<Value>,
        place: AttrPlace,
        key: impl Into<AttrKey>,
    ) -> Result<()> {
        let (inst, mut info) = self.call_info(call)?;
        key.into().remove_from(self.editor.cx, &mut info.attrs, place);
        self.change_call(inst, info)
    }
}

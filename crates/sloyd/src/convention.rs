//! How calls are made: calling conventions, and tail calls.

use sloyd_ir as ir;

use crate::{Error, FunctionMut, Global, Module, Result, TailKind, Value, ValueRef};

/// A calling convention. A call must have its callee's, or its behaviour is undefined.
///
/// ```
/// use sloyd::CallingConv;
/// let mut module = sloyd::Module::parse("declare void @f()")?;
/// let f = module.find("f").unwrap().id();
/// module.set_convention(f, CallingConv::from_name("win64cc").unwrap())?;
/// assert_eq!(module.value(f).to_string(), "declare win64cc void @f()");
/// assert_eq!(module.value(f).convention().map(CallingConv::number), Some(79));
/// # Ok::<(), sloyd::Error>(())
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct CallingConv(pub(crate) ir::CallingConv);

impl CallingConv {
    /// `ccc`, the default.
    pub const C: Self = Self(ir::CallingConv::C);
    /// `fastcc`
    pub const FAST: Self = Self(ir::CallingConv::FAST);
    /// `coldcc`
    pub const COLD: Self = Self(ir::CallingConv::COLD);
    /// `tailcc`
    pub const TAIL: Self = Self(ir::CallingConv::TAIL);

    /// The one that this keyword names in textual IR.
    pub fn from_name(name: &str) -> Option<Self> {
        ir::CallingConv::from_name(name.as_bytes()).map(Self)
    }

    /// `cc number`, up to 1023.
    pub fn from_number(number: u32) -> Option<Self> {
        u16::try_from(number).ok().filter(|&number| number <= ir::CallingConv::MAX).map(ir::CallingConv).map(Self)
    }

    /// Its keyword, if it has one that takes no argument.
    pub fn name(self) -> Option<&'static str> {
        self.0.name()
    }

    /// LLVM's number for it.
    pub fn number(self) -> u32 {
        self.0.0.into()
    }
}

impl std::fmt::Debug for CallingConv {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.name() {
            Some(name) => f.write_str(name),
            None => write!(f, "cc {}", self.number()),
        }
    }
}

impl ValueRef<'_> {
    /// The calling convention of a function or a call.
    pub fn convention(self) -> Option<CallingConv> {
        let convention = match self.raw.as_inst() {
            Some(inst) => self.function.call(inst)?.info.convention,
            None => self.header()?.as_function()?.convention,
        };
        Some(CallingConv(convention))
    }

    /// How a call is marked.
    pub fn tail_kind(self) -> Option<TailKind> {
        Some(TailKind::of(self.function.call(self.raw.as_inst()?)?.info.tail))
    }
}

impl Module {
    /// Sets the calling convention of a function or a call. The calls that a function already has keep theirs.
    pub fn set_convention(&mut self, of: impl Into<Value>, convention: CallingConv) -> Result<()> {
        let of = self.try_value(of)?.id();
        if let Some(function) = of.function {
            return self.edit_function(function, |function| function.set_convention(of, convention));
        }
        let header = self.header(Global(of))?.as_function_mut();
        header.ok_or(Error::WrongKind("a function or a call"))?.convention = convention.0;
        Ok(())
    }
}

impl FunctionMut<'_> {
    /// Sets the calling convention of a call.
    pub fn set_convention(&mut self, call: impl Into<Value>, convention: CallingConv) -> Result<()> {
        let (inst, info) = self.call_info(call)?;
        self.change_call(inst, ir::CallInfo { convention: convention.0, ..info })
    }

    /// Marks a `call`, or takes its mark away. For `musttail`, the `ret` must follow it already.
    pub fn set_tail_kind(&mut self, call: impl Into<Value>, kind: TailKind) -> Result<()> {
        let (inst, info) = self.call_info(call)?;
        check_tail_kind(self.editor[inst].opcode, kind)?;
        self.change_call(inst, ir::CallInfo { tail: kind.raw(), ..info })
    }
}

pub(crate) fn check_tail_kind(opcode: ir::Opcode, kind: TailKind) -> Result<()> {
    match opcode == ir::Opcode::Call || kind == TailKind::None {
        true => Ok(()),
        false => Err(Error::invalid(format!("'{opcode}' cannot be marked '{}'", kind.raw()))),
    }
}

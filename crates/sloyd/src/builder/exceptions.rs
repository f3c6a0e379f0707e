//! Exception handling: landing pads, and the funclets of Windows and WebAssembly.

use sloyd_ir::{self as ir, Detail};

use super::Builder;
use crate::{Block, Error, Opcode, Result, Type, Value};

/// A function with any of these needs a [personality](crate::Module::set_personality). That, and how the pads are
/// entered, is for [`verify`](crate::Module::verify) to check.
impl Builder<'_, '_> {
    /// `landingpad`. A clause is a constant: a pointer catches, and an array filters. Without any it must be a cleanup.
    pub fn landing_pad(&mut self, ty: Type, is_cleanup: bool, clauses: &[Value]) -> Result<Value> {
        let cx = self.context();
        let clause = |&clause: &Value| {
            let ty = cx.raw.const_type(cx.raw_constant(clause)?);
            (ty.is_ptr() || ty.is_array()).then_some(()).ok_or(Error::WrongKind("a pointer or an array"))
        };
        clauses.iter().try_for_each(clause)?;
        (is_cleanup || !clauses.is_empty()).then_some(()).ok_or(Error::WrongKind("a clause, or a cleanup"))?;
        let (ty, clauses) = (cx.constant_type(ty)?, self.list(clauses)?);
        let flags = if is_cleanup { ir::Flags::CLEANUP } else { ir::Flags::empty() };
        self.build(|editor| editor.emit(ir::Opcode::LandingPad, ty, &clauses, flags, Detail::None))
    }

    /// `resume`
    pub fn resume(&mut self, exception: impl Into<Value>) -> Result<Value> {
        let exception = self.view().try_value(exception)?;
        self.context().constant_type(exception.ty().id())?;
        self.terminate(Opcode::Resume, &[exception.id()])
    }

    /// `catchswitch`, within a funclet's pad or none. Without `unwind`, what no handler takes goes to the caller.
    pub fn catch_switch(&mut self, parent: Option<Value>, handlers: &[Block], unwind: Option<Block>) -> Result<Value> {
        handlers.first().ok_or(Error::WrongKind("at least one handler"))?;
        let blocks = unwind.iter().chain(handlers).copied().map(Value::from);
        let operands: Vec<_> = [self.parent(parent)?].into_iter().chain(blocks).collect();
        self.emit(Opcode::CatchSwitch, ir::Type::TOKEN, &operands, Detail::CatchSwitch { has_unwind: unwind.is_some() })
    }

    /// `catchpad`, the start of one of a `catchswitch`'s handlers.
    pub fn catch_pad(&mut self, switch: Value, arguments: &[Value]) -> Result<Value> {
        self.funclet_pad(Opcode::CatchPad, self.pad(switch, &[Opcode::CatchSwitch], "a catchswitch")?, arguments)
    }

    /// `cleanuppad`, within a funclet's pad or none.
    pub fn cleanup_pad(&mut self, parent: Option<Value>, arguments: &[Value]) -> Result<Value> {
        self.funclet_pad(Opcode::CleanupPad, self.parent(parent)?, arguments)
    }

    /// `catchret`
    pub fn catch_ret(&mut self, pad: Value, target: Block) -> Result<Value> {
        self.terminate(Opcode::CatchRet, &[self.pad(pad, &[Opcode::CatchPad], "a catchpad")?, target.into()])
    }

    /// `cleanupret`. Without `unwind`, the exception goes on to the caller.
    pub fn cleanup_ret(&mut self, pad: Value, unwind: Option<Block>) -> Result<Value> {
        let pad = self.pad(pad, &[Opcode::CleanupPad], "a cleanuppad")?;
        self.terminate(Opcode::CleanupRet, &[pad].into_iter().chain(unwind.map(Value::from)).collect::<Vec<_>>())
    }

    fn funclet_pad(&mut self, opcode: Opcode, within: Value, arguments: &[Value]) -> Result<Value> {
        self.refuse_blocks(arguments)?;
        self.emit(opcode, ir::Type::TOKEN, &[&[within], arguments].concat(), Detail::None)
    }

    fn pad(&self, value: Value, opcodes: &[Opcode], wanted: &'static str) -> Result<Value> {
        let fits = self.view().try_value(value)?.opcode().is_some_and(|opcode| opcodes.contains(&opcode));
        fits.then_some(value).ok_or(Error::WrongKind(wanted))
    }

    fn parent(&self, parent: Option<Value>) -> Result<Value> {
        match parent {
            Some(pad) => self.pad(pad, &[Opcode::CatchPad, Opcode::CleanupPad], "a catchpad or a cleanuppad"),
            None => Ok(self.context().constant(self.editor.cx.zero(ir::Type::TOKEN)).id()),
        }
    }
}

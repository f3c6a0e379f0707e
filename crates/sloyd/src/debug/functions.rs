//! Functions, their scopes and their variables.

use sloyd_ir::{self as ir, Md, MdKind, NodeKind, Position, RecordKind};

use super::{DebugFile, DebugScope, DebugType, DebugUnit, DebugVariable, append_to_list};
use crate::{Builder, Error, FunctionMut, Result, Value};

/// What an edit has said of its function. Other threads may be reading the module, so it joins that afterwards.
#[derive(Default)]
pub(crate) struct Described {
    /// Null unless it is new.
    subprogram: Md,
    /// A subprogram lists these, so that a debugger knows of them even if they are optimized out.
    variables: Vec<Md>,
}

impl Described {
    pub fn apply(self, cx: &mut ir::Context, function: ir::GlobalId) {
        if let Some(new) = self.subprogram.non_null() {
            cx.global_mut(function).attachments.push((MdKind::DBG, new));
        }
        if let Some(subprogram) = cx.global(function).attachment(MdKind::DBG).filter(|_| !self.variables.is_empty()) {
            append_to_list(cx, subprogram, "retainedNodes", &self.variables);
        }
    }
}

impl FunctionMut<'_> {
    /// Says which function of the source this is, once and before it has any location. `place` is a file and a line. Gives its
    /// scope, and a variable for each parameter. See [`DebugUnit`].
    pub fn describe(
        &mut self,
        unit: DebugUnit,
        name: &str,
        place: (DebugFile, u32),
        result: Option<DebugType>,
        parameters: &[(&str, DebugType)],
    ) -> Result<(DebugScope, Vec<DebugVariable>)> {
        const PROTOTYPED: u32 = 1 << 8;
        const LOCAL: u32 = 4;
        const DEFINITION: u32 = 8;
        if self.subprogram().is_some() || self.editor.has_locations() || self.editor.has_records() {
            return Err(Error::WrongKind("a function that has no debug information yet"));
        }
        if parameters.len() > u16::MAX.into() {
            return Err(Error::WrongKind("at most 65,535 parameters"));
        }
        let cx = self.context();
        let signature = cx.subroutine_type(result, parameters.iter().map(|&(_, ty)| ty))?.finish();
        let is_local = cx.raw.global(self.editor.id).linkage.is_local();
        let draft = cx.draft(NodeKind::Subprogram).text("name", name).place(place)?.refer("scope", place.0)?;
        let draft = draft.set("type", signature.raw).number("scopeLine", place.1).number("flags", PROTOTYPED);
        let draft = draft.number("spFlags", if is_local { DEFINITION | LOCAL } else { DEFINITION });
        let scope = DebugScope(draft.refer("unit", unit)?.finish_distinct());
        self.described.subprogram = scope.0.raw;

        let function = self.editor.function();
        for call in function.all_insts().filter(|&inst| function[inst].opcode.is_call()).collect::<Vec<_>>() {
            self.editor.set_location(call, self.nowhere());
        }
        let variables =
            parameters.iter().zip(1..).map(|(&(name, ty), number)| self.variable(scope, name, place.1, ty, number));
        Ok((scope, variables.collect::<Result<_>>()?))
    }

    /// A block of the source, which limits where its variables are seen.
    pub fn add_debug_block(&mut self, outer: DebugScope, line: u32, column: u32) -> Result<DebugScope> {
        let (outer, file) = self.own_scope(outer.0)?;
        let draft = self.context().draft(NodeKind::LexicalBlock).set("scope", outer).set("file", file);
        Ok(DebugScope(draft.number("line", line).number("column", narrow(line, column)).finish_distinct()))
    }

    /// A local variable of the source. [`Builder::describe_address`] or [`Builder::describe_value`] says where it is.
    pub fn add_debug_variable(
        &mut self,
        scope: DebugScope,
        name: &str,
        line: u32,
        ty: DebugType,
    ) -> Result<DebugVariable> {
        self.variable(scope, name, line, ty, 0)
    }

    fn variable(
        &mut self,
        scope: DebugScope,
        name: &str,
        line: u32,
        ty: DebugType,
        parameter: u32,
    ) -> Result<DebugVariable> {
        let (scope, file) = self.own_scope(scope.0)?;
        let draft = self.context().draft(NodeKind::LocalVariable).text("name", name).number("arg", parameter);
        // Two variables may agree in all of this.
        let variable =
            draft.set("scope", scope).set("file", file).number("line", line).refer("type", ty)?.finish_distinct();
        self.described.variables.push(variable.raw);
        Ok(DebugVariable(variable))
    }

    pub(crate) fn subprogram(&self) -> Option<Md> {
        self.described.subprogram.non_null().or_else(|| self.editor.function().global().attachment(MdKind::DBG))
    }

    /// The location of a call that has no place in the source, since one that may be inlined needs some. Null in a function
    /// without debug information.
    pub(crate) fn nowhere(&self) -> Md {
        self.subprogram()
            .map_or(Md::NULL, |scope| self.context().draft(NodeKind::Location).set("scope", scope).finish().raw)
    }

    /// A scope and its file, if it is this function's.
    fn own_scope(&self, scope: crate::Metadata) -> Result<(Md, Md)> {
        let (cx, scope) = (self.editor.cx, self.context().raw_node(scope)?);
        if self.subprogram().is_none() || cx.subprogram_of(scope) != self.subprogram() {
            return Err(Error::Foreign);
        }
        Ok((scope, cx.node(scope).map_or(Md::NULL, |node| node.get("file"))))
    }
}

/// A column that does not fit is unknown, and so is one on no line.
fn narrow(line: u32, column: u32) -> u16 {
    if line == 0 { 0 } else { column.try_into().unwrap_or(0) }
}

impl Builder<'_, '_> {
    /// Where in the source the instructions to come are from. Lines and columns start at 1, and 0 is none.
    pub fn set_position(&mut self, scope: DebugScope, line: u32, column: u32) -> Result<()> {
        let draft = self.context().draft(NodeKind::Location).set("scope", self.own_scope(scope.0)?.0);
        self.set_location(Some(draft.number("line", line).number("column", narrow(line, column)).finish()))
    }

    /// `#dbg_declare`: a variable lives at this address, which is commonly an `alloca`, for all its life. Passes follow it
    /// when they move it into registers.
    pub fn describe_address(&mut self, variable: DebugVariable, address: impl Into<Value>) -> Result<()> {
        let address = self.view().try_value(address)?;
        let address = Some(address.id()).filter(|_| address.ty().raw.is_ptr()).ok_or(Error::WrongKind("a pointer"))?;
        self.add_record(RecordKind::Declare, variable, address)
    }

    /// `#dbg_value`: a variable has this value from here on.
    pub fn describe_value(&mut self, variable: DebugVariable, value: impl Into<Value>) -> Result<()> {
        self.add_record(RecordKind::Value, variable, value.into())
    }

    fn add_record(&mut self, kind: RecordKind, variable: DebugVariable, value: Value) -> Result<()> {
        let (cx, mut position) = (self.context(), self.position()?);
        // No record may stand among the phis.
        while let Position::Before(next) = position
            && self.editor[next].opcode == ir::Opcode::Phi
        {
            position = self.editor.next(next).map_or(Position::End(self.editor.block_of(next)), Position::Before);
        }
        let node = cx.raw.node(cx.raw_node(variable.0)?).expect("a node");
        let (scope, _) = self.own_scope(crate::Metadata { raw: node.get("scope"), ..variable.0 })?;
        let location = cx.draft(NodeKind::Location).set("line", node.get("line")).set("scope", scope).finish().raw;
        let value = self.view().try_value(value)?;
        cx.constant_type(value.ty().id())?;
        let value = value.raw;
        let tracked = self.editor.track(value);
        let record = ir::DebugRecord::new(kind, tracked, variable.0.raw, cx.raw.expression(&[]), location);
        self.editor.insert_record(position, record);
        Ok(())
    }
}

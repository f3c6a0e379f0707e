//! Parts of a module as text, with the numbers that they have in the whole.

use std::sync::LazyLock;

use sloyd_ir::{Context, Function, GlobalId, Inst, Md, Module, Type, Value, ValueKind};

use super::numbering::Numbering;
use super::writer::Writer;

/// The numbers of a module's unnamed globals and structs, its attribute groups and its metadata. Any edit outdates
/// them. By default there are none, and each shows as `?`.
#[derive(Default)]
pub struct Numbers(Numbering);

/// Something to print.
#[derive(Clone, Copy)]
pub enum Part<'a> {
    Type(Type),
    /// A value as an operand, without its type: `%x`.
    Operand(Function<'a>, Value),
    /// An instruction, a block with its instructions, or any other value after its type.
    Value(Function<'a>, Value),
    /// With a function's body, if that is given.
    Global(GlobalId, Option<Function<'a>>),
    Metadata(Md),
}

impl Numbers {
    pub fn new(module: &Module) -> Self {
        Self(Numbering::new(module, &super::by_kind(module)))
    }

    /// The module is needed only to name the blocks of other functions.
    pub fn print(&self, cx: &Context, module: Option<&Module>, part: Part<'_>) -> String {
        let mut writer = Writer::new(cx, module, &self.0);
        if let Part::Operand(function, _) | Part::Value(function, _) = part {
            writer.enter(function);
        }
        match part {
            Part::Type(ty) => _ = writer.ty(ty),
            Part::Operand(_, value) => _ = writer.value(value),
            Part::Value(function, value) => match value.kind() {
                ValueKind::Inst(inst) => writer.instruction(inst),
                ValueKind::Block(block) => writer.block(function.body, block),
                _ => _ = writer.typed(value),
            },
            Part::Global(id, body) if cx.global(id).as_function().is_some() => writer.function(id, body),
            Part::Global(id, _) => writer.global(id),
            Part::Metadata(md) => match self.0.node_number(md) {
                Some(number) => writer.node_definition(number as usize),
                None => _ = writer.metadata(md),
            },
        }
        String::from_utf8_lossy(&writer.out).trim_matches('\n').to_owned()
    }
}

/// Prints many parts of one function, whose values are numbered only once. Metadata and attribute groups show as `?`.
pub struct FunctionPrinter<'a>(Writer<'a>);

impl<'a> FunctionPrinter<'a> {
    pub fn new(function: Function<'a>) -> Self {
        static NO_NUMBERS: LazyLock<Numbering> = LazyLock::new(Numbering::default);
        let mut writer = Writer::new(function.cx, None, &NO_NUMBERS);
        writer.enter(function);
        Self(writer)
    }

    /// Without its type: `%x`.
    pub fn operand(&mut self, value: impl Into<Value>) -> String {
        self.0.value(value.into());
        self.take()
    }

    /// Without indentation.
    pub fn instruction(&mut self, inst: Inst) -> String {
        self.0.instruction(inst);
        self.take()
    }

    fn take(&mut self) -> String {
        String::from_utf8_lossy(&std::mem::take(&mut self.0.out)).into_owned()
    }
}

//! Value tracking: what can be known of a value at a point in a function, from its definition and from the conditions
//! that lead there.
//!
//! Each question walks a few instructions back. Only [known bits are kept](recent_bits), and only until the next edit. A
//! fact about a vector is true of every lane. Unless it is about poison, a fact promises nothing of a value that is
//! poison.

mod bits;
mod conditions;
mod defined;
mod difference;
mod floats;
mod implication;
mod masks;
mod nonzero;
mod order;
mod powers;
mod ranges;
mod recent_bits;
mod signs;
mod subnormals;
mod undefined;

use sloyd_ir::{Attr, AttrKind, AttrSet, Block, DomTree, Function, Inst, Opcode, Value, ValueKind};

pub use floats::KnownFloat;
pub(crate) use recent_bits::RecentBits;
pub use subnormals::Subnormals;

use crate::{Analyses, Inspect};

/// How many instructions back a question looks.
const MAX_DEPTH: u8 = 6;

/// The place from which questions about values are asked.
#[derive(Clone, Copy)]
pub struct Facts<'a> {
    pub function: Function<'a>,
    analyses: &'a Analyses,
    /// Facts need only hold just before this instruction.
    context: Option<Inst>,
    depth: u8,
    consistent_undef: bool,
}

impl<'a> Inspect<'a> for Facts<'a> {
    #[inline]
    fn function(self) -> Function<'a> {
        self.function
    }
}

impl<'a> Facts<'a> {
    /// Facts that hold wherever a value is available.
    #[inline]
    pub fn new(function: Function<'a>, analyses: &'a Analyses) -> Self {
        Self { function, analyses, context: None, depth: 0, consistent_undef: false }
    }

    /// Facts that hold just before `inst`.
    #[inline]
    #[must_use]
    pub fn at(self, inst: Inst) -> Self {
        Self { context: self.knows_flow().then_some(inst), ..self }
    }

    /// Lets facts suppose that an undef value is the same at each use, as in `x + 1 != x`. That is one way for the
    /// program to behave, so a fact may then pick among results, but must not justify a flag that makes poison.
    #[inline]
    #[must_use]
    pub fn with_consistent_undef(self) -> Self {
        Self { consistent_undef: true, ..self }
    }

    #[inline]
    #[must_use]
    pub fn without_consistent_undef(self) -> Self {
        Self { consistent_undef: false, ..self }
    }

    /// For a caller that has itself walked this many instructions back, and wants the whole walk to stay short.
    #[inline]
    #[must_use]
    pub fn below(self, depth: u32) -> Self {
        Self { depth: depth.min(MAX_DEPTH.into()) as u8, ..self }
    }

    pub fn has_consistent_undef(self) -> bool {
        self.consistent_undef
    }

    /// Whether dominators and loops may be asked for.
    #[inline]
    pub fn knows_flow(self) -> bool {
        self.analyses.knows_flow()
    }

    pub fn dominators(self) -> &'a DomTree {
        self.analyses.dominators(self.function.body)
    }

    pub fn loops(self) -> &'a crate::Loops {
        self.analyses.loops(self.function.body)
    }

    /// The facts for an instruction's operands, unless the walk has gone far enough.
    #[inline]
    fn deeper(self) -> Option<Self> {
        if self.depth < MAX_DEPTH { Some(Self { depth: self.depth + 1, ..self }) } else { None }
    }

    /// The facts for what a phi takes from a block. They look only one step further, since phis fan out and loop.
    fn leaving(self, block: Block) -> Self {
        Self {
            context: if self.knows_flow() { self.function.terminator(block) } else { None },
            depth: self.depth.max(MAX_DEPTH - 1),
            ..self
        }
    }

    /// Whether two uses of the value may be taken to agree.
    pub(crate) fn is_stable(self, value: Value) -> bool {
        self.consistent_undef || self.is_not_undef(value)
    }

    /// The width of an integer or a pointer, or of a vector's lanes.
    #[inline]
    pub fn width(self, value: Value) -> u32 {
        let cx = self.function.cx;
        let ty = cx.scalar_type(self.function.type_of(value));
        ty.int_width().unwrap_or_else(|| cx.layout().pointer(ty.address_space().expect("an integer or a pointer")).bits)
    }

    /// The attributes of a parameter, or of a call's result.
    #[inline]
    fn attrs(self, value: Value) -> [AttrSet; 2] {
        match value.kind() {
            ValueKind::Arg(arg) => [self.function.header().attrs.param(arg.index()), AttrSet::default()],
            ValueKind::Inst(inst) => self.function.call(inst).map(|call| call.result_attrs()).unwrap_or_default(),
            _ => Default::default(),
        }
    }

    #[inline]
    fn attr(self, value: Value, kind: AttrKind) -> Option<&'a Attr> {
        self.attrs(value).into_iter().filter(|set| !set.is_empty()).find_map(|set| self.function.cx.attr(set, kind))
    }

    /// For `phi [start, ...], [step, ...]` where `step` is a binary operation on the phi: the start, the block that
    /// it comes from, the operation and its other operand.
    fn recurrence(self, phi: Inst) -> Option<(Value, Block, Inst, Value)> {
        let &[first, second] = self.function.operands(phi) else { return None };
        [(first, second, 0), (second, first, 1)].into_iter().find_map(|(start, step, index)| {
            let opcode = self.opcode(step).filter(|opcode| opcode.is_binary())?;
            let amount = self.other_operand(step, opcode, phi.into())?;
            Some((start, self.function.incoming_block(phi, index), step.as_inst()?, amount))
        })
    }

    /// Whether `holds` of each value that a phi takes, other than itself.
    fn all_incoming(self, phi: Inst, holds: impl Fn(Self, Value) -> bool) -> bool {
        debug_assert_eq!(self.function[phi].opcode, Opcode::Phi);
        self.function.incoming(phi).all(|(value, from)| value == phi || holds(self.leaving(from), value))
    }
}

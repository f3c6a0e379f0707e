//! Expressions that are planned in full before any of their instructions is built.

use sloyd_ir::{Flags, Function, Inst, Opcode, Type, Value};
use sloyd_rules::Op;
use smallvec::SmallVec;

use crate::combiner::Combiner;
use crate::expr::Expr;

pub enum Term {
    Value(Value),
    /// Built before `model`, which it stands in for.
    Apply {
        op: Op,
        ty: Type,
        flags: Flags,
        operands: Vec<Term>,
        model: Inst,
    },
    /// Has the incoming blocks of `model`.
    Phi {
        ty: Type,
        incoming: Vec<Term>,
        model: Inst,
    },
}

impl From<Value> for Term {
    fn from(value: Value) -> Self {
        Self::Value(value)
    }
}

impl Term {
    /// An operation without flags, of the same type as `model`.
    pub fn like<const N: usize>(function: Function<'_>, model: Inst, op: Op, operands: [Self; N]) -> Self {
        Self::Apply { op, ty: function[model].ty, flags: Flags::empty(), operands: operands.into(), model }
    }

    #[must_use]
    pub fn with_flags(mut self, granted: Flags) -> Self {
        if let Self::Apply { flags, .. } = &mut self {
            *flags = granted;
        }
        self
    }
}

/// Where the instructions of a term go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    /// Each before its model, and named after it with this suffix.
    AtModels(&'static str),
    /// All at the builder's position.
    Here,
}

impl Combiner<'_, '_> {
    /// Builds a term for the sake of `inst`, and leaves the builder before that.
    pub fn build_term(&mut self, inst: Inst, term: Term, placement: Placement) -> Value {
        let value = self.realize(inst, term, placement);
        self.build_before(inst);
        value
    }

    fn realize(&mut self, inst: Inst, term: Term, placement: Placement) -> Value {
        let (value, model) = match term {
            Term::Value(value) => return value,
            Term::Apply { op, ty, flags, operands, model } => {
                let operands: SmallVec<[Value; 3]> =
                    operands.into_iter().map(|term| self.realize(inst, term, placement)).collect();
                self.build_before(if placement == Placement::Here { inst } else { model });
                let value = self.build(Expr::new(op, ty, &operands).with_flags(flags));
                if let Some(select) = self.as_op(value, Opcode::Select)
                    && self[model].opcode == Opcode::Select
                {
                    self.inherit_weights(model, select);
                }
                (value, model)
            }
            Term::Phi { ty, incoming, model } => {
                let values: Vec<_> =
                    incoming.into_iter().map(|term| self.realize(inst, term, Placement::AtModels(""))).collect();
                let incoming: Vec<_> =
                    values.into_iter().zip(self.incoming(model)).map(|(value, (_, from))| (value, from)).collect();
                self.build_before(model);
                (self.phi(ty, &incoming).into(), model)
            }
        };
        match placement {
            _ if value.is_const() || self.name(model).is_empty() => {}
            Placement::AtModels("") => self.take_name(value, model),
            Placement::AtModels(suffix) => self.set_name_after(value, model, suffix),
            Placement::Here => {}
        }
        value
    }
}

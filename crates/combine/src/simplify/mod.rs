//! `instsimplify`: finds an existing value or a constant that an operation can be replaced with. It builds nothing.

mod equal;
mod phi;
mod regroup;
mod substitute;
mod thread;

use sloyd_analysis::{Analyses, Effects, Facts, Inspect, fold_supposing, is_float_arithmetic};
use sloyd_ir::{Const, Editor, Flags, FloatClass, Function, Inst, Opcode, Predicate, Value};
use sloyd_rules::{Goal, Op};
use smallvec::SmallVec;

pub use phi::common_incoming;

use crate::expr::Expr;
use crate::matcher::{self, Memo};
use crate::options::Subject;
use crate::{Options, Report, Source, floats, folds};

/// How deeply simplifications may rest on simplifications of operations that do not exist.
const MAX_NESTING: u8 = 3;

#[derive(Clone, Copy)]
pub struct Simplifier<'o, 'a> {
    options: &'o Options,
    pub facts: Facts<'a>,
    memo: &'a Memo,
    nesting: u8,
}

impl<'o, 'a> Simplifier<'o, 'a> {
    pub fn new(options: &'o Options, facts: Facts<'a>, memo: &'a Memo) -> Self {
        Self { options, facts, memo, nesting: 0 }
    }

    pub fn instruction(self, inst: Inst) -> Option<(Value, Source<'o>)> {
        self.instruction_as(inst, Expr::matchable(self.facts.function, inst.into()).as_ref())
    }

    /// The same, given what rules see of it.
    pub fn instruction_as(self, inst: Inst, expr: Option<&Expr>) -> Option<(Value, Source<'o>)> {
        if let Some(constant) = fold_constants(self.facts, inst) {
            return Some((constant.into(), Source::Constant));
        }
        let by_rules = expr.and_then(|expr| self.explain(expr, Some(inst.into())));
        let by_folds = || {
            let opcode = self.facts.function[inst].opcode;
            self.try_folds(folds::simplifications(opcode), inst)
                .or_else(|| self.try_folds(crate::memory::simplifications(self.facts.function, inst), inst))
                .or_else(|| self.try_folds(crate::vectors::simplifications(opcode), inst))
                .or_else(|| self.try_folds(floats::simplifications(opcode), inst))
        };
        by_rules.or_else(by_folds).filter(|&(value, _)| value != inst)
    }

    #[inline(always)]
    fn try_folds(self, folds: &[folds::Simplification], inst: Inst) -> Option<(Value, Source<'o>)> {
        folds.iter().find_map(|&(name, fold)| Some((fold(self, inst)?, Source::Fold(name))))
    }

    /// For an operation that no instruction need perform.
    pub fn expr(self, expr: Expr) -> Option<Value> {
        if expr.operands().iter().all(|operand| operand.is_const()) {
            let is_exact = !is_float_arithmetic(self.facts, expr.operands()[0]) || self.facts.keeps_subnormals();
            return if is_exact { expr.fold(self.facts.function.cx).map(Value::from) } else { None };
        }
        self.explain(&expr, None).map(|(value, _)| value)
    }

    pub fn binary(self, opcode: Opcode, left: Value, right: Value) -> Option<Value> {
        self.expr(Expr::binary(self.facts.function, opcode, left, right))
    }

    /// Simplifies `expr` as if it stood just before `inst`.
    pub fn expr_at(self, inst: Inst, expr: Expr) -> Option<Value> {
        Simplifier { facts: self.facts.at(inst), memo: &Memo::default(), ..self }.expr(expr)
    }

    fn nested(self) -> Option<Self> {
        if self.nesting < MAX_NESTING { Some(Self { nesting: self.nesting + 1, ..self }) } else { None }
    }

    fn explain(self, expr: &Expr, inst: Option<Value>) -> Option<(Value, Source<'o>)> {
        let by_rules = matcher::find(self.options, Goal::Simplify, (self.facts, self.memo), (expr, inst), |found| {
            Some((found.existing_result()?, Source::Rule(found.case.name())))
        });
        by_rules.or_else(|| {
            let nested = self.nested()?;
            let named = |name, value: Option<Value>| value.map(|value| (value, Source::Fold(name)));
            match expr.op {
                Op::Inst(Opcode::Select) => named("simplify::select", nested.select_by_substitution(expr))
                    .or_else(|| named("simplify::bit_test", self.select_by_bits(expr))),
                Op::Inst(opcode) if opcode.class() == sloyd_ir::OpClass::IntBinary => {
                    named("simplify::regroup", nested.regroup(opcode, expr))
                        .or_else(|| named("simplify::equal", self.with_equal_operands(opcode, expr)))
                        .or_else(|| named("simplify::lanes", self.undefined_lanes(opcode, expr)))
                        .or_else(|| named("simplify::substitute", nested.logic_by_substitution(opcode, expr)))
                        .or_else(|| named("simplify::thread", nested.thread(expr)))
                }
                Op::Compare(predicate) => named("simplify::classes", self.compare_classes(predicate, expr))
                    .or_else(|| named("simplify::thread", nested.thread(expr))),
                _ => None,
            }
        })
    }

    /// A division with one lane that is undefined, or a shift with no lane that is defined.
    fn undefined_lanes(self, opcode: Opcode, expr: &Expr) -> Option<Value> {
        let cx = self.facts.function.cx;
        if !expr.ty.is_vector() {
            return None;
        }
        let lanes = cx.elements(expr.operands()[1].as_const()?)?;
        let is_undefined = match opcode {
            Opcode::Shl | Opcode::LShr | Opcode::AShr => lanes.iter().all(|&lane| {
                cx.is_undef_or_poison(lane) || cx.as_int(lane).is_some_and(|by| by.clamp_to(by.width()) == by.width())
            }),
            _ => opcode.is_int_division() && lanes.iter().any(|&lane| cx.is_undef_or_poison(lane) || cx.is_zero(lane)),
        };
        is_undefined.then(|| cx.poison(expr.ty).into())
    }

    fn compare_classes(self, predicate: Predicate, expr: &Expr) -> Option<Value> {
        let (facts, &[value, bound]) = (self.facts, expr.operands()) else { return None };
        let promised = |flag, classes| if expr.flags.contains(flag) { classes } else { FloatClass::empty() };
        let excluded = promised(Flags::NNAN, FloatClass::NAN) | promised(Flags::NINF, FloatClass::INFINITY);
        let outcome = facts.compare_float(predicate, value, facts.float(bound)?, excluded)?;
        Some(facts.function.cx.splat(expr.ty, Const::bool(outcome)).into())
    }
}

/// The value of an instruction whose operands are all constants.
#[inline]
pub fn fold_constants(facts: Facts<'_>, inst: Inst) -> Option<Const> {
    if !facts.function.operands(inst).first()?.is_const() {
        return None;
    }
    fold_supposing(facts, inst, &Value::as_const)
}

/// An existing value or a constant that an instruction can be replaced with.
pub fn simplified(function: Function<'_>, analyses: &Analyses, options: &Options, inst: Inst) -> Option<Value> {
    let facts = Facts::new(function, analyses).at(inst);
    let memo = Memo::default();
    Simplifier::new(options, facts, &memo).instruction(inst).map(|(value, _)| value)
}

/// Runs `instsimplify` on a function.
pub fn simplify(editor: &mut Editor<'_>, analyses: &mut Analyses, options: &Options) -> Report {
    let mut report = Report::default();
    let reachable = editor.blocks().filter(|&block| analyses.dominators(editor).is_reachable(block));
    let mut pending: Vec<Inst> = reachable.flat_map(|block| editor.insts(block)).collect();
    let mut is_pending = vec![true; editor.inst_slots()];
    pending.reverse();
    while let Some(inst) = pending.pop() {
        is_pending[inst.index()] = false;
        if editor.is_erased(inst) || options.is_exhausted() {
            continue;
        }
        let mut affected: SmallVec<[Inst; 8]> = SmallVec::new();
        analyses.notice(editor.function(), inst);
        let facts = Facts::new(editor.function(), analyses).at(inst);
        let memo = Memo::default();
        if !editor.is_unused(inst)
            && let Some((value, source)) = Simplifier::new(options, facts, &memo).instruction(inst)
        {
            options.count_rewrite();
            report.count(source);
            if options.trace {
                report.trace.push(Subject::of(editor.function(), inst).rewritten_by(source));
            }
            affected.extend(editor.users(inst));
            editor.replace_uses(inst, value);
        }
        if editor.is_unused(inst) && editor.function().is_removable(inst) {
            affected.extend(editor.operands(inst).iter().filter_map(|operand| operand.as_inst()));
            sloyd_transform::erase_salvaging(editor, inst);
            report.erased += 1;
        }
        pending.extend(affected.into_iter().filter(|other| !std::mem::replace(&mut is_pending[other.index()], true)));
    }
    report
}

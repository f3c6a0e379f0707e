//! Free inversion: a `not` that an expression or its users can absorb.
//!
//! ```text
//! ~a - ~b    =>   b - a
//! ~(a < b)   =>   a >= b
//! ```

use sloyd_analysis::Inspect;
use sloyd_ir::{Detail, Flags, Function, Inst, Opcode, Predicate, Value};
use sloyd_rules::{Builtin, Op};
use smallvec::SmallVec;

use super::term::{Placement, Term};
use crate::combiner::{Combiner, Rewrite};
use crate::expr::Expr;
use crate::matcher::is_min_max_pattern;

const MAX_DEPTH: u32 = 6;

/// The complement of a value, and how many `not`s it does away with.
type Inverse = (Term, u32);

/// How many `not`s go away in complementing a value, if that takes no more instructions than the value does.
/// `is_last_use` says that the value itself will not be needed any more.
pub fn cost(function: Function<'_>, value: Value, is_last_use: bool) -> Option<u32> {
    inverse(function, value, is_last_use, 0).map(|(_, nots)| nots)
}

fn inverse(function: Function<'_>, value: Value, is_last_use: bool, depth: u32) -> Option<Inverse> {
    if let Some(inner) = function.as_not(value) {
        return Some((inner.into(), 1));
    }
    if value.is_const() {
        let not = Expr::binary(function, Opcode::Xor, value, function.cx.int_of(function.type_of(value), -1).into());
        if !function.is_immediate(value) {
            return None;
        }
        return Some((Value::from(not.fold(function.cx)?).into(), 0));
    }
    let inst = value.as_inst()?;
    if !is_last_use || depth >= MAX_DEPTH {
        return None;
    }
    if function[inst].opcode == Opcode::Phi {
        let incoming = function.operands(inst).iter().map(|&value| {
            inverse(function, value, false, MAX_DEPTH)
                .filter(|(term, _)| !matches!(term, Term::Value(value) if *value == inst))
        });
        let (incoming, nots): (Vec<_>, Vec<u32>) = incoming.collect::<Option<Vec<_>>>()?.into_iter().unzip();
        return Some((Term::Phi { ty: function[inst].ty, incoming, model: inst }, nots.iter().sum()));
    }
    inverse_of_operation(function, inst, Expr::of(function, value)?, depth + 1)
}

fn inverse_of_operation(function: Function<'_>, inst: Inst, expr: Expr, depth: u32) -> Option<Inverse> {
    use Opcode::*;
    let operands = expr.operands();
    let of = |value: Value| inverse(function, value, function.has_one_use(value), depth);
    let with = |index: usize, opcode, other: usize| {
        of(operands[index])
            .map(|(term, nots)| (Term::like(function, inst, Op::Inst(opcode), [term, operands[other].into()]), nots))
    };
    let both = |a, b, join: &dyn Fn(Term, Term) -> Term| of(b).zip(of(a)).map(|((b, m), (a, n))| (join(a, b), m + n));
    let pair = |op| both(operands[0], operands[1], &|a, b| Term::like(function, inst, op, [a, b]));
    let select = |parts| Term::like(function, inst, Op::Inst(Select), parts);
    let truth = |value| Term::Value(function.cx.int_of(expr.ty, value).into());
    match (expr.op, function.as_logical(inst.into())) {
        (Op::Compare(predicate), _) => {
            let compare =
                Term::like(function, inst, Op::Compare(predicate.inverse()), [operands[0].into(), operands[1].into()]);
            Some((compare.with_flags(expr.flags), 0))
        }
        (Op::Inst(Add), _) => with(1, Sub, 0).or_else(|| with(0, Sub, 1)),
        (Op::Inst(Xor), _) => of(operands[1])
            .map(|(term, nots)| (Term::like(function, inst, expr.op, [operands[0].into(), term]), nots))
            .or_else(|| with(0, Xor, 1)),
        (Op::Inst(Sub), _) => with(0, Add, 1),
        (Op::Inst(AShr), _) => with(0, AShr, 1),
        (Op::Inst(And), _) => pair(Op::Inst(Or)),
        (Op::Inst(Or), _) => pair(Op::Inst(And)),
        (Op::Inst(Select), Some((And, a, b))) => both(a, b, &|a, b| select([a, truth(-1), b])),
        (Op::Inst(Select), Some((_, a, b))) => both(a, b, &|a, b| select([a, b, truth(0)])),
        (Op::Inst(Select), None) => both(operands[1], operands[2], &|a, b| select([operands[0].into(), a, b])),
        (Op::Inst(opcode @ (SExt | ZExt | Trunc)), _) if opcode != ZExt || expr.flags.contains(Flags::NNEG) => {
            let op = Op::Inst(if opcode == Trunc { Trunc } else { SExt });
            of(operands[0]).map(|(term, nots)| (Term::like(function, inst, op, [term]), nots))
        }
        (Op::Call(Builtin::UMin), _) => pair(Op::Call(Builtin::UMax)),
        (Op::Call(Builtin::UMax), _) => pair(Op::Call(Builtin::UMin)),
        (Op::Call(Builtin::SMin), _) => pair(Op::Call(Builtin::SMax)),
        (Op::Call(Builtin::SMax), _) => pair(Op::Call(Builtin::SMin)),
        _ => None,
    }
}

/// `~x`
pub fn complement(combiner: &mut Combiner<'_, '_>, not: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let value = function.as_not(not.into())?;
    if let Some(compare) =
        value.as_inst().filter(|&inst| function[inst].opcode.is_compare() && users_absorb(function, inst, None))
    {
        invert_compare(combiner, compare, None);
        return Some(Rewrite::Changed);
    }
    let (term, _) = inverse(function, value, function.has_one_use(value), 0)?;
    Some(Rewrite::Replace(combiner.build_term(not, term, Placement::Here)))
}

/// `~a - ~b` is `b - a`, and `~a < ~b` is `b < a`.
pub fn operands(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let left = combiner.operand(inst, 0);
    let right = combiner.operand(inst, 1);
    function.int_width(left)?;
    let of = |value| inverse(function, value, function.has_one_use(value), 0);
    let (a, m) = of(left).filter(|&(_, nots)| nots > 0 || !right.is_const())?;
    let (b, _) = of(right).filter(|(_, n)| m + n > 0)?;
    let [a, b] = [a, b].map(|term| combiner.build_term(inst, term, Placement::Here));
    Some(Rewrite::Replace(match combiner.predicate(inst) {
        Some(predicate) => combiner.build_compare(predicate.swapped(), a, b),
        None => combiner.build_binary(Opcode::Sub, Flags::empty(), b, a),
    }))
}

/// Whether each user but `except` is a branch, a select or a `not`, which can take the opposite condition instead.
pub fn users_absorb(function: Function<'_>, condition: Inst, except: Option<Inst>) -> bool {
    function.uses(condition).all(|slot| {
        let user = function.user(slot);
        match function[user].opcode {
            _ if Some(user) == except => true,
            Opcode::Select => function.operand_index(slot) == 0 && function.as_logical(user.into()).is_none(),
            Opcode::Br => true,
            _ => function.as_not(user.into()).is_some(),
        }
    })
}

/// Makes the users but `except` of a condition that has just been inverted do what they did before.
fn adapt_users(combiner: &mut Combiner<'_, '_>, condition: Inst, except: Option<Inst>) {
    let users: SmallVec<[Inst; 4]> = combiner.users(condition).filter(|&user| Some(user) != except).collect();
    if combiner.is_tracked(condition.into()) {
        let poison = combiner.cx.poison(combiner[condition].ty);
        combiner.replace_tracked(condition.into(), poison.into());
    }
    for user in users {
        if combiner[user].opcode == Opcode::Xor {
            combiner.replace_uses(user, condition);
        } else {
            combiner.swap_operands(user, 1, 2);
            combiner.swap_weights(user);
        }
    }
}

pub fn invert_compare(combiner: &mut Combiner<'_, '_>, compare: Inst, except: Option<Inst>) {
    let predicate = combiner.predicate(compare).expect("a comparison");
    combiner.set_detail(compare, Detail::Compare(predicate.inverse()));
    if !combiner.name(compare).is_empty() {
        let name = [combiner.name(compare), b".not"].concat();
        combiner.set_name(compare, name);
    }
    adapt_users(combiner, compare, except);
}

pub fn is_canonical(predicate: Predicate) -> bool {
    use Predicate::*;
    !matches!(predicate, Ne | Ule | Uge | Sle | Sge | FOne | FOle | FOge)
}

/// Prefers `==` to `!=` and `<` to `>=`, where the users do not mind. A rule does so for the condition of one select.
pub fn predicate(combiner: &mut Combiner<'_, '_>, compare: Inst) -> Option<Rewrite> {
    let is_for_select = |slot| combiner[combiner.user(slot)].opcode == Opcode::Select;
    if is_canonical(combiner.predicate(compare)?)
        || combiner.is_unused(compare)
        || combiner.single_use(compare).is_some_and(is_for_select)
        || !users_absorb(combiner.function(), compare, None)
    {
        return None;
    }
    invert_compare(combiner, compare, None);
    Some(Rewrite::Changed)
}

/// Like [`predicate`], but for an order with a constant, which a rule makes strict.
pub fn early_predicate(combiner: &mut Combiner<'_, '_>, compare: Inst) -> Option<Rewrite> {
    let applies = combiner.predicate(compare) == Some(Predicate::Ne) || !combiner.operand(compare, 1).is_const();
    if !applies {
        return None;
    }
    predicate(combiner, compare)
}

/// `!a && b` becomes `!(a || !b)`, where `b` absorbs the one `not` and the users the other.
pub fn logic(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let (opcode, left, right) = function.as_logical(inst.into()).filter(|&(_, left, right)| left != right)?;
    let is_free = |value: Value| {
        let is_shared_compare = || {
            value
                .as_inst()
                .is_some_and(|test| function[test].opcode.is_compare() && users_absorb(function, test, Some(inst)))
        };
        function.as_not(value).is_some() || !is_min_max_pattern(combiner.facts(), value) && is_shared_compare()
    };
    let whole = |value: Value, other: Value| {
        let applies =
            function.as_not(other).is_some() && !value.is_const() && function.has_one_use(value) && !is_free(value);
        applies.then(|| inverse(function, value, true, 0))?.map(|(term, _)| term)
    };
    let terms = [whole(left, right), whole(right, left)];
    let is_own_not = function.as_not(left) == Some(right) || function.as_not(right) == Some(left);
    let has_not = function.as_not(left).or(function.as_not(right)).is_some()
        || function.users(inst).any(|user| function.as_not(user.into()).is_some());
    if !has_not
        || is_own_not
        || combiner.is_unused(inst)
        || !is_free(left) && terms[0].is_none()
        || !is_free(right) && terms[1].is_none()
        || !users_absorb(function, inst, None)
    {
        return None;
    }
    let [first, second] = terms;
    let [a, b] = [(left, first), (right, second)].map(|(value, term)| {
        let built = term.map(|term| combiner.build_term(inst, term, Placement::AtModels(".not")));
        built.or(combiner.function().as_not(value)).unwrap_or_else(|| {
            invert_compare(combiner, value.as_inst().expect("a comparison"), Some(inst));
            value
        })
    });
    let truth = combiner.cx.int_of(combiner[inst].ty, if opcode == Opcode::And { -1 } else { 0 });
    let dual = match (combiner[inst].opcode, opcode) {
        (Opcode::Select, Opcode::And) => combiner.select(a, truth, b),
        (Opcode::Select, _) => combiner.select(a, b, truth),
        (Opcode::And, _) => combiner.binary(Opcode::Or, Flags::empty(), a, b),
        _ => combiner.binary(Opcode::And, Flags::empty(), a, b),
    };
    combiner.replace_uses(inst, dual);
    adapt_users(combiner, dual, None);
    Some(Rewrite::Changed)
}

//! Predicates that are derived from others, as in `p.swapped` and `folt.or.foeq`.

use sloyd_ir::Predicate;

use super::Lowering;
use crate::Op;
use crate::error::Outcome;
use crate::lex::Token;

impl<'a> Lowering<'a, '_> {
    pub(super) fn with_modifiers(&self, mut op: Op, mut modifiers: &[Token<'a>]) -> Outcome<Op> {
        loop {
            (op, modifiers) = match *modifiers {
                [] => return Ok(op),
                [join @ Token { text: "and" | "or" | "xor", .. }, other, ref rest @ ..] => {
                    (self.joined(op, join, other)?, rest)
                }
                [modifier, ref rest @ ..] => (self.modified(op, modifier)?, rest),
            };
        }
    }

    /// A float predicate is a set of outcomes, so `folt.or.foeq` is `fole`.
    fn joined(&self, op: Op, join: Token<'a>, other: Token<'a>) -> Outcome<Op> {
        let outcomes = |op| match op {
            Some(Op::Compare(predicate)) if predicate.is_float() => Some(predicate as usize),
            _ => None,
        };
        let Some((a, b)) = outcomes(Some(op)).zip(outcomes(Op::from_name(other.text))) else {
            return self.fail(join.at, format!("`.{}.` stands between two float predicates", join.text));
        };
        let joined = match join.text {
            "and" => a & b,
            "or" => a | b,
            _ => a ^ b,
        };
        Ok(Op::Compare(Predicate::FLOAT[joined]))
    }

    fn modified(&self, op: Op, modifier: Token<'a>) -> Outcome<Op> {
        let Op::Compare(predicate) = op else { return self.fail(modifier.at, format!("`{op}` is not a predicate")) };
        let with_equality = |predicate: Predicate, or_equal: usize| match predicate as usize {
            float @ ..16 => Predicate::FLOAT[float & !1 | or_equal],
            _ if predicate.is_equality() => predicate,
            int => Predicate::INT[(int - 16) & !1 | or_equal],
        };
        Ok(Op::Compare(match modifier.text {
            "swapped" => predicate.swapped(),
            "inverse" => predicate.inverse(),
            "signed" => predicate.to_signed(),
            "unsigned" => predicate.to_unsigned(),
            "strict" => with_equality(predicate, 0),
            "or_equal" => with_equality(predicate, 1),
            "ordered" if predicate.is_float() => Predicate::FLOAT[predicate as usize & 7],
            "unordered" if predicate.is_float() => Predicate::FLOAT[predicate as usize | 8],
            other => return self.fail(modifier.at, format!("`{op}` has no form called `{other}`")),
        }))
    }
}

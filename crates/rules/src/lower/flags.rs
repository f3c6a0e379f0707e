//! Flags: those that a pattern requires, those that a condition tests and those that a result is granted.

use sloyd_ir::{Flags, Opcode, Predicate};

use super::{Lowering, Part};
use crate::error::Outcome;
use crate::infer;
use crate::lex::Token;
use crate::parse::Grant;
use crate::{Literal, NodeId, NodeKind, Op, Primitive};

impl<'a> Lowering<'a, '_> {
    fn flag_of(&self, op: Op, word: Token<'a>) -> Outcome<Flags> {
        match Flags::from_keyword(word.text) {
            Some(flag) if op.permitted_flags().contains(flag) => Ok(flag),
            Some(_) => self.fail(word.at, format!("`{op}` cannot have the flag `{}`", word.text)),
            None => self.fail(word.at, format!("`{}` is not a flag", word.text)),
        }
    }

    pub(super) fn required_flags(&self, op: Op, grants: &[Grant<'a>]) -> Outcome<Flags> {
        grants.iter().try_fold(Flags::empty(), |flags, grant| match (&grant.words[..], &grant.condition) {
            (&[word], None) => Ok(flags | self.flag_of(op, word)?),
            (words, _) => self.fail(words[0].at, "a pattern can only list the flags that it needs"),
        })
    }

    fn flag_set(&mut self, at: usize, flags: Flags) -> Outcome<NodeId> {
        self.add(at, NodeKind::Literal(Literal::Int(flags.bits().into())), infer::WORD)
    }

    fn flags_of(&mut self, at: usize, name: &str) -> Outcome<NodeId> {
        match self.lookup(name) {
            Some(node) if matches!(self.kinds[node.index()], NodeKind::Match { .. }) => {
                self.add(at, NodeKind::FlagsOf(node), infer::WORD)
            }
            _ => self.fail(at, format!("`{name}` is neither a flag nor an instruction of the pattern")),
        }
    }

    fn combine(&mut self, at: usize, opcode: Opcode, so_far: Option<NodeId>, next: NodeId) -> Outcome<NodeId> {
        so_far.map_or(Ok(next), |so_far| self.primitive(at, Primitive::Op(Op::Inst(opcode)), &[so_far, next]))
    }

    /// `instruction.flag`. It is simply false where the instruction cannot have the flag, which suits families.
    pub(super) fn has_flag(&mut self, at: usize, instruction: &str, word: Token<'a>) -> Outcome<NodeId> {
        let Some(flag) = Flags::from_keyword(word.text) else {
            return self.fail(word.at, format!("`{}` is not a flag", word.text));
        };
        let (present, wanted) = (self.flags_of(at, instruction)?, self.flag_set(at, flag)?);
        let common = self.combine(at, Opcode::And, Some(present), wanted)?;
        self.primitive(at, Primitive::Op(Op::Compare(Predicate::Eq)), &[common, wanted])
    }

    pub(super) fn granted_flags(&mut self, at: usize, op: Op, grants: &[Grant<'a>]) -> Outcome<Option<NodeId>> {
        let mut all = None;
        for grant in grants {
            let granted = self.grant(at, op, grant)?;
            all = Some(self.combine(at, Opcode::Or, all, granted)?);
        }
        Ok(all)
    }

    fn grant(&mut self, at: usize, op: Op, grant: &Grant<'a>) -> Outcome<NodeId> {
        let mut common = None;
        for &word in &grant.words {
            let flags = match Flags::from_keyword(word.text) {
                Some(_) if grant.words.len() == 1 => self.flag_set(at, self.flag_of(op, word)?)?,
                Some(flag) => self.flag_set(at, flag)?,
                None if word.text == "rewriting" => self.flag_set(at, Flags::REWRITING)?,
                None => self.flags_of(word.at, word.text)?,
            };
            common = Some(self.combine(at, Opcode::And, common, flags)?);
        }
        let common = common.expect("a grant has a word");
        let Some(condition) = &grant.condition else { return Ok(common) };
        self.part = Part::Guard;
        let condition = self.condition(condition)?;
        self.part = Part::Result;
        let none = self.flag_set(at, Flags::empty())?;
        self.primitive(at, Primitive::Op(Op::Inst(Opcode::Select)), &[condition, common, none])
    }
}

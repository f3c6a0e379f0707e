//! `reassociate`: the operands of a chain of one integer operation are put in order of how early they are known, so
//! that constants meet, what a loop does not change is grouped, and equal chains look equal.

use sloyd_ir::{Body, Editor, Flags, Inst, Opcode, Value};
use sloyd_semantics::fold;
use smallvec::SmallVec;

use crate::{Analyses, FunctionPass, Report};

const MAX_LEAVES: usize = 32;

#[derive(Default)]
pub struct Reassociate {
    /// By instruction: higher for what is known later.
    ranks: Vec<u64>,
}

impl FunctionPass for Reassociate {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        self.ranks.clear();
        self.ranks.resize(editor.inst_slots(), 0);
        for (&block, position) in analyses.dominators(editor).reverse_postorder().iter().zip(1_u64..) {
            let mut next = editor.first_inst(block);
            let mut latest = position << 32;
            while let Some(inst) = next {
                next = editor.next(inst);
                let opcode = editor[inst].opcode;
                let is_arithmetic =
                    opcode.is_binary() && !opcode.is_int_division() || opcode.is_cast() || opcode.is_compare();
                latest += 1;
                self.ranks[inst.index()] = if is_arithmetic {
                    1 + editor.operands(inst).iter().map(|&operand| self.rank(operand)).max().unwrap_or(0)
                } else {
                    latest
                };
                if is_associative(editor, inst)
                    && !editor.single_use(inst).is_some_and(|slot| is_link(editor, inst.into(), editor.user(slot)))
                {
                    report.count("reassociate", "chains reordered", self.reorder(editor, inst).into());
                }
            }
        }
    }
}

/// Chains of truth values are left in the order in which the program tests them.
fn is_associative(body: &Body, inst: Inst) -> bool {
    matches!(body[inst].opcode, Opcode::Add | Opcode::Mul | Opcode::And | Opcode::Or | Opcode::Xor)
        && body[inst].ty.int_width().is_some_and(|width| width > 1)
}

/// Whether an operand is itself a part of the chain of its user.
fn is_link(body: &Body, operand: Value, user: Inst) -> bool {
    body.as_op(operand, body[user].opcode)
        .is_some_and(|inner| body.has_one_use(inner) && body.block_of(inner) == body.block_of(user))
}

impl Reassociate {
    fn rank(&self, value: Value) -> u64 {
        let of_arg = || value.as_arg().map_or(0, |arg| 1 + arg.index() as u64);
        value.as_inst().map_or_else(of_arg, |inst| self.ranks[inst.index()])
    }

    fn reorder(&mut self, editor: &mut Editor<'_>, root: Inst) -> bool {
        let mut links: SmallVec<[Inst; 8]> = SmallVec::new();
        let mut leaves: SmallVec<[Value; 8]> = SmallVec::new();
        let mut pending: SmallVec<[(Value, Inst); 8]> =
            editor.operands(root).iter().rev().map(|&operand| (operand, root)).collect();
        while let Some((value, user)) = pending.pop() {
            match value.as_inst() {
                Some(link) if links.len() < MAX_LEAVES && is_link(editor, value, user) => {
                    links.push(link);
                    pending.extend(editor.operands(link).iter().rev().map(|&operand| (operand, link)));
                }
                _ => leaves.push(value),
            }
        }
        let opcode = editor[root].opcode;
        let cx = editor.cx;
        let is_number = |value: &Value| editor.function().as_int(*value).is_some();
        let constant = leaves
            .iter()
            .filter(|leaf| is_number(leaf))
            .filter_map(|leaf| leaf.as_const())
            .reduce(|a, b| fold::binary(cx, opcode, a, b).expect("numbers fold"));
        let mut sorted: SmallVec<[Value; 8]> = leaves.iter().copied().filter(|leaf| !is_number(leaf)).collect();
        sorted.sort_by_key(|&leaf| self.rank(leaf));
        // The constant joins the earliest values, unless that would hide it from an address or a later sum.
        let place =
            if sorted.len() > 1 && self.rank(sorted[0]) >> 32 < self.rank(sorted[1]) >> 32 { 1 } else { sorted.len() };
        if let Some(constant) = constant {
            sorted.insert(place, constant.into());
        }
        let is_as_it_was = sorted.len() == leaves.len() && sorted.len() >= 2 && sorted[2..] == leaves[2..];
        if links.is_empty() || sorted.len() < 2 || is_as_it_was {
            return false;
        }
        // No partial sum of terms can wrap if the whole does not, which is not so of signed ones or of products.
        let kept = if opcode == Opcode::Add { Flags::NUW } else { Flags::empty() };
        let flags = links.iter().fold(editor[root].flags & kept, |flags, &link| flags & editor[link].flags);
        editor.build_before(root);
        let mut chain = sorted[0];
        for &leaf in &sorted[1..] {
            let (a, b) = if leaf.is_const() { (chain, leaf) } else { (leaf, chain) };
            chain = editor.binary(opcode, flags, a, b).into();
            self.ranks.push(1 + self.rank(a).max(self.rank(b)));
        }
        editor.take_name(chain, root);
        editor.replace(root, chain);
        for link in links {
            sloyd_transform::erase_salvaging(editor, link);
        }
        true
    }
}

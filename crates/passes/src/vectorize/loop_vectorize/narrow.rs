//! Narrowing: computes in the smallest lanes that give the same result, which undoes C's integer promotions.
//!
//! Integer operations that feed each other form a component, and get one width. Sums, products and the like need none:
//! their low bits depend only on the low bits of their operands. Any other user of a value either demands only so many
//! low bits, or needs the value to fit.
//!
//! ```text
//! (u8)((a + b + 1) >> 1)       9 bits are demanded
//! min(a + b, 255)              the sum fits 9 bits
//! ```

use sloyd_analysis::scev::ScalarEvolution;
use sloyd_ir::{Const, Flags, Intrinsic, Opcode, Type};
use sloyd_target::Operation;

use super::plan::{Form, NodeId, Op, Operand, Plan};

/// What an operation needs of operands that are cut short.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// It has no operand of its own width.
    Source,
    /// Their low bits.
    Modular,
    /// This many more low bits than are demanded of it, or else all.
    ShiftRight(u32),
    /// That both fit as signed, or both as unsigned.
    Ordered,
    Signed,
    Unsigned,
}

/// How many bits a value needs as unsigned and as signed.
#[derive(Clone, Copy)]
struct Fit {
    unsigned: u32,
    signed: u32,
}

struct Narrower<'a, 's> {
    scev: &'a mut ScalarEvolution<'s>,
    plan: &'a mut Plan,
    kinds: Vec<Option<Kind>>,
    /// A union-find forest of the components.
    parents: Vec<NodeId>,
}

pub(super) fn narrow(scev: &mut ScalarEvolution<'_>, plan: &mut Plan) {
    let parents = plan.ids().collect();
    let mut narrower = Narrower { scev, plan, kinds: Vec::new(), parents };
    narrower.kinds = narrower.plan.ids().map(|id| narrower.kind_of(id)).collect();
    if narrower.kinds.contains(&Some(Kind::Source)) {
        narrower.run();
    }
}

impl Narrower<'_, '_> {
    fn width_of(&self, operand: Operand) -> u32 {
        self.plan.type_of(self.scev.facts.function, operand).int_width().unwrap_or(0)
    }

    /// The width at which a node computes.
    fn working_width(&self, id: NodeId) -> u32 {
        let node = &self.plan[id];
        self.width_of(if matches!(node.op, Op::Compute(Operation::Compare(_))) {
            node.operands[0]
        } else {
            Operand::Node(id)
        })
    }

    fn constant(&self, id: NodeId, index: usize) -> Option<u64> {
        let Operand::Outer(value) = *self.plan[id].operands.get(index)? else { return None };
        self.scev.facts.function.as_u64(value)
    }

    fn kind_of(&self, id: NodeId) -> Option<Kind> {
        use Intrinsic::*;
        use Opcode::*;
        let node = &self.plan[id];
        let width = self.working_width(id);
        if node.form != Form::Vector || width <= 8 {
            return None;
        }
        let shift = self.constant(id, 1).filter(|&amount| amount < width.into());
        match node.op {
            Op::Induction(_) | Op::Compute(Operation::Plain(ZExt | SExt | Opcode::Trunc)) => Some(Kind::Source),
            Op::Compute(Operation::Plain(Add | Sub | Mul | And | Or | Xor | Select)) => Some(Kind::Modular),
            Op::Compute(Operation::Plain(Shl)) => shift.map(|_| Kind::Modular),
            Op::Compute(Operation::Plain(LShr | AShr)) => Some(Kind::ShiftRight(shift? as u32)),
            Op::Compute(Operation::Plain(UDiv | URem)) if self.constant(id, 1).is_some() => Some(Kind::Unsigned),
            Op::Compute(Operation::Compare(_) | Operation::Intrinsic(Smin | Smax | Umin | Umax)) => Some(Kind::Ordered),
            Op::Compute(Operation::Intrinsic(Abs)) => Some(Kind::Signed),
            _ => None,
        }
    }

    fn root(&mut self, mut id: NodeId) -> NodeId {
        while self.parents[id.0] != id {
            self.parents[id.0] = self.parents[self.parents[id.0].0];
            id = self.parents[id.0];
        }
        id
    }

    /// The operands that a node takes at its own width.
    fn like_operands(&self, id: NodeId) -> Vec<Operand> {
        let mut operands = self.plan[id].operands.to_vec();
        operands.retain(|&operand| self.kinds[id.0] != Some(Kind::Source) && self.width_of(operand) > 1);
        operands
    }

    fn fit(&mut self, operand: Operand) -> Fit {
        let width = self.width_of(operand);
        let value = match operand {
            Operand::Outer(value) => Some(value),
            Operand::Node(id) => self.plan[id].original.map(Into::into),
        };
        let Some(value) = value else { return Fit { unsigned: width, signed: width } };
        let facts = self.scev.facts;
        let expr = self.scev.of(value).expect("an integer");
        let bounds = self.scev.bounds(expr).within(&facts.bounds(value, &facts.known_bits(value), true));
        let signed = bounds.least(true).significant_bits().max(bounds.greatest(true).significant_bits());
        Fit { unsigned: bounds.greatest(false).active_bits(), signed: signed.min(width + 1 - facts.sign_bits(value)) }
    }

    fn fit_of_all(&mut self, operands: &[Operand]) -> Fit {
        let fits: Vec<Fit> = operands.iter().map(|&operand| self.fit(operand)).collect();
        let most = |bits: fn(&Fit) -> u32| fits.iter().map(bits).max().unwrap_or(0);
        Fit { unsigned: most(|fit| fit.unsigned), signed: most(|fit| fit.signed) }
    }

    /// How many low bits of each node its own component demands, and how many any other user does.
    fn demands(&self) -> Vec<[u32; 2]> {
        let mut demands = vec![[0, 0]; self.plan.nodes.len()];
        let mut whole: Vec<NodeId> = self.plan.live_outs.iter().filter_map(|(_, operand)| operand.as_node()).collect();
        whole.extend(self.plan.ids().filter(|&id| self.plan[id].is_carried()).flat_map(|id| self.plan[id].inputs()));
        for id in whole {
            demands[id.0][1] = u32::MAX;
        }
        for &id in self.plan.schedule.iter().rev() {
            let node = &self.plan[id];
            let own = demands[id.0][0].max(demands[id.0][1]).min(self.working_width(id));
            let (bits, is_outside) = match self.kinds[id.0] {
                _ if node.is(Opcode::Trunc) && node.form == Form::Vector => (self.width_of(Operand::Node(id)), true),
                None | Some(Kind::Source) => (u32::MAX, true),
                Some(Kind::Modular) => match self.constant(id, 1) {
                    Some(mask) if node.is(Opcode::And) => (own.min(64 - mask.leading_zeros()), false),
                    _ => (own, false),
                },
                Some(Kind::ShiftRight(amount)) => (own + amount, false),
                Some(_) => (u32::MAX, false),
            };
            for input in node.inputs() {
                let demand = &mut demands[input.0][usize::from(is_outside)];
                *demand = bits.max(*demand);
            }
        }
        demands
    }

    /// The least width at which a node gives its users what they demand.
    fn least_width(&mut self, id: NodeId, [inside, outside]: [u32; 2]) -> u32 {
        let operands = self.like_operands(id);
        let for_operands = match self.kinds[id.0] {
            Some(Kind::Modular) if self.plan[id].is(Opcode::Shl) => {
                self.constant(id, 1).map_or(0, |amount| amount as u32 + 1)
            }
            Some(Kind::ShiftRight(amount)) => {
                let fit = self.fit(operands[0]);
                let whole = if self.plan[id].is(Opcode::LShr) { fit.unsigned } else { fit.signed };
                whole.min(inside.max(outside).saturating_add(amount)).max(amount + 1)
            }
            Some(Kind::Ordered) => {
                let fit = self.fit_of_all(&operands);
                fit.signed.min(fit.unsigned)
            }
            Some(Kind::Signed) => self.fit_of_all(&operands).signed,
            Some(Kind::Unsigned) => self.fit_of_all(&operands).unsigned,
            _ => 0,
        };
        if outside == 0 || self.plan[id].ty == Type::I1 {
            return for_operands;
        }
        let fit = self.fit(Operand::Node(id));
        for_operands.max(outside.min(fit.signed).min(fit.unsigned))
    }

    fn run(&mut self) {
        let members: Vec<NodeId> = self.plan.ids().filter(|id| self.kinds[id.0].is_some()).collect();
        let mut wide_inputs = Vec::new();
        for &id in &members {
            for input in
                self.like_operands(id).into_iter().filter_map(|operand| self.plan.varying(operand)).collect::<Vec<_>>()
            {
                if self.kinds[input.0].is_some() {
                    let root = self.root(input);
                    self.parents[root.0] = self.root(id);
                } else {
                    wide_inputs.push((id, input));
                }
            }
        }
        let demands = self.demands();
        let mut widths = vec![8; self.plan.nodes.len()];
        for &id in &members {
            let root = self.root(id);
            if widths[root.0] < self.working_width(id) {
                widths[root.0] = self.least_width(id, demands[id.0]).next_power_of_two().max(widths[root.0]);
            }
        }
        // Truncating what comes in at full width would cost what it saves.
        for (user, _) in wide_inputs {
            widths[self.root(user).0] = u32::MAX;
        }
        for &id in &members {
            let width = widths[self.root(id).0];
            if width < self.working_width(id) {
                self.rewrite(id, width);
            }
        }
    }

    fn rewrite(&mut self, id: NodeId, width: u32) {
        let operands = self.like_operands(id);
        let turns_unsigned = self.kinds[id.0] == Some(Kind::Ordered) && self.fit_of_all(&operands).signed > width;
        let is_signed = self.plan[id].ty != Type::I1 && self.fit(Operand::Node(id)).unsigned > width;
        let node = &mut self.plan[id];
        (node.narrowed, node.is_signed, node.flags) = (Some(Type::int(width)), is_signed, Flags::empty());
        let Op::Compute(operation) = &mut node.op else { return };
        match operation {
            Operation::Compare(predicate) if turns_unsigned => *predicate = predicate.to_unsigned(),
            Operation::Intrinsic(own @ Intrinsic::Smin) if turns_unsigned => *own = Intrinsic::Umin,
            Operation::Intrinsic(own @ Intrinsic::Smax) if turns_unsigned => *own = Intrinsic::Umax,
            Operation::Intrinsic(Intrinsic::Abs) => node.operands[1] = Operand::Outer(Const::FALSE.into()),
            _ => {}
        }
    }
}

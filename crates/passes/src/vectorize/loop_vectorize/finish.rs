//! Both ends of the values that a vector loop carries: spreading a scalar over the lanes, and getting one back.

use rustc_hash::FxHashMap;
use sloyd_ir::{Flags, Intrinsic, Opcode, Predicate, Type, Value};
use sloyd_transform::{build_extract, build_insert, build_permute, build_splat};

use super::plan::{Induction, NodeId, Op, Operand, Reduction, Tie, Widening};
use super::reductions::quiet_nan;
use super::skeleton::State;
use super::widen::Widener;

/// A value for each of some phis.
type PhiValues = FxHashMap<NodeId, Value>;

impl Widener<'_, '_, '_> {
    /// The vector that an accumulator starts with, and the scalar that it stands for.
    pub fn first_accumulator(&mut self, id: NodeId, mut start: Value) -> (Value, Value) {
        let editor = &mut *self.out.editor;
        for reduction in &self.plan.reductions {
            match *reduction {
                Reduction::Fold { phi, quiets_start: true, .. } if phi == id => {
                    let is_nan = editor.compare(Predicate::FUno, start, start);
                    start = editor.select(is_nan, quiet_nan(editor.cx, self.plan[id].ty), start).into();
                }
                Reduction::Fold { phi, kind, .. } if phi == id => {
                    if let Some(identity) = kind.identity(editor.cx, self.plan[id].ty) {
                        let identities = build_splat(editor, identity, self.width);
                        return (build_insert(editor, identities, start, 0), start);
                    }
                }
                // The lanes will be compared with it.
                Reduction::AnyOf { phi, .. } if phi == id => {
                    start = editor.unary(Opcode::Freeze, Flags::empty(), start).into();
                }
                _ => {}
            }
        }
        (build_splat(editor, start, self.width), start)
    }

    pub fn state_before_iteration(&mut self) -> State {
        let carried = self.carried_values(|this, id| this.phis[&id].0.into());
        State { index: self.index, carried: self.in_order_of_phis(&carried), live_outs: Vec::new() }
    }

    /// This also makes the stores that have waited for the end of the loop.
    pub fn state_after_loop(&mut self, end: Value) -> State {
        let plan = self.plan;
        let last = self.width - 1;
        let carried = self.carried_values(|this, id| match plan[id].op {
            Op::OrderedSum | Op::Count => this.lane(Operand::Node(id), last),
            _ => this.vector(plan[id].operands[1]),
        });
        for id in plan.ids() {
            match (plan[id].op, &plan[id].operands[..]) {
                (Op::Accumulator, &[_, Operand::Node(next)]) => self.define_lane(next, last, carried[&id]),
                (Op::Chosen(_), _) => self.define_lane(id, last, carried[&id]),
                _ => {}
            }
        }
        for &id in &plan.schedule {
            if let (Op::Store(access), Some(Widening::Invariant)) = (plan[id].op, plan.widening(id)) {
                let value = self.lane(plan[id].operands[0], last);
                self.scalar_access(access, last, Some(value));
            }
        }
        let live_outs = plan.live_outs.iter().map(|&(_, operand)| self.lane(operand, last)).collect();
        State { index: end, carried: self.in_order_of_phis(&carried), live_outs }
    }

    fn in_order_of_phis(&self, values: &PhiValues) -> Vec<Value> {
        self.plan.phis.iter().filter_map(|(_, id)| values.get(id).copied()).collect()
    }

    /// What the scalar loop's phis would hold, given what the vector loop's hold.
    fn carried_values(&mut self, held: impl Fn(&mut Self, NodeId) -> Value) -> PhiValues {
        let plan = self.plan;
        let mut values = PhiValues::default();
        for id in plan.ids().filter(|&id| plan[id].is_carried() && !matches!(plan[id].op, Op::Chosen(_))) {
            let mut value = held(self, id);
            if plan[id].op == Op::Recurrence {
                value = build_extract(self.out.editor, value, self.width - 1);
            }
            values.insert(id, value);
        }
        for reduction in &plan.reductions {
            match *reduction {
                Reduction::Fold { phi, kind, flags, .. } => {
                    _ = values.insert(phi, kind.build(self.out.editor, values[&phi], flags))
                }
                Reduction::AnyOf { phi, value } => {
                    let (editor, start) = (&mut *self.out.editor, self.phis[&phi].1);
                    let starts = build_splat(editor, start, self.width);
                    let changed = editor.compare(Predicate::Ne, values[&phi], starts);
                    let any = editor.call_intrinsic(Intrinsic::VectorReduceOr, Type::I1, &[changed.into()]);
                    values.insert(phi, editor.select(any, value, start).into());
                }
                Reduction::Selection { ref phis, ref chosen, key, tie } => {
                    self.select_lane(phis, key, tie, &mut values);
                    for &id in chosen {
                        if let (Op::Chosen(induction), Tie::First(stamp) | Tie::Last(stamp)) = (plan[id].op, tie) {
                            let value = self.chosen_value(id, induction, values[&stamp]);
                            values.insert(id, value);
                        }
                    }
                }
            }
        }
        values
    }

    /// What an induction was in the iteration of the stamp, or the start if no iteration chose. That is kept as lane 0.
    fn chosen_value(&mut self, id: NodeId, induction: Induction, stamp: Value) -> Value {
        let stamp = self.out.resize(stamp, self.plan.index_type, false);
        let index = self.out.editor.binary(Opcode::Sub, Flags::empty(), stamp, self.number(1));
        let value = self.out.induction_at(induction, self.plan[id].ty, index.into());
        let is_unchanged = self.out.editor.compare(Predicate::Eq, stamp, self.number(0));
        let start = self.lane(Operand::Node(id), 0);
        self.out.editor.select(is_unchanged, start, value).into()
    }

    /// A tournament: in each round the upper half of the lanes plays the lower.
    fn select_lane(&mut self, phis: &[NodeId], key: Option<(NodeId, Predicate)>, tie: Tie, values: &mut PhiValues) {
        for round in (0..self.width.ilog2()).rev() {
            let half = 1 << round;
            let editor = &mut *self.out.editor;
            let mut halves = FxHashMap::default();
            for &phi in phis {
                halves.insert(phi, [half, 0].map(|first| build_permute(editor, values[&phi], first..first + half)));
            }
            let mut compare = |predicate: Predicate, phi: NodeId| {
                Value::from(editor.compare(predicate, halves[&phi][0], halves[&phi][1]))
            };
            let mut wins = match tie {
                Tie::First(stamp) => Some(compare(Predicate::Ult, stamp)),
                Tie::Last(stamp) => Some(compare(Predicate::Ugt, stamp)),
                Tie::Any => None,
            };
            if let Some((key, predicate)) = key {
                let is_better = compare(predicate, key);
                wins = Some(match wins {
                    Some(by_stamp) => {
                        let is_equal = compare(if predicate.is_float() { Predicate::FOeq } else { Predicate::Eq }, key);
                        editor.select(is_equal, by_stamp, is_better).into()
                    }
                    None => is_better,
                });
            }
            let wins = wins.expect("a selection has a key or a stamp");
            for &phi in phis {
                values.insert(phi, editor.select(wins, halves[&phi][0], halves[&phi][1]).into());
            }
        }
        for &phi in phis {
            values.insert(phi, build_extract(self.out.editor, values[&phi], 0));
        }
    }
}

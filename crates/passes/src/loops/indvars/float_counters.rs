//! A float that counts through small integers becomes an integer, which gives its loop a trip count.
//!
//! ```text
//! for (double x = 0; x < 100; x += 2) f(x);    =>    for (int i = 0; i < 100; i += 2) f(i);
//! ```
//!
//! The start, the step and the bound must be constants, and the test must stop the counter while it is still exact.

use sloyd_analysis::Inspect;
use sloyd_analysis::cfg::{conditional_branch, terminator_of};
use sloyd_ir::{
    Block, DomTree, Editor, Flags, Function, Inst, Int, Loop, Loops, Opcode, Position, Predicate, Type, Value,
};

struct Counter {
    phi: Inst,
    next: Inst,
    /// The comparison of `next` with the bound, on which `exiting` branches.
    test: Inst,
    exiting: Block,
    predicate: Predicate,
    start: i64,
    step: i64,
    bound: i64,
}

/// The loop must have a preheader and one latch.
pub(super) fn make_integers(editor: &mut Editor<'_>, dominators: &DomTree, loops: &Loops, of: Loop) {
    let floats = editor.phis(loops.header(of)).filter(|&phi| editor[phi].ty.float_format().is_some());
    for phi in floats.collect::<Vec<Inst>>() {
        if let Some(counter) = Counter::find(editor.function(), dominators, loops, of, phi) {
            counter.rewrite(editor);
        }
    }
}

impl Counter {
    fn find(function: Function<'_>, dominators: &DomTree, loops: &Loops, of: Loop, phi: Inst) -> Option<Self> {
        let latch = loops.latch(&function, of)?;
        let next = function.as_op(function.incoming_from(phi, latch)?, Opcode::FAdd)?;
        let start = small_integer(function, function.incoming_from(phi, loops.preheader(&function, of)?)?)?;
        let step = small_integer(function, function.other_operand(next.into(), Opcode::FAdd, phi.into())?)?;
        let test = function.users(next).find(|&user| user != phi)?;
        let [subject, bound] = function.operands_of(test.into(), Opcode::FCmp)?;
        let exiting = function.block_of(function.user(function.single_use(test)?));
        let (condition, targets) = conditional_branch(&function, exiting)?;
        let stays = targets.map(|target| loops.contains(of, target));
        if subject != next
            || condition != test
            || function.users(next).count() != 2
            || stays[0] == stays[1]
            || !loops.contains(of, exiting)
            || !dominators.dominates(exiting, latch)
        {
            return None;
        }
        let predicate = function.predicate(test)?.on_whole_numbers()?;
        let counter = Self { phi, next, test, exiting, predicate, start, step, bound: small_integer(function, bound)? };
        let greatest_exact = (1_i64 << function[phi].ty.float_format()?.precision().min(31)) - 1;
        let is_exact = counter.start.abs().max(counter.bound.abs()) + step.abs() <= greatest_exact;
        if !is_exact || !counter.stops(if stays[0] { predicate } else { predicate.inverse() }) {
            return None;
        }
        Some(counter)
    }

    /// Whether a loop that goes on while the comparison holds ends within one step of the start or the bound.
    fn stops(&self, goes_on: Predicate) -> bool {
        let distance = self.bound - self.start;
        if !Int::from_i64(64, self.step).compare(goes_on, &Int::from_i64(64, distance)) {
            return true;
        }
        match goes_on {
            Predicate::Slt | Predicate::Sle => self.step > 0,
            Predicate::Sgt | Predicate::Sge => self.step < 0,
            Predicate::Ne => self.step != 0 && distance % self.step == 0 && distance / self.step > 0,
            _ => false,
        }
    }

    fn rewrite(&self, editor: &mut Editor<'_>) {
        let cx = editor.cx;
        let number = |value: i64| Value::from(cx.int_of(Type::I32, value));
        editor.build_before(self.phi);
        let phi = editor.phi(Type::I32, &[]);
        editor.set_name_after(phi, self.phi, ".int");
        editor.build_before(self.next);
        let next = editor.binary(Opcode::Add, Flags::empty(), phi, number(self.step));
        editor.set_name_after(next, self.next, ".int");
        let mut incoming: Vec<(Value, Block)> = editor.incoming(self.phi).collect();
        incoming.sort_by_key(|&(value, _)| value == self.next);
        for (value, from) in incoming {
            editor.add_incoming(phi, if value == self.next { next.into() } else { number(self.start) }, from);
        }

        editor.build_at(Position::Before(terminator_of(editor, self.exiting)), editor.location(self.test));
        let test = editor.compare(self.predicate, next, number(self.bound));
        editor.take_name(test, self.test);
        editor.replace(self.test, test);

        let ty = editor[self.phi].ty;
        editor.replace(self.next, cx.poison(ty));
        editor.build_before(editor.first_insertion_point(editor.block_of(phi)).expect("a preheader leads to it"));
        let converted = editor.cast(Opcode::SiToFp, phi, ty);
        editor.set_name(converted, "indvar.conv");
        editor.replace(self.phi, converted);
        sloyd_transform::erase_dead(editor, [converted.into()]);
    }
}

/// Negative zero is none.
fn small_integer(function: Function<'_>, value: Value) -> Option<i64> {
    let float = function.float(value)?;
    if !float.is_integer() || float.is_zero() && float.is_negative() {
        return None;
    }
    float.to_int(32, true)?.to_i64()
}

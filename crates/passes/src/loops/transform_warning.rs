//! `transform-warning`: warns of each loop that still has a hint asking for a transformation. A pass that makes one takes
//! the hint away, so this comes after them all.

use sloyd_ir::{Editor, MdKind};
use sloyd_transform::{LoopHints, loop_location};

use crate::{Analyses, FunctionPass, Remark, RemarkKind, Report};

/// A hint, the least value with which it asks for something, and what was then not done.
#[rustfmt::skip]
const REQUESTS: &[(&str, u64, &str)] = &[
    ("llvm.loop.unroll.enable",              1, "unrolled"),
    ("llvm.loop.unroll.full",                1, "unrolled"),
    ("llvm.loop.unroll.count",               2, "unrolled"),
    ("llvm.loop.unroll_and_jam.enable",      1, "unrolled and jammed"),
    ("llvm.loop.unroll_and_jam.count",       2, "unrolled and jammed"),
    ("llvm.loop.vectorize.enable",           1, "vectorized"),
    ("llvm.loop.vectorize.width",            2, "vectorized"),
    ("llvm.loop.vectorize.predicate.enable", 1, "vectorized with a masked tail"),
    ("llvm.loop.vectorize.scalable.enable",  1, "vectorized with scalable vectors"),
    ("llvm.loop.interleave.count",           2, "interleaved"),
    ("llvm.loop.distribute.enable",          1, "distributed"),
];

#[derive(Default)]
pub struct TransformWarning;

impl FunctionPass for TransformWarning {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        let function = editor.function();
        if !function.any_attachment(|kind, id| {
            kind == MdKind::LOOP && unmet(LoopHints::from_id(function.cx, id)).next().is_some()
        }) {
            return;
        }
        let loops = analyses.loops(editor);
        let mut told = Vec::new();
        for of in loops.in_program_order() {
            let location = loop_location(function, loops, of);
            for what in unmet(LoopHints::of(function, loops, of)) {
                // Copies of a loop, and two hints of one pragma, get one warning.
                if !told.contains(&(location, what)) {
                    told.push((location, what));
                    let message = format!("loop not {what}, though a pragma asks for it");
                    report.remarks.push(Remark::new(
                        RemarkKind::Failure,
                        "transform-warning",
                        "FailedRequest",
                        function.id,
                        location,
                        message,
                    ));
                }
            }
        }
    }
}

fn unmet(hints: LoopHints<'_>) -> impl Iterator<Item = &'static str> {
    let is_asked =
        move |&&(name, least, _): &&(&str, u64, &str)| hints.has(name) && hints.int(name).unwrap_or(1) >= least;
    REQUESTS.iter().filter(is_asked).map(|&(_, _, what)| what)
}

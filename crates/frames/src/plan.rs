//! Deciding, for each function, whether it gets a copy.

use std::ops::Range;

use iced_x86::{Instruction, Mnemonic};
use rayon::prelude::*;

use crate::Outcome;
use crate::analysis::{Function, Part, Program};
use crate::copy::{self, Copy, Subject};
use crate::profile::Profile;
use crate::weights::Weights;
use crate::x86::is_jump_to_register;

pub struct Plan<'a> {
    pub function: &'a Function,
    /// Of the function, in the program.
    index: usize,
    /// The instructions that the jump to the copy replaces.
    pub patch: Range<u64>,
    pub copy: Copy,
}

pub struct Planner<'a> {
    program: &'a Program<'a>,
    profile: Option<&'a Profile>,
    /// With a profile, for each function: how often each of its instructions ran.
    counts: Option<Vec<Vec<u64>>>,
    total: f64,
}

/// Without a profile every function may get a copy, so each must be small.
const MAX_LINES_GUESSED: usize = 120;
const MAX_LINES_MEASURED: usize = 600;
/// The accesses that a copy must save, for each instruction that the whole program runs.
const LEAST_SHARE: f64 = 1e-6;

impl Plan<'_> {
    /// Builds the function's body again, for as long as `work` takes.
    pub fn with_subject<T>(&self, program: &Program, work: impl FnOnce(Subject) -> T) -> T {
        let body = &program.body(self.function).expect("it was understood");
        let needs = &program.conventions.needs(self.index, body).expect("it was planned");
        work(Subject { program, function: self.function, body, needs, patch_end: self.patch.end })
    }
}

impl<'a> Planner<'a> {
    pub fn new(program: &'a Program<'a>, profile: Option<&'a Profile>) -> Self {
        let counts: Option<Vec<Vec<_>>> = profile.map(|profile| {
            let counts = |function| program.parts_of(function).flat_map(|part| profile.counts(part)).collect();
            program.functions.par_iter().map(counts).collect()
        });
        let total = counts.iter().flatten().flatten().map(|&count| count as f64).sum();
        Self { program, profile, counts, total }
    }

    pub fn counts(&self, function: usize) -> Option<&[u64]> {
        Some(&self.counts.as_ref()?[function])
    }

    pub fn plan(&self, index: usize) -> Result<Plan<'a>, Outcome> {
        let (program, function) = (self.program, &self.program.functions[index]);
        let frame = function.frame.as_ref().map_err(|&obstacle| Outcome::NotUnderstood(obstacle))?;
        let calls = self.counts(index).map(|counts| counts[0]);
        let parts = || program.parts_of(function);
        let has_absolute_types = parts().filter_map(Part::exception_table).any(|table| table.has_absolute_pointers());
        let reason = match () {
            _ if frame.slots.is_empty() => Some("it saves and spills nothing"),
            _ if calls == Some(0) => Some("the profile has no call of it"),
            _ if program.code.has_faulting_exceptions && parts().any(|part| part.exceptions.is_some()) => {
                Some("it may catch exceptions from faulting instructions")
            }
            _ if has_absolute_types && program.code.binary.is_position_independent() => {
                Some("its exception table cannot move")
            }
            _ => None,
        };
        reason.map_or(Ok(()), |reason| Err(Outcome::Left(reason)))?;
        let patch = self.patch(function).map_err(Outcome::Left)?;
        let body = &program.body(function).map_err(Outcome::NotUnderstood)?;
        let needs =
            &program.conventions.needs(index, body).ok_or(Outcome::Left("it reads a slot that it has not written"))?;
        let (weights, max_lines) = match self.profile.zip(self.counts(index)) {
            Some((profile, counts)) => (Weights::measured(body, profile, counts), MAX_LINES_MEASURED),
            None => (Weights::estimated(body), MAX_LINES_GUESSED),
        };
        let copy = copy::plan(Subject { program, function, body, needs, patch_end: patch.end }, &weights, max_lines);
        let mut copy = copy.ok_or(Outcome::Left("its likely paths need their frame"))?;
        copy.lines.shrink_to_fit();
        copy.marks.shrink_to_fit();
        if calls.is_some_and(|calls| calls as f64 * copy.saved.accesses < LEAST_SHARE * self.total) {
            return Err(Outcome::Left("it is called too seldom"));
        }
        Ok(Plan { function, index, patch, copy })
    }

    fn patch(&self, function: &Function) -> Result<Range<u64>, &'static str> {
        let code = &self.program.code;
        let entry = &code.parts[function.parts[0]];
        let mut instructions = entry.instructions().peekable();
        instructions.next_if(|first| first.mnemonic() == Mnemonic::Endbr64);
        let first = instructions.peek().filter(|first| first.mnemonic() != Mnemonic::Nop);
        let start = first.ok_or("it begins with room for a tracer's patch")?.ip();
        let end = instructions.map(|instruction| instruction.next_ip()).find(|&end| end >= start + 5);
        let end = end.ok_or("it is shorter than a jump")?;
        let inside = function.entry + 1..end;
        let jumps = self.program.parts_of(function).flat_map(Part::jump_targets);
        let mut targets = jumps.chain(code.pointers_into(entry).iter().copied());
        if targets.any(|target| inside.contains(&target)) || code.has_table_target_in(inside.clone()) {
            return Err("a jump leads into its first five bytes");
        }
        // A target may be computed in any way, so only the unwind rows can rule one out.
        let overwritten = entry.instructions_from(start).skip(1).take_while(|instruction| instruction.ip() < end);
        let anchor = |part: &Part, instruction: Instruction| part.fde.row_at(instruction.ip()).map(|row| row.anchor);
        let anchors: Vec<_> = overwritten.map(|instruction| anchor(entry, instruction)).collect();
        for part in self.program.parts_of(function) {
            let mut computed = part.instructions().filter(is_jump_to_register);
            if computed.any(|jump| anchors.contains(&anchor(part, jump))) {
                return Err("a computed jump may lead into its first five bytes");
            }
        }
        Ok(start..end)
    }
}

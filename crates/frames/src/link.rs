//! Giving the copies their addresses, checking them there, and leading the program to them.

use std::ops::Range;

use iced_x86::{Decoder, DecoderOptions, Instruction};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::analysis::Program;
use crate::check::Survey;
use crate::copy::{Assembled, Placement, Subject, assemble};
use crate::elf::{Additions, CodeChanges, Layout, NewSymbol, Reference};
use crate::plan::Plan;

use crate::{Error, Outcome, check, unwind};

const CODE_ALIGNMENT: u64 = 16;
const JUMP: u8 = 0xe9;
const TRAP: u8 = 0xcc;
const TOO_FAR: Outcome = Outcome::Left("its copy would lie too far away");

type Plans<'a> = [Result<Plan<'a>, Outcome>];

/// The addresses of the sections that hold the copies, and what is in them so far.
struct Placed {
    starts: Placement,
    /// The entries that the program had.
    eh_frame: Vec<u8>,
    /// For each plan that stands.
    copies: Vec<Assembled>,
    originals: Vec<Originals>,
}

/// For each instruction of a copy that does the work of one in the original, and is no branch: its index, and that one.
type Originals = Vec<(usize, Range<u64>)>;

pub struct Linked {
    pub additions: Additions,
    /// For each plan that stands, as it was checked.
    pub copies: Vec<Assembled>,
}

/// Turns the plans that fail into outcomes. `None` if no plan is left.
pub fn link(program: &Program, layout: &Layout, plans: &mut Plans) -> Result<Option<Linked>, Error> {
    let survey = Survey::new(&program.code);
    let placed = loop {
        let standing = plans.iter().flatten().count();
        if standing == 0 {
            return Ok(None);
        }
        let placed = place(program, &survey, layout, plans)?;
        if placed.copies.len() == standing {
            break placed;
        }
    };
    let plans: Vec<_> = plans.iter().flatten().collect();
    let Placed { starts, mut eh_frame, copies, originals } = placed;
    let leads = plans.iter().zip(&copies).map(|(plan, copy)| (plan.function.entry, copy.placement.code)).collect();
    let mut redirector = Redirector { leads, changes: CodeChanges::default() };

    let (mut code, mut exception_tables, mut symbols) = (Vec::new(), Vec::new(), Vec::new());
    for ((plan, copy), originals) in plans.iter().zip(&copies).zip(originals) {
        let address = copy.placement.code;
        code.resize((address - starts.code) as usize, TRAP);
        code.extend(redirector.connect_copy(copy, originals));
        exception_tables.extend(&copy.exception_table);
        eh_frame.extend(&copy.unwind_entry);
        let name = format!("{}.lean", program.name(plan.function)).into_bytes();
        symbols.push(NewSymbol { name, range: address..address + copy.code.len() as u64 });
    }
    eh_frame.extend([0; 4]);
    let index_address = (starts.unwind_entry + eh_frame.len() as u64).next_multiple_of(4);
    let index = unwind::index(&eh_frame, starts.unwind_entry, index_address)?;

    let patches =
        redirector.connect_originals(program, &plans).ok_or_else(|| Error::program("it spans more than 2 GB"))?;
    let in_file = |(address, bytes)| Some((program.code.binary.file_offset(address)?, bytes));
    let additions = Additions {
        code: (starts.code, code),
        exception_tables: (starts.exception_table, exception_tables),
        eh_frame: (starts.unwind_entry, eh_frame),
        eh_frame_hdr: (index_address, index),
        symbols,
        changes: redirector.changes,
        patches: patches.into_iter().filter_map(in_file).collect(),
        emptied: Vec::new(),
        appended: Default::default(),
    };
    Ok(Some(Linked { additions, copies }))
}

/// Leads calls and jumps to the copies.
struct Redirector {
    /// From the entry of a function to its copy.
    leads: FxHashMap<u64, u64>,
    changes: CodeChanges,
}

impl Redirector {
    fn refer(&mut self, reference: Reference) -> Option<[u8; 4]> {
        let distance = i32::try_from(reference.target.wrapping_sub(reference.from) as i64).ok()?;
        self.changes.references.push(reference);
        Some(distance.to_le_bytes())
    }

    /// A direct call or jump need not go by way of the jump at the entry. Gives its new last bytes.
    fn redirect(&mut self, instruction: &Instruction) -> Option<[u8; 4]> {
        let branch = near_branch(instruction)?;
        self.refer(Reference { target: *self.leads.get(&branch.target)?, ..branch })
    }

    /// Gives the copy's final bytes.
    fn connect_copy(&mut self, copy: &Assembled, originals: Originals) -> Vec<u8> {
        let (start, mut code) = (copy.placement.code, copy.code.clone());
        let mut decoder = Decoder::with_ip(64, &copy.code, start, DecoderOptions::NONE);
        let mut originals = originals.into_iter().peekable();
        for index in 0..copy.origins.len() {
            let instruction = decoder.decode();
            let end = instruction.next_ip();
            if let Some((_, original)) = originals.next_if(|&(of, _)| of == index) {
                self.changes.copied.push((original, end));
            }
            if let Some(distance) = self.redirect(&instruction) {
                code[(end - 4 - start) as usize..][..4].copy_from_slice(&distance);
            } else if instruction.is_ip_rel_memory_operand() {
                let field = instruction.ip() + decoder.get_constant_offsets(&instruction).displacement_offset() as u64;
                self.refer(Reference { field, from: end, target: instruction.memory_displacement64() });
            } else if let Some(branch) = near_branch(&instruction).filter(|branch| branch.target < start) {
                self.refer(branch);
            }
        }
        code
    }

    /// Gives the patches to the old code, by address.
    fn connect_originals(&mut self, program: &Program, plans: &[&Plan]) -> Option<Vec<(u64, Vec<u8>)>> {
        let mut patches = Vec::new();
        let overwritten: FxHashMap<_, _> = plans.iter().map(|plan| (plan.function.entry, &plan.patch)).collect();
        for function in &program.functions {
            let patch = overwritten.get(&function.entry);
            for call in function.calls.iter().filter_map(|&address| program.code.instruction_at(address)) {
                if !patch.is_some_and(|patch| patch.contains(&call.ip()))
                    && let Some(distance) = self.redirect(&call)
                {
                    patches.push((call.next_ip() - 4, distance.to_vec()));
                }
            }
        }
        for Plan { function, patch, .. } in plans {
            let jump = Reference { field: patch.start + 1, from: patch.start + 5, target: self.leads[&function.entry] };
            let mut bytes = [&[JUMP][..], &self.refer(jump)?].concat();
            bytes.resize((patch.end - patch.start) as usize, TRAP);
            patches.push((patch.start, bytes));
            self.changes.overwritten.push(patch.clone());
        }
        Some(patches)
    }
}

fn near_branch(instruction: &Instruction) -> Option<Reference> {
    let from = instruction.next_ip();
    (instruction.is_call_near() || instruction.is_jmp_near() || instruction.is_jcc_near()).then(|| Reference {
        field: from - 4,
        from,
        target: instruction.near_branch64(),
    })
}

/// Applies `work` to each plan that stands, with its position among them; those for which it fails fall.
fn for_each_plan<T: Send>(plans: &mut Plans, work: impl Fn(usize, &Plan) -> Result<T, Outcome> + Sync) -> Vec<T> {
    let standing: Vec<_> = plans.iter_mut().filter(|plan| plan.is_ok()).collect();
    let results = standing.into_par_iter().enumerate().filter_map(|(position, plan)| {
        work(position, plan.as_ref().ok()?).map_err(|outcome| *plan = Err(outcome)).ok()
    });
    results.collect()
}

fn place(program: &Program, survey: &Survey, layout: &Layout, plans: &mut Plans) -> Result<Placed, Error> {
    let anywhere = Placement { code: layout.start, exception_table: layout.start, unwind_entry: layout.start };
    let drafts = for_each_plan(plans, |_, plan| {
        plan.with_subject(program, |subject| Ok(sizes(&assemble(subject, &plan.copy.lines, anywhere).ok_or(TOO_FAR)?)))
    });
    let code_size = |&[code, ..]: &[u64; 3]| code.next_multiple_of(CODE_ALIGNMENT);
    let exception_table = layout.start + drafts.iter().map(code_size).sum::<u64>();
    let tables_end = exception_table + drafts.iter().map(|[_, table, _]| table).sum::<u64>();
    let starts = Placement { code: layout.start, exception_table, unwind_entry: tables_end.next_multiple_of(8) };
    let old = program.code.eh_frame;
    let eh_frame = unwind::relocated(old.bytes, old.address, starts.unwind_entry)?;

    let mut next = Placement { unwind_entry: starts.unwind_entry + eh_frame.len() as u64, ..starts };
    let mut placements = Vec::new();
    for draft @ [_, table, entry] in &drafts {
        placements.push(next);
        next.code += code_size(draft);
        next.exception_table += table;
        next.unwind_entry += entry;
    }
    let finished = for_each_plan(plans, |position, plan| {
        plan.with_subject(program, |subject| {
            let copy = assemble(subject, &plan.copy.lines, placements[position]).ok_or(TOO_FAR)?;
            assert_eq!(sizes(&copy), drafts[position], "a copy's size depends on its address");
            check::check(subject, survey, &copy).map_err(Outcome::Rejected)?;
            let originals = originals(subject, &copy);
            Ok((copy, originals))
        })
    });
    let (copies, originals) = finished.into_iter().unzip();
    Ok(Placed { starts, eh_frame, copies, originals })
}

fn sizes(copy: &Assembled) -> [u64; 3] {
    [&copy.code, &copy.exception_table, &copy.unwind_entry].map(|bytes| bytes.len() as u64)
}

fn originals(subject: Subject, copy: &Assembled) -> Originals {
    let mut originals = Vec::new();
    for (index, origin) in copy.origins.iter().enumerate() {
        if let Some(original) = origin.map(|id| &subject.body.nodes[id].instruction)
            && !original.is_jcc_short_or_near()
        {
            originals.push((index, original.ip()..original.next_ip()));
        }
    }
    originals
}

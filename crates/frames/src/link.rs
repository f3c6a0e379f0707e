//! Giving the copies their addresses, checking them there, and leading the program to them.

use iced_x86::Instruction;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::analysis::Program;
use crate::copy::{Assembled, Placement, assemble, jump};
use crate::elf::{Additions, Layout, NewSymbol};
use crate::plan::Plan;
use crate::x86::decode;
use crate::{Error, Outcome, check, unwind};

const CODE_ALIGNMENT: u64 = 16;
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
}

/// Turns the plans that fail into outcomes. `None` if no plan is left.
pub fn link(program: &Program, layout: &Layout, plans: &mut Plans) -> Result<Option<Additions>, Error> {
    let placed = loop {
        let standing = plans.iter().flatten().count();
        if standing == 0 {
            return Ok(None);
        }
        let placed = place(program, layout, plans)?;
        if placed.copies.len() == standing {
            break placed;
        }
    };
    let plans: Vec<_> = plans.iter().flatten().collect();
    let Placed { starts, mut eh_frame, copies } = placed;
    let leads: FxHashMap<_, _> =
        plans.iter().zip(&copies).map(|(plan, copy)| (plan.function.entry, copy.placement.code)).collect();

    let (mut code, mut exception_tables, mut symbols) = (Vec::new(), Vec::new(), Vec::new());
    for (plan, copy) in plans.iter().zip(&copies) {
        let address = copy.placement.code;
        code.resize((address - starts.code) as usize, TRAP);
        code.extend(&copy.code);
        for (field, distance) in decode(&copy.code, address).filter_map(|instruction| redirect(&instruction, &leads)) {
            code[(field - starts.code) as usize..][..4].copy_from_slice(&distance);
        }
        exception_tables.extend(&copy.exception_table);
        eh_frame.extend(&copy.unwind_entry);
        let name = format!("{}.lean", program.name(plan.function)).into_bytes();
        symbols.push(NewSymbol { name, range: address..address + copy.code.len() as u64 });
    }
    eh_frame.extend([0; 4]);
    let index_address = (starts.unwind_entry + eh_frame.len() as u64).next_multiple_of(4);
    let index = unwind::index(&eh_frame, starts.unwind_entry, index_address)?;

    let understood = program.functions.iter().flat_map(|function| &function.body).flat_map(|body| body.reached());
    let redirected = understood.filter_map(|(_, node)| redirect(&node.instruction, &leads));
    let mut patches: Vec<_> = redirected.map(|(field, distance)| (field, distance.to_vec())).collect();
    // These come last, to replace any of the above.
    for plan in &plans {
        let mut bytes =
            jump(plan.patch.start, leads[&plan.function.entry]).ok_or_else(|| Error::program("it is too large"))?;
        bytes.resize((plan.patch.end - plan.patch.start) as usize, TRAP);
        patches.push((plan.patch.start, bytes));
    }
    let in_file = |(address, bytes)| Some((program.code.binary.file_offset(address)?, bytes));
    Ok(Some(Additions {
        code: (starts.code, code),
        exception_tables: (starts.exception_table, exception_tables),
        eh_frame: (starts.unwind_entry, eh_frame),
        eh_frame_hdr: (index_address, index),
        symbols,
        patches: patches.into_iter().filter_map(in_file).collect(),
        emptied: Vec::new(),
    }))
}

/// A direct call or jump need not go by way of the jump at the entry. Gives the address and bytes of its new distance.
fn redirect(instruction: &Instruction, leads: &FxHashMap<u64, u64>) -> Option<(u64, [u8; 4])> {
    let has_room = instruction.is_call_near() || instruction.is_jmp_near() || instruction.is_jcc_near();
    let copy = leads.get(&has_room.then(|| instruction.near_branch64())?)?;
    let distance = i32::try_from(copy.wrapping_sub(instruction.next_ip()) as i64).ok()?;
    Some((instruction.next_ip() - 4, distance.to_le_bytes()))
}

/// Applies `work` to each plan that stands, with its position among them; those for which it fails fall.
fn for_each_plan<T: Send>(plans: &mut Plans, work: impl Fn(usize, &Plan) -> Result<T, Outcome> + Sync) -> Vec<T> {
    let standing: Vec<_> = plans.iter_mut().filter(|plan| plan.is_ok()).collect();
    let results = standing.into_par_iter().enumerate().filter_map(|(position, plan)| {
        work(position, plan.as_ref().ok()?).map_err(|outcome| *plan = Err(outcome)).ok()
    });
    results.collect()
}

fn place(program: &Program, layout: &Layout, plans: &mut Plans) -> Result<Placed, Error> {
    let anywhere = Placement { code: layout.start, exception_table: layout.start, unwind_entry: layout.start };
    let drafts =
        for_each_plan(plans, |_, plan| assemble(plan.subject(program), &plan.copy.lines, anywhere).ok_or(TOO_FAR));
    let code_size = |draft: &Assembled| (draft.code.len() as u64).next_multiple_of(CODE_ALIGNMENT);
    let exception_table = layout.start + drafts.iter().map(code_size).sum::<u64>();
    let tables_end = exception_table + drafts.iter().map(|draft| draft.exception_table.len() as u64).sum::<u64>();
    let starts = Placement { code: layout.start, exception_table, unwind_entry: tables_end.next_multiple_of(8) };
    let old = program.code.eh_frame;
    let eh_frame = unwind::relocated(old.bytes, old.address, starts.unwind_entry)?;

    let mut next = Placement { unwind_entry: starts.unwind_entry + eh_frame.len() as u64, ..starts };
    let mut placements = Vec::new();
    for draft in &drafts {
        placements.push(next);
        next.code += code_size(draft);
        next.exception_table += draft.exception_table.len() as u64;
        next.unwind_entry += draft.unwind_entry.len() as u64;
    }
    let copies = for_each_plan(plans, |position, plan| {
        let subject = plan.subject(program);
        let copy = assemble(subject, &plan.copy.lines, placements[position]).ok_or(TOO_FAR)?;
        let sizes = |copy: &Assembled| [&copy.code, &copy.exception_table, &copy.unwind_entry].map(Vec::len);
        assert_eq!(sizes(&copy), sizes(&drafts[position]), "a copy's size depends on its address");
        check::check(subject, &copy).map_err(Outcome::Rejected)?;
        Ok(copy)
    });
    Ok(Placed { starts, eh_frame, copies })
}

//! A copy's bytes, with its unwind entry and exception table.

use iced_x86::{Code, Encoder, Instruction, Mnemonic, OpKind};

use super::{Line, Subject, Target};
use crate::analysis::NodeId;
use crate::unwind::{CallSite, ExceptionTable, Fde, encode_fde};

/// Where the three parts will lie. Their sizes do not depend on it.
#[derive(Clone, Copy)]
pub struct Placement {
    pub code: u64,
    pub exception_table: u64,
    pub unwind_entry: u64,
}

#[derive(Clone)]
pub struct Assembled {
    pub placement: Placement,
    pub code: Vec<u8>,
    pub exception_table: Vec<u8>,
    pub unwind_entry: Vec<u8>,
    /// For each instruction, its [`Line::origin`]: the checker's only hint.
    pub origins: Vec<Option<NodeId>>,
}

pub(super) fn near_jump() -> Instruction {
    let mut jump = Instruction::with(Code::Nopd);
    jump.set_code(Code::Jmp_rel32_64);
    jump.set_op0_kind(OpKind::NearBranch64);
    jump
}

fn is_jump(line: &Line) -> bool {
    line.target.is_some() && line.instruction.mnemonic() != Mnemonic::Call
}

/// `None` if something is too far away to be encoded.
pub fn assemble(subject: Subject, lines: &[Line], placement: Placement) -> Option<Assembled> {
    let mut encoder = Encoder::new(64);
    let mut instructions: Vec<_> = lines.iter().map(|line| line.instruction).collect();
    let mut sizes = Vec::new();
    for (instruction, line) in instructions.iter_mut().zip(lines) {
        if is_jump(line) {
            // A hint or a `bnd` would only make the sizes vary.
            instruction.set_segment_prefix(iced_x86::Register::None);
            instruction.set_has_repne_prefix(false);
            instruction.set_near_branch64(placement.code);
            instruction.as_near_branch();
            if matches!(line.target, Some(Target::Inside(_))) {
                instruction.as_short_branch();
            }
        }
        sizes.push(encoder.encode(instruction, placement.code).ok()? as u64);
    }
    let addresses = loop {
        let ends = sizes.iter().scan(placement.code, |end, size| Some(*end + size).inspect(|sum| *end = *sum));
        let addresses: Vec<_> = [placement.code].into_iter().chain(ends).collect();
        let mut has_grown = false;
        for (index, (instruction, line)) in
            instructions.iter_mut().zip(lines).enumerate().filter(|(_, (_, line))| is_jump(line))
        {
            let target = resolve(line.target?, &addresses);
            instruction.set_near_branch64(target);
            if sizes[index] == 2 && i8::try_from(target.wrapping_sub(addresses[index + 1]) as i64).is_err() {
                instruction.as_near_branch();
                (sizes[index], has_grown) = (encoder.encode(instruction, placement.code).ok()? as u64, true);
            }
        }
        if !has_grown {
            break addresses;
        }
    };
    encoder.set_buffer(Vec::new());
    for (instruction, &address) in instructions.iter().zip(&addresses) {
        encoder.encode(instruction, address).ok()?;
    }

    let table = exception_table(subject, lines, &addresses);
    let fde = Fde {
        range: placement.code..addresses[lines.len()],
        address: placement.unwind_entry,
        rows: Some(addresses.iter().zip(lines).map(|(&address, line)| (address, line.row)).collect()),
        personality: subject.part().fde.personality,
        exception_table: table.is_some().then_some(placement.exception_table),
    };
    Some(Assembled {
        placement,
        code: encoder.take_buffer(),
        exception_table: table
            .map_or(Ok(Vec::new()), |table| table.encode(placement.exception_table, placement.code))
            .ok()?,
        unwind_entry: encode_fde(&fde).ok()?,
        origins: lines.iter().map(|line| line.origin).collect(),
    })
}

fn resolve(target: Target, addresses: &[u64]) -> u64 {
    match target {
        Target::Inside(line) => addresses[line],
        Target::Address(address) => address,
    }
}

/// Each call gets the entry of its original. One that had none must have none: no exception may pass through it.
fn exception_table(subject: Subject, lines: &[Line], addresses: &[u64]) -> Option<ExceptionTable> {
    let original = subject.part().exception_table()?;
    let mut calls =
        lines.iter().enumerate().filter(|(_, line)| line.instruction.mnemonic() == Mnemonic::Call).peekable();
    calls.peek()?;
    let sites = calls.filter_map(|(index, call)| {
        Some(CallSite {
            range: addresses[index]..addresses[index + 1],
            landing_pad: call.target.map(|pad| resolve(pad, addresses)),
            action: original.site_at(subject.body.nodes[call.origin?].instruction.next_ip() - 1)?.action,
        })
    });
    Some(ExceptionTable { sites: sites.collect(), handlers: original.handlers.clone() })
}

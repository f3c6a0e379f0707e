use iced_x86::{Code, Encoder, FlowControl, Instruction, Mnemonic, OpKind, Register};
use sloyd_frames::x86::{Effects, Place, Pointers, RBP, RSP, decode, fixed_registers, renamed};

use crate::support::Folder;

const DISPLACEMENT: i32 = -64;

/// An instruction of the given form, with `[base - 64]` for any operand that can be memory, or without a base a register.
fn instance(code: Code, base: Option<Register>) -> Option<(Instruction, Vec<u8>)> {
    let form = Some(code.op_code()).filter(|form| form.is_instruction() && form.mode64())?;
    let mut instruction = Instruction::default();
    instruction.set_code(code);
    for (operand, kind) in (0..).zip(form.op_kinds()) {
        let name = format!("{kind:?}");
        let register = match name.split('_').next().unwrap() {
            "r8" => Register::AL + 1 + operand,
            "r16" => Register::AX + 1 + operand,
            "r32" => Register::EAX + 1 + operand,
            "r64" => Register::RAX + 1 + operand,
            "xmm" | "xmmp3" => Register::XMM0 + operand,
            "ymm" => Register::YMM0 + operand,
            "zmm" | "zmmp3" => Register::ZMM0 + operand,
            "mm" => Register::MM0 + operand,
            "tmm" => Register::TMM0 + operand,
            "k" | "kp1" => Register::K2 + operand,
            "bnd" => Register::BND0,
            "seg" => Register::ES,
            "sti" => Register::ST1,
            "cr" => Register::CR0,
            "dr" => Register::DR0,
            fixed => Register::values()
                .find(|register| format!("{register:?}").eq_ignore_ascii_case(fixed))
                .unwrap_or_default(),
        };
        let kind = match (name.as_str(), base) {
            ("mem_offs", _) => return None,
            (name, Some(base)) if name.contains("mem") && !name.ends_with("reg_mem") => {
                instruction.set_memory_base(base);
                instruction.set_memory_displacement64(DISPLACEMENT as u64);
                instruction.set_memory_displ_size(1);
                if name.contains("vsib") {
                    let first = [("x", Register::XMM5), ("y", Register::YMM5), ("z", Register::ZMM5)];
                    instruction.set_memory_index(first.into_iter().find(|(letter, _)| name.ends_with(letter))?.1);
                }
                OpKind::Memory
            }
            ("seg_rSI", _) => OpKind::MemorySegRSI,
            ("es_rDI", _) => OpKind::MemoryESRDI,
            ("seg_rDI", _) => OpKind::MemorySegRDI,
            ("imm8", _)
                if operand > 0
                    && [OpKind::Immediate8, OpKind::Immediate16].contains(&instruction.op_kind(operand - 1)) =>
            {
                OpKind::Immediate8_2nd
            }
            ("imm8" | "imm4_m2z" | "imm8_const_1", _) => OpKind::Immediate8,
            ("imm8sex16", _) => OpKind::Immediate8to16,
            ("imm8sex32", _) => OpKind::Immediate8to32,
            ("imm8sex64", _) => OpKind::Immediate8to64,
            ("imm16", _) => OpKind::Immediate16,
            ("imm32", _) => OpKind::Immediate32,
            ("imm32sex64", _) => OpKind::Immediate32to64,
            ("imm64", _) => OpKind::Immediate64,
            (name, _) if name.starts_with("br64") => OpKind::NearBranch64,
            _ if register != Register::None => OpKind::Register,
            _ => return None,
        };
        instruction.set_op_kind(operand, kind);
        match kind {
            OpKind::Register => instruction.set_op_register(operand, register),
            _ => drop(instruction.try_set_immediate_u32(operand, 1)),
        }
    }
    if form.require_op_mask_register() {
        instruction.set_op_mask(Register::K1);
    }
    let bytes = encode(&instruction)?;
    let decoded = decode(&bytes, 0).next().filter(|decoded| decoded.mnemonic() == code.mnemonic())?;
    Some((decoded, bytes))
}

fn encode(instruction: &Instruction) -> Option<Vec<u8>> {
    let mut encoder = Encoder::new(64);
    encoder.encode(instruction, 0).ok().map(|_| encoder.take_buffer())
}

fn has_memory_operand(instruction: &Instruction) -> bool {
    instruction.op_kinds().any(|kind| kind == OpKind::Memory)
}

const IN_A_FRAME: Pointers = Pointers { rsp: Some(0), rbp: Some(0) };

#[test]
fn every_use_of_the_frame_is_a_bounded_access_or_an_escape() {
    let (mut bounded, mut unbounded) = (0, Vec::new());
    for (register, base) in [(Register::RSP, RSP), (Register::RBP, RBP)] {
        let instances = Code::values().filter_map(|code| instance(code, Some(register)));
        for (instruction, _) in instances.filter(|(instruction, _)| instruction.memory_base() == register) {
            let effects = Effects::of(&instruction);
            let access =
                effects.accesses.iter().find(|access| access.base == base && access.displacement <= DISPLACEMENT + 8);
            if IN_A_FRAME.escapes(&instruction, &effects, true) {
                unbounded.push(instruction.mnemonic());
            } else if let Some(access) = access {
                assert_eq!(access.size, Some(instruction.memory_size().size() as u16), "{:?}", instruction.code());
                assert!(access.loads || access.stores);
                bounded += 1;
            } else {
                assert!(!effects.reads.has(base), "{:?} does something unseen with its address", instruction.code());
            }
        }
    }
    assert!(bounded > 7000, "{bounded}");
    for mnemonic in [Mnemonic::Lea, Mnemonic::Xsave, Mnemonic::Bts, Mnemonic::Vpgatherdd, Mnemonic::Tileloadd] {
        assert!(unbounded.contains(&mnemonic), "{mnemonic:?}");
    }
    assert!(!unbounded.contains(&Mnemonic::Mov) && !unbounded.contains(&Mnemonic::Push));
}

#[test]
fn every_register_that_is_not_fixed_can_be_renamed() {
    let mut count = 0;
    for (instruction, _) in [None, Some(Register::RDI)]
        .into_iter()
        .flat_map(|base| Code::values().filter_map(move |code| instance(code, base)))
    {
        let (fixed, before) = (fixed_registers(&instruction), Effects::of(&instruction));
        let rename = |place: Place| if fixed.has(place) || place == RSP { place } else { place | 8 };
        let bytes = encode(&renamed(&instruction, |_, place| rename(place)));
        let after =
            Effects::of(&decode(&bytes.unwrap_or_else(|| panic!("{:?}", instruction.code())), 0).next().unwrap());
        let expected = [before.reads, before.writes].map(|places| places.iter().map(rename).collect());
        assert_eq!([after.reads, after.writes], expected, "{:?}", instruction.code());
        count += usize::from(after.reads != before.reads);
    }
    assert!(count > 3000, "{count}");
}

#[test]
fn the_processor_writes_what_the_tables_say() {
    let touches_stack =
        |(instruction, _): &(Instruction, _)| has_memory_operand(instruction) || instruction.is_stack_instruction();
    let sample = Code::values().enumerate().filter_map(|(number, code)| {
        let (instruction, bytes) =
            instance(code, Some([Register::RSP, Register::RBP][number % 2])).filter(touches_stack)?;
        // Every store, and a tenth of the far more numerous loads.
        let stores = Effects::of(&instruction).accesses.iter().any(|access| access.stores);
        let is_chosen = stores || number % 10 == 0 || code.encoding() == iced_x86::EncodingKind::Legacy;
        (is_chosen && instruction.flow_control() == FlowControl::Next && !instruction.is_privileged())
            .then_some((instruction, bytes))
    });
    let sample: Vec<_> = sample.collect();
    let lines =
        sample.iter().map(|(_, bytes)| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>() + "\n");
    let folder = Folder::new();
    std::fs::write(folder.path("sample"), lines.collect::<String>()).unwrap();
    let printed = folder.shell("gcc -O2 -no-pie -fno-pic $P/execute.c -o execute; ./execute < sample");

    let (mut ran, mut exact) = (0, 0);
    for ((instruction, _), line) in sample.iter().zip(printed.lines()).filter(|(_, line)| *line != "fault") {
        let numbers: Vec<i64> = line.split(' ').map(|number| number.parse().unwrap()).collect();
        let (effects, place) = (Effects::of(instruction), format!("{:?}: {line}", instruction.code()));
        let &[first, last, rsp, changed] = &numbers[..] else { panic!("{place}") };
        assert!((0..16).all(|register| changed >> register & 1 == 0 || effects.writes.has(register)), "{place}");
        assert!(
            IN_A_FRAME.after(instruction, &effects, true).rsp.is_none_or(|claim| i64::from(claim) == rsp),
            "{place}"
        );
        ran += 1;
        if first > last || IN_A_FRAME.escapes(instruction, &effects, true) {
            continue;
        }
        let stores = || effects.accesses.iter().filter(|access| access.stores);
        let extents = stores().map(|store| IN_A_FRAME.extent(store).unwrap());
        let claimed = extents.reduce(|all, one| all.start.min(one.start)..all.end.max(one.end)).expect(&place);
        let written = first as i32..last as i32 + 1;
        assert!(claimed.start <= written.start && written.end <= claimed.end, "{place}");
        // A store that is said to read nothing ends the life of what was there.
        assert!(stores().all(|store| store.loads) || claimed == written, "{place}");
        exact += usize::from(claimed == written);
    }
    assert!(ran > 600 && exact > 150, "{ran} ran, and {exact} wrote just what was claimed");
}

//! Which registers of an instruction can be exchanged for others.

use std::sync::LazyLock;

use iced_x86::{Code, Decoder, DecoderOptions, Encoder, EncodingKind, Instruction, OpKind, Register};
use rustc_hash::FxHashMap;

use super::effects::{register_use, with_info};
use super::{Effects, GENERAL, Place, Places, RAX, RCX, RDX, place_of};

/// No instruction uses this register unless told to.
const PROBE: Place = 15;

/// Decodes all of `bytes`. Short forms such as `add eax, imm32` become the forms that take any register.
pub fn decode(bytes: &[u8], address: u64) -> impl Iterator<Item = Instruction> {
    static GENERAL_FORMS: LazyLock<FxHashMap<Code, Code>> = LazyLock::new(general_forms);
    Decoder::with_ip(64, bytes, address, DecoderOptions::NONE).into_iter().map(|mut instruction| {
        if let Some(&general) = GENERAL_FORMS.get(&instruction.code()) {
            instruction.set_code(general);
        }
        instruction
    })
}

fn general_forms() -> FxHashMap<Code, Code> {
    // The eight arithmetic operations and `test`, on bytes: the short opcode, and the general one with its ModRM.
    let arithmetic = (0..8).map(|operation| (operation << 3 | 4, [0x80, 0xc0 | operation << 3]));
    let forms = arithmetic.chain([(0xa8, [0xf6, 0xc0])]).flat_map(|(short, [general, modrm])| {
        [(&[][..], 0), (&[0x66], 1), (&[], 1), (&[0x48], 1)].map(|(prefix, is_wide)| {
            let code = |bytes: &[u8]| Decoder::new(64, &[prefix, bytes, &[0; 4]].concat(), 0).decode().code();
            (code(&[short | is_wide]), code(&[general | is_wide, modrm]))
        })
    });
    forms.collect()
}

/// Whether a register operand is read, and whether it is written.
pub fn operand_use(instruction: &Instruction, operand: u32) -> (bool, bool) {
    let access = with_info(instruction, |info| info.op_access(operand));
    register_use(instruction, instruction.op_register(operand), access)
}

/// Replaces the general registers that are written out. `rename` is told the operand, or `None` in an address.
pub fn renamed(instruction: &Instruction, rename: impl Fn(Option<u32>, Place) -> Place) -> Instruction {
    let replace = |operand, register: Register| {
        let Some(place) = place_of(register) else { return register };
        let number = rename(operand, place) as u32;
        match register.size() {
            _ if number as Place == place => register,
            // The four high bytes come between bl and spl.
            1 => Register::AL + number + if number < 4 { 0 } else { 4 },
            2 => Register::AX + number,
            4 => Register::EAX + number,
            _ => Register::RAX + number,
        }
    };
    let mut result = *instruction;
    for operand in (0..instruction.op_count()).filter(|&operand| instruction.op_kind(operand) == OpKind::Register) {
        result.set_op_register(operand, replace(Some(operand), instruction.op_register(operand)));
    }
    result.set_memory_base(replace(None, instruction.memory_base()));
    result.set_memory_index(replace(None, instruction.memory_index()));
    result
}

/// The registers that an instruction reads and writes without naming them, rsp included.
pub fn implicit_effects(instruction: &Instruction) -> (Places, Places) {
    let effects = Effects::of(&renamed(instruction, |_, _| PROBE));
    (effects.reads - Places::one(PROBE), effects.writes - Places::one(PROBE))
}

/// The registers that cannot be renamed.
pub fn fixed_registers(instruction: &Instruction) -> Places {
    if instruction.encoding() == EncodingKind::D3NOW {
        // The encoder gives these no REX prefix.
        return GENERAL;
    }
    let (reads, writes) = implicit_effects(instruction);
    let mut fixed = reads | writes;
    for operand in (0..instruction.op_count()).filter(|&operand| instruction.op_kind(operand) == OpKind::Register) {
        let register = instruction.op_register(operand);
        if (Register::AH..=Register::BH).contains(&register) {
            // These cannot be encoded beside any of the newer registers.
            return GENERAL;
        }
        // A form may demand one of these, as a shift does cl. The encoder knows which.
        if let Some(place @ (RAX | RCX | RDX)) = place_of(register) {
            let moved = renamed(instruction, |each, place| if each == Some(operand) { PROBE } else { place });
            if Encoder::new(64).encode(&moved, instruction.ip()).is_err() {
                fixed.set(place, true);
            }
        }
    }
    fixed & GENERAL
}

//! Writes the table of facts about instructions that `src/facts.rs` includes. iced has them all, but takes milliseconds to
//! unpack them at run time.

use std::collections::HashMap;
use std::fmt::Write;

use iced_x86::{Code, CpuidFeature, EncodingKind, Instruction, OpCodeOperandKind as Operand};

/// The two-address instructions whose operands may change places, as far as the bits that are ever used go.
const COMMUTATIVE: &str = "add adc and or xor imul addss addsd addps addpd mulss mulsd mulps mulpd andps orps xorps pand por \
    pxor paddb paddw paddd paddq paddsb paddsw paddusb paddusw pmullw pmulld pmuludq pmuldq pmulhw pmulhuw pmaddwd pavgb \
    pavgw pcmpeqb pcmpeqw pcmpeqd pcmpeqq pminub pminuw pminud pminsb pminsw pminsd pmaxub pmaxuw pmaxud pmaxsb pmaxsw pmaxsd";

/// The integer instructions that only compute their first operand.
const PURE: &str = "add and andn blsi blsr bsf bsr bswap bzhi imul lea lzcnt mov movsx movsxd movzx neg not or popcnt rol ror \
    rorx sar sarx shl shld shlx shr shrd shrx sub tzcnt xor";

/// The starts of the names of such vector instructions, less any `v`. Arithmetic on floats depends on `mxcsr`.
const PURE_VECTOR: &str = "and blend broadcast extract insert mov or pabs pack padd palignr pand pavg pblend pbroadcast pcmpeq \
    pcmpgt perm pextr pinsr pmadd pmax pmin pmov pmul por psad pshuf psll psra psrl psub punpck pxor shuf unpck xor";

fn is_pure(code: Code, kinds: &[&str]) -> bool {
    let name = format!("{:?}", code.mnemonic()).to_lowercase();
    if kinds.contains(&"Xmm") || kinds.contains(&"Ymm") {
        return PURE_VECTOR.split(' ').any(|start| name.trim_start_matches('v').starts_with(start));
    }
    // With one operand, `imul` writes two registers that it does not name.
    PURE.split(' ').any(|known| name == known) && (name != "imul" || code.op_code().op_count() > 1)
}

/// How an operand is given, and whether memory can stand there.
fn kind(operand: Operand) -> (&'static str, bool) {
    use Operand::*;
    match operand {
        r8_or_mem => ("Gpr8", true),
        r16_or_mem => ("Gpr16", true),
        r32_or_mem => ("Gpr32", true),
        r64_or_mem => ("Gpr64", true),
        xmm_or_mem | mem_vsib32x | mem_vsib64x => ("Xmm", true),
        ymm_or_mem | mem_vsib32y | mem_vsib64y => ("Ymm", true),
        mem => ("None", true),
        r8_reg | r8_opcode | al | cl => ("Gpr8", false),
        r16_reg | r16_rm | r16_opcode | ax | dx => ("Gpr16", false),
        r32_reg | r32_rm | r32_opcode | r32_vvvv | eax => ("Gpr32", false),
        r64_reg | r64_rm | r64_opcode | r64_vvvv | rax => ("Gpr64", false),
        xmm_reg | xmm_rm | xmm_vvvv | xmm_is4 => ("Xmm", false),
        ymm_reg | ymm_rm | ymm_vvvv | ymm_is4 => ("Ymm", false),
        imm8 | imm8_const_1 => ("Imm8", false),
        imm8sex16 => ("Imm8To16", false),
        imm8sex32 => ("Imm8To32", false),
        imm8sex64 => ("Imm8To64", false),
        imm16 => ("Imm16", false),
        imm32 => ("Imm32", false),
        imm32sex64 => ("Imm32To64", false),
        imm64 => ("Imm64", false),
        _ => ("None", false),
    }
}

/// The name of the form of a 32-bit instruction that works on so many bits.
fn resized(name: &str, bits: u32) -> String {
    let word = |word: &str| match word {
        "r32" | "rm32" | "m32" => word.replace("32", &bits.to_string()),
        "imm32" => format!("imm{}", bits.min(32)),
        _ => word.to_string(),
    };
    name.split('_').map(word).collect::<Vec<_>>().join("_")
}

fn main() {
    let by_name: HashMap<String, Code> = Code::values().map(|code| (format!("{code:?}"), code)).collect();
    let named = |name: &str| by_name.get(name).copied().unwrap_or(Code::INVALID);
    let vex: Vec<Code> = Code::values().filter(|code| code.encoding() == EncodingKind::VEX).collect();
    let mut table = String::from("[\n");
    for code in Code::values() {
        let (name, info) = (format!("{code:?}"), code.op_code());
        if !matches!(info.encoding(), EncodingKind::Legacy | EncodingKind::VEX) || !info.mode64() {
            table.push_str("Facts::NONE,\n");
            continue;
        }
        let kinds = [0, 1, 2, 3].map(|index| kind(info.op_kind(index)));
        let memory_operand = kinds.iter().position(|&(_, may_be_memory)| may_be_memory);
        let is_pure = is_pure(code, &kinds.map(|(kind, _)| kind));
        let kinds = kinds.map(|(kind, _)| format!("Kind::{kind}")).join(", ");
        let sizes = [8, 16, 32, 64].map(|bits| format!("Code::{:?}", named(&resized(&name, bits)))).join(", ");
        let mnemonic = format!("v{:?}", code.mnemonic()).to_lowercase();
        let twin = |length: u32| {
            let is_twin = |other: &&Code| {
                let other = other.op_code();
                format!("{:?}", other.mnemonic()).to_lowercase() == mnemonic
                    && (other.op_code(), other.table()) == (info.op_code(), info.table())
                    && other.op_kinds().iter().any(|&operand| kind(operand).1) == memory_operand.is_some()
                    && other.l() == length
                    && (other.is_wig() || (other.w() == 1) == (info.operand_size() == 64))
            };
            let candidates = vex.iter().filter(|other| other.op_code().op_code() == info.op_code());
            format!("Code::{:?}", candidates.into_iter().find(is_twin).copied().unwrap_or(Code::INVALID))
        };
        let short = named(&name.replace("imm32", "imm8").replace("imm16", "imm8"));
        let is_extended = short.op_code().op_kinds().iter().any(|&operand| kind(operand).0.starts_with("Imm8To"));
        let short = if is_extended { short } else { Code::INVALID };
        let by_one = if name.ends_with("_imm8") { named(&name.replace("imm8", "1")) } else { Code::INVALID };
        let on_accumulator = [("_rm8_imm8", "_AL_imm8"), ("_rm32_imm32", "_EAX_imm32"), ("_rm64_imm32", "_RAX_imm32")]
            .into_iter()
            .find_map(|(general, special)| Some(named(&format!("{}{special}", name.strip_suffix(general)?))))
            .unwrap_or(Code::INVALID);
        let mut instruction = Instruction::default();
        instruction.set_code(code);
        // iced knows that a shift by nothing leaves the flags alone.
        instruction.set_immediate8(1);
        writeln!(
            table,
            "Facts {{ kinds: [{kinds}], operand_count: {}, memory_operand: {memory_operand:?}, memory_bytes: {}, \
             reads_flags: {}, writes_flags: {}, is_pure: {is_pure}, is_conditional_move: {}, is_commutative: {}, is_vex: {}, \
             needs_avx2: {}, sizes: [{sizes}], vex: [{}, {}], short: Code::{short:?}, by_one: Code::{by_one:?}, \
             on_accumulator: Code::{on_accumulator:?} }},",
            info.op_count(),
            info.memory_size().size().min(255),
            instruction.rflags_read() != 0,
            instruction.rflags_modified() != 0,
            name.starts_with("Cmov"),
            COMMUTATIVE.split(' ').any(|known| mnemonic[1..] == *known),
            info.encoding() == EncodingKind::VEX,
            code.cpuid_features().contains(&CpuidFeature::AVX2),
            twin(0),
            twin(1),
        )
        .expect("a string takes all");
    }
    table.push(']');
    let folder = std::env::var_os("OUT_DIR").expect("cargo sets it");
    std::fs::write(std::path::Path::new(&folder).join("facts.rs"), table).expect("the build's folder can be written");
    println!("cargo::rerun-if-changed=build.rs");
}

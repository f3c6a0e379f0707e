//! What a call reaches, and whether it comes back.

use iced_x86::{FlowControl, Instruction, Mnemonic, Register};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::parts::direct_target;
use super::{Callee, Code, Part};
use crate::elf::GotEntry;
use crate::x86::decode;

/// Only names that no program may give another meaning.
const NEVER_RETURN: &str = "abort exit _exit _Exit quick_exit pthread_exit longjmp _longjmp siglongjmp __longjmp_chk \
    __assert_fail __stack_chk_fail __chk_fail _Unwind_Resume __cxa_throw __cxa_rethrow __cxa_bad_cast __cxa_bad_typeid \
    __cxa_call_unexpected __cxa_throw_bad_array_new_length _ZSt9terminatev";

/// These return twice, or look at their caller's frame or registers. Any underscores may come first.
const SEE_THEIR_CALLER: [&str; 9] =
    ["setjmp", "sigsetjmp", "savectx", "vfork", "getcontext", "swapcontext", "mcount", "fentry__", "morestack"];

/// By entry: the function's index, and whether it may return.
pub type Entries = FxHashMap<u64, (usize, bool)>;

pub struct Callees<'a> {
    pub code: &'a Code<'a>,
    pub functions: &'a Entries,
}

fn sees_its_caller(name: &[u8]) -> bool {
    let bare = &name[name.iter().take_while(|&&byte| byte == b'_').count()..];
    SEE_THEIR_CALLER.iter().any(|listed| listed.as_bytes() == bare)
}

/// What a function of another program is, and whether it may return.
pub fn imported(name: &[u8]) -> (Callee, bool) {
    // The C++ library's `std::__throw_length_error` and its like.
    let throws = name.starts_with(b"_ZSt") && name.get(6..14) == Some(b"__throw_");
    let callee = if sees_its_caller(name) { Callee::Unknown } else { Callee::Standard };
    (callee, !throws && !NEVER_RETURN.split(' ').any(|listed| listed.as_bytes() == name))
}

/// A function does not return if it has no way out, but for calls at its end of functions that do not return either: the
/// greatest fixed point.
pub fn entries(code: &Code, groups: &[Vec<usize>]) -> Entries {
    let functions = groups.par_iter().map(|group| {
        let parts = || group.iter().map(|&part| &code.parts[part]);
        let is_inside = |address| parts().any(|part| part.fde.range.contains(&address));
        let may_leave = |instruction: Instruction| match instruction.flow_control() {
            FlowControl::Return | FlowControl::IndirectBranch => true,
            _ => instruction.is_invalid(),
        };
        if parts().any(|part| part.instructions().any(may_leave) || !part.jump_targets().all(is_inside)) {
            return None;
        }
        let ends: Vec<_> = parts().filter(|part| code.may_run_past(part)).filter_map(Part::last_instruction).collect();
        ends.iter().all(|last| last.mnemonic() == Mnemonic::Call).then_some(ends)
    });
    let (mut entries, mut last_calls) = (Entries::default(), Vec::new());
    for (index, calls) in functions.collect::<Vec<_>>().into_iter().enumerate() {
        let entry = code.parts[groups[index][0]].fde.range.start;
        entries.insert(entry, (index, calls.is_none()));
        last_calls.extend(calls.into_iter().flatten().map(|call| (entry, call)));
    }
    loop {
        let callees = Callees { code, functions: &entries };
        let returning: Vec<_> = last_calls.extract_if(.., |(_, call)| callees.of(call).1).collect();
        if returning.is_empty() {
            return entries;
        }
        for (entry, _) in returning {
            entries.entry(entry).and_modify(|(_, may_return)| *may_return = true);
        }
    }
}

impl Callees<'_> {
    /// For a call or jump to `address`: what is there, and whether it may return.
    pub fn at(&self, address: u64) -> (Callee, bool) {
        let binary = self.code.binary;
        if let Some(&(index, may_return)) = self.functions.get(&address) {
            let symbols = binary.symbols_in(address..address + 1);
            let is_peculiar = symbols.iter().any(|symbol| sees_its_caller(symbol.name));
            return (if is_peculiar { Callee::Unknown } else { Callee::Local(index) }, may_return);
        }
        if binary.section_at(address).is_some_and(|section| section.is_plt()) {
            let mut stub = decode(binary.bytes_from(address), address).take(2);
            if let Some(jump) = stub.find(Instruction::is_jmp_near_indirect) {
                return self.of(&jump);
            }
        }
        (Callee::Unknown, true)
    }

    /// The function whose entry is at `address`, or behind padding there.
    pub fn function_from(&self, address: u64) -> Option<usize> {
        self.functions.get(&self.code.after_padding(address)).map(|&(index, _)| index)
    }

    /// The function that an instruction calls or jumps to.
    pub fn function_of(&self, instruction: &Instruction) -> Option<usize> {
        if let Some(target) = direct_target(instruction) {
            return self.function_from(target);
        }
        let is_indirect = instruction.is_call_near_indirect() || instruction.is_jmp_near_indirect();
        match is_indirect.then(|| self.of(instruction).0) {
            Some(Callee::Local(index)) => Some(index),
            _ => None,
        }
    }

    pub fn of(&self, transfer: &Instruction) -> (Callee, bool) {
        if let Some(target) = direct_target(transfer) {
            return self.at(target);
        }
        let binary = self.code.binary;
        let entry = transfer.is_ip_rel_memory_operand().then(|| transfer.memory_displacement64());
        // Other data may have changed since start-up.
        let is_table = |entry: &u64| binary.section_at(*entry).is_some_and(|section| section.name.starts_with(b".got"));
        match entry.filter(is_table).and_then(|entry| binary.got.get(&entry)) {
            Some(GotEntry::Import(name)) => imported(name),
            Some(&GotEntry::Address(target)) if self.functions.contains_key(&target) => self.at(target),
            Some(GotEntry::Address(_)) => (Callee::Unknown, true),
            _ if binary.uses_tls_descriptors && is_descriptor_call(transfer) => (Callee::Unknown, true),
            _ => (Callee::Standard, true),
        }
    }
}

fn is_descriptor_call(call: &Instruction) -> bool {
    call.memory_base() == Register::RAX && call.memory_displacement64() == 0
}

#[test]
fn a_name_that_a_program_may_define_is_taken_to_return() {
    let may_return = |name: &str| imported(name.as_bytes()).1;
    assert!(["err", "Exit", "assert_fail", "_ZSt4copy"].into_iter().all(may_return));
    assert!(
        !["_Exit", "__assert_fail", "__cxa_call_unexpected", "_ZSt20__throw_length_errorPKc"]
            .into_iter()
            .any(may_return)
    );
}

//! Inline assembly: its constraints, and moving values to and from the places that they ask for.
//!
//! Registers are chosen here, and the allocator gets only fixed operands. Each operand has a register to itself unless it
//! is tied or there are too few, which takes care of early clobbers.

use iced_x86::Code;
use sloyd_analysis::Pointers;
use sloyd_codegen::compiled::Referent;
use sloyd_codegen::mir::{FrameObject, PReg, RegClass, RegSet, SlotKind, VReg};
use sloyd_codegen::select::{I128, Regs, Selector, class_of, is_single};
use sloyd_ir::{Align, AttrKind, ConstKind, InlineAsm, Inst, Opcode, Type, Value};
use smallvec::SmallVec;

use super::X86Selector;
use super::emit::{Address, Arg, reads, writes};
use super::entry::in_frame;
use crate::assembly_operands::{MemoryBase, Statement, Substitute, high_byte_named, is_intel_keyword, register_named};
use crate::inst::{Base, Cond, Op, Reference};
use crate::registers::*;

/// The order in which registers are taken: those that cost nothing first, and the frame pointer last.
const PREFERENCE: [PReg; 15] = [RAX, RCX, RDX, RSI, RDI, R8, R9, R10, R11, RBX, R12, R13, R14, R15, RBP];

#[rustfmt::skip]
const FLAGS: [(&str, Cond); 30] = {
    use Cond::*;
    [("a", A), ("ae", Ae), ("b", B), ("be", Be), ("c", B), ("e", E), ("g", G), ("ge", Ge), ("l", L), ("le", Le), ("na", Be),
     ("nae", B), ("nb", Ae), ("nbe", A), ("nc", Ae), ("ne", Ne), ("ng", Le), ("nge", L), ("nl", Ge), ("nle", G), ("no", No),
     ("np", Np), ("ns", Ns), ("nz", Ne), ("o", O), ("p", P), ("pe", P), ("po", Np), ("s", S), ("z", E)]
};

/// One operand's constraint, and what the call gives for it.
struct Operand<'t> {
    /// Letters, `{names}` and numbers, of one alternative.
    codes: SmallVec<[&'t str; 3]>,
    is_output: bool,
    is_early: bool,
    /// Whether `value` is the address of the operand.
    is_indirect: bool,
    value: Option<Value>,
    ty: Type,
    choice: Choice,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Choice {
    Immediate,
    /// One of these, which in the end is only one.
    Register(RegSet),
    /// `rax` and `rdx`.
    Pair,
    Memory,
    /// The value is itself an address.
    Address,
    Flag(Cond),
    St(usize),
    Tied(usize),
    Label,
}

/// The codes of one of the alternatives. A constraint that has only one has it in each.
fn split_codes(text: &str, alternative: usize) -> SmallVec<[&str; 3]> {
    let mut text = text.split('|').nth(alternative).unwrap_or(text);
    let mut codes = SmallVec::new();
    while let Some(first) = text.chars().next() {
        let length = match first {
            '{' => text.find('}').map_or(text.len(), |end| end + 1),
            '^' => 3,
            '0'..='9' => text.bytes().take_while(u8::is_ascii_digit).count(),
            _ => first.len_utf8(),
        };
        let code;
        (code, text) = text.split_at_checked(length).unwrap_or((text, ""));
        codes.push(code);
    }
    codes
}

fn x87_depth(code: &str) -> Option<usize> {
    match code {
        "t" | "{st}" | "{st(0)}" => Some(0),
        "u" | "{st(1)}" => Some(1),
        _ => None,
    }
}

/// The registers that a code allows for a value of this class.
fn registers_for(code: &str, class: RegClass) -> Option<RegSet> {
    let one = |register: PReg| RegSet::of(&[register]);
    Some(match code {
        "X" if class == RegClass::Float => XMMS,
        "r" | "q" | "l" | "g" | "X" => GPRS,
        "Q" => RegSet::of(&[RAX, RBX, RCX, RDX]),
        "R" => RegSet::of(&[RAX, RBX, RCX, RDX, RSI, RDI, RBP]),
        "a" => one(RAX),
        "b" => one(RBX),
        "c" => one(RCX),
        "d" => one(RDX),
        "S" => one(RSI),
        "D" => one(RDI),
        "x" | "v" | "^Yi" | "^Yt" | "^Y2" => XMMS,
        "^Yz" => one(xmm(0)),
        _ => one(register_named(&code.strip_prefix('{')?.strip_suffix('}')?.to_lowercase())?),
    })
}

/// The registers in use, which are shared out as operands ask for them.
#[derive(Default)]
struct Taken {
    clobbered: RegSet,
    inputs: RegSet,
    /// Outputs that are written only after all inputs are read.
    outputs: RegSet,
    /// The pointers that operands in memory are reached through, and where each is.
    pointers: Vec<(VReg, PReg)>,
}

impl Taken {
    fn take(&mut self, allowed: RegSet, is_input: bool, is_output: bool) -> Result<PReg, String> {
        let mut barred = self.clobbered;
        barred = if is_input { barred.union(self.inputs) } else { barred };
        barred = if is_output { barred.union(self.outputs) } else { barred };
        let first_of = |set: RegSet| PREFERENCE.into_iter().chain(XMMS.iter()).find(|&register| set.contains(register));
        let unshared = allowed.difference(self.clobbered.union(self.inputs).union(self.outputs)).without(RBP);
        let register = match allowed.iter().count() {
            1 => allowed.iter().next(),
            _ => first_of(unshared).or(first_of(allowed.difference(barred))),
        };
        let register = register.ok_or("an `asm` that needs more registers than there are")?;
        self.inputs = if is_input { self.inputs.with(register) } else { self.inputs };
        self.outputs = if is_output { self.outputs.with(register) } else { self.outputs };
        Ok(register)
    }
}

impl X86Selector<'_> {
    pub(super) fn inline_assembly(&mut self, inst: Inst, asm: &InlineAsm) {
        if let Err(refusal) = self.try_assembly(inst, asm) {
            self.refuse(refusal);
        }
    }

    /// The operands, and the names that are clobbered.
    fn read_constraints<'t>(
        &self,
        inst: Inst,
        text: &'t str,
        alternative: usize,
    ) -> Result<(Vec<Operand<'t>>, Vec<&'t str>), String> {
        let (function, cx) = (self.function, self.cx);
        let call = function.call(inst).expect("it is a call");
        let result = function[inst].ty;
        let mut results = cx.as_struct(result).map_or(std::slice::from_ref(&result), |fields| &fields.fields).iter();
        let (mut operands, mut clobbers, mut arguments) = (Vec::new(), Vec::new(), call.args.iter().enumerate());
        for constraint in text.split(',').filter(|constraint| !constraint.is_empty()) {
            if let Some(name) = constraint.strip_prefix('~') {
                clobbers.push(name.trim_matches(['{', '}']));
                continue;
            }
            let codes = constraint.trim_start_matches(['=', '&', '*', '%', '!']);
            let has = |sign: char| constraint[..constraint.len() - codes.len()].contains(sign);
            let (is_output, is_indirect) = (has('='), has('*'));
            let (value, ty) = if has('!') {
                (None, Type::LABEL)
            } else if is_output && !is_indirect {
                (None, *results.next().ok_or("an `asm` with more outputs than results")?)
            } else {
                let (index, &value) = arguments.next().ok_or("an `asm` with more inputs than arguments")?;
                let element = cx.type_attr(call.info.attrs.param(index), AttrKind::ElementType).filter(|_| is_indirect);
                (Some(value), element.unwrap_or(self.type_of(value)))
            };
            let (codes, is_early) = (split_codes(codes, alternative), has('&'));
            operands.push(Operand { codes, is_output, is_early, is_indirect, value, ty, choice: Choice::Label });
        }
        Ok((operands, clobbers))
    }

    fn as_substitute(&self, operand: &Operand<'_>) -> Option<Substitute> {
        let value = operand.value.filter(|_| !operand.is_indirect)?;
        if let Some(number) = self.number(value) {
            let is_unsigned = operand.codes.iter().any(|&code| matches!(code, "I" | "J" | "L" | "M" | "N" | "O" | "Z"));
            let number = self.function.as_u64(value).filter(|_| is_unsigned).map_or(number, |number| number as i64);
            return Some(Substitute::Number(number));
        }
        self.as_address(value)
    }

    /// A symbol plus an offset. Legalization has made instructions of the constant expressions around it.
    fn as_address(&self, value: Value) -> Option<Substitute> {
        let function = self.function;
        if let Some(sum) = function.as_op(value, Opcode::Add) {
            let addend = self.number(function.operand(sum, 1))?;
            let Substitute::Address(referent, offset) = self.as_address(function.operand(sum, 0))? else { return None };
            return Some(Substitute::Address(referent, offset.wrapping_add(addend)));
        }
        let constant =
            function.as_op(value, Opcode::PtrToInt).map_or(value, |cast| function.operand(cast, 0)).as_const()?;
        let displaced = self.type_of(constant).is_ptr().then(|| self.function.displaced(constant.into()))?;
        match self.cx.const_kind(displaced.base.as_const()?) {
            ConstKind::Global(id) => Some(Substitute::Address(Referent::Global(id), displaced.offset)),
            ConstKind::BlockAddress(id, token) => {
                Some(Substitute::Address(Referent::Block(id, token), displaced.offset))
            }
            _ => None,
        }
    }

    /// An immediate where that is allowed, and else a register; but what is in memory already stays there.
    fn choose_place(&self, operand: &Operand<'_>, is_tied_to: bool, stacked: &mut usize) -> Option<Choice> {
        let has = |codes: &[&str]| operand.codes.iter().any(|code| codes.contains(code));
        let first = *operand.codes.first()?;
        let constant = self.as_substitute(operand);
        let allows_constant = |code: &&str| match (constant, *code) {
            (Some(Substitute::Number(_)), "i" | "n" | "X") => true,
            (Some(Substitute::Number(number)), code) => {
                let ranges =
                    [("I", 0..=31), ("J", 0..=63), ("K", -128..=127), ("M", 0..=3), ("N", 0..=255), ("O", 0..=127)];
                let is_word = matches!(code, "e" | "g") && i32::try_from(number).is_ok()
                    || code == "Z" && u32::try_from(number).is_ok();
                let is_mask = code == "L" && matches!(number, 0xff | 0xffff | 0xffff_ffff);
                is_word || is_mask || ranges.iter().any(|(letter, range)| *letter == code && range.contains(&number))
            }
            (Some(_), "s" | "X" | "^Ws") => true,
            (Some(_), "i") => self.is_static() || operand.codes.len() == 1,
            _ => false,
        };
        let allows_memory = has(&["m", "o", "V", "g", "X", "<", ">"]);
        let registers = operand.codes.iter().filter_map(|code| registers_for(code, class_of(operand.ty)));
        let is_native =
            |set: &RegSet| set.iter().next().is_some_and(|register| register.class() == class_of(operand.ty));
        let fits = |set: &RegSet| {
            let room = if set.intersection(GPRS).is_empty() { 256 } else { 64 };
            !operand.ty.is_aggregate() && self.bits_of(operand.ty) <= room
        };
        let registers = registers.clone().filter(fits).find(is_native).or(registers.clone().find(fits));
        Some(match first {
            _ if operand.ty == Type::LABEL => Choice::Label,
            _ if first.starts_with(|digit: char| digit.is_ascii_digit()) => Choice::Tied(first.parse().ok()?),
            _ if operand.codes.iter().any(allows_constant) => Choice::Immediate,
            _ if operand.is_indirect && allows_memory && (!is_tied_to || registers.is_none()) => Choice::Memory,
            _ if x87_depth(first).is_some() => Choice::St(x87_depth(first)?),
            "f" if !operand.is_output => {
                *stacked += 1;
                Choice::St(*stacked - 1)
            }
            "A" if operand.ty == I128 => Choice::Pair,
            "A" => Choice::Register(RegSet::of(&[RAX])),
            "p" => Choice::Address,
            _ if first.starts_with("{@cc") && operand.ty.int_width().is_some_and(|width| width <= 64) => {
                Choice::Flag(FLAGS.iter().find(|row| Some(row.0) == first.get(4..first.len() - 1))?.1)
            }
            _ => match registers {
                Some(registers) => Choice::Register(registers),
                None if allows_memory && !operand.is_output => Choice::Memory,
                None => return None,
            },
        })
    }

    fn choose_places(&self, operands: &mut [Operand<'_>], taken: &mut Taken) -> Result<(), String> {
        let ties: Vec<usize> = operands.iter().filter_map(|operand| operand.codes.first()?.parse().ok()).collect();
        // An `f` goes under the inputs that name their places.
        let mut stacked = 0;
        for (_, operand) in
            operands.iter().enumerate().filter(|(index, operand)| !operand.is_output || ties.contains(index))
        {
            stacked = stacked.max(operand.codes.first().and_then(|code| x87_depth(code)).map_or(0, |depth| depth + 1));
        }
        let count = operands.len();
        for (index, operand) in operands.iter_mut().enumerate() {
            let choice = self.choose_place(operand, ties.contains(&index), &mut stacked);
            operand.choice = choice
                .filter(|&choice| !matches!(choice, Choice::Tied(output) if output >= index.min(count)))
                .ok_or_else(|| {
                    format!("the `asm` constraint '{}' on {}", operand.codes.concat(), self.name_of(operand.ty))
                })?;
            if operand.choice == Choice::Pair {
                taken.take(RegSet::of(&[RAX]), true, true)?;
                taken.take(RegSet::of(&[RDX]), true, true)?;
            }
        }
        // The operands with the least choice come first.
        let mut order: Vec<usize> = (0..count).collect();
        order.sort_by_key(
            |&index| if let Choice::Register(set) = operands[index].choice { set.iter().count() } else { 0 },
        );
        for index in order {
            let operand = &mut operands[index];
            if let Choice::Register(allowed) = operand.choice {
                let is_read = !operand.is_output || operand.is_early || ties.contains(&index);
                operand.choice = Choice::Register(RegSet::of(&[taken.take(allowed, is_read, operand.is_output)?]));
            }
        }
        Ok(())
    }

    /// The operands under the first alternative that all of them can meet, the clobbers, and the registers taken.
    fn first_alternative<'t>(
        &self,
        inst: Inst,
        text: &'t str,
    ) -> Result<(Vec<Operand<'t>>, Vec<&'t str>, Taken), String> {
        let last = text.split(',').map(|constraint| constraint.matches('|').count()).max().unwrap_or(0);
        for alternative in 0.. {
            let (mut operands, clobbers) = self.read_constraints(inst, text, alternative)?;
            let named = clobbers.iter().filter_map(|name| register_named(name).or(high_byte_named(name)));
            let mut taken =
                Taken { clobbered: named.fold(RegSet::EMPTY, RegSet::with).without(RSP), ..Taken::default() };
            match self.choose_places(&mut operands, &mut taken) {
                Ok(()) => return Ok((operands, clobbers, taken)),
                Err(refusal) if alternative == last => return Err(refusal),
                Err(_) => {}
            }
        }
        unreachable!("the last alternative ends the search")
    }

    fn in_class(&mut self, reg: VReg, class: RegClass, bits: u32) -> VReg {
        match (reg.class() == class, class) {
            (true, _) => reg,
            (false, RegClass::Int) => self.lane_to_gpr(reg, bits.max(32), 0),
            (false, _) => self.gpr_to_lane(reg, bits),
        }
    }

    fn input_value(&mut self, operand: &Operand<'_>) -> Result<VReg, String> {
        let value = operand.value.ok_or("an `asm` input with no value")?;
        if !is_single(operand.ty) {
            return Err(format!("an `asm` operand of {} in a register", self.name_of(operand.ty)));
        }
        if !operand.is_indirect {
            return Ok(self.reg(value));
        }
        let address = self.address(value);
        Ok(self.load_part(operand.ty, address))
    }

    fn memory_operand(
        &mut self,
        operand: &Operand<'_>,
        taken: &mut Taken,
        args: &mut Vec<Arg>,
    ) -> Result<Substitute, String> {
        let value = operand.value.ok_or("an `asm` operand in memory with no address")?;
        let address = if operand.is_indirect || operand.choice == Choice::Address {
            self.address(value)
        } else {
            let size = self.cx.alloc_size(operand.ty).map_or(0, |size| size.min);
            let align = self.cx.abi_align(operand.ty).unwrap_or(Align::ONE).min(Align::from_log2(4));
            let slot = in_frame(FrameObject::Slot(self.add_slot(size, align, SlotKind::Scalar)));
            self.store_value(value, slot);
            slot
        };
        let (segment, offset) = (address.segment, address.displacement);
        match (address.base, address.index) {
            (Base::Frame(object), None) => return Ok(Substitute::Memory(segment, MemoryBase::Frame(object), offset)),
            (Base::Symbol(symbol), None) if self.tables.symbols[symbol as usize].1 == Reference::Relative => {
                return Ok(Substitute::Memory(
                    segment,
                    MemoryBase::Symbol(self.tables.symbols[symbol as usize].0),
                    offset,
                ));
            }
            _ => {}
        }
        let (pointer, offset) = match (address.base, address.index) {
            // The modifier `H` adds to the offset.
            (Base::Register(base), None) if offset < i32::MAX - 8 => (base, offset),
            _ => (self.lea(Address { segment: crate::inst::Segment::None, ..address }), 0),
        };
        if let Some(&(_, register)) = taken.pointers.iter().find(|&&(known, _)| known == pointer) {
            return Ok(Substitute::Memory(segment, MemoryBase::Register(register), offset));
        }
        // An address may be used after an output is written.
        let register = taken.take(GPRS, true, true)?;
        taken.pointers.push((pointer, register));
        args.push(reads(pointer, register));
        Ok(Substitute::Memory(segment, MemoryBase::Register(register), offset))
    }

    fn try_assembly(&mut self, inst: Inst, asm: &InlineAsm) -> Result<(), String> {
        let (function, cx) = (self.function, self.cx);
        if function[inst].opcode == Opcode::Invoke {
            return Err("an `invoke` of an `asm`".into());
        }
        let constraints = cx.text(asm.constraints);
        let (operands, clobbers, mut taken) = self.first_alternative(inst, &constraints)?;

        let (mut args, mut substitutes, mut stack) = (Vec::new(), Vec::new(), Vec::new());
        let mut outputs: Vec<(usize, Regs)> = Vec::new();
        let mut labels = 0;
        for (index, operand) in operands.iter().enumerate() {
            let (choice, bits) = (operand.choice, self.bits_of(operand.ty));
            let place = if let Choice::Tied(output) = choice { operands[output].choice } else { choice };
            let mut defined = Regs::new();
            substitutes.push(match place {
                Choice::Register(set) => {
                    let register = set.iter().next().expect("one was chosen");
                    self.tables.needs.uses_ymm |= bits > 128;
                    if register == RSP {
                        // Code names the stack pointer only to say that it needs a frame.
                        self.tables.needs.has_calls = true;
                    } else if operand.is_output {
                        let bytes = if register.class() == RegClass::Int { 8 } else { (bits / 8).clamp(16, 32) as u8 };
                        defined.push(self.new_reg_of(register.class(), bytes));
                        args.push(writes(defined[0], register));
                    } else {
                        let reg = self.input_value(operand)?;
                        args.push(reads(self.in_class(reg, register.class(), bits), register));
                    }
                    Substitute::Register(register, bits)
                }
                Choice::Pair => {
                    for (half, register) in [RAX, RDX].into_iter().enumerate() {
                        if operand.is_output {
                            defined.push(self.new_gpr());
                            args.push(writes(defined[half], register));
                        } else {
                            let value = operand.value.filter(|_| operand.ty == I128 && !operand.is_indirect);
                            args.push(reads(self.half_reg(value.ok_or("this `asm` operand in `A`")?, half), register));
                        }
                    }
                    Substitute::Register(RAX, 64)
                }
                Choice::St(depth) => {
                    if !operand.is_output {
                        let name = if depth == 0 { "st".into() } else { format!("st({depth})") };
                        let is_overwritten = operand.codes[0] != "f"
                            && operands.iter().any(|other| other.is_output && other.choice == place);
                        let is_popped = is_overwritten || clobbers.contains(&name.as_str());
                        stack.push((depth, operand.ty, self.input_value(operand)?, is_popped));
                    }
                    Substitute::St(depth)
                }
                Choice::Memory if choice != place => return Err("an `asm` input that is tied to memory".into()),
                Choice::Memory | Choice::Address => self.memory_operand(operand, &mut taken, &mut args)?,
                Choice::Immediate => self.as_substitute(operand).expect("it was a constant"),
                Choice::Flag(_) | Choice::Tied(_) => Substitute::Unnamed,
                Choice::Label => {
                    labels += 1;
                    Substitute::Label(labels)
                }
            });
            if operand.is_output && place != Choice::Memory {
                outputs.push((index, defined));
            }
        }
        stack.sort_by_key(|&(depth, ..)| std::cmp::Reverse(depth));
        if !stack.iter().rev().enumerate().all(|(index, &(depth, ..))| index == depth) {
            return Err("an `asm` whose inputs leave a gap in the x87 stack".into());
        }
        for &(_, ty, reg, _) in &stack {
            self.x87_push_reg(ty, reg);
        }

        let template = cx.bytes(asm.text);
        let op = if template.trim_ascii().is_empty() {
            Op::Nothing
        } else {
            let symbols = substitutes.iter().filter_map(|substitute| match *substitute {
                Substitute::Address(Referent::Global(id), _)
                | Substitute::Memory(_, MemoryBase::Symbol(Referent::Global(id)), _) => Some(id),
                _ => None,
            });
            let mut names = symbols.map(|id| String::from_utf8_lossy(cx.global_name(id)));
            if let Some(name) = names.find(|name| asm.intel_dialect && is_intel_keyword(name)) {
                return Err(format!("an `asm` in Intel's syntax that names @{name}, which is a keyword there"));
            }
            let mut statement = Statement::new(template, &substitutes, asm.intel_dialect)?;
            statement.may_unwind = asm.can_unwind;
            statement.location = function.location(inst);
            statement.source = function.attachment(inst, cx.md_kind(b"srcloc", u64::MAX)).unwrap_or_default();
            self.tables.assembly.push(statement);
            Op::Assembly(self.tables.assembly.len() as u32 - 1)
        };
        self.tables.needs.has_calls |= asm.align_stack;
        self.tables.needs.names_rbp |= taken.clobbered.union(taken.inputs).union(taken.outputs).contains(RBP);
        let written = args.iter().filter_map(|arg| match *arg {
            Arg::Implicit(operand) if operand.is_def => operand.fixed(),
            _ => None,
        });
        let clobbered = written.fold(taken.clobbered, RegSet::without);
        self.emit_clobbering(op, &args, clobbered);

        let leftovers = stack.iter().filter(|&&(.., is_popped)| !is_popped).count();
        let Some((&next, others)) = function.call(inst).and_then(|call| call.targets.split_first()) else {
            self.take_outputs(inst, &operands, outputs, leftovers);
            return Ok(());
        };
        let is_ready = |(index, regs): &(usize, Regs)| {
            !operands[*index].is_indirect
                && operands[*index].ty != Type::I1
                && regs.first().is_some_and(|reg| reg.class() == class_of(operands[*index].ty))
        };
        if leftovers > 0 || !outputs.iter().all(is_ready) || others.len() != labels {
            return Err("an `asm goto` with an output that is not simply in a register".into());
        }
        self.take_outputs(inst, &operands, outputs, 0);
        for target in [next].iter().chain(others) {
            self.edge_with(target.as_block().expect("it is a label"), |_| Regs::new());
        }
        Ok(())
    }

    /// `leftovers` are the inputs that are still on the x87 stack, under the outputs.
    fn take_outputs(
        &mut self,
        inst: Inst,
        operands: &[Operand<'_>],
        mut outputs: Vec<(usize, Regs)>,
        leftovers: usize,
    ) {
        // The flags are read before anything can change them.
        for (index, regs) in &mut outputs {
            if let Choice::Flag(condition) = operands[*index].choice {
                regs.push(self.set_if(condition));
            }
        }
        for depth in [0, 1] {
            if let Some((index, regs)) =
                outputs.iter_mut().find(|(index, _)| operands[*index].choice == Choice::St(depth))
            {
                regs.push(self.x87_pop(operands[*index].ty));
            }
        }
        for _ in 0..leftovers {
            self.emit(Code::Fstp_sti, &[Arg::St(0)]);
        }
        let mut results = Regs::new();
        for (index, mut regs) in outputs {
            let operand = &operands[index];
            match (operand.choice, &regs[..]) {
                (Choice::Flag(_), &[flag]) => regs[0] = self.compute(Code::Movzx_r32_rm8, &[Arg::Use(flag)]),
                (_, &[reg]) => {
                    let reg = self.in_class(reg, class_of(operand.ty), self.bits_of(operand.ty));
                    regs[0] = self.received(operand.ty, reg, false);
                }
                (_, []) => regs.push(self.stack_pointer()),
                _ => {}
            }
            match operand.value {
                Some(pointer) => {
                    let (address, ty) = (self.address(pointer), if regs.len() == 2 { Type::I64 } else { operand.ty });
                    (0..).zip(regs).for_each(|(part, reg)| self.store_part(ty, reg, address.plus(8 * part)));
                }
                None => results.extend(regs),
            }
        }
        self.define(inst.into(), &results);
    }
}

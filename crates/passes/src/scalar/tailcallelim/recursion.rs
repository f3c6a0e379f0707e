//! Tail recursion elimination: a call of the function itself, after which it returns, becomes a jump to its start.
//!
//! One associative and commutative operation may stand between the two. It then goes into an accumulator.
//!
//! ```text
//! f(n) { return n ? n * f(n - 1) : 1; }    =>    f(n) { for (a = 1; n; n--) a *= n; return a * 1; }
//! ```

use sloyd_analysis::cfg::{terminator_of, unconditional_successor};
use sloyd_analysis::{Effects, Pointers, visit_pointer_uses};
use sloyd_ir::{
    Align, AttrKind, Block, Capture, Const, Editor, Flags, Float, Function, Inst, Intrinsic, Opcode, Position,
    TailKind, Type, Value,
};
use sloyd_transform::{
    CalleeSummary, build_mem_intrinsic, erase_with_poison, remove_phi_entries, remove_trivial_phis, remove_unreachable,
};

/// How many instructions may stand between the call and the end of its block.
const MAX_DISTANCE: usize = 32;

pub struct TailCall {
    pub call: Inst,
    /// What is done to its result before that is returned.
    accumulation: Option<Inst>,
}

/// The calls that can become jumps, provided that they do not see the caller's frame.
pub fn tail_calls(function: Function<'_>) -> Vec<TailCall> {
    let mut found: Vec<TailCall> = Vec::new();
    let mut returns = Vec::new();
    for block in function.blocks() {
        let end = terminator_of(&function, block);
        if function[end].opcode == Opcode::Ret {
            returns.push(end);
        }
    }
    let result = |ret: Inst| function.body.operands(ret).first().copied();
    let has_one_result =
        returns.iter().all(|&ret| result(ret).is_none_or(Value::is_const) && result(ret) == result(returns[0]));
    for &ret in &returns {
        let exit = function.block_of(ret);
        if function.first_non_phi(exit) != Some(ret) {
            found.extend(TailCall::ending(function, exit, result(ret), has_one_result));
            continue;
        }
        let phi = result(ret).and_then(|value| function.as_op(value, Opcode::Phi));
        let arrivals: Vec<(Option<Value>, Block)> = match phi.filter(|&phi| function.block_of(phi) == exit) {
            Some(phi) => function.incoming(phi).map(|(value, from)| (Some(value), from)).collect(),
            None => function.predecessors(exit).map(|from| (result(ret), from)).collect(),
        };
        for (value, block) in arrivals {
            if unconditional_successor(&function, block).is_some() {
                found.extend(TailCall::ending(function, block, value, has_one_result));
            }
        }
    }
    // There is one accumulator, so the operations must be alike.
    let opcode = |site: &TailCall| site.accumulation.map(|inst| function[inst].opcode);
    let mut chosen = found.iter().find_map(opcode);
    // Nothing may come between such a call and its `ret`.
    let ends_function = |inst: Inst| {
        function.call(inst).is_some_and(|call| {
            call.info.tail == TailKind::MustTail || call.intrinsic() == Some(Intrinsic::ExperimentalDeoptimize)
        })
    };
    if chosen.is_some() && function.all_insts().any(ends_function) {
        chosen = None;
    }
    found.retain(|site| site.accumulation.is_none() || opcode(site) == chosen);
    if !found.is_empty() && !can_restart(function) {
        found.clear();
    }
    found
}

/// Whether one frame and one run of the function can stand for many.
fn can_restart(function: Function<'_>) -> bool {
    use AttrKind::*;
    let is_placed = |&set| function.cx.has_any_attr(set, [ByVal, InAlloca, Preallocated, SwiftError]);
    let has_token = |inst: Inst| {
        function.intrinsic(inst).is_some_and(|intrinsic| {
            matches!(
                intrinsic,
                Intrinsic::Localescape | Intrinsic::ExperimentalConvergenceEntry | Intrinsic::Returnaddress
            )
        })
    };
    // The variables of two frames have different addresses.
    let shows_address = |inst: Inst| {
        function[inst].opcode == Opcode::Alloca
            && !visit_pointer_uses(function, inst.into(), super::MAX_USES, |found| {
                !found.captures.contains(Capture::ADDRESS) || function[found.user].opcode == Opcode::ICmp
            })
    };
    let summary = CalleeSummary::of(function);
    !(function.signature().variadic
        || function.is_interposable()
        || function.has_second_returns()
        || function.header().attrs.params().iter().any(is_placed)
        || function.all_insts().any(|inst| has_token(inst) || shows_address(inst))
        || summary.has_dynamic_frame
        || !summary.undeclared_scopes.is_empty())
}

impl TailCall {
    /// The one at the end of a block, after which the function returns `result`.
    fn ending(function: Function<'_>, block: Block, result: Option<Value>, has_one_result: bool) -> Option<Self> {
        let end = terminator_of(&function, block);
        let before_end = || std::iter::successors(function.previous(end), |&inst| function.previous(inst));
        let is_marker = |inst: Inst| function.intrinsic(inst) == Some(Intrinsic::LifetimeEnd);
        let is_last_effect = |&inst: &Inst| {
            function[inst].opcode == Opcode::Store
                || function[inst].opcode == Opcode::Call && function.intrinsic(inst).is_none()
        };
        let inst = before_end().take(MAX_DISTANCE).find(is_last_effect)?;
        let call = function.call(inst)?;
        if call.direct_callee() != Some(function.id)
            || call.info.convention != function.header().convention
            || call.info.tail == TailKind::NoTail
            || !call.info.bundles.is_empty()
            || (0..call.args.len()).any(|index| call.has_param_attr(index, AttrKind::ByVal))
        {
            return None;
        }
        let mut accumulation = None;
        for later in before_end().take_while(|&later| later != inst) {
            if function.operands(later).contains(&inst.into()) {
                if result != Some(later.into()) || !function.has_one_use(later) || !function.has_one_use(inst) {
                    return None;
                }
                identity(function, later)?;
                accumulation = Some(later);
                continue;
            }
            // It will run before all that the call did, and even if that does not return.
            let may_precede =
                function.is_speculatable(later) || function.may_move(later) && !function.has_side_effects(inst);
            if !may_precede && !is_marker(later) {
                return None;
            }
        }
        let is_passed_on = accumulation.is_some() || result == Some(inst.into()) || has_one_result;
        is_passed_on.then_some(Self { call: inst, accumulation })
    }
}

/// The operand that changes nothing, of an operation that may be regrouped.
fn identity(function: Function<'_>, inst: Inst) -> Option<Const> {
    let cx = function.cx;
    let ty = function[inst].ty;
    let may_regroup = function[inst].flags.contains(Flags::REASSOC | Flags::NSZ);
    let lane = cx.scalar_type(ty);
    let number = match function[inst].opcode {
        Opcode::Add | Opcode::Or | Opcode::Xor => cx.zero(lane),
        Opcode::Mul => cx.int_of(lane, 1),
        Opcode::And => cx.int_of(lane, -1),
        Opcode::FAdd if may_regroup => cx.float(cx.as_float(cx.zero(lane))?.negate()),
        Opcode::FMul if may_regroup => cx.float(Float::one(lane.float_format()?)),
        _ => return None,
    };
    Some(if ty.is_vector() { cx.splat(ty, number) } else { number })
}

pub fn make_loop(editor: &mut Editor<'_>, sites: &[TailCall]) {
    let header = editor.entry();
    let entry = add_entry(editor);
    editor.build_at(Position::Start(header), sloyd_ir::Md::NULL);
    let mut phis = Vec::new();
    for arg in editor.args() {
        let phi = editor.phi(editor.type_of(arg), &[]);
        editor.replace_uses(arg, phi);
        editor.add_incoming(phi, arg, entry);
        if editor.is_named(arg) {
            editor.set_name_after(phi, arg, ".tr");
        }
        phis.push(phi);
    }
    let accumulations = || sites.iter().filter_map(|site| site.accumulation);
    let accumulator = accumulations().next().map(|model| {
        let start = identity(editor.function(), model).expect("it may be regrouped");
        // The partial results are new, so nothing is promised of them.
        let flags = accumulations().fold(Flags::FAST - Flags::POISON, |flags, inst| flags & editor[inst].flags);
        (editor.phi(editor[model].ty, &[(start.into(), entry)]), editor[model].opcode, flags)
    });
    // No float is an exact identity: it may change a NaN, so a result that meets no operation must pass it by.
    let is_float = accumulator.is_some_and(|(_, opcode, _)| matches!(opcode, Opcode::FAdd | Opcode::FMul));
    let has_accumulated = is_float.then(|| editor.phi(Type::I1, &[(Const::FALSE.into(), entry)]));
    for site in sites {
        let block = editor.block_of(site.call);
        let end = terminator_of(editor, block);
        if let Some(phi) = has_accumulated {
            let next: Value = if site.accumulation.is_some() { Const::TRUE.into() } else { phi.into() };
            editor.add_incoming(phi, next, block);
        }
        for (index, &phi) in phis.iter().enumerate() {
            editor.add_incoming(phi, editor.operand(site.call, index), block);
        }
        editor.build_at(Position::Before(end), editor.location(site.call));
        if let Some((phi, opcode, flags)) = accumulator {
            let mut next = phi;
            if let Some(inst) = site.accumulation {
                let other = editor.operand(inst, usize::from(editor.operand(inst, 0) == site.call));
                next = editor.binary(opcode, flags, phi, other);
            }
            editor.add_incoming(phi, next, block);
        }
        if let Some(exit) = unconditional_successor(editor, block) {
            remove_phi_entries(editor, block, exit);
        }
        editor.build_at(Position::End(block), editor.location(site.call));
        editor.erase(end);
        editor.branch(header);
        for inst in site.accumulation.into_iter().chain([site.call]) {
            erase_with_poison(editor, inst);
        }
    }
    remove_unreachable(editor);
    if let Some((phi, opcode, flags)) = accumulator {
        let returns: Vec<Inst> = editor.all_insts().filter(|&inst| editor[inst].opcode == Opcode::Ret).collect();
        for ret in returns {
            editor.build_before(ret);
            let returned = editor.operand(ret, 0);
            let mut total = editor.binary(opcode, flags, phi, returned);
            if let Some(has_accumulated) = has_accumulated {
                total = editor.select(has_accumulated, total, returned);
            }
            editor.set_operand(ret, 0, total);
        }
    }
    remove_trivial_phis(editor, header);
}

/// Puts a block before the entry block, and moves the allocas there.
fn add_entry(editor: &mut Editor<'_>) -> Block {
    let cx = editor.cx;
    let header = editor.entry();
    let entry = editor.add_block();
    editor.move_block_after(entry, header);
    editor.move_block_after(header, entry);
    if editor.is_named(header) {
        editor.take_name(entry, header);
        editor.set_name(header, "tailrecurse");
    }
    let allocas: Vec<Inst> = editor.insts(header).filter(|&inst| editor[inst].opcode == Opcode::Alloca).collect();
    for alloca in allocas {
        // What the last round left may be poison, which is not as good as uninitialized.
        let function = editor.function();
        if !function.users(alloca).any(|user| function.intrinsic(user) == Some(Intrinsic::LifetimeStart))
            && let Some(size) = function.object_size(alloca.into())
        {
            editor.build_before(alloca);
            let ends = [(alloca.into(), Align::ONE), (cx.undef(Type::I8).into(), Align::ONE)];
            build_mem_intrinsic(editor, Intrinsic::Memset, ends, cx.int_of(Type::I64, size as i64).into());
        }
        editor.move_inst(alloca, Position::End(entry));
    }
    editor.build_at(Position::End(entry), sloyd_ir::Md::NULL);
    editor.branch(header);
    entry
}

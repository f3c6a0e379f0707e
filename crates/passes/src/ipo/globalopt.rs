//! `globalopt`: a variable of the module's own that never changes is a constant, and one that is never read needs no
//! stores. Each use of its address is followed by the capture tracker. Globals that nothing needs then go.
//!
//! A function whose calls are all known becomes `fastcc`, which leaves the convention to the code generator.

use sloyd_analysis::{MemIntrinsic, PointerUse, visit_pointer_uses};
use sloyd_ir::{
    AttrKind, CallingConv, Const, Function, GlobalId, GlobalKind, Holder, Inst, Module, Opcode, References,
};
use sloyd_transform::{erase_dead, private_calls, remove_unused_by};

use crate::{Report, Settings};

/// What is done with a variable.
struct Usage {
    address: Const,
    initializer: Const,
    is_read: bool,
    writes: Vec<(GlobalId, Inst)>,
    /// Whether a write may store something other than the initializer.
    changes: bool,
}

impl Usage {
    /// None if it is not the module's alone, or if its address may be kept or compared.
    fn of(module: &Module, references: &References, id: GlobalId) -> Option<Self> {
        let cx = &module.cx;
        let global = cx.global(id);
        let variable = global.as_variable()?;
        if !global.linkage.is_local()
            || variable.constant
            || variable.externally_initialized
            || global.section.is_some()
        {
            return None;
        }
        let address = cx.address_of(id);
        let mut usage =
            Self { address, initializer: variable.initializer?, is_read: false, writes: Vec::new(), changes: false };
        let mut pending = vec![address];
        while let Some(pointer) = pending.pop() {
            for &(holder, position) in references.of(pointer) {
                match holder {
                    Holder::Const(step) if position == 0 && cx.as_expr(step)?.source.is_some() => pending.push(step),
                    Holder::Inst(owner, inst) => {
                        let function =
                            module.function(owner).filter(|function| !function.has_attr(AttrKind::OptNone))?;
                        let first = PointerUse::of(function, inst, position);
                        let mut add = |found: &PointerUse| usage.add(function, found);
                        if !add(&first) || first.derives && !visit_pointer_uses(function, inst.into(), usize::MAX, add)
                        {
                            return None;
                        }
                    }
                    _ => return None,
                }
            }
        }
        Some(usage)
    }

    /// Notes a use of an address in the variable. False unless it is a step, or a plain access that reaches nothing else.
    fn add(&mut self, function: Function<'_>, found: &PointerUse) -> bool {
        let user = found.user;
        if found.derives {
            return function[user].opcode == Opcode::GetElementPtr;
        }
        let is_plain = match MemIntrinsic::of(function, user) {
            Some(intrinsic) => !intrinsic.is_volatile,
            None => function.is_simple_access(user),
        };
        if !is_plain || !found.captures.is_empty() {
            return false;
        }
        self.is_read |= found.access.reads();
        if found.access.writes() {
            self.changes |= function.operands(user) != [self.initializer, self.address].map(sloyd_ir::Value::from);
            self.writes.push((function.id, user));
        }
        true
    }

    /// A checker of leaks finds memory through pointers that are only stored.
    fn keeps_memory_reachable(&self, module: &Module) -> bool {
        self.writes.iter().any(|&(owner, write)| {
            module.function(owner).is_some_and(|function| {
                !function.is_erased(write)
                    && function[write].opcode == Opcode::Store
                    && function.type_of(function.operand(write, 0)).is_ptr()
                    && !function.operand(write, 0).is_const()
            })
        })
    }
}

pub fn run(module: &mut Module, _: &Settings, report: &mut Report) {
    let mut references = References::of_globals(module);
    let found: Vec<(GlobalId, Usage)> =
        module.cx.globals().iter().filter_map(|&id| Some((id, Usage::of(module, &references, id)?))).collect();
    let mut has_erased = false;
    for (id, usage) in found {
        if usage.is_read && usage.changes || usage.keeps_memory_reachable(module) {
            continue;
        }
        has_erased |= !usage.writes.is_empty();
        for (owner, write) in usage.writes {
            let mut editor = module.edit(owner).expect("it has instructions");
            if !editor.is_erased(write) {
                let operands = editor.operands(write).to_vec();
                editor.erase(write);
                erase_dead(&mut editor, operands);
            }
        }
        if let GlobalKind::Variable(variable) = &mut module.cx.global_mut(id).kind {
            variable.constant = true;
        }
        report.count("globalopt", "variables made constant", 1);
    }
    if has_erased {
        references = References::of_globals(module);
    }
    report.count("globalopt", "functions made fastcc", use_fast_convention(module, &references));
    report.count("globalopt", "globals removed", remove_unused_by(module, &references, |_| true));
}

fn use_fast_convention(module: &mut Module, references: &References) -> usize {
    let ordinary = module.functions().filter(|function| function.header().convention == CallingConv::C);
    let private: Vec<_> =
        ordinary.filter_map(|function| Some((function.id, private_calls(module, references, function)?))).collect();
    for (id, calls) in &private {
        module.cx.global_mut(*id).as_function_mut().expect("a function").convention = CallingConv::FAST;
        for &(caller, call) in calls {
            module.edit(caller).expect("it has the call").update_call(call, |info| info.convention = CallingConv::FAST);
        }
    }
    private.len()
}

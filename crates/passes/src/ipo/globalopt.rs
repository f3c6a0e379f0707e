//! `globalopt`: a variable of the module's own that never changes is a constant, and one that is never read needs no
//! stores.

use sloyd_analysis::{GlobalUses, MemIntrinsic, Pointers};
use sloyd_ir::{AttrKind, Const, Function, GlobalId, GlobalKind, Inst, Module, Opcode};
use sloyd_transform::erase_dead;

use crate::{Report, Settings};

#[derive(Default)]
struct Usage {
    is_read: bool,
    writes: Vec<(GlobalId, Inst)>,
    /// Whether a write may store something other than the initializer.
    changes: bool,
}

impl Usage {
    /// Notes a use of an address in the variable; nothing if the address may be kept or compared.
    fn add(&mut self, function: Function<'_>, user: Inst, index: usize, whole: (Const, Const)) -> Option<()> {
        let mut pending = vec![(user, index)];
        while let Some((user, index)) = pending.pop() {
            let writes = match function[user].opcode {
                Opcode::GetElementPtr if index == 0 => {
                    pending.extend(function.uses(user).map(|slot| (function.user(slot), function.operand_index(slot))));
                    continue;
                }
                Opcode::Load => function.is_simple_access(user).then_some(false)?,
                Opcode::Store => (index == 1 && function.is_simple_access(user)).then_some(true)?,
                _ => MemIntrinsic::of(function, user)
                    .filter(|transfer| !transfer.is_volatile && index < 2)
                    .map(|_| index == 0)?,
            };
            self.is_read |= !writes;
            self.changes |=
                writes && function.operands(user) != [whole.1.into(), whole.0.into()] as [sloyd_ir::Value; 2];
            self.writes.extend(writes.then_some((function.id, user)));
        }
        Some(())
    }

    fn of(module: &Module, references: &GlobalUses, id: GlobalId) -> Option<Self> {
        let (cx, global, mut usage) = (&module.cx, module.cx.global(id), Self::default());
        let variable = global.as_variable().filter(|variable| {
            global.linkage.is_local()
                && !variable.constant
                && !variable.externally_initialized
                && global.section.is_none()
        })?;
        let whole = (cx.address_in(id, global.address_space), variable.initializer?);
        for &(holder, user, index) in references.operands(id)? {
            let function = module.function(holder).filter(|function| !function.has_attr(AttrKind::OptNone))?;
            (function.underlying_object(function.operand(user, index)) == whole.0)
                .then(|| usage.add(function, user, index, whole))??;
        }
        Some(usage)
    }
}

pub fn run(module: &mut Module, _: &Settings, report: &mut Report) {
    let references = GlobalUses::new(module);
    let found: Vec<(GlobalId, Usage)> =
        module.cx.globals().iter().filter_map(|&id| Some((id, Usage::of(module, &references, id)?))).collect();
    let mut has_erased = false;
    for (id, usage) in found.into_iter().filter(|(_, usage)| !usage.is_read || !usage.changes) {
        // A checker of leaks finds memory through pointers that are only stored.
        let holds_pointer = |&(holder, write): &(GlobalId, Inst)| {
            module.function(holder).is_some_and(|function| {
                !function.is_erased(write)
                    && function[write].opcode == Opcode::Store
                    && function.type_of(function.operand(write, 0)).is_ptr()
                    && !function.operand(write, 0).is_const()
            })
        };
        if usage.writes.iter().any(holds_pointer) {
            continue;
        }
        has_erased |= !usage.writes.is_empty();
        for (holder, write) in usage.writes {
            let mut editor = module.edit(holder).expect("it has instructions");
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
    let references = if has_erased { GlobalUses::new(module) } else { references };
    report.count("globalopt", "globals removed", sloyd_transform::remove_unused_by(module, &references, |_| true));
}

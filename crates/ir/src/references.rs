//! The uses of constants and globals, which keep no lists of their own, and replacing them.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use crate::{Const, ConstKind, Context, GlobalId, GlobalKind, Inst, Module};

/// About how many instructions one thread searches at a time.
const BATCH_INSTS: usize = 8000;

/// What holds a constant as an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Holder {
    Inst(GlobalId, Inst),
    /// Its operands are those of [`Global::operands`](crate::Global::operands).
    Global(GlobalId),
    Const(Const),
}

/// A holder, and which of its operands the constant is.
pub type Reference = (Holder, usize);

/// Where each constant of a module is used, in module order. Metadata is no use, and neither is a constant that only
/// metadata reaches. Any edit outdates it.
#[derive(Default)]
pub struct References {
    /// By global id, for those in address space 0.
    uses_of_globals: Vec<Vec<Reference>>,
    other_uses: FxHashMap<Const, Vec<Reference>>,
    /// By global id: the globals that its header and its body name, with repeats.
    named: Vec<Vec<GlobalId>>,
}

/// What a run of globals holds.
#[derive(Default)]
struct Found {
    roots: Vec<(Const, Reference)>,
    /// For each global of the run.
    named: Vec<Vec<GlobalId>>,
}

impl References {
    pub fn new(module: &Module) -> Self {
        Self::of_some(module, |_| true)
    }

    /// Only the uses of globals, and of the constants that may hold one. They are far fewer than those of numbers.
    pub fn of_globals(module: &Module) -> Self {
        let cx = &module.cx;
        Self::of_some(module, |constant| {
            constant.as_plain_global().is_some()
                || !constant.is_inline()
                    && (cx.as_global(constant).is_some() || cx.const_parts(constant).next().is_some())
        })
    }

    fn of_some(module: &Module, is_wanted: impl Fn(Const) -> bool + Sync) -> Self {
        let cx = &module.cx;
        let ids = cx.globals();
        let batches =
            crate::batches(ids.iter().map(|&id| module.body(id).map_or(1, |body| body.inst_slots())), BATCH_INSTS);
        let found = crate::map_tasks(batches, |batch| Found::in_globals(module, &ids[batch], &is_wanted));

        let mut counts = vec![0; cx.global_slots()];
        for id in found.iter().flat_map(|run| &run.roots).filter_map(|(root, _)| root.as_plain_global()) {
            counts[id.index()] += 1;
        }
        let mut index = Self {
            uses_of_globals: counts.into_iter().map(Vec::with_capacity).collect(),
            other_uses: FxHashMap::default(),
            named: vec![Vec::new(); cx.global_slots()],
        };
        let mut ids = ids.iter();
        let mut pending = Vec::new();
        for run in found {
            for (named, id) in run.named.into_iter().zip(ids.by_ref()) {
                index.named[id.index()] = named;
            }
            for root in run.roots {
                pending.push(root);
                while let Some((constant, reference)) = pending.pop() {
                    let uses = index.uses_mut(constant);
                    uses.push(reference);
                    if uses.len() == 1 && !constant.is_inline() {
                        let parts = cx.const_parts(constant).enumerate().filter(|&(_, part)| is_wanted(part));
                        pending.extend(parts.map(|(position, part)| (part, (Holder::Const(constant), position))));
                    }
                }
            }
        }
        index
    }

    #[inline]
    fn uses_mut(&mut self, constant: Const) -> &mut Vec<Reference> {
        match constant.as_plain_global().and_then(|id| self.uses_of_globals.get_mut(id.index())) {
            Some(uses) => uses,
            None => self.other_uses.entry(constant).or_default(),
        }
    }

    pub fn of(&self, constant: Const) -> &[Reference] {
        let uses = match constant.as_plain_global() {
            Some(id) => self.uses_of_globals.get(id.index()),
            None => self.other_uses.get(&constant),
        };
        uses.map_or(&[], Vec::as_slice)
    }

    /// The globals that a global's header and body name, at any depth and with repeats.
    pub fn named_by(&self, id: GlobalId) -> &[GlobalId] {
        self.named.get(id.index()).map_or(&[], Vec::as_slice)
    }

    /// For changing their order.
    pub fn of_mut(&mut self, constant: Const) -> &mut [Reference] {
        self.uses_mut(constant)
    }
}

impl Found {
    fn in_globals(module: &Module, ids: &[GlobalId], is_wanted: impl Fn(Const) -> bool) -> Self {
        let cx = &module.cx;
        let mut found = Self::default();
        for &id in ids {
            let first = found.roots.len();
            for (position, root) in cx.global(id).operands().enumerate().filter(|&(_, root)| is_wanted(root)) {
                found.roots.push((root, (Holder::Global(id), position)));
            }
            if let Some(body) = module.body(id) {
                body.prefetch();
                for inst in body.all_insts() {
                    for (position, operand) in body.operands(inst).iter().enumerate() {
                        if let Some(root) = operand.as_const()
                            && is_wanted(root)
                        {
                            found.roots.push((root, (Holder::Inst(id, inst), position)));
                        }
                    }
                }
            }
            let mut named = Vec::with_capacity(found.roots.len() - first);
            for &(root, _) in &found.roots[first..] {
                match cx.as_global(root) {
                    Some(global) => named.push(global),
                    None if root.is_inline() => {}
                    None => named.extend(cx.globals_in(root)),
                }
            }
            found.named.push(named);
        }
        found
    }
}

impl Context {
    /// The globals that `llvm.used` and `llvm.compiler.used` list, to which something unseen may refer.
    pub fn used_globals(&self) -> rustc_hash::FxHashSet<GlobalId> {
        let lists = ["llvm.used", "llvm.compiler.used"].into_iter().filter_map(|name| self.find_global(name));
        lists.flat_map(|list| self.global(list).operands()).flat_map(|list| self.globals_in(list)).collect()
    }

    /// The globals that a constant names, at any depth.
    pub fn globals_in(&self, constant: Const) -> impl Iterator<Item = GlobalId> {
        let (mut pending, mut seen): (SmallVec<[Const; 4]>, _) = (smallvec![constant], FxHashSet::default());
        std::iter::from_fn(move || {
            loop {
                let next = pending.pop()?;
                match self.const_kind(next) {
                    ConstKind::Global(id)
                    | ConstKind::BlockAddress(id, _)
                    | ConstKind::DsoLocalEquivalent(id)
                    | ConstKind::NoCfi(id) => return Some(id),
                    _ => {
                        let inner = self.const_operands(next);
                        if !inner.is_empty() && seen.insert(next) {
                            pending.extend(inner.iter().copied().filter(|inner| inner.as_small_int().is_none()));
                        }
                    }
                }
            }
        })
    }

    /// A constant's operands, or the address of the global that it names in some other way.
    pub fn const_parts(&self, constant: Const) -> impl Iterator<Item = Const> {
        let named = match self.const_kind(constant) {
            ConstKind::BlockAddress(id, _) | ConstKind::DsoLocalEquivalent(id) | ConstKind::NoCfi(id) => Some(id),
            _ => None,
        };
        self.const_operands(constant).iter().copied().chain(named.map(|id| self.address_of(id)))
    }

    /// The same constant with other parts of the same types. One that names a global keeps it, unless it gets another
    /// that will do.
    fn with_parts(&self, constant: Const, parts: &[Const]) -> Const {
        let (ty, global) = (self.const_type(constant), self.as_global(parts[0]));
        match self.const_kind(constant) {
            ConstKind::Aggregate(_) => self.aggregate(ty, parts),
            ConstKind::Splat(_) => self.splat(ty, parts[0]),
            ConstKind::PtrAuth(_) => self.ptr_auth(parts.try_into().expect("as many parts as before")),
            ConstKind::DsoLocalEquivalent(_) => {
                let function = global.filter(|&id| self.global(id).value_type.is_function());
                function.map_or(constant, |id| self.dso_local_equivalent(ty, id))
            }
            ConstKind::NoCfi(_) => global.map_or(constant, |id| self.no_cfi(ty, id)),
            ConstKind::Expr(expr) => self.const_expr(ty, expr, parts),
            _ => constant,
        }
    }
}

/// Some replacements, which remember what they made of each constant.
struct Remap<F> {
    replacements: FxHashMap<Const, Const>,
    choose: F,
    done: FxHashMap<Const, Const>,
}

impl<F: Fn(Reference) -> bool> Remap<F> {
    fn new(replacements: &[(Const, Const)], choose: F) -> Self {
        Self { replacements: replacements.iter().copied().collect(), choose, done: FxHashMap::default() }
    }

    /// What an operand becomes. Metadata has no reference to choose by.
    fn operand(&mut self, cx: &Context, constant: Const, reference: Option<Reference>) -> Const {
        if let Some(&new) = self.replacements.get(&constant) {
            return if reference.is_none_or(&self.choose) { new } else { constant };
        }
        if let Some(known) = constant.is_inline().then_some(constant).or_else(|| self.done.get(&constant).copied()) {
            return known;
        }
        let part = |(position, part)| self.operand(cx, part, Some((Holder::Const(constant), position)));
        let parts: Vec<_> = cx.const_parts(constant).enumerate().map(part).collect();
        let is_unchanged = parts.iter().copied().eq(cx.const_parts(constant));
        let rebuilt = if is_unchanged { constant } else { cx.with_parts(constant, &parts) };
        self.done.insert(constant, rebuilt);
        rebuilt
    }
}

/// Whether a constant is sought or has a part that is, at any depth. `clear` remembers those that have none.
fn holds(cx: &Context, constant: Const, sought: &FxHashSet<Const>, clear: &mut FxHashSet<Const>) -> bool {
    if constant.is_inline() {
        return constant.as_small_int().is_none() && sought.contains(&constant);
    }
    if clear.contains(&constant) {
        return false;
    }
    if sought.contains(&constant) || cx.const_parts(constant).any(|part| holds(cx, part, sought, clear)) {
        return true;
    }
    clear.insert(constant);
    false
}

impl Module {
    /// The functions whose instructions or debug records may hold one of these constants, none of which is a number.
    /// Few usually do, so all cores search and one then edits. With `only_tracked`, instructions do not matter.
    pub(crate) fn functions_holding(&self, sought: &FxHashSet<Const>, only_tracked: bool) -> Vec<GlobalId> {
        let functions: Vec<_> =
            self.functions().filter(|function| !only_tracked || function.may_track_constants()).collect();
        let batches = crate::batches(functions.iter().map(|function| function.inst_slots()), BATCH_INSTS);
        let search = |batch: std::ops::Range<usize>| {
            let mut clear = FxHashSet::default();
            let mut found = Vec::new();
            for function in &functions[batch] {
                if function.body.held_constants().any(|held| holds(&self.cx, held, sought, &mut clear)) {
                    found.push(function.id);
                }
            }
            found
        };
        crate::map_tasks(batches, search).concat()
    }

    /// Replaces those uses of a constant that `choose` picks by another of its type, and rebuilds the constants that
    /// hold them. This looks at the whole module.
    pub fn replace_references(&mut self, old: Const, new: Const, choose: impl Fn(Reference) -> bool) {
        self.remap_references(&mut Remap::new(&[(old, new)], choose));
    }

    /// Replaces each first constant by the second everywhere, metadata included, in one walk of the module.
    pub fn replace_constants(&mut self, replacements: &[(Const, Const)]) {
        let mut remap = Remap::new(replacements, |_| true);
        self.remap_references(&mut remap);
        self.remap_metadata(&mut remap);
    }

    fn remap_references(&mut self, remap: &mut Remap<impl Fn(Reference) -> bool>) {
        for id in self.cx.globals().to_vec() {
            let operands = self.cx.global(id).operands().enumerate();
            let operands: Vec<_> = operands
                .map(|(position, old)| remap.operand(&self.cx, old, Some((Holder::Global(id), position))))
                .collect();
            let slots = match &mut self.cx.global_mut(id).kind {
                GlobalKind::Variable(variable) => [variable.initializer.as_mut(), None, None],
                GlobalKind::Function(header) => {
                    [&mut header.personality, &mut header.prefix, &mut header.prologue].map(Option::as_mut)
                }
                GlobalKind::Alias(target) | GlobalKind::IFunc(target) => [Some(target), None, None],
            };
            slots.into_iter().flatten().zip(operands).for_each(|(slot, operand)| *slot = operand);
        }
        for id in self.functions_holding(&remap.replacements.keys().copied().collect(), false) {
            let mut editor = self.edit(id).expect("it has a body");
            for inst in editor.all_insts().collect::<Vec<_>>() {
                for position in 0..editor.operands(inst).len() {
                    if let Some(constant) = editor.operand(inst, position).as_const() {
                        let new = remap.operand(editor.cx, constant, Some((Holder::Inst(id, inst), position)));
                        editor.set_one_use(editor.operand_use(inst, position), new.into());
                    }
                }
            }
        }
    }

    /// Replaces a constant by another of its type wherever metadata refers to it.
    pub fn replace_in_metadata(&mut self, old: Const, new: Const) {
        self.remap_metadata(&mut Remap::new(&[(old, new)], |_| true));
    }

    fn remap_metadata(&mut self, remap: &mut Remap<impl Fn(Reference) -> bool>) {
        self.cx.map_metadata_constants(|cx, constant| remap.operand(cx, constant, None).into());
        for id in self.functions_holding(&remap.replacements.keys().copied().collect(), true) {
            let mut editor = self.edit(id).expect("it has a body");
            let cx = editor.cx;
            editor.map_tracked_constants(|constant| remap.operand(cx, constant, None));
        }
    }
}

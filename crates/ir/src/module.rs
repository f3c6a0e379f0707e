//! A module: the shared context, and the function bodies.

use rustc_hash::FxHashSet;

use crate::{Align, Body, Context, Editor, Function, Global, GlobalId, Md, ModuleAsm, Symbol};

/// What a function pass wants done to the module. It is done at the next barrier, in module order, so that the result
/// does not depend on which thread came first.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Request {
    Add(GlobalId),
    RaiseAlign(GlobalId, Align),
}

/// One unit of IR.
#[derive(Default)]
pub struct Module {
    pub cx: Context,
    /// Where the module was read from.
    pub identifier: Vec<u8>,
    pub source_filename: Vec<u8>,
    pub inline_asm: ModuleAsm,
    /// By global id.
    bodies: Vec<Option<Box<Body>>>,
    last_suffix: u32,
}

impl Module {
    /// Appends a global. If its name is taken, it gets a suffix.
    pub fn add_global(&mut self, global: Global) -> GlobalId {
        let id = GlobalId(self.cx.globals.all.push(global));
        self.adopt(id);
        id
    }

    /// Appends globals whose names the caller knows to be unique. They get consecutive ids.
    pub fn add_globals(&mut self, globals: Vec<Global>) {
        let table = &mut self.cx.globals;
        let ids = (table.all.len()..).map(GlobalId::from_index).take(globals.len());
        table.by_name.reserve(globals.len());
        table.by_name.extend(globals.iter().zip(ids.clone()).filter_map(|(global, id)| Some((global.name?, id))));
        table.order.extend(ids);
        table.all.extend(globals);
    }

    fn adopt(&mut self, id: GlobalId) {
        self.cx.globals.order.push(id);
        let name = self.cx.global_mut(id).name.take();
        self.rename(id, name);
    }

    /// Renames a global. If the name is taken, it gets a suffix.
    pub fn rename(&mut self, id: GlobalId, name: Option<Symbol>) {
        if let Some(old) = self.cx.global_mut(id).name.take() {
            self.cx.globals.by_name.remove(&old);
        }
        let Some(wanted) = name else { return };
        let mut name = wanted;
        while self.cx.globals.by_name.contains_key(&name) {
            self.last_suffix += 1;
            name = self.cx.symbol([self.cx.bytes(wanted), format!(".{}", self.last_suffix).as_bytes()].concat());
        }
        self.cx.globals.by_name.insert(name, id);
        self.cx.global_mut(id).name = Some(name);
    }

    /// Removes globals to which nothing refers any more.
    pub fn remove_globals(&mut self, ids: &[GlobalId]) {
        let removed: FxHashSet<GlobalId> = ids.iter().copied().collect();
        self.cx.globals.order.retain(|id| !removed.contains(id));
        for &id in ids {
            self.rename(id, None);
            self.set_body(id, None);
        }
    }

    /// Removes globals to which only metadata and debug records still refer. Those forget them.
    pub fn discard_globals(&mut self, ids: &[GlobalId]) {
        if ids.is_empty() {
            return;
        }
        let gone: FxHashSet<GlobalId> = ids.iter().copied().collect();
        let is_gone = |cx: &Context, constant| cx.globals_in(constant).any(|id| gone.contains(&id));
        for id in self.functions_holding(&ids.iter().map(|&id| self.cx.address_of(id)).collect(), true) {
            if gone.contains(&id) {
                continue;
            }
            let mut editor = self.edit(id).expect("it has a body");
            let cx = editor.cx;
            editor.map_tracked_constants(|held| if is_gone(cx, held) { cx.poison(cx.const_type(held)) } else { held });
        }
        self.cx.map_metadata_constants(|cx, held| if is_gone(cx, held) { Md::NULL } else { held.into() });
        self.remove_globals(ids);
    }

    /// Puts the globals in another order. `key` is asked once for each.
    pub fn sort_globals<K: Ord>(&mut self, key: impl FnMut(&GlobalId) -> K) {
        self.cx.globals.order.sort_by_cached_key(key);
    }

    pub fn body(&self, id: GlobalId) -> Option<&Body> {
        self.bodies.get(id.index())?.as_deref()
    }

    /// Gives a function a body or takes it away, and returns the one that it had.
    pub fn set_body(&mut self, id: GlobalId, body: Option<Box<Body>>) -> Option<Box<Body>> {
        self.cx.global_mut(id).as_function_mut()?.defined = body.is_some();
        if self.bodies.len() <= id.index() {
            self.bodies.resize_with(self.cx.global_slots(), || None);
        }
        std::mem::replace(&mut self.bodies[id.index()], body)
    }

    /// The function with this id, if it has a body.
    pub fn function(&self, id: GlobalId) -> Option<Function<'_>> {
        Some(Function { cx: &self.cx, id, body: self.body(id)? })
    }

    /// The functions that have bodies, in order.
    pub fn functions(&self) -> impl Iterator<Item = Function<'_>> {
        self.cx.globals().iter().filter_map(|&id| self.function(id))
    }

    /// An editor for one function. Call [`Module::apply_requests`] after it has declared anything.
    pub fn edit(&mut self, id: GlobalId) -> Option<Editor<'_>> {
        Some(Editor::new(&self.cx, id, self.bodies.get_mut(id.index())?.as_deref_mut()?))
    }

    /// An editor for every function, in order. Each may go to a different thread.
    pub fn edit_all(&mut self) -> Vec<Editor<'_>> {
        let mut bodies: Vec<_> = self.bodies.iter_mut().map(Option::as_deref_mut).collect();
        let editor = |&id: &GlobalId| Some(Editor::new(&self.cx, id, bodies.get_mut(id.index())?.take()?));
        self.cx.globals().iter().filter_map(editor).collect()
    }

    /// The barrier after function passes: does what their editors asked of the module.
    pub fn apply_requests(&mut self) {
        let mut requests = Vec::new();
        for id in self.cx.globals().to_vec() {
            let Some(Some(body)) = self.bodies.get_mut(id.index()) else { continue };
            requests.append(&mut body.requests);
            if let (Some(new), Some(header)) = (body.header.take(), self.cx.global_mut(id).as_function_mut()) {
                *header = *new;
            }
        }
        for (index, attrs) in std::mem::take(&mut self.cx.globals.published).into_iter().enumerate() {
            if let (Some(attrs), Some(header)) =
                (attrs.into_inner(), self.cx.global_mut(GlobalId::from_index(index)).as_function_mut())
            {
                header.attrs = attrs;
            }
        }
        self.cx.globals.proposed.get_mut().clear();
        let mut added = FxHashSet::default();
        for request in requests {
            match request {
                Request::RaiseAlign(id, align) => {
                    let global = self.cx.global_mut(id);
                    global.align = global.align.max(Some(align));
                }
                Request::Add(id) if added.insert(id) => {
                    // A declaration yields to an earlier one of its name. Inlining may have taken it into any function.
                    let winner = self.admit(id);
                    if winner != id {
                        let (old, new) = (self.cx.address_of(id), self.cx.address_of(winner));
                        self.edit_all().iter_mut().for_each(|editor| editor.replace_constant(old, new));
                    }
                }
                Request::Add(_) => {}
            }
        }
        self.cx.globals.all.settle();
        self.cx.settle();
    }

    fn admit(&mut self, id: GlobalId) -> GlobalId {
        let global = self.cx.global(id);
        let rival = global.name.filter(|_| global.is_declaration()).and_then(|name| self.cx.globals.by_name.get(&name));
        rival.copied().unwrap_or_else(|| {
            self.adopt(id);
            id
        })
    }
}

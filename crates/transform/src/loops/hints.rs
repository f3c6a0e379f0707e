//! `!llvm.loop` metadata: reading and writing a loop's hints. They stand on its back edges, and so must be looked after
//! when edges are merged.

use sloyd_analysis::cfg::{back_edges, terminator_of};
use sloyd_analysis::{Loop, Loops, Reachability};
use sloyd_ir::{AttrKind, Block, Const, Context, Editor, Function, Inst, Md, MdKind, NodeKind, Type};

const MUST_PROGRESS: &str = "llvm.loop.mustprogress";

/// A hint to be written.
#[derive(Clone, Copy)]
pub enum Hint<'a> {
    /// `!{!"name"}`
    Present(&'a str),
    /// `!{!"name", i1 value}`
    Bool(&'a str, bool),
    /// `!{!"name", i32 value}`
    Int(&'a str, u32),
}

impl Hint<'_> {
    fn name(&self) -> &str {
        let (Self::Present(name) | Self::Bool(name, _) | Self::Int(name, _)) = self;
        name
    }

    fn node(self, cx: &Context) -> Md {
        let name = Md::string(cx.symbol(self.name()));
        match self {
            Self::Present(_) => cx.tuple(&[name]),
            Self::Bool(_, value) => cx.tuple(&[name, Const::bool(value).into()]),
            Self::Int(_, value) => cx.tuple(&[name, cx.int_of(Type::I32, value.into()).into()]),
        }
    }
}

/// The hints of one loop. They do not borrow the function, so a plan may keep them.
#[derive(Clone, Copy)]
pub struct LoopHints<'a> {
    cx: &'a Context,
    /// Null if there are none.
    id: Md,
}

impl<'a> LoopHints<'a> {
    pub fn of(function: Function<'a>, loops: &Loops, of: Loop) -> Self {
        // The hints of a branch in an inner loop may be about that.
        let latch = loops.latch(&function, of).filter(|&latch| loops.innermost(latch) == Some(of));
        let back = latch.and_then(|latch| function.terminator(latch));
        Self::from_id(function.cx, back.and_then(|back| function.attachment(back, MdKind::LOOP)).unwrap_or(Md::NULL))
    }

    pub fn from_id(cx: &'a Context, id: Md) -> Self {
        Self { cx, id }
    }

    pub fn id(self) -> Md {
        self.id
    }

    fn entries(self) -> impl Iterator<Item = Md> {
        self.cx.md_fields(self.id).iter().copied().filter(move |&entry| entry != self.id)
    }

    /// What follows the name of a hint.
    pub fn operands(self, name: &str) -> Option<&'a [Md]> {
        let hint = self.entries().find(|&entry| name_of(self.cx, entry) == Some(name.as_bytes()))?;
        Some(&self.cx.md_fields(hint)[1..])
    }

    pub fn has(self, name: &str) -> bool {
        self.operands(name).is_some()
    }

    pub fn names(self) -> impl Iterator<Item = &'a [u8]> {
        self.entries().filter_map(move |entry| name_of(self.cx, entry))
    }

    /// A hint with no operand counts as true.
    pub fn bool(self, name: &str) -> Option<bool> {
        match *self.operands(name)? {
            [] => Some(true),
            [value] => Some(!self.cx.md_int(value)?.is_zero()),
            _ => None,
        }
    }

    pub fn is_set(self, name: &str) -> bool {
        self.bool(name) == Some(true)
    }

    pub fn int(self, name: &str) -> Option<u64> {
        self.cx.md_int(*self.operands(name)?.first()?)?.to_u64()
    }

    /// A new loop id, without the hints whose names start with one of `dropped`. Those `added` replace their namesakes.
    pub fn edited(self, dropped: &[&str], added: &[Hint<'_>]) -> Md {
        let is_dropped = |name: &[u8]| {
            dropped.iter().any(|prefix| name.starts_with(prefix.as_bytes()))
                || added.iter().any(|hint| hint.name().as_bytes() == name)
        };
        let kept = self.entries().filter(|&entry| !name_of(self.cx, entry).is_some_and(is_dropped));
        new_id(self.cx, kept.chain(added.iter().map(|hint| hint.node(self.cx))).collect())
    }

    /// The id that the follow-up hints of these names prescribe for a loop that a transformation leaves, if any do.
    pub fn followup(self, names: &[&str]) -> Option<Md> {
        if !names.iter().any(|name| self.has(name)) {
            return None;
        }
        let mut entries: Vec<Md> = self.locations().collect();
        for &entry in names.iter().filter_map(|name| self.operands(name)).flatten() {
            // Older front ends wrap the hints in a loop id of their own.
            if self.cx.md_fields(entry).first() == Some(&entry) {
                entries.extend(&self.cx.md_fields(entry)[1..]);
            } else {
                entries.push(entry);
            }
        }
        Some(new_id(self.cx, entries))
    }

    fn locations(self) -> impl Iterator<Item = Md> {
        self.entries().filter(move |&entry| self.cx.node_kind(entry) == Some(NodeKind::Location))
    }
}

fn new_id(cx: &Context, entries: Vec<Md>) -> Md {
    if entries.is_empty() { Md::NULL } else { cx.self_referential_tuple(&entries) }
}

fn name_of(cx: &Context, hint: Md) -> Option<&[u8]> {
    cx.md_string(*cx.md_fields(hint).first()?)
}

/// Whether the loop's metadata has an entry of this name.
pub fn has_hint(function: Function<'_>, loops: &Loops, of: Loop, name: &str) -> bool {
    LoopHints::of(function, loops, of).has(name)
}

/// Gives the loop with this latch an id, which may be null.
pub fn set_loop_id(editor: &mut Editor<'_>, latch: Block, id: Md) {
    editor.set_attachment(terminator_of(editor, latch), MdKind::LOOP, id);
}

/// Where a loop starts in the source. Null without debug information.
pub fn loop_location(function: Function<'_>, loops: &Loops, of: Loop) -> Md {
    if let Some(stated) = LoopHints::of(function, loops, of).locations().next() {
        return stated;
    }
    let blocks = loops.preheader(&function, of).into_iter().chain([loops.header(of)]);
    let mut locations = blocks.map(|block| function.location(terminator_of(&function, block)));
    locations.find(|location| !location.is_null()).unwrap_or(Md::NULL)
}

fn is_progress_hint(cx: &Context, hint: Md) -> bool {
    name_of(cx, hint) == Some(MUST_PROGRESS.as_bytes())
}

/// Takes `llvm.loop.mustprogress` off each loop that shares an SCC with a cycle that may run for ever.
///
/// A pass that threads or merges edges calls this first. It can make one loop out of two that are nested, and lead the
/// endless one over the other's back edge.
pub fn drop_unsafe_progress_hints(editor: &mut Editor<'_>) {
    let cx = editor.cx;
    let promises_progress = |hints: Md| cx.md_fields(hints).iter().any(|&hint| is_progress_hint(cx, hint));
    if editor.function().has_attr(AttrKind::MustProgress)
        || !editor.any_attachment(|kind, hints| kind == MdKind::LOOP && promises_progress(hints))
    {
        return;
    }
    let hints_of = |branch: Inst| editor.attachment(branch, MdKind::LOOP).filter(|&hints| promises_progress(hints));
    let mut endless = Vec::new();
    let mut hinted: Vec<(Md, Block)> = Vec::new();
    for (from, header) in back_edges(editor) {
        match editor.terminator(from).and_then(hints_of) {
            Some(hints) => hinted.push((hints, header)),
            None => endless.push(header),
        }
    }
    // A branch may close two loops, and only one of them is the loop that its hints are about.
    hinted.sort_by_key(|&(hints, header)| (hints.node_index(), header));
    endless.extend(
        hinted.windows(2).filter(|pair| pair[0].0 == pair[1].0 && pair[0].1 != pair[1].1).map(|pair| pair[0].1),
    );
    if endless.is_empty() {
        return;
    }
    let reachability = Reachability::new(editor);
    let components: rustc_hash::FxHashSet<_> = endless.iter().map(|&header| reachability.component(header)).collect();
    let at_risk = editor.blocks().filter(|&block| components.contains(&reachability.component(block)));
    let branches: Vec<(Inst, Md)> = at_risk
        .filter_map(|block| editor.terminator(block))
        .filter_map(|branch| Some((branch, hints_of(branch)?)))
        .collect();
    let mut weakened = rustc_hash::FxHashMap::default();
    for (branch, hints) in branches {
        let new = *weakened.entry(hints).or_insert_with(|| LoopHints::from_id(cx, hints).edited(&[MUST_PROGRESS], &[]));
        editor.set_attachment(branch, MdKind::LOOP, new);
    }
}

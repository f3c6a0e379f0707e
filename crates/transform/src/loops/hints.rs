//! `!llvm.loop` metadata, which stands on a loop's back edges, and so must be looked after when edges are merged.

use sloyd_analysis::cfg::back_edges;
use sloyd_analysis::{Loop, Loops, Reachability};
use sloyd_ir::{AttrKind, Context, Editor, Function, Inst, Md, MdKind};

const MUST_PROGRESS: &[u8] = b"llvm.loop.mustprogress";

fn is_progress_hint(cx: &Context, hint: Md) -> bool {
    cx.md_fields(hint).first().and_then(|&key| cx.md_string(key)) == Some(MUST_PROGRESS)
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
    let mut hinted: Vec<(Md, sloyd_ir::Block)> = Vec::new();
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
        let new = *weakened.entry(hints).or_insert_with(|| {
            let kept: Vec<Md> = cx
                .md_fields(hints)
                .iter()
                .copied()
                .filter(|&hint| hint != hints && !is_progress_hint(cx, hint))
                .collect();
            if kept.is_empty() { Md::NULL } else { cx.self_referential_tuple(&kept) }
        });
        editor.set_attachment(branch, MdKind::LOOP, new);
    }
}

/// Whether the loop's metadata has an entry of this name.
pub fn has_hint(function: Function<'_>, loops: &Loops, of: Loop, name: &str) -> bool {
    let cx = function.cx;
    // The hints of a branch in an inner loop may be about that.
    let latch = loops.latch(&function, of).filter(|&latch| loops.innermost(latch) == Some(of));
    let back = latch.and_then(|latch| function.terminator(latch));
    let hints =
        back.and_then(|back| function.attachment(back, MdKind::LOOP)).map_or(&[][..], |node| cx.md_fields(node));
    hints.iter().any(|&hint| cx.md_fields(hint).first().and_then(|&key| cx.md_string(key)) == Some(name.as_bytes()))
}

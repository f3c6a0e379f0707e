//! How debug information is tied to globals and instructions.

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{Checked, Site, VerifyError, debug_nodes, debug_variables, in_debug_info, require};
use crate::{
    Context, DebugRecord, Function, GlobalId, Inst, Md, MdKind, Module, NodeKind, Opcode, RecordKind, Tracked,
};

/// The field of a `DILocation` that holds its scope; `inlinedAt` follows it.
const LOCATION_SCOPE: usize = 2;

pub(super) fn check_global(cx: &Context, id: GlobalId) -> Checked {
    let global = cx.global(id);
    for (position, &(_, attached)) in global.attachments.iter().filter(|(kind, _)| *kind == MdKind::DBG).enumerate() {
        let is_valid = cx.node(attached).is_some_and(|node| match global.as_function() {
            Some(header) => position == 0 && node.kind == NodeKind::Subprogram && node.distinct == header.defined,
            None => node.kind == NodeKind::GlobalVariableExpression,
        });
        require!(is_valid, "this global's '!dbg' is the wrong kind of node");
    }
    Ok(())
}

/// Follows a chain of nodes to its end, unless it is a cycle.
fn last(cx: &Context, start: Md, next: impl Fn(&crate::Node) -> Option<Md>) -> Option<Md> {
    let mut current = start;
    for _ in 0..=cx.node_count() {
        match next(cx.node(current)?) {
            Some(further) => current = further,
            None => return Some(current),
        }
    }
    None
}

pub(super) fn verify_body(function: Function<'_>) -> Result<(), VerifyError> {
    let (cx, own) = (function.cx, function.global().attachment(MdKind::DBG));
    if own.is_none() && !function.has_locations() && !function.has_records() {
        return Ok(());
    }
    // Neighbours mostly share their scope and call site, which are all that is checked.
    let mut checked = None;
    let mut location = |md: Md| {
        let node = cx.node(md).filter(|node| node.kind == NodeKind::Location);
        require!(node.is_some(), "a location must be a '!DILocation'");
        let place = node.map(|node| (node.field(LOCATION_SCOPE), node.field(LOCATION_SCOPE + 1)));
        if own.is_some() && std::mem::replace(&mut checked, place) != place {
            let outermost =
                last(cx, md, |node| node.field(LOCATION_SCOPE + 1).non_null()).and_then(|call| cx.node(call));
            require!(
                outermost.and_then(|call| cx.subprogram_of(call.field(LOCATION_SCOPE))) == own,
                "this location is in another function's subprogram"
            );
        }
        Ok(())
    };
    let mut parameters = debug_variables::Parameters::default();
    let mut instruction = |inst: Inst| {
        for record in function.records(inst).map(|record| function.record(record)) {
            location(record.location)?;
            check_record(cx, record)?;
            let is_inlined = own.is_none()
                || cx.md_fields(record.location).get(LOCATION_SCOPE + 1).is_some_and(|call| !call.is_null());
            debug_variables::check_record(function, record, is_inlined, &mut parameters)?;
        }
        for (kind, node) in function.attachments(inst) {
            if kind == MdKind::LOOP {
                let mut range =
                    cx.md_fields(node).iter().filter(|&&field| cx.node_kind(field) == Some(NodeKind::Location));
                range.try_for_each(|&md| location(md))?;
            } else if kind == MdKind::ASSIGN_ID {
                let assigns = matches!(function[inst].opcode, Opcode::Alloca | Opcode::Store)
                    || function.intrinsic(inst).is_some();
                require!(assigns, "only an 'alloca', a store or an intrinsic has a '!DIAssignID'");
            }
        }
        if let Some(md) = function.location(inst).non_null() {
            return location(md);
        }
        let callee = function.call(inst).and_then(|call| call.direct_callee()).map(|callee| cx.global(callee));
        let is_inlinable = callee.is_some_and(|callee| {
            !callee.is_declaration() && !callee.linkage.is_interposable() && callee.attachment(MdKind::DBG).is_some()
        });
        require!(own.is_none() || !is_inlinable, "a call that could be inlined needs a location");
        Ok(())
    };
    function.all_insts().try_for_each(|inst| in_debug_info(Site::Inst(function.id, inst), instruction(inst)))
}

fn check_record(cx: &Context, record: &DebugRecord) -> Checked {
    let is = |md: Md, kind: NodeKind| cx.node_kind(md) == Some(kind);
    let is_value = |tracked: Tracked| !matches!(tracked, Tracked::Md(md) if cx.node(md).is_none_or(|node| !node.fields().is_empty()));
    let is_valid = match record.kind {
        RecordKind::Label => is(record.variable, NodeKind::Label),
        RecordKind::Assign
            if !(is(record.assign_id, NodeKind::AssignId)
                && is_value(record.address)
                && is(record.address_expression, NodeKind::Expression)) =>
        {
            false
        }
        _ => {
            is_value(record.value)
                && is(record.variable, NodeKind::LocalVariable)
                && is(record.expression, NodeKind::Expression)
        }
    };
    require!(is_valid, "a '#{}' has the wrong kind of operand", record.kind);
    let scopes = [
        cx.node(record.variable).map(|variable| variable.get("scope")),
        cx.node(record.location).map(|at| at.field(LOCATION_SCOPE)),
    ];
    let subprograms = || scopes.map(|scope| cx.subprogram_of(scope?));
    require!(
        scopes[0] == scopes[1] || subprograms()[0] == subprograms()[1],
        "a record's variable and location are in different subprograms"
    );
    Ok(())
}

pub(super) fn verify_module(module: &Module, parallel: bool) -> Result<(), VerifyError> {
    let cx = &module.cx;
    for &unit in cx.named_metadata("llvm.dbg.cu") {
        let is_unit = cx.node_kind(unit) == Some(NodeKind::CompileUnit);
        in_debug_info(
            Site::Node(unit),
            if is_unit { Ok(()) } else { Err("'!llvm.dbg.cu' lists only compile units".into()) },
        )?;
    }
    let check = |md: Md| in_debug_info(Site::Node(md), cx.node(md).map_or(Ok(()), |node| debug_nodes::check(cx, node)));
    let is_fine = |index: usize| check(Md::node_at(index)).is_ok();
    // Sweeping the table is quicker than walking the graph, but a node that nothing refers to is no part of the module.
    let all_fine = if parallel {
        let _fork = crate::trace::even_fork(cx.node_count() / 2048);
        (0..cx.node_count()).into_par_iter().with_min_len(2048).all(is_fine)
    } else {
        (0..cx.node_count()).all(is_fine)
    };
    if all_fine {
        return Ok(());
    }
    let (mut stack, mut seen) = (roots(module), FxHashSet::default());
    while let Some(md) = stack.pop() {
        if seen.insert(md) {
            check(md)?;
            stack.extend(cx.md_fields(md));
        }
    }
    Ok(())
}

fn roots(module: &Module) -> Vec<Md> {
    let cx = &module.cx;
    let mut roots: Vec<Md> = cx.named_metadata.iter().flat_map(|(_, nodes)| nodes).copied().collect();
    roots.extend(cx.globals().iter().flat_map(|&id| &cx.global(id).attachments).map(|&(_, node)| node));
    for function in module.functions() {
        for inst in function.all_insts() {
            roots.extend(function.attachments(inst).map(|(_, node)| node).chain([function.location(inst)]));
            roots.extend(function.operands(inst).iter().filter_map(|&operand| function.operand_md(operand)));
            roots.extend(
                function
                    .records(inst)
                    .map(|id| function.record(id))
                    .flat_map(|record| [record.variable, record.expression, record.location]),
            );
        }
    }
    roots
}

//! Builds a tree's vectors, and takes its scalars away.

use sloyd_analysis::cfg::terminator_of;
use sloyd_ir::{Const, Editor, Flags, Inst, MdKind, Opcode, Value};
use sloyd_target::Operation;
use sloyd_transform::{
    build_concatenation, build_extract, build_insert, build_operation, build_permute, build_splat, erase_dead,
    erase_with_poison, shared_attachments, vector_of,
};

use super::cost::{Verdict, is_splat, place_of};
use super::seeds::Seed;
use super::tree::{Entry, Kind, Source, Tree, lane_type};
use crate::Analyses;

struct Emitter<'a, 'e> {
    editor: &'a mut Editor<'e>,
    tree: &'a Tree,
    vectors: Vec<Option<Value>>,
}

/// Gives the new root of a reduction that has other terms.
pub(super) fn emit(
    editor: &mut Editor<'_>,
    analyses: &Analyses,
    tree: &Tree,
    seed: &Seed,
    verdict: &Verdict,
) -> Option<Inst> {
    let mut emitter = Emitter { editor, tree, vectors: vec![None; tree.entries.len()] };
    let vectors: Vec<Value> = (0..tree.entries.len()).map(|entry| emitter.entry(entry)).collect();
    for (entry, vector) in tree.entries.iter().zip(&vectors).filter(|(entry, _)| entry.kind == Kind::Phi) {
        emitter.fill_phi(entry, vector.as_inst().expect("a phi"));
    }
    let result = tree.root.as_ref().map(|root| emitter.replace_root(root, seed));

    for &scalar in &verdict.extracted {
        let (entry, lane) = tree.owners[&scalar];
        let place = tree.entries[entry].place;
        let is_phi = tree.entries[entry].kind == Kind::Phi;
        let at = if is_phi { editor.first_non_phi(editor.block_of(place)) } else { Some(place) };
        editor.build_before(at.expect("a block has a terminator"));
        let value = build_extract(editor, vectors[entry], lane);
        let function = editor.function();
        let dominators = analyses.dominators(editor);
        let later: Vec<_> = function
            .uses(scalar)
            .filter(|&slot| dominators.value_dominates(editor, value, place_of(function, slot)))
            .collect();
        later.into_iter().for_each(|slot| editor.set_use(slot, value));
    }
    let mut scalars: Vec<Inst> = tree.entries.iter().flat_map(|entry| &entry.scalars).copied().collect();
    scalars.retain(|scalar| !verdict.kept.contains(scalar));
    let mut operands: Vec<Value> = scalars.iter().flat_map(|&scalar| editor.operands(scalar)).copied().collect();
    if let Seed::Stores(stores) = seed {
        stores.iter().for_each(|&store| editor.erase(store));
    }
    operands.extend(seed.links().first().map(|&root| Value::from(root)));
    erase_dead(editor, operands.clone());
    // What is left only uses itself, through phis.
    for scalar in scalars {
        if !editor.is_erased(scalar) {
            erase_with_poison(editor, scalar);
        }
    }
    operands.retain(|operand| operand.as_inst().is_some_and(|inst| !editor.is_erased(inst)));
    erase_dead(editor, operands);
    if matches!(seed, Seed::Reduction { .. }) { result?.as_inst() } else { None }
}

impl Emitter<'_, '_> {
    fn entry(&mut self, index: usize) -> Value {
        if let Some(known) = self.vectors[index] {
            return known;
        }
        let entry = &self.tree.entries[index];
        let first = entry.scalars[0];
        let lanes = entry.scalars.len() as u32;
        let ty = vector_of(self.editor.cx, lane_type(self.editor.function(), first), lanes);
        let sources = if entry.kind == Kind::Phi { &[] } else { &entry.operands[..] };
        let mut operands: Vec<Value> = sources.iter().map(|source| self.source(source, entry.place)).collect();
        let editor = &mut *self.editor;
        editor.build_before(entry.place);
        let common_flags = |editor: &Editor<'_>, opcode: Opcode| {
            let own = entry.scalars.iter().filter(|&&scalar| editor[scalar].opcode == opcode);
            own.fold(Flags::all(), |all, &scalar| all & editor[scalar].flags)
        };
        let vector = match entry.kind {
            Kind::Phi => editor.phi(ty, &[]).into(),
            Kind::Load | Kind::Store => {
                let pointer = editor.accessed_pointer(first).expect("an access");
                let align = editor.access(first).expect("an access").align;
                let access = match operands[..] {
                    [value] => editor.store(value, pointer, align),
                    _ => editor.load(ty, pointer, align),
                };
                for (kind, node) in shared_attachments(editor.function(), &entry.scalars) {
                    if kind == MdKind::TBAA {
                        editor.set_attachment(access, kind, node);
                    }
                }
                access.into()
            }
            Kind::Compute(operation) => {
                if operation.keeps_scalar(1) {
                    operands.push(editor.operand(first, 1));
                }
                let flags = common_flags(editor, editor[first].opcode);
                build_operation(editor, operation, flags, ty, &operands)
            }
            Kind::Alternate(opcodes) => {
                let [sums, differences] = opcodes.map(|opcode| {
                    let flags = common_flags(editor, opcode);
                    build_operation(editor, Operation::Plain(opcode), flags, ty, &operands)
                });
                let choose = |(lane, &scalar): (u32, &Inst)| {
                    if editor[scalar].opcode == opcodes[0] { lane } else { lanes + lane }
                };
                let mask: Vec<u32> = (0..).zip(&entry.scalars).map(choose).collect();
                editor.shuffle(sums, differences, &mask).into()
            }
        };
        *self.vectors[index].insert(vector)
    }

    fn source(&mut self, source: &Source, at: Inst) -> Value {
        let parts = match source {
            Source::Entry(entry, _) => vec![self.entry(*entry)],
            Source::Halves(halves) => halves.iter().map(|half| self.source(half, at)).collect(),
            Source::Shuffle(..) | Source::Gather(_) => Vec::new(),
        };
        let editor = &mut *self.editor;
        editor.build_before(at);
        match source {
            Source::Entry(entry, lanes) => {
                let count = self.tree.entries[*entry].scalars.len();
                let is_whole = lanes.iter().copied().eq(0..count as u32);
                if is_whole { parts[0] } else { build_permute(editor, parts[0], lanes.iter().copied()) }
            }
            Source::Halves(_) => build_concatenation(editor, &parts),
            Source::Shuffle([first, second], lanes) => editor.shuffle(*first, *second, lanes).into(),
            Source::Gather(values) if is_splat(values) => build_splat(editor, values[0], values.len() as u32),
            Source::Gather(values) => {
                let element = editor.type_of(values[0]);
                let constants: Vec<Const> =
                    values.iter().map(|value| value.as_const().unwrap_or(editor.cx.poison(element))).collect();
                let mut vector =
                    editor.cx.aggregate(vector_of(editor.cx, element, values.len() as u32), &constants).into();
                for (lane, &value) in (0..).zip(values).filter(|(_, value)| !value.is_const()) {
                    vector = build_insert(editor, vector, value, lane);
                }
                vector
            }
        }
    }

    fn fill_phi(&mut self, entry: &Entry, phi: Inst) {
        for (index, source) in entry.operands.iter().enumerate() {
            let from = self.editor.incoming_block(entry.scalars[0], index);
            let value = self.source(source, terminator_of(self.editor, from));
            self.editor.add_incoming(phi, value, from);
        }
    }

    fn replace_root(&mut self, source: &Source, seed: &Seed) -> Value {
        let root = seed.anchor();
        let mut result = self.source(source, root);
        if let Seed::Reduction { kind, flags, others, .. } = seed {
            let ty = self.editor[root].ty;
            result = kind.build(self.editor, result, *flags);
            for &other in others {
                result = build_operation(self.editor, kind.operation, *flags, ty, &[result, other]);
            }
        }
        self.editor.replace_uses(root, result);
        result
    }
}

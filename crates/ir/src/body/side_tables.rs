//! Debug locations, metadata attachments and fingerprints of instructions.

use super::draft::take_fitted;
use super::prefetch::touch;
use super::{Body, Editor, Translator};
use crate::{Inst, Md, MdKind};

/// A table that grows only for an entry that is not the default, so that a body pays for what it uses.
#[derive(Clone, Default)]
pub(super) struct Sparse<T>(pub Vec<T>);

impl<T: Copy + Default + PartialEq> Sparse<T> {
    pub fn take_fitted(&mut self) -> Self {
        Self(take_fitted(&mut self.0))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn get(&self, index: usize) -> T {
        self.0.get(index).copied().unwrap_or_default()
    }

    #[inline]
    pub fn set(&mut self, index: usize, value: T) {
        if let Some(entry) = self.0.get_mut(index) {
            *entry = value;
        } else if value != T::default() {
            self.grow(index)[index] = value;
        }
    }

    /// Leaves room for the entries that are likely to follow.
    #[cold]
    fn grow(&mut self, index: usize) -> &mut [T] {
        self.0.resize(index + 16, T::default());
        &mut self.0
    }
}

/// Lists are never changed, only extended at the front or rebuilt, so instructions can share them.
#[derive(Clone, Copy)]
struct Cell {
    kind: MdKind,
    node: Md,
    /// One more than the next cell's index, or 0.
    next: u32,
}

#[derive(Clone, Default)]
pub(super) struct Attachments {
    locations: Sparse<Md>,
    /// One more than the index of each instruction's first cell, or 0.
    first: Sparse<u32>,
    cells: Vec<Cell>,
}

impl Attachments {
    pub fn take_fitted(&mut self) -> Self {
        Self {
            locations: self.locations.take_fitted(),
            first: self.first.take_fitted(),
            cells: take_fitted(&mut self.cells),
        }
    }

    pub fn translate(&mut self, translator: &mut impl Translator) {
        for location in &mut self.locations.0 {
            *location = translator.md(*location);
        }
        for cell in &mut self.cells {
            cell.kind = translator.md_kind(cell.kind);
            cell.node = translator.md(cell.node);
        }
    }

    #[inline]
    pub fn prefetch(&self) {
        touch(&self.locations.0, |location| location.is_null().into());
        touch(&self.first.0, |&first| first);
        touch(&self.cells, |cell| cell.next);
    }
}

impl Body {
    /// Replaces each instruction's location.
    pub fn map_locations(&mut self, map: impl Fn(Md) -> Md) {
        self.attachments
            .locations
            .0
            .iter_mut()
            .for_each(|location| *location = location.non_null().map_or(Md::NULL, &map));
    }

    /// Whether any instruction has, or ever had, a location.
    pub fn has_locations(&self) -> bool {
        self.attachments.locations.len() > 0
    }

    /// Whether `test` holds for any attachment that an instruction has or had. It is quicker than visiting them.
    pub fn any_attachment(&self, test: impl Fn(MdKind, Md) -> bool) -> bool {
        self.attachments.cells.iter().any(|cell| test(cell.kind, cell.node))
    }

    /// What [`Editor::set_fingerprint`] has left with the instruction, or zero.
    #[inline]
    pub fn fingerprint(&self, inst: Inst) -> u64 {
        self.fingerprints.get(inst.index()).copied().unwrap_or(0)
    }

    /// The `!dbg` location, or null.
    #[inline]
    pub fn location(&self, inst: Inst) -> Md {
        self.attachments.locations.get(inst.index())
    }

    /// The attachments but `!dbg`, in no particular order.
    #[inline]
    pub fn attachments(&self, inst: Inst) -> impl Iterator<Item = (MdKind, Md)> {
        let cell = |link: u32| self.attachments.cells.get((link as usize).wrapping_sub(1));
        let first = cell(self.attachments.first.get(inst.index()));
        std::iter::successors(first, move |current| cell(current.next)).map(|cell| (cell.kind, cell.node))
    }

    #[inline]
    pub fn attachment(&self, inst: Inst, kind: MdKind) -> Option<Md> {
        if kind == MdKind::DBG {
            return self.location(inst).non_null();
        }
        self.attachments(inst).find(|&(known, _)| known == kind).map(|(_, node)| node)
    }
}

impl Editor<'_> {
    /// Leaves a hash with an instruction for a later run of the combiner. That is no part of the IR, and so no edit.
    #[inline]
    pub fn set_fingerprint(&mut self, inst: Inst, hash: u64) {
        let Body { fingerprints, insts, .. } = self.body;
        if fingerprints.len() <= inst.index() {
            fingerprints.reserve_exact(insts.capacity() - fingerprints.len());
            fingerprints.resize(insts.capacity(), 0);
        }
        fingerprints[inst.index()] = hash;
    }

    #[inline]
    pub fn set_location(&mut self, inst: Inst, location: Md) {
        self.body.attachments.locations.set(inst.index(), location);
    }

    /// Adds or replaces an attachment; null removes it.
    #[inline]
    pub fn set_attachment(&mut self, inst: Inst, kind: MdKind, node: Md) {
        if kind == MdKind::DBG {
            return self.set_location(inst, node);
        }
        if self.attachments(inst).next().is_some() {
            self.retain_attachments(inst, |known| known != kind);
        }
        if !node.is_null() {
            self.push_attachment(inst, kind, node);
        }
    }

    #[inline]
    fn push_attachment(&mut self, inst: Inst, kind: MdKind, node: Md) {
        if (kind == MdKind::TBAA || kind == MdKind::TBAA_STRUCT) && !self.cx.has_type_tags() {
            self.cx.has_type_tags.store(true, std::sync::atomic::Ordering::Relaxed);
        }
        let table = &mut self.body.attachments;
        table.cells.push(Cell { kind, node, next: table.first.get(inst.index()) });
        table.first.set(inst.index(), table.cells.len() as u32);
        self.body.edits += 1;
    }

    /// Keeps only the attachments whose kind `keep` accepts. The location stays.
    pub fn retain_attachments(&mut self, inst: Inst, keep: impl Fn(MdKind) -> bool) {
        if self.attachments(inst).all(|(kind, _)| keep(kind)) {
            return;
        }
        let kept: smallvec::SmallVec<[_; 4]> = self.attachments(inst).filter(|&(kind, _)| keep(kind)).collect();
        self.body.attachments.first.set(inst.index(), 0);
        self.body.edits += 1;
        kept.into_iter().for_each(|(kind, node)| self.push_attachment(inst, kind, node));
    }

    /// Copies the attachments whose kind `choose` accepts. The location is not among them.
    pub fn copy_attachments(&mut self, from: Inst, to: Inst, choose: impl Fn(MdKind) -> bool) {
        let chosen: smallvec::SmallVec<[_; 4]> = self.attachments(from).filter(|&(kind, _)| choose(kind)).collect();
        chosen.into_iter().for_each(|(kind, node)| self.set_attachment(to, kind, node));
    }
}

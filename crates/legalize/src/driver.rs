//! The walk: finds the illegal instructions, rewrites each after those that it uses, and erases what is left dead.

use std::cell::{Cell, RefCell, RefMut};

use rustc_hash::FxHashMap;
use sloyd_ir::{
    AttrKind, Block, Detail, DomTree, Editor, Flags, GlobalId, Inst, Intrinsic, Opcode, Position, SubnormalModes, Type,
    Value,
};
use sloyd_transform::{erase_dead, remove_unreachable, rename_phi_predecessor};
use smallvec::SmallVec;

use crate::Legality;
use crate::calls::split_normal_edge;
use crate::forms::{Form, Target};
use crate::memory::Slot;
use crate::value::{HighBits, Val};
use crate::vectors::Idiom;

/// An intrinsic, with the types of its result and its parameters.
type Overload = (Intrinsic, Type, SmallVec<[Type; 4]>);

/// The builder. Its methods take `&self`, so that an expansion can be written as one nested expression.
pub struct Legalizer<'a, 'e> {
    target: Target<'a>,
    editor: RefCell<&'a mut Editor<'e>>,
    /// Whether float operations raise exceptions that the program can see.
    pub is_strict: bool,
    /// Whether the function may run with subnormals taken for zeros.
    pub may_flush: bool,
    /// The instruction that is being rewritten. New ones go before it.
    pub current: Cell<Inst>,
    /// The width of lanes in which the users of its result want a mask.
    pub wanted_mask_bits: Cell<Option<u32>>,
    pub idioms: FxHashMap<Inst, Idiom>,
    /// The parts of values.
    pub pool: RefCell<Vec<Val>>,
    /// For parts that an insertion made, by their position, that instruction.
    pub inserters: RefCell<FxHashMap<u32, Inst>>,
    /// What stands for each instruction of an illegal type.
    pub rewritten: RefCell<FxHashMap<Inst, Val>>,
    /// For the `zext` of a mask, its `sext`.
    pub counted_masks: RefCell<FxHashMap<Val, Val>>,
    pub declarations: RefCell<FxHashMap<Overload, GlobalId>>,
    pub slots: RefCell<Vec<Slot>>,
    /// The hidden parameter that the function's result is stored through.
    pub result_pointer: Cell<Option<Val>>,
    /// How the function's result is extended, if it is promoted.
    pub result_extension: Cell<HighBits>,
    /// A tail call with a result of an illegal type, and the `ret` after it.
    pub forwarded_result: Cell<Option<(Inst, Inst)>>,
    phis: RefCell<Vec<PendingPhi>>,
    /// They stay in place until the end, since instructions that are yet to be rewritten use them.
    replaced: RefCell<Vec<Inst>>,
}

/// A phi whose entries are rewritten last, when all values are known.
struct PendingPhi {
    old: Inst,
    leaves: Vec<Inst>,
    mask_bits: Option<u32>,
}

impl<'a> std::ops::Deref for Legalizer<'a, '_> {
    type Target = Target<'a>;

    fn deref(&self) -> &Target<'a> {
        &self.target
    }
}

pub fn run(editor: &mut Editor<'_>, legality: &dyn Legality) -> Result<(), String> {
    let function = editor.function();
    let target = Target::new(editor.cx, function, legality);
    let has_legal_signature = target.is_legal_signature(function.signature());
    let mut has_illegal_types = !has_legal_signature;
    let mut work: Vec<(Block, Inst)> = Vec::new();
    let mut roots = Vec::new();
    for block in function.blocks() {
        for inst in function.insts(block) {
            if target.idiom(function, inst).is_some() {
                roots.push(work.len());
                work.push((block, inst));
            } else if !target.is_legal_inst(function, inst) {
                has_illegal_types |= !target.is_legal(function[inst].ty);
                work.push((block, inst));
            }
        }
    }
    if work.is_empty() && has_legal_signature {
        return Ok(());
    }
    let idioms = collapse_idioms(editor, target, &mut work, &roots);
    for &(_, inst) in &work {
        if !editor.is_erased(inst) && editor[inst].opcode == Opcode::Invoke && !target.is_legal_result(editor[inst].ty)
        {
            split_normal_edge(editor, inst);
        }
    }
    // A value of a legal type is simply replaced, which can be done in any order.
    if has_illegal_types || !roots.is_empty() {
        sort_definitions_first(editor, &mut work);
    }
    let first_new = editor.inst_slots();
    let legalizer = Legalizer::new(target, editor, idioms);
    if !has_legal_signature {
        legalizer.rewrite_parameters()?;
    }
    for run in work.chunk_by(|a, b| a.0 == b.0) {
        legalizer.rewrite_block(run)?;
    }
    legalizer.complete_phis()?;
    legalizer.clean_up(first_new);
    Ok(())
}

/// Puts a stand-in, which only holds its operands, in the place of each idiom. `roots` are positions in `work`.
fn collapse_idioms(
    editor: &mut Editor<'_>,
    target: Target<'_>,
    work: &mut [(Block, Inst)],
    roots: &[usize],
) -> FxHashMap<Inst, Idiom> {
    let mut idioms = FxHashMap::default();
    for &position in roots {
        let root = work[position].1;
        if !editor.is_erased(root)
            && let Some((idiom, operands)) = target.idiom(editor.function(), root)
        {
            editor.build_before(root);
            let stand_in = editor.emit(Opcode::Freeze, editor[root].ty, &operands, Flags::empty(), Detail::None);
            editor.replace_uses(root, stand_in);
            erase_dead(editor, [root.into()]);
            idioms.insert(stand_in, idiom);
            work[position].1 = stand_in;
        }
    }
    idioms
}

fn sort_definitions_first(editor: &mut Editor<'_>, work: &mut Vec<(Block, Inst)>) {
    remove_unreachable(editor);
    work.retain(|&(_, inst)| !editor.is_erased(inst));
    let mut ranks = vec![0; editor.block_slots()];
    for (rank, block) in DomTree::new(&**editor).reverse_postorder().iter().enumerate() {
        ranks[block.index()] = rank;
    }
    work.sort_by_key(|&(block, _)| ranks[block.index()]);
}

/// The end of a block in which an expansion has branched: the instructions from `next` on belong in `tail`.
struct Stranded {
    next: Option<Inst>,
    tail: Block,
}

impl<'a, 'e> Legalizer<'a, 'e> {
    fn new(target: Target<'a>, editor: &'a mut Editor<'e>, idioms: FxHashMap<Inst, Idiom>) -> Self {
        Self {
            target,
            idioms,
            is_strict: editor.function().has_attr(AttrKind::StrictFP),
            may_flush: editor.cx.subnormal_modes(editor.function().header().attrs.function) != SubnormalModes::IEEE,
            current: Cell::new(editor.first_inst(editor.entry()).expect("a block has a terminator")),
            editor: RefCell::new(editor),
            wanted_mask_bits: Cell::default(),
            pool: RefCell::default(),
            inserters: RefCell::default(),
            rewritten: RefCell::default(),
            counted_masks: RefCell::default(),
            declarations: RefCell::default(),
            slots: RefCell::default(),
            result_pointer: Cell::default(),
            result_extension: Cell::new(HighBits::Any),
            forwarded_result: Cell::default(),
            phis: RefCell::default(),
            replaced: RefCell::default(),
        }
    }

    /// The borrow must end before the builder is called again.
    pub fn editor(&self) -> RefMut<'_, Editor<'e>> {
        RefMut::map(self.editor.borrow_mut(), |editor| &mut **editor)
    }

    fn rewrite_block(&self, work: &[(Block, Inst)]) -> Result<(), String> {
        let block = work[0].0;
        let mut stranded = Stranded { next: None, tail: block };
        for &(_, inst) in work {
            self.bring_along(&mut stranded, block, Some(inst));
            let next = self.editor().next(inst);
            self.start_on(inst);
            self.rewrite(inst)?;
            let tail = self.editor().block_of(inst);
            if stranded.tail == block && tail != block {
                stranded.next = next;
            }
            stranded.tail = tail;
        }
        self.bring_along(&mut stranded, block, None);
        Ok(())
    }

    fn start_on(&self, inst: Inst) {
        self.current.set(inst);
        self.editor().build_before(inst);
        self.release_slots();
    }

    /// Moves the stranded instructions of `block`, up to and with `last`.
    fn bring_along(&self, stranded: &mut Stranded, block: Block, last: Option<Inst>) {
        let mut editor = self.editor();
        while let Some(inst) = stranded.next {
            stranded.next = editor.next(inst);
            let is_static = editor[inst].opcode == Opcode::Alloca && editor.operand(inst, 0).is_const();
            if is_static && block == editor.entry() && Some(inst) != last {
                editor.move_inst(inst, Position::Start(block));
                continue;
            }
            editor.move_with_records(inst, stranded.tail);
            if editor[inst].opcode.is_terminator() {
                rename_phi_predecessor(&mut editor, block, stranded.tail);
            }
            if Some(inst) == last {
                return;
            }
        }
    }

    pub fn check_type(&self, ty: Type) -> Result<(), String> {
        if self.is_too_large(ty) {
            return Err(format!("values as large as {}", self.type_name(ty)));
        }
        if self.form(ty) == Form::Unsupported {
            return Err(format!("values of type {}", self.type_name(ty)));
        }
        Ok(())
    }

    /// Lets `value` stand for an instruction.
    pub fn replace(&self, inst: Inst, value: Val) {
        self.discard(inst);
        if !self.is_legal(value.ty) {
            self.rewritten.borrow_mut().insert(inst, value);
            return self.follow_in_debug_records(inst, value);
        }
        if value.as_whole().is_none() {
            self.forward_fields(inst, value);
        }
        let whole = self.whole(value);
        self.editor().replace_uses(inst, whole);
    }

    pub fn discard(&self, inst: Inst) {
        self.replaced.borrow_mut().push(inst);
    }

    /// Gives the users of an aggregate's fields those values themselves, so that it need not be put together.
    fn forward_fields(&self, aggregate: Inst, value: Val) {
        let users: SmallVec<[Inst; 4]> = self.editor().users(aggregate).collect();
        for user in users {
            let opcode = self.editor()[user].opcode;
            if opcode == Opcode::ExtractValue {
                let sloyd_ir::Detail::Indices(path) = self.editor()[user].detail else { continue };
                self.replace(user, self.extract_value(value, self.cx.indices(path)));
            }
        }
    }

    /// A variable keeps its location if one register holds it, with its bits where they would be in memory.
    fn follow_in_debug_records(&self, inst: Inst, mut value: Val) {
        while !self.is_legal(value.ty) {
            value = match (self.form(value.ty), self.holder(value)) {
                _ if value.as_const().is_some() => break,
                (Form::Promoted(lane), Some(holder)) if self.bits(lane) == self.bits(value.ty) => holder,
                (Form::Promoted(_), Some(holder)) if value.ty.is_int() => holder,
                (Form::Registers(_) | Form::Scalars, _) if self.part_count(value.ty) == 1 => self.part(value, 0),
                _ => return,
            };
        }
        if let Some(whole) = value.as_whole() {
            self.editor().replace_tracked(inst.into(), whole);
        }
    }

    pub fn rewrite_phi(&self, old: Inst, ty: Type) {
        let (values, leaves) = self.phis([ty].into_iter());
        self.phis.borrow_mut().push(PendingPhi { old, leaves, mask_bits: self.wanted_mask_bits.get() });
        self.replace(old, values[0]);
    }

    fn complete_phis(&self) -> Result<(), String> {
        // A block that leads here by several edges must give the same values on each.
        let mut by_block: FxHashMap<Block, Vec<Value>> = FxHashMap::default();
        for phi in self.phis.take() {
            self.wanted_mask_bits.set(phi.mask_bits);
            by_block.clear();
            let entries: Vec<(Value, Block)> = self.editor().incoming(phi.old).collect();
            for (value, from) in entries {
                self.check_operand(value)?;
                let leaves = by_block.entry(from).or_insert_with(|| {
                    let end = self.editor().terminator(from).expect("a predecessor has a terminator");
                    self.start_on(end);
                    let mut leaves = Vec::new();
                    self.push_leaves(self.operand(value), &mut leaves);
                    leaves
                });
                self.add_entries(&phi.leaves, leaves, from);
            }
        }
        Ok(())
    }

    /// Erases the replaced instructions, and then the parts and the operands that nothing needs.
    fn clean_up(&self, first_new: usize) {
        let mut editor = self.editor();
        let mut candidates: Vec<Inst> = (first_new..editor.inst_slots()).map(Inst::from_index).collect();
        for inst in self.replaced.take().into_iter().rev() {
            if editor.is_erased(inst) {
                continue;
            }
            candidates.extend(editor.operands(inst).iter().filter_map(|operand| operand.as_inst()));
            if !editor.is_unused(inst) {
                let poison = self.cx.poison(editor[inst].ty);
                editor.replace_uses_if(inst, poison, |_, _| true);
            }
            editor.erase(inst);
        }
        // An unused float operation still raises its exceptions.
        if self.is_strict {
            return erase_dead_integer_work(&mut editor, candidates);
        }
        // A variable that the program never touches keeps its place, for the debugger.
        candidates.retain(|&inst| editor[inst].opcode != Opcode::Alloca);
        erase_dead(&mut editor, candidates.into_iter().map(Value::from));
    }
}

/// Erases the unused instructions among these that compute with no float, and then what only they used.
fn erase_dead_integer_work(editor: &mut Editor<'_>, mut pending: Vec<Inst>) {
    use sloyd_analysis::Effects;
    while let Some(inst) = pending.pop() {
        let function = editor.function();
        if editor.is_erased(inst) || !editor.is_unused(inst) || !function.is_removable(inst) {
            continue;
        }
        let is_float = |&operand: &Value| editor.cx.scalar_type(function.type_of(operand)).is_float();
        let computes = editor[inst].opcode == Opcode::SiToFp || editor.operands(inst).iter().any(is_float);
        let only_moves = matches!(
            editor[inst].opcode,
            Opcode::InsertValue
                | Opcode::InsertElement
                | Opcode::ExtractElement
                | Opcode::ShuffleVector
                | Opcode::BitCast
        );
        if !computes || only_moves {
            pending.extend(editor.operands(inst).iter().filter_map(|operand| operand.as_inst()));
            sloyd_transform::erase_salvaging(editor, inst);
        }
    }
}

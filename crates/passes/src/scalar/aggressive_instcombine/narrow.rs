//! An expression whose result is truncated is computed in the narrow type. The combiner does that for trees; here
//! nodes may have several uses, so long as all are within the expression.
//!
//! ```text
//! s = zext(a) + zext(b); trunc(s * s)    =>    s = a + b; s * s
//! ```

use sloyd_analysis::{Analyses, Facts, Inspect};
use sloyd_ir::{Editor, Function, Inst, Opcode, Value};
use sloyd_transform::{binary, cast, resize};
use smallvec::SmallVec;

const MAX_NODES: usize = 48;

pub fn is_operation(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(opcode, Add | Sub | Mul | And | Or | Xor | Shl | LShr | AShr | UDiv | URem | Select)
}

struct Graph<'a> {
    function: Function<'a>,
    facts: Facts<'a>,
    narrow: u32,
    /// Each after its operands.
    nodes: SmallVec<[Inst; 8]>,
}

impl Graph<'_> {
    /// False if the low bits of the value cannot be had from those of its operands.
    fn add(&mut self, value: Value, depth: usize) -> bool {
        let function = self.function;
        let Some(inst) = value.as_inst() else { return function.is_immediate(value) };
        if self.nodes.contains(&inst) {
            return true;
        }
        let opcode = function[inst].opcode;
        let is_leaf = matches!(opcode, Opcode::ZExt | Opcode::SExt | Opcode::Trunc);
        if self.nodes.len() + depth > MAX_NODES || !is_leaf && !is_operation(opcode) {
            return false;
        }
        let inputs = &function.body.operands(inst)[usize::from(opcode == Opcode::Select)..];
        if !is_leaf && !inputs.iter().all(|&input| self.add(input, depth + 1)) {
            return false;
        }
        self.nodes.push(inst);
        true
    }

    /// Whether a shift or a division would give the same on the low bits alone.
    fn needs_no_high_bits(&self, inst: Inst) -> bool {
        let operand = |index: usize| self.function.operand(inst, index);
        let largest = |index: usize| self.facts.known_bits(operand(index)).umax();
        let fits = |index: usize| largest(index).active_bits() <= self.narrow;
        let is_short = || largest(1).clamp_to(self.narrow) < self.narrow;
        match self.function[inst].opcode {
            Opcode::Shl => is_short(),
            Opcode::LShr => is_short() && fits(0),
            Opcode::AShr => is_short() && self.facts.width(operand(0)) - self.facts.sign_bits(operand(0)) < self.narrow,
            Opcode::UDiv | Opcode::URem => fits(0) && fits(1),
            _ => true,
        }
    }
}

/// What stands for `trunc`.
pub fn narrow(editor: &mut Editor<'_>, analyses: &Analyses, trunc: Inst) -> Option<Value> {
    let function = editor.function();
    let ty = function[trunc].ty;
    let wide = function.operand(trunc, 0);
    let narrow = function.int_width(trunc.into())?;
    let is_native = |width: u32| function.cx.layout().is_native_width(width);
    if !ty.is_vector() && !is_native(narrow) && is_native(function.int_width(wide)?) {
        return None;
    }
    let mut graph = Graph { function, facts: Facts::new(function, analyses), narrow, nodes: SmallVec::new() };
    if !function.has_one_use(wide) || !graph.add(wide, 0) {
        return None;
    }
    // An extension of the narrow type costs nothing more if it stays.
    let goes = |&node: &Inst| {
        let is_inside = |user: Inst| user == trunc || !function[user].opcode.is_cast() && graph.nodes.contains(&user);
        function[node].opcode.is_cast() && function.type_of(function.operand(node, 0)) == ty
            || function.users(node).all(is_inside)
    };
    if !graph.nodes.iter().all(goes) || !graph.nodes.iter().all(|&node| graph.needs_no_high_bits(node)) {
        return None;
    }
    let nodes = graph.nodes;
    let mut built: Vec<Value> = Vec::new();
    for &node in &nodes {
        editor.build_before(node);
        let input = |editor: &mut Editor<'_>, index: usize| {
            let old = editor.operand(node, index);
            match nodes.iter().position(|&earlier| old == earlier) {
                Some(position) => built[position],
                None => cast(editor, Opcode::Trunc, old, ty),
            }
        };
        let new = match editor[node].opcode {
            opcode if opcode.is_cast() => resize(editor, opcode, editor.operand(node, 0), ty),
            Opcode::Select => {
                let arms = [input(editor, 1), input(editor, 2)];
                let select = editor.select(editor.operand(node, 0), arms[0], arms[1]);
                editor.copy_attachments(node, select, |_| true);
                select.into()
            }
            opcode => {
                let operands = [input(editor, 0), input(editor, 1)];
                binary(editor, opcode, operands[0], operands[1])
            }
        };
        built.push(new);
    }
    built.pop()
}

//! Operations that older releases allowed in constant expressions, such as `icmp`, `select` and `zext`.

use crate::{Detail, Editor, Flags, Inst, Opcode, Position, Type, Value};

/// Computes such expressions with instructions, for a reader that has made the entry block. None of them can trap, so
/// the function's start is a place that serves every use.
#[derive(Default)]
pub struct Expansion {
    last: Option<Inst>,
}

impl Expansion {
    /// The operands are constants, or earlier results of this.
    pub fn operation(
        &mut self,
        editor: &mut Editor<'_>,
        opcode: Opcode,
        ty: Type,
        operands: &[Value],
        flags: Flags,
        detail: Detail,
    ) -> Result<Value, &'static str> {
        if opcode.is_int_division() {
            return Err("a constant divides, as none has since LLVM 15");
        }
        let at = self.last.map_or(Position::Start(editor.entry()), Position::After);
        Ok((*self.last.insert(editor.insert(at, opcode, ty, operands, flags, detail))).into())
    }

    /// A struct, an array or a vector of which some element is such a result.
    pub fn aggregate(&mut self, editor: &mut Editor<'_>, ty: Type, elements: &[Value]) -> Result<Value, &'static str> {
        let cx = editor.cx;
        if cx.element_count(ty) != Some(elements.len() as u64) {
            return Err("a constant does not have the shape of its type");
        }
        (0..).zip(elements).try_fold(cx.poison(ty).into(), |whole, (index, &element)| {
            let (opcode, operands, detail): (_, &[Value], _) = match ty.is_vector() {
                true => {
                    (Opcode::InsertElement, &[whole, element, cx.int_of(Type::I32, index.into()).into()], Detail::None)
                }
                false => (Opcode::InsertValue, &[whole, element], Detail::Indices(cx.index_list(&[index]))),
            };
            self.operation(editor, opcode, ty, operands, Flags::empty(), detail)
        })
    }
}

//! New calls of the C library.

use sloyd_ir::{AttrList, Editor, FunctionHeader, Global, GlobalId, GlobalKind, Type};
use sloyd_target::LibFunc;

/// The function's declaration, which gets `attrs` if it is new. `ty` is its
/// [callable type](sloyd_analysis::Library::callable_type).
pub fn declare_library_function(editor: &mut Editor<'_>, callee: LibFunc, ty: Type, attrs: AttrList) -> GlobalId {
    let header = FunctionHeader { attrs, ..FunctionHeader::default() };
    let declaration = Global::new(Some(editor.cx.symbol(callee.name())), ty, GlobalKind::Function(header));
    let address_space = editor.function().global().address_space;
    editor.add_global(Global { address_space, ..declaration })
}

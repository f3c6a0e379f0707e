//! Moving a body to another context, in place: its structure stays, and each handle of the old context is replaced.

use super::Editor;
use crate::{Const, Detail, Md, MdKind, Symbol, Type};

/// What the handles of one context are in another.
pub trait Translator {
    fn symbol(&mut self, symbol: Symbol) -> Symbol;
    fn ty(&mut self, ty: Type) -> Type;
    fn constant(&mut self, constant: Const) -> Const;
    fn detail(&mut self, detail: Detail) -> Detail;
    /// Null stays null.
    fn md(&mut self, md: Md) -> Md;
    fn md_kind(&mut self, kind: MdKind) -> MdKind;
}

impl Editor<'_> {
    /// Makes a body that has come from another context one of this editor's.
    pub fn translate(&mut self, translator: &mut impl Translator) {
        let body = &mut *self.body;
        assert!(body.requests.is_empty() && body.header.is_none(), "the old module has applied what was asked of it");
        for inst in &mut body.insts {
            inst.ty = translator.ty(inst.ty);
            inst.detail = translator.detail(inst.detail);
        }
        for arg in &mut body.args {
            arg.ty = translator.ty(arg.ty);
        }
        // Constants are on no use list, so no link changes.
        for operand in &mut body.operands {
            if let Some(constant) = operand.as_const() {
                *operand = translator.constant(constant).into();
            }
        }
        for (token, _) in &mut body.address_taken {
            token.0 = translator.symbol(token.0);
        }
        body.attachments.translate(translator);
        body.debug.translate(translator);
        if body.any_attachment(|kind, _| kind == MdKind::TBAA || kind == MdKind::TBAA_STRUCT) {
            self.cx.has_type_tags.store(true, std::sync::atomic::Ordering::Relaxed);
        }
    }
}

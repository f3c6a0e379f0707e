//! Changing the parameters and the result of a function, together with [all its calls](crate::private_calls).

use sloyd_ir::{Arg, AttrKind, AttrList, Context, Editor, Flags, GlobalId, Inst, MdKind, Module, Opcode, Type, Value};

use crate::Calls;

/// One parameter of a new signature.
#[derive(Clone, Copy)]
pub enum Param {
    Kept(Arg),
    New(Type),
}

pub struct NewSignature {
    pub params: Vec<Param>,
    /// Whether the result becomes `void`. What still uses it gets poison, as does what uses a parameter that goes.
    pub drops_result: bool,
}

impl NewSignature {
    /// `pass` builds the new arguments of a call, in order, before it. `receive` is given the new parameters, while the
    /// old ones are still there.
    pub fn apply(
        &self,
        module: &mut Module,
        id: GlobalId,
        calls: &Calls,
        pass: impl Fn(&mut Editor<'_>, Inst) -> Vec<Value>,
        receive: impl FnOnce(&mut Editor<'_>, &[Value]),
    ) {
        let old = module.cx.signature(module.cx.global(id).value_type);
        let type_of = |param: &Param| match *param {
            Param::Kept(arg) => old.params[arg.index()],
            Param::New(ty) => ty,
        };
        let types: Vec<Type> = self.params.iter().map(type_of).collect();
        let ty = module.cx.function_type(if self.drops_result { Type::VOID } else { old.result }, &types, false);
        for &(caller, call) in calls {
            let mut editor = module.edit(caller).expect("it has the call");
            editor.build_before(call);
            let new = pass(&mut editor, call);
            self.rewrite_call(&mut editor, call, ty, new);
        }
        self.rewrite_body(&mut module.edit(id).expect("a definition"), &types, receive);
        let attrs = self.attrs(&module.cx, &module.function(id).expect("a definition").header().attrs);
        let global = module.cx.global_mut(id);
        global.value_type = ty;
        global.as_function_mut().expect("a function").attrs = attrs;
        forbid_calls_by_debugger(&mut module.cx, id);
    }

    fn attrs(&self, cx: &Context, old: &AttrList) -> AttrList {
        let mut attrs = AttrList::default();
        attrs.function = old.function;
        if !self.drops_result {
            attrs.result = old.result;
        }
        for (index, param) in self.params.iter().enumerate() {
            if let Param::Kept(arg) = param {
                let set = old.param(arg.index());
                attrs.set_param(index, if self.drops_result { cx.without_attr(set, AttrKind::Returned) } else { set });
            }
        }
        attrs
    }

    fn rewrite_call(&self, editor: &mut Editor<'_>, call: Inst, ty: Type, new: Vec<Value>) {
        let cx = editor.cx;
        let old = editor.operands(call).to_vec();
        let (args, rest) = old.split_at(editor.function().call(call).expect("a call").args.len());
        let mut new = new.into_iter();
        let argument = |param: &Param| match *param {
            Param::Kept(arg) => args[arg.index()],
            Param::New(_) => new.next().expect("an argument for each new parameter"),
        };
        let operands: Vec<Value> = self.params.iter().map(argument).chain(rest.iter().copied()).collect();
        editor.update_call(call, |info| {
            info.function_type = ty;
            info.attrs = self.attrs(cx, &info.attrs);
        });
        editor.set_operands(call, &operands);
        if self.drops_result {
            editor.replace_uses(call, cx.poison(editor[call].ty));
            editor.clear_name(call);
            editor.set_flags(call, Flags::empty());
            editor
                .retain_attachments(call, |kind| [MdKind::PROF, MdKind::ALIAS_SCOPE, MdKind::NOALIAS].contains(&kind));
            editor.set_type(call, Type::VOID);
        }
    }

    /// The new parameters are added after the old ones, and move to the front once those are unused.
    fn rewrite_body(&self, editor: &mut Editor<'_>, types: &[Type], receive: impl FnOnce(&mut Editor<'_>, &[Value])) {
        let old: Vec<Arg> = editor.args().collect();
        let staged = |index: usize| Arg::from_index(old.len() + index);
        let mut all: Vec<Type> = old.iter().map(|&arg| editor.type_of(arg)).chain(types.iter().copied()).collect();
        editor.set_param_types(&all);
        let mut new = Vec::new();
        for (index, param) in self.params.iter().enumerate() {
            match *param {
                Param::Kept(arg) => move_arg(editor, arg, staged(index)),
                Param::New(_) => new.push(staged(index).into()),
            }
        }
        receive(editor, &new);
        for &arg in &old {
            editor.replace_uses(arg, editor.cx.poison(editor.type_of(arg)));
            editor.clear_name(arg);
        }
        for (index, &ty) in types.iter().enumerate() {
            all[index] = ty;
            editor.set_param_types(&all);
            move_arg(editor, staged(index), Arg::from_index(index));
        }
        editor.set_param_types(types);
        if self.drops_result {
            let ends: Vec<Inst> = editor.blocks().filter_map(|block| editor.terminator(block)).collect();
            for end in ends {
                if editor[end].opcode == Opcode::Ret {
                    editor.set_operands(end, &[]);
                }
            }
        }
    }
}

fn move_arg(editor: &mut Editor<'_>, from: Arg, to: Arg) {
    editor.replace_uses(from, to);
    editor.take_name(to, from);
}

/// A debugger would pass the arguments that the source has.
fn forbid_calls_by_debugger(cx: &mut Context, id: GlobalId) {
    const DW_CC_NOCALL: u64 = 3;
    let Some(subprogram) = cx.global(id).attachment(MdKind::DBG) else { return };
    let Some(node) = cx.node(subprogram).filter(|node| node.distinct) else { return };
    let Some(ty) = cx.node(node.get("type")) else { return };
    let Some((type_field, convention_field)) = node.kind.field_index("type").zip(ty.kind.field_index("cc")) else {
        return;
    };
    let uncallable = cx.add_node(ty.with_field(convention_field, cx.md_number(DW_CC_NOCALL)));
    cx.set_node_field(subprogram, type_field, uncallable);
}

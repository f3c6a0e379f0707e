//! A processor to legalize for, and a whole module's way through the crate.

use sloyd_ir::{Context, GlobalId, Intrinsic, Module, Opcode, Type};
use sloyd_legalize::{Legality, VectorOp, legalize};

/// One with 128-bit vectors and nothing optional, or one with 256 bits and most of it.
struct Model<'a> {
    cx: &'a Context,
    is_rich: bool,
}

impl Legality for Model<'_> {
    fn vector_bits(&self) -> u32 {
        if self.is_rich { 256 } else { 128 }
    }

    fn has_instruction(&self, opcode: Opcode, from: Type, _: Type) -> bool {
        self.is_rich && (opcode == Opcode::CmpXchg || opcode.is_shift() && self.cx.scalar_width(from) >= Some(32))
    }

    fn has_intrinsic(&self, intrinsic: Intrinsic, ty: Type) -> bool {
        use Intrinsic::*;
        let element = self.cx.scalar_type(ty);
        let is_float = element == Type::FLOAT || element == Type::DOUBLE;
        self.is_rich
            && match intrinsic {
                Ctpop => ty == Type::I32 || ty == Type::I64,
                Fma | Floor | Ceil | Trunc | Rint | Nearbyint | Roundeven => is_float,
                Smin | Smax | Umin | Umax | Abs => ty.is_vector() && element != Type::I64,
                MaskedLoad | MaskedStore => is_float || element == Type::I32 || element == Type::I64,
                _ => false,
            }
    }

    fn vector_intrinsic(&self, op: VectorOp, ty: Type) -> Option<&'static str> {
        match (op, self.cx.scalar_width(ty)?, self.cx.lanes(ty)?.count) {
            (VectorOp::RoundedAverage, 8, 16) => Some("llvm.x86.sse2.pavg.b"),
            (VectorOp::SumOfDifferences, 8, 16) => Some("llvm.x86.sse2.psad.bw"),
            _ => None,
        }
    }

    fn returns_in_registers(&self, parts: &[Type]) -> bool {
        let count = |weight: fn(Type) -> usize| parts.iter().map(|&ty| weight(ty)).sum::<usize>();
        count(|ty| ty.int_width().map_or(usize::from(ty.is_ptr()), |width| width.div_ceil(64) as usize)) <= 3
            && count(|ty| usize::from(ty.is_vector() || ty.is_float())) <= 4
    }
}

/// Legalizes every function, and gives each the type that its body now has.
pub fn legalize_module(module: &mut Module, is_rich: bool) -> Result<(), String> {
    let mut types: Vec<(GlobalId, Type)> = Vec::new();
    for mut editor in module.edit_all() {
        let cx = editor.cx;
        legalize(&mut editor, &Model { cx, is_rich })?;
        let function = editor.function();
        let params: Vec<Type> = function.args().map(|arg| function.type_of(arg)).collect();
        let result = match function.all_insts().find(|&inst| function[inst].opcode == Opcode::Ret) {
            Some(ret) => function.operands(ret).first().map_or(Type::VOID, |&value| function.type_of(value)),
            None => function.signature().result,
        };
        types.push((function.id, cx.function_type(result, &params, function.signature().variadic)));
    }
    module.apply_requests();
    for (id, ty) in types {
        module.cx.global_mut(id).value_type = ty;
    }
    Ok(())
}

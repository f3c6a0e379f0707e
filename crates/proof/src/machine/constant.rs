//! The values of constants, and the globals that they name.

use sloyd_ir::{Align, Const, ConstKind, Global, GlobalId, GlobalKind, Linkage, Type, UnnamedAddr};
use sloyd_semantics::Bits;

use super::compute::Computation;
use super::lane::{Lane, block, block_number};
use super::memory::{Extent, Object, Storage, outer_base};
use super::{Machine, Modelled, shape, unmodelled};
use crate::term::Term;

/// The contents of a larger constant are left unknown.
const LARGEST_INITIALIZER: u64 = 4096;

impl Machine<'_, '_> {
    pub(super) fn constant(&mut self, constant: Const) -> Modelled<Vec<Lane>> {
        self.nested_constant(constant, 32)
    }

    fn nested_constant(&mut self, constant: Const, depth: u32) -> Modelled<Vec<Lane>> {
        let cx = self.function.cx;
        let ty = cx.const_type(constant);
        let types = shape::lane_types(cx, ty)?;
        let Some(depth) = depth.checked_sub(1) else { return unmodelled("so deep a constant") };
        let widths = types.iter().map(|&ty| (ty, shape::sort(cx, ty).width()));
        Ok(match cx.const_kind(constant) {
            ConstKind::Int(value) => vec![Lane::number(Term::Known(value))],
            ConstKind::Float(value) => vec![Lane::number(Term::Known(value.to_int_bits()))],
            ConstKind::Zero => {
                let block = |ty: Type| if ty.is_ptr() { block::NULL } else { block::NONE };
                widths.map(|(ty, width)| Lane::pointer(Term::number(width, 0), block(ty))).collect()
            }
            ConstKind::Poison => widths.map(|(_, width)| Lane::poison(width)).collect(),
            ConstKind::Undef => widths.map(|(_, width)| Lane::number(self.out.chooser.undef("undef", width))).collect(),
            ConstKind::Aggregate(_) | ConstKind::Bytes(_) | ConstKind::Splat(_) => {
                let elements = cx.elements(constant).unwrap_or_default().into_iter();
                elements.map(|element| self.nested_constant(element, depth)).collect::<Modelled<Vec<_>>>()?.concat()
            }
            ConstKind::Global(id) => match cx.global(id).kind {
                GlobalKind::Alias(aliasee) if !cx.global(id).linkage.is_interposable() => {
                    self.nested_constant(aliasee, depth)?
                }
                _ => vec![self.global_address(id)?],
            },
            ConstKind::Expr(expr) if expr.in_range.is_none() => {
                let mut operands = Vec::new();
                for &operand in &expr.operands {
                    operands.push((cx.const_type(operand), self.nested_constant(operand, depth)?));
                }
                let (opcode, flags, source) = (expr.opcode, expr.flags, expr.source);
                self.compute(Computation { opcode, flags, ty, source, predicate: None, indices: &expr.mask, operands })?
            }
            ConstKind::Expr(_) => return unmodelled("`inrange`"),
            _ => return unmodelled("the address of a block, or a pointer that is signed or stands for another"),
        })
    }

    fn global_address(&mut self, id: GlobalId) -> Modelled<Lane> {
        let (cx, global) = (self.function.cx, self.function.cx.global(id));
        let number = self.world.global_block(self.side, id);
        let Some(object) = number.and_then(|number| self.out.memory.object(&block_number(number))) else {
            return unmodelled("a global that may be null or may be replaced by another's address");
        };
        let address = object.base.zext(cx.layout().pointer(global.address_space).bits);
        Ok(Lane::pointer(address, object.number))
    }

    pub(super) fn create_globals(&mut self) -> Modelled<()> {
        let cx = self.function.cx;
        let own = self.world.globals.iter().zip(block::OUTER..);
        let own: Vec<_> = own.filter_map(|(ids, number)| Some((ids[self.side as usize]?, number))).collect();
        for &(id, number) in &own {
            let global = cx.global(id);
            if global.linkage != Linkage::ExternWeak
                && !matches!(global.kind, GlobalKind::Alias(_) | GlobalKind::IFunc(_))
            {
                self.create_global(global, number)?;
            }
        }
        if self.world.globals.iter().any(|ids| ids[0].is_none()) {
            self.doubt("the target uses a global that the source's module lacks");
        }
        for (id, number) in own {
            let Some(initializer) = cx.constant_value(cx.global(id)) else { continue };
            let bytes = self.initializer(initializer).ok();
            if bytes.is_none() {
                self.doubt(format!(
                    "the contents of @{} are not modelled",
                    String::from_utf8_lossy(cx.global_name(id))
                ));
            }
            let object = self.out.memory.objects.iter_mut().find(|object| object.number == number);
            object.into_iter().for_each(|object| object.initializer = bytes.clone());
        }
        Ok(())
    }

    fn initializer(&mut self, value: Const) -> Modelled<Vec<Lane>> {
        let ty = self.function.cx.const_type(value);
        let size = shape::size(self.function.cx, ty)?;
        if size > LARGEST_INITIALIZER {
            return unmodelled("a large initializer");
        }
        let lanes = self.constant(value)?;
        let mut bytes = self.bytes_of(ty, &lanes)?;
        bytes.resize_with(size as usize, || Lane::number(self.out.chooser.undef("padding", 8)));
        Ok(bytes)
    }

    fn create_global(&mut self, global: &Global, number: u32) -> Modelled<()> {
        let cx = self.function.cx;
        let (block, width) = (block_number(number), self.index_width(global.address_space)?);
        let least = if global.as_function().is_some() { 1 } else { shape::size(cx, global.value_type).unwrap_or(0) };
        let mut size = self.object_size(least, width)?;
        if global.as_variable().is_some() && (global.is_declaration() || global.linkage.is_interposable()) {
            // The definition that the linker picks may be larger.
            size = size.add(&Term::function("extra size", width.saturating_sub(2).max(1), &[&block]).zext(width));
        }
        // A variable may always be more aligned than it must, so both sides get what the target asks for.
        let in_target = self.world.globals[(number - block::OUTER) as usize][1];
        let raised = in_target.and_then(|id| self.world.functions[1].raised_align(id));
        let align = cx.variable_align(global).max(raised).unwrap_or(Align::ONE);
        let is_constant = global.as_variable().is_none_or(|variable| variable.constant);
        let object = Object {
            number,
            name: format!("@{}", global.name.map_or("(unnamed)".into(), |name| cx.text(name))),
            storage: Storage::Global,
            base: outer_base(&block, width),
            size,
            align,
            is_constant,
            initializer: None,
            starts_dead: false,
            is_private: false,
            escaped: Term::truth(true),
        };
        let may_share =
            is_constant && (global.unnamed_addr == Some(UnnamedAddr::Global) || global.linkage.is_interposable());
        self.out.extents.push(Extent { may_share, ..Extent::of(&object, Term::truth(true)) });
        self.out.memory.objects.push(object);
        Ok(())
    }
}

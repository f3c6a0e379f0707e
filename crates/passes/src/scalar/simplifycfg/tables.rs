//! A `switch` that only picks constants for phis becomes a select, arithmetic, or a load from a table.

use sloyd_analysis::cfg::{Insts, terminator_of, unconditional_successor};
use sloyd_ir::{
    Arch, Block, Const, ConstKind, Context, Flags, Function, Global, GlobalKind, Inst, Int, Linkage, Md, Opcode,
    Position, Predicate, Type, UnnamedAddr, Value, Variable,
};
use sloyd_transform::{SwitchCases, each_phi, set_terminator};

use super::Graph;
use super::dead::is_unreachable;

/// What the phis of one block take for each case.
struct Results {
    join: Block,
    phis: Insts,
    /// Each case's number, and a constant for each phi.
    cases: Vec<(Int, Vec<Const>)>,
    /// Nothing where the default does more than that.
    default: Option<Vec<Const>>,
    has_default: bool,
}

impl Results {
    fn of(function: Function<'_>, block: Block, switch: &SwitchCases) -> Option<Self> {
        // The block that holds the phis, and the one from which it is entered.
        let way = |target: Block| match unconditional_successor(&function, target) {
            Some(join) if function.first_inst(target) == function.last_inst(target) => (join, target),
            _ => (target, block),
        };
        let (join, _) = way(switch.cases.first()?.target);
        let phis: Insts = function.phis(join).collect();
        let constants = |target: Block, number: Option<Const>| {
            let (_, from) = Some(way(target)).filter(|&(end, _)| end == join)?;
            let constant = |&phi: &Inst| {
                let value = function.incoming_from(phi, from)?;
                if value == switch.value {
                    number
                } else {
                    value.as_const().filter(|&constant| fits_table(function.cx, constant))
                }
            };
            phis.iter().map(constant).collect::<Option<Vec<Const>>>()
        };
        let case = |case: &sloyd_transform::Case| {
            Some((function.cx.as_int(case.constant)?, constants(case.target, Some(case.constant))?))
        };
        let cases = switch.cases.iter().map(case).collect::<Option<_>>()?;
        let (default, has_default) = (constants(switch.default, None), !is_unreachable(function, switch.default));
        (!phis.is_empty() && join != block).then_some(Self { join, phis, cases, default, has_default })
    }
}

/// Whether a constant can be written in an initializer.
fn fits_table(cx: &Context, constant: Const) -> bool {
    match cx.const_kind(constant) {
        // Arm's code and data may each be position independent with no loader to fix addresses up, which IR does not show.
        ConstKind::Global(_) if cx.triple.arch() == Arch::Arm => false,
        ConstKind::Global(id) => cx.global(id).thread_local.is_none() && cx.global(id).dll_storage.is_none(),
        ConstKind::Expr(expr) => {
            expr.flags.contains(Flags::INBOUNDS) && expr.operands.iter().all(|&operand| fits_table(cx, operand))
        }
        ConstKind::Int(_) | ConstKind::Float(_) | ConstKind::Zero | ConstKind::Undef | ConstKind::Poison => {
            cx.const_type(constant).is_primitive()
        }
        _ => false,
    }
}

/// One phi that takes at most two constants from at most two cases.
pub fn to_select(graph: &mut Graph<'_, '_>, block: Block) -> Option<()> {
    let (function, cx, end) = (graph.function(), graph.cx, terminator_of(graph, block));
    let switch = SwitchCases::of(function, block).filter(|switch| switch.cases.len() == 2)?;
    let results = Results::of(function, block, &switch).filter(|results| results.phis.len() == 1)?;
    let default = if results.has_default { Some(results.default.as_ref()?[0]) } else { None };
    graph.build_before(end);
    let test = |graph: &mut Graph<'_, '_>, case: usize| {
        graph.compare(Predicate::Eq, switch.value, cx.int(results.cases[case].0.clone()))
    };
    let [first, second] = [0, 1].map(|case| results.cases[case].1[0]);
    let chosen = if first == second {
        let (default, a, b) = (default?, test(graph, 0), test(graph, 1));
        let either = graph.binary(Opcode::Or, Flags::empty(), a, b);
        graph.select(either, first, default)
    } else {
        let rest = default.map_or(second.into(), |default| {
            let is_second = test(graph, 1);
            Value::from(graph.select(is_second, second, default))
        });
        let is_first = test(graph, 0);
        graph.select(is_first, first, rest)
    };
    graph.set_name(chosen, "switch.select");
    enter_with(graph, block, &results, &[chosen.into()]);
    Some(())
}

/// Ends `block` with a branch to the join, whose phis then take these values.
fn enter_with(graph: &mut Graph<'_, '_>, block: Block, results: &Results, values: &[Value]) {
    let model = graph.incoming_block(results.phis[0], 0);
    set_terminator(graph, block, Opcode::Br, &[results.join.into()], model);
    let mut values = values.iter();
    each_phi(graph, results.join, |editor, phi| {
        let index = editor.entry_for(phi, block).expect("an entry for each edge");
        editor.set_operand(phi, index, *values.next().expect("a value for each phi"));
    });
}

/// How a column of constants is found from its index.
enum Lookup {
    Same(Const),
    /// The first, and the step.
    Line(Int, Int),
    Bits(Int),
    Array(Vec<Const>),
}

impl Lookup {
    fn of(cx: &Context, column: Vec<Const>) -> Self {
        let mut defined = column.iter().copied().filter(|&constant| !cx.is_poison(constant));
        let first = defined.next().unwrap_or(column[0]);
        if defined.all(|other| other == first) {
            return Self::Same(first);
        }
        let numbers: Vec<Option<Int>> = column.iter().map(|&constant| cx.as_int(constant)).collect();
        if let Some(all) = numbers.iter().cloned().collect::<Option<Vec<Int>>>()
            && all.windows(2).all(|pair| pair[1].sub(&pair[0]) == all[1].sub(&all[0]))
        {
            return Self::Line(all[0].clone(), all[1].sub(&all[0]));
        }
        let total = cx.const_type(first).int_width().and_then(|width| width.checked_mul(column.len() as u32));
        match total.filter(|&total| cx.layout().native_widths.iter().any(|&native| total <= native)) {
            Some(total) => {
                let shift_in = |bits: Int, number: &Option<Int>| {
                    let width = total / column.len() as u32;
                    bits.shl(width).or(&number.as_ref().map_or(Int::zero(total), |number| number.zext(total)))
                };
                Self::Bits(numbers.iter().rev().fold(Int::zero(total), shift_in))
            }
            None => Self::Array(column),
        }
    }

    fn build(self, graph: &mut Graph<'_, '_>, ty: Type, index: Value) -> Value {
        let cx = graph.cx;
        let resized = |graph: &mut Graph<'_, '_>, value: Value, to: Type| match graph
            .type_of(value)
            .int_width()
            .cmp(&to.int_width())
        {
            std::cmp::Ordering::Equal => value,
            order => graph.cast(if order.is_lt() { Opcode::ZExt } else { Opcode::Trunc }, value, to).into(),
        };
        match self {
            Self::Same(constant) => constant.into(),
            Self::Line(first, step) => {
                let mut value = resized(graph, index, ty);
                if !step.is_one() {
                    value = graph.binary(Opcode::Mul, Flags::empty(), value, cx.int(step)).into();
                }
                if first.is_zero() {
                    value
                } else {
                    graph.binary(Opcode::Add, Flags::empty(), value, cx.int(first)).into()
                }
            }
            Self::Bits(bits) => {
                let (wide, width) = (Type::int(bits.width()), ty.int_width().expect("bits hold integers"));
                let position = resized(graph, index, wide);
                let amount = graph.binary(Opcode::Mul, Flags::NUW, position, cx.int_of(wide, width.into()));
                let shifted = graph.binary(Opcode::LShr, Flags::empty(), cx.int(bits), amount);
                resized(graph, shifted.into(), ty)
            }
            Self::Array(column) => {
                let (array, align) =
                    (cx.array_type(ty, column.len() as u64), cx.preferred_align(ty).expect("a scalar"));
                let variable =
                    Variable { initializer: Some(cx.aggregate(array, &column)), constant: true, ..Variable::default() };
                let name = cx.symbol([b"switch.table.", cx.global_name(graph.id)].concat());
                let (linkage, unnamed_addr, address_space) =
                    (Linkage::Private, Some(UnnamedAddr::Global), cx.layout().global_address_space);
                let global = Global {
                    linkage,
                    unnamed_addr,
                    address_space,
                    align: Some(align),
                    ..Global::new(Some(name), array, GlobalKind::Variable(variable))
                };
                let table = cx.address_in(graph.add_global(global), address_space);
                let index = resized(graph, index, cx.index_type(cx.const_type(table)).expect("a pointer"));
                let address = graph.gep(ty, Flags::INBOUNDS | Flags::NUSW, &[table.into(), index]);
                graph.load(ty, address, align).into()
            }
        }
    }
}

/// Cases that lie close together.
pub fn to_table(graph: &mut Graph<'_, '_>, block: Block) -> Option<()> {
    /// At least this many in a hundred of a table's entries are cases.
    const MIN_DENSITY: u64 = 40;
    let (function, cx, options) = (graph.function(), graph.cx, graph.options);
    let switch = (options.to_table || options.to_arithmetic)
        .then(|| SwitchCases::of(function, block))?
        .filter(|switch| switch.cases.len() >= 3)?;
    let results = Results::of(function, block, &switch)?;
    let numbers = || results.cases.iter().map(|(number, _)| number);
    let (low, high) = (numbers().min_by(|a, b| a.cmp_signed(b))?, numbers().max_by(|a, b| a.cmp_signed(b))?);
    let size = high
        .sub(low)
        .to_u64()?
        .checked_add(1)
        .filter(|&size| size <= 100 * results.cases.len() as u64 / MIN_DENSITY)?;
    if size > results.cases.len() as u64 && results.has_default && results.default.is_none() {
        return None;
    }
    let column = |(position, &phi): (usize, &Inst)| {
        let hole = results
            .default
            .as_ref()
            .filter(|_| results.has_default)
            .map_or(cx.poison(function[phi].ty), |row| row[position]);
        let mut column = vec![hole; size as usize];
        results.cases.iter().for_each(|(number, row)| column[number.sub(low).low_u64() as usize] = row[position]);
        Lookup::of(cx, column)
    };
    let lookups: Vec<Lookup> = results.phis.iter().enumerate().map(column).collect();
    let allows_arrays =
        options.to_table && cx.string_attr(function.header().attrs.function, "no-jump-tables") != Some(b"true");
    if !allows_arrays && lookups.iter().any(|lookup| matches!(lookup, Lookup::Array(_))) {
        return None;
    }
    let (end, mut index, mut last) = (terminator_of(graph, block), switch.value, block);
    graph.build_before(end);
    if !low.is_zero() {
        index = graph.binary(Opcode::Sub, Flags::empty(), index, cx.int(low.clone())).into();
        graph.set_name(index, "switch.tableidx");
    }
    if results.has_default && !high.sub(low).is_all_ones() {
        let is_inside = graph.compare(Predicate::Ult, index, cx.int(Int::new(low.width(), size)));
        let location: Md = graph.location(end);
        last = graph.add_block();
        graph.move_block_after(last, block);
        graph.set_name(last, "switch.lookup");
        graph.build_at(Position::End(last), location);
        let placeholder = graph.emit(Opcode::Unreachable, Type::VOID, &[], Flags::empty(), sloyd_ir::Detail::None);
        graph.build_before(placeholder);
        let values = build_all(graph, &results, lookups, index);
        enter_with(graph, last, &results, &values);
        set_terminator(graph, block, Opcode::Br, &[is_inside.into(), last.into(), switch.default.into()], block);
    } else {
        let values = build_all(graph, &results, lookups, index);
        enter_with(graph, last, &results, &values);
    }
    Some(())
}

fn build_all(graph: &mut Graph<'_, '_>, results: &Results, lookups: Vec<Lookup>, index: Value) -> Vec<Value> {
    let build = |(lookup, &phi): (Lookup, &Inst)| {
        let ty = graph[phi].ty;
        lookup.build(graph, ty, index)
    };
    lookups.into_iter().zip(&results.phis).map(build).collect()
}

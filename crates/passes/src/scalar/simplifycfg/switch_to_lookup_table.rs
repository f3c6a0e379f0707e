//! Switch to lookup table: a dense `switch` that only picks constants for phis becomes a range check and, for each phi,
//! a linear function of the index, a shift of a bitmap, or a load from a constant array.
//!
//! ```text
//! switch (x) { case 1: r = 7; case 2: r = 3; case 3: r = 8; default: r = 0 }  =>  r = x - 1 <u 3 ? table[x - 1] : 0
//! ```

use sloyd_analysis::cfg::terminator_of;
use sloyd_ir::{
    Block, Const, Context, Detail, Flags, Global, GlobalKind, Int, Linkage, Opcode, Position, Predicate, Type,
    UnnamedAddr, Value, Variable,
};
use sloyd_transform::{SwitchCases, set_terminator};

use super::Cfg;
use super::switch_results::SwitchResults;

const MIN_CASES: usize = 3;
/// At least this many in a hundred of a table's entries are cases.
const MIN_DENSITY: u64 = 40;

pub fn switch_to_lookup_table(cfg: &mut Cfg<'_, '_>, block: Block, switch: &SwitchCases) -> bool {
    let cx = cfg.cx;
    let Some(Tables { results, low, last_index, lookups }) = Tables::plan(cfg, block, switch) else { return false };
    let terminator = terminator_of(cfg, block);
    cfg.build_before(terminator);
    let mut index = switch.value;
    if !low.is_zero() {
        index = cfg.binary(Opcode::Sub, Flags::empty(), index, cx.int(low)).into();
        cfg.set_name(index, "switch.tableidx");
    }
    let mut lookup_block = block;
    let mut range_check = None;
    if results.has_default && !last_index.is_all_ones() {
        range_check = Some(cfg.compare(Predicate::Ult, index, cx.int(last_index.add_i64(1))));
        let location = cfg.location(terminator);
        lookup_block = cfg.add_block();
        cfg.move_block_after(lookup_block, block);
        cfg.set_name(lookup_block, "switch.lookup");
        cfg.build_at(Position::End(lookup_block), location);
        let placeholder = cfg.emit(Opcode::Unreachable, Type::VOID, &[], Flags::empty(), Detail::None);
        cfg.build_before(placeholder);
    }
    let mut values = Vec::new();
    for (lookup, &phi) in lookups.into_iter().zip(&results.phis) {
        let ty = cfg[phi].ty;
        values.push(lookup.build(cfg, ty, index));
    }
    results.branch_to_join(cfg, lookup_block, &values);
    if let Some(is_inside) = range_check {
        set_terminator(cfg, block, Opcode::Br, &[is_inside.into(), lookup_block.into(), switch.default.into()], block);
    }
    true
}

struct Tables {
    results: SwitchResults,
    /// The case that has index zero.
    low: Int,
    last_index: Int,
    /// One for each phi.
    lookups: Vec<Lookup>,
}

impl Tables {
    fn plan(cfg: &Cfg<'_, '_>, block: Block, switch: &SwitchCases) -> Option<Self> {
        let function = cfg.function();
        let cx = function.cx;
        if switch.cases.len() < MIN_CASES {
            return None;
        }
        let results = SwitchResults::of(function, block, switch)?;
        let numbers = results.cases.iter().map(|(number, _)| number);
        let low = numbers.clone().min_by(|a, b| a.cmp_signed(b))?.clone();
        let last_index = numbers.max_by(|a, b| a.cmp_signed(b))?.sub(&low);
        let size = last_index.to_u64()?.checked_add(1)?;
        let cases = results.cases.len() as u64;
        let can_fill_holes = !results.has_default || results.default.is_some();
        if size > 100 * cases / MIN_DENSITY || size > cases && !can_fill_holes {
            return None;
        }
        let mut lookups = Vec::new();
        for (position, &phi) in results.phis.iter().enumerate() {
            let hole = match &results.default {
                Some(row) if results.has_default => row[position],
                _ => cx.poison(function[phi].ty),
            };
            let mut column = vec![hole; size as usize];
            for (number, row) in &results.cases {
                column[number.sub(&low).low_u64() as usize] = row[position];
            }
            lookups.push(Lookup::of(cx, column));
        }
        let allows_arrays =
            cfg.options.to_table && cx.string_attr(function.header().attrs.function, "no-jump-tables") != Some(b"true");
        if !allows_arrays && lookups.iter().any(|lookup| matches!(lookup, Lookup::Array(_))) {
            return None;
        }
        Some(Self { results, low, last_index, lookups })
    }
}

/// How a column of constants is found from its index.
enum Lookup {
    Single(Const),
    /// The first, and the step.
    Linear(Int, Int),
    Bitmap(Int),
    Array(Vec<Const>),
}

impl Lookup {
    fn of(cx: &Context, column: Vec<Const>) -> Self {
        let mut defined = column.iter().copied().filter(|&constant| !cx.is_poison(constant));
        let first = defined.next().unwrap_or(column[0]);
        if defined.all(|other| other == first) {
            return Self::Single(first);
        }
        let numbers: Vec<Option<Int>> = column.iter().map(|&constant| cx.as_int(constant)).collect();
        if let Some(all) = numbers.iter().cloned().collect::<Option<Vec<Int>>>()
            && all.windows(2).all(|pair| pair[1].sub(&pair[0]) == all[1].sub(&all[0]))
        {
            return Self::Linear(all[0].clone(), all[1].sub(&all[0]));
        }
        let total = cx.const_type(first).int_width().and_then(|width| width.checked_mul(column.len() as u32));
        match total.filter(|&total| cx.layout().native_widths.iter().any(|&native| total <= native)) {
            Some(total) => {
                let shift_in = |bits: Int, number: &Option<Int>| {
                    let width = total / column.len() as u32;
                    bits.shl(width).or(&number.as_ref().map_or(Int::zero(total), |number| number.zext(total)))
                };
                Self::Bitmap(numbers.iter().rev().fold(Int::zero(total), shift_in))
            }
            None => Self::Array(column),
        }
    }

    fn build(self, cfg: &mut Cfg<'_, '_>, ty: Type, index: Value) -> Value {
        let cx = cfg.cx;
        match self {
            Self::Single(constant) => constant.into(),
            Self::Linear(first, step) => {
                let mut value = resized(cfg, index, ty);
                if !step.is_one() {
                    value = cfg.binary(Opcode::Mul, Flags::empty(), value, cx.int(step)).into();
                }
                if first.is_zero() {
                    value
                } else {
                    cfg.binary(Opcode::Add, Flags::empty(), value, cx.int(first)).into()
                }
            }
            Self::Bitmap(bits) => {
                let wide = Type::int(bits.width());
                let width = ty.int_width().expect("bits hold integers");
                let position = resized(cfg, index, wide);
                let amount = cfg.binary(Opcode::Mul, Flags::NUW, position, cx.int_of(wide, width.into()));
                let shifted = cfg.binary(Opcode::LShr, Flags::empty(), cx.int(bits), amount);
                resized(cfg, shifted.into(), ty)
            }
            Self::Array(column) => {
                let array = cx.array_type(ty, column.len() as u64);
                let align = cx.preferred_align(ty).expect("a scalar");
                let variable =
                    Variable { initializer: Some(cx.aggregate(array, &column)), constant: true, ..Variable::default() };
                let name = cx.symbol([b"switch.table.", cx.global_name(cfg.id)].concat());
                let address_space = cx.layout().global_address_space;
                let global = Global {
                    linkage: Linkage::Private,
                    unnamed_addr: Some(UnnamedAddr::Global),
                    address_space,
                    align: Some(align),
                    ..Global::new(Some(name), array, GlobalKind::Variable(variable))
                };
                let table = cx.address_in(cfg.add_global(global), address_space);
                let index = resized(cfg, index, cx.index_type(cx.const_type(table)).expect("a pointer"));
                let address = cfg.gep(ty, Flags::INBOUNDS | Flags::NUSW, &[table.into(), index]);
                cfg.load(ty, address, align).into()
            }
        }
    }
}

/// Zero-extends or truncates an index.
fn resized(cfg: &mut Cfg<'_, '_>, value: Value, to: Type) -> Value {
    match cfg.type_of(value).int_width().cmp(&to.int_width()) {
        std::cmp::Ordering::Equal => value,
        std::cmp::Ordering::Less => cfg.cast(Opcode::ZExt, value, to).into(),
        std::cmp::Ordering::Greater => cfg.cast(Opcode::Trunc, value, to).into(),
    }
}

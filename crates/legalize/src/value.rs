//! Values of any type, as trees whose leaves are legal values.

use sloyd_analysis::Pointers;
use sloyd_ir::{Const, ConstKind, Detail, Int, Opcode, Type, Value};
use smallvec::SmallVec;

use crate::driver::Legalizer;
use crate::forms::Form;

/// A value of any supported type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Val {
    pub ty: Type,
    repr: Repr,
}

pub type Vals = SmallVec<[Val; 4]>;

/// The numbers are positions in [`Legalizer::pool`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Repr {
    /// A value of a legal type, or a constant, which is cut up only on demand.
    Whole(Value),
    /// A promoted value or a mask.
    Held(u32, HighBits),
    Parts(u32),
}

/// What lies above a promoted integer in the one that holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum HighBits {
    Any,
    Zero,
    Sign,
}

impl HighBits {
    pub fn of_extension(is_signed: bool) -> Self {
        if is_signed { Self::Sign } else { Self::Zero }
    }
}

impl Val {
    pub fn new(ty: Type, value: impl Into<Value>) -> Self {
        Self { ty, repr: Repr::Whole(value.into()) }
    }

    pub fn as_whole(self) -> Option<Value> {
        if let Repr::Whole(value) = self.repr { Some(value) } else { None }
    }

    pub fn as_const(self) -> Option<Const> {
        self.as_whole()?.as_const()
    }

    pub fn high_bits(self) -> HighBits {
        match self.repr {
            Repr::Held(_, high) => high,
            _ => HighBits::Zero,
        }
    }
}

impl Legalizer<'_, '_> {
    pub fn constant(&self, constant: Const) -> Val {
        Val::new(self.cx.const_type(constant), constant)
    }

    pub fn zero(&self, ty: Type) -> Val {
        Val::new(ty, self.cx.zero(ty))
    }

    pub fn poison(&self, ty: Type) -> Val {
        Val::new(ty, self.cx.poison(ty))
    }

    pub fn int(&self, ty: Type, value: i64) -> Val {
        Val::new(ty, self.cx.int_of(ty, value))
    }

    /// The value of a scalar integer constant, or of all lanes of a vector.
    pub fn as_int(&self, value: Val) -> Option<Int> {
        self.cx.as_splat_int(value.as_const()?)
    }

    pub fn is_undefined(&self, value: Val) -> bool {
        value.as_const().is_some_and(|constant| self.cx.is_undef_or_poison(constant))
    }

    /// A vector of numbers. Undefined lanes get a value, so that folding cannot spread them: where that makes a splat,
    /// the one of the others.
    pub fn constant_vector(&self, mut lanes: Vec<Const>) -> Val {
        let element = self.cx.const_type(lanes[0]);
        let mut defined = lanes.iter().copied().filter(|&lane| !self.cx.is_undef_or_poison(lane));
        if let Some(first) = defined.next() {
            let filler = if defined.all(|lane| lane == first) { first } else { self.cx.zero(element) };
            for lane in lanes.iter_mut().filter(|lane| self.cx.is_undef_or_poison(**lane)) {
                *lane = filler;
            }
        }
        self.constant(self.cx.aggregate(self.vector(element, lanes.len() as u32), &lanes))
    }

    /// A vector of integers, by the number of each lane.
    pub fn int_vector(&self, ty: Type, lane: impl Fn(u32) -> i64) -> Val {
        let element = self.cx.scalar_type(ty);
        self.constant_vector((0..self.lane_count(ty)).map(|index| self.cx.int_of(element, lane(index))).collect())
    }

    /// An operand of one of the function's own instructions.
    pub fn operand(&self, value: Value) -> Val {
        if let Some(constant) = value.as_const() {
            return self.evaluate(constant);
        }
        let ty = self.editor().type_of(value);
        match value.as_inst() {
            Some(inst) if !self.is_legal(ty) => self.rewritten.borrow()[&inst],
            _ => Val::new(ty, value),
        }
    }

    /// Builds the expressions in a constant.
    fn evaluate(&self, constant: Const) -> Val {
        let ty = self.cx.const_type(constant);
        let is_plain = self.is_legal_operand(constant.into());
        let evaluate_all = |parts: &[Const]| -> Vals { parts.iter().map(|&part| self.evaluate(part)).collect() };
        match self.cx.const_kind(constant) {
            ConstKind::Aggregate(lanes) if is_plain && ty.is_vector() => self.constant_vector(lanes.to_vec()),
            _ if is_plain => Val::new(ty, constant),
            ConstKind::Aggregate(lanes) if ty.is_vector() => self.pack(&evaluate_all(lanes)),
            ConstKind::Aggregate(fields) => self.join(ty, &evaluate_all(fields)),
            ConstKind::Splat(lane) => self.splat(self.evaluate(lane), self.lane_count(ty)),
            ConstKind::Expr(expr) => {
                let detail = match expr.source {
                    Some(source) => Detail::Gep(source),
                    None => Detail::Indices(self.cx.index_list(&expr.mask)),
                };
                self.compute(expr.opcode, expr.flags, detail, ty, &evaluate_all(&expr.operands), constant.into())
            }
            _ => Val::new(ty, constant),
        }
    }

    /// What each index of a `getelementptr` instruction or expression adds.
    pub fn steps(&self, gep: Value) -> SmallVec<[sloyd_analysis::Step; 4]> {
        let editor = self.editor();
        let function = editor.function();
        let gep = function.as_gep(gep).expect("a getelementptr");
        function.steps(&gep).into_iter().map(|(_, step)| step).collect()
    }

    /// The one value that holds something of a legal type.
    pub fn whole(&self, value: Val) -> Value {
        if let Repr::Whole(whole) = value.repr {
            return whole;
        }
        let mut aggregate = Value::from(self.cx.poison(value.ty));
        for (index, field) in self.parts(value).into_iter().enumerate() {
            let field = self.whole(field);
            aggregate = self.editor().insert_value(aggregate, field, &[index as u32]).into();
        }
        aggregate
    }

    /// The value that these parts hold.
    pub fn join(&self, ty: Type, parts: &[Val]) -> Val {
        let mut pool = self.pool.borrow_mut();
        pool.extend_from_slice(parts);
        Val { ty, repr: Repr::Parts((pool.len() - parts.len()) as u32) }
    }

    /// The promoted value or the mask that `holder` holds.
    pub fn hold(&self, ty: Type, holder: Val, high: HighBits) -> Val {
        let mut pool = self.pool.borrow_mut();
        pool.push(holder);
        Val { ty, repr: Repr::Held(pool.len() as u32 - 1, high) }
    }

    /// What holds a promoted value or a mask, unless that is a constant.
    pub fn holder(&self, value: Val) -> Option<Val> {
        let Repr::Held(index, _) = value.repr else { return None };
        Some(self.pool.borrow()[index as usize])
    }

    pub fn part(&self, value: Val, index: u32) -> Val {
        let whole = match value.repr {
            Repr::Parts(start) => return self.pool.borrow()[(start + index) as usize],
            Repr::Whole(whole) => whole,
            Repr::Held(..) => unreachable!("a held value has no parts"),
        };
        let ty = self.part_type(value.ty, index);
        let Some(constant) = whole.as_const() else {
            return Val::new(ty, self.editor().extract_value(whole, &[index]));
        };
        if value.ty.is_int() {
            let Some(number) = self.cx.as_int(constant) else { return self.zero(ty) };
            return self.int(ty, number.words()[index as usize] as i64);
        }
        if value.ty.is_vector() && ty.is_vector() {
            let (lanes, padding) = (self.lane_count(ty), self.cx.poison(self.cx.scalar_type(ty)));
            let lane = |lane: u32| self.cx.element(constant, (index * lanes + lane).into()).unwrap_or(padding);
            return self.constant_vector((0..lanes).map(lane).collect());
        }
        self.evaluate(self.cx.element(constant, index.into()).expect("an index within the constant"))
    }

    pub fn parts(&self, value: Val) -> Vals {
        (0..self.part_count(value.ty)).map(|index| self.part(value, index)).collect()
    }

    /// A value made of the results of `part`, by their numbers.
    pub fn join_with(&self, ty: Type, part: impl FnMut(u32) -> Val) -> Val {
        self.join(ty, &(0..self.part_count(ty)).map(part).collect::<Vals>())
    }

    pub fn extract_value(&self, aggregate: Val, path: &[u32]) -> Val {
        path.iter().fold(aggregate, |outer, &index| self.part(outer, index))
    }

    pub fn insert_value(&self, aggregate: Val, field: Val, path: &[u32]) -> Val {
        let Some((&first, rest)) = path.split_first() else { return field };
        if self.is_legal(aggregate.ty) {
            let (outer, inner) = (self.whole(aggregate), self.whole(field));
            return Val::new(aggregate.ty, self.editor().insert_value(outer, inner, path));
        }
        self.with_part(aggregate, first, self.insert_value(self.part(aggregate, first), field, rest))
    }

    /// A value with one part changed. Along a chain of insertions that is done in place, to keep the time linear.
    pub fn with_part(&self, value: Val, index: u32, part: Val) -> Val {
        let inst = self.current.get();
        let (is_insertion, link) = {
            let editor = self.editor();
            let is_insertion = matches!(editor[inst].opcode, Opcode::InsertValue | Opcode::InsertElement);
            let previous = editor.operands(inst).first().and_then(|operand| operand.as_inst());
            (is_insertion, previous.filter(|&previous| is_insertion && editor.has_one_use(previous)))
        };
        let changed = match value.repr {
            Repr::Parts(start) if link.is_some() && self.inserters.borrow().get(&start) == link.as_ref() => {
                self.pool.borrow_mut()[(start + index) as usize] = part;
                value
            }
            _ => self.join_with(value.ty, |at| if at == index { part } else { self.part(value, at) }),
        };
        if is_insertion && let Repr::Parts(start) = changed.repr {
            self.inserters.borrow_mut().insert(start, inst);
        }
        changed
    }

    /// Appends the legal values that hold a value. Its masks get the lanes that [`Self::preferred_mask_bits`] gives.
    pub fn push_leaves(&self, value: Val, leaves: &mut Vec<Value>) {
        match self.form(value.ty) {
            Form::Legal => leaves.push(self.whole(value)),
            Form::Promoted(_) => self.push_leaves(self.promoted(value, HighBits::Any), leaves),
            Form::Mask => self.push_leaves(self.mask_lanes(value, self.preferred_mask_bits(value.ty)), leaves),
            _ => self.parts(value).into_iter().for_each(|part| self.push_leaves(part, leaves)),
        }
    }

    /// The inverse of [`Self::push_leaves`]: `leaf` gives each legal value in turn.
    pub fn assemble(&self, ty: Type, leaf: &mut dyn FnMut(Type) -> Value) -> Val {
        let holder = match self.form(ty) {
            Form::Legal => return Val::new(ty, leaf(ty)),
            Form::Promoted(element) => self.cx.with_scalar(ty, element),
            Form::Mask => self.with_bits(ty, self.preferred_mask_bits(ty)),
            _ => return self.join_with(ty, |index| self.assemble(self.part_type(ty, index), leaf)),
        };
        self.hold(ty, self.assemble(holder, leaf), HighBits::Any)
    }

    pub fn freeze(&self, value: Val) -> Val {
        if self.is_undefined(value) {
            return self.zero(value.ty);
        }
        match self.form(value.ty) {
            Form::Legal => self.emit(Opcode::Freeze, value.ty, &[value], Default::default(), Detail::None),
            Form::Promoted(_) | Form::Mask => match self.holder(value) {
                Some(holder) => self.hold(value.ty, self.freeze(holder), HighBits::Any),
                None => value,
            },
            _ => self.join_with(value.ty, |index| self.freeze(self.part(value, index))),
        }
    }
}

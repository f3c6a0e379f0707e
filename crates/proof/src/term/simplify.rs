//! The constructors of terms, which simplify as they build.
//!
//! These few local identities keep addresses, path conditions and bytes in memory small enough to be compared without
//! a solver. They are part of what a proof trusts, and are tested against concrete evaluation.

use sloyd_ir::{FloatClass, FloatFormat, Int};
use sloyd_semantics::{Binary, Bits, Comparison, FloatPrimitive};
use smallvec::SmallVec;

use super::{Op, Term};

impl Bits for Term {
    fn constant(value: Int) -> Self {
        Self::Known(value)
    }

    fn known(&self) -> Option<&Int> {
        match self {
            Self::Known(value) => Some(value),
            Self::Node(_) => None,
        }
    }

    fn width(&self) -> u32 {
        match self {
            Self::Known(value) => value.width(),
            Self::Node(node) => node.width,
        }
    }

    fn not(&self) -> Self {
        match self {
            Self::Known(value) => Self::Known(value.not()),
            Self::Node(node) if node.op == Op::Not => node.operands[0].clone(),
            Self::Node(node) => Self::node(Op::Not, node.width, &[self]),
        }
    }

    fn binary(&self, op: Binary, other: &Self) -> Self {
        debug_assert_eq!(self.width(), other.width());
        if let (Self::Known(left), Self::Known(right)) = (self, other) {
            return Self::Known(left.binary(op, right));
        }
        let commutes = matches!(op, Binary::Add | Binary::Mul | Binary::And | Binary::Or | Binary::Xor);
        let (left, right) = if commutes { ordered(self, other) } else { (self, other) };
        let simplified = match right.known() {
            Some(constant) => with_constant(op, left, constant),
            None => with_unknown(op, left, right),
        };
        simplified.unwrap_or_else(|| Self::node(Op::Binary(op), left.width(), &[left, right]))
    }

    fn comparison(&self, op: Comparison, other: &Self) -> Self {
        debug_assert_eq!(self.width(), other.width());
        if let (Self::Known(left), Self::Known(right)) = (self, other) {
            return Self::Known(left.comparison(op, right));
        }
        let is_order = matches!(op, Comparison::UnsignedLess | Comparison::SignedLess);
        let (left, right) = if is_order { (self, other) } else { ordered(self, other) };
        let simplified = match op {
            Comparison::Equal => equality(left, right),
            Comparison::UnsignedLess if right.is_false() || left.known().is_some_and(Int::is_all_ones) => {
                Some(Self::truth(false))
            }
            _ if is_order => (left == right).then(|| Self::truth(false)),
            _ => right.known().and_then(|factor| product_overflows(left, factor, op == Comparison::SignedMulOverflows)),
        };
        simplified.unwrap_or_else(|| Self::node(Op::Comparison(op), 1, &[left, right]))
    }

    fn select(&self, if_true: &Self, if_false: &Self) -> Self {
        debug_assert!(self.width() == 1 && if_true.width() == if_false.width());
        match self.parts() {
            None => return if self.is_true() { if_true } else { if_false }.clone(),
            Some((Op::Not, [condition])) => return condition.select(if_false, if_true),
            _ => {}
        }
        let (if_true, if_false) = (if_true.arm(self, 1), if_false.arm(self, 2));
        match (if_true.width(), if_true.known(), if_false.known()) {
            _ if if_true == if_false => if_true.clone(),
            (1, Some(value), _) if value.is_one() => self.or(if_false),
            (1, Some(_), _) => self.not().and(if_false),
            (1, _, Some(value)) if value.is_one() => self.not().or(if_true),
            (1, _, Some(_)) => self.and(if_true),
            (width, ..) => Self::node(Op::Select, width, &[self, if_true, if_false]),
        }
    }

    fn extract(&self, low: u32, width: u32) -> Self {
        debug_assert!(low + width <= self.width());
        let node = match self {
            Self::Known(value) => return Self::Known(value.extract(low, width)),
            Self::Node(node) if node.width == width => return self.clone(),
            Self::Node(node) => node,
        };
        match (&node.op, &node.operands[..]) {
            (Op::Extract(inner), [whole]) => whole.extract(inner + low, width),
            (Op::Concat, [_, bottom]) | (Op::SignExtend, [bottom]) if low + width <= bottom.width() => {
                bottom.extract(low, width)
            }
            (Op::Concat, [top, bottom]) if low >= bottom.width() => top.extract(low - bottom.width(), width),
            // These two see through the changes of sign that float operations make.
            (Op::Binary(Binary::Xor), [value, mask @ Self::Known(_)]) => {
                value.extract(low, width).xor(&mask.extract(low, width))
            }
            (Op::Select, [condition, a, b]) if a.is_flip_of(b) || b.is_flip_of(a) => {
                condition.select(&a.extract(low, width), &b.extract(low, width))
            }
            _ => Self::node(Op::Extract(low), width, &[self]),
        }
    }

    fn concat(&self, low: &Self) -> Self {
        let width = self.width() + low.width();
        if let (Self::Known(top), Self::Known(bottom)) = (self, low) {
            return Self::Known(top.concat(bottom));
        }
        match (self.parts(), low.parts()) {
            (Some((Op::Extract(top), [whole])), Some((Op::Extract(bottom), [same])))
                if whole == same && *top == bottom + low.width() =>
            {
                whole.slice(*bottom, width)
            }
            (Some((Op::Select, [condition, a, b])), Some((Op::Select, [same, c, d]))) if condition == same => {
                condition.select(&a.concat(c), &b.concat(d))
            }
            _ => Self::node(Op::Concat, width, &[self, low]),
        }
    }

    fn sext(&self, width: u32) -> Self {
        match self {
            Self::Known(value) => Self::Known(value.sext(width)),
            Self::Node(node) if width <= node.width => self.trunc(width),
            Self::Node(node) if node.op == Op::SignExtend => node.operands[0].sext(width),
            Self::Node(_) => Self::node(Op::SignExtend, width, &[self]),
        }
    }

    fn float(op: FloatPrimitive, format: FloatFormat, operands: &[&Self]) -> Self {
        use FloatPrimitive::*;
        let sees_payload = match op {
            IsClass(classes) if classes.is_empty() || classes.is_all() => return Self::truth(classes.is_all()),
            IsClass(classes) => classes.intersects(FloatClass::NAN) && !classes.contains(FloatClass::NAN),
            ReplaceNan | FromInt { .. } => true,
            _ => false,
        };
        let depth = if sees_payload { 0 } else { 5 };
        let plain: SmallVec<[_; 3]> = operands.iter().map(|operand| any_payload(operand, format, depth)).collect();
        let mut operands: SmallVec<[_; 3]> = plain.iter().collect();
        if let Some(known) = operands.iter().map(|operand| operand.known()).collect::<Option<SmallVec<[_; 3]>>>() {
            return Self::Known(Int::float(op, format, &known));
        }
        if op == ReplaceNan && operands[0].known().is_some() {
            return operands[0].is_class(format, FloatClass::NAN).select(operands[1], operands[0]);
        }
        if matches!(op, Add | Mul | MulAdd | Equal) && format.is_ieee() {
            (operands[0], operands[1]) = ordered(operands[0], operands[1]);
        }
        let width = match op {
            Convert(to) => to.bits(),
            ToInt { width, .. } => width,
            FitsInt { .. } | Less | Equal | IsClass(_) => 1,
            _ => format.bits(),
        };
        Self::node(Op::Float(op, format), width, &operands)
    }
}

impl Term {
    /// Like `extract`, but it stays a slice of `self`, so that joining the slices gives `self` back.
    pub(crate) fn slice(&self, low: u32, width: u32) -> Self {
        match self.parts() {
            _ if width == self.width() => self.clone(),
            None => self.extract(low, width),
            Some(_) => Self::node(Op::Extract(low), width, &[self]),
        }
    }

    /// Operand `index` if this is a select on `condition`; otherwise the term itself.
    fn arm(&self, condition: &Self, index: usize) -> &Self {
        match self.parts() {
            Some((Op::Select, operands)) if operands[0] == *condition => &operands[index],
            _ => self,
        }
    }

    fn as_binary(&self, wanted: Binary) -> Option<(&Self, &Self)> {
        match self.parts()? {
            (Op::Binary(op), [left, right]) if *op == wanted => Some((left, right)),
            _ => None,
        }
    }

    /// Whether this is `other` with some fixed bits inverted.
    fn is_flip_of(&self, other: &Self) -> bool {
        self.as_binary(Binary::Xor).is_some_and(|(value, mask)| value == other && mask.known().is_some())
    }

    fn is_complement_of(&self, other: &Self) -> bool {
        let negates = |a: &Self, b: &Self| matches!(a.parts(), Some((Op::Not, [inner])) if inner == b);
        negates(self, other) || negates(other, self)
    }

    /// Splits off a constant summand.
    fn without_offset(&self) -> (&Self, Int) {
        match self.as_binary(Binary::Add) {
            Some((base, Self::Known(offset))) => (base, offset.clone()),
            _ => (self, Int::zero(self.width())),
        }
    }

    /// `self - part`, if `part` is one of the summands near the top of `self`.
    fn without_summand(&self, part: &Self, depth: u32) -> Option<Self> {
        if self == part {
            return Some(self.like(0));
        }
        let (left, right) = self.as_binary(Binary::Add).filter(|_| depth > 0)?;
        let from = |side: &Self, rest: &Self| Some(side.without_summand(part, depth - 1)?.add(rest));
        from(left, right).or_else(|| from(right, left))
    }
}

/// The operands of a commutative operation in their one order: a constant comes last.
fn ordered<'a>(a: &'a Term, b: &'a Term) -> (&'a Term, &'a Term) {
    let key = |term: &Term| term.as_node().map_or(u128::MAX, |node| node.id);
    if key(a) <= key(b) { (a, b) } else { (b, a) }
}

/// A float that equals `value` except perhaps in which NaN it is.
fn any_payload(value: &Term, format: FloatFormat, depth: u32) -> Term {
    let inner = |operand| any_payload(operand, format, depth - 1);
    match value.parts().filter(|_| depth > 0) {
        Some((Op::Float(FloatPrimitive::ReplaceNan, own), [number, _])) if *own == format => inner(number),
        Some((Op::Select, [condition, a, b])) => condition.select(&inner(a), &inner(b)),
        Some((Op::Binary(Binary::Xor), [number, sign @ Term::Known(mask)]))
            if mask.is_signed_min() && format.is_ieee() =>
        {
            inner(number).xor(sign)
        }
        _ => value.clone(),
    }
}

fn with_constant(op: Binary, left: &Term, constant: &Int) -> Option<Term> {
    use Binary::*;
    let right = || Term::Known(constant.clone());
    Some(match op {
        Add | Sub | Or | Xor | Shl | LShr | AShr if constant.is_zero() => left.clone(),
        Mul | UDiv if constant.is_one() => left.clone(),
        Mul | And if constant.is_zero() => right(),
        And if constant.is_all_ones() => left.clone(),
        Or if constant.is_all_ones() => right(),
        Xor if constant.is_all_ones() => left.not(),
        Xor => {
            let (value, mask) = left.as_binary(Xor).filter(|(_, mask)| mask.known().is_some())?;
            value.xor(&mask.xor(&right()))
        }
        Sub => left.add(&right().neg()),
        Add => {
            let (base, offset) = left.as_binary(Add).filter(|(_, offset)| offset.known().is_some())?;
            base.add(&offset.add(&right()))
        }
        Mul => left.shl(&left.like(constant.exact_log2()?.into())),
        UDiv => left.lshr(&left.like(constant.exact_log2()?.into())),
        URem if constant.is_power_of_two() => left.and(&Term::Known(constant.add_i64(-1))),
        _ => return None,
    })
}

/// `right` is not a constant.
fn with_unknown(op: Binary, left: &Term, right: &Term) -> Option<Term> {
    use Binary::*;
    match op {
        And | Or if left == right => Some(left.clone()),
        Xor if left == right => Some(left.like(0)),
        And if left.is_complement_of(right) => Some(left.like(0)),
        Or | Xor if left.is_complement_of(right) => Some(left.like(-1)),
        Or => rejoin(left, right),
        Add | Sub => {
            let ((a, a_offset), (b, b_offset)) = (left.without_offset(), right.without_offset());
            if a_offset.is_zero() && b_offset.is_zero() {
                return if op == Sub { a.without_summand(b, 4) } else { None };
            }
            Some(a.binary(op, b).add(&Term::Known(a_offset.binary(op, &b_offset))))
        }
        _ => None,
    }
}

/// `(p & c) | (p & !c)` is `p`: the two arms of a branch meet again.
fn rejoin(left: &Term, right: &Term) -> Option<Term> {
    let ((a, b), (c, d)) = (left.as_binary(Binary::And)?, right.as_binary(Binary::And)?);
    let pairings = [(a, b, c, d), (a, b, d, c), (b, a, c, d), (b, a, d, c)];
    pairings.into_iter().find(|(p, x, q, y)| p == q && x.is_complement_of(y)).map(|(shared, ..)| shared.clone())
}

/// Multiplying by a constant overflows outside a range, which is far cheaper to state than the product.
fn product_overflows(value: &Term, factor: &Int, signed: bool) -> Option<Term> {
    let width = value.width();
    let limit = |extreme: Int| Term::Known(if signed { extreme.sdiv(factor) } else { extreme.udiv(factor) });
    match signed {
        _ if factor.is_zero() => Some(Term::truth(false)),
        false => Some(limit(Int::all_ones(width)).ult(value)),
        true if factor.is_negative() => None,
        true if factor.is_one() => Some(Term::truth(false)),
        true => Some(limit(Int::signed_max(width)).slt(value).or(&value.slt(&limit(Int::signed_min(width))))),
    }
}

fn equality(left: &Term, right: &Term) -> Option<Term> {
    if left.width() == 1 {
        return Some(left.xor(right).not());
    }
    let Some(constant) = right.known() else {
        let ((a, a_offset), (b, b_offset)) = (left.without_offset(), right.without_offset());
        let gap = Term::Known(b_offset.sub(&a_offset));
        let cancelled = a.without_summand(b, 4).or_else(|| Some(b.without_summand(a, 4)?.neg()));
        return cancelled.map(|difference| difference.equals(&gap));
    };
    match left.parts()? {
        (Op::Binary(Binary::Add), [base, offset @ Term::Known(_)]) => Some(base.equals(&right.sub(offset))),
        (Op::Select, [condition, a @ Term::Known(_), b @ Term::Known(_)]) => {
            Some(condition.select(&a.equals(right), &b.equals(right)))
        }
        // The block of a pointer from outside has this shape, and so is seen at once to be no local one.
        (Op::Select, [condition, a @ Term::Known(_), b]) => match b.parts()? {
            (Op::Concat, [Term::Known(top), _]) if top.is_one() && top.width() > 1 => {
                Some(condition.select(&a.equals(right), &b.equals(right)))
            }
            _ => None,
        },
        (Op::Concat, [top, bottom]) if top.known().is_some() || bottom.known().is_some() => {
            let same_top = top.equals(&Term::Known(constant.extract(bottom.width(), top.width())));
            Some(same_top.and(&bottom.equals(&right.trunc(bottom.width()))))
        }
        _ => None,
    }
}

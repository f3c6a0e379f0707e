//! The types that are tested, and values of them.

use std::fmt;

use fastrand::Rng;
use sloyd_ir::{Float, FloatFormat, Int};
use sloyd_proof::solve::sample;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    Int(u32),
    Float(FloatFormat),
    Pointer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ty {
    pub element: Element,
    /// None for a scalar.
    pub lanes: Option<u32>,
}

pub const fn int(width: u32) -> Ty {
    Ty { element: Element::Int(width), lanes: None }
}

const fn float(format: FloatFormat) -> Ty {
    Ty { element: Element::Float(format), lanes: None }
}

pub const HALF: Ty = float(FloatFormat::Half);
pub const BFLOAT: Ty = float(FloatFormat::BFloat);
pub const FLOAT: Ty = float(FloatFormat::Single);
pub const DOUBLE: Ty = float(FloatFormat::Double);
pub const X87: Ty = float(FloatFormat::X87);
pub const QUAD: Ty = float(FloatFormat::Quad);
pub const POINTER: Ty = Ty { element: Element::Pointer, lanes: None };
pub const FLOATS: [Ty; 6] = [HALF, BFLOAT, FLOAT, DOUBLE, X87, QUAD];

pub fn scalar_ints() -> Vec<Ty> {
    [1, 2, 7, 8, 16, 24, 32, 33, 48, 64, 65, 96, 128, 129, 256, 600].map(int).into()
}

pub fn int_vectors() -> Vec<Ty> {
    let shapes: [(u32, &[u32]); 8] = [
        (1, &[3, 4, 16, 40]),
        (8, &[2, 8, 16, 32, 35]),
        (16, &[3, 4, 8, 16]),
        (32, &[1, 2, 4, 5, 8, 16]),
        (64, &[2, 3, 4]),
        (5, &[4]),
        (48, &[3]),
        (128, &[2]),
    ];
    shapes.into_iter().flat_map(|(width, counts)| counts.iter().map(move |&count| int(width).times(count))).collect()
}

pub fn float_vectors() -> Vec<Ty> {
    let shapes: [(Ty, &[u32]); 6] =
        [(FLOAT, &[2, 3, 4, 8, 12]), (DOUBLE, &[1, 2, 3, 4]), (HALF, &[4]), (BFLOAT, &[6]), (X87, &[2]), (QUAD, &[2])];
    shapes.into_iter().flat_map(|(element, counts)| counts.iter().map(move |&count| element.times(count))).collect()
}

pub fn all_ints() -> Vec<Ty> {
    [scalar_ints(), int_vectors()].concat()
}

pub fn all_floats() -> Vec<Ty> {
    [FLOATS.into(), float_vectors()].concat()
}

impl Ty {
    pub const fn times(self, lanes: u32) -> Self {
        Self { lanes: Some(lanes), ..self }
    }

    pub fn scalar(self) -> Self {
        Self { lanes: None, ..self }
    }

    /// As many lanes, of the elements of `other`.
    pub fn of(self, other: Self) -> Self {
        Self { element: other.element, ..self }
    }

    pub fn mask(self) -> Self {
        self.of(int(1))
    }

    pub fn count(self) -> u32 {
        self.lanes.unwrap_or(1)
    }

    /// The width of an element.
    pub fn bits(self) -> u32 {
        match self.element {
            Element::Int(width) => width,
            Element::Float(format) => format.bits(),
            Element::Pointer => 64,
        }
    }

    pub fn bytes(self) -> usize {
        (self.bits() * self.count()).div_ceil(8) as usize
    }

    pub fn format(self) -> Option<FloatFormat> {
        if let Element::Float(format) = self.element { Some(format) } else { None }
    }

    /// A constant with this number in all lanes.
    pub fn splat(self, number: impl fmt::Display) -> String {
        if self.lanes.is_some() { format!("splat ({} {number})", self.scalar()) } else { number.to_string() }
    }

    /// An integer constant, whose lanes are cut to their width.
    pub fn constant(self, mut lane: impl FnMut(u32) -> Int) -> String {
        let mut number = |index: u32| {
            let value = lane(index);
            if value.width() < self.bits() { value.sext(self.bits()) } else { value.trunc(self.bits()) }
                .to_unsigned_string()
        };
        let Some(count) = self.lanes else { return number(0) };
        let lanes: Vec<String> = (0..count).map(|index| format!("{} {}", self.scalar(), number(index))).collect();
        format!("<{}>", lanes.join(", "))
    }

    /// The bits of an element, most often at an edge of its arithmetic.
    pub fn sample(self, random: &mut Rng) -> Int {
        let Some(format) = self.format() else { return sample(random, self.bits()) };
        let whole = |random: &mut Rng, width: u32| Float::from_int(format, &sample(random, width), false).0;
        let magnitude = match random.u32(..20) {
            0 => Float::infinity(format),
            1 => Float::nan(format),
            2 | 3 => Float::zero(format),
            4 => Float::largest(format),
            5 => Float::smallest_normal(format).scale(-random.i32(0..format.precision() as i32)),
            6 => Float::one(format).scale([7, 8, 15, 16, 31, 32, 63, 64, 127, 128][random.usize(..10)]),
            7 => Float::one(format).scale(-1).negate().next_up(),
            8..=11 => Float::from_int(format, &Int::new(8, random.u64(..12)), false).0.scale(-1),
            12 | 13 => whole(random, 64),
            14 => whole(random, 200),
            // A tie in a narrower format, or just beside one.
            15 => {
                let tie = Float::one(format) + Float::one(format).scale(-[8, 11, 24, 53, 64][random.usize(..5)]);
                if random.bool() { tie.next_up() } else { tie }
            }
            16 => whole(random, 120).scale(random.i32(-format.max_exponent() - 150..format.max_exponent() - 100)),
            _ => Float::from_int(format, &Int::from_u128(128, random.u128(..)), false).0.scale(random.i32(-135..-100)),
        };
        magnitude.with_sign(random.bool()).to_int_bits()
    }

    /// Appends lanes as they lie in memory.
    pub fn encode(self, lanes: &[Int], bytes: &mut Vec<u8>) {
        let start = bytes.len();
        bytes.resize(start + self.bytes(), 0);
        for bit in 0..self.bits() * self.count() {
            let is_set = lanes[(bit / self.bits()) as usize].bit(bit % self.bits());
            bytes[start + bit as usize / 8] |= u8::from(is_set) << (bit % 8);
        }
    }

    pub fn decode(self, bytes: &[u8], lane: u32) -> Int {
        let mut words = vec![0; self.bits().div_ceil(64) as usize];
        for bit in 0..self.bits() as usize {
            let at = (lane * self.bits()) as usize + bit;
            words[bit / 64] |= u64::from(bytes[at / 8] >> (at % 8) & 1) << (bit % 64);
        }
        Int::from_words(self.bits(), &words)
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.lanes, self.element) {
            (Some(count), _) => write!(f, "<{count} x {}>", self.scalar()),
            (None, Element::Int(width)) => write!(f, "i{width}"),
            (None, Element::Float(format)) => f.write_str(format.name()),
            (None, Element::Pointer) => f.write_str("ptr"),
        }
    }
}

//! The data layout string.

use crate::{Align, Type};

/// How pointers of one address space are represented.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PointerSpec {
    pub address_space: u32,
    pub bits: u32,
    /// The width of offsets and of addresses.
    pub index_bits: u32,
    pub abi: Align,
    pub preferred: Align,
    /// Whether converting to an integer and back may lose something.
    pub non_integral: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ScalarSpec {
    pub bits: u32,
    pub abi: Align,
    pub preferred: Align,
}

/// Byte order, sizes and alignments. The sizes of types are methods of [`Context`](crate::Context).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DataLayout {
    text: String,
    pub big_endian: bool,
    /// Those for whose size there is no specification.
    pub(crate) aligns_vectors_as_elements: bool,
    pub stack_align: Option<Align>,
    pub function_pointer_align: Option<Align>,
    /// Whether function pointers are also as aligned as the function says.
    pub function_pointers_follow_function: bool,
    pub program_address_space: u32,
    pub alloca_address_space: u32,
    pub global_address_space: u32,
    /// The integer widths that the processor handles natively.
    pub native_widths: Vec<u32>,
    /// The first is address space 0.
    pointers: Vec<PointerSpec>,
    /// Sorted by width.
    pub(crate) ints: Vec<ScalarSpec>,
    pub(crate) floats: Vec<ScalarSpec>,
    pub(crate) vectors: Vec<ScalarSpec>,
    pub(crate) aggregate: ScalarSpec,
}

impl Default for DataLayout {
    fn default() -> Self {
        let spec = |bits, abi, preferred| ScalarSpec {
            bits,
            abi: Align::from_log2(abi),
            preferred: Align::from_log2(preferred),
        };
        let eight = Align::from_log2(3);
        let pointer = PointerSpec {
            address_space: 0,
            bits: 64,
            index_bits: 64,
            abi: eight,
            preferred: eight,
            non_integral: false,
        };
        Self {
            text: String::new(),
            big_endian: false,
            aligns_vectors_as_elements: false,
            stack_align: None,
            function_pointer_align: None,
            function_pointers_follow_function: false,
            program_address_space: 0,
            alloca_address_space: 0,
            global_address_space: 0,
            native_widths: Vec::new(),
            pointers: vec![pointer],
            ints: vec![spec(8, 0, 0), spec(16, 1, 1), spec(32, 2, 2), spec(64, 2, 3)],
            floats: vec![spec(16, 1, 1), spec(32, 2, 2), spec(64, 3, 3), spec(128, 4, 4)],
            vectors: vec![spec(64, 3, 3), spec(128, 4, 4)],
            aggregate: spec(0, 0, 3),
        }
    }
}

type Parsed<T> = Result<T, &'static str>;

impl DataLayout {
    /// Parses a layout string. The error names the part at fault.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut layout = Self { text: text.to_owned(), ..Self::default() };
        let parts = || text.split('-').filter(|_| !text.is_empty());
        // `ni` refers to pointer specifications wherever they stand, so it goes last.
        for part in parts().filter(|part| !part.starts_with("ni")).chain(parts().filter(|part| part.starts_with("ni")))
        {
            layout.apply(part).map_err(|cause| format!("in the data layout, '{part}': {cause}"))?;
        }
        Ok(layout)
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn has_non_integral_pointers(&self) -> bool {
        self.pointers.iter().any(|spec| spec.non_integral)
    }

    #[inline]
    pub fn pointer(&self, address_space: u32) -> &PointerSpec {
        self.pointers.iter().find(|spec| spec.address_space == address_space).unwrap_or(&self.pointers[0])
    }

    pub fn is_native_width(&self, width: u32) -> bool {
        self.native_widths.contains(&width)
    }

    fn apply(&mut self, part: &str) -> Parsed<()> {
        let mut characters = part.chars();
        let letter = characters.next().ok_or("a specification is empty")?;
        let rest = characters.as_str();
        let fields: Vec<&str> = rest.split(':').collect();
        match (letter, fields.as_slice()) {
            ('e' | 'E', [""]) => self.big_endian = letter == 'E',
            ('v', ["e"]) => self.aligns_vectors_as_elements = true,
            ('S', [bits]) => self.stack_align = Some(alignment(bits)?),
            ('P', [space]) => self.program_address_space = address_space(space)?,
            ('A', [space]) => self.alloca_address_space = address_space(space)?,
            ('G', [space]) => self.global_address_space = address_space(space)?,
            ('F', [kind]) if kind.starts_with(['i', 'n']) => {
                self.function_pointers_follow_function = kind.starts_with('n');
                self.function_pointer_align = Some(alignment(&kind[1..])?);
            }
            ('m', ["", "e" | "l" | "o" | "m" | "x" | "w" | "a"]) | ('s', _) => {}
            ('n', ["i", spaces @ ..]) if !spaces.is_empty() => {
                for space in spaces {
                    let address_space = address_space(space)?;
                    self.set_pointer(PointerSpec {
                        address_space,
                        non_integral: true,
                        ..*self.pointer(address_space)
                    })?;
                }
            }
            ('n', widths) => self.native_widths = widths.iter().map(|width| size(width)).collect::<Parsed<_>>()?,
            ('a', ["" | "0", abi, preferred @ ..]) if preferred.len() < 2 => {
                let (abi, preferred) = alignments(if *abi == "0" { "8" } else { abi }, preferred.first())?;
                self.aggregate = ScalarSpec { bits: 0, abi, preferred };
            }
            ('i' | 'f' | 'v', [bits, abi, preferred @ ..]) if preferred.len() < 2 => {
                let (bits, (abi, preferred)) = (size(bits)?, alignments(abi, preferred.first())?);
                let specs = match letter {
                    'i' if bits == 8 && abi != Align::ONE => return Err("i8 must be aligned to 8 bits"),
                    'i' => &mut self.ints,
                    'f' => &mut self.floats,
                    _ => &mut self.vectors,
                };
                specs.retain(|spec| spec.bits != bits);
                specs.insert(specs.partition_point(|spec| spec.bits < bits), ScalarSpec { bits, abi, preferred });
            }
            ('p', [head, bits, abi, more @ ..]) if more.len() < 3 => {
                let space = head.trim_start_matches(['u', 'e', 'z', 'o']);
                let flags = &head[..head.len() - space.len()];
                if flags.contains('o') {
                    return Err("Sloyd needs a null pointer whose bits are zero");
                }
                let non_integral = flags.contains(['u', 'e']);
                let space = space.split_once('(').map_or(space, |(number, _name)| number);
                let address_space = if space.is_empty() { 0 } else { address_space(space)? };
                let (bits, (abi, preferred)) = (size(bits)?, alignments(abi, more.first())?);
                let index_bits = more.get(1).map_or(Ok(bits), |bits| size(bits))?;
                if index_bits > bits {
                    return Err("the index is wider than the pointer");
                }
                self.set_pointer(PointerSpec { address_space, bits, index_bits, abi, preferred, non_integral })?;
            }
            _ => return Err("unknown or malformed specification"),
        }
        Ok(())
    }

    fn set_pointer(&mut self, spec: PointerSpec) -> Parsed<()> {
        if spec.address_space == 0 && spec.non_integral {
            return Err("address space 0 cannot be non-integral");
        }
        match self.pointers.iter_mut().find(|known| known.address_space == spec.address_space) {
            Some(known) => *known = spec,
            None => self.pointers.push(spec),
        }
        Ok(())
    }
}

fn address_space(text: &str) -> Parsed<u32> {
    text.parse()
        .ok()
        .filter(|&space| space <= Type::MAX_ADDRESS_SPACE)
        .ok_or("an address space must be a 24-bit number")
}

fn size(text: &str) -> Parsed<u32> {
    text.parse()
        .ok()
        .filter(|bits| (1..=Type::MAX_INT_WIDTH).contains(bits))
        .ok_or("a size must be from 1 to 2^23 bits")
}

fn alignment(text: &str) -> Parsed<Align> {
    let bits: u16 = text.parse().map_err(|_| "an alignment must be a 16-bit number")?;
    Align::new(u64::from(bits / 8))
        .filter(|_| bits.is_multiple_of(8))
        .ok_or("an alignment must be 8 times a power of two")
}

fn alignments(abi: &str, preferred: Option<&&str>) -> Parsed<(Align, Align)> {
    let abi = alignment(abi)?;
    let preferred = preferred.map_or(Ok(abi), |text| alignment(text))?;
    if preferred < abi { Err("the preferred alignment is below the ABI's") } else { Ok((abi, preferred)) }
}

//! Short decimal numbers, all digits at once in one word. A loop over digits ends where the processor cannot foresee.

const EACH_BYTE: u64 = u64::from_ne_bytes([1; 8]);
const ZEROS: u64 = b'0' as u64 * EACH_BYTE;

/// The end and the value of one to seven digits at `at`, if eight bytes are left there.
#[inline(always)]
pub(crate) fn short_number(source: &[u8], at: usize) -> Option<(usize, u32)> {
    let digits = u64::from_le_bytes(*source.get(at..at + 8)?.first_chunk()?) ^ ZEROS;
    // A byte above nine gets its top bit. A carry only disturbs the bytes after such a one.
    let others = (digits | digits.wrapping_add((0x80 - 10) * EACH_BYTE)) & (0x80 * EACH_BYTE);
    let length = Some(others.trailing_zeros() / 8).filter(|length| (1..8).contains(length))?;
    let join = |parts: u64, bits: u32, base: u64| parts.wrapping_mul(base << bits | 1) >> bits;
    let pairs = join(digits << (64 - 8 * length), 8, 10) & 0x00ff_00ff_00ff_00ff;
    let halves = join(pairs, 16, 100) & 0x0000_ffff_0000_ffff;
    Some((at + length as usize, join(halves, 32, 10_000) as u32))
}

/// The first number that [`spell`] cannot take.
pub(crate) const SPELLED_BELOW: u64 = 100_000_000;

/// The digits of a number, and how many there are.
#[inline(always)]
pub(crate) fn spell(number: u64) -> ([u8; 8], usize) {
    let triple = |part: u64| u64::from(TRIPLES[(part % 1000) as usize]);
    let digits = if number < 1000 {
        triple(number) << 40
    } else {
        triple(number) << 40 | triple(number / 1000) << 16 | triple(number / 1_000_000) >> 8
    };
    let leading_zeros = (digits | 1 << 56).trailing_zeros() / 8;
    (((digits | ZEROS) >> (8 * leading_zeros)).to_le_bytes(), 8 - leading_zeros as usize)
}

/// The three digits of each number below a thousand, a byte each, the hundreds lowest.
static TRIPLES: [u32; 1000] = {
    let (mut table, mut number) = ([0; 1000], 0);
    while number < 1000 {
        table[number as usize] = (number / 100) | (number / 10 % 10) << 8 | (number % 10) << 16;
        number += 1;
    }
    table
};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agree_with_the_standard_library() {
        for number in (0..20_000).chain((0..SPELLED_BELOW).step_by(9_973)).chain([9_999_999, SPELLED_BELOW - 1]) {
            let (text, (digits, length)) = (number.to_string(), spell(number));
            assert_eq!(&digits[..length], text.as_bytes());
            for after in [b'/', b':', b',', 0, 0xff] {
                let found = short_number(&[b"%", text.as_bytes(), &[after], b"1234567"].concat(), 1);
                assert_eq!(found, (length < 8).then_some((1 + length, number as u32)));
            }
        }
        assert_eq!(short_number(b"x1234567", 0), None);
    }
}

//! Checks `Int` against the host's integers, which share no code with it.

use super::Int;

/// Boundary values of a width, each with its unsigned and signed reading.
fn samples(width: u32) -> Vec<(Int, u128, i128)> {
    let half = 1u128 << (width - 1);
    let patterns = [0, 1, 2, 7, half - 1, half, half + 1, u128::MAX, u128::MAX - 1, u128::MAX / 3, 0xfedc_ba98 << 40];
    let read = |pattern: u128| {
        let aligned = pattern << (128 - width);
        (Int::from_u128(width, pattern), aligned >> (128 - width), aligned as i128 >> (128 - width))
    };
    patterns.map(read).into()
}

const WIDTHS: [u32; 9] = [1, 2, 8, 33, 63, 64, 65, 127, 128];

#[test]
fn binary_operations_agree_with_the_host() {
    for width in WIDTHS {
        let int = |value: u128| Int::from_u128(width, value);
        let too_big = |value: Option<u128>| value.is_none_or(|value| int(value).low_u128() != value);
        let out_of_range = |value: Option<i128>| value.is_none_or(|v| v << (128 - width) >> (128 - width) != v);
        for (a, ua, sa) in samples(width) {
            for (b, ub, sb) in samples(width) {
                assert_eq!(a.uadd_overflow(&b), (int(ua.wrapping_add(ub)), too_big(ua.checked_add(ub))));
                assert_eq!(a.usub_overflow(&b), (int(ua.wrapping_sub(ub)), ua < ub));
                assert_eq!(a.umul_overflow(&b), (int(ua.wrapping_mul(ub)), too_big(ua.checked_mul(ub))));
                assert_eq!(a.sadd_overflow(&b).1, out_of_range(sa.checked_add(sb)));
                assert_eq!(a.ssub_overflow(&b).1, out_of_range(sa.checked_sub(sb)));
                assert_eq!(a.smul_overflow(&b).1, out_of_range(sa.checked_mul(sb)));
                assert_eq!((a.cmp_unsigned(&b), a.cmp_signed(&b)), (ua.cmp(&ub), sa.cmp(&sb)));
                assert_eq!(a.usub_sat(&b), int(ua.saturating_sub(ub)));
                if let Some(quotient) = ua.checked_div(ub) {
                    assert_eq!((a.udiv(&b), a.urem(&b)), (int(quotient), int(ua % ub)));
                    assert_eq!(a.sdiv(&b), int(sa.wrapping_div(sb) as u128));
                    assert_eq!(a.srem(&b), int(sa.wrapping_rem(sb) as u128));
                }
            }
        }
    }
}

#[test]
fn unary_operations_agree_with_the_host() {
    for width in WIDTHS {
        let int = |value: u128| Int::from_u128(width, value);
        for (a, unsigned, signed) in samples(width) {
            assert_eq!((a.to_string(), a.to_unsigned_string()), (signed.to_string(), unsigned.to_string()));
            assert_eq!(Int::parse_decimal(width, signed.to_string().as_bytes()).as_ref(), Some(&a));
            assert_eq!((a.to_u64(), a.to_i64()), (unsigned.try_into().ok(), signed.try_into().ok()));
            assert_eq!(a.sext(200).low_u128(), signed as u128);
            assert_eq!(a.leading_zeros(), unsigned.leading_zeros() - (128 - width));
            assert_eq!(a.trailing_zeros(), unsigned.trailing_zeros().min(width));
            assert_eq!(a.reverse_bits(), int(unsigned.reverse_bits() >> (128 - width)));
            assert_eq!(a.is_signed_min(), a == Int::signed_min(width));
            assert_eq!(a.is_signed_max(), a == Int::signed_max(width));
            for amount in 0..128 {
                assert_eq!(a.shl(amount), int(unsigned << amount));
                assert_eq!(a.lshr(amount), int(unsigned >> amount));
                assert_eq!(a.ashr(amount), int((signed >> amount) as u128));
            }
        }
    }
}

#[test]
fn parsing_refuses_what_is_not_a_number() {
    for text in ["", "-", "+1", "1_0", "0x1", "--1"] {
        assert_eq!(Int::parse_decimal(128, text.as_bytes()), None, "{text}");
    }
}

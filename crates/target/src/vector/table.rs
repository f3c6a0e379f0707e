//! What an operation on one register costs. A new processor is a column.

/// The processor has nothing better than to do it lane by lane.
pub(super) const NO: u8 = 0;

/// The scalar cost, and for each instruction set those with lanes of 8, 16, 32 and 64 bits.
pub(super) type IntegerRow = (u8, [[u8; 4]; 5]);
/// The scalar cost, and for each instruction set those with lanes of `float` and `double`.
pub(super) type FloatRow = (u8, [[u8; 2]; 5]);

macro_rules! rows {
    ($kind:ty: $($name:ident $scalar:literal $([$($cost:expr),*])*;)*) => {
        $(pub(super) const $name: $kind = ($scalar, [$([$($cost),*]),*]);)*
    };
}

rows! { IntegerRow:
    //                 scalar SSE2             SSE4.2           AVX2            AVX-512         NEON
    SIMPLE              1 [ 1,  1,  1,  1] [ 1,  1,  1,  1] [ 1,  1,  1,  1] [ 1,  1,  1,  1] [1, 1, 1,  1];
    MULTIPLY            2 [ 8,  1,  6,  8] [ 6,  1,  3,  8] [ 6,  1,  3,  8] [ 5,  1,  3,  4] [1, 1, 2, NO];
    WIDENING_MULTIPLY   2 [ 8,  1,  1,  1] [ 6,  1,  1,  1] [ 6,  1,  1,  1] [ 5,  1,  1,  1] [1, 1, 1,  1];
    DIVIDE             12 [NO, NO, NO, NO] [NO, NO, NO, NO] [NO, NO, NO, NO] [NO, NO, NO, NO] [NO, NO, NO, NO];
    DIVIDE_BY_CONSTANT  4 [10,  4, 10, NO] [10,  4,  8, NO] [10,  4,  8, NO] [ 8,  4,  7, NO] [5, 5, 5, NO];
    SHIFT_ALL           1 [ 2,  1,  1,  1] [ 2,  1,  1,  1] [ 2,  1,  1,  1] [ 2,  1,  1,  1] [1, 1, 1,  1];
    ASHR_ALL            1 [ 4,  1,  1,  4] [ 4,  1,  1,  3] [ 4,  1,  1,  3] [ 3,  1,  1,  1] [1, 1, 1,  1];
    SHL_EACH            2 [22, 14,  9,  4] [11, 12,  5,  4] [10,  7,  1,  1] [ 8,  1,  1,  1] [1, 1, 1,  1];
    LSHR_EACH           2 [22, 22, 14,  4] [12, 14, 12,  4] [11,  7,  1,  1] [ 8,  1,  1,  1] [2, 2, 2,  2];
    ASHR_EACH           2 [40, 22, 14, 10] [24, 14, 12, 10] [24,  7,  1,  4] [12,  1,  1,  1] [2, 2, 2,  2];
    ROTATE              1 [ 5,  3,  3,  3] [ 5,  3,  3,  3] [ 5,  3,  3,  3] [ 3,  3,  1,  1] [2, 2, 2,  2];
    EQUAL               1 [ 1,  1,  1,  3] [ 1,  1,  1,  1] [ 1,  1,  1,  1] [ 1,  1,  1,  1] [1, 1, 1,  1];
    SIGNED_ORDER        1 [ 1,  1,  1,  8] [ 1,  1,  1,  2] [ 1,  1,  1,  2] [ 1,  1,  1,  1] [1, 1, 1,  1];
    UNSIGNED_ORDER      1 [ 2,  2,  2,  8] [ 2,  2,  2,  3] [ 2,  2,  2,  3] [ 1,  1,  1,  1] [1, 1, 1,  1];
    SELECT              1 [ 3,  3,  3,  3] [ 1,  1,  1,  1] [ 2,  2,  2,  2] [ 1,  1,  1,  1] [1, 1, 1,  1];
    SIGNED_MIN_MAX      2 [ 4,  1,  4, 11] [ 1,  1,  1,  3] [ 1,  1,  1,  3] [ 1,  1,  1,  1] [1, 1, 1,  2];
    UNSIGNED_MIN_MAX    2 [ 1,  2,  6, 11] [ 1,  1,  1,  5] [ 1,  1,  1,  5] [ 1,  1,  1,  1] [1, 1, 1,  2];
    ABS                 2 [ 2,  2,  3,  4] [ 1,  1,  1,  3] [ 1,  1,  1,  3] [ 1,  1,  1,  1] [1, 1, 1,  1];
    UNSIGNED_SATURATE   3 [ 1,  1,  5, 10] [ 1,  1,  3,  5] [ 1,  1,  3,  5] [ 1,  1,  3,  3] [1, 1, 1,  1];
    SIGNED_SATURATE     5 [ 1,  1, 10, 18] [ 1,  1,  7,  9] [ 1,  1,  7,  9] [ 1,  1,  6,  6] [1, 1, 1,  1];
    COUNT_ONES          4 [10, 13, 16, 12] [ 6,  9, 12,  8] [ 6,  9, 12,  8] [ 6,  9, 12,  8] [1, 2, 3,  4];
    COUNT_ZEROS         2 [20, 22, 26, 24] [ 9, 14, 19, 24] [ 9, 14, 19, 24] [ 9,  6,  1,  1] [3, 4, 4, 12];
    SWAP_BYTES          1 [ 1,  3,  7,  9] [ 1,  1,  1,  1] [ 1,  1,  1,  1] [ 1,  1,  1,  1] [1, 1, 1,  1];
    REVERSE_BITS       12 [15, 18, 22, 24] [ 6,  7,  7,  7] [ 6,  7,  7,  7] [ 6,  7,  7,  7] [1, 2, 2,  2];
    // Between integers with these lanes, and floats.
    CONVERT_SIGNED      2 [ 1,  1,  1, NO] [ 1,  1,  1, NO] [ 1,  1,  1, NO] [ 1,  1,  1,  1] [1, 1, 1,  1];
    CONVERT_UNSIGNED    2 [ 1,  1,  6, NO] [ 1,  1,  5, NO] [ 1,  1,  5, NO] [ 1,  1,  1,  1] [1, 1, 1,  1];
    // Moving one lane between a vector and an integer register.
    EXTRACT             0 [ 3,  2,  2,  2] [ 2,  2,  2,  2] [ 2,  2,  2,  2] [ 2,  2,  2,  2] [1, 1, 1,  1];
    INSERT              0 [ 3,  1,  2,  2] [ 1,  1,  1,  1] [ 1,  1,  1,  1] [ 1,  1,  1,  1] [2, 2, 2,  2];
    MASKED_LOAD         1 [NO, NO, NO, NO] [NO, NO, NO, NO] [NO, NO,  2,  2] [ 1,  1,  1,  1] [NO, NO, NO, NO];
    MASKED_STORE        1 [NO, NO, NO, NO] [NO, NO, NO, NO] [NO, NO,  4,  4] [ 1,  1,  1,  1] [NO, NO, NO, NO];
    // For each lane.
    GATHER              1 [NO, NO, NO, NO] [NO, NO, NO, NO] [NO, NO, NO, NO] [NO, NO,  2,  2] [NO, NO, NO, NO];
    SCATTER             1 [NO, NO, NO, NO] [NO, NO, NO, NO] [NO, NO, NO, NO] [NO, NO,  3,  3] [NO, NO, NO, NO];
}

rows! { FloatRow:
    //            scalar SSE2    SSE4.2   AVX2     AVX-512  NEON
    FLOAT_SIMPLE   1 [ 1,  1] [ 1,  1] [ 1,  1] [ 1,  1] [ 1,  1];
    FLOAT_SELECT   2 [ 3,  3] [ 1,  1] [ 2,  2] [ 1,  1] [ 1,  1];
    FLOAT_DIVIDE   9 [ 9, 12] [ 9, 12] [15, 24] [15, 24] [18, 24];
    SQUARE_ROOT   10 [10, 15] [10, 15] [18, 30] [18, 30] [18, 28];
    ROUND          3 [NO, NO] [ 2,  2] [ 2,  2] [ 2,  2] [ 1,  1];
    ROUND_AWAY     6 [NO, NO] [ 5,  5] [ 5,  5] [ 4,  4] [ 1,  1];
    COPY_SIGN      3 [ 3,  3] [ 3,  3] [ 3,  3] [ 1,  1] [ 1,  1];
    MIN_NUMBER     4 [ 5,  5] [ 3,  3] [ 4,  4] [ 3,  3] [ 1,  1];
    MINIMUM        9 [14, 14] [ 8,  8] [ 8,  8] [ 7,  7] [ 1,  1];
}

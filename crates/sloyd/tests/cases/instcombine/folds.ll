; passes: instcombine
; Folds of no fixed shape.
target datalayout = "n8:16:32:64"

define i32 @unwanted_bits_drop_flags(i32 %x, i32 %y) {
  %high = or i32 %x, 4096
  %sum = add nuw i32 %high, %y
  %r = and i32 %sum, 127
  ret i32 %r
}

define i16 @narrowed(i16 %a, i16 %b) {
  %x = zext i16 %a to i64
  %y = sext i16 %b to i64
  %product = mul i64 %x, %y
  %mixed = xor i64 %product, %x
  %r = trunc i64 %mixed to i16
  ret i16 %r
}

define i32 @negated(i32 %a, i32 %b, i32 %c) {
  %d = sub i32 %a, %b
  %scaled = shl i32 %d, 3
  %r = sub i32 %c, %scaled
  ret i32 %r
}

define i1 @range(i8 %c) {
  %low = icmp uge i8 %c, 48
  %high = icmp ule i8 %c, 57
  %r = select i1 %low, i1 %high, i1 false
  ret i1 %r
}

define i1 @masks(i32 %x) {
  %a = and i32 %x, 6
  %b = and i32 %x, 64
  %first = icmp eq i32 %a, 2
  %second = icmp ne i32 %b, 0
  %r = and i1 %first, %second
  ret i1 %r
}

define i16 @byte_swap(i32 %x) {
  %down = lshr i32 %x, 8
  %low = and i32 %down, 255
  %up = shl i32 %x, 8
  %both = or i32 %low, %up
  %r = trunc i32 %both to i16
  ret i16 %r
}

define i1 @overflow_only(i8 %x) {
  %pair = call { i8, i1 } @llvm.smul.with.overflow.i8(i8 %x, i8 -5)
  %r = extractvalue { i8, i1 } %pair, 1
  ret i1 %r
}

define i1 @converted(i16 %x) {
  %f = sitofp i16 %x to float
  %r = fcmp oge float %f, -2.5
  ret i1 %r
}

; Only the outer product may be regrouped.
define float @needs_both_licences(float %x) {
  %a = fmul float %x, 3.0
  %r = fmul reassoc float %a, 5.0
  ret float %r
}

define float @regrouped(float %x) {
  %a = fmul reassoc float %x, 3.0
  %r = fmul reassoc float %a, 5.0
  ret float %r
}

define i32 @frozen(i32 %x) {
  %sum = add nsw i32 %x, 9
  %r = freeze i32 %sum
  ret i32 %r
}

define i64 @extension_of_a_mask(i8 %x) {
  %nibble = and i8 %x, 15
  %wide = zext i8 %nibble to i64
  ret i64 %wide
}

define i64 @extension_of_a_sum_that_may_carry(ptr %p) {
  %byte = load i8, ptr %p
  %sum = add i8 %byte, 1
  %wide = zext i8 %sum to i64
  ret i64 %wide
}

define i32 @one_product_for_quotient_and_remainder(i32 %x) {
  %quotient = udiv i32 %x, 100
  %remainder = urem i32 %x, 100
  %both = xor i32 %quotient, %remainder
  ret i32 %both
}

define void @invariant_shuffle(ptr %p, ptr %end, <4 x i32> %factor) {
entry:
  br label %loop
loop:
  %at = phi ptr [ %p, %entry ], [ %next, %loop ]
  %old = load <4 x i32>, ptr %at
  %new = mul <4 x i32> %old, %factor
  store <4 x i32> %new, ptr %at
  %next = getelementptr i8, ptr %at, i64 16
  %again = icmp ne ptr %next, %end
  br i1 %again, label %loop, label %done
done:
  ret void
}

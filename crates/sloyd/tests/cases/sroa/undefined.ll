; passes: sroa
; The address is well defined even if the condition is undef, and so must the branch be.
define i32 @same_address_twice(i1 %condition) {
  %slot = alloca [2 x i32]
  %first = getelementptr i8, ptr %slot, i64 0
  %address = select i1 %condition, ptr %slot, ptr %first
  store i32 1, ptr %address
  %value = load i32, ptr %slot
  ret i32 %value
}

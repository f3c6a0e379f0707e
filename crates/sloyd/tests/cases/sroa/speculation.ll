; passes: sroa
define i16 @one_side_may_trap(i1 %c, ptr %p) {
  %limit = alloca [2 x i16]
  store <2 x i16> <i16 3, i16 9>, ptr %limit
  %chosen = select i1 %c, ptr %p, ptr %limit
  %second = getelementptr i8, ptr %chosen, i64 2
  %v = load i16, ptr %second
  ret i16 %v
}

define i64 @optional_result(ptr %result, i64 %x) {
  %spare = alloca i64
  store i64 0, ptr %spare
  %is_absent = icmp eq ptr %result, null
  %chosen = select i1 %is_absent, ptr %spare, ptr %result
  store i64 %x, ptr %chosen
  %v = load i64, ptr %spare
  ret i64 %v
}

define void @address_is_stored(i1 %c, ptr %p) {
  %slot = alloca ptr
  %chosen = select i1 %c, ptr %slot, ptr %p
  store ptr %chosen, ptr %chosen
  ret void
}

define i8 @alloca_stays_in_the_entry(i1 %c, ptr %p) {
  %slot = alloca i8
  %chosen = select i1 %c, ptr %slot, ptr %p
  %v = load i8, ptr %chosen
  %later = alloca i8
  store ptr %later, ptr %p
  ret i8 %v
}

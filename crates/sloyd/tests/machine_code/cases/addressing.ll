; A chain of getelementptr, a load and its user become one instruction.
define i32 @field(ptr %base, i64 %index, i32 %sum) {
  %next = add i64 %index, 3
  %element = getelementptr i32, ptr %base, i64 %next
  %loaded = load i32, ptr %element
  %result = add i32 %sum, %loaded
  ret i32 %result
}

define void @in_place(ptr %place, i64 %amount) {
  %old = load i64, ptr %place
  %new = sub i64 %old, %amount
  store i64 %new, ptr %place
  ret void
}

; The store may change what was loaded.
define i32 @not_past_a_store(ptr %from, ptr %to, i32 %sum) {
  %loaded = load i32, ptr %from
  store i32 0, ptr %to
  %result = xor i32 %sum, %loaded
  ret i32 %result
}

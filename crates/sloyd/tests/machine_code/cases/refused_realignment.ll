declare void @use(ptr)

define void @f(i64 %length) "stackrealign" {
  %bytes = alloca i8, i64 %length
  call void @use(ptr %bytes)
  ret void
}

; passes: globalopt
; Other code may write it.
@limit = internal global i32 9

define i32 @f() {
  call void @keep(ptr @limit)
  %v = load i32, ptr @limit
  ret i32 %v
}

declare void @keep(ptr)

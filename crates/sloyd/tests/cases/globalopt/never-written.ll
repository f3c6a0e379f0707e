; passes: globalopt
; The variable is a constant.
@limit = internal global i32 9

define i32 @f() {
  %v = load i32, ptr @limit
  ret i32 %v
}

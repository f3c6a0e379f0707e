; passes: licm
; Every iteration stores the same, first of all.
define void @f(ptr %p) {
entry:
  br label %loop

loop:
  store i32 1, ptr %p
  call void @may_throw()
  br label %loop
}

declare void @may_throw() memory(none)

; passes: tailcallelim<recursion-only>
; The inner call compares the address of its variable with that of the outer one.
define i1 @f(i64 %p, i1 %d) {
e:
  %a = alloca i32
  %x = ptrtoaddr ptr %a to i64
  br i1 %d, label %r, label %t

r:
  %c = icmp eq i64 %x, %p
  ret i1 %c

t:
  %v = call i1 @f(i64 %x, i1 true)
  ret i1 %v
}

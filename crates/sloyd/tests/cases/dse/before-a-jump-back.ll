; passes: dse
; After the second return the slot is read, though no edge shows it.
define i32 @f(ptr %buffer) {
  %slot = alloca i32
  store i32 0, ptr %slot
  %r = call i32 @llvm.eh.sjlj.setjmp(ptr %buffer)
  %first = icmp eq i32 %r, 0
  br i1 %first, label %go, label %back

go:
  store i32 1, ptr %slot
  call void @anything() nounwind
  ret i32 0

back:
  %v = load i32, ptr %slot
  ret i32 %v
}

declare void @anything()

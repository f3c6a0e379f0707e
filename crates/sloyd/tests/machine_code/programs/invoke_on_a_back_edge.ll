; The result of the invoke has an illegal type, and goes straight to a phi of its own block.
; prints: 1000
@format = constant [3 x i8] c"%d\00"
declare i32 @printf(ptr, ...)
declare void @exit(i32)
declare i32 @__gcc_personality_v0(...)

define i24 @step(i24 %count) noinline {
  %is_done = icmp eq i24 %count, 1000
  br i1 %is_done, label %done, label %more
done:
  %wide = zext i24 %count to i32
  call i32 (ptr, ...) @printf(ptr @format, i32 %wide)
  call void @exit(i32 0)
  unreachable
more:
  %next = mul i24 %count, 10
  ret i24 %next
}

define i32 @main() personality ptr @__gcc_personality_v0 {
entry:
  br label %loop
loop:
  %count = phi i24 [ 1, %entry ], [ %next, %loop ]
  %next = invoke i24 @step(i24 %count) to label %loop unwind label %pad
pad:
  %exception = landingpad { ptr, i32 } cleanup
  ret i32 1
}

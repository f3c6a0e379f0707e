; passes: licm
; If the integer is never stored, the slot holds floats, which a store after the loop would undo.
define float @unused_type(i1 %as_integer, i64 %index, i32 %count) {
entry:
  %slot = alloca [4 x i32]
  %element = getelementptr float, ptr %slot, i64 %index
  br label %loop

loop:
  %round = phi i32 [ 0, %entry ], [ %next, %latch ]
  br i1 %as_integer, label %integer, label %float

integer:
  store i32 %round, ptr %slot, !tbaa !0
  br label %latch

float:
  store float 1.0, ptr %element, !tbaa !1
  br label %latch

latch:
  %next = add i32 %round, 1
  %again = icmp ult i32 %next, %count
  br i1 %again, label %loop, label %done

done:
  %result = load float, ptr %slot
  ret float %result
}

; The cycle with two entries may never end, and then nothing is divided.
define void @after_a_cycle(i1 %side, i1 %stays, i1 %again, i32 %divisor, ptr %out) {
entry:
  br label %loop

loop:
  br i1 %side, label %left, label %right

left:
  br label %right

right:
  br i1 %stays, label %left, label %latch

latch:
  %quotient = udiv i32 1, %divisor
  store atomic i32 %quotient, ptr %out monotonic, align 4
  br i1 %again, label %loop, label %done

done:
  ret void
}

; What never changes can still be freed.
define i32 @before_release(ptr %start) {
entry:
  br label %loop

loop:
  %node = phi ptr [ %start, %entry ], [ %next, %loop ]
  %value = load i32, ptr %node, !invariant.load !5
  %next = call ptr @release(ptr %node)
  %is_last = icmp eq ptr %next, null
  br i1 %is_last, label %done, label %loop

done:
  ret i32 %value
}

declare ptr @release(ptr)

!0 = !{!2, !2, i64 0}
!1 = !{!3, !3, i64 0}
!2 = !{!"int", !4, i64 0}
!3 = !{!"float", !4, i64 0}
!4 = !{!"root"}
!5 = !{}

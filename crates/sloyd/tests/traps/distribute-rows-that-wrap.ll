; A row is the trip count times 2^60 bytes long, which is zero. So all rows are the same, and the load must stay by its store.
; passes: loop-distribute
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

@rows = global [64 x i32] zeroinitializer
@seen = global [64 x i32] zeroinitializer
@zeros = global [4096 x i32] zeroinitializer

define void @fill(i64 %n) noinline {
entry:
  %length = shl i64 %n, 60
  br label %outer
outer:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %offset = mul i64 %i, %length
  %row = getelementptr i8, ptr @rows, i64 %offset
  br label %inner
inner:
  %j = phi i64 [ 0, %outer ], [ %j.next, %inner ]
  %cell = getelementptr i32, ptr %row, i64 %j
  %near = getelementptr [64 x i32], ptr @zeros, i64 %j, i64 %i
  %far = getelementptr i32, ptr %near, i64 16
  %a = load i32, ptr %near
  %b = load i32, ptr %far
  %number = trunc i64 %i to i32
  %partial = add i32 %number, %a
  %sum = add i32 %partial, %b
  store i32 %sum, ptr %cell
  %again = load i32, ptr %cell
  %record = getelementptr i32, ptr @seen, i64 %i
  store i32 %again, ptr %record
  %j.next = add i64 %j, 1
  %is_last_cell = icmp eq i64 %j.next, %n
  br i1 %is_last_cell, label %latch, label %inner
latch:
  %i.next = add i64 %i, 1
  %is_last_row = icmp eq i64 %i.next, 8
  br i1 %is_last_row, label %exit, label %outer, !llvm.loop !0
exit:
  ret void
}

define i32 @main() {
  call void @fill(i64 16)
  %third = load i32, ptr getelementptr (i32, ptr @seen, i64 2)
  %status = sub i32 %third, 2
  ret i32 %status
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.distribute.enable", i1 true}

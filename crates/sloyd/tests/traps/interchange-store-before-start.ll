; The store before the inner loop writes the phi's next value, but it is what the phi starts from, and cannot move inside.
; passes: loop-interchange
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

@grid = global [64 x [64 x i32]] zeroinitializer
@starts = global [64 x i32] zeroinitializer

define i32 @main() {
entry:
  br label %outer
outer:
  %column = phi i64 [ 0, %entry ], [ %column.next, %latch ]
  %cell = getelementptr i32, ptr @starts, i64 %column
  store i32 7, ptr %cell
  %start = load i32, ptr %cell
  br label %inner
inner:
  %row = phi i64 [ 0, %outer ], [ %row.next, %inner ]
  %value = phi i32 [ %start, %outer ], [ 7, %inner ]
  %at = getelementptr [64 x i32], ptr @grid, i64 %row, i64 %column
  store i32 %value, ptr %at
  %row.next = add i64 %row, 1
  %is_last_row = icmp eq i64 %row.next, 64
  br i1 %is_last_row, label %latch, label %inner
latch:
  %column.next = add i64 %column, 1
  %is_last_column = icmp eq i64 %column.next, 64
  br i1 %is_last_column, label %exit, label %outer
exit:
  %first = load i32, ptr @grid
  %status = sub i32 %first, 7
  ret i32 %status
}

; The limit is poison, and the loop leaves before it tests it. So the limit's own bounds say nothing of the counter.
; passes: constraint-elimination
@start = global i8 255

define i32 @count(i8 %start, i1 %again) noinline {
entry:
  %first = add nuw i8 %start, 1
  br label %outer
outer:
  %limit = phi i8 [ %first, %entry ], [ %limit.next, %outer.latch ]
  br label %inner
inner:
  %i = phi i8 [ %start, %outer ], [ %i.next, %inner.latch ]
  %is_top = icmp eq i8 %i, 255
  br i1 %is_top, label %top, label %inner.latch
inner.latch:
  %i.next = add i8 %i, 1
  %more = icmp ult i8 %i.next, %limit
  br i1 %more, label %inner, label %outer.latch
outer.latch:
  %limit.next = add nuw i8 %limit, 1
  br i1 %again, label %outer, label %end
top:
  ret i32 0
end:
  ret i32 1
}

define i32 @main() {
  %start = load volatile i8, ptr @start
  %status = call i32 @count(i8 %start, i1 false)
  ret i32 %status
}

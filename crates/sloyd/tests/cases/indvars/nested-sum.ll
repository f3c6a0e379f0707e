; passes: indvars,loop-deletion
; The inner sum takes a new counter in the outer loop, which then has a closed form too.
define i32 @f(i32 noundef %n) {
entry:
  br label %outer

outer:
  %i = phi i32 [ 0, %entry ], [ %i.next, %latch ]
  %total = phi i32 [ 0, %entry ], [ %sum.next, %latch ]
  br label %inner

inner:
  %j = phi i32 [ 0, %outer ], [ %j.next, %inner ]
  %sum = phi i32 [ %total, %outer ], [ %sum.next, %inner ]
  %sum.next = add i32 %sum, %i
  %j.next = add i32 %j, 1
  %more = icmp ne i32 %j.next, %n
  br i1 %more, label %inner, label %latch

latch:
  %i.next = add i32 %i, 1
  %again = icmp ne i32 %i.next, 10
  br i1 %again, label %outer, label %exit

exit:
  ret i32 %sum.next
}

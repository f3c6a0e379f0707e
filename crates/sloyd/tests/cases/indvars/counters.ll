; passes: indvars
target datalayout = "n32:64"

define void @widened_and_counted_to_a_limit(ptr %p, i32 %n) {
entry:
  %any = icmp sgt i32 %n, 0
  br i1 %any, label %loop, label %done
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %wide = sext i32 %i to i64
  %at = getelementptr i8, ptr %p, i64 %wide
  store i8 0, ptr %at
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define i32 @exit_value() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %total = phi i32 [ 5, %entry ], [ %more.total, %loop ]
  %more.total = add i32 %total, 3
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 10
  br i1 %more, label %loop, label %done
done:
  ret i32 %more.total
}

; With %n zero the result is 7, even if %step is poison.
define i32 @step_that_may_never_be_taken(i32 %n, i32 %step) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %total = phi i32 [ 7, %entry ], [ %more.total, %loop ]
  %more.total = add i32 %total, %step
  %next = add i32 %i, 1
  %more = icmp ne i32 %i, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %total
}

define i32 @unused_invariant_sinks_but_no_alloca(ptr %p, i32 %x, i64 %n) {
entry:
  %buffer = alloca i32, i64 %n
  %square = mul i32 %x, %x
  br label %loop
loop:
  %more = load volatile i1, ptr %p
  br i1 %more, label %loop, label %done
done:
  store volatile i32 %square, ptr %buffer
  ret i32 0
}

; passes: instsimplify
declare void @use(i1)

define void @never_null(ptr nonnull %data, i1 %is_empty, i1 %again, i64 %step) {
entry:
  br i1 %is_empty, label %before, label %filled
filled:
  br label %before
before:
  %start = phi ptr [ inttoptr (i64 1 to ptr), %entry ], [ %data, %filled ]
  br label %loop
loop:
  %at = phi ptr [ %start, %before ], [ %next, %loop ]
  %is_null = icmp eq ptr %at, null
  call void @use(i1 %is_null)
  %next = getelementptr inbounds i8, ptr %at, i64 %step
  br i1 %again, label %loop, label %done
done:
  ret void
}

define void @may_wrap_to_null(ptr nonnull %start, i1 %again, i64 %step) {
entry:
  br label %loop
loop:
  %at = phi ptr [ %start, %entry ], [ %next, %loop ]
  %is_null = icmp eq ptr %at, null
  call void @use(i1 %is_null)
  %next = getelementptr i8, ptr %at, i64 %step
  br i1 %again, label %loop, label %done
done:
  ret void
}

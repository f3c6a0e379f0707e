; passes: simplifycfg
declare void @f(i32)

define void @common_destination(i1 %a, i1 %b, i32 %x) {
entry:
  br i1 %a, label %common, label %next, !prof !0
next:
  %t = icmp eq i32 %x, 0
  br i1 %t, label %common, label %other
other:
  call void @f(i32 1)
  br label %end
common:
  call void @f(i32 0)
  br label %end
end:
  ret void
}

define void @lone_branch(i1 %a, i1 %b, i32 %x) {
entry:
  br i1 %a, label %common, label %next
next:
  br i1 %b, label %common, label %other
other:
  call void @f(i32 1)
  br label %end
common:
  %v = phi i32 [ 5, %entry ], [ 6, %next ]
  call void @f(i32 %v)
  br label %end
end:
  ret void
}

define void @not_past_a_call(i1 %a, i1 %b, i32 %x) {
entry:
  br i1 %a, label %common, label %next
next:
  call void @f(i32 2)
  %t = icmp eq i32 %x, 0
  br i1 %t, label %common, label %other
other:
  call void @f(i32 1)
  br label %end
common:
  call void @f(i32 0)
  br label %end
end:
  ret void
}

define void @not_a_costly_test(i1 %a, i1 %b, i32 %x) {
entry:
  br i1 %a, label %common, label %next
next:
  %y = mul i32 %x, %x
  %z = add i32 %y, %x
  %t = icmp eq i32 %z, 6
  br i1 %t, label %common, label %other
other:
  call void @f(i32 1)
  br label %end
common:
  call void @f(i32 0)
  br label %end
end:
  ret void
}

define void @not_where_phis_differ(i1 %a, i1 %b, i32 %x) {
entry:
  br i1 %a, label %common, label %next
next:
  %t = icmp eq i32 %x, 0
  br i1 %t, label %common, label %other
other:
  call void @f(i32 1)
  br label %end
common:
  %v = phi i32 [ 5, %entry ], [ 6, %next ]
  call void @f(i32 %v)
  br label %end
end:
  ret void
}

!0 = !{!"branch_weights", i32 1, i32 3}

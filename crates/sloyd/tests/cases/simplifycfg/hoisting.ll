; passes: simplifycfg
declare void @f(i32)

define i32 @identical_arms(i1 %c, ptr %p) {
entry:
  br i1 %c, label %then, label %else
then:
  %a = load i32, ptr %p, !range !0
  %x = add nsw i32 %a, 1
  br label %join
else:
  %b = load i32, ptr %p, !range !1
  %y = add i32 %b, 1
  br label %join
join:
  %r = phi i32 [ %x, %then ], [ %y, %else ]
  ret i32 %r
}

define void @not_only_a_common_start(i1 %c) {
entry:
  br i1 %c, label %then, label %else
then:
  call void @f(i32 0)
  call void @f(i32 1)
  br label %join
else:
  call void @f(i32 0)
  call void @f(i32 2)
  br label %join
join:
  ret void
}

define void @not_nomerge_calls(i1 %c) {
entry:
  br i1 %c, label %then, label %else
then:
  call void @f(i32 0) nomerge
  br label %join
else:
  call void @f(i32 0) nomerge
  br label %join
join:
  ret void
}

define void @identical_branches(i1 %c, i1 %d) {
entry:
  br i1 %c, label %a, label %b
a:
  call void @f(i32 0)
  br i1 %d, label %yes, label %end
b:
  call void @f(i32 0)
  br i1 %d, label %yes, label %end
yes:
  call void @f(i32 1)
  br label %end
end:
  ret void
}

declare i32 @llvm.experimental.deoptimize.i32(...)

define i32 @not_away_from_its_return(i1 %c) {
entry:
  br i1 %c, label %a, label %b
a:
  %x = call i32 (...) @llvm.experimental.deoptimize.i32() [ "deopt"() ]
  ret i32 %x
b:
  %y = call i32 (...) @llvm.experimental.deoptimize.i32() [ "deopt"() ]
  ret i32 %y
}

!0 = !{i32 0, i32 4}
!1 = !{i32 2, i32 9}

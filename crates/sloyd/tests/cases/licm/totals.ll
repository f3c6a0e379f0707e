; passes: licm
define void @promoted(ptr noalias %total, i8 %a, i8 %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %square = mul i8 %a, %a
  %old = load i8, ptr %total
  %new = add i8 %old, %square
  store i8 %new, ptr %total
  %next = add i8 %i, 1
  %again = icmp ult i8 %next, %n
  br i1 %again, label %loop, label %end
end:
  ret void
}

define void @forbidden(ptr noalias %total, i8 %a, i8 %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %square = mul i8 %a, %a
  %old = load i8, ptr %total
  %new = add i8 %old, %square
  store i8 %new, ptr %total
  %next = add i8 %i, 1
  %again = icmp ult i8 %next, %n
  br i1 %again, label %loop, label %end, !llvm.loop !0
end:
  ret void
}

!0 = distinct !{!0, !{!"llvm.licm.disable"}}

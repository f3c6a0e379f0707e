; passes: reg2mem
; The phis read each other's old values, and the result of the invoke exists only on its edge.
declare i32 @g()
declare i32 @personality(...)

define i32 @f(i1 %again) personality ptr @personality {
entry:
  %first = invoke i32 @g() to label %loop unwind label %pad
loop:
  %a = phi i32 [ %first, %entry ], [ %b, %loop ]
  %b = phi i32 [ 0, %entry ], [ %a, %loop ]
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %a
pad:
  %caught = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %caught
}

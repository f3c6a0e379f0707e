; passes: tailcallelim
; With no recursion, the result is %x, whose sign nothing lets go.
define float @sum(i32 %n, float %x) {
entry:
  %is_last = icmp eq i32 %n, 0
  br i1 %is_last, label %end, label %again
end:
  ret float %x
again:
  %fewer = sub i32 %n, 1
  %rest = call float @sum(i32 %fewer, float %x)
  %total = fadd reassoc nsz float %rest, 1.0
  ret float %total
}

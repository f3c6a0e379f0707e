; passes: tailcallelim
; With no recursion, the result is %x, bit for bit: a zero keeps its sign, and a NaN its payload.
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

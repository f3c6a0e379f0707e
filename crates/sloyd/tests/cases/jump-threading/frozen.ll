; passes: jump-threading
declare void @show(i1)
declare void @taken()

; %small is below 10 or poison. If it is poison, @show and the branch must still see one value.
define void @two_users(i1 %way, i8 %x, i8 %y) {
entry:
  br i1 %way, label %narrow, label %join

narrow:
  %small = urem i8 %x, 10
  br label %join

join:
  %p = phi i8 [ %small, %narrow ], [ %y, %entry ]
  %test = icmp ult i8 %p, 10
  %frozen = freeze i1 %test
  call void @show(i1 %frozen)
  br i1 %frozen, label %yes, label %no

yes:
  call void @taken()
  ret void

no:
  ret void
}

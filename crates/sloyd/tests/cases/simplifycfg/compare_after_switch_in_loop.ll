; A comparison after a switch becomes no case if its phi takes it on a back edge, and not from its own block.
; passes: simplifycfg
declare i1 @go_on(i1)

define void @taken_round_the_loop(i32 %key) {
entry:
  switch i32 %key, label %other [ i32 1, label %done
                                  i32 5, label %done ]
other:
  %is.nine = icmp eq i32 %key, 9
  br label %loop
loop:
  %flag = phi i1 [ false, %other ], [ %is.nine, %loop ]
  %again = call i1 @go_on(i1 %flag)
  br i1 %again, label %loop, label %done
done:
  ret void
}

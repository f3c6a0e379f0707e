; passes: scalarizer
define <2 x i32> @f(<2 x i32> %x, i1 %again) {
entry:
  br label %loop
loop:
  %sum = phi <2 x i32> [ <i32 1, i32 2>, %entry ], [ %next, %loop ]
  %swapped = shufflevector <2 x i32> %sum, <2 x i32> poison, <2 x i32> <i32 1, i32 0>
  %least = call <2 x i32> @llvm.abs.v2i32(<2 x i32> %swapped, i1 false)
  %next = add nsw <2 x i32> %least, %x
  br i1 %again, label %loop, label %exit
exit:
  ret <2 x i32> %next
}

; passes: indvars
target datalayout = "n32:64"

declare i1 @again(ptr)
declare void @use(i64)
declare i32 @personality(...)

define void @operands_of_a_pad(i32 %x) personality ptr @personality {
entry:
  %invariant = add i32 %x, 1
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %wide = sext i32 %i to i64
  %next = add nsw i32 %i, 1
  invoke void @use(i64 %wide) to label %loop unwind label %cleanup
cleanup:
  %pad = cleanuppad within none [i32 %i, i32 %invariant]
  cleanupret from %pad unwind to caller
}

define void @values_that_pass_no_phi() {
entry:
  br label %loop
loop:
  %slot = alloca i32
  %error = alloca swifterror ptr
  %handle = call target("dx.RawBuffer", i32, 1, 0) @llvm.dx.resource.handlefrombinding(i32 0, i32 0, i32 1, i32 0, ptr null)
  call void @llvm.lifetime.start(ptr %slot)
  %more = call i1 @again(ptr %slot)
  br i1 %more, label %loop, label %done
done:
  call void @llvm.lifetime.end(ptr %slot)
  store ptr null, ptr %error
  %count = call i32 @llvm.dx.resource.updatecounter(target("dx.RawBuffer", i32, 1, 0) %handle, i8 1)
  ret void
}

; A remainder's formula names its dividend twice, so written out this one has a billion nodes.
define i32 @chain_of_remainders(i32 %n) {
entry:
  br label %loop
loop:
  %r0 = phi i32 [ 0, %entry ], [ %next, %loop ]
  %r1 = urem i32 %r0, 1001
  %r2 = urem i32 %r1, 999
  %r3 = urem i32 %r2, 997
  %r4 = urem i32 %r3, 995
  %r5 = urem i32 %r4, 993
  %r6 = urem i32 %r5, 991
  %r7 = urem i32 %r6, 989
  %r8 = urem i32 %r7, 987
  %r9 = urem i32 %r8, 985
  %r10 = urem i32 %r9, 983
  %r11 = urem i32 %r10, 981
  %r12 = urem i32 %r11, 979
  %r13 = urem i32 %r12, 977
  %r14 = urem i32 %r13, 975
  %r15 = urem i32 %r14, 973
  %r16 = urem i32 %r15, 971
  %r17 = urem i32 %r16, 969
  %r18 = urem i32 %r17, 967
  %r19 = urem i32 %r18, 965
  %r20 = urem i32 %r19, 963
  %r21 = urem i32 %r20, 961
  %r22 = urem i32 %r21, 959
  %r23 = urem i32 %r22, 957
  %r24 = urem i32 %r23, 955
  %r25 = urem i32 %r24, 953
  %r26 = urem i32 %r25, 951
  %r27 = urem i32 %r26, 949
  %r28 = urem i32 %r27, 947
  %r29 = urem i32 %r28, 945
  %r30 = urem i32 %r29, 943
  %next = add i32 %r0, 1
  %more = icmp ne i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %r30
}

declare i32 @personality(...)
declare void @may_throw()

define <4 x float> @compute(i32, i64 %wide, <4 x float> %v, <vscale x 2 x i1> %mask, ptr %p) {
  %3 = add nsw nuw i32 %0, 1
  %9 = or disjoint i32 %3, 64
  lshr exact i32 %9, 2
  %"a b" = trunc nuw i64 %wide to i32
  %same = icmp samesign ult i32 %10, %"a b"
  %real = uitofp nneg i32 %9 to float
  %neg = fneg fast float %real
  %less = fcmp nnan ninf ule <4 x float> %v, zeroinitializer
  %chosen = select nsz <4 x i1> %less, <4 x float> %v, <4 x float> splat (float 1.0)
  %put = insertelement <4 x float> %chosen, float %neg, i8 3
  %mixed = shufflevector <4 x float> %put, <4 x float> poison, <4 x i32> <i32 1, i32 undef, i32 7, i32 0>
  %all = shufflevector <vscale x 2 x i1> %mask, <vscale x 2 x i1> undef, <vscale x 4 x i32> zeroinitializer
  %pair = insertvalue { i1, [2 x i32] } poison, i32 %3, 1, 0
  %part = extractvalue { i1, [2 x i32] } %pair, 1
  %address = ptrtoaddr ptr %p to i64
  %many = getelementptr nusw [4 x i16], ptr %p, <2 x i64> <i64 1, i64 2>, i8 -1
  %frozen = freeze <2 x ptr> %many
  %next = va_arg ptr %p, double
  %copy = call i32 asm sideeffect inteldialect "mov $0, $1", "=r,r,~{flags}"(i32 %3) nounwind
  ret <4 x float> %mixed
}

define void @memory(ptr %p, i16 %n) {
  %slots = alloca inalloca i64, i16 %n, addrspace(2)
  %a = load volatile <3 x i8>, ptr %p, !nontemporal !0, !mine !0
  store atomic i32 1, ptr %p syncscope("block") release, align 8
  %b = cmpxchg weak volatile ptr %p, i16 0, i16 %n acq_rel monotonic
  %c = atomicrmw fmaximum ptr %p, double 2.5 syncscope("singlethread") seq_cst
  fence acquire
  notail call void @may_throw() [ "deopt"(i16 %n, ptr null), "empty"() ]
  ret void
}

define i8 @flow(i8 %x, ptr %to, ...) personality ptr @personality {
start:
  switch i8 %x, label %late [ i8 1, label %loop
                              i8 -1, label %loop ]
loop:
  %count = phi i8 [ 0, %start ], [ 0, %start ], [ %more, %loop ]
  %more = add i8 %count, 1
  indirectbr ptr %to, [label %loop, label %late]
late:
  invoke void @may_throw() to label %jump unwind label %pad
jump:
  callbr void asm "", "!i"() to label %done [label %late]
pad:
  %thrown = landingpad { ptr, i32 } cleanup catch ptr null filter [0 x ptr] zeroinitializer
  resume { ptr, i32 } %thrown
done:
  %result = musttail call i8 (i8, ptr, ...) @flow(i8 %x, ptr %to, ...)
  ret i8 %result
"a block with a very long name, past the column of comments":
  unreachable
  uselistorder label %late, { 2, 0, 1 }
}

define void @funclets() personality ptr @personality {
  invoke void @may_throw() to label %out unwind label %dispatch
dispatch:
  %switch = catchswitch within none [label %handler] unwind label %cleanup
handler:
  %caught = catchpad within %switch [ptr null, i32 64]
  call void @may_throw() [ "funclet"(token %caught) ]
  catchret from %caught to label %out
cleanup:
  %cleaning = cleanuppad within none []
  cleanupret from %cleaning unwind to caller
out:
  ret void
}

!0 = !{i32 1}

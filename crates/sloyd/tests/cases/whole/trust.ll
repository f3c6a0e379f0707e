; passes: default<O2>
; The loops of these two may be meant never to end, even inside a caller that must make progress.
define internal void @waits(i1 %forever) {
entry:
  br label %loop

loop:
  br i1 %forever, label %loop, label %done

done:
  ret void
}

define internal void @waits_inline(i1 %forever) alwaysinline {
entry:
  br label %loop

loop:
  br i1 %forever, label %loop, label %done

done:
  ret void
}

define void @calls(i1 %forever) mustprogress {
  call void @waits(i1 %forever)
  ret void
}

define void @inlines(i1 %forever) mustprogress {
  call void @waits_inline(i1 %forever)
  ret void
}

define internal void @writes_at(ptr %address) alwaysinline null_pointer_is_valid {
  store i32 1, ptr %address
  ret void
}

define void @writes_at_zero() {
  call void @writes_at(ptr null)
  ret void
}

; This is not the library's function, so it may count its calls.
@count = global i32 0

define i32 @counts() "no-builtins" {
  store i32 0, ptr @count
  %length = call i64 @strlen(ptr @count) nobuiltin
  %calls = load i32, ptr @count
  ret i32 %calls
}

declare i64 @strlen(ptr) "no-builtins"

; A long jump out of the call must find the variable as it was.
define i32 @assigns_after_setjmp(ptr %state) {
entry:
  %variable = alloca [8 x i32]
  %result = alloca [8 x i32]
  call void @make(ptr sret([8 x i32]) captures(none) %variable)
  %round = call i32 @setjmp(ptr %state)
  %is_first = icmp eq i32 %round, 0
  br i1 %is_first, label %first, label %done

first:
  call void @make(ptr sret([8 x i32]) captures(none) %result)
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %variable, ptr align 4 %result, i64 32, i1 false)
  br label %done

done:
  %sum = call i32 @sum(ptr captures(none) %variable)
  ret i32 %sum
}

declare void @make(ptr)
declare i32 @sum(ptr)
declare i32 @setjmp(ptr) returns_twice

; Only the inner loop is bound to end, and it never goes round.
define void @outer_loop_may_spin(i32 %stop) {
entry:
  br label %outer

outer:
  %start = phi i32 [ 0, %entry ], [ %next, %latch ]
  br label %inner

inner:
  %count = phi i32 [ %start, %outer ], [ %next, %latch ]
  %next = add i32 %count, 4
  %found = icmp eq i32 %next, %stop
  br i1 %found, label %done, label %latch

latch:
  br i1 false, label %inner, label %outer, !llvm.loop !0

done:
  ret void
}

; The two loops share their header.
define void @one_edge_may_spin(ptr %flags) {
entry:
  br label %head

head:
  %first = load i1, ptr %flags
  br i1 %first, label %inner, label %outer

inner:
  %seen = call i32 @peek()
  %stays = icmp eq i32 %seen, 1
  br i1 %stays, label %head, label %done, !llvm.loop !2

outer:
  %other = call i32 @peek_again()
  %again = icmp eq i32 %other, 2
  br i1 %again, label %head, label %done

done:
  ret void
}

declare i32 @peek() memory(read) nounwind willreturn
declare i32 @peek_again() memory(read) nounwind willreturn

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.mustprogress"}
!2 = distinct !{!2, !1}

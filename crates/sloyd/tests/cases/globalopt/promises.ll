; passes: globalopt,ipsccp,function-attrs,globaldce
; A volatile copy is an effect, even if all that it writes is local.
define dso_local void @polls(ptr %device) {
  %copy = alloca i64
  call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr %device, i64 8, i1 true)
  ret void
}

define dso_local void @spins() {
entry:
  br label %spin

spin:
  br label %spin
}

; It may wait for ever in a callee that need not make progress.
define dso_local void @may_spin(i1 %fails) mustprogress {
entry:
  br i1 %fails, label %stop, label %done

stop:
  call void @spins()
  unreachable

done:
  ret void
}

; The dynamic linker may put another in its place.
define i32 @preemptible() {
  ret i32 1
}

define dso_local i32 @asks() {
  %answer = call i32 @preemptible()
  ret i32 %answer
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"SemanticInterposition", i32 1}

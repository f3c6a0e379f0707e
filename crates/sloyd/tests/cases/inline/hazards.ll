; passes: inline
define i32 @preemptible() {
  ret i32 1
}

define i32 @keeps_the_call() {
  %answer = call i32 @preemptible()
  ret i32 %answer
}

define internal void @only_ends_its_slot() {
  %slot = alloca i32
  call void @use(ptr %slot)
  call void @llvm.lifetime.end.p0(ptr %slot)
  ret void
}

define void @starts_it_each_round() {
entry:
  br label %loop

loop:
  call void @only_ends_its_slot()
  br label %loop
}

define internal void @cleans_up() alwaysinline personality ptr @personality {
entry:
  invoke void @use(ptr null) to label %done unwind label %pad

pad:
  %exception = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %exception

done:
  ret void
}

define i32 @retries_in_its_own_pad() personality ptr @personality {
entry:
  invoke void @use(ptr null) to label %done unwind label %pad

pad:
  %tries = phi i32 [ 1, %entry ], [ %more, %pad ]
  %exception = landingpad { ptr, i32 } catch ptr null
  %more = add i32 %tries, 1
  invoke void @cleans_up() to label %done unwind label %pad

done:
  %result = phi i32 [ 0, %entry ], [ %more, %pad ]
  ret i32 %result
}

declare void @use(ptr)
declare i32 @personality(...)

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"SemanticInterposition", i32 1}

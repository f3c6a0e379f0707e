; passes: dse
; Whenever the allocation succeeds, all of it is cleared.
define ptr @f(i64 %n) {
  %p = call ptr @malloc(i64 %n)
  %failed = icmp eq ptr %p, null
  br i1 %failed, label %done, label %clear

clear:
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 %n, i1 false)
  br label %done

done:
  ret ptr %p
}

declare noalias ptr @malloc(i64)

; passes: lower-constant-intrinsics
; What only a constant would reach is gone.
define void @f(i32 %x) {
  %known = call i1 @llvm.is.constant.i32(i32 %x)
  br i1 %known, label %special, label %done

special:
  call void @anything()
  br label %done

done:
  ret void
}

declare void @anything()

; passes: instcombine
target datalayout = "p:16:16"

; The size is negative as a 16-bit offset, so this step goes backwards and must not get `nuw`.
define ptr @huge_stride(ptr %p, i8 %i) {
  %index = zext i8 %i to i16
  %q = getelementptr inbounds [65000 x i8], ptr %p, i16 %index
  ret ptr %q
}

define ptr @small_stride(ptr %p, i8 %i) {
  %index = zext i8 %i to i16
  %q = getelementptr inbounds [650 x i8], ptr %p, i16 %index
  ret ptr %q
}

define ptr @scalable_step_is_no_constant() {
  %q = getelementptr <vscale x 3 x i16>, ptr null, i16 5
  ret ptr %q
}

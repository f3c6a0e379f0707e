; passes: mergefunc
; Nothing may call a kernel. A chain of tail calls gains no frame. @calls1 may now be entered again, through @calls2.
declare void @other()

define spir_kernel void @kernel1(ptr %p) {
  store volatile i32 1, ptr %p
  store volatile i32 2, ptr %p
  ret void
}

define spir_kernel void @kernel2(ptr %p) {
  store volatile i32 1, ptr %p
  store volatile i32 2, ptr %p
  ret void
}

define void @chain1(ptr %p) {
  %next = load ptr, ptr %p
  musttail call void %next(ptr %p)
  ret void
}

define void @chain2(ptr %p) {
  %next = load ptr, ptr %p
  musttail call void %next(ptr %p)
  ret void
}

define void @calls1() norecurse strictfp {
  call void @other() strictfp
  call void @other() strictfp
  ret void
}

define void @calls2() norecurse strictfp {
  call void @other() strictfp
  call void @other() strictfp
  ret void
}

; llc: -O2 -mcpu=x86-64-v3
; Both stores must get the same upper half, so all 32 bytes are kept across the call.
declare void @other()

define void @widened(<4 x i32> %narrow, ptr %first, ptr %second) {
  %wide = shufflevector <4 x i32> %narrow, <4 x i32> poison, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 poison, i32 poison, i32 poison, i32 poison>
  %frozen = freeze <8 x i32> %wide
  store <8 x i32> %frozen, ptr %first
  call void @other()
  store <8 x i32> %frozen, ptr %second
  ret void
}

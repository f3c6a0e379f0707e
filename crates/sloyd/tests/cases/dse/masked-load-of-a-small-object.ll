; passes: dse
; With lanes switched off, a wide load may read an object that is smaller than it.
@small = global i32 0, align 4

define <4 x i32> @f(ptr %p, <4 x i1> %lanes) {
  store i32 1, ptr @small
  %v = call <4 x i32> @llvm.masked.load.v4i32.p0(ptr align 4 %p, <4 x i1> %lanes, <4 x i32> zeroinitializer)
  store i32 2, ptr @small
  ret <4 x i32> %v
}

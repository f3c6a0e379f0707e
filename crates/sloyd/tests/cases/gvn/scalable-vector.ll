; passes: gvn
; The same bytes, as other lanes.
define <vscale x 4 x float> @f(ptr %p, <vscale x 4 x i32> %x) {
  store <vscale x 4 x i32> %x, ptr %p
  %v = load <vscale x 4 x float>, ptr %p
  ret <vscale x 4 x float> %v
}

; processor: rich

define void @loads_what_it_extends(ptr %to, ptr %from) {
  %bytes = load <16 x i8>, ptr %from
  %words = zext <16 x i8> %bytes to <16 x i32>
  store <16 x i32> %words, ptr %to
  ret void
}

define <3 x float> @padding_is_inactive(ptr %p, <3 x i32> %v) {
  %is_active = icmp ne <3 x i32> %v, zeroinitializer
  %r = call <3 x float> @llvm.masked.load(ptr align 4 %p, <3 x i1> %is_active, <3 x float> zeroinitializer)
  ret <3 x float> %r
}

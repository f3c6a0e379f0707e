; llc: -O2 -mcpu=x86-64-v3
; With AVX the load writes nothing, and so works on read-only memory.
define i128 @load(ptr %place) {
  %pair = load atomic i128, ptr %place acquire, align 16
  ret i128 %pair
}

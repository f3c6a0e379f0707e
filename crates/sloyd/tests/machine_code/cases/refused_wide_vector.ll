define <16 x float> @f(ptr %place) "target-features"="+avx512f" {
  %wide = load <16 x float>, ptr %place
  ret <16 x float> %wide
}

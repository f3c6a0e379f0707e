; Nothing may stand between a musttail call and its return, not even in a strict function.
; prints: 3
@format = constant [3 x i8] c"%g\00"
declare i32 @printf(ptr, ...)

define <3 x double> @make() strictfp noinline {
  ret <3 x double> <double 1.0, double 2.0, double 3.0>
}

define <3 x double> @forward() strictfp noinline {
  %made = musttail call <3 x double> @make() strictfp
  ret <3 x double> %made
}

define i32 @main() {
  %all = call <3 x double> @forward()
  %last = extractelement <3 x double> %all, i64 2
  call i32 (ptr, ...) @printf(ptr @format, double %last)
  ret i32 0
}

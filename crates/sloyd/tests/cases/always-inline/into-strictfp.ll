; passes: always-inline
; Each operation becomes a constrained intrinsic.
define internal i1 @test(double %x, i32 %n) alwaysinline {
  %y = sitofp i32 %n to double
  %sum = fadd double %x, %y
  %root = call double @llvm.sqrt.f64(double %sum)
  %floor = call double @llvm.floor.f64(double %root)
  %less = fcmp olt double %floor, %x
  ret i1 %less
}

define i1 @f(double %x, i32 %n) strictfp {
  %r = call i1 @test(double %x, i32 %n) strictfp
  ret i1 %r
}

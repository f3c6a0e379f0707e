; passes: dce
declare i8 @pure() memory(none) nounwind willreturn
declare i8 @may_loop() memory(none) nounwind

define void @f(ptr %p, i8 %x) {
  %a = load i8, ptr %p
  %b = udiv i8 %a, %x
  %c = call i8 @pure()
  %d = add i8 %b, %c
  %stays = call i8 @may_loop()
  %volatile = load volatile i8, ptr %p
  %ordered = load atomic i8, ptr %p acquire, align 1
  ret void
}

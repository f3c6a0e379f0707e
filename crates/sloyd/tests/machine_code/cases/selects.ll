define i32 @even_odds(i32 %a, i32 %b, i32 %c) {
  %less = icmp slt i32 %a, %b
  %chosen = select i1 %less, i32 %c, i32 %a
  ret i32 %chosen
}

define i32 @predictable(i32 %a, i32 %b, i32 %c) {
  %less = icmp slt i32 %a, %b
  %chosen = select i1 %less, i32 %c, i32 %a, !prof !{!"branch_weights", i32 1, i32 2000}
  ret i32 %chosen
}

define double @division_for_one_arm(i1 zeroext %which, double %a, double %b) {
  %quotient = fdiv double %a, %b
  %chosen = select i1 %which, double %quotient, double %a
  ret double %chosen
}

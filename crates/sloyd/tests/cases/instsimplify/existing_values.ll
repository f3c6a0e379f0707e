; passes: instsimplify
; Only existing values and constants come out, and nothing is built.

define i8 @regrouped(i8 %x, i8 %y) {
  %a = add i8 %x, %y
  %b = sub i8 %a, %x
  %r = xor i8 %b, %y
  ret i8 %r
}

define i8 @not_combined(i8 %x) {
  %r = mul i8 %x, 8
  ret i8 %r
}

define i1 @either_arm(i1 %c) {
  %chosen = select i1 %c, i8 3, i8 90
  %r = icmp eq i8 %chosen, 11
  ret i1 %r
}

define i8 @equal_there(i8 %x, i8 %y) {
  %zero = icmp eq i8 %y, 0
  %sum = add i8 %x, %y
  %r = select i1 %zero, i8 %x, i8 %sum
  ret i8 %r
}

; Where the select gives -128, the sum is poison.
define i8 @flag_in_the_way(i8 %x) {
  %top = icmp eq i8 %x, 127
  %next = add nsw i8 %x, 1
  %r = select i1 %top, i8 -128, i8 %next
  ret i8 %r
}

; Where `%x` is 5 the second test could be either, so the first is still needed.
define i1 @undef_behind_the_test(i8 %x, i8 %y) {
  %other = icmp ne i8 %x, 5
  %some = select i1 %other, i8 %y, i8 undef
  %same = icmp ugt i8 %some, 9
  %r = and i1 %other, %same
  ret i1 %r
}

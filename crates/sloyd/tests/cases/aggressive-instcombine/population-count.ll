; passes: aggressive-instcombine
; The second has a wrong mask, and stays.
define i16 @f(i16 %x) {
  %a = lshr i16 %x, 1
  %b = and i16 %a, 21845
  %c = sub i16 %x, %b
  %d = and i16 %c, 13107
  %e = lshr i16 %c, 2
  %f = and i16 %e, 13107
  %g = add i16 %f, %d
  %h = lshr i16 %g, 4
  %i = add i16 %h, %g
  %j = and i16 %i, 3855
  %k = mul i16 %j, 257
  %r = lshr i16 %k, 8
  ret i16 %r
}

define i16 @wrong(i16 %x) {
  %a = lshr i16 %x, 1
  %b = and i16 %a, 21844
  %c = sub i16 %x, %b
  %d = and i16 %c, 13107
  %e = lshr i16 %c, 2
  %f = and i16 %e, 13107
  %g = add i16 %f, %d
  %h = lshr i16 %g, 4
  %i = add i16 %h, %g
  %j = and i16 %i, 3855
  %k = mul i16 %j, 257
  %r = lshr i16 %k, 8
  ret i16 %r
}

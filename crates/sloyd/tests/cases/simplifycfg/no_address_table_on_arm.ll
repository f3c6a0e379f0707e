; passes: simplifycfg<switch-to-lookup>
; Under -fropi, which the IR does not show, a table could not hold addresses.
target datalayout = "e-m:e-p:32:32-i64:64-n32"
target triple = "thumbv7m-unknown-none-eabi"
@a = global i32 0
@b = global i32 0
@c = global i32 0
@d = global i32 0

define ptr @f(i32 %k) {
entry:
  switch i32 %k, label %other [ i32 0, label %done i32 1, label %one i32 2, label %two ]

one:
  br label %done

two:
  br label %done

other:
  br label %done

done:
  %r = phi ptr [ @a, %entry ], [ @b, %one ], [ @c, %two ], [ @d, %other ]
  ret ptr %r
}

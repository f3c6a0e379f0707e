; passes: constmerge
; The strings become one, with the larger alignment, and then so do the tables.
@a = private unnamed_addr constant [2 x i8] c"a\00", align 1
@b = private constant [2 x i8] c"a\00", align 4
@s = private unnamed_addr constant ptr @a
@t = unnamed_addr constant ptr @b

define ptr @f() {
  ret ptr @s
}

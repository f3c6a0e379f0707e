; passes: constmerge
; Both addresses matter, or the variable is listed as used, is in a section, or may change.
@a = internal constant i32 1
@b = internal constant i32 1
@c = internal unnamed_addr constant i32 1
@d = internal unnamed_addr constant i32 1, section "x"
@e = internal unnamed_addr global i32 1
@llvm.used = appending global [1 x ptr] [ptr @c], section "llvm.metadata"

; passes: internalize
$alone = comdat any
$pair = comdat any
$seen = comdat any
$aliased = comdat any
@alone = linkonce_odr global i8 0, comdat
@pair = linkonce_odr global i8 0, comdat
@guard = internal global i8 0, comdat($pair)
@seen = linkonce_odr global i8 0, comdat
@beside_seen = linkonce_odr global i8 0, comdat($seen)
@aliased = weak_odr global i8 0, comdat
@alias = weak_odr dllexport alias i8, ptr @aliased
@llvm.used = appending global [1 x ptr] [ptr @seen], section "llvm.metadata"

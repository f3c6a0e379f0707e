; passes: internalize
@used = global i8 0
@compiler_used = global i8 0
@exported = dllexport global i8 0
@set_elsewhere = externally_initialized global i8 0
@lent = available_externally global i8 0
@tentative = common hidden global i8 0
@__stack_chk_guard = global i64 0
@alias = weak alias i8, ptr @compiler_used
@llvm.used = appending global [1 x ptr] [ptr @used], section "llvm.metadata"
@llvm.compiler.used = appending global [1 x ptr] [ptr @compiler_used], section "llvm.metadata"
declare void @declared()

; passes: strip,strip-dead-prototypes
%pair = type { i8, i8 }
@llvm.used = appending global [1 x ptr] [ptr @kept], section "llvm.metadata"
@kept = internal global %pair zeroinitializer
@secret = internal global i8 0
declare void @unused()

define i8 @public(ptr %p) {
entry:
  %value = load i8, ptr @secret
  ret i8 %value
}

; passes: inline
; The caller asks for no frame of more than 16 bytes.
define void @large() {
  %buffer = alloca [64 x i8]
  call void @keep(ptr %buffer)
  ret void
}

define void @f() "inline-max-stacksize"="16" {
  call void @large()
  ret void
}

declare void @keep(ptr)

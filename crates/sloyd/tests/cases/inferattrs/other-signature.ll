; passes: inferattrs
; This is some other function of that name.
declare void @strlen(i32)

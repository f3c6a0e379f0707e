; passes: inferattrs
; The C standard says what it does.
declare i64 @strlen(ptr)

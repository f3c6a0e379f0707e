; passes: globaldce
; The linker keeps or drops a comdat whole.
$pair = comdat any
@pair = global i32 0, comdat
@partner = linkonce_odr global i32 0, comdat($pair)

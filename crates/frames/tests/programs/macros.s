.intel_syntax noprefix
.macro function name
    .type \name, @function
\name: .cfi_startproc
.endm
.macro save register
    push \register
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset \register, 0
.endm
.macro restore register
    pop \register
    .cfi_adjust_cfa_offset -8
.endm
.macro end
    ret
    .cfi_endproc
.endm

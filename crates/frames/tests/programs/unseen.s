# Functions whose control flow or data flow is not what it seems. unseen.c calls each case with 1, 2 and 3.
.include "macros.s"
.macro case name
    .globl \name
    function \name
.endm
# The body of a function that gains from a copy, and gives rbx + rdx. `middle` lies in its first five bytes.
.macro worth_a_copy middle
    save rbx
    mov rbx, rsi
\middle:
    test rdi, rdi
    js 1f
    lea rax, [rbx + rdx]
    .cfi_remember_state
    restore rbx
    ret
1:  .cfi_restore_state
    call triples
    add rax, rbx
    ud2
    .cfi_endproc
.endm

function triples
    lea rax, [rdi + 2 * rdi]
    end

# Results that no caller with an unwind entry reads.

.macro gives_r10 name
function \name
    save rbx
    mov rbx, rsi
    mov rax, rdi
    mov r10, rbx
    restore rbx
    end
.endm

gives_r10 gives_to_bare_code
.globl bare_caller
.type bare_caller, @function
bare_caller:
    call gives_to_bare_code
    mov rax, r10
    ret

.type runs_on, @function
runs_on:
    inc rsi
gives_r10 gives_after_bare_code
case bare_code_runs_on
    call runs_on
    mov rax, r10
    end

gives_r10 gives_to_a_callee
function reads_r10
    mov rax, r10
    end
case result_passed_on
    call gives_to_a_callee
    call [rip + .Lreads_r10]
    end

# Hands its static chain on, with no instruction that names it.
function keeps_chain
    save rbx
    lea rbx, [rdi + 1]
    imul rbx, rsi
    mov [rip + .Lsink], rbx
    save r12
    lea r12, [rbx + 1]
    add rbx, r12
    mov [rip + .Lsink], rbx
    restore r12
    restore rbx
    jmp [rip + .Lreads_r10]
    .cfi_endproc
case chain_passed_on
    mov r10d, 50
    jmp keeps_chain
    .cfi_endproc

# Calls that seem not to return.

case other_anchor
    save rbp
    mov rbp, rsp
    save rbx
    save r12
    mov rbx, rsi
    test rdi, rdi
    jle 1f
    call triples
1:  .cfi_def_cfa rbp, 16
    mov rax, rbx
    pop r12
    pop rbx
    pop rbp
    .cfi_def_cfa rsp, 8
    end

function ends_in_a_call
    call triples
    .cfi_endproc
function follows_a_call
    mov eax, 7
    end
case callee_runs_on
    save rbx
    mov rbx, rsi
    xor eax, eax
    test rdi, rdi
    jle 1f
    call ends_in_a_call
1:  add rax, rbx
    restore rbx
    end

# Its frame is still there when it runs into code with no unwind entry.
case call_runs_on
    save rbx
    mov rbx, rsi
    test rdi, rdi
    jg 1f
    .cfi_remember_state
    restore rbx
    ret
1:  .cfi_restore_state
    call triples
    .cfi_endproc
    add rax, rbx
    pop rbx
    ret

# Jumps to just past the end.

case tail_call_past_the_end
    save rbx
    mov rbx, rsi
    mov rdi, rdx
    mov rsi, rbx
    restore rbx
    jmp 1f
    .cfi_endproc
1:  imul rax, rdi, 100
    add rax, rsi
    ret

case jump_past_the_end
    save rbx
    mov rax, rdx
    neg rdi
    js 1f
    restore rbx
    end
1:  add rax, 10
    pop rbx
    ret

# Its table cannot be read: something more is added to the second entry.
case odd_table
    save rbx
    mov rbx, rsi
    test rdi, rdi
    save r12
    js 1f
    lea rcx, [rip + .Lodd]
    movsxd rax, dword ptr [rcx + 4 * rdi]
    add rax, rcx
    shl edi, 30
    add rax, rdi
    jmp rax
.Lzero: xor ebx, ebx
.Lone: lea rax, [rbx + 20]
1:  restore r12
    restore rbx
    end

# Ways into the first five bytes.

.globl bare_jump
.type bare_jump, @function
bare_jump:
    push rbx
    mov ebx, 40
    jmp .Lby_jump
function entered_by_jump
    worth_a_copy .Lby_jump

# Its first byte hides the `lea` from a linear sweep.
    .byte 0xb8
.globl bare_address
.type bare_address, @function
bare_address:
    lea rax, [rip + .Lby_address]
    push rbx
    mov ebx, 50
    jmp rax
function entered_by_address
    worth_a_copy .Lby_address

case short_table
    save rbx
    mov ebx, 60
    lea rcx, [rip + .Lshort]
    movsxd rax, dword ptr [rcx]
    add rax, rcx
    jmp rax
    .cfi_endproc
function entered_by_short_table
    worth_a_copy .Lby_short_table

case long_table
    save rbx
    mov ebx, 70
    lea rax, [rip + .Llong]
    add rax, [rax + 8]
    jmp rax
    .cfi_endproc
function entered_by_long_table
    worth_a_copy .Lby_long_table

.globl untyped_label
function entered_by_symbol
    xor edx, edx
untyped_label:
    worth_a_copy .Lunused

# Goes round once more by a distance that no table holds.
case computed_loop
    save rbx
2:  inc rdi
    mov rbx, rsi
    cmp rdi, 3
    jae 1f
    lea rax, [rip + .Lloop]
    movsxd rcx, dword ptr [rax]
    add rax, rcx
    sub rax, .Lthird - 2b
    jmp rax
.Lthird: nop
1:  lea rax, [rdi + rbx]
    restore rbx
    end

# Like setjmp, these get at their return address. Nothing in their names says so.

function reads_return_address
    mov rax, [rsp]
    end
function wraps_it
    xor esi, esi
    jmp reads_return_address
    .cfi_endproc
function points_at_return_address
    mov rcx, rsp
    mov rax, [rcx]
    end
# Gives the distance from its first instruction to where the call returns.
.macro measures name, callee
case \name
1:  save rbx
    save r12
    lea r12, [rip + 1b]
    sub r12, rsi
    mov [rip + .Lsink], r12
    call \callee
    sub rax, [rip + .Lsink]
    sub rax, 2
    restore r12
    restore rbx
    end
.endm
measures wrapped_return_address, wraps_it
measures escaped_return_address, points_at_return_address

.section .rodata
.Lodd: .long .Lzero - .Lodd, .Lone - .Lodd - (1 << 30)
.Lshort: .long .Lby_short_table - .Lshort, 0
.Llong: .quad triples - .Llong, .Lby_long_table - .Llong
.Lloop: .long .Lthird - .Lloop, 0

.data
.Lreads_r10: .quad reads_r10
.Lsink: .quad 0

.section .note.GNU-stack, "", @progbits

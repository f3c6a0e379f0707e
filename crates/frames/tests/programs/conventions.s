# Functions that a rewriter breaks if it believes in the System V convention, or loses sight of the frame.
# main returns 0 if all is well.
.include "macros.s"
.macro expect register, value
    cmp \register, \value
    jne fail
.endm

# Changes only rax and rdi: there is one register to rename rbx to, and none for r12.
function frugal
    save rbx
    save r12
    lea rbx, [rdi + 1]
    lea r12, [rdi + 2]
    add rdi, rbx
    add rdi, r12
    lea rax, [rdi + rbx]
    restore r12
    restore rbx
    end

# Takes its argument in r10, and gives its result in r9.
function peculiar
    save rbx
    mov rbx, r10
    lea r11, [rbx + rbx]
    lea rax, [r11 + rbx]
    mov r9, rax
    xor eax, eax
    restore rbx
    end

# A leaf whose 160 bytes of locals are reached only through rbp. Without its `sub`, they pass the red zone.
function deep_leaf
    save rbp
    mov rbp, rsp
    .cfi_def_cfa_register rbp
    push rbx
    .cfi_offset rbx, -24
    sub rsp, 160
    lea ebx, [rdi + 1]
    mov [rbp - 168], ebx
    mov [rbp - 12], edi
    xor ecx, ecx
    mov eax, [rbp - 168]
    add eax, [rbp - 12]
    add rsp, 160
    pop rbx
    pop rbp
    .cfi_def_cfa rsp, 8
    end

# Stores a value that is never read, and reloads one that is still in a register.
function wasteful
    sub rsp, 24
    .cfi_adjust_cfa_offset 24
    mov [rsp], rsi
    mov [rsp + 8], rdi
    mov rax, [rsp + 8]
    add rax, rdi
    add rsp, 24
    .cfi_adjust_cfa_offset -24
    end

# Hands on rax, as the stubs do that bind a variadic function lazily.
function binds_lazily
    push rax
    .cfi_adjust_cfa_offset 8
    mov rax, [rip + bound]
    mov r11, rax
    restore rax
    jmp r11
    .cfi_endproc

# Its table's second entry, for a case that cannot happen, points at no function.
function dispatches
    lea rcx, [rip + cases]
    movsxd rax, dword ptr [rcx + 4 * rdi]
    add rax, rcx
    jmp rax
.Lfirst: ret
.Lthird: xor eax, eax
    end
    int3
.Lnowhere: int3

.section .rodata
cases: .long .Lfirst - cases, .Lnowhere - cases, .Lthird - cases
.text

function doubles
    add eax, eax
    end

# The kernel would know this code by its address.
function restartable
    save rbx
    lea ebx, [rdi + 1]
.Lcritical:
    lea eax, [rbx + 1]
    restore rbx
    end

.data
bound: .quad doubles, .Lcritical
.text

function loops_early
    save rbx
1:  mov ebx, edi
    dec edi
    jg 1b
    mov eax, ebx
    restore rbx
    end

function sees_return_address
    save rbx
    mov rbx, [rsp + 8]
    mov rax, rbx
    restore rbx
    end

function forgets_a_row
    push rbx
    mov ebx, edi
    lea eax, [rbx + 1]
    pop rbx
    end

.globl main
function main
    save rbx
    .irp register, rcx, rdx, rsi, r8, r9, r10, r11
    mov \register, 77
    .endr
    mov edi, 10
    call frugal
    expect rax, 44
    .irp register, rcx, rdx, rsi, r8, r9, r10, r11
    expect \register, 77
    .endr
    call peculiar
    expect r9, 231
    mov edi, 20
    call deep_leaf
    expect eax, 41
    call wasteful
    expect eax, 40
    mov eax, 21
    call binds_lazily
    expect eax, 42
    call loops_early
    expect eax, 1
    call forgets_a_row
    expect eax, 1
    call sees_return_address
    xor eax, eax
    restore rbx
    ret
    .cfi_adjust_cfa_offset 8
fail:
    mov eax, 1
    restore rbx
    end

.section .note.GNU-stack, "", @progbits

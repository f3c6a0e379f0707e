// Runs shapes.c one instruction at a time. At each, a signal handler overwrites all that lies below the red zone, and
// unwinds to here: the callee-saved registers that it finds must be those that were set.
#define _GNU_SOURCE
#include <signal.h>
#include <unwind.h>
#define main shapes_main
#include "shapes.c"
#undef main

extern char __executable_start, _end, after_call;
static long steps, steps_in_copies, failures;

// Calls `work` with the trap flag set, and with each callee-saved register holding its own DWARF number.
void traced(void (*work)(void));
__asm__(".text\ntraced: .cfi_startproc\n"
        ".irp r,rbx,rbp,r12,r13,r14,r15\n push %\\r\n .cfi_adjust_cfa_offset 8\n .cfi_rel_offset %\\r,0\n .endr\n"
        "push %rax\n .cfi_adjust_cfa_offset 8\n"
        "mov $3,%ebx\n mov $6,%ebp\n .irp n,12,13,14,15\n mov $\\n,%r\\n\n .endr\n"
        "pushf\n orl $0x100,(%rsp)\n popf\n call *%rdi\n"
        "after_call: pushf\n andl $~0x100,(%rsp)\n popf\n"
        ".irp r,rax,r15,r14,r13,r12,rbp,rbx\n pop %\\r\n .endr\n ret\n .cfi_endproc\n");

static _Unwind_Reason_Code look(struct _Unwind_Context *context, void *is_right) {
    if (_Unwind_GetIP(context) != (word)&after_call) return _URC_NO_REASON;
    *(int *)is_right = 1;
    for (const char *number = "\3\6\14\15\16\17"; *number; number++)
        *(int *)is_right &= _Unwind_GetGR(context, *number) == (word)*number;
    return _URC_END_OF_STACK;
}

static void on_step(int signal, siginfo_t *info, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    char *rip = (char *)registers[REG_RIP];
    memset((char *)registers[REG_RSP] - 128 - 512, 0xa5, 512);
    // The copies lie behind the program's data, and libraries far away.
    if (rip < &_end || rip > &_end + (1 << 20)) return (void)steps++;
    int is_right = 0;
    _Unwind_Backtrace(look, &is_right);
    steps_in_copies++, failures += !is_right;
}

static void work(void) {
    word cells[8] = {3, 1, 4, 1, 5, 9, 2, 6};
    for (word i = 0; i < 9; i++) {
        note(early(cells, i, sum) + cases(i, sum, i * 7) + pushes(i, sum) + dynamic(i, sum));
        note(pressure(cells, i % 3) + relies(i, sum, 3, i + 4, 5, 6) + recurses(i % 5, sum) + realigned(i, sum));
    }
}

int main(void) {
    static char stack[1 << 17];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, 0);
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO | SA_ONSTACK}, 0);
    rare(0);
    traced(work);
    printf("%lu, %ld failures\n%ld\n", sum, failures, steps_in_copies);
}

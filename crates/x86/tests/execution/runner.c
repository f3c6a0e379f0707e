// Calls the functions of a table on the inputs that it reads, and writes their outputs.
//
// A request is three numbers (the function, and the sizes of its input and output) and the input. An answer is the number
// of the signal that stopped the call, or 0, and the output. Both blocks end where an unmapped page begins.

#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>

enum { ROOM = 1 << 20, PAGE = 4096 };

extern const struct {
    void (*thunk)(void *function, const char *input, char *output);
    void *function;
} table[];

static sigjmp_buf recovery;

static void recover(int signal) { siglongjmp(recovery, signal); }

static char *end_of_room(void) {
    char *start = mmap(0, ROOM + PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(start + ROOM, PAGE, PROT_NONE);
    return start + ROOM;
}

// Overwrites the registers that a callee may.
void clobber(void) {
    __asm__ volatile(".irp r, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11\n mov $-77, %%\\r\n .endr\n"
                     ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n pcmpeqd %%xmm\\n, %%xmm\\n\n .endr\n"
                     ".rept 8\n fld1\n .endr\n .rept 8\n fstp %%st(0)\n .endr" ::
                         : "memory");
}

int main(void) {
    static char signal_stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, 0);
    const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGVTALRM};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        sigaction(signals[i], &(struct sigaction){.sa_handler = recover, .sa_flags = SA_ONSTACK | SA_NODEFER}, 0);
    char *const input_end = end_of_room(), *const output_end = end_of_room();
    static uint32_t request[3];
    while (fread(request, sizeof request, 1, stdin) == 1) {
        if (fread(input_end - request[1], 1, request[1], stdin) != request[1])
            return 1;
        memset(output_end - request[2], 0xaa, request[2]);
        int signal = sigsetjmp(recovery, 0);
        if (signal == 0) {
            // Only a loop that never ends takes this long.
            setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_sec = 2}, 0);
            table[request[0]].thunk(table[request[0]].function, input_end - request[1], output_end - request[2]);
        }
        putchar(signal);
        fwrite(output_end - request[2], 1, request[2], stdout);
    }
}

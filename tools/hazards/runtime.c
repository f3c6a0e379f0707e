/* Runs each program in a process of its own, and prints its seed and its checksum. Sloyd never sees this file. */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime.h"

u shared[16], *kept = shared;
static sigjmp_buf interrupted;

u opaque(u x) { return x; }

u poke(u x) {
    kept[x & 1] += x | 1;
    return kept[0] + kept[1] * 3 + kept[2] * 5;
}

u digest(const u *array) {
    u sum = 0;
    for (int i = 0; i < 16; i++) sum = sum * 1000003 + array[i];
    return sum;
}

void builtin_jump(void **place) { __builtin_longjmp(place, 1); }

static void interrupt(int signal) { siglongjmp(interrupted, signal); }

/* A timer that fires too early can hide a fault, but never makes one up. */
u is_endless(u (*spin)(u, u), u start, u limit) {
    if (sigsetjmp(interrupted, 1)) return 1;
    signal(SIGALRM, interrupt);
    ualarm(300, 0);
    spin(start, limit);
    ualarm(0, 0);
    return 0;
}

static void run(const struct Entry *program) {
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_sec = 2}, 0);
    for (u i = 0; i < 16; i++) shared[i] = (program->seed / 16 + i * 7) % 23 * (i % 5 == 4 ? 0x9E3779B9 : 1);
    u sum = program->run(shared + program->seed / 16 % 3, program->seed / 48 % 11);
    dprintf(1, "%ld %08x\n", program->seed, sum * 31 + digest(shared));
}

int main(void) {
    for (const struct Entry *program = programs; program->run; program++) {
        pid_t child = fork();
        if (child == 0) {
            run(program);
            _exit(0);
        }
        int status;
        if (child < 0 || waitpid(child, &status, 0) < 0) {
            perror("cannot run a program");
            return 1;
        }
        if (status) dprintf(1, "%ld died with wait status %d\n", program->seed, status);
    }
}

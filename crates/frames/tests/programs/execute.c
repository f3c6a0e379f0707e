// Runs single instructions, each in a process of its own, with rsp and rbp in the middle of an area.
// Reads their bytes in hexadecimal, one a line. Prints `fault`, or the first and last offset written (1 0 for none),
// the change of rsp, and a mask of the other registers that changed.
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { HALF = 1 << 14 };
struct shared {
    unsigned char area[2 * HALF];
    long registers[16];
} *shared;
unsigned char *code;
long before[16], own_rsp;
void enter(void), resume(void);

__asm__(".text\nenter: .irp r,rbx,rbp,r12,r13,r14,r15\n push %\\r\n .endr\n mov %rsp,own_rsp\n"
        ".irp n,0,1,2,3,4,5,6,7\n pcmpeqb %xmm\\n,%xmm\\n\n .endr\n"
        ".set at,0\n .irp r,rax,rcx,rdx,rbx,rsp,rbp,rsi,rdi,r8,r9,r10,r11,r12,r13,r14,r15\n"
        "mov before+at,%\\r\n .set at,at+8\n .endr\n jmp *code\n"
        "resume: .set at,0\n .irp r,rax,rcx,rdx,rbx,rsp,rbp,rsi,rdi,r8,r9,r10,r11,r12,r13,r14,r15\n"
        "mov %\\r,before+at\n .set at,at+8\n .endr\n"
        "mov own_rsp,%rsp\n cld\n .irp r,r15,r14,r13,r12,rbp,rbx\n pop %\\r\n .endr\n ret\n");

int main(void) {
    shared = mmap(0, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    code = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        size_t length = strlen(line) / 2;
        for (size_t i = 0; i < length; i++) sscanf(line + 2 * i, "%2hhx", code + i);
        memcpy(code + length, "\xff\x25\0\0\0\0", 6);
        memcpy(code + length + 6, &(void (*)(void)){resume}, 8);
        long first = HALF, last = -HALF, changed = 0;
        int status = 0;
        // A byte that is written differs from at least one of two fillings.
        for (int filling = 0x5a; filling <= 0xa4 && !status; filling += 0x4a) {
            memset(shared->area, filling, sizeof shared->area);
            for (int i = 0; i < 16; i++) before[i] = 0x100 + i;
            before[2] = 0, before[4] = before[5] = (long)shared->area + HALF;
            if (!fork()) {
                alarm(10);
                enter();
                memcpy(shared->registers, before, sizeof before);
                __asm__ volatile("syscall" : : "a"(231), "D"(0) : "memory");
            }
            wait(&status);
            for (long at = -HALF; at < HALF; at++)
                if (shared->area[HALF + at] != filling) first = at < first ? at : first, last = at > last ? at : last;
            for (int i = 0; i < 16; i++) changed |= (i != 4 && shared->registers[i] != before[i]) << i;
        }
        if (first > last) first = 1, last = 0;
        if (status) puts("fault");
        else printf("%ld %ld %ld %ld\n", first, last, shared->registers[4] - before[4], changed);
    }
}

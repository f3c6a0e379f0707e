// Runs frames.c one instruction at a time. It keeps a stack of the calls that it sees, and at each instruction the
// unwinder must find just those callers, with the registers that they had.
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>
#include <unwind.h>

extern const unsigned char __start_stepped[], __stop_stepped[];
long outermost(long);

// Those that a callee saves, by their numbers in DWARF and in a signal's context.
static const int saved[6][2] = {{3, REG_RBX}, {6, REG_RBP}, {12, REG_R12}, {13, REG_R13}, {14, REG_R14}, {15, REG_R15}};

static struct call {
  greg_t stack, returns_to, registers[6];
} calls[64];
static int depth, deepest, steps, unmatched;
static greg_t last_pc, last_stack, pc;

static int is_stepped(greg_t address) { return address >= (greg_t)__start_stepped && address < (greg_t)__stop_stepped; }

static void fail(const char *what) {
  printf("%s at stepped+%#llx\n", what, pc - (greg_t)__start_stepped);
  exit(1);
}

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *has_started) {
  greg_t address = _Unwind_GetIP(context);
  if (!*(int *)has_started) {
    *(int *)has_started = address == pc;
    return _URC_NO_REASON;
  }
  struct call *call = &calls[--unmatched];
  if (address != call->returns_to) fail("a wrong caller");
  if (_Unwind_GetCFA(context) != call->stack + 8) fail("a wrong stack pointer");
  for (int i = 0; i < 6; i++)
    if (_Unwind_GetGR(context, saved[i][0]) != call->registers[i]) fail("a wrong register");
  return unmatched ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void on_step(int signal, siginfo_t *info, void *context) {
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs, stack = registers[REG_RSP];
  pc = registers[REG_RIP];
  while (depth && stack > calls[depth - 1].stack) depth--;
  // A call pushes the address just after itself, and goes elsewhere.
  greg_t top = stack == last_stack - 8 ? *(greg_t *)stack : 0;
  if (is_stepped(pc) && top > last_pc && top <= last_pc + 15 && pc != top) {
    struct call *call = &calls[depth++];
    *call = (struct call){stack, top};
    for (int i = 0; i < 6; i++) call->registers[i] = registers[saved[i][1]];
  }
  last_pc = pc, last_stack = stack;
  if (!is_stepped(pc)) return;
  if (!depth) fail("no call");
  int has_started = 0;
  unmatched = depth;
  _Unwind_Backtrace(visit, &has_started);
  if (unmatched) fail("too few callers");
  steps++;
  if (depth > deepest) deepest = depth;
}

int main(void) {
  sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, 0);
  __asm__ volatile("pushfq; orq $0x100, (%%rsp); popfq" ::: "memory");
  long result = outermost(2);
  __asm__ volatile("pushfq; andq $~0x100, (%%rsp); popfq" ::: "memory");
  printf("%ld %d %d\n", result, deepest, steps);
}

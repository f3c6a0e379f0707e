// A conversion to bfloat rounds in the current mode. Flags: 8 overflow, 10 underflow, 20 inexact.
// prints: 3f80/20 3f81/20 bf81/20 bf80/20 3f80/0 7f80/28 7f7f/20 1/30 8000/30 1/0 7f80/0
#include <fenv.h>
#include <stdio.h>
#pragma STDC FENV_ACCESS ON

__attribute__((noinline)) static void show(int mode, float number, const char *end) {
  volatile float kept = number;
  fesetround(mode);
  feclearexcept(FE_ALL_EXCEPT);
  volatile union { __bf16 number; unsigned short bits; } result = {(__bf16)kept};
  int raised = fetestexcept(FE_ALL_EXCEPT);
  printf("%x/%x%s", result.bits, raised, end);
}

int main(void) {
  show(FE_TONEAREST, 0x1.01p0f, " ");
  show(FE_UPWARD, 0x1.00001p0f, " ");
  show(FE_DOWNWARD, -0x1.00001p0f, " ");
  show(FE_TOWARDZERO, -0x1.01fp0f, " ");
  show(FE_UPWARD, 1, " ");
  show(FE_TONEAREST, 0x1.fffp127f, " ");
  show(FE_TOWARDZERO, 0x1.fffp127f, " ");
  show(FE_UPWARD, 0x1p-149f, " ");
  show(FE_UPWARD, -0x1p-149f, " ");
  show(FE_DOWNWARD, 0x1p-133f, " ");
  show(FE_DOWNWARD, __builtin_inff(), "");
}

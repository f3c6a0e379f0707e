// Compiled twice: with LIBRARY defined, and as the program that uses it.
#include <pthread.h>
#include <stdio.h>
#include <string.h>

extern __thread int shared_counter;
extern int exported, order[4], started;
int interpret(const unsigned char *), classify(int), chosen(void), other_name(void), bump(void), replaceable(void);
const char *greeting(void);

#ifdef LIBRARY
__thread int shared_counter = 10;
static __thread long own_counter, second_counter = 5;
static __thread int fast_counter __attribute__((tls_model("initial-exec"))) = 100;
int exported = 7, order[4], started;
int bump(void) { return ++shared_counter + ++own_counter + ++second_counter + ++fast_counter + exported; }

__attribute__((constructor(300))) static void later(void) { order[started++] = 300; }
__attribute__((constructor)) static void last(void) { order[started++] = 999; }
__attribute__((constructor(200))) static void sooner(void) { order[started++] = 200; }
__attribute__((destructor)) static void farewell(void) { puts("bye"); }

static int original(void) { return 11; }
int other_name(void) __attribute__((alias("original")));
static void *resolve(void) { return original; }
int chosen(void) __attribute__((ifunc("resolve")));
__attribute__((weak)) int replaceable(void) { return 1; }
const char *greeting(void) { return "hello, world" + 7; }

int interpret(const unsigned char *code) {
  static void *const addresses[] = {&&add, &&twice, &&stop};
  static const int distances[] = {&&add - &&add, &&twice - &&add, &&stop - &&add};
  int value = 0;
  goto *addresses[*code++];
add:
  value += 3;
  goto *(&&add + distances[*code++]);
twice:
  value *= 2;
  goto *addresses[*code++];
stop:
  return value;
}

int classify(int number) {
  switch (number) {
  case 0: return bump();
  case 1: return printf("one ");
  case 2: return original() + started;
  case 3: return replaceable();
  case 4: return exported * 1.5;
  case 6: return interpret((const unsigned char *)"\2");
  default: return -1;
  }
}
#else
int replaceable(void) { return 2; }
extern int absent(void) __attribute__((weak));
static const int first_entry __attribute__((used, retain, section("entries"))) = 20;
static const int second_entry __attribute__((used, retain, section("entries"))) = 22;
extern const int __start_entries[], __stop_entries[];

static void *in_thread(void *result) {
  *(int *)result = bump() + shared_counter;
  return 0;
}

int main(void) {
  int before = bump(), elsewhere, sum = 0;
  pthread_t thread;
  pthread_create(&thread, 0, in_thread, &elsewhere);
  pthread_join(thread, 0);
  printf("tls %d %d %d\n", before, elsewhere, shared_counter);
  printf("constructors %d %d %d\n", order[0], order[1], order[2]);
  printf("symbols %d %d %d %s\n", other_name(), chosen(), absent != 0, greeting());
  printf("goto %d\n", interpret((const unsigned char[]){0, 1, 0, 0, 1, 2}));
  for (int number = 0; number < 7; number++)
    printf("%d ", classify(number));
  for (const int *entry = __start_entries; entry < __stop_entries; entry++)
    sum += *entry;
  printf("\nsection %d\n", sum);
}
#endif

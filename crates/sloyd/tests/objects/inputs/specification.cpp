// An exception specification is a filter in the LSDA.
#include <cstdio>
#include <exception>

[[gnu::noinline]] void limited(bool allowed) throw(char, int) {
  if (allowed) throw 1;
  throw 2.5;
}

void replace() { throw 'x'; }

int main() {
  std::set_unexpected(replace);
  for (int allowed = 0; allowed < 2; allowed++) {
    try {
      limited(allowed);
    } catch (int) {
      std::printf("int ");
    } catch (char) {
      std::printf("char ");
    }
  }
}

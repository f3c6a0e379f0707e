// Exceptions through frames that hold values in callee-saved registers, and into landing pads that need them.
#include <cstdio>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#define KEPT extern "C" __attribute__((noinline))

struct Guard {
    long id;
    ~Guard() { std::printf("drop %ld\n", id); }
};

KEPT long risky(long a) {
    if (a % 5 == 1) throw a;
    if (a % 5 == 2) throw std::runtime_error("error " + std::to_string(a));
    if (a % 7 == 3) throw 'c';
    return a + 1;
}

KEPT __attribute__((cold)) long rare(long a) { return std::printf("rare %ld\n", a); }

KEPT long cleans(long a, long b) {
    Guard guard{a * b};
    long c = risky(a);
    if (c % 16 == 0) {
        long d = rare(a), e = rare(b), f = rare(d);
        return rare(e) + c + d + e + f;
    }
    return c;
}

KEPT long catches(long a, long b) {
    try {
        return cleans(a, b);
    } catch (long thrown) {
        long c = rare(thrown), d = rare(b), e = rare(c);
        return rare(d) + a + b + c + d + e;
    } catch (const std::runtime_error &error) {
        return std::puts(error.what()) + a;
    }
}

int main(int count, char **) {
    std::map<std::string, std::vector<long>> results;
    long a = count, b = count * 3, c = count * 5;
    for (long i = 0; i < 50; i++) {
        try {
            results[std::to_string(i % 7)].push_back(catches(i, a));
        } catch (char) {
            c += b;
        }
        a += i, b ^= a, c += a;
    }
    for (auto &[key, values] : results)
        for (long value : values) std::printf("%s %ld\n", key.c_str(), value);
    std::printf("%ld %ld %ld\n", a, b, c);
}

// Prints the result of the case that is named, from unseen.s.
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **arguments) {
    long (*function)(long, long, long) = dlsym(RTLD_DEFAULT, arguments[1]);
    printf("%ld", function(1, 2, 3));
}

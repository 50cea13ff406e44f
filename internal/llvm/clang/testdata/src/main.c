#include <stdio.h>

unsigned long mix(unsigned long seed, int rounds);

static int rounds(int argc) { return 100 * argc; }

int main(int argc, char **argv) { return printf("%lx\n", mix(argc, rounds(argc))) < 0; }

#include <cstdio>

// One function of each linkage, each too large for clang to inline at -Oz.
#define BODY { for (int i = 0; i < n; i++) std::printf("%d %s\n", i * n, __func__); return n / 3; }

static int hidden(int n) BODY
template <class T> T generic(T n) BODY
int exported(int n) BODY

int main(int count, char **) {
	return hidden(count) + hidden(count + 1) + generic(count) + exported(count);
}

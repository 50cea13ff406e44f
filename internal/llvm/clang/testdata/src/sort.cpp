// Prints 3 and exits with 0. It gives clang some hundreds of calls to decide on.
#include <algorithm>
#include <cstdio>
#include <map>
#include <vector>

int main(int argc, char **) {
  std::vector<int> numbers{argc, 9, 4, 9, 1};
  std::sort(numbers.begin(), numbers.end());
  std::map<int, int> counts;
  for (int n : numbers) counts[n]++;
  std::printf("%zu\n", counts.size());
}

// The loop that times a peer. Each .cc beside this file supplies one runtime.
//
// usage: MILLISECONDS=N HARNESS MODEL ROWS ROW_SIZE ANSWERS DECISION DECISION_SIZE [INPUT PORT OFFSET SIZE]...
//
// ROWS holds packed observations. The harness writes each row's decision to ANSWERS, and prints
// the nanoseconds for one decision, as "mlpolicy bench" measures them: with the copying of the inputs.
#pragma once
#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iostream>
#include <iterator>
#include <stdexcept>
#include <string>
#include <vector>

struct Input {
  std::string name, port;
  size_t offset, size;
  void *memory; // the runtime's, or null if it does not read this input
};

inline void require(bool ok, const std::string &what) {
  if (!ok) throw std::runtime_error(what);
}

// A Runtime is made from a model's path, the inputs, whose memory it sets, and the decision's name.
// It has run(), and decision(), which returns that output's memory.
template <class Runtime> int harness(int argc, char **argv) try {
  std::ifstream file(argv[2], std::ios::binary);
  const std::string rows(std::istreambuf_iterator<char>(file), {});
  const size_t row_size = std::stoul(argv[3]), decision_size = std::stoul(argv[6]);
  std::vector<Input> inputs;
  for (int i = 7; i + 3 < argc; i += 4)
    inputs.push_back({argv[i], argv[i + 1], std::stoul(argv[i + 2]), std::stoul(argv[i + 3]), nullptr});
  Runtime runtime(argv[1], inputs, argv[5]);

  struct Move { void *to; size_t from, size; };
  std::vector<Move> moves;
  for (const Input &in : inputs)
    if (in.memory) moves.push_back({in.memory, in.offset, in.size});
  const auto decide = [&](const char *row) {
    for (const Move &m : moves) {
      if (m.size == 8) std::memcpy(m.to, row + m.from, 8); // a constant size needs no call
      else if (m.size == 4) std::memcpy(m.to, row + m.from, 4);
      else std::memcpy(m.to, row + m.from, m.size);
    }
    runtime.run();
  };

  std::ofstream answers(argv[4], std::ios::binary);
  for (size_t at = 0; at < rows.size(); at += row_size) {
    decide(&rows[at]);
    answers.write(static_cast<const char *>(runtime.decision()), decision_size);
  }

  using namespace std::chrono;
  duration<double, std::nano> best = hours(1);
  size_t repeats = 1;
  for (const auto end = steady_clock::now() + milliseconds(std::stoi(std::getenv("MILLISECONDS"))); steady_clock::now() < end || best == hours(1);) {
    const auto start = steady_clock::now();
    for (size_t i = 0; i < repeats; i++)
      for (size_t at = 0; at < rows.size(); at += row_size) decide(&rows[at]);
    const duration<double, std::nano> pass = steady_clock::now() - start;
    if (pass < microseconds(500)) repeats *= 2;
    else best = std::min(best, pass / (repeats * (rows.size() / row_size)));
  }
  std::cout << best.count() << '\n';
  return 0;
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}

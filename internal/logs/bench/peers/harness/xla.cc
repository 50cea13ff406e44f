// A model that XLA has compiled ahead of time, as in LLVM's release mode.
#include "harness.h"
#include "model.h"

class Compiled {
  Model model;
  int output;

public:
  Compiled(const std::string &, std::vector<Input> &inputs, const std::string &decision)
      : output(std::max(0, model.LookupResultIndex("fetch_" + decision))) {
    for (Input &in : inputs)
      for (const std::string prefix : {"action_", "serving_default_"})
        if (in.name.rfind(prefix, 0) == 0)
          if (const int i = model.LookupArgIndex("feed_" + in.name.substr(prefix.size())); i >= 0) in.memory = model.arg_data(i);
  }
  void run() { model.Run(); }
  const void *decision() const { return model.result_data(output); }
};

int main(int argc, char **argv) { return harness<Compiled>(argc, argv); }

// ONNX Runtime on one thread, with its inputs and outputs allocated once.
#include "harness.h"
#include "onnxruntime_cxx_api.h"

class Onnx {
  Ort::Env env{ORT_LOGGING_LEVEL_ERROR};
  Ort::Session session{nullptr};
  Ort::AllocatorWithDefaultOptions allocator;
  Ort::RunOptions options;
  std::vector<std::string> output_text;
  std::vector<const char *> input_names, output_names;
  std::vector<Ort::Value> input_values, output_values;
  size_t output = 0;

public:
  Onnx(const std::string &model, std::vector<Input> &inputs, const std::string &decision) {
    Ort::SessionOptions settings;
    settings.SetIntraOpNumThreads(1).SetInterOpNumThreads(1);
    session = Ort::Session(env, (model + "/model.onnx").c_str(), settings);
    const std::vector<std::string> names = session.GetInputNames();
    for (Input &in : inputs) {
      const Ort::TypeInfo type = session.GetInputTypeInfo(std::find(names.begin(), names.end(), in.name) - names.begin());
      const auto tensor = type.GetTensorTypeAndShapeInfo();
      std::vector<int64_t> shape = tensor.GetShape();
      std::replace(shape.begin(), shape.end(), int64_t{-1}, int64_t{1});
      input_names.push_back(in.name.c_str());
      input_values.push_back(Ort::Value::CreateTensor(allocator, shape.data(), shape.size(), tensor.GetElementType()));
      in.memory = input_values.back().GetTensorMutableRawData();
    }
    output_text = session.GetOutputNames();
    for (const std::string &name : output_text) {
      if (name + ":0" == decision) output = output_names.size();
      output_names.push_back(name.c_str());
      output_values.emplace_back(nullptr); // the first run fills it, and later ones reuse it
    }
  }
  void run() {
    session.Run(options, input_names.data(), input_values.data(), input_values.size(), output_names.data(), output_values.data(), output_values.size());
  }
  const void *decision() const { return output_values[output].GetTensorRawData(); }
};

int main(int argc, char **argv) { return harness<Onnx>(argc, argv); }

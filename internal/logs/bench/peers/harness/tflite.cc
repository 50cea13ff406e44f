// TensorFlow Lite on one thread, with its built-in kernels or, under -DXNNPACK, that delegate.
#include "harness.h"
#include "tensorflow/lite/c/c_api.h"

extern "C" TfLiteDelegate *TfLiteXNNPackDelegateCreate(const void *options);

class Lite {
  TfLiteInterpreter *interpreter;
  const TfLiteTensor *output = nullptr;

public:
  Lite(const std::string &model, std::vector<Input> &inputs, const std::string &decision) {
    TfLiteInterpreterOptions *options = TfLiteInterpreterOptionsCreate();
    TfLiteInterpreterOptionsSetNumThreads(options, 1);
#ifdef XNNPACK
    TfLiteInterpreterOptionsAddDelegate(options, TfLiteXNNPackDelegateCreate(nullptr));
#endif
    interpreter = TfLiteInterpreterCreate(TfLiteModelCreateFromFile((model + "/model.tflite").c_str()), options);
    require(interpreter && TfLiteInterpreterAllocateTensors(interpreter) == kTfLiteOk, "it refuses the model");
    for (int i = 0; i < TfLiteInterpreterGetInputTensorCount(interpreter); i++) {
      const TfLiteTensor *tensor = TfLiteInterpreterGetInputTensor(interpreter, i);
      for (Input &in : inputs)
        if (TfLiteTensorName(tensor) == in.name || TfLiteTensorName(tensor) == in.name + ":" + in.port)
          in.memory = TfLiteTensorData(tensor);
    }
    for (int i = 0; i < TfLiteInterpreterGetOutputTensorCount(interpreter); i++) {
      const TfLiteTensor *tensor = TfLiteInterpreterGetOutputTensor(interpreter, i);
      if (!output || TfLiteTensorName(tensor) == decision) output = tensor;
    }
  }
  void run() {
    if (TfLiteInterpreterInvoke(interpreter) != kTfLiteOk) throw std::runtime_error("it fails on a row");
  }
  const void *decision() const { return TfLiteTensorData(output); }
};

int main(int argc, char **argv) { return harness<Lite>(argc, argv); }

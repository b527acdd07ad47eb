/* A mask with LiteRT's C API:

       cc litert_example.c -ltensorflow-lite -o litert_example
       ./litert_example vessels.tflite [PLANE] < frame.rgb > mask.pgm

   The frame is raw RGB bytes, row by row, at the file's input size. PLANE counts the lines of labels.txt from 0. */

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "tensorflow/lite/c/c_api.h"

#define THRESHOLD 0.5f /* unless card.json has another for the class */

static void require(int condition, const char *complaint) {
  if (condition) return;
  fprintf(stderr, "%s\n", complaint);
  exit(EXIT_FAILURE);
}

static float probability(const TfLiteTensor *planes, size_t index) {
  if (TfLiteTensorType(planes) == kTfLiteFloat32) return ((const float *)TfLiteTensorData(planes))[index];
  TfLiteQuantizationParams steps = TfLiteTensorQuantizationParams(planes); /* of a full-integer file */
  return (((const int8_t *)TfLiteTensorData(planes))[index] - steps.zero_point) * steps.scale;
}

int main(int argc, char **argv) {
  require(argc == 2 || argc == 3, "usage: litert_example FILE [PLANE] < frame.rgb > mask.pgm");
  TfLiteModel *model = TfLiteModelCreateFromFile(argv[1]);
  require(model != NULL, "that is not a TFLite file");
  TfLiteInterpreterOptions *options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsSetNumThreads(options, 2);
  TfLiteInterpreter *interpreter = TfLiteInterpreterCreate(model, options);
  require(interpreter && TfLiteInterpreterAllocateTensors(interpreter) == kTfLiteOk, "LiteRT cannot prepare the file");

  /* A camera does the rest again for each frame. */
  TfLiteTensor *photo = TfLiteInterpreterGetInputTensor(interpreter, 0);
  int height = TfLiteTensorDim(photo, 1), width = TfLiteTensorDim(photo, 2);
  size_t bytes = TfLiteTensorByteSize(photo);
  if (fread(TfLiteTensorData(photo), 1, bytes, stdin) != bytes || getchar() != EOF) {
    fprintf(stderr, "the frame must be %d rows of %d RGB pixels\n", height, width);
    return EXIT_FAILURE;
  }
  require(TfLiteInterpreterInvoke(interpreter) == kTfLiteOk, "LiteRT cannot run the file");

  const TfLiteTensor *planes = TfLiteInterpreterGetOutputTensor(interpreter, 0);
  int count = TfLiteTensorDim(planes, 3), plane = argc == 3 ? atoi(argv[2]) : 0;
  require(plane >= 0 && plane < count, "the file has no such plane");
  printf("P5\n%d %d\n255\n", width, height);
  for (size_t pixel = 0; pixel < (size_t)height * width; pixel++)
    putchar(probability(planes, pixel * count + plane) > THRESHOLD ? 255 : 0);

  TfLiteInterpreterDelete(interpreter);
  TfLiteInterpreterOptionsDelete(options);
  TfLiteModelDelete(model);
  return EXIT_SUCCESS;
}

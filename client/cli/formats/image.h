// PNG and JPEG. The daemon's ops do the work, so the pixels are those that a model was trained on.
#pragma once

#include "formats/format.h"
#include "values/tensor.h"

// Reads an image in the layout that `expected` asks for, or else as [height, width, channels].
Error *image_read(Span file, const ElementType *type, const Shape *expected,
                  const ReadOptions *options, TF_Tensor **ret);

// Gives that layout to decoded pixels, which are floats in [1, height, width, 1 to 4 channels].
// Only with `may_lose` is the image resized, or its colour or transparency dropped.
Error *image_fit(TF_Tensor **image, const Shape *expected, bool may_lose);

// Writes one image, with its channels last or first. Without a range, it must hold whole numbers.
Error *png_write(FILE *out, const TF_Tensor *image, PixelRange range);

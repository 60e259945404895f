"""The smallest member of each family in keras.applications, on small images, giving logits."""

from functools import partial

import keras
import numpy as np
from exhibit import Exhibit, export_all
from export_models import make_samples, stand_in_for_training

# The side of an image, and how far pixels range: some families scale their own input.
FAMILIES = {
    "MobileNet": (64, 1),
    "MobileNetV2": (64, 1),
    "MobileNetV3Small": (64, 100),
    "EfficientNetB0": (64, 100),
    "EfficientNetV2B0": (64, 100),
    "ConvNeXtTiny": (32, 100),
    "ResNet50V2": (64, 1),
    "VGG16": (32, 100),
    "Xception": (71, 1),
    "InceptionV3": (107, 1),
    "DenseNet121": (64, 1),
}


def application(name: str, side: int) -> Exhibit:
    scale = FAMILIES[name][1]
    shape = (side, side, 3)
    random = np.random.default_rng(0)
    model = getattr(keras.applications, name)(
        weights=None,
        input_tensor=keras.Input(shape, name="image"),
        input_shape=shape,
        classes=10,
        classifier_activation=None,
    )
    for layer in model.layers:
        if "layer_scale" in layer.name:  # starts at 1e-6, which would hide the block before it
            layer.gamma.assign(np.ones(layer.gamma.shape))
    stand_in_for_training(model, scale * make_samples(shape, random), random)
    return Exhibit(model, {"image": scale * make_samples(shape, random)[:3]})


if __name__ == "__main__":
    export_all({name: partial(application, name, side) for name, (side, _) in FAMILIES.items()})

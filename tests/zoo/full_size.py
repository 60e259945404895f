"""Some of keras.applications on images of their usual size, where arithmetic decides the speed."""

from functools import partial

from applications import application
from exhibit import export_all

SIDES = {
    "MobileNet": 224,
    "EfficientNetB0": 224,
    "ConvNeXtTiny": 224,
    "ResNet50V2": 224,
    "DenseNet121": 224,
    "InceptionV3": 299,
    "Xception": 299,
}

if __name__ == "__main__":
    export_all({f"{name}-{side}": partial(application, name, side) for name, side in SIDES.items()})

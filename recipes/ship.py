"""Makes a trained model the package's default, in float16, with today's windows and decoder.

python recipes/ship.py MODEL_FOLDER
"""

import json
import sys
from pathlib import Path

from genecad.models import folder


def main(trained: str) -> None:
    network = folder.load(trained).network
    network.windowing = type(network).windowing
    training = json.loads(Path(trained, folder.CONFIG).read_text())["training"]
    training.pop("validation", None)  # Its figures depend on the decoder's settings.
    shipped = folder.SHIPPED / folder.DEFAULT_MODEL
    folder.save(shipped, network.half(), network.default_decoder, training)


if __name__ == "__main__":
    main(*sys.argv[1:])
